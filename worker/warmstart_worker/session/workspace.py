"""What a session's calls show of the place that it worked in."""

from collections.abc import Sequence

from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.parser import Command


class Workspace:
    """`written` are the names of the files that it made."""

    def __init__(self, judged: Sequence[JudgedCall]) -> None:
        self._paths: list[str] = []
        self.written: set[str] = set()
        for each in judged:
            named = [each.call.arguments.get(key) for key in ("file_path", "path")] if not each.commands else []
            paths = [path for path in named if isinstance(path, str)]
            if paths and not {"content", "file_text"}.isdisjoint(each.call.arguments):
                self.written.add(paths[0].rpartition("/")[2])
            for command in each.commands:
                paths += command.arguments[:1] if command.program == "cd" else ()
                self.written.update(to.rpartition("/")[2] for operator, to in command.redirects if operator == ">")
            self._paths += (f"{path}/" for path in paths if path.startswith("/") and not path.startswith("/tmp"))

    def goes_home(self, command: Command) -> bool:
        """Whether it only changes to the folder that nearly all the work is in, where the next session starts too."""
        if command.program != "cd" or not (folder := "".join(command.arguments[:1])).startswith("/"):
            return False
        paths, folder = self._paths[:200], f"{folder.rstrip('/')}/"
        return 5 * sum(path.startswith(folder) for path in paths) >= 4 * len(paths)
