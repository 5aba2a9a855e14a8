"""A stand-in for the `Runner` of OpenAI's Agents SDK, whose own hooks never see a whole transcript."""

import inspect
import uuid
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client
from warmstart.formats.values import row_of, texts_of
from warmstart.hosts.link import Link, ToolResult, followed_by, harmless, off_loop, status_after
from warmstart_schemas.terms import Status

_APPROVAL = "tool_approval_item"  # a request for approval, which has no form as input


def describe_error(context: Any, error: Exception) -> str:
    """A `failure_error_function` that names the error. The SDK's fixed sentence teaches nothing."""
    message = str(error).strip()
    # Several lines are a program's output. It names its own error, which the exception's type would be taken for.
    return f"Error: {message}" if "\n" in message else f"Error: {type(error).__name__}: {message}"


class WarmRunner:
    """Briefs each session, adds hints to known errors and publishes each run.

    The methods take what `Runner`'s do, and `session_id`, which defaults to the id of the `session`, the
    `conversation_id` or the `group_id` of the `run_config`. A run with none of these is a session by itself.
    """

    def __init__(self, client: Client | AsyncClient | None = None, *, task_type: str | None = None) -> None:
        from agents import Runner

        self._runner = Runner
        self._link = Link("openai-agents", client, task_type)

    async def run(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        run = _Run(self._link, session_id, options)
        try:
            result = await self._runner.run(*args, **run.options)
        except BaseException as error:
            await off_loop(run.settle_after, error)
            raise
        await off_loop(run.settle, result)
        return result

    def run_sync(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        run = _Run(self._link, session_id, options)
        try:
            result = self._runner.run_sync(*args, **run.options)
        except BaseException as error:
            run.settle_after(error)
            raise
        run.settle(result)
        return result

    def run_streamed(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        """The run is published when its `stream_events()` ends."""
        run = _Run(self._link, session_id, options)
        result = self._runner.run_streamed(*args, **run.options)
        events = result.stream_events

        async def stream_events() -> AsyncIterator[Any]:
            try:
                async for event in events():
                    yield event
            except BaseException as error:
                await off_loop(run.settle, result, status_after(error))
                raise
            was_cancelled = result.final_output is None and not result.interruptions
            await off_loop(run.settle, result, "aborted" if was_cancelled else None)

        result.stream_events = stream_events
        return result


class _Run:
    def __init__(self, link: Link, session_id: str | None, options: dict[str, Any]) -> None:
        from agents import RunConfig

        config = options.get("run_config") or {}
        config = RunConfig(**config) if isinstance(config, dict) else config
        stored_as = getattr(options.get("session"), "session_id", None)
        self._link = link
        self._known_id = session_id or stored_as or options.get("conversation_id") or config.group_id
        self._session_id = str(self._known_id or uuid.uuid4())
        self._own_filter = config.call_model_input_filter
        self._last_input: list[Any] = []
        self.options = options | {"run_config": replace(config, call_model_input_filter=self._filter)}

    def settle(self, result: Any, status: Status | None = None) -> None:
        with harmless("publish the run"):
            self._publish(result.to_input_list(), status)

    def settle_after(self, error: BaseException) -> None:
        with harmless("publish the run"):
            items = self._last_input
            # Only the SDK's own exceptions say what had been done. A provider's leaves the last request to go by.
            if done := getattr(error, "run_data", None):
                given = [{"role": "user", "content": done.input}] if isinstance(done.input, str) else done.input
                items = [*given, *(item.to_input_item() for item in done.new_items if item.type != _APPROVAL)]
            self._publish(items, status_after(error))

    def _publish(self, items: list[Any], status: Status | None) -> None:
        if not self._known_id:
            # History passed in by hand was published by earlier runs, and must not count as another session's too.
            items = items[max(_last_prompt(items), 0) :]
        self._link.settle(self._session_id, items, status)

    async def _filter(self, call: Any) -> Any:
        self._last_input = list(call.model_data.input)
        data = self._own_filter(call) if self._own_filter else call.model_data
        return await off_loop(self._prepared, await data if inspect.isawaitable(data) else data)

    def _prepared(self, data: Any) -> Any:
        with harmless("prepare the request"):
            items = list(data.input)
            rows = [row_of(item) for item in items]
            prompt = "\n".join(texts_of(rows[at].get("content"))) if (at := _last_prompt(items)) >= 0 else None
            briefing = self._link.brief(self._session_id, prompt)
            results = _results(rows)
            for at, hint in zip(results, self._link.hints(self._session_id, list(results.values())), strict=True):
                if hint:
                    items[at] = rows[at] | {"output": followed_by(rows[at]["output"], hint)}
            instructions = followed_by(data.instructions, briefing) if briefing else data.instructions
            return replace(data, input=items, instructions=instructions)
        return data


def _last_prompt(items: list[Any]) -> int:
    return max((at for at, item in enumerate(items) if row_of(item).get("role") == "user"), default=-1)


def _results(rows: list[dict[str, Any]]) -> dict[int, ToolResult]:
    """The text results of function calls, by their place among the items."""
    last_said = max((at for at, row in enumerate(rows) if not str(row.get("type")).endswith("_output")), default=-1)
    tools: dict[str, str] = {}
    results = {}
    for at, row in enumerate(rows):
        if row.get("type") == "function_call":
            tools[row["call_id"]] = row["name"]
        elif row.get("type") == "function_call_output" and row["call_id"] in tools and isinstance(row["output"], str):
            results[at] = ToolResult(row["call_id"], tools[row["call_id"]], row["output"], at > last_said)
    return results
