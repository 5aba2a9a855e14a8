"""A capability for pydantic-ai's `Agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client
from warmstart.formats.values import texts_of
from warmstart.hosts.link import Link, Recent, ToolResult, followed_by, harmless, off_loop, status_after

_OPEN_RUNS = 10_000


def warmstart_capability(client: Client | AsyncClient | None = None, *, task_type: str | None = None) -> Any:
    """A capability that briefs each conversation, adds hints to known errors and publishes each run."""
    from pydantic_ai.capabilities import AbstractCapability

    return type("Warmstart", (Hooks, AbstractCapability), {})(Link("pydantic-ai", client, task_type))


class Hooks:
    """The capability's methods. They change requests only, so the conversation's own history stays as it was."""

    def __init__(self, link: Link) -> None:
        self._link = link
        # The context that `wrap_run` gets does not follow the run, while a request's holds the live history.
        self._histories: Recent[str, list[Any]] = Recent(_OPEN_RUNS)

    async def prepare_model_request(self, ctx: Any, request_context: Any) -> Any:
        self._histories.drop(ctx.run_id)
        self._histories.keep(ctx.run_id, ctx.messages)
        return await off_loop(self._prepared, ctx, request_context)

    async def wrap_run(self, ctx: Any, *, handler: Callable[[], Awaitable[Any]]) -> Any:
        try:
            result = await handler()
        except BaseException as error:
            history = list(self._histories.get(ctx.run_id) or ctx.messages)
            await off_loop(self._link.settle, _session_id(ctx), history, status_after(error))
            raise
        finally:
            self._histories.drop(ctx.run_id)
        await off_loop(self._link.settle, _session_id(ctx), result.all_messages())
        return result

    def _prepared(self, ctx: Any, request: Any) -> Any:
        with harmless("prepare the request"):
            parameters, prompt = request.model_request_parameters, "\n".join(texts_of(ctx.prompt))
            tools = [tool.name for tool in (*parameters.function_tools, *parameters.output_tools)]
            if briefing := self._link.brief(_session_id(ctx), prompt or None, tools):
                from pydantic_ai.messages import InstructionPart

                parts = [*(parameters.instruction_parts or ()), InstructionPart(briefing, dynamic=True)]
                request = replace(request, model_request_parameters=replace(parameters, instruction_parts=parts))
            last = request.messages[-1]
            hinted = [self._hinted(_session_id(ctx), message, message is last) for message in request.messages]
            return replace(request, messages=hinted)
        return request

    def _hinted(self, session_id: str, message: Any, is_new: bool) -> Any:
        results = {
            at: ToolResult(part.tool_call_id, part.tool_name or "", part.content, is_new)
            for at, part in enumerate(message.parts)
            # Only text can take a hint: structured content may hold files, or be parsed by the provider.
            if part.part_kind in ("tool-return", "retry-prompt") and isinstance(part.content, str)
        }
        hints = dict(zip(results, self._link.hints(session_id, list(results.values())), strict=True))
        if not any(hints.values()):
            return message
        parts = [
            replace(part, content=followed_by(part.content, hints[at])) if hints.get(at) else part
            for at, part in enumerate(message.parts)
        ]
        return replace(message, parts=parts)


def _session_id(ctx: Any) -> str:
    return str(ctx.conversation_id or ctx.run_id)
