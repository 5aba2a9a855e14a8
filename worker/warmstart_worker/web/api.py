"""The client's calls over HTTP, for agents that are not Python or should not reach Redis."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace
from starlette.responses import Response
from starlette.routing import Route

from warmstart import Client
from warmstart.arguments import tool_names
from warmstart.formats import read_messages
from warmstart.hosts.projects import is_folder
from warmstart.rendering import hint_text
from warmstart.transcript import TranscriptError
from warmstart_schemas.hashing import name_key
from warmstart_schemas.limits import MAX_EVENT_BYTES, MEGABYTE
from warmstart_worker.web.backend import Backend, Posted
from warmstart_worker.web.bodies import decode
from warmstart_worker.web.payloads import (
    Accepted,
    FollowUpRequest,
    HintRequest,
    HintResponse,
    ReportRequest,
    SettleRequest,
    StartRequest,
    StartResponse,
)
from warmstart_worker.web.problems import RequestError, json_response
from warmstart_worker.web.tokens import Grant


class Operation(NamedTuple):
    """One call of the API. The routes and the OpenAPI document are both made from these."""

    name: str
    summary: str
    perform: Callable[[Client, Grant, Any], object]
    request: type
    response: type
    status: int = 200
    limit: int = 4 * MEGABYTE

    @property
    def path(self) -> str:
        return f"/v1/namespaces/{{namespace}}/{self.name}"


def _project(name: str | None) -> str | None:
    """A caller's folder is not on this machine, so its path only names it, and is never looked up."""
    return f"folder-{name_key(name)}" if is_folder(name) else name


def _brief(client: Client, grant: Grant, asked: StartRequest) -> StartResponse:
    try:
        tools = tool_names(asked.tools)
    except (ValueError, TypeError, RecursionError):
        raise RequestError(422, "invalid_request", "Each of `tools` must be a name or have one.") from None
    project, user = _project(asked.project), grant.reader(asked.user)
    ask = client.follow_up if isinstance(asked, FollowUpRequest) else client.start
    known: dict[str, Any] = {"task_type": asked.task_type, "prompt": asked.prompt, "tools": tools, "project": project}
    briefing = ask(asked.session_id, **known, host=asked.host, user=user)
    return StartResponse(
        reason=briefing.reason,
        text=briefing.text,
        messages=briefing.inject([], asked.format) if asked.format else None,
        template=briefing.template,
        lessons=briefing.lessons,
        facts=briefing.facts,
    )


def _settle(client: Client, grant: Grant, asked: SettleRequest) -> Accepted:
    try:
        session = read_messages(asked.messages, asked.host)
        session = grant.vouch(replace(session, user=asked.user or session.user))
        client.settle(**asdict(replace(asked, messages=session, user=None, project=_project(asked.project))))
    except TranscriptError as error:
        raise RequestError(422, "invalid_transcript", f"The session cannot be read: {error}.") from None
    return Accepted(True)


def _hint(client: Client, grant: Grant, asked: HintRequest) -> HintResponse:
    user, project = grant.reader(asked.user), _project(asked.project)
    lessons = client.hint(asked.tool, asked.error_text, asked.session_id, user=user, project=project)
    return HintResponse(hint_text(lessons), lessons)


def _report(client: Client, _grant: Grant, asked: ReportRequest) -> Accepted:
    client.report(asked.session_id, asked.outcome)
    return Accepted(True)


OPERATIONS = (
    Operation("start", "Brief a new session, and record what it was served", _brief, StartRequest, StartResponse),
    Operation("follow-up", "Get an example for a later request", _brief, FollowUpRequest, StartResponse),
    Operation("settle", "Publish a session", _settle, SettleRequest, Accepted, 202, MAX_EVENT_BYTES),
    Operation("hint", "Get the lessons for a call that has just failed", _hint, HintRequest, HintResponse),
    Operation("report", "Tell a session's outcome", _report, ReportRequest, Accepted, 202),
)


def api_routes(backend: Backend) -> list[Route]:
    return [
        backend.agent_route(one.path, partial(_perform, backend, one), ["application/json"], one.limit)
        for one in OPERATIONS
    ]


def _perform(backend: Backend, operation: Operation, posted: Posted) -> Response:
    client = backend.client(posted.namespace)
    asked: object = decode(posted.body, operation.request)
    if isinstance(asked, ReportRequest) and not backend.may_report(posted.grant, posted.namespace, asked.session_id):
        raise RequestError(403, "forbidden", "That session is not this user's.")
    dropped = client.dropped
    answer = operation.perform(client, posted.grant, asked)
    # The count is shared with concurrent requests. Blaming this one for theirs costs only a harmless retry.
    if client.dropped != dropped:
        raise RequestError(503, "not_stored", "Neither Redis nor the server's spool took the event. Send it again.")
    return json_response(answer, operation.status)
