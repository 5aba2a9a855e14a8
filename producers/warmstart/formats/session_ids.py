"""Ids for sessions whose format records none."""

from pathlib import Path

from warmstart.formats import hermes
from warmstart.transcript import Transcript
from warmstart_schemas.hashing import stable_hash

_DIGITS = 20
# Providers' own call ids are at least this long, and unique.
_RANDOM_ID_CHARS = 16


class SessionNamer:
    """Names the sessions of one file by how they open, so that an id survives the file's growing and moving."""

    def __init__(self, path: Path) -> None:
        self._stem = path.stem
        self._ids_by_calls: dict[str, str] = {}
        self._openings: dict[str, int] = {}

    def name(self, transcript: Transcript) -> str:
        # These hosts name the file after the session, and their hooks publish under that id.
        if transcript.host == "induscode" and self._stem.startswith("s_"):
            return self._stem
        if transcript.host == "hermes" and hermes.SESSION_ID.fullmatch(self._stem):
            return self._stem
        stages = [stable_hash(repr((transcript.parent_id, transcript.user_turns[:1])), _DIGITS)]
        for call in transcript.calls:
            stages.append(stable_hash(repr((stages[-1], call.id, call.tool, call.arguments)), _DIGITS))
        # A later snapshot of a session extends an earlier one. Another attempt at the same task parts from it.
        continued = (self._ids_by_calls.get(stage) for stage in stages[1:] or stages)
        session_id = next(filter(None, continued), None) or self._fresh_id(self._opening(transcript, stages))
        self._ids_by_calls[stages[-1]] = session_id
        return session_id

    def _opening(self, transcript: Transcript, stages: list[str]) -> str:
        if transcript.calls and len(transcript.calls[0].id) >= _RANDOM_ID_CHARS:
            return stages[1]
        # Attempts at one task open alike where calls have no ids, or counted ones. The file's name tells them apart.
        return stable_hash(f"{self._stem}\0{stages[:2][-1]}", _DIGITS)

    def _fresh_id(self, opening: str) -> str:
        self._openings[opening] = attempt = self._openings.get(opening, 0) + 1
        return f"session-{opening}" if attempt == 1 else f"session-{opening}-{attempt}"
