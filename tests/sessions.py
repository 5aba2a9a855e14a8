"""Builds sessions for tests."""

import json

READ = ("read_file", {"path": "src/app.py"}, "print('hello')")
WRITE = ("write_file", {"path": "src/app.py", "content": "print('hi')"}, "written")
RUN = ("execute_code", {"code": "print(1)"}, "1")
SEARCH = ("web_search", {"query": "redis streams"}, "three results")


def shell(command, result="done", code=0):
    return "bash", {"command": command}, f"{result}\n(exit_code={code})"


MISSING_MODULE = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'pytz'"
RECOVERY = (shell("python app.py", MISSING_MODULE, 1), shell("pip install pytz"), shell("python app.py"))


def tool(name):
    """A call to a tool that takes an id."""
    return name, {"id": "17"}, '{"status": "ok"}'


def chat(*calls, prompt="Fix the failing test", first=0):
    """OpenAI chat messages. Each call is a tool, its arguments, and its result or None."""
    messages = [{"role": "user", "content": prompt}]
    for number, (name, arguments, result) in enumerate(calls, first):
        function = {"name": name, "arguments": json.dumps(arguments)}
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]}
        )
        if result is not None:
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return messages


def session(session_id, *calls, prompt="Fix the failing test", **fields):
    """A line of the plain input file."""
    return {"session_id": session_id, "messages": chat(*calls, prompt=prompt), **fields}


def write_sessions(file, sessions):
    file.write_text("".join(json.dumps(one) + "\n" for one in sessions))
    return file
