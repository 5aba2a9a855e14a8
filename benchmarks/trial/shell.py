"""The `bash` tool, and what graders ask of a repository."""

import os
import signal
import subprocess
import tempfile

from benchmarks.trial.world import Place, Step, Tool, ToolError

TIMEOUT_SECONDS = 300


def bash(place: Place, command: str) -> str:
    environment = {
        "PATH": f"{place.material}/env/bin:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": str(place.workspace),  # stands for the editable install that a developer would have
        "HOME": str(place.workspace.parent),
        "LANG": "C.UTF-8",
        "PIP_NO_INDEX": "1",
    }
    # A pipe would stay open for as long as any background process lived.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=place.workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            failure = f"Exit code {process.returncode}" if process.wait(TIMEOUT_SECONDS) else ""
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            failure = f"Command timed out after {TIMEOUT_SECONDS} seconds"
        output.seek(0)
        text = output.read().rstrip()
    if failure:
        raise ToolError(f"{failure}\n{text}")
    return text


BASH = Tool("bash", "Run a shell command. Each call starts in the repository's root.", {"command": "string"}, bash)


def commands(*lines: str) -> list[Step]:
    return [("bash", {"command": line}) for line in lines]


def python(script: str) -> str:
    return f"python - <<'EOF'\n{script.strip()}\nEOF"


def replace(path: str, old: str, new: str) -> str:
    """A command that replaces the first `old` in the file."""
    read = f"from pathlib import Path\npath = Path({path!r})\ntext = path.read_text()"
    return python(f"{read}\nassert {old!r} in text\npath.write_text(text.replace({old!r}, {new!r}, 1))")


def passes(place: Place, command: str) -> bool:
    try:
        bash(place, command)
    except ToolError:
        return False
    return True


def changed_files(place: Place, under: str = ".") -> list[str]:
    """The files that were added or edited, whether or not the agent committed them."""
    edited, added = "git diff --name-only --diff-filter=d imported", "git ls-files --others --exclude-standard"
    return bash(place, f"{edited} -- {under}; {added} -- {under}").splitlines()


def unmet(checks: dict[str, object]) -> list[str]:
    """Takes each fault with the condition that rules it out."""
    return [fault for fault, holds in checks.items() if not holds]
