"""Rewrites a parsed shell command with a named slot in place of every value."""

import re
from collections.abc import Collection, Sequence
from typing import Final

from warmstart_schemas.drafts import Proposal
from warmstart_worker.mining.drafting import literals
from warmstart_worker.mining.drafting.flags import (
    CLUSTERING,
    FLAG_VALUES,
    KNOWN_FLAGS,
    KNOWN_VARIABLES,
    OPERANDS,
    QUOTED_SLOTS,
    SHORT_FLAG_VALUES,
    SWITCHES,
    operand_names,
)
from warmstart_worker.mining.shell.command_traits import PROGRAM_NAME, runs_script, subcommand_positions
from warmstart_worker.mining.shell.parser import ASSIGNMENT, KNOWN_WRAPPERS, Command
from warmstart_worker.mining.shell.programs import KNOWN_SUBCOMMANDS, PROGRAMS, program_name, words
from warmstart_worker.mining.words import is_common_word

Piece = str | Proposal

_MAX_WORDS: Final = 16
_MAX_WORDS_READ: Final = 60
_MAX_ALIKE_OPERANDS: Final = 2
# Enough for a fleet's own `acme-cli --env`, and too few for a sentence.
_UNVOUCHED_WORDS: Final = 3
_UNVOUCHED_FLAG_LETTERS: Final = 12

_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,3}|-[A-Za-z]\d|-0")
_LONG_FLAG = re.compile(r"--?[A-Za-z][A-Za-z_-]{1,39}\d?")
_CLUSTER = re.compile(r"-[A-Za-z]{3,6}")
_SYNTAX: Final = words(". .. - -- ./... {} + +x ! /dev/null")
_PUBLIC_WORDS: Final = words("HEAD origin main master f d aux")
_NEVER_SHOWN: Final = QUOTED_SLOTS | words(
    "value argument output branch namespace grep include exclude database base head"
)
_TRIGGERS: Final = words("run exec dlx -m")
_JOINS: Final = {"&&": " && ", "||": " || ", "|": " | ", "&": " & "}


def draft_command(commands: Sequence[Command], personal: Collection[str]) -> tuple[Piece, ...]:
    """The given commands as pieces: safe text, and proposals that other sessions must share."""
    writer = _Writer(personal)
    for at, command in enumerate(commands):
        writer.write(command, _JOINS.get(command.operator, "; ") if at else "")
    return writer.finish()


class _Writer:
    """Every word is written with the space before it, so that one which is left out leaves no gap."""

    def __init__(self, personal: Collection[str]) -> None:
        self.personal = personal
        self.pieces: list[Piece] = []
        self.allowance = _UNVOUCHED_WORDS
        self.letters = _UNVOUCHED_FLAG_LETTERS
        self.open_heredocs = 0
        self.slots: dict[str, dict[str, int]] = {}

    def finish(self) -> tuple[Piece, ...]:
        self._close_heredocs()
        merged: list[Piece] = []
        text = ""
        for piece in self.pieces:
            if isinstance(piece, str):
                text += piece
            else:
                merged += (text, piece) if text else (piece,)
                text = ""
        return (*merged, text) if text else tuple(merged)

    def write(self, command: Command, join: str) -> None:
        if self.open_heredocs and join != " | ":
            self._close_heredocs()
            join = "\n"
        self.pieces.append(join.rstrip(" "))
        first = len(self.pieces)
        if command.prefix:
            self._write_prefix(command)
        self._write_program(command)
        self._write_arguments(command)
        for operator, target in command.redirects:
            self._write_redirect(operator, target)
        if join == "\n" and isinstance(opening := self.pieces[first], str):
            self.pieces[first] = opening.lstrip()

    def _close_heredocs(self) -> None:
        self.pieces.append("\n<content>\nEOF" * self.open_heredocs)
        self.open_heredocs = 0

    def _slot(self, name: str, value: str, quoted: bool = False) -> str:
        """Different values of one kind are numbered, and the same value keeps its slot."""
        numbers = self.slots.setdefault(name, {})
        number = numbers.setdefault(value, len(numbers) + 1)
        slot = f"<{name}>" if number == 1 else f"<{name}_{number}>"
        return f"'{slot}'" if quoted or name in QUOTED_SLOTS else slot

    def _vouch(self, name: str) -> bool:
        """Spends the step's allowance of words that no table knows."""
        parts = literals.short_parts(name)
        if len(parts) > min(2, self.allowance) or not name.islower() or any(len(part) > 12 for part in parts):
            return False
        self.allowance -= len(parts)
        return True

    def _write_name(self, name: str) -> None:
        if name in PROGRAMS or name in KNOWN_WRAPPERS:
            self.pieces.append(" " + name)
        elif not PROGRAM_NAME.fullmatch(name) or name.isupper() or literals.is_private_name(name, self.personal):
            self.pieces.append(" <program>")
        else:
            self.pieces.append(" " + name if self._vouch(name) else Proposal(" " + name, " <program>"))

    def _write_prefix(self, command: Command) -> None:
        wrapper, pending = "", list(command.wrappers)
        for word in command.prefix[:_MAX_WORDS]:
            if ASSIGNMENT.match(word):
                name = word.partition("=")[0]
                if name in KNOWN_VARIABLES or (name.isupper() and literals.is_plain_literal(name, self.personal)):
                    self.pieces.append(Proposal(f" {name}={literals.read_name(name).slot}", ""))
            elif pending and program_name(word) == pending[0]:
                wrapper = pending.pop(0)
                self._write_name(wrapper)
            elif word in _TRIGGERS or word in KNOWN_FLAGS or word == "{}" or self._is_short_flag(word):
                self.pieces.append(" " + word)
            elif not word.startswith("-"):
                self.pieces.append(" " + self._slot(OPERANDS.get(wrapper, ("value",))[0], word))

    def _write_program(self, command: Command) -> None:
        local = command.path.startswith("./")
        if not runs_script(command):
            if local and command.program in ("configure", "gradlew", "mvnw"):
                self.pieces.append(" ./" + command.program)
            else:
                self._write_name(command.program)
        elif command.prefix[-1:] == ("-m",):
            plain = literals.is_plain_literal(command.path.replace(".", "_"), self.personal)
            self.pieces.append(Proposal(" " + command.path, " <module>") if plain else " <module>")
        else:
            self.pieces.append((" ./" if local else " ") + self._slot("script", command.path))

    def _write_arguments(self, command: Command) -> None:
        program, arguments = command.program, command.arguments[:_MAX_WORDS_READ]
        subcommands = subcommand_positions(command)
        names = operand_names(command, subcommands)
        limit, at, operands, alike, previous = len(self.pieces) + _MAX_WORDS, 0, 0, 0, ""
        while at < len(arguments) and len(self.pieces) < limit:
            word, at = arguments[at], at + 1
            if at - 1 in subcommands:
                self._write_subcommand(program, word)
            elif word in _SYNTAX:
                self.pieces.append(" " + word)
                operands += word in (".", "..", "-", "+x")
            elif program == "find" and word in ("-exec", "-execdir", "-ok", "-okdir"):
                self.pieces.append(" -exec <command> {} \\;")
                at = next((i + 1 for i in range(at, len(arguments)) if arguments[i] in (";", "+")), len(arguments))
            elif program == "find" and word in ("(", ")"):
                self.pieces.append(" \\" + word)
            elif word[:1] == "-" and names != ("text",) and not word.startswith("---"):
                following = arguments[at] if at < len(arguments) and at not in subcommands else None
                at += self._write_flag(program, word, following)
                operands += word in ("-e", "-c") and word[1] in SHORT_FLAG_VALUES.get(program, ())
            else:
                name = names[min(operands, len(names) - 1)] if names else literals.kind_of(word)
                name = "number" if name == "path" and word.isdecimal() else name
                operands, alike, previous = operands + 1, alike + 1 if name == previous else 1, name
                if alike <= _MAX_ALIKE_OPERANDS:
                    self._write_operand(program, name, word, first=operands == 1)

    def _write_subcommand(self, program: str, word: str) -> None:
        if program in PROGRAMS and word in KNOWN_SUBCOMMANDS:
            self.pieces.append(" " + word)
        elif literals.is_personal(word, self.personal):
            self.pieces.append(" <subcommand>")
        else:
            self.pieces.append(Proposal(" " + word, " <subcommand>"))

    def _write_operand(self, program: str, name: str, word: str, first: bool) -> None:
        slot = " " + self._slot(name, word, quoted=name == "script" and program in ("sed", "awk", "gawk"))
        if name == "package":
            plain = literals.is_package_name(word, self.personal)
        elif name == "program":
            plain = word in PROGRAMS
        elif name == "argument":  # as in `python manage.py migrate`
            plain = word in KNOWN_SUBCOMMANDS
        else:
            # The first operand may be a kind of thing, as in `kubectl edit service`. The next says which one.
            plain = (
                name == "value" and program in PROGRAMS and (first or word in _PUBLIC_WORDS) and self._is_literal(word)
            )
        self.pieces.append(Proposal(" " + word, slot) if plain else slot)

    def _is_literal(self, word: str) -> bool:
        return word in _PUBLIC_WORDS or literals.is_plain_literal(word, self.personal)

    def _write_flag(self, program: str, word: str, following: str | None) -> int:
        """Returns how many of the next words it used as its value."""
        flag, equals, value = word.partition("=")
        valued = SHORT_FLAG_VALUES.get(program, {})
        if flag not in KNOWN_FLAGS and flag[1:2] != "-":
            if word[1:].isdecimal() and word != "-0":
                self._write_value(" -", "count", word[1:])
                return 0
            if word[1:2] in valued and len(word) > 2:
                self._write_value(" " + word[:2], valued[word[1]], word[2:])
                return 0
            if self._is_short_flag(flag):
                return self._write_short_flag(flag, valued.get(flag[-1]), value if equals else None, following)
            if program in CLUSTERING and _CLUSTER.fullmatch(word) and not literals.is_personal(word[1:], self.personal):
                self.pieces.append(Proposal(" " + word, ""))
                return 0
        takes_next = not equals and flag not in SWITCHES and not flag.startswith("--no-") and _is_value(following)
        lead = f" {flag}{equals or ' '}" if equals or takes_next else ""
        name = FLAG_VALUES.get(flag) or "_".join(literals.short_parts(flag))
        if flag in KNOWN_FLAGS:
            if lead:
                self._write_value(lead, name, value if equals else following or "")
            else:
                self.pieces.append(" " + flag)
        elif self._is_odd_flag(flag):
            self._write_odd_flag(flag, lead, name, value if equals else following or "")
        return int(takes_next)

    def _is_short_flag(self, flag: str) -> bool:
        letters = flag[1:].lower()
        spells_a_word = (len(letters) > 1 and letters in self.personal) or (len(flag) == 4 and is_common_word(letters))
        return _SHORT_FLAGS.fullmatch(flag) is not None and not spells_a_word

    def _write_odd_flag(self, flag: str, lead: str, name: str, value: str) -> None:
        provisional = literals.is_plain_literal(flag.lstrip("-"), ()) and self._vouch(flag)
        self.pieces.append(Proposal(lead + self._slot(name, value) if lead else " " + flag, "", provisional))

    def _is_odd_flag(self, flag: str) -> bool:
        # With one dash, the letters may be a value attached to its flag, as in `-psecret`.
        named = (flag.startswith("--") and flag[2:3].islower()) or literals.is_plain_literal(flag[1:], ())
        return named and _LONG_FLAG.fullmatch(flag) is not None and not literals.is_private_name(flag, self.personal)

    def _write_short_flag(self, flag: str, name: str | None, attached: str | None, following: str | None) -> int:
        if attached is not None:
            self._write_value(f" {flag}=", name or "argument", attached)
        elif name and following is not None and (name in QUOTED_SLOTS or _is_value(following)):
            self._write_value(f" {flag} ", name, following)
            return 1
        else:
            self.letters -= len(flag) - 1
            self.pieces.append(" " + flag if self.letters >= 0 else Proposal(" " + flag, ""))
        return 0

    def _write_value(self, lead: str, name: str, value: str) -> None:
        self.pieces.append(lead)
        slot = self._slot(name, value, quoted=" " in value or "*" in value)
        if value.isascii() and value.isdecimal() and len(value) < 8:
            plain = literals.is_setting(name, int(value))
        else:
            plain = name not in _NEVER_SHOWN and not literals.read_name(name).holds_data and self._is_literal(value)
        self.pieces.append(Proposal(value, slot) if plain else slot)

    def _write_redirect(self, operator: str, target: str) -> None:
        if operator == "<<":
            self.pieces.append(" <<'EOF'")
            self.open_heredocs += 1
        elif not operator.isascii():
            return
        elif target == "/dev/null" or (operator.endswith("&") and target in ("1", "2", "-")):
            self.pieces.append(f" {operator}{target}")
        else:
            self.pieces.append(f" {operator} {self._slot('path', target)}")


def _is_value(word: str | None) -> bool:
    return word is not None and not word.startswith("-")
