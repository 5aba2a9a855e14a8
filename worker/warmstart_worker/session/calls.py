"""Gives every call its verdict, class, effect and actions."""

import re
import shlex
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Final, Literal

from msgspec import Struct

from warmstart.results import Result, read_result
from warmstart.results.exit_codes import FAILURE_HEADER
from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_schemas.terms import Effect, ToolClass, Verdict
from warmstart_worker.safety.destructive import commands_destroy
from warmstart_worker.safety.destructive_arguments import arguments_destroy
from warmstart_worker.session.blame import Try, tries_of
from warmstart_worker.session.failure_signs import running_process
from warmstart_worker.session.shell.parser import Command, Script, parse, read_script
from warmstart_worker.session.shell.programs import PROGRAMS
from warmstart_worker.session.tools import TOOL_LOADERS, declared_rule, is_known_tool, plain_name, tool_traits
from warmstart_worker.session.verdicts import Output, flagged_verdict, verdict_of

COMMAND_KEYS: Final = ("command", "cmd", "commands", "Command", "CommandLine", "command_line", "keystrokes")
_QUERY = re.compile(
    r"(?is)(?:\s|--[^\n]*+|\()*+(?:select\s|with\s.{1,200}?\sas\s*\(|pragma\s+\w+\s*(?:\(|;|$)|(?:show|describe)\s+\w+\W*$)"
)
_CHANGES_ROWS = re.compile(
    r"(?i)\b(?:insert\s+into|update\s+\S+\s+set|delete\s+from|into\s+\w)|;\s*+(?!select\s|with\s|pragma\s|--)\w"
)
CHARS_PER_TOKEN: Final = 4
_SHELL_KEYS: Final = (*COMMAND_KEYS, "script", "input", "code")
_WORKED: Final = attrgetter("worked")
_NO_SCRIPT: Final = read_script("")


class ShellInput(Struct, frozen=True, gc=False):
    """Where a call's arguments hold its command, and in what form."""

    path: tuple[str, ...]
    form: Literal["script", "argv", "scripts"]
    text: str


class _Tool(Struct, frozen=True, gc=False):
    rule: ToolRule
    tool_class: ToolClass
    effect: Effect
    is_shell: bool
    loads_tools: bool


class JudgedCall(Struct, gc=False):
    """A call and what is known of it. What only a few calls are asked for is worked out on first use."""

    call: Call
    shell_input: ShellInput | None
    command: str | None
    """The text of a shell call's command. An argv list is joined with quoting."""
    script: Script
    commands: tuple[Command, ...]
    actions: tuple[str, ...]
    """The tool, or for a shell each program with its subcommand. Nothing for bookkeeping and no-ops."""
    tool_class: ToolClass
    """Never `shell`: a shell call has the class of what it runs."""
    fetches_pages: bool
    """Whether its result is text that anyone may have written, errors included."""
    _tool: _Tool
    _effect: Effect | None
    verdict: Verdict = "ok"
    tries: Sequence[Try] = ()
    """How each of its commands went, or for any other tool the call itself."""
    failed: bool = False
    """In whole or in part. Stricter than the verdict: a result that overflowed is `ok`, and was still a waste."""
    worked: bool = False
    _result: Result | None = None
    _destroys: bool | None = None
    _query: str | None = None

    @property
    def result(self) -> Result:
        """The one reading of what it returned."""
        if self._result is None:
            self._result = read_result(self.call.result or "")
        return self._result

    @property
    def brings_outside_text(self) -> bool:
        """Whether its result is fetched text or a record, rather than the workspace's own."""
        if self.commands:
            return self.tool_class == "research" or self.fetches_pages or self.script.shape.asks_a_database
        is_local = self.tool_class in ("file", "code", "bookkeeping") or self._tool.loads_tools
        return self.fetches_pages or (not is_local and self.verdict == "ok")

    @property
    def size(self) -> int:
        """The characters of what it asked and of what it got."""
        return len(self.command or str(self.call.arguments)) + len(self.call.result or "")

    @property
    def query(self) -> str:
        """The SQL among its arguments, if that only reads."""
        if self._query is None:
            texts = [text for text in self.call.arguments.values() if isinstance(text, str) and not self.commands]
            for one in self.commands:
                texts += (*one.arguments, one.heredoc or "")
            self._query = next(filter(is_query, filter(_QUERY.match, texts)), "")
        return self._query

    @property
    def destroys(self) -> bool:
        """Whether the command, code or arguments are destructive, whatever is said of the tool."""
        if self._destroys is None:
            if self.shell_input:
                self._destroys = commands_destroy(self.commands)
            else:
                runs_code = self.tool_class == "code" or self._tool.is_shell
                self._destroys = arguments_destroy(self.call.tool, runs_code, self.call.arguments)
        return self._destroys

    def edits(self, command: Command | None) -> bool:
        """For one of its commands, or for a call that has none."""
        if command:
            return command.traits.edits
        return (self.tool_class, self.effect) == ("file", "write") and is_known_tool(self.call.tool)

    @property
    def effect(self) -> Effect:
        if self._effect is None:
            if self.destroys:
                self._effect = "destructive"
            elif self.commands:
                self._effect = self.script.shape.effect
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
    tools = {name: _tool(name, settings, host) for name in {call.tool for call in calls}}
    judged = [_read_call(call, tools[call.tool]) for call in calls]
    # A host that opens one failure with its exit code, and says nothing of success, does so for every failure.
    checked = {call.tool for call in calls if call.flag != "ok" and FAILURE_HEADER.match(call.result or "")}
    markers = settings.error_markers
    running: dict[str, list[JudgedCall]] = {}
    for each in judged:
        call, script, output = each.call, each.script, _output(each, each.call.tool in checked)
        _settle(each, *flagged_verdict(call, output, script) or verdict_of(call, each.result, output, script, markers))
        if each.verdict == "unknown" and (handle := running_process(call.result or "")):
            running.setdefault(handle, []).append(each)
        elif running and each.verdict == "ok":
            for earlier in running.pop(str(call.arguments.get("session_id")), ()):
                _settle(earlier, "ok", tries_of(earlier.script, each.result, "ok"))
    return judged


def _settle(each: JudgedCall, verdict: Verdict, tries: Sequence[Try]) -> None:
    each.verdict, each.tries = verdict, tries
    each.failed = verdict == "failed" or False in map(_WORKED, tries)
    each.worked = verdict == "ok" and not each.failed


def _tool(name: str, settings: Settings, host: str) -> _Tool:
    rule, (tool_class, effect) = declared_rule(name, settings), tool_traits(name, host)
    return _Tool(rule, tool_class, effect, "shell" in (tool_class, rule.tool_class), plain_name(name) in TOOL_LOADERS)


def _read_call(call: Call, tool: _Tool) -> JudgedCall:
    rule, arguments = tool.rule, call.arguments
    shell_input = _shell_input(call, tool)
    text = shell_input.text if shell_input else None
    script = read_script(text) if text else _NO_SCRIPT
    commands, shape = script.commands, script.shape
    tool_class = rule.tool_class or ("shell" if shell_input else call.tool_class or tool.tool_class)
    actions = shape.actions if shell_input else (call.tool,)
    if tool_class == "bookkeeping" or (shell_input and arguments.get("is_input") in (True, "true")):
        actions = ()  # `is_input` marks keys for a process that is running
    if tool_class == "shell":
        tool_class = shape.tool_class
    fetches = shape.fetches_pages if commands else "url" in arguments or tool.effect == "network"
    return JudgedCall(call, shell_input, text, script, commands, actions, tool_class, fetches, tool, rule.effect)


def _output(judged: JudgedCall, checked: bool) -> Output:
    if judged.shell_input or judged.tool_class == "code":
        return "checked_process" if checked else "process"
    if judged.tool_class == "research" or (judged.tool_class == "file" and judged.effect == "read_only"):
        return "document"
    return "reply"


def _shell_input(call: Call, tool: _Tool) -> ShellInput | None:
    if tool.is_shell or call.tool_class == "shell":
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
