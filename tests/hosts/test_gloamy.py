import json
import sqlite3
from contextlib import closing

from tests.hosts.namespace import ERROR, FAILING, FIXED
from tests.hosts.pages import run_with_worker_extra


def test_the_pages_commands_learn_from_a_task_database(project, server):
    steps = [(FAILING, False, f"Error: {ERROR}"), (FIXED, True, "report written")]
    (project / "state").mkdir()
    with closing(sqlite3.connect(project / "state" / "tasks.db")) as database, database:
        database.execute("CREATE TABLE task_records (task_id, thread_id, status, execution_history_json)")
        database.execute("CREATE TABLE task_checkpoints (task_id, step_index, items_json)")
        for task in "abc":
            history = json.dumps([{"role": "user", "content": f"Build report {task}."}])
            database.execute("INSERT INTO task_records VALUES (?, ?, 'completed', ?)", (task, task, history))
            for index, (command, success, output) in enumerate(steps):
                item = {"tool_name": "shell", "arguments": {"command": command}, "success": success, "output": output}
                database.execute("INSERT INTO task_checkpoints VALUES (?, ?, ?)", (task, index, json.dumps([item])))

    output = " ".join(run_with_worker_extra("gloamy", WARMSTART_URL=server.url, COLUMNS="300").split())

    assert "python3" in output
    assert "arguments are required" in output
