"""Attaches to a loom-agent `Agent`: the event stream of 0.0.3, or the event handlers of later versions."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing
from contextvars import ContextVar
from copy import copy
from functools import partial
from typing import Any, TypeVar

from warmstart.async_client import AsyncClient
from warmstart.client import Client, Project
from warmstart.formats.loom import ENDINGS
from warmstart.hosts.safe_client import Link, followed_by, harmless, off_loop, status_after
from warmstart.recent import Recent
from warmstart_schemas.terms import Status

A = TypeVar("A")

_OPEN_SESSIONS = 256


def attach(
    agent: A,
    client: Client | AsyncClient | None = None,
    *,
    task_type: str | None = None,
    project: Project = None,
    user: str | None = None,
) -> A:
    """Makes the agent's runs briefed and published, and returns it."""
    link = Link("loom", client, task_type, project=project, user=user)
    if hasattr(agent, "on"):
        _Handlers(link, agent).listen()
    elif hasattr(agent, "execute"):
        agent.execute = _Stream(link, agent).execute
    else:
        raise TypeError(f"expected a loom-agent Agent, not {type(agent).__name__}")
    return agent


# Neither version keeps tool calls, so they are written down as chat messages while they happen.
def _call(call_id: str, tool: str, arguments: Any) -> dict[str, Any]:
    function = {"name": tool, "arguments": copy(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}


def _result(call_id: str, content: Any, failed: bool) -> dict[str, Any]:
    # A tool that returns its error as text counts as a success in loom, so only a failure is taken on trust.
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": failed or None}


class _Stream:
    """Version 0.0.3, in which each `execute` is a session. `run` and `ainvoke` go through it."""

    def __init__(self, link: Link, agent: Any) -> None:
        self._link, self._execute, self._executor = link, agent.execute, agent.executor

    async def execute(
        self,
        input: str,  # noqa: A002 - the agent's own name for it
        cancel_token: Any = None,
        correlation_id: str | None = None,
        working_dir: Any = None,
    ) -> AsyncIterator[Any]:
        session_id = correlation_id or str(uuid.uuid4())
        messages: list[Any] = [{"role": "user", "content": input}]
        # `system_instructions` does not reach the model by default, so the briefing goes with the prompt.
        prompt = followed_by(input, await off_loop(self._link.brief, session_id, input, self._executor.tools))
        status: Status | None = None
        try:
            async with aclosing(self._execute(prompt, cancel_token, correlation_id, working_dir)) as events:
                async for event in events:
                    with harmless("follow the run"):
                        await self._note(event, session_id, messages)
                        # Before the event is handed on, because `run` stops listening at it.
                        if status := ENDINGS.get(event.type.value):
                            await off_loop(self._link.settle, session_id, list(messages), status)
                    yield event
        except BaseException as error:
            if status is None:
                await off_loop(self._link.settle, session_id, messages, status_after(error))
            raise

    async def _note(self, event: Any, session_id: str, messages: list[Any]) -> None:
        if event.type.value == "tool_execution_start":
            messages.append(_call(event.tool_call.id, event.tool_call.name, event.tool_call.arguments))
        elif event.type.value in ("tool_result", "tool_error") and hasattr(result := event.tool_result, "content"):
            messages.append(_result(result.tool_call_id, result.content, result.is_error))
            # The executor reads this same object once the event has been handed on.
            hint = await off_loop(self._link.hint, session_id, result.tool_name, result.content)
            result.content = followed_by(result.content, hint)


class _Handlers:
    """Later versions. Their tool events name no run, but fire in the task that `before_run` fired in."""

    def __init__(self, link: Link, agent: Any) -> None:
        self._link, self._agent = link, agent
        self._sessions: Recent[str, list[Any]] = Recent(_OPEN_SESSIONS)
        self._running: ContextVar[tuple[str, list[Any]] | None] = ContextVar("warmstart_run", default=None)

    def listen(self) -> None:
        """Loom logs what a handler raises, and carries on."""
        agent = self._agent
        agent.on("before_run", self._before_run)
        agent.on("before_tool", self._before_tool)
        agent.on("after_tool", self._after_tool)
        agent.on("after_run", self._after_run)
        agent.on("run_error", lambda **_: self._settle("faulted"))

    def _before_run(self, *, run_id: str, session_id: str | None, prompt: str, context: Any = None, **_: Any) -> None:
        session_id = session_id or run_id
        messages = self._sessions.keep(session_id, [])
        # A session's engine keeps the context of its earlier runs.
        is_first = not messages
        messages.append({"role": "user", "content": prompt})
        self._running.set((session_id, messages))
        if task := asyncio.current_task():
            task.add_done_callback(partial(self._after_task, session_id, messages))
        brief = self._briefing if is_first else self._link.follow_up
        if context is not None and (briefing := brief(session_id, prompt)):
            context.extensions = context.extensions | {"warmstart": briefing}

    def _briefing(self, session_id: str, prompt: str) -> str:
        """A session that loom has restored from its store keeps what it began with. No event says that it was."""
        session = getattr(self._agent, "_sessions", {}).get(session_id)
        if getattr(session, "_transcript_messages", None):
            return self._link.first_briefing(session_id)
        return self._link.brief(session_id, prompt)

    def _before_tool(self, *, tool_call_id: str, tool_name: str, arguments: Any, **_: Any) -> None:
        if run := self._running.get():
            run[1].append(_call(tool_call_id, tool_name, arguments))

    def _after_tool(self, *, tool_call_id: str, result: Any, success: bool, **_: Any) -> None:
        if run := self._running.get():
            run[1].append(_result(tool_call_id, result, not success))

    def _after_run(self, *, result: dict[str, Any], **_: Any) -> None:
        self._settle("completed" if result.get("status") == "success" else "faulted")

    def _after_task(self, session_id: str, messages: list[Any], task: asyncio.Task[Any]) -> None:
        if task.cancelled():  # which loom has no event for
            self._publish(session_id, messages, "aborted")

    def _settle(self, status: Status) -> None:
        if run := self._running.get():
            self._publish(*run, status)

    def _publish(self, session_id: str, messages: list[Any], status: Status) -> None:
        """Handlers cannot await. Python waits for the loop's threads before it exits, so the event is not lost."""
        asyncio.get_running_loop().run_in_executor(None, self._link.settle, session_id, list(messages), status)
