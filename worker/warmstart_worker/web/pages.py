"""What each page of the dashboard reads. Nothing here changes anything."""

import json
import time
from collections import Counter

from starlette.responses import Response

from warmstart.arguments import checked_task_type, host_name
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart.rendering import INJECT_FORMATS
from warmstart_schemas.items import LESSON, NOTE, Lesson, Template
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.insights import read_insights, read_trends
from warmstart_worker.index.status import Status, Unreadable, guarded, read_lift, read_statuses
from warmstart_worker.index.views import read_catalogue
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.kinds.insight.findings import is_about
from warmstart_worker.operations.curation import deleted_items, is_approved, items_for, kind_of
from warmstart_worker.operations.effects import crowded_out, words_for_agents
from warmstart_worker.voting.contribution import WITNESSES_OF_ITEM
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.lift_words import difference_words, verdict_words
from warmstart_worker.voting.view import is_served
from warmstart_worker.web import plots
from warmstart_worker.web.html import render
from warmstart_worker.web.intake import read_intake
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.visits import Page, Visit

_MOST_BANNERS = 3
_MOST_TYPES = 100


def overview(visit: Visit) -> Response:
    whole = WholeServer(visit.backend.server)
    wanted, whole_day = visit.field("name").strip(), visit.field("range") == "day"
    spaces = {space.name: space for space in visit.backend.namespaces()}
    found = read_statuses(whole, [*spaces.values()], by_minute := Counter[int]())
    ranked = sorted(found, key=lambda one: _is_well(one) if isinstance(one, Status) else -1)
    page = visit.page([one for one in ranked if wanted.casefold() in one.namespace.casefold()], "namespace")
    failing = sorted(
        (one for one in page.items if isinstance(one, Status) and one.failed_calls), key=lambda one: -one.failed_calls
    )
    return render(
        "overview",
        insights={one.namespace: guarded(read_insights, spaces[one.namespace]) for one in failing[:_MOST_BANNERS]},
        visit=visit,
        healths=[one for one in found if isinstance(one, Status)],
        unreadable={one.namespace for one in found if isinstance(one, Unreadable)},
        namespaces=len(spaces),
        page=page,
        most_banners=_MOST_BANNERS,
        processes=[process.split(" ", 2) for process in whole.processes()],
        roles=whole.roles(),
        halted=whole.halted(),
        intake=read_intake(visit.backend),
        server=repr(visit.backend.address),
        throughput=plots.throughput(by_minute, time.time(), whole_day),
        whole_day=whole_day,
        live=bool(visit.field("live")),
    )


def _is_well(health: Status) -> bool:
    return not (health.paused or health.halted_because or health.dead or health.rescore_overdue or health.shed_lately)


def templates(visit: Visit) -> Response:
    (listed, is_partial), chosen = visit.listed("templates"), visit.field("type")
    every = [one for one in listed if isinstance(one, Template)]
    page = visit.page([template for template in every if chosen in ("", template.task_type)])
    types = Counter(template.task_type for template in every).most_common(_MOST_TYPES)
    return tab_page(visit, "templates", page=page, types=sorted(types), chosen=chosen, is_partial=is_partial)


def lessons(visit: Visit) -> Response:
    page, is_partial = _page_of(visit, LESSON)
    trends = read_trends(visit.space, [WITNESSES_OF_ITEM + lesson.id for lesson in page.items])
    return tab_page(visit, "lessons", page=page, trends=[*trends], is_partial=is_partial)


def commands(visit: Visit) -> Response:
    page, is_partial = _page_of(visit, "command")
    return tab_page(visit, "commands", page=page, is_partial=is_partial)


def notes(visit: Visit) -> Response:
    shared = items_for(visit.space, "")
    page = visit.page([one for one in shared if kind_of(one) == NOTE])
    return tab_page(visit, "notes", page=page, crowded_out=crowded_out(shared, visit.space.policy().settings.budget))


def review(visit: Visit) -> Response:
    """Fixes come first, and within each kind whatever most sessions are waiting for."""
    policy, chosen = visit.space.policy(), visit.field("kind")
    listed, is_partial = visit.listed("waiting" if chosen != "approved" else None)
    waiting = [one for one in listed if one.awaiting_review]
    waiting.sort(key=lambda one: (not isinstance(one, Lesson), isinstance(one, Template), -one.sessions))
    kinds = {"": waiting} | grouped((kind_of(one), one) for one in waiting)
    kinds["approved"] = [one for one in listed if policy.approved and is_approved(policy, one)]
    page, errors = visit.page(kinds.get(chosen, [])), read_insights(visit.space).errors
    costs = {one.id: [error for error in errors if is_about(one, error)] for one in page.items}
    return tab_page(visit, "review", page=page, kinds=kinds, costs=costs, is_partial=is_partial)


def edit(visit: Visit) -> Response:
    if kind_of(item := visit.item) not in ("lesson", NOTE):
        raise RefusedError("Only lessons and notes can be reworded.")
    return tab_page(visit, "edit", item=item)


def lift(visit: Visit) -> Response:
    words = {"verdict_words": verdict_words, "difference_words": difference_words}
    return tab_page(visit, "lift", lift=read_lift(visit.space), **words)


def try_prompt(visit: Visit, **result: object) -> Response:
    types = sorted(visit.status.task_types, key=lambda name: -visit.status.task_types[name])[:_MOST_TYPES]
    return tab_page(visit, "try", types=types, formats=[name for name in INJECT_FORMATS if name != "text"], **result)


def briefing(visit: Visit) -> Response:
    tools, prompt = frozenset(visit.field("tools").replace(",", " ").split()) or None, visit.field("prompt") or None
    try:
        task_type, host = checked_task_type(visit.field("type")), host_name(visit.field("host").strip() or None)
    except ValueError as error:
        raise RequestError(422, "invalid_request", f"That is not a task type or host: {error}.") from None
    request = Request(task_type, prompt, tools, host, project_name(visit.field("project")))
    chosen = read_catalogue(visit.space, visit.field("user").strip()).choose(request).briefing
    form = visit.field("format")
    shown = json.dumps(chosen.inject([], form), indent=2, ensure_ascii=False) if form in INJECT_FORMATS else chosen.text
    return try_prompt(visit, briefing=chosen, shown=shown)


def dead(visit: Visit) -> Response:
    letters = dead_letters(visit.space)
    return tab_page(visit, "dead", page=visit.page(letters[::-1]), until=max((one.at for one in letters), default=0))


def deleted(visit: Visit) -> Response:
    return tab_page(visit, "deleted", page=visit.page(deleted_items(visit.space)))


def tab_page(visit: Visit, tab: str, **context: object) -> Response:
    policy, intake = visit.space.policy(), read_intake(visit.backend, visit.namespace)
    item_id, user = (visit.banner and visit.banner.item) or ("", "")
    acted_on = (one for one in items_for(visit.space, user) if one.id == item_id and is_served(one)) if item_id else ()
    context["now_given"] = "".join(map(words_for_agents, acted_on))
    return render(tab, tab=tab, visit=visit, status=visit.status, policy=policy, intake=intake, **context)


def _page_of(visit: Visit, kind: str) -> tuple[Page, bool]:
    listed, is_partial = visit.listed(f"{kind}s")
    return visit.page([one for one in listed if kind_of(one) == kind]), is_partial
