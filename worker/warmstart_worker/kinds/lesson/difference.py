"""The difference between an attempt that failed and a later one at the same thing."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import Fix
from warmstart_worker.kinds.command.claims import command_key, head_of, script_of
from warmstart_worker.kinds.lesson.arguments import aligned, fields_of, first_change, key_of, options_of
from warmstart_worker.kinds.lesson.attempts import Attempt
from warmstart_worker.kinds.lesson.values import reshapings, respelt
from warmstart_worker.safety.error_signs import names
from warmstart_worker.safety.options import is_cache
from warmstart_worker.safety.showable_words import Screen, holds_data, uncommon_words
from warmstart_worker.safety.slots import is_showable_flag
from warmstart_worker.session.shell.command_traits import asks_for_help
from warmstart_worker.session.shell.parser import Command, parse
from warmstart_worker.session.shell.programs import FILTERS, INTERPRETERS, PROGRAMS, TASK_RUNNERS
from warmstart_worker.session.shell.wrappers import ASSIGNMENT

UNSPEAKABLE: Final = Fix("other", "")
"""A change that cannot be put into words. It still means that the retry was not the same."""
OTHER_TARGET: Final = Fix("other", "<target>")
"""The later attempt is about another file or record."""

_MOST_CHANGES: Final = 4
_LONGEST_NAME: Final = 200  # a longer value is text to be written, not the name of a thing
_CALLS_BACK: Final = 30
_VERBOSITY = re.compile(r"-q+|-v+|--quiet|--verbose")
_SWITCHES: Final = (None, True, False, "true", "false", "yes")


class Differ:
    """Compares the attempts of one session."""

    def __init__(self, attempts: Sequence[Attempt], screen: Screen) -> None:
        self._attempts = attempts
        self._screen = screen
        self._compared: dict[tuple[Attempt, Attempt], list[Fix] | None] = {}

    def changes(self, failed: Attempt, later: Attempt) -> list[Fix] | None:
        """All that differs, each thing in every way that it can be said. None if the later one does something else."""
        if failed.command and later.command:
            if not _may_be_alike(failed, failed.command, later.command):
                return None
        elif failed.command or later.command or failed.doer != later.doer:
            return None
        if (pair := (failed, later)) not in self._compared:
            fields = (fields_of(one.judged.call.arguments) for one in pair)
            self._compared[pair] = self._of_lines(*pair) if failed.command else self._of_fields(*pair, *fields)
        return self._compared[pair]

    def between(self, failed: Attempt, later: Attempt) -> list[Fix] | None:
        """The changes that could have removed the error, in words that may be proposed to others."""
        if (found := self.changes(failed, later)) is None:
            return None
        if failed.command and later.command and failed.missing:
            of_start = [fix for fix in found if fix.how in ("syntax", "launch", "unwrap", "use", "variable")]
            if found != of_start and not of_start and not _needs_the_same(failed, later, failed.command, later.command):
                return None
            found = of_start
        if OTHER_TARGET in found or len({fix.what for fix in found}) > _MOST_CHANGES:
            return None
        telling = [fix for fix in found if not _VERBOSITY.fullmatch(fix.what)] or found
        return [self._screened(fix) if later.command else self._if_named(fix) for fix in telling]

    def _if_named(self, fix: Fix) -> Fix:
        paths = (path.replace("[]", "").split(".") for path in (fix.what, fix.to if fix.how == "rename" else fix.what))
        is_named = all(self._screen.name(first) and all(map(self._screen.field, inner)) for first, *inner in paths)
        return fix if is_named else UNSPEAKABLE

    def _screened(self, fix: Fix) -> Fix:
        """For a command. It loses a value that may not be shown, and is unspeakable if a name may not."""
        screen = self._screen

        def is_shown(text: str, key: str = "") -> bool:
            return all(
                is_showable_flag(word, screen) if word[0] == "-" else word in PROGRAMS or screen.word(key, word)
                for word in text.replace("<program>", "env").split()
            )

        if fix.how == "syntax":
            return fix
        if not (screen.variable(fix.what) if fix.how == "variable" else is_shown(fix.what)):
            return UNSPEAKABLE
        if fix.how in ("add", "lead", "drop", "set", "variable"):
            if fix.to and (" " in fix.to or not is_shown(fix.to, fix.what)):
                return UNSPEAKABLE if fix.how == "set" else replace(fix, to="" if fix.how == "variable" else "<value>")
            value = fix.to or ("" if fix.what[:1] == "-" else fix.what)
            return replace(fix, local=bool(uncommon_words(value.rpartition("=")[2])))
        if fix.how in ("launch", "unwrap", "use", "rename") and not is_shown(fix.to):
            return UNSPEAKABLE
        return replace(fix, local=any("/" in word and uncommon_words(word) for word in f"{fix.what} {fix.to}".split()))

    def _of_fields(self, failed: Attempt, later: Attempt, old: dict[str, Any], new: dict[str, Any]) -> list[Fix]:
        """For a tool's arguments, and for a command's flags and operands, which are named by their number."""
        dropped, added = [name for name in old if name not in new], [name for name in new if name not in old]
        changed = [name for name in old if name in new and old[name] != new[name]]
        is_swap = len(dropped) == len(added) == 1 and not (dropped[0].isdecimal() or added[0].isdecimal())
        if is_swap and ((is_kept := old[dropped[0]] == new[added[0]]) or failed.blames(dropped[0])):
            is_kept = is_kept and new[added[0]] not in _SWITCHES
            fixes = [Fix("rename", dropped[0], added[0], borne_out=is_kept and names(failed.said, dropped[0]))]
        else:
            words = [old[name] if name.isdecimal() else name for name in dropped]
            fixes = [Fix("drop", word, borne_out=names(failed.said, word)) for word in words]
            # Without it, the call is about something else.
            fixes += [OTHER_TARGET] * any(failed.did_not_find(old[name]) for name in dropped)
            fixes += (fix for name in added for fix in self._addition(failed, later, name, new[name]))
        for name in changed:
            said = self._of_value(failed, later, name, *first_change(old[name], new[name]), len(changed) + len(fixes))
            fixes += said or [UNSPEAKABLE]
        return fixes

    def _addition(self, failed: Attempt, later: Attempt, name: str, value: Any) -> list[Fix]:
        if name.isdecimal():
            return [Fix("add", value)]
        command = later.command
        leading = command.arguments[: min(command.traits.subcommand_positions, default=0)] if command else ()
        if leading.count(name) > 1:
            return [UNSPEAKABLE]  # one of two settings, as in `git -c A=1 -c B=2 pull`, is no fix
        is_leading = any(word.partition("=")[0] == name for word in leading)
        is_required = value not in _SWITCHES and "required" in failed.signs and names(failed.said, name)
        fix = Fix("lead" if is_leading else "add", name, self._literal(later, name, value))
        return [fix, Fix("require", name)] if is_required else [fix]

    def _of_value(self, failed: Attempt, later: Attempt, name: str, old: Any, new: Any, changes: int) -> list[Fix]:
        key, shown = key_of(name), "" if name.isdecimal() else name
        is_one_of_many = isinstance(later.judged.call.arguments.get(name), list) and not isinstance(new, str)
        literal = "" if is_one_of_many else self._literal(later, name, new)
        if reshaped := reshapings(key, old, new, self._screen):
            is_an_id = min(str(old), str(new), key=len).lstrip("#ABCDEFGHIJKLMNOPQRSTUVWXYZ")[:1].isdecimal()
            is_an_id = is_an_id and (str(new).endswith(str(old)) or str(old).endswith(str(new)))
            return [
                Fix(how, shown, to, borne_out=names(failed.said, to) if how == "without" else is_an_id and to != "+")
                for how, to in reshaped
            ]
        if _is_number(old, new, key, self._screen):
            return [Fix("smaller" if float(new) < float(old) else "larger", shown, literal)]
        blamed = failed.blames(key, old)
        if not blamed and (name.isdecimal() or holds_data(key)) and len(str(old)) < _LONGEST_NAME:
            # A command's operand may as well be a mode, unless it looks like a file.
            is_a_choice = later.command is not None and not re.search(r"[./]", str(new))
            return [] if "\n" in f"{old}{new}" else [OTHER_TARGET, *[UNSPEAKABLE] * is_a_choice]
        fixes = [Fix("set", shown, literal)] if literal and (blamed or changes == 1) else []
        if blamed and shown:
            fixes += self._origins(failed, later, shown, str(new))
            fixes += [Fix("other", shown)] if "." in shown and str(old) not in (failed.judged.call.result or "") else []
        return fixes if fixes or blamed or changes == 1 else [OTHER_TARGET, UNSPEAKABLE]

    def _origins(self, failed: Attempt, later: Attempt, name: str, new: str) -> Iterator[Fix]:
        """Where the agent found the value that worked."""
        if not 1 < len(new) < _LONGEST_NAME or later.command:
            return
        if new[0].isdecimal() and new in (failed.judged.call.result or "").replace(",", " ").replace("'", " ").split():
            yield Fix("stated", name)
        earlier = (one.judged for one in self._attempts if 0 < later.index - one.index <= _CALLS_BACK and one.worked)
        showing = (
            each.call for each in earlier if len(new) > 3 and new in (each.call.result or "") and not each.commands
        )
        tool = next((call.tool for call in showing if new not in str(call.arguments)), None)
        if tool and tool != later.judged.call.tool and self._screen.name(tool):
            yield Fix("source", name, tool)

    def _literal(self, later: Attempt, name: str, value: Any) -> str:
        if later.command:
            return str(value or "")
        return (str(value).lower() if isinstance(value, bool) else str(value)) * self._screen.value(key_of(name), value)

    def _of_lines(self, failed: Attempt, later: Attempt) -> list[Fix] | None:
        old, new, line = failed.command, later.command, failed.judged.command or ""
        assert old is not None and new is not None
        spelling, line = respelt(line, failed.said, new, later.judged.command or "")
        if spelling:
            # Misread by the shell, the line may have fallen into other commands than were meant.
            commands, was = parse(line), failed.judged.commands
            same = [commands[was.index(old)]] if len(commands) == len(was) else commands
            old = next((one for one in same if one.path and one.program == new.program), old)
        if (fixes := self._of_commands(failed, later, old, new)) is None:
            return None
        is_fed = (new.operator == "|") > (old.operator == "|") or _has_input(new) > _has_input(old)
        is_excused = "||" in (later.judged.command or "") and "||" not in line
        return [*spelling, *fixes, *[UNSPEAKABLE] * (is_fed or is_excused)]

    def _of_commands(self, failed: Attempt, later: Attempt, old: Command, new: Command) -> list[Fix] | None:
        is_kin = _are_kin(old, new)
        if not is_kin and _is_same_order(old, new) and not self._runs_again(old, later):  # else it was a step to it
            return self._use(old, new, failed.missing == "program")
        if not is_kin and new.words[-len(old.words) :] == old.words:  # an unknown launcher
            front = " ".join(new.words[: -len(old.words)])
            return [Fix("launch", f"{front} <program>", f"{front} {old.words[0]}")]
        if not failed.missing and asks_for_help(new) and not asks_for_help(old):
            return None
        if is_kin and old.arguments == new.arguments and old.heredoc == new.heredoc:
            return [*self._of_start(failed, old, new), *(_of_quotes(old, new) if old.spelt != new.spelt else ())]
        is_same = is_kin and _has_same_action(old, new)
        if not is_same or old.heredoc != new.heredoc or _runs_another_script(old, new):
            if failed.missing and _needs_the_same(failed, later, old, new):
                return self._of_start(failed, old, new)
            return None if is_same else self._of_replacement(failed, old, new) or _of_variant(old, new)
        was, now = aligned(options_of(old, new), options_of(new, old))
        return [*self._of_start(failed, old, new), *self._of_fields(failed, later, was, now)]

    def _runs_again(self, command: Command, since: Attempt) -> bool:
        return any(
            one.command and one.command.words == command.words for one in self._attempts if one.index >= since.index
        )

    def _of_start(self, failed: Attempt, old: Command, new: Command) -> list[Fix]:
        """Variables, wrappers and the program's folder."""
        if (old.prefix, old.path) == (new.prefix, new.path):
            return []
        command = command_key(new, self._screen)
        had, has = (dict(word.split("=", 1) for word in one.prefix if ASSIGNMENT.match(word)) for one in (old, new))
        fixes = [Fix("drop", name) for name in had if name not in has]
        fixes += (
            Fix("variable", name, f"{name}={value}", command=command, borne_out=is_cache(name, value))
            for name, value in has.items()
            if had.get(name) != value
        )
        was, now = ([word for word in (*one.prefix, one.path) if not ASSIGNMENT.match(word)] for one in (old, new))
        if was == now:
            return fixes
        if was[-len(now) :] == now:
            return [*fixes, Fix("unwrap", " ".join(was[: -len(now)]), now[0])]
        if old.wrappers and new.wrappers and was[1:] == now[1:] and "/" not in now[0]:
            return [*fixes, Fix("use", now[0], was[0])]
        launch, program = " ".join(now), old.program
        if failed.error and failed.error.name == was[0] and was[1:] == now[1:]:
            launch, program = now[0], was[0]  # what `python` went on to run is no part of its stand-in
        # Sessions that run different programs the same way, as `uv run X`, agree on the way.
        is_same_program = launch.endswith((f" {program}", f"/{program}"))
        way = launch.removesuffix(program) + "<program>" if is_same_program else launch
        return [*fixes, Fix("launch", way, launch, command=command)]

    def _of_replacement(self, failed: Attempt, old: Command, new: Command) -> list[Fix] | None:
        """Another program or subcommand, where the error rejects this one and the values show the same purpose."""
        is_gone = failed.missing == "program"
        if not is_gone and not (_are_kin(old, new) and failed.is_rejected):
            return None
        # Whoever lacks a program goes on to look at the same file, which does not do that program's job.
        is_a_look = (new.program in FILTERS or new.program in ("ls", "stat")) and old.program != "bat"
        if is_gone and (is_a_look or any(one.program == new.program for one in failed.judged.commands)):
            return None
        was, now = ({str(value) for value in options_of(one, one).values() if value} for one in (old, new))
        is_kin = _are_kin(old, new) or f"{new.program}-" in old.program
        if not (was & now or (is_kin and was == now)) or (is_gone and new.operator == "|" != old.operator):
            return None
        return self._use(old, new, is_gone)

    def _use(self, old: Command, new: Command, is_gone: bool) -> list[Fix]:
        before, after = (" ".join(head_of(one)) for one in (old, new))
        split = old.program.replace("-", " ")  # `docker-compose` became `docker compose`
        stand_in = split if is_gone and after.startswith(f"{split} ") else after
        return [Fix("use", stand_in, old.program if is_gone else before, command=command_key(new, self._screen))]


def _may_be_alike(failed: Attempt, old: Command, new: Command) -> bool:
    """A quick test, which most pairs of commands fail."""
    if not (old.path and new.path) or old.nested != new.nested:
        return False
    if old.program[:1] == new.program[:1] and _are_kin(old, new):
        return bool(failed.missing) or (old.heredoc == new.heredoc and not _runs_other_code(old, new))
    if old.path in new.words or "\\" in old.spelt[len(old.prefix)]:
        return True
    if failed.missing == "program":
        return not old.arguments or not set(old.arguments).isdisjoint(new.arguments)
    return bool(old.arguments) and old.arguments == new.arguments


def _has_same_action(old: Command, new: Command) -> bool:
    """What passes for an unknown program's subcommand may be a value, which a fix may move or lengthen."""
    if old.traits.subcommands == new.traits.subcommands or old.program in PROGRAMS:
        return old.traits.subcommands == new.traits.subcommands
    was, now = ([word for word in one.arguments if word[:1] != "-"] for one in (old, new))
    return 0 < len(was) <= len(now) and all(map(str.startswith, now, was))


def _of_variant(old: Command, new: Command) -> list[Fix] | None:
    """A task with a longer name, such as `test:loosely`, may be the same one with something switched off."""
    if old.program != new.program or old.program not in TASK_RUNNERS:
        return None
    task, other = (head_of(one)[-1] for one in (old, new))
    return [OTHER_TARGET, UNSPEAKABLE] if other.startswith(task) else None


def _has_input(command: Command) -> bool:
    return any(operator == "<" for operator, _ in command.redirects)


def _runs_another_script(old: Command, new: Command) -> bool:
    return _runs_other_code(old, new) or script_of(old).rpartition("/")[2] != script_of(new).rpartition("/")[2]


def _runs_other_code(old: Command, new: Command) -> bool:
    return old.program in INTERPRETERS and old.arguments != new.arguments and not is_named(old)


def _are_kin(old: Command, new: Command) -> bool:
    """Whether they run one program, as `python` and `python3` do."""
    return old.program.rstrip("23") == new.program.rstrip("23")


def _is_same_order(old: Command, new: Command) -> bool:
    """Whether another program of its class was told the very same, as with `npm install` and `pnpm install`."""
    return (
        old.arguments == new.arguments
        and bool(old.traits.subcommands)
        and old.traits.tool_class == new.traits.tool_class
    )


def _needs_the_same(failed: Attempt, later: Attempt, old: Command, new: Command) -> bool:
    """Whether the later command cannot work without the missing thing, whatever else it is asked to do."""
    assert failed.error is not None
    name = failed.error.name
    if failed.missing == "program" and name in (old.path, *old.wrappers):
        return _are_kin(old, new) or name in (new.path, *new.wrappers)
    mentions = failed.missing == "module" and name in (later.judged.command or "")
    return _are_kin(old, new) and (
        mentions or (head_of(new)[len(new.prefix) + 1 :] == head_of(old)[len(old.prefix) + 1 :] and is_named(new))
    )


def is_named(command: Command) -> bool:
    """Whether its head says what it runs, as `python -c` does not."""
    return command.heredoc is None and "-c" not in command.arguments and "-e" not in command.arguments


def _is_number(old: Any, new: Any, key: str, screen: Screen) -> bool:
    """Whether both are sizes of a setting, such as a limit, rather than amounts or ids."""
    return all(
        type(value) is int or (str(value).isdecimal() and len(value) < 10) for value in (old, new)
    ) and screen.value(key, 1)


def _spelt(command: Command) -> tuple[str, ...]:
    return command.spelt[len(command.prefix) + 1 :]


def _of_quotes(old: Command, new: Command) -> list[Fix]:
    was, now = (sum(word.count("'") + word.count('"') + word.count("\\") for word in _spelt(one)) for one in (old, new))
    if was != now:
        return [Fix("quote" if now > was else "unquote", "")]
    singly = sum(word.count("'") for word in _spelt(new)) > sum(word.count("'") for word in _spelt(old))
    return [Fix("form", "", "in single quotes")] if singly else []
