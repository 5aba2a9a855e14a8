"""The difference between an attempt that failed and a later one at the same thing."""

from collections.abc import Iterator, Sequence
from typing import Any, Final

from warmstart_schemas.claims import Fix, Proposal
from warmstart_worker.kinds.command.claims import command_key, head_of
from warmstart_worker.kinds.lesson.attempts import Attempt
from warmstart_worker.kinds.lesson.values import reshapings
from warmstart_worker.safety import slots
from warmstart_worker.safety.advisable import (
    SAFE,
    asks_of_commands,
    is_safe_option,
    is_safe_variable,
    is_safeguard,
)
from warmstart_worker.safety.showing import Screen, holds_data
from warmstart_worker.session.shell.command_traits import asks_for_help, class_of, subcommand_positions, subcommands
from warmstart_worker.session.shell.parser import ASSIGNMENT, Command
from warmstart_worker.session.shell.programs import SYSTEM_CHANGERS

UNSPEAKABLE: Final = Fix("other", "")
"""A change that cannot be put into words, or must not be advised. It still means that the retry was not the same."""

_MOST_CHANGES: Final = 4
_MOST_FIELDS: Final = 60
_LONGEST_NAME: Final = 200  # a longer value is text to be written, not the name of a thing
_CALLS_BACK: Final = 30


class Differ:
    """Compares the attempts of one session."""

    def __init__(self, attempts: Sequence[Attempt], screen: Screen) -> None:
        self._attempts = attempts
        self._screen = screen
        self._last_run = {one.command.words: one.index for one in attempts if one.command}

    def between(self, failed: Attempt, later: Attempt) -> list[Fix] | None:
        """What changed, each thing in every way that it can be said. None if the later one is after something else."""
        if failed.command and later.command:
            found = self._of_commands(failed, later, failed.command, later.command)
        elif failed.command or later.command or failed.judged.call.tool != later.judged.call.tool:
            return None
        else:
            found = self._of_fields(
                failed, later, _fields(failed.judged.call.arguments), _fields(later.judged.call.arguments)
            )
        if found is None or (len({fix.what for fix in found}) > _MOST_CHANGES and not failed.is_missing_something):
            return None
        return [UNSPEAKABLE] if found and failed.error and is_safeguard(failed.error.text) else found

    def _of_fields(self, failed: Attempt, later: Attempt, old: dict[str, Any], new: dict[str, Any]) -> list[Fix] | None:
        """For a tool's arguments, and for a command's flags and operands, which are named by their number."""
        dropped, added = [name for name in old if name not in new], [name for name in new if name not in old]
        fixes: list[Fix] = []
        if len(dropped) == len(added) == 1 and (old[dropped[0]] == new[added[0]] or failed.blames(dropped[0])):
            is_safe = self._may_pass(failed, added[0], new[added[0]]) and self._is_name(dropped[0])
            fixes.append(Fix("rename", dropped[0], added[0]) if is_safe else UNSPEAKABLE)
        else:
            if any(failed.did_not_find(old[name]) for name in dropped):
                return None  # without it, the call is about something else
            fixes += [Fix("drop", name) if self._may_pass(failed, name, "", True) else UNSPEAKABLE for name in dropped]
            # Operands that came with a flag are part of the fix: `git push -u origin topic`.
            bare = () if later.command and any(map(str.isdecimal, added)) else None
            fixes += [self._addition(failed, later, name, bare if new[name] is None else new[name]) for name in added]
        changed = [name for name in old if name in new and old[name] != new[name]]
        for name in changed:
            said = self._of_value(failed, later, name, *_first_change(old[name], new[name]), len(changed) + len(fixes))
            if said is None:
                return None
            fixes += said or [UNSPEAKABLE]
        return fixes

    def _addition(self, failed: Attempt, later: Attempt, name: str, value: Any) -> Fix:
        if not self._may_pass(failed, name, value):
            return UNSPEAKABLE
        command = later.command
        to = self._literal(later, name, value) or ("<value>" if command and value is not None else "")
        leading = command.arguments[: min(subcommand_positions(command), default=0)] if command else ()
        if not any(word.partition("=")[0] == name for word in leading):
            return Fix("add", name, to)
        # As in `git -c KEY=VALUE pull`, where the key is the advice and may name a safeguard. One of two is no fix.
        key, equals, setting = str(value).partition("=")
        if leading.count(name) > 1 or (equals and not (is_safe_option(key, setting, "") and self._is_name(key))):
            return UNSPEAKABLE
        setting = setting if self._screen.value(key, setting) else "<value>"
        return Fix("lead", name, f"{key}={setting}" if equals else to)

    def _of_value(
        self, failed: Attempt, later: Attempt, name: str, old: Any, new: Any, changes: int
    ) -> list[Fix] | None:
        key, shown = _key(name), "" if name.isdecimal() else name
        if not name.isdecimal() and not self._may_pass(failed, name, new):
            return []
        is_one_of_many = isinstance(later.judged.call.arguments.get(name), list) and not isinstance(new, str)
        literal = "" if is_one_of_many else self._literal(later, name, new)
        if reshaped := reshapings(key, old, new, self._screen):
            return [Fix(how, shown, to) for how, to in reshaped]
        blamed = failed.blames(key, old)
        names_the_target = (name.isdecimal() or holds_data(key)) and len(str(old)) < _LONGEST_NAME
        if not blamed and names_the_target and not _is_number(old, new, key, self._screen):
            return None if "\n" not in f"{old}{new}" else []
        fixes = [Fix("set", shown, literal)] if literal and (blamed or changes == 1) else []
        if _is_number(old, new, key, self._screen):
            return [Fix("smaller" if float(new) < float(old) else "larger", shown, literal)]
        if blamed and shown:
            fixes += [Fix("without", shown, was)] if (was := self._literal(later, name, old)) else []
            fixes += self._origins(failed, later, shown, str(new))
            fixes += [Fix("other", shown)] if "." in shown and str(old) not in (failed.judged.call.result or "") else []
        return fixes if fixes or blamed or changes == 1 else None

    def _origins(self, failed: Attempt, later: Attempt, name: str, new: str) -> Iterator[Fix]:
        """Where the agent found the value that worked."""
        if not 1 < len(new) < _LONGEST_NAME or later.command:
            return
        if new in (failed.judged.call.result or "").replace(",", " ").replace("'", " ").split():
            yield Fix("stated", name)
        earlier = (one.judged for one in self._attempts if 0 < later.index - one.index <= _CALLS_BACK and one.worked)
        showing = (
            each.call for each in earlier if len(new) > 3 and new in (each.call.result or "") and not each.commands
        )
        tool = next((call.tool for call in showing if new not in str(call.arguments)), None)
        if tool and tool != later.judged.call.tool and self._screen.name(tool):
            yield Fix("source", name, tool)

    def _literal(self, later: Attempt, name: str, value: Any) -> str:
        if later.command is None:
            return (str(value).lower() if isinstance(value, bool) else str(value)) * self._screen.value(
                _key(name), value
            )
        if not isinstance(value, str):
            return ""
        kind = "value" if name.isdecimal() else slots.value_name(later.command.program, name) or "value"
        piece = slots.slot_value(kind, value, value, self._screen)
        return value if isinstance(piece, Proposal) and not piece.local else ""

    def _is_name(self, name: str) -> bool:
        first, *inner = name.replace("[]", "").split(".")
        return (name == "--" or self._screen.name(first)) and all(map(self._screen.field, inner))

    def _may_pass(self, failed: Attempt, name: str, value: Any, dropping: bool = False) -> bool:
        text = str(value)[:_LONGEST_NAME] if isinstance(value, str | bool | int) and " " not in str(value) else ""
        if dropping and ("dry" in name.lower() or "check" in name.lower() or "locked" in name or "frozen" in name):
            return False
        return self._is_name(name) and is_safe_option(name, "" if holds_data(_key(name)) else text, "")

    def _of_commands(self, failed: Attempt, later: Attempt, old: Command, new: Command) -> list[Fix] | None:
        is_missing = failed.is_missing_something
        if _is_same_order(old, new) and self._last_run[old.words] < later.index:  # else it was a step towards it
            return self._use(old, new, failed.error is not None and failed.error.kind == "program")
        if not is_missing and (_family(old) != _family(new) or (asks_for_help(new) and not asks_for_help(old))):
            return None
        if is_missing and _needs_the_same(failed, later, old, new):
            return self._of_start(failed, old, new)
        if (_family(old), subcommands(old)) != (_family(new), subcommands(new)):
            return self._of_replacement(failed, old, new)
        if old.heredoc != new.heredoc:
            return None
        was, now = _options(old), _options(new)
        if was == now or " ".join(old.arguments) == " ".join(new.arguments):
            fixes: list[Fix] | None = _of_quotes(old, new)
        else:
            fixes = self._of_fields(failed, later, *_aligned(was, now))
        if fixes is None or (failed.error and failed.error.kind == "module" and fixes):
            return None
        return [*self._of_start(failed, old, new), *fixes]

    def _of_start(self, failed: Attempt, old: Command, new: Command) -> list[Fix]:
        """Variables, wrappers and the program's folder."""
        if old.words[: len(old.prefix) + 1] == new.words[: len(new.prefix) + 1]:
            return []
        pieces = dict(zip((*new.prefix, new.path), slots.slot_start(new, self._screen), strict=False))
        if not SYSTEM_CHANGERS.isdisjoint(new.wrappers) or asks_of_commands([head_of(new)]) is None:
            return [UNSPEAKABLE]
        fixes, command, error = [], command_key([new], self._screen), failed.error.text if failed.error else ""
        for word in (word for word in new.prefix if ASSIGNMENT.match(word) and word not in old.prefix):
            name, _, value = word.partition("=")
            if isinstance(piece := pieces.get(word), Proposal) and is_safe_variable(name, value, error):
                fixes.append(Fix("variable", name, piece.literal.strip(), local=piece.local, command=command))
            else:
                fixes.append(UNSPEAKABLE)
        was, now = ([word for word in (*one.prefix, one.path) if not ASSIGNMENT.match(word)] for one in (old, new))
        shown = [piece for word in now if isinstance(piece := pieces.get(word), Proposal)]
        if was == now:
            return fixes or [UNSPEAKABLE]
        if was[-len(now) :] == now and self._screen.name(was[0]) and len(shown) == len(now):
            wrapper = " ".join(filter(self._screen.name, was[: -len(now)]))
            return [*fixes, Fix("unwrap", wrapper, now[0])]
        if old.wrappers and new.wrappers and was[1:] == now[1:] and all(map(self._screen.name, (was[0], now[0]))):
            return [*fixes, Fix("use", now[0], was[0])]
        if len(shown) < len(now) or not all(is_safe_option(word, "", "") for word in now if word[:1] == "-"):
            return [*fixes, UNSPEAKABLE]
        launch, local, program = " ".join(now), any(piece.local for piece in shown), old.program
        if failed.error and failed.error.name == was[0] and was[1:] == now[1:]:
            launch, program = now[0], was[0]  # what `python` went on to run is no part of its stand-in
        # Sessions that run different programs the same way, as `uv run X`, agree on the way.
        is_same_program = launch.endswith((f" {program}", f"/{program}"))
        way = launch.removesuffix(program) + "<program>" if is_same_program else launch
        return [*fixes, Fix("launch", way, launch, local=local, command=command)]

    def _of_replacement(self, failed: Attempt, old: Command, new: Command) -> list[Fix] | None:
        """Another program or subcommand, where the error rejects this one and the values show the same purpose."""
        is_gone = failed.error is not None and failed.error.kind == "program"
        if not is_gone and (_family(old) != _family(new) or not failed.is_rejected):
            return None
        was, now = ({str(value) for value in _options(one).values() if value} for one in (old, new))
        is_kin = _family(old) == _family(new) or f"{new.program}-" in old.program
        if is_gone and any(one.program == new.program for one in failed.judged.commands):
            return None
        if not (was & now or (is_kin and was == now)) or (is_gone and new.operator == "|" != old.operator):
            return None
        return self._use(old, new, is_gone)

    def _use(self, old: Command, new: Command, is_gone: bool) -> list[Fix]:
        before, after = (command_key([one], self._screen) for one in (old, new))
        if "<" in before + after or asks_of_commands([new]) != SAFE:
            return [UNSPEAKABLE]
        split = old.program.replace("-", " ")  # `docker-compose` became `docker compose`
        stand_in = split if is_gone and after.startswith(f"{split} ") else after
        return [Fix("use", stand_in, old.program if is_gone else before, command=after)]


def _family(command: Command) -> str:
    return command.program.rstrip("23")


def _is_same_order(old: Command, new: Command) -> bool:
    """Whether another program of its class was told the very same, as with `npm install` and `pnpm install`."""
    is_same = old.arguments == new.arguments and _family(old) != _family(new)
    return is_same and bool(subcommands(old)) and class_of([old]) == class_of([new])


def _needs_the_same(failed: Attempt, later: Attempt, old: Command, new: Command) -> bool:
    """Whether the later command cannot work without the missing thing, whatever else it is asked to do."""
    assert failed.error is not None
    name = failed.error.name
    if failed.error.kind == "program" and name in (old.path, *old.wrappers):
        return _family(new) == _family(old) or name in (new.path, *new.wrappers)
    mentions = failed.error.kind == "module" and name in (later.judged.command or "")
    return _family(new) == _family(old) and (
        mentions or (head_of(new).arguments == head_of(old).arguments and _is_named(new))
    )


def _is_named(command: Command) -> bool:
    """Whether its head says what it runs, as `python -c` does not."""
    return command.heredoc is None and {"-c", "-e"}.isdisjoint(command.arguments)


def _fields(arguments: dict[str, Any], path: str = "", depth: int = 3) -> dict[str, Any]:
    """By path, as in `cards[].amount`. Under a list, a path has a tuple of values."""
    fields: dict[str, Any] = {}
    for key, value in list(arguments.items())[:_MOST_FIELDS]:
        if isinstance(value, dict) and value and depth:
            fields |= _fields(value, f"{path}{key}.", depth - 1)
        elif isinstance(value, list) and value and depth and all(isinstance(item, dict) for item in value):
            for item in value[:_MOST_FIELDS]:
                for name, inner in _fields(item, f"{path}{key}[].", depth - 1).items():
                    fields[name] = (*fields.get(name, ()), inner)
        elif value is not None:
            fields[path + key] = value
    return fields


def _key(path: str) -> str:
    return "" if path.isdecimal() else path.rpartition(".")[2]


def _first_change(old: Any, new: Any) -> tuple[Any, Any]:
    if not (isinstance(old, list | tuple) and isinstance(new, list | tuple)):
        return old, new
    gone = [item for item in old[:_MOST_FIELDS] if item not in new]
    come = [item for item in new[:_MOST_FIELDS] if item not in old]
    return (gone[0], come[0]) if gone and come else (str(old), str(new) + "\n")


def _is_number(old: Any, new: Any, key: str, screen: Screen) -> bool:
    """Whether both are sizes of a setting, such as a limit, rather than amounts or ids."""
    return all(
        type(value) is int or (str(value).isdecimal() and len(value) < 10) for value in (old, new)
    ) and screen.value(key, 1)


def _options(command: Command) -> dict[str, Any]:
    """Flags with their values, or None, and operands by their number."""
    options: dict[str, Any] = {}
    skipped, owner = subcommand_positions(command), ""
    for at, word in enumerate(command.arguments[:_MOST_FIELDS]):
        if at in skipped:
            continue
        if word[:1] == "-" and len(word) > 1 and not word[1:].isdecimal():
            flag, equals, value = word.partition("=")
            options[flag] = value if equals else None
            owner = flag if not equals and word != "--" and slots.value_name(command.program, flag) else ""
        else:
            options[owner or str(at)], owner = word, ""
    numbers = iter(range(len(options)))
    return {str(next(numbers)) if name.isdecimal() else name: value for name, value in options.items()}


def _aligned(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Without the operands that both have. One may have moved, or been taken for the value of a flag before it."""
    kept = {value for value in old.values() if value} & set(new.values())
    operands = [{value for name, value in side.items() if name.isdecimal()} for side in (old, new)]

    def rest(side: dict[str, Any], other: set[Any]) -> dict[str, Any]:
        left = [value for name, value in side.items() if name.isdecimal() and value not in kept]
        flags = {name: None if value in other else value for name, value in side.items() if not name.isdecimal()}
        return flags | {str(number): value for number, value in enumerate(left)}

    return rest(old, operands[1]), rest(new, operands[0])


def _of_quotes(old: Command, new: Command) -> list[Fix]:
    was, now = (sum(word.count("'") + word.count('"') + word.count("\\") for word in one.spelt) for one in (old, new))
    if was != now:
        return [Fix("quote" if now > was else "unquote", "")]
    singly = sum(word.count("'") for word in new.spelt) > sum(word.count("'") for word in old.spelt)
    return [Fix("form", "", "in single quotes")] if singly else []
