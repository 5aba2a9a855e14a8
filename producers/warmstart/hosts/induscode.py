"""Creates an induscode conductor that is briefed, given hints and published."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client
from warmstart.formats.values import texts_of
from warmstart.hosts.safe_client import Link, followed_by, harmless, off_loop, status_after
from warmstart.rendering.labels import holds_briefing
from warmstart_schemas.terms import Status


def create_warm_conductor(
    options: Any,
    deps: Any = None,
    *,
    client: Client | AsyncClient | None = None,
    task_type: str | None = None,
    user: str | None = None,
) -> Any:
    """Takes what `create_session_conductor` does, and returns a conductor with all the same methods."""
    link = Link("induscode", client, task_type, project=Path(options.workspace or ".").absolute(), user=user)
    return _WarmConductor(link, options, deps)


class _WarmConductor:
    """Wraps the real one, which has slots and so cannot be given another `submit`."""

    def __init__(self, link: Link, options: Any, deps: Any) -> None:
        from induscode.conductor import create_session_conductor

        self._link = link
        self._saved: list[Any] = []
        self._before_compaction: list[list[Any]] = []
        agent = getattr(deps, "agent", None)
        given = options.tools if agent is None else agent.state.tools  # the options' are ignored beside an agent
        tools = [_HintingTool(tool, self._hint) for tool in given or ()]
        self._tools = [tool.name for tool in tools] or None
        if tools and agent is None:
            options = replace(options, tools=tools)
        elif tools and agent is not None:
            agent.set_tools(tools)
        self._conductor = create_session_conductor(options, deps)
        self._conductor.subscribe(self._on_signal)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._conductor, name)

    async def submit(self, input: str) -> Any:  # noqa: A002 - the conductor's own name for it
        session_id = self._session_id()
        briefed = input if self._conductor.is_busy() else await self._briefed(session_id, input)
        if self._conductor.is_busy():  # it is queued, and the call that is running publishes it
            return await self._conductor.submit(input)
        status: Status | None = None
        try:
            state = await self._conductor.submit(briefed)
            if state.phase == "faulted":
                status = "aborted" if state.fault and state.fault.kind == "aborted" else "faulted"
            return state
        except BaseException as error:
            status = status_after(error)
            raise
        finally:
            await self._publish(session_id, status)

    async def _briefed(self, session_id: str, prompt: str) -> str:
        """The briefing follows the prompt, since a skill is invoked at its start. It returns after a compaction."""
        with harmless("brief the session"):
            messages = self._conductor.messages()
            said = (text for message in messages if message.role == "user" for text in texts_of(message.content))
            has_begun = any(message.role == "assistant" for message in messages)
            text = ""
            if not any(map(holds_briefing, said)) and (not has_begun or self._link.was_started(session_id)):
                text = await off_loop(self._link.brief, session_id, prompt, self._tools)
            if has_begun and not text:
                text = await off_loop(self._link.follow_up, session_id, prompt, self._tools)
            return followed_by(prompt, text)
        return prompt

    def _on_signal(self, signal: Any) -> None:
        """A turn can be condensed before `submit` returns, so its messages are noted as they are saved."""
        if signal.kind == "persisted":
            self._saved = list(self._conductor.messages())
        elif signal.kind == "compacted" and self._saved:
            self._before_compaction.append(self._saved)

    async def _publish(self, session_id: str, status: Status | None) -> None:
        histories, self._before_compaction, self._saved = self._before_compaction, [], []
        if self._session_id() == session_id:  # `new_session` may have emptied the conductor meanwhile
            histories.append(list(self._conductor.messages()))
        for history in histories:
            await off_loop(self._link.settle, session_id, history, status)

    def _hint(self, tool: str, result: str) -> str:
        return self._link.hint(self._session_id(), tool, result)

    def _session_id(self) -> str:
        return str(self._conductor.snapshot().head.sessionId)


class _HintingTool:
    """A tool whose known errors come with a hint."""

    def __init__(self, tool: Any, hint: Callable[[str, str], str]) -> None:
        self._tool, self._hint = tool, hint

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    async def execute(self, *args: Any, **kwargs: Any) -> Any:
        result = await self._tool.execute(*args, **kwargs)
        with harmless("add a hint"):
            if getattr(result, "isError", False) and (
                hint := await off_loop(self._hint, self._tool.name, "\n".join(texts_of(result.content)))
            ):
                from indusagi.ai import TextContent

                result = replace(result, content=(*result.content, TextContent(text=hint)))
        return result
