"""A stand-in for the `Runner` of OpenAI's Agents SDK, whose own hooks never see a whole transcript."""

import inspect
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any

from warmstart.async_client import AsyncClient
from warmstart.client import Client, Project
from warmstart.formats.values import row_of, texts_of
from warmstart.hosts.request_additions import NOTE, Additions, Prompt, Reply, ToolResult
from warmstart.hosts.safe_client import Link, User, followed_by, harmless, off_loop, status_after, user_in
from warmstart_schemas.terms import Status

_APPROVAL = "tool_approval_item"  # a request for approval, which has no form as input
_KEPT_BY_PROVIDER = ("conversation_id", "previous_response_id", "auto_previous_response_id")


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

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        task_type: str | None = None,
        project: Project = None,
        user: User = None,
    ) -> None:
        from agents import Runner

        self._runner, self._user = Runner, user
        self._link = Link("openai-agents", client, task_type, project=project)
        self._additions = Additions(self._link)

    async def run(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        run = _Run(self._link, self._additions, self._user, session_id, options)
        try:
            result = await self._runner.run(*args, **run.options)
        except BaseException as error:
            await off_loop(run.settle_after, error)
            raise
        await off_loop(run.settle, result)
        return result

    def run_sync(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        run = _Run(self._link, self._additions, self._user, session_id, options)
        try:
            result = self._runner.run_sync(*args, **run.options)
        except BaseException as error:
            run.settle_after(error)
            raise
        run.settle(result)
        return result

    def run_streamed(self, *args: Any, session_id: str | None = None, **options: Any) -> Any:
        """The run is published when its `stream_events()` ends."""
        run = _Run(self._link, self._additions, self._user, session_id, options)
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
    def __init__(
        self, link: Link, additions: Additions, user: User, session_id: str | None, options: dict[str, Any]
    ) -> None:
        from agents import RunConfig

        config = options.get("run_config") or {}
        config = RunConfig(**config) if isinstance(config, dict) else config
        stored_as = getattr(options.get("session"), "session_id", None)
        self._user = user_in(options.get("context"), user)
        self._link, self._additions = link.of(self._user), additions
        self._known_id = session_id or stored_as or options.get("conversation_id") or config.group_id
        self._session_id = str(self._known_id or uuid.uuid4())
        self._own_filter = config.call_model_input_filter
        self._last_input: list[Any] = []
        self._note: dict[str, Any] | None = None
        self.options = options | {"run_config": replace(config, call_model_input_filter=self._filter)}
        # Where OpenAI keeps or compacts the history, the SDK must find each item just as the model made it.
        if not any(map(options.get, _KEPT_BY_PROVIDER)) and not hasattr(options.get("session"), "run_compaction"):
            self.options["hooks"] = _with_reply_hook(options.get("hooks"), self._on_reply)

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
        self._note = None
        with harmless("prepare the request"):
            items = list(data.input)
            rows = [row_of(item) for item in items]
            added = self._additions.to_request(self._session_id, dict(_history(rows)), user=self._user)
            for at, row in enumerate(rows):
                if at in added.hints:
                    items[at] = _extended(row, added.hints[at])
                elif NOTE in (kept := row_of(row.get("provider_data"))):
                    # A copy, since a model's own cleaning may delete the note from the item that it is given.
                    rest = {key: value for key, value in kept.items() if key != NOTE}
                    items[at] = {key: value for key, value in row.items() if key != "provider_data"}
                    items[at] |= {"provider_data": rest} if rest else {}
            instructions = followed_by(data.instructions, added.briefing) if added.briefing else data.instructions
            data, self._note = replace(data, input=items, instructions=instructions), added.note
        return data

    def _on_reply(self, response: Any) -> None:
        """The SDK stores an item's `provider_data`, and sends it to no model."""
        with harmless("note what was added"):
            if self._note and (first := next((item for item in response.output if _is_reply(row_of(item))), None)):
                first.provider_data = (getattr(first, "provider_data", None) or {}) | {NOTE: self._note}


def _with_reply_hook(own: Any, on_reply: Callable[[Any], None]) -> Any:
    """The caller's run hooks, with one more step when the model has replied."""
    from agents.lifecycle import RunHooksBase

    own = RunHooksBase() if own is None else own
    if not isinstance(own, RunHooksBase):  # the SDK says what is wrong with them
        return own

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        on_reply(response)
        await own.on_llm_end(context, agent, response)

    hooks = RunHooksBase()
    vars(hooks).update({name: getattr(own, name) for name in dir(hooks) if name.startswith("on_")})
    hooks.on_llm_end = on_llm_end
    return hooks


def _last_prompt(items: list[Any]) -> int:
    return max((at for at, item in enumerate(items) if row_of(item).get("role") == "user"), default=-1)


def _extended(row: dict[str, Any], text: str) -> dict[str, Any]:
    old = row[field := "content" if "role" in row else "output"]
    return row | {
        field: followed_by(old, text) if isinstance(old, str) else [*old, {"type": "input_text", "text": text}]
    }


def _is_reply(row: dict[str, Any]) -> bool:
    """Reasoning is left out, since the SDK drops a reasoning item that has `provider_data`."""
    return row.get("role") == "assistant" or str(row.get("type")).endswith("_call")


def _history(rows: list[dict[str, Any]]) -> Iterator[tuple[int, Reply | ToolResult | Prompt]]:
    """The user's messages, the model's items, and the text results of its function calls."""
    tools: dict[str, str] = {}
    for at, row in enumerate(rows):
        if row.get("type") == "function_call":
            tools[row["call_id"]] = row["name"]
        if _is_reply(row):
            yield at, Reply(row_of(row.get("provider_data")).get(NOTE))
        elif row.get("role") == "user":
            yield at, Prompt("\n".join(texts_of(row.get("content"))))
        elif row.get("type") == "function_call_output" and row["call_id"] in tools and isinstance(row["output"], str):
            yield at, ToolResult(row["call_id"], tools[row["call_id"]], row["output"])
