"""One reading of a session, which every kind mines."""

from collections.abc import Sequence
from functools import cached_property

from warmstart.choosing.prompts import prompt_words, stored_words
from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings
from warmstart_worker.safety.showable_words import Screen
from warmstart_worker.session.calls import judge_calls
from warmstart_worker.session.folders import folders_of, root_of
from warmstart_worker.session.requests import Request, requests_of
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.words import personal_words
from warmstart_worker.session.workspace import Workspace


class Reading:
    """What only some kinds need is worked out on first use. `turns` are as `turns_of` gives them."""

    def __init__(
        self,
        calls: Sequence[Call],
        turns: Sequence[tuple[int | None, str]],
        settings: Settings,
        host: str = "",
        root: str = "",
        has_failed: bool = False,
    ) -> None:
        self.settings, self.has_failed = settings, has_failed
        self.judged = judge_calls(calls, settings, host)
        self.said = list(dict.fromkeys(text for _, text in turns))
        """What the user wrote."""
        self.workspace = Workspace(self.judged)
        self.screen = Screen(personal_words(calls, self.said), self.workspace.written)
        self.root = root.rstrip("/\\") or root_of(self.judged)
        """The folder in which it began, if that is known."""
        self._turns = turns
        self._words: dict[str, bytes] = {}
        self._held: dict[tuple[int, tuple[str, ...]], str] = {}

    @cached_property
    def requests(self) -> list[Request]:
        return requests_of(self._turns, self.judged)

    @cached_property
    def folders(self) -> list[str]:
        """Where each call began, relative to `root`."""
        return folders_of(self.judged, self.root)

    def words_of(self, prompt: str) -> bytes:
        """As they are stored. The first prompt's are asked for twice."""
        if prompt not in self._words:
            self._words[prompt] = stored_words(prompt_words(prompt), self.screen.personal)
        return self._words[prompt]

    def hold(self, call: int, command: Command | None, fix_id: str) -> None:
        """Notes that a call, or one command of it, carries out a fix that needs approval. No kind may then show it."""
        self._held[call, command.words if command else ()] = fix_id

    def held_by(self, call: int, command: Command | None) -> str:
        return self._held.get((call, command.words if command else ()), "") if self._held else ""
