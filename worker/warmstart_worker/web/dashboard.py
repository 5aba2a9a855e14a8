"""The dashboard's routes. Every one needs an admin, and does its work off the event loop."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warmstart_schemas.limits import MEGABYTE
from warmstart_worker.errors import RefusedError
from warmstart_worker.logs import log
from warmstart_worker.web import actions, insight_pages, pages
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.banners import Banner, Repeats, mark_shown, redirect_with, waiting_banner
from warmstart_worker.web.guard import allow_own_scripts, log_refusal, require
from warmstart_worker.web.html import error_page
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import ADMIN
from warmstart_worker.web.visits import Visit

_PAGE_SECONDS = 30

View = Callable[[Visit], Response]
Action = Callable[[Visit], Banner]

_PAGES: dict[str, View] = {
    "": insight_pages.insights,
    "/errors": insight_pages.errors,
    "/told": insight_pages.told,
    "/session": insight_pages.session,
    "/hint": insight_pages.hint,
    "/templates": pages.templates,
    "/lessons": pages.lessons,
    "/commands": pages.commands,
    "/notes": pages.notes,
    "/review": pages.review,
    "/edit": pages.edit,
    "/lift": pages.lift,
    "/try": pages.try_prompt,
    "/dead": pages.dead,
    "/deleted": pages.deleted,
    **{f"/confirm-{action}": partial(pages.tab_page, tab=f"confirm_{action}") for action in ("delete", "pin", "drop")},
}
_ACTIONS: dict[str, Action] = {
    "/add": actions.add,
    "/edit": actions.edit,
    "/approve": actions.approve,
    "/withdraw": actions.withdraw,
    "/approve-ticked": actions.approve_ticked,
    "/delete-ticked": actions.delete_ticked,
    "/restore-wording": actions.restore_wording,
    "/pin": actions.pin,
    "/unpin": actions.unpin,
    "/delete": actions.delete,
    "/restore": actions.restore,
    "/resume": actions.resume,
    "/retry": actions.retry,
    "/drop": actions.drop,
}
# Where text was typed, a refusal shows its form again with the text still in it.
_FORM_OF: dict[Action, str] = {actions.add: "/notes", actions.edit: "/edit"}


def dashboard_routes(backend: Backend) -> list[Route]:
    async def answer(view: View, request: Request) -> Response:
        require(request, ADMIN)
        fields, banner = dict(request.query_params), waiting_banner(request)
        if request.method == "POST":
            async with backend.bodies.read(request, ["application/x-www-form-urlencoded"], MEGABYTE) as body:
                fields, banner = dict(parse_qsl(body.decode(errors="replace"))), None
        visit = Visit(backend, request.scope["path"], request.path_params.get("namespace", ""), fields, banner)
        is_live = view is pages.overview and bool(visit.field("live"))
        try:
            response = await backend.run(partial(_show, view, visit), _PAGE_SECONDS)
        except RequestError as error:
            log_refusal(request.scope, error)
            response = error_page(error, live=is_live)
        if banner and "set-cookie" not in response.headers:
            mark_shown(response)
        if is_live:
            allow_own_scripts(response)
        return response

    repeats = Repeats()
    posted: dict[str, View] = {tab: partial(_perform, repeats, action) for tab, action in _ACTIONS.items()}
    # These change nothing. They are posted so that people's words stay out of URLs and proxies' logs.
    posted |= {"/try": pages.briefing, "/hint": insight_pages.hint, "/notes": pages.notes}
    return [
        Route("/", partial(answer, pages.overview), methods=["GET"]),
        *(
            Route("/ns/{namespace}" + tab, partial(answer, view), methods=[method])
            for method, views in (("GET", _PAGES), ("POST", posted))
            for tab, view in views.items()
        ),
    ]


def _show(view: View, visit: Visit) -> Response:
    """A refusal is no error page: it usually means that the page which asked was out of date."""
    try:
        if visit.namespace:
            visit.status  # noqa: B018 (so that a damaged namespace is named as such on every page)
        return view(visit)
    except RefusedError as error:
        return _report(visit, Banner(str(error), "warn"))


def _perform(repeats: Repeats, action: Action, visit: Visit) -> Response:
    """The one way that every button runs."""
    form = visit.path, visit.field("once") or visit.once, *visit.fields.items()
    try:
        banner = repeats.run_once(form, partial(action, visit))
    except RefusedError as error:
        if action not in _FORM_OF:
            raise
        tab = _FORM_OF[action]
        response = _PAGES[tab](replace(visit, path=f"/ns/{visit.namespace}{tab}", banner=Banner(str(error), "warn")))
        response.status_code = 422
        return response
    log.info("dashboard.action", action=action.__name__, namespace=visit.namespace, link=banner.link)
    return _report(visit, banner)


def _report(visit: Visit, banner: Banner) -> Response:
    return redirect_with(banner, visit.back or banner.link or f"/ns/{visit.namespace}")
