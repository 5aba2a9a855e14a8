"""A capability for pydantic-ai's `Agent`."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client, Project
from warmstart.formats.values import texts_of
from warmstart.hosts.request_additions import NOTE, Additions, Prompt, Reply, ToolResult
from warmstart.hosts.safe_client import Link, User, followed_by, harmless, off_loop, status_after, user_in
from warmstart.recent import Recent

_OPEN_RUNS = 10_000


def warmstart_capability(
    client: Client | AsyncClient | None = None,
    *,
    task_type: str | None = None,
    project: Project = None,
    user: User = None,
) -> Any:
    """A capability that briefs each conversation, adds hints to known errors and publishes each run."""
    from pydantic_ai.capabilities import AbstractCapability

    return type("Warmstart", (CapabilityMethods, AbstractCapability), {})(
        Link("pydantic-ai", client, task_type, project=project), user
    )


class CapabilityMethods:
    """The capability's methods. They add to requests, and note what they added in each response's metadata."""

    def __init__(self, link: Link, user: User = None) -> None:
        self._link, self._user = link, user
        self._additions = Additions(link)
        self._notes: Recent[str, dict[str, Any]] = Recent(_OPEN_RUNS)
        # The context that `wrap_run` gets does not follow the run, while a request's holds the live history.
        self._histories: Recent[str, list[Any]] = Recent(_OPEN_RUNS)

    async def prepare_model_request(self, ctx: Any, request_context: Any) -> Any:
        self._notes.drop(ctx.run_id)
        self._histories.put(ctx.run_id, ctx.messages)
        return await off_loop(self._prepared, ctx, request_context)

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        with harmless("note what was added"):
            if note := self._notes.get(ctx.run_id):
                response.metadata = (response.metadata or {}) | {NOTE: note}
        return response

    async def wrap_run(self, ctx: Any, *, handler: Callable[[], Awaitable[Any]]) -> Any:
        link = self._link.of(user_in(ctx.deps, self._user))
        try:
            result = await handler()
        except BaseException as error:
            history = list(self._histories.get(ctx.run_id) or ctx.messages)
            await off_loop(link.settle, _session_id(ctx), history, status_after(error))
            raise
        finally:
            self._histories.drop(ctx.run_id)
            self._notes.drop(ctx.run_id)
        await off_loop(link.settle, _session_id(ctx), result.all_messages())
        return result

    def _prepared(self, ctx: Any, request: Any) -> Any:
        with harmless("prepare the request"):
            parameters, user = request.model_request_parameters, user_in(ctx.deps, self._user)
            tools = [tool.name for tool in (*parameters.function_tools, *parameters.output_tools)]
            messages = list(request.messages)
            added = self._additions.to_request(_session_id(ctx), dict(_history(messages)), tools, user)
            if added.briefing:
                from pydantic_ai.messages import InstructionPart

                instructions = [*(parameters.instruction_parts or ()), InstructionPart(added.briefing, dynamic=True)]
                parameters = replace(parameters, instruction_parts=instructions)
            for (at, part_at), hint in added.hints.items():
                parts = list(messages[at].parts)
                old = parts[part_at].content
                parts[part_at] = replace(
                    parts[part_at], content=followed_by(old, hint) if isinstance(old, str) else [*old, hint]
                )
                messages[at] = replace(messages[at], parts=parts)
            request = replace(request, messages=messages, model_request_parameters=parameters)
            self._notes.put(ctx.run_id, added.note)
        return request


def _history(messages: list[Any]) -> Iterator[tuple[tuple[int, int], Reply | ToolResult | Prompt]]:
    for at, message in enumerate(messages):
        if message.kind == "response":
            yield (at, 0), Reply((message.metadata or {}).get(NOTE))
            continue
        for part_at, part in enumerate(message.parts):
            # Only text can take a hint: structured content may hold files, or be parsed by the provider.
            if part.part_kind in ("tool-return", "retry-prompt") and isinstance(part.content, str):
                yield (at, part_at), ToolResult(part.tool_call_id, part.tool_name or "", part.content)
            elif part.part_kind == "user-prompt":
                yield (at, part_at), Prompt("\n".join(texts_of(part.content)))


def _session_id(ctx: Any) -> str:
    return str(ctx.conversation_id or ctx.run_id)
