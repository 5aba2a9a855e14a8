"""Gives every call its verdict, class, effect and actions."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, Final, Literal

from msgspec import Struct

from warmstart.results import exit_codes
from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_schemas.terms import Effect, ToolClass, Verdict
from warmstart_worker.safety.destructive import commands_destroy
from warmstart_worker.safety.destructive_arguments import arguments_destroy
from warmstart_worker.session.blame import Try, tries_of
from warmstart_worker.session.shell import command_traits
from warmstart_worker.session.shell.parser import Command, Script, parse, read_script
from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, PAGE_FETCHERS, PROGRAMS
from warmstart_worker.session.tools import TOOL_LOADERS, declared_rule, is_known_tool, plain_name, tool_traits
from warmstart_worker.session.verdicts import Output, verdict_of

COMMAND_KEYS: Final = ("command", "cmd", "commands", "Command", "CommandLine", "command_line", "keystrokes")
_QUERY = re.compile(
    r"(?is)(?:\s|--[^\n]*+|\()*+(?:select\s|with\s.{1,200}?\sas\s*\(|pragma\s+\w+\s*(?:\(|;|$)|(?:show|describe)\s+\w+\W*$)"
)
_CHANGES_ROWS = re.compile(
    r"(?i)\b(?:insert\s+into|update\s+\S+\s+set|delete\s+from|into\s+\w)|;\s*+(?!select\s|with\s|pragma\s|--)\w"
)
CHARS_PER_TOKEN: Final = 4
_SHELL_KEYS: Final = (*COMMAND_KEYS, "script", "input", "code")


class ShellInput(Struct, frozen=True, gc=False):
    """Where a call's arguments hold its command, and in what form."""

    path: tuple[str, ...]
    form: Literal["script", "argv", "scripts"]
    text: str


class _Tool(Struct, frozen=True, gc=False):
    rule: ToolRule
    tool_class: ToolClass
    effect: Effect


class JudgedCall(Struct, gc=False):
    """A call and what is known of it. What only a few calls are asked for is worked out on first use."""

    call: Call
    shell_input: ShellInput | None
    commands: tuple[Command, ...]
    actions: tuple[str, ...]
    """The tool, or for a shell each program with its subcommand. Nothing for bookkeeping and no-ops."""
    _tool: _Tool
    _class: ToolClass
    _effect: Effect | None
    script: Script | None = None
    _destroys: bool | None = None
    _query: str | None = None
    verdict: Verdict = "ok"
    tries: Sequence[Try] = ()
    """How each of its commands went, or for any other tool the call itself."""
    failed: bool = False
    """In whole or in part. Stricter than the verdict: a result that overflowed is `ok`, and was still a waste."""

    @property
    def worked(self) -> bool:
        return self.verdict == "ok" and not self.failed

    @property
    def fetches_pages(self) -> bool:
        """Whether its result is text that anyone may have written, errors included."""
        if self.commands:
            return any(command.program in PAGE_FETCHERS for command in self.commands)
        return "url" in self.call.arguments or self._tool.effect == "network"

    @property
    def brings_outside_text(self) -> bool:
        """Whether its result is fetched text or a record, rather than the workspace's own."""
        if self.commands:
            programs = (command.program for command in self.commands)
            return self.tool_class == "research" or self.fetches_pages or not DATABASE_CLIENTS.isdisjoint(programs)
        is_local = self.tool_class in ("file", "code", "bookkeeping") or plain_name(self.call.tool) in TOOL_LOADERS
        return self.fetches_pages or (not is_local and self.verdict == "ok")

    @property
    def command(self) -> str | None:
        """The text of a shell call's command. An argv list is joined with quoting."""
        return self.shell_input.text if self.shell_input else None

    @property
    def size(self) -> int:
        """The characters of what it asked and of what it got."""
        return len(self.command or str(self.call.arguments)) + len(self.call.result or "")

    @property
    def query(self) -> str:
        """The SQL among its arguments, if that only reads."""
        if self._query is None:
            texts = [word for one in self.commands for word in (*one.arguments, one.heredoc)]
            self._query = next(filter(is_query, texts if self.commands else self.call.arguments.values()), None) or ""
        return self._query

    @property
    def tool_class(self) -> ToolClass:
        """Never `shell`: a shell call has the class of what it runs."""
        if self._class == "shell":
            self._class = command_traits.class_of(self.commands)
        return self._class

    @property
    def destroys(self) -> bool:
        """Whether the command, code or arguments are destructive, whatever is said of the tool."""
        if self._destroys is None:
            if self.shell_input:
                self._destroys = commands_destroy(self.commands)
            else:
                runs_code = self.tool_class == "code" or "shell" in (self._tool.tool_class, self._tool.rule.tool_class)
                self._destroys = arguments_destroy(self.call.tool, runs_code, self.call.arguments)
        return self._destroys

    def edits(self, command: Command | None) -> bool:
        """For one of its commands, or for a call that has none."""
        if command:
            return command_traits.edits(command)
        return (self.tool_class, self.effect) == ("file", "write") and is_known_tool(self.call.tool)

    @property
    def effect(self) -> Effect:
        if self._effect is None:
            if self.destroys:
                self._effect = "destructive"
            elif self.commands:
                self._effect = command_traits.effect_of(self.commands)
            elif (
                self.call.effect is None and self.tool_class == "file" and self.call.arguments.get("command") == "view"
            ):
                self._effect = "read_only"
            else:
                self._effect = self.call.effect or self._tool.effect
        return self._effect


def is_query(text: object) -> bool:
    """Whether it is SQL that only reads."""
    return isinstance(text, str) and _QUERY.match(text) is not None and not _CHANGES_ROWS.search(text)


def judge_calls(calls: Sequence[Call], settings: Settings, host: str = "") -> list[JudgedCall]:
    """One for each call, in order."""
    names = {call.tool for call in calls}
    tools = {name: _Tool(declared_rule(name, settings), *tool_traits(name, host)) for name in names}
    judged = [_read_call(call, tools[call.tool]) for call in calls]
    # A host that opens one failure with its exit code, and says nothing of success, does so for every failure.
    checked = {call.tool for call in calls if call.flag != "ok" and exit_codes.failure_header(call.result or "")}
    running: dict[str, list[JudgedCall]] = {}
    for each in judged:
        call = each.call
        each.verdict, each.tries = verdict_of(call, _output(each, call.tool in checked), each.commands, settings)
        if each.verdict == "unknown" and (handle := exit_codes.running_process(call.result or "")):
            running.setdefault(handle, []).append(each)
        elif running and each.verdict == "ok":
            for earlier in running.pop(str(call.arguments.get("session_id")), ()):
                earlier.verdict, earlier.tries = "ok", tries_of(earlier.commands, each.call.result or "", "ok")
    for each in judged:
        each.failed = each.verdict == "failed" or any(one.worked is False for one in each.tries)
    return judged


def _read_call(call: Call, tool: _Tool) -> JudgedCall:
    rule = tool.rule
    if shell_input := _shell_input(call, tool):
        commands = (script := read_script(shell_input.text)).commands
        keys_for_a_process = call.arguments.get("is_input") in (True, "true")
        actions = () if keys_for_a_process or rule.tool_class == "bookkeeping" else command_traits.actions_of(commands)
        return JudgedCall(call, shell_input, commands, actions, tool, rule.tool_class or "shell", rule.effect, script)
    tool_class = rule.tool_class or call.tool_class or tool.tool_class
    return JudgedCall(
        call, None, (), () if tool_class == "bookkeeping" else (call.tool,), tool, tool_class, rule.effect
    )


def _output(judged: JudgedCall, checked: bool) -> Output:
    if judged.shell_input or judged.tool_class == "code":
        return "checked_process" if checked else "process"
    if judged.tool_class == "research" or (judged.tool_class == "file" and judged.effect == "read_only"):
        return "document"
    return "reply"


def _shell_input(call: Call, tool: _Tool) -> ShellInput | None:
    if tool.tool_class == "shell" or "shell" in (call.tool_class, tool.rule.tool_class):
        if isinstance(text := call.arguments.get("command"), str) and "args" not in call.arguments:
            return ShellInput(("command",), "script", text)  # nearly every shell call
        if found := _find_command(call.arguments, _SHELL_KEYS, ()):
            return found
        action = call.arguments.get("action")
        return _find_command(action, _SHELL_KEYS, ("action",)) if isinstance(action, dict) else None
    if "command" not in call.arguments and "cmd" not in call.arguments:
        return None
    # Any tool that is handed a command line is a shell, but an editor's `command` is one word such as `view`.
    found = _find_command(call.arguments, COMMAND_KEYS[:2], ())
    if found is None or (tool.tool_class == "file" and is_known_tool(call.tool)):
        return None
    runs_code = "code" in (tool.tool_class, call.tool_class, tool.rule.tool_class)
    if any(command.program in PROGRAMS or command.wrappers or "/" in command.path for command in parse(found.text)[:1]):
        return found if runs_code or " " in found.text or found.text in ("ls", "pwd", "pytest", "make") else None
    return None


def _find_command(arguments: dict[str, Any], keys: Sequence[str], path: tuple[str, ...]) -> ShellInput | None:
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, str):
            extra = arguments.get("args")
            text = f"{value} {shlex.join(map(str, extra))}" if extra and isinstance(extra, list) else value
            return ShellInput((*path, key), "script", text)
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            if key == "commands":
                return ShellInput((*path, key), "scripts", "\n".join(value))
            return ShellInput((*path, key), "argv", shlex.join(value))
    return None
