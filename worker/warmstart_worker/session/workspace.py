"""What a session's calls show of the place that it worked in."""

import re
from collections.abc import Sequence

from warmstart_worker.session.calls import JudgedCall

_CALLS_SEARCHED = 60
_LONGEST_PATH = 200
# The module's name is marked by a null, so that one pattern serves for all.
_SOURCE = re.compile(r"""(?:^|['"=])(?:(?!-packages|node_modules|://).)*?(?<![\w.\0-])\0(?:/.*)?\.py\b""")


class Workspace:
    """`written` are the names of the files that it made."""

    def __init__(self, judged: Sequence[JudgedCall]) -> None:
        self._judged = judged
        self.written: set[str] = set()
        self.required: set[str] = set()
        """The options that an error called required. Their names may be shown, but not their values."""
        for each in judged:
            arguments = each.call.arguments
            for command in each.commands:
                for operator, to in command.redirects:
                    if operator == ">":
                        self.written.add(to.rpartition("/")[2])
            if not each.commands and ("content" in arguments or "file_text" in arguments):
                paths = [path for path in map(arguments.get, ("file_path", "path")) if isinstance(path, str)]
                self.written.update(path.rpartition("/")[2] for path in paths[:1])

    def without_required(self, command: str) -> str:
        """With a slot for the value of each flag that an error called required."""
        for flag in (one for one in self.required if one[:1] == "-"):
            command = re.sub(
                rf"""(?<!\S)({re.escape(flag)}(?:=| +))(?:'[^']*'|"[^"]*"|[^\s;&|)]+)""", r"\1<value>", command
            )
        return command

    def has_module(self, name: str) -> bool:
        """Whether a module is the project's own: the session came upon its source, and not among what is installed."""
        name = name.partition(".")[0]
        calls = (each for each in self._judged[:_CALLS_SEARCHED] if each.tool_class == "file" and each.worked)
        texts = (text for each in calls for text in (str(each.call.arguments)[:500], (each.call.result or "")[:4000]))
        words = (word for text in texts if name in text for word in text.split() if name in word)
        return any(_SOURCE.search(word[:_LONGEST_PATH].replace(name, "\0")) for word in words if ".py" in word)
