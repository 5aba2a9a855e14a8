"""Middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client, Project
from warmstart.formats.values import texts_of
from warmstart.hosts.request_additions import NOTE, Additions, Prompt, Reply, ToolResult
from warmstart.hosts.safe_client import Link, User, followed_by, harmless, off_loop, status_after, user_in
from warmstart_schemas.terms import Status

_REPLY_TYPES = ("ai", "AIMessageChunk")


def warmstart_middleware(
    client: Client | AsyncClient | None = None,
    *,
    task_type: str | None = None,
    project: Project = None,
    user: User = None,
) -> Any:
    """Middleware that briefs each thread, adds hints to known errors and publishes each invocation."""
    from langchain.agents.middleware import AgentMiddleware

    return type("Warmstart", (MiddlewareMethods, AgentMiddleware), {})(
        Link("langchain", client, task_type, project=project), user
    )


class MiddlewareMethods:
    """The middleware's methods. They add to requests, and note what they added in each reply's metadata."""

    def __init__(self, link: Link, user: User = None) -> None:
        self._link, self._user = link, user
        self._additions = Additions(link)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        request, note = self._prepared(request)
        return _noted(self._watched(request, handler), note)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        request, note = await off_loop(self._prepared, request)
        return _noted(await self._awatched(request, handler), note)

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
            self._settle(state, runtime, list(state["messages"]))

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await off_loop(self.after_agent, state, runtime)

    def _prepared(self, request: Any) -> tuple[Any, Any]:
        """The request to send, and the note for its reply."""
        with harmless("prepare the request"):
            messages, system = list(request.messages), request.system_message
            history = {at: entry for at, message in enumerate(messages) if (entry := _entry(message))}
            session_id, user = _session_id(request.state, request.runtime), user_in(request.runtime.context, self._user)
            added = self._additions.to_request(session_id, history, request.tools, user)
            for at, hint in added.hints.items():
                messages[at] = _extended(messages[at], hint)
            if added.briefing:
                from langchain_core.messages import SystemMessage

                system = _extended(system or SystemMessage(""), added.briefing)
            return request.override(messages=messages, system_message=system), added.note
        return request, None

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
            self._settle(request.state, request.runtime, messages, status_after(error))

    def _settle(self, state: Any, runtime: Any, messages: list[Any], status: Status | None = None) -> None:
        self._link.of(user_in(runtime.context, self._user)).settle(_session_id(state, runtime), messages, status)


def _session_id(state: Any, runtime: Any) -> str:
    """The thread's id. With none, the id that LangGraph gave the first message, which lasts as long as the history."""
    thread_id = getattr(runtime.execution_info, "thread_id", None)
    return str(state["messages"][0].id if thread_id is None else thread_id)


def _entry(message: Any) -> Reply | ToolResult | Prompt | None:
    if message.type == "human":
        return Prompt(_text(message))
    if message.type == "tool":
        return ToolResult(message.tool_call_id, message.name or "", _text(message))
    return Reply(message.response_metadata.get(NOTE)) if message.type in _REPLY_TYPES else None


def _noted(response: Any, note: Any) -> Any:
    with harmless("note what was added"):
        for message in response.result:
            if note and message.type in _REPLY_TYPES:
                message.response_metadata = message.response_metadata | {NOTE: note}
    return response


def _text(message: Any) -> str:
    return "\n".join(texts_of(message.content))


def _extended(message: Any, text: str) -> Any:
    """A copy with text at the end. Existing blocks are kept, since they may mark a provider's cache."""
    old = message.content
    content = followed_by(old, text) if isinstance(old, str) else [*old, {"type": "text", "text": text}]
    return message.model_copy(update={"content": content})
