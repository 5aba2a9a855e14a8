"""Publishes and reads the view."""

from hashlib import sha256

import msgspec

from warmstart.choosing.catalogue import default_candidates
from warmstart_schemas.keys import STALE, VIEW_BODY, VIEW_SECRET_PATTERNS, VIEW_TAG, view_top
from warmstart_schemas.settings import Settings
from warmstart_schemas.view import View
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import Word, run_script
from warmstart_worker.index.namespace import Namespace, State


def publish_view(space: Namespace, view: View, settings: Settings, read_at: State, now: float, seconds: float) -> bool:
    """Whether a view at least this new is now served. It is not if a rebuild switched over while it was computed."""
    body = pack(view)
    fields = {
        VIEW_BODY: body,
        VIEW_TAG: sha256(body).hexdigest()[:16].encode(),
        VIEW_SECRET_PATTERNS: msgspec.json.encode(settings.secret_patterns),
    }
    servable = [candidate for candidate in view.candidates if candidate.state in ("pinned", "active")]
    for candidate in servable:
        fields.setdefault(view_top(candidate.task_type), bytes(candidate.template))
    if servable:
        fields[view_top(None)] = bytes(default_candidates(servable)[0].template)
    arguments: list[Word] = [space.name, read_at.revision, read_at.generation, now, f"{seconds:.4f}"]
    arguments += [word for pair in fields.items() for word in pair]
    return bool(run_script(space.server, "publish", [space.keys.view, space.keys.state, STALE], arguments))


def read_view(space: Namespace) -> View:
    body = space.server.hget(space.keys.view, VIEW_BODY)
    return unpack(body, View) if body else View()
