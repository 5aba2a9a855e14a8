"""The examples that a session proposes: one for each request that did some work."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import COMMAND_MARK, Example, Piece
from warmstart_schemas.limits import MAX_TEMPLATE_CHARS
from warmstart_worker.kinds.template.moves import Move, edited_paths, moves_of, own_scripts, writes_whole
from warmstart_worker.kinds.template.quotes import opening_of, rule_among
from warmstart_worker.kinds.template.shortening import shortened, without_what_stays
from warmstart_worker.kinds.template.wording import only_named, texts_of
from warmstart_worker.kinds.template.work import working_moves
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.destructive_text import code_destroys
from warmstart_worker.safety.origins import fetches, first_swayed, origins_of, relays
from warmstart_worker.safety.personal import Masker
from warmstart_worker.safety.showable_words import slot_for
from warmstart_worker.safety.steps import reach_of
from warmstart_worker.session.calls import CHARS_PER_TOKEN, JudgedCall
from warmstart_worker.session.folders import moved
from warmstart_worker.session.requests import Request
from warmstart_worker.session.shell.command_traits import effect_of

_MOST_EXAMPLES: Final = 6
_CALLS_READ: Final = 150  # of one request, the last: what was done long before the end has mostly been done again
_RESULT_CHARS: Final = 200
_MOST_ARGUMENTS: Final = 16


def mine(session: Reading) -> list[Example]:
    """The first request's, and the latest others'."""
    if session.has_failed:
        return []
    miner, found = _Miner(session), list[Example]()
    for request in (*session.requests[:1], *session.requests[:0:-1]):
        if len(found) < _MOST_EXAMPLES and (example := miner.example(request)):
            found.append(example)
    if not found:
        return found
    texts = (text for example in found for piece in example.pieces for text in texts_of(piece))
    borrowed, in_records = origins_of(texts, session.judged, session.said)
    return [replace(example, borrowed=borrowed, found=in_records) for example in found]


class _Miner:
    def __init__(self, session: Reading) -> None:
        self._session = session
        self._masker = Masker(session.screen.personal, session.root, keeps_values=session.settings.verbatim)
        self._swayed: int | None = None

    def example(self, request: Request) -> Example | None:
        judged, rule = self._session.judged, rule_among(request.corrections)
        numbers = (request.calls if rule and _was_only_misread(request, judged) else request.standing)[-_CALLS_READ:]
        moves = [move for at in numbers for move in moves_of(at, judged[at])]
        if not any(move.worked and move.role != "scene" for move in moves):
            return None
        edits = [move for move in moves if move.role == "edit" and move.worked]
        calls = judged[numbers.start : numbers.stop]
        looked_at = " ".join(each.command or "" for each in calls) if edits else ""
        paths = {move: edited_paths(move, looked_at) for move in edits}
        kept = working_moves(moves, paths, request.prompt, calls)
        personal, every = self._masker.personal, [*self._pieces(kept, paths)]
        if self._masker.personal != personal:  # an earlier piece may have a name that a later one gave away
            every = [*self._pieces(kept, paths)]
        pieces = [piece for piece in every if piece.reach != "never"]
        if all(piece.role == "scene" for piece in pieces):
            return None
        prose = Masker(self._masker.personal | self._masker.values, self._session.root).prose
        task, rule = prose(opening_of(request.prompt)), prose(rule)
        runs = [move for move in moves if move.role == "run" and (not edits or move.call >= edits[-1].call)]
        made = judged[request.calls.start : request.calls.stop]
        return Example(
            task=task,
            prompt=self._session.words_of(request.prompt),
            pieces=shortened(pieces, MAX_TEMPLATE_CHARS - len(task) - len(rule)),
            calls=len(made),
            tokens=sum(each.size for each in made) // CHARS_PER_TOKEN,
            checked=any(move.worked for move in runs if move.call == runs[-1].call) if runs else None,
            is_verbatim=self._session.settings.verbatim,
            rule=rule,
            has_gaps=len(pieces) < len(every),
            is_last=request is self._session.requests[-1],
        )

    def _pieces(self, moves: Sequence[Move], paths: dict[Move, tuple[str, ...]]) -> Iterator[Piece]:
        session, mask = self._session, self._masker
        if moves and self._swayed is None:
            self._swayed = first_swayed(session.judged, session.said)
        for at, move in enumerate(moves):
            each = move.judged
            held = (session.held_by(move.call, command) for command in move.commands or (None,))
            after_fetch = move.call >= (self._swayed or 0)
            shows_result = session.settings.verbatim and not (after_fetch or fetches(each) or relays(each))
            piece = Piece(
                call=move.call,
                tool=each.call.tool,
                role=move.role,
                reach=reach_of(each, move.commands, session.settings, session.workspace.written),
                effect=effect_of(move.commands) if move.commands else "read_only" if each.query else each.effect,
                action=mask.code(move.action),
                arguments=self._arguments(move),
                command=mask.code(session.workspace.without_required(move.text)),
                operator=move.operator,
                paths=tuple(map(mask.code, paths.get(move) or own_scripts(move, session.workspace.written))),
                is_new=writes_whole(move),
                after_fetch=after_fetch,
                held_by=next(filter(None, held), ""),
                result=(each.call.result or "").strip()[:_RESULT_CHARS] if shows_result else "",
            )
            if piece.paths and move.role == "edit" and any(map(code_destroys, texts_of(piece))):
                piece = only_named(piece)  # whoever copied it might go on to run it
            is_first = not at or moves[at - 1].call != move.call
            yield from self._in_its_folder(piece, move) if is_first and move.commands else [piece]

    def _in_its_folder(self, piece: Piece, move: Move) -> list[Piece]:
        """A call's first piece, as seen from the session's folder, wherever an earlier call had left the shell."""
        folder, (first, *_) = self._session.folders[move.call], move.commands
        rest = [replace(piece, operator="&&")]
        if move.role == "scene" and first.program == "cd" and "$" not in move.text:
            folder, rest = moved(folder, "".join(first.arguments[:1]), self._session.root), []
        command = self._masker.code(f"cd {shlex.quote(folder)}")
        way_there = replace(piece, role="scene", reach="workspace", action="cd", command=command, paths=(), held_by="")
        return [way_there, *rest] if folder else rest

    def _arguments(self, move: Move) -> dict[str, Any]:
        """Of a shell call only the command: the rest describes it, or limits its time."""
        if shell := move.judged.shell_input:
            forms: dict[str, Any] = {"argv": ["bash", "-lc", COMMAND_MARK], "scripts": [COMMAND_MARK]}
            held: Any = forms.get(shell.form, COMMAND_MARK)
            for key in reversed(shell.path):
                held = {key: held}
            return dict(held)
        arguments = dict(list(move.judged.call.arguments.items())[:_MOST_ARGUMENTS])
        arguments |= {key: slot_for(key) for key in arguments if key in self._session.workspace.required}
        masked: dict[str, Any] = self._masker.value("", without_what_stays(arguments))
        return masked


def _was_only_misread(request: Request, judged: Sequence[JudgedCall]) -> bool:
    """Whether the agent met the correction from the results that it had, so that its queries were right."""
    made = (at for at in request.calls if judged[at].tool_class != "bookkeeping")
    return all(at not in request.standing and (judged[at].query or judged[at].effect == "read_only") for at in made)
