"""Publishes and reads the view."""

from hashlib import sha256
from typing import Any, TypeVar

import msgspec

from warmstart.choosing.catalogue import operators_body
from warmstart.choosing.templates import default_templates, servable
from warmstart_schemas.items import Fact, Learnt, Lesson, Template
from warmstart_schemas.keys import STALE, VIEW_BODY, VIEW_SECRET_PATTERNS, VIEW_SUMMARY, VIEW_TAG, view_top
from warmstart_schemas.settings import Settings
from warmstart_schemas.view import View
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import Word, run_script
from warmstart_worker.index.namespace import Namespace, State
from warmstart_worker.voting.view import Scored

Kind = TypeVar("Kind", Template, Lesson, Fact)


class Summary(msgspec.Struct, frozen=True):
    """What monitoring needs of a view, so that it does not have to unpack thousands."""

    templates: int = 0
    lessons: int = 0
    commands: int = 0
    paused: bool = False


def _summary(view: View) -> Summary:
    templates, lessons, commands = (len(view.of_kind(kind)) for kind in ("template", "lesson", "command"))
    return Summary(templates, lessons, commands, view.serving.paused)


def publish_view(
    space: Namespace, scored: Scored, settings: Settings, read_at: State, now: float, seconds: float
) -> bool:
    """Whether a view at least this new is now served. It is not if a rebuild switched over while it was computed."""
    body = pack(scored.view)
    fields = {
        VIEW_BODY: body,
        VIEW_TAG: sha256(body).hexdigest()[:16].encode(),
        VIEW_SUMMARY: msgspec.json.encode(_summary(scored.view)),
        VIEW_SECRET_PATTERNS: msgspec.json.encode(settings.secret_patterns),
    }
    templates = servable(scored.view)
    for item in templates:
        fields.setdefault(view_top(str(scored.private[item.id]["task_type"])), bytes(item.body))
    if templates:
        fields[view_top(None)] = bytes(default_templates(templates)[0].body)
    arguments: list[Word] = [
        space.name,
        read_at.revision,
        read_at.generation,
        now,
        f"{seconds:.4f}",
        pack(scored.private),
    ]
    arguments += [word for pair in fields.items() for word in pair]
    keys = [space.keys.view, space.keys.state, STALE, space.keys.private]
    return bool(run_script(space.server, "publish", keys, arguments, int))


def read_view(space: Namespace) -> View:
    body = space.server.hget(space.keys.view, VIEW_BODY)
    return unpack(body, View) if body else View()


def read_items(space: Namespace) -> list[Learnt]:
    """As operators see them, with their sources. Best first within each kind."""
    packed = space.server.get(space.keys.private)
    private = unpack(packed, dict[str, dict[str, Any]]) if packed else {}
    return [
        msgspec.structs.replace(operators_body(item), **private.get(item.id, {})) for item in read_view(space).items
    ]


def items_of(space: Namespace, kind: type[Kind]) -> list[Kind]:
    return [item for item in read_items(space) if isinstance(item, kind)]


def facts_of(space: Namespace, kind: str) -> list[Fact]:
    return [fact for fact in items_of(space, Fact) if fact.kind == kind]
