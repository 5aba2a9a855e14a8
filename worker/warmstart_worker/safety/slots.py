"""The one shell slotter: a command as it was written, with each word a proposal or a slot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.claims import Claim, Episode, Proposal, Wording
from warmstart_worker.safety.showing import Screen, holds_data, slot_for, uncommon_words
from warmstart_worker.session.shell import flags
from warmstart_worker.session.shell.command_traits import is_install, runs_script, subcommand_positions
from warmstart_worker.session.shell.parser import ASSIGNMENT, Command
from warmstart_worker.session.shell.programs import KNOWN_SUBCOMMANDS, PROGRAMS, TASK_RUNNERS, words
from warmstart_worker.session.words import name_parts

Piece = str | Proposal

OPTION: Final = " <option>"
_MAX_WORDS: Final = 24
_SYNTAX: Final = words(". .. - -- ./... {} + +x ! /dev/null ( ) ;")
_PUBLIC_VALUES: Final = words("HEAD origin main master f d aux")
_ASSENT: Final = re.compile(r"-q*yq*|--(?:assume-)?yes")
_JOINS: Final = {"&&": " &&", "||": " ||", "|": " |", "&": " &"}
_SHORT_FLAG = re.compile(r"-[A-Za-z]{1,4}|-[A-Za-z]\d|-0")
_URL = re.compile(r"[a-z][a-z+]{1,10}://|git@")
_NUMBER = re.compile(r"[+-]?\d++(?:\.\d++)?[a-zA-Z]?")
_FILE = re.compile(r"[^\s|;'\"(){}]*?(?:/|^[~.]|\.[A-Za-z]\w{0,7}(?:\Z|::))[^\s|;]*")


def slot_commands(commands: Sequence[Command], screen: Screen) -> Wording:
    """Each piece has the space before it. What is left out of a command always leaves a slot."""
    pieces: list[Piece] = []
    open_heredocs = 0
    for at, command in enumerate(commands):
        if open_heredocs and command.operator != "|":
            pieces.append("\n<content>\nEOF" * open_heredocs + "\n")
            open_heredocs = 0
        elif at:
            pieces.append(_JOINS.get(command.operator, ";"))
        pieces += slot_start(command, screen)
        pieces += slot_arguments(command, screen)
        for operator, target in command.redirects:
            open_heredocs += operator == "<<"
            pieces.append(_redirect(operator, target))
    return (*pieces, "\n<content>\nEOF" * open_heredocs) if open_heredocs else tuple(pieces)


def slot_start(command: Command, screen: Screen) -> list[Piece]:
    """The variables, the wrappers and the program: a piece for each word."""
    pieces: list[Piece] = []
    for word, spelt in zip(command.prefix[:_MAX_WORDS], command.spelt, strict=False):
        if ASSIGNMENT.match(word):
            pieces.append(_assignment(word, spelt, screen))
        elif word[:1] == "-":
            pieces.append(_flag(word, "", screen))
        else:
            pieces.append(" <number>" if _NUMBER.fullmatch(word) else _program(word, screen))
    return [*pieces, _program(command.path, screen)] if command.path else pieces


def slot_arguments(command: Command, screen: Screen) -> Iterator[Piece]:
    program, subcommands = command.program, subcommand_positions(command)
    spelt = command.spelt[len(command.words) - len(command.arguments) :]
    names, operands, owner = flags.operand_names(command, subcommands), 0, ""
    for at, word in enumerate(command.arguments[:_MAX_WORDS]):
        taken, owner = owner, ""
        if at in subcommands:
            shown = not screen.is_somebodys(word, even_common=word not in KNOWN_SUBCOMMANDS)
            yield (
                Proposal(f" {word}", " <subcommand>", word in KNOWN_SUBCOMMANDS, program) if shown else " <subcommand>"
            )
        elif word in _SYNTAX:
            yield f" {spelt[at]}"
            operands += word in (".", "..", "-", "+x")
        elif program == "export" and ASSIGNMENT.match(word):
            yield _assignment(word, spelt[at], screen)
        elif word[:1] == "-" and names != ("text",) and taken not in flags.QUOTED_SLOTS:
            yield from _option(command, word, screen)
            owner = "" if "=" in word else value_name(program, word)
            operands += word in ("-e", "-c") and bool(owner)
        elif taken:
            yield _flags_value(command.arguments[at - 1], taken, word, spelt[at], screen, program)
        else:
            is_target = program in TASK_RUNNERS and not names and not operands
            name = "target" if is_target else names[min(operands, len(names) - 1)] if names else kind_of(word)
            if name == "value" and (operands or program not in PROGRAMS):
                name = "argument"  # the first operand may be a kind of thing, and the next says which one
            elif name == "path" and word.isdecimal():
                name = "number"  # the value of a flag that no table knows
            yield slot_value("code" if name == "script" and "(" in word else name, word, spelt[at], screen, program)
            operands += 1
    if len(command.arguments) > _MAX_WORDS:
        yield " <arguments>"


def slot_value(name: str, word: str, spelt: str, screen: Screen, place: str = "") -> Piece:
    """A flag's value or an operand. `name` says what it stands for."""
    slot = f" '{slot_for(name)}'" if name in flags.QUOTED_SLOTS or " " in word else f" {slot_for(name)}"
    local, program = False, place.partition(" ")[0]
    if program in TASK_RUNNERS and name in _PARTS_OF_A_PROJECT and kind_of(word) == "value":
        name = "target"
    if name in flags.QUOTED_SLOTS or spelt.strip("'\"") != word:
        shown = False
    elif word.isascii() and word.isdecimal():
        shown = len(word) < 8 and screen.value(name, int(word))
    elif name in ("package", "program", "target"):
        shown = screen.name(word.lstrip(":")) and not screen.is_somebodys(word, even_common=name == "target")
        local = name == "target" and bool(uncommon_words(word))
    elif name_parts(name)[-1:] == ("module",) and "/" not in word:  # `settings.test` only looks like a host
        shown, local = screen.path(word.replace(".", "/")), bool(uncommon_words(word))
    elif (
        name in _PLACES or name_parts(name)[-1:] in _PLACE_ENDINGS or (kind_of(word) == "path" and not holds_data(name))
    ):
        shown, local = screen.path(word), bool(uncommon_words(word))
    elif name == "argument":
        # What a build or test tool is given names a part of the project. Another program's operand may be a record.
        is_of_the_project = PROGRAMS.get(program, ("",))[0] == "code" and screen.path(word)
        shown = word in KNOWN_SUBCOMMANDS or word in _PUBLIC_VALUES or (is_of_the_project and not uncommon_words(word))
    else:
        shown = word in _PUBLIC_VALUES or (" " not in word and screen.value(name, word))
    return Proposal(f" {spelt}", slot, False, place, local) if shown else slot


_PARTS_OF_A_PROJECT: Final = words("argument value filter workspace project")
_PLACES: Final = words("path script source destination")
_PLACE_ENDINGS: Final = (("path",), ("dir",), ("file",), ("config",), ("pythonpath",), ("home",), ("root",))


def value_name(program: str, flag: str) -> str:
    """What the word after a flag stands for, or "" if the flag is known or likely to take none."""
    if flag[1:2] != "-" and flag not in flags.KNOWN_FLAGS:
        valued = flags.SHORT_FLAG_VALUES.get(program, {})
        return "" if len(flag) > 2 and flag[1] in valued else valued.get(flag[-1], "")
    if flag in flags.SWITCHES or flag.startswith("--no-"):
        return ""
    return flags.FLAG_VALUES.get(flag) or "_".join(name_parts(flag)) or "value"


def kind_of(value: str) -> str:
    """A slot's name for a value that has no name of its own: url, number, path, text or value."""
    value = value[:300]
    if _URL.match(value):
        return "url"
    if _NUMBER.fullmatch(value):
        return "number"
    return "path" if _FILE.fullmatch(value) else "text" if " " in value or "\n" in value else "value"


def spelt_out(wording: Wording) -> str:
    """With every proposal shown."""
    return "".join([piece if isinstance(piece, str) else piece.literal for piece in wording]).strip()


def proposed_texts(episodes: Iterable[Episode], claims: Iterable[Claim]) -> Iterator[str]:
    """All that could be shown of these."""
    for episode in episodes:
        yield from (episode.error, episode.action, episode.script)
        yield from (text for fix in episode.fixes for text in (fix.what, fix.to, spelt_out(fix.wording)))
    yield from (spelt_out(claim.wording) for claim in claims)


def _program(path: str, screen: Screen) -> Piece:
    if "/" in path or (runs_script(Command(path, path=path)) and "." in path and not screen.name(path)):
        slot = " ./<script>" if path.startswith("./") else " <script>"
        local = bool(uncommon_words(path))
        return Proposal(f" {path}", slot, False, "", local) if screen.path(path) else _known(path, slot)
    if path in (".", "[", "[[", ":"):
        return f" {path}"
    shown = screen.name(path) and not (path.isupper() and path not in PROGRAMS)
    return Proposal(f" {path}", " <program>", len(name_parts(path)) <= 2) if shown else " <program>"


def _known(path: str, slot: str) -> str:
    name = path.rpartition("/")[2]
    return f" <folder>/{name}" if name in PROGRAMS else slot


def _assignment(word: str, spelt: str, screen: Screen) -> Piece:
    name, _, value = word.partition("=")
    if not (name in flags.KNOWN_VARIABLES or screen.name(name)):
        return " <variable>=<value>"
    piece = slot_value(name, value, spelt.partition("=")[2], screen)
    if value in ("0", "1") and not holds_data(name):
        piece = Proposal(value, "")
    if isinstance(piece, str):
        return Proposal(f" {name}=<value>", " <variable>=<value>")
    slot = f" {name}=<value>" if name in flags.KNOWN_VARIABLES else " <variable>=<value>"
    return Proposal(f" {name}={piece.literal.strip()}", slot, False, "", piece.local)


def _option(command: Command, word: str, screen: Screen) -> Iterator[Piece]:
    program = command.program
    flag, equals, value = word.partition("=")
    attached = flags.SHORT_FLAG_VALUES.get(program, {}).get(word[1:2]) if word not in flags.KNOWN_FLAGS else None
    if _ASSENT.fullmatch(word) and (is_install(command) or "npx" in command.wrappers):
        yield OPTION  # whether to skip the question is the reader's to decide
        return
    if word[1:].isdecimal() and word != "-0":
        flag, equals, value, name = "-", "", word[1:], "count"
    elif attached and len(word) > 2:
        flag, equals, value, name = word[:2], "", word[2:], attached if attached != "value" else "secret"
    else:
        name = value_name(program, flag) or "argument"
    piece = " -" if flag == "-" else _flag(flag, program, screen)
    if not (value or equals) or piece == OPTION:
        yield piece
        return
    lead = f" {flag}{equals}"
    rest = _flags_value(flag, name, value, value, screen, program)
    yield Proposal(lead, OPTION + equals, piece.provisional, program) if isinstance(piece, Proposal) else lead
    yield rest.strip() if isinstance(rest, str) else Proposal(value, rest.slot.strip(), False, rest.place, rest.local)


def _flags_value(flag: str, name: str, word: str, spelt: str, screen: Screen, program: str) -> Piece:
    """Its slot is named after the flag only where that is a well-known one, since the flag itself may not be shown."""
    piece = slot_value(name, word, spelt, screen, f"{program} {flag}")
    if len(flag) <= 2 or flag in flags.KNOWN_FLAGS or flag[1] != "-":
        return piece
    return replace(piece, slot=" <value>") if isinstance(piece, Proposal) else " <value>"


def _flag(flag: str, program: str, screen: Screen) -> Piece:
    is_short = _SHORT_FLAG.fullmatch(flag) is not None and flag[1:].lower() not in screen.personal
    # With one dash, the letters may be a value attached to its flag, as in `-psecret`.
    is_named = (flag.startswith("--") and flag[2:3].islower()) or not uncommon_words(flag)
    if flag in flags.KNOWN_FLAGS or is_short or (is_named and screen.name(flag)):
        return Proposal(f" {flag}", OPTION, flag in flags.KNOWN_FLAGS or (is_short and len(flag) <= 3), program)
    return OPTION


def _redirect(operator: str, target: str) -> str:
    if operator == "<<":
        return " <<'EOF'"
    if not operator.isascii():
        return ""
    is_plain = target == "/dev/null" or (operator.endswith("&") and target in ("1", "2", "-"))
    return f" {operator}{target}" if is_plain else f" {operator} <path>"
