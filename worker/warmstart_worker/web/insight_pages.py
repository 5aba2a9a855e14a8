"""The pages that show where a namespace's calls go, and the sessions behind each row."""

from contextlib import suppress

from starlette.responses import Response

from warmstart.matching import quotes
from warmstart.rendering import hint_text
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import NOTE, Lesson
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.insights import read_insights
from warmstart_worker.index.views import read_catalogue
from warmstart_worker.kinds.insight.findings import captions, is_about
from warmstart_worker.kinds.insight.noticing import UNWORDED
from warmstart_worker.operations.insights import open_session, recently_told, told_to
from warmstart_worker.teaching import fit_to_serve
from warmstart_worker.web.pages import tab_page
from warmstart_worker.web.visits import Page, Visit

_ERRORS_IN_FRONT, _TOLD_IN_FRONT, _TOLD_IN_ALL = 6, 3, 50
_CALLS_BEFORE, _CALLS_AFTER = 3, 6


def insights(visit: Visit) -> Response:
    return _with_errors(visit, "insights", told=recently_told(visit.space, _TOLD_IN_FRONT))


def errors(visit: Visit) -> Response:
    return _with_errors(visit, "errors")


def told(visit: Visit) -> Response:
    return tab_page(visit, "told", told=recently_told(visit.space, _TOLD_IN_ALL))


def session(visit: Visit) -> Response:
    """Opens at a call's number, or else at the first call that did an action."""
    opened, asked = open_session(visit.space, visit.field("key")), visit.field("call")[:9]
    doers = (at for at, each in enumerate(opened.calls) if visit.field("action") in each.actions)
    marked = int(asked) if asked.isdecimal() else next(doers, None)
    first = max(0, min(marked or 0, len(opened.calls)) - _CALLS_BEFORE)
    shown = range(first, min(len(opened.calls), first + _CALLS_BEFORE + 1 + _CALLS_AFTER))
    later = shown.stop + _CALLS_BEFORE if shown.stop < len(opened.calls) else None
    earlier = max(0, first - _CALLS_AFTER - 1) if first else None
    context = {"marked": marked, "shown": shown, "earlier": earlier, "later": later}
    return tab_page(visit, "session", **opened._asdict(), **context, told=told_to(visit.space, [opened.digest]))


def hint(visit: Visit) -> Response:
    """A hint is tried on what the failed calls really printed, as an agent's host would send it."""
    space = visit.space
    error = next((one for one in read_insights(space).errors if one.id == visit.field("id")), None)
    if error is None:
        raise RefusedError(f"No recent session of namespace {visit.namespace} met that error.")
    results = []
    for source in error.sources:
        with suppress(RefusedError, IndexError):  # forgotten or expired
            call = open_session(space, session_key(source.session_id)).calls[source.call or 0].call
            results += [call.result or ""] if call.tool == error.tool else []
    tool, quoted = (
        visit.fields.get("tool", error.tool),
        visit.fields.get("error", error.error * (error.error not in UNWORDED)),
    )
    text, quoted = (fit_to_serve(words, space.policy().settings) for words in (visit.field("text"), quoted))
    draft = Lesson(id="", tool=tool.strip(), error=quoted, advice=text, kind=NOTE)
    matched = [result for result in results if quoted and quotes(draft, error.tool, result)]
    result = next(iter(matched or results), "")
    given = hint_text([*([draft] if text and matched else ()), *read_catalogue(space).hints(error.tool, result)])
    context = {"result": result, "tried": len(results), "matched": len(matched), "given": given}
    return tab_page(visit, "hint", error=error, draft=draft, **context)


def _with_errors(visit: Visit, tab: str, **context: object) -> Response:
    found, listed = read_insights(visit.space), visit.listed("lessons").items
    page = visit.page(found.errors) if tab == "errors" else Page(found.errors[:_ERRORS_IN_FRONT], 1, 1, 0)
    answers = {error.id: [item for item in listed if is_about(item, error)] for error in page.items}
    fixes = [item for item in listed if item.awaiting_review and isinstance(item, Lesson)]
    waiting = [error for error in found.errors if any(is_about(fix, error) for fix in fixes)]
    return tab_page(
        visit, tab, found=found, about=captions(found), page=page, answers=answers, waiting=waiting, **context
    )
