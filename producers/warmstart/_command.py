"""The `warmstart` executable. The hook and `connect` need only the client; all else needs the `worker` extra."""

import atexit
import codecs
import gc
import io
import os
import sys


def main() -> None:
    _escape_what_cannot_be_printed()
    gc.disable()  # collecting would only slow the imports. The worker's commands enable it again after theirs.
    if sys.argv[1:2] == ["hook"]:
        # Taking the interpreter apart would cost a hook a twentieth of its time. The first handler runs last.
        atexit.register(os._exit, 0)
    if sys.argv[1:2] in (["hook"], ["connect"]):
        from warmstart.hosts.command import main as run_host_command

        sys.exit(run_host_command(sys.argv[1:]))
    try:
        from warmstart_worker.cli.app import main as run_command

        run_command()  # which imports more, once it knows the command
    except ModuleNotFoundError as error:
        sys.exit(f"This command needs warmstart's `worker` extra ({error.name} is missing):\n  {_install_line()}")


def _escape_what_cannot_be_printed() -> None:
    """A legacy code page lacks most characters. JSON's escapes stand in for them, so that `--json` stays JSON."""

    def escaped(error: UnicodeError) -> tuple[str, int]:
        import json

        if not isinstance(error, UnicodeEncodeError):
            raise error
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end

    codecs.register_error("json-escape", escaped)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="json-escape")


def _install_line() -> str:
    """Names the place that this copy came from, since the bare name would be looked up in a package index."""
    import json
    import shlex
    from importlib.metadata import distribution

    origin = json.loads(distribution("warmstart").read_text("direct_url.json") or "{}")
    requirement = "warmstart[worker]"
    if url := origin.get("url"):
        if vcs := origin.get("vcs_info"):  # before version 24, pip refuses such a URL unless it has a host
            url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/', 1)}"
        requirement += f" @ {url}"
    return f"pip install {shlex.quote(requirement)}"
