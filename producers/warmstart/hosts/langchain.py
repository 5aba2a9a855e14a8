"""Middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client
from warmstart.formats.values import texts_of
from warmstart.hosts.link import Link, ToolResult, followed_by, harmless, off_loop, status_after


def warmstart_middleware(client: Client | AsyncClient | None = None, *, task_type: str | None = None) -> Any:
    """Middleware that briefs each thread, adds hints to known errors and publishes each invocation."""
    from langchain.agents.middleware import AgentMiddleware

    return type("Warmstart", (Hooks, AgentMiddleware), {})(Link("langchain", client, task_type))


class Hooks:
    """The middleware's methods. They change requests only, so the thread's own history stays as it was."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return self._watched(self._prepared(request), handler)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await self._awatched(await off_loop(self._prepared, request), handler)

    def _watched(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        """An unhandled exception ends the run without `after_agent`."""
        try:
            return handler(request)
        except BaseException as error:
            self._settle_after(error, request)
            raise

    async def _awatched(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return await handler(request)
        except BaseException as error:
            await off_loop(self._settle_after, error, request)
            raise

    wrap_tool_call = _watched
    awrap_tool_call = _awatched

    def after_agent(self, state: Any, runtime: Any) -> None:
        with harmless("publish the thread"):
            self._link.settle(_session_id(state, runtime), list(state["messages"]))

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await off_loop(self.after_agent, state, runtime)

    def _prepared(self, request: Any) -> Any:
        with harmless("prepare the request"):
            session_id, messages = _session_id(request.state, request.runtime), list(request.messages)
            prompt = next((_text(message) for message in reversed(messages) if message.type == "human"), None)
            if briefing := self._link.brief(session_id, prompt, request.tools):
                request = request.override(system_message=_extended(request.system_message or _no_system(), briefing))
            last_reply = max((at for at, message in enumerate(messages) if message.type == "ai"), default=-1)
            results = {
                at: ToolResult(message.tool_call_id, message.name or "", _text(message), at > last_reply)
                for at, message in enumerate(messages)
                if message.type == "tool"
            }
            for at, hint in zip(results, self._link.hints(session_id, list(results.values())), strict=True):
                if hint:
                    messages[at] = _extended(messages[at], hint)
            return request.override(messages=messages)
        return request

    def _settle_after(self, error: BaseException, request: Any) -> None:
        with harmless("publish the thread"):
            from langchain_core.messages import ToolMessage
            from langgraph.errors import GraphBubbleUp

            if isinstance(error, GraphBubbleUp):  # a pause for a person, or a jump to another graph
                return
            messages = list(request.state["messages"])
            if isinstance(error, Exception) and (call := getattr(request, "tool_call", None)):
                cause = f"{type(error).__name__}: {error}"
                messages.append(ToolMessage(cause, tool_call_id=call["id"], status="error"))
            self._link.settle(_session_id(request.state, request.runtime), messages, status_after(error))


def _session_id(state: Any, runtime: Any) -> str:
    """The thread's id. With none, the id that LangGraph gave the first message, which lasts as long as the history."""
    thread_id = getattr(runtime.execution_info, "thread_id", None)
    return str(state["messages"][0].id if thread_id is None else thread_id)


def _text(message: Any) -> str:
    return "\n".join(texts_of(message.content))


def _no_system() -> Any:
    from langchain_core.messages import SystemMessage

    return SystemMessage("")


def _extended(message: Any, text: str) -> Any:
    """A copy with text at the end. Existing blocks are kept, since they may mark a provider's cache."""
    old = message.content
    content = followed_by(old, text) if isinstance(old, str) else [*old, {"type": "text", "text": text}]
    return message.model_copy(update={"content": content})
