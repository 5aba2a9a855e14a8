"""Renders pages. Every value is escaped, and no template or filter marks one as safe."""

import json
import math
import re
import time
from datetime import datetime
from http import HTTPStatus

import jinja2
from starlette.responses import HTMLResponse

from warmstart.rendering.budget import estimate_tokens
from warmstart_schemas.control import MAX_WRITTEN_CHARS
from warmstart_schemas.hashing import session_key
from warmstart_schemas.limits import DAY, MEGABYTE
from warmstart_worker.kinds.insight.findings import error_words
from warmstart_worker.operations.curation import is_approved, kind_of
from warmstart_worker.voting.policy import wording_of
from warmstart_worker.voting.sample import iso_time
from warmstart_worker.web import plots
from warmstart_worker.web.problems import RequestError
from warmstart_worker.wording import counted

_TITLES = {"unauthorized": "Sign in", "unreadable": "Unreadable namespace"}
_SLOT = re.compile(r"(<[A-Za-z_][\w .-]{0,40}>)")
_CODE = re.compile(r"`([^`]+)`")


def render(name: str, **context: object) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(f"{name}.html").render(context))


def error_page(error: RequestError, *, live: bool = False) -> HTMLResponse:
    """A `live` page keeps trying."""
    title = _TITLES.get(error.problem.error, HTTPStatus(error.status).phrase)
    page = render("error", title=title, error=error.problem.error, message=error.problem.message, live=live)
    page.status_code = error.status
    page.headers.update(error.headers)
    return page


def _duration(seconds: float) -> str:
    for unit, length in (("days", DAY), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(0, seconds):.0f} s"


def _ago(moment: float | str | None) -> str:
    if not moment:
        return "never"
    at = datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment
    return f"{_duration(time.time() - at)} ago"


def _size(size: int) -> str:
    return f"{size / MEGABYTE:,.0f} MB" if size >= MEGABYTE else f"{math.ceil(size / 1024):,} kB"


def _figure(value: float | None, form: str = ",.0f") -> str:
    """With `pts` for `%`, the value is a difference between two rates."""
    if value is None:
        return "\N{EN DASH}"
    text = f"{100 * value:{form.removesuffix('pts')}f} pts" if form.endswith("pts") else format(value, form)
    return text.replace("-", "\N{MINUS SIGN}")


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals |= {
    "kind_of": kind_of,
    "error_words": error_words,
    "is_approved": is_approved,
    "wording_of": wording_of,
    "longest_text": MAX_WRITTEN_CHARS,
}
_environment.filters |= {
    "ago": _ago,
    "counted": counted,
    "duration": _duration,
    "figure": _figure,
    "iso": iso_time,
    "json": lambda value: json.dumps(value, ensure_ascii=False),
    "interval": plots.interval,
    "trend": plots.trend,
    "session_key": session_key,
    "size": _size,
    "split_at_code": _CODE.split,
    "split_at_slots": _SLOT.split,
    "tokens": estimate_tokens,
}
