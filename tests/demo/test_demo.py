import json
import os
import re
import signal
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.pipeline.harness import WARMSTART, learn, run, run_json, settled
from tests.servers import free_port, wait_until
from tests.sessions import READ, RECOVERY, session, shell, write_sessions
from warmstart.formats import read_file
from warmstart_worker import servers
from warmstart_worker.demo import SAMPLES
from warmstart_worker.demo.secret import PlantedSecret
from warmstart_worker.demo.story import NEW_SAMPLE_PROMPT, Demo
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.sources import Sources
from warmstart_worker.pipeline.worker import Worker
from warmstart_worker.sandbox import sandbox


@pytest.mark.parametrize("kind", ["real", "fakeredis"])
def test_the_samples_go_through_rq_and_teach_every_kind_of_thing(kind, monkeypatch):
    if kind == "fakeredis":
        monkeypatch.setattr(servers, "server_program", lambda: None)
    jobs, perform = [], Worker.perform
    monkeypatch.setattr(Worker, "perform", lambda self, job: (jobs.append(job.args[0]), perform(self, job)))

    with sandbox("default") as box:
        secret, demo = PlantedSecret(box.folder), Demo(box)
        assert list(demo.publish(Sources([secret.file]), lambda _: None)) == []
        story = demo.story(secret.look_in_log(box.space))
        assert secret.file.read_text().count(story.redaction.printed) == 1

    assert story.server == kind
    assert {"index", "refresh"} <= set(jobs)
    assert story.status.sessions == len(SAMPLES.read_text().splitlines())
    assert story.status.outcomes["failure"] > 0
    assert {template.task_type for template in story.top} >= {"code", "file"}
    assert {lesson.kind for lesson in story.lessons} == {"changed_arguments", "step_first", "avoid"}
    assert story.hint.lessons[0].id in {lesson.id for lesson in story.lessons}
    assert "REDACTED" in story.redaction.logged and not story.redaction.leaked
    assert [one.text for one in story.commands][:1] == ["python -m pytest -q"]
    add, *rest = (step.label for step in story.briefing.template.steps)
    assert add == "python tools/add_locale.py --catalogue shopfront --locale fi"
    assert rest == ["python tools/build_index.py", "python -m pytest -q tests/test_locales.py"]
    assert [step.label for step in story.shared.template.steps] == [add.replace("fi", "<value>"), *rest]
    assert "Not installed: `pytest` (use `python -m pytest`)" in story.briefing.text


def test_it_opens_with_the_briefing_and_leaves_the_users_things_alone(server, space, monkeypatch):
    monkeypatch.setenv("WARMSTART_URL", server.url)
    monkeypatch.setenv("WARMSTART_HOLDOUT", "1")

    told = run("demo", "--url", server.url, "--namespace", "theirs").stdout

    assert "scripted agent" in told
    first = told.partition("[end of warmstart briefing]")[0]
    assert NEW_SAMPLE_PROMPT in first
    assert "A similar task: Add a Finnish locale" in first
    assert len(first.splitlines()) < 20
    assert space.server.dbsize() == 0
    assert not Path(os.environ["WARMSTART_HOME"]).exists()


def test_given_transcripts_are_learnt_and_a_bad_line_is_reported(tmp_path):
    file = write_sessions(tmp_path / "mine.jsonl", [session(f"s{number}", *RECOVERY) for number in range(3)])
    file.write_text(file.read_text() + "{not json\n")

    done = run("demo", file, "--json", check=False)

    story = json.loads(done.stdout)
    assert done.returncode == 1
    assert f"{file}:4" in done.stderr
    assert (story["samples"], story["redaction"], story["status"]["sessions"]) == (False, None, 3)
    assert "pip install pytz" in story["hint"]["lessons"][0]["advice"]


def test_an_export_is_accepted(space, tmp_path):
    learn(space, settled("one", shell("make test")))
    (tmp_path / "export.jsonl").write_bytes(b"".join(export_lines(space)))

    (template,) = run_json("demo", tmp_path / "export.jsonl")["top"]
    assert (template["sessions"], [step["tool"] for step in template["steps"]]) == (1, ["bash"])


def test_an_empty_folder_is_refused(tmp_path):
    done = run("demo", tmp_path, check=False)
    assert (done.returncode, done.stderr.strip()) == (1, "No sessions were found there.")


@pytest.mark.parametrize("signalled", ["with Ctrl-C, on the samples", "alone, on a file"])
def test_the_dashboard_is_served_until_a_signal_and_no_process_is_left(signalled, tmp_path):
    ctrl_c = "Ctrl-C" in signalled
    paths = [] if ctrl_c else [write_sessions(tmp_path / "mine.jsonl", [session("one", READ)])]
    port = free_port()
    command = [WARMSTART, "demo", *paths, "--serve", "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)

    def page():
        assert process.poll() is None, process.stderr.read()
        with suppress(OSError):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"http://127.0.0.1:{port}/", timeout=30).read().decode()

    try:
        assert "default" in wait_until(page)
        if ctrl_c:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.terminate()
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_the_samples_name_no_machine_and_hold_no_token():
    text = SAMPLES.read_text()
    assert not re.search(r"/home/|/Users/|/root|/tmp/|site-packages|ghp_", text)
    assert set(re.findall(r"https?://([\w.-]+)", text)) == {"handbook.example"}
    assert all(call.result for sample in read_file(SAMPLES) for call in sample.calls)
