"""The examples in a sample, and which of their pieces may still be advised."""

from collections import Counter
from collections.abc import Container, Sequence

from msgspec.structs import replace

from warmstart_schemas.claims import Example, Piece
from warmstart_worker.kinds.insight.contrasts import calls_going_with_failure
from warmstart_worker.kinds.template.outline import looks_of
from warmstart_worker.kinds.template.wording import texts_of
from warmstart_worker.safety.steps import does_harm, reach_now
from warmstart_worker.voting.ballot import Ballot
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.likeness import Shown, words_in
from warmstart_worker.voting.sample import Sampled


class Candidates:
    """`places` has them by project and named task type, newest first."""

    def __init__(self, ballot: Ballot) -> None:
        self._ballot, sessions = ballot, ballot.sample.typical
        self.are_on_trust = ballot.jury.is_small and not ballot.sample.owner
        """Whether the namespace has too few witnesses for a vote, and so shows only what is well known."""
        harmful = calls_going_with_failure(sessions, ballot.likeness)
        every = [
            Shown(one, example, self._advisable(example, harmful.get(one.key, ())), words_in(example.prompt))
            for one in sessions
            for example in self._examples(one)
            if ballot.settings.verbatim or not example.is_verbatim
        ]
        self.places = grouped((one.session.place, one) for one in every)
        self._usual = {place: _usual_actions([*filter(is_usable, some)]) for place, some in self.places.items()}
        self._broken = grouped((action, one) for one in sessions for action in one.work.broken)
        self._last_worked = {piece.action: one.session.work.at for one in reversed(every) for piece in one.pieces}

    def whole(self, one: Shown) -> list[Piece]:
        """Nothing, if one of its commands has stopped working since."""
        too_far = [piece for piece in one.pieces if self._goes_too_far(piece, one.session)]
        if any(not piece.command for piece in too_far):  # the look-ups before a refund did not do its work
            return []
        pieces = self.understood([piece for piece in one.pieces if not piece.after_fetch and piece not in too_far])
        return [] if any(self._is_broken(piece, one.session) for piece in pieces) else pieces

    def may_share(self, voted: Piece, source: Sampled) -> bool:
        """For a piece that has been given its slots."""
        is_harmful = bool(voted.command) and does_harm(voted.command)
        return not (is_harmful or self._goes_too_far(voted, source) or self._is_broken(voted, source))

    def understood(self, pieces: list[Piece]) -> list[Piece]:
        """A step that is not understood goes only to the user whose own it is."""
        return pieces if self._ballot.sample.owner else [piece for piece in pieces if piece.reach != "unknown"]

    def _examples(self, session: Sampled) -> Sequence[Example]:
        if session.digest.outcome == "failure":  # it has none, and counts against the templates for its prompt
            return [Example("", session.work.prompt, ())]
        return session.work.examples or (looks_of(session.work) if self.are_on_trust else ())

    def _advisable(self, example: Example, harmful: Container[str]) -> tuple[Piece, ...]:
        ballot, kept = self._ballot, []
        for piece in example.pieces:
            reach = reach_now(piece, ballot.settings) if ballot.settings.tools else piece.reach
            is_held = (piece.held_by and piece.held_by not in ballot.released) or ballot.holds_back(texts_of(piece))
            if reach != "never" and not is_held and piece.action not in harmful:
                kept.append(piece if reach == piece.reach else replace(piece, reach=reach))
        return tuple(kept)

    def _goes_too_far(self, piece: Piece, source: Sampled) -> bool:
        return piece.reach == "beyond" and piece.action not in self._usual[source.place]

    def _is_broken(self, piece: Piece, source: Sampled) -> bool:
        """Whether it has been refused since it last worked. One session's word will do for its own user."""
        since, project = self._last_worked.get(piece.action, 0), source.digest.project_key
        refused = self._broken.get(piece.action, ())
        later = [one for one in refused if one.work.at > since and one.digest.project_key == project]
        return bool(later) and not piece.paths and (bool(self._ballot.sample.owner) or self._ballot.jury.agrees(later))


def is_usable(one: Shown) -> bool:
    """Most hosts report no outcome, so the signs decide: a last check that failed, or an interruption."""
    digest, example = one.session.digest, one.example
    if digest.outcome != "unknown":
        return bool(one.pieces)
    return bool(one.pieces) and example.checked is not False and not (digest.cut_short and example.is_last)


def _usual_actions(successes: Sequence[Shown]) -> set[str]:
    """What most successes of a named task type did. Only that may reach beyond the workspace."""
    if not successes or not successes[0].session.place[1]:
        return set()
    sessions = len({one.session.key for one in successes})
    done = {(one.session.key, piece.action) for one in successes for piece in one.pieces}
    return {action for action, count in Counter(action for _, action in done).items() if 2 * count > sessions}
