"""Sets what each served item cost against what it could have saved, and decides what is worth serving."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Final

import msgspec

from warmstart import Briefing
from warmstart.rendering import blocks, budget, estimate_tokens, hint_text
from warmstart_schemas.digests import Digest
from warmstart_schemas.items import Fact, Lesson
from warmstart_schemas.settings import ALL_KINDS
from warmstart_worker.evaluation.report import Account, Decision, ItemAccount, Recommendation
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.voting.contribution import fact_id

_ITEMS_LISTED: Final = 40
_KINDS: Final = ("lessons", "commands", "hints")
_HOW_TO_BUILD: Final = re.compile(
    r"(?i)\b(?:makefile|justfile|taskfile|readme|contributing|package\.json|pyproject\.toml|mise\.toml|cargo\.toml)\b"
)


class Ledger:
    """A hint is reckoned as if there were no briefing, so that either can be chosen without the other."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], ItemAccount] = {}
        self._briefings: Counter[tuple[frozenset[str], bool]] = Counter()
        """By the kinds that they held, and whether those had to pay for the frame."""

    def charge_briefing(self, briefing: Briefing) -> None:
        """Items that share a line share its tokens. A template is not reckoned, and nor is the frame that it needs."""
        said: list[Lesson | Fact] = [*briefing.lessons, *briefing.facts]
        alone = [budget.text_tokens([item]) for item in said]
        kinds = ["lessons" if isinstance(item, Lesson) else f"{item.kind}s" for item in said]
        for item, kind, tokens in zip(said, kinds, alone, strict=True):
            line = blocks.lines_of([item])[0].removeprefix("- ")
            self._charge(kind, item.id, line, tokens * budget.text_tokens(said) / sum(alone))
        self._briefings[frozenset(kinds), briefing.template is None] += 1

    def charge_hint(self, lessons: Sequence[Lesson]) -> None:
        for lesson in lessons:
            line = f"{lesson.error.rstrip('.')}: {lesson.advice}"
            self._charge("hints", lesson.id, line, estimate_tokens(hint_text(lessons)) / len(lessons))

    def credit(self, kind: str, item_id: str) -> None:
        """With one call that the item, which has been charged for, could have saved."""
        self._entries[kind, item_id].calls_saved += 1

    def credit_commands(self, briefing: Briefing, digest: Digest, calls: Iterable[JudgedCall], foretold: int) -> None:
        """A command that the session went on to run saves one of its looks at a build file, or one wrong guess."""
        claims = digest.work.claims if digest.work else ()
        worked = {fact_id(digest, claim) for claim in claims if claim.holds}
        reads = (one.call.arguments for one in calls if one.effect == "read_only")
        looks = sum(bool(_HOW_TO_BUILD.search(str(arguments))) for arguments in reads)
        guesses = max(0, sum(not claim.holds for claim in claims) - foretold)
        for fact in [fact for fact in briefing.facts if fact.id in worked][: looks + guesses]:
            self.credit("commands", fact.id)

    def decision(self, call_tokens: float) -> Decision:
        """`call_tokens` is the price of a saved call."""
        entries = [
            msgspec.structs.replace(
                one, tokens=round(one.tokens), net=round(one.calls_saved * call_tokens - one.tokens)
            )
            for one in self._entries.values()
        ]
        accounts = {kind: self._account(kind, [one for one in entries if one.kind == kind]) for kind in _KINDS}
        chosen = {kind for kind in ("lessons", "commands") if accounts[kind].net > 0}
        if self._net(chosen, accounts) <= 0:
            chosen = set()
        has_hints = accounts["hints"].net > 0
        serve: Recommendation = "briefings" if chosen else "hints" if has_hints else "examples"
        # A replay cannot tell what these two save, so it has no grounds to leave them out.
        kinds = {"templates", "notes", *chosen, *["hints"] * has_hints}
        return Decision(
            recommendation=serve,
            setting="kinds = [{}]".format(", ".join(f'"{kind}"' for kind in ALL_KINDS if kind in kinds)),
            net=self._net(chosen, accounts) if chosen else max(0, accounts["hints"].net),
            briefings_net=self._net(("lessons", "commands"), accounts),
            call_tokens=round(call_tokens),
            frame=Account(count := self._framed(_KINDS), frames := count * budget.text_frame_tokens(), 0, -frames),
            kinds=accounts,
            items=sorted(entries, key=lambda one: (-abs(one.net), one.kind, one.text))[:_ITEMS_LISTED],
        )

    def _charge(self, kind: str, item_id: str, text: str, tokens: float) -> None:
        entry = self._entries.setdefault((kind, item_id), ItemAccount(kind=kind))
        entry.text, entry.served, entry.tokens = text, entry.served + 1, entry.tokens + tokens

    def _account(self, kind: str, entries: Sequence[ItemAccount]) -> Account:
        briefings = sum(count for (held, _), count in self._briefings.items() if kind in held)
        return Account(
            served=sum(one.served for one in entries) if kind == "hints" else briefings,
            tokens=sum(one.tokens for one in entries),
            calls_saved=sum(one.calls_saved for one in entries),
            net=sum(one.net for one in entries),
        )

    def _framed(self, kinds: Collection[str]) -> int:
        """How many briefings would have been given only for the sake of these kinds."""
        return sum(count for (held, pays), count in self._briefings.items() if pays and not held.isdisjoint(kinds))

    def _net(self, kinds: Collection[str], accounts: dict[str, Account]) -> int:
        return sum(accounts[kind].net for kind in kinds) - self._framed(kinds) * budget.text_frame_tokens()
