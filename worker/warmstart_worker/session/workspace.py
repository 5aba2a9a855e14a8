"""What a session's calls show of the place that it worked in."""

import re
from collections.abc import Sequence

from warmstart_worker.session.calls import JudgedCall

_CALLS_SEARCHED = 60


class Workspace:
    """`written` are the names of the files that it made."""

    def __init__(self, judged: Sequence[JudgedCall]) -> None:
        self._judged = judged
        self.written: set[str] = set()
        self.required: set[str] = set()
        """The options that an error called required. Their names may be shown, but not their values."""
        for each in judged:
            named = [each.call.arguments.get(key) for key in ("file_path", "path")] if not each.commands else []
            paths = [path for path in named if isinstance(path, str)]
            if paths and not {"content", "file_text"}.isdisjoint(each.call.arguments):
                self.written.add(paths[0].rpartition("/")[2])
            for command in each.commands:
                self.written.update(to.rpartition("/")[2] for operator, to in command.redirects if operator == ">")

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
        source = re.compile(
            rf"(?:^|[\s'\"=])(?:(?!-packages|node_modules|://)\S)*?(?<![\w.-]){re.escape(name)}(?:/\S*)?\.py\b"
        )
        calls = (each for each in self._judged[:_CALLS_SEARCHED] if each.tool_class == "file" and each.worked)
        texts = (text for each in calls for text in (str(each.call.arguments)[:500], (each.call.result or "")[:4000]))
        return any(source.search(word) for text in texts if name in text for word in text.split() if name in word[:200])
