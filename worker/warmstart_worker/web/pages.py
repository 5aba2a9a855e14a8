"""What each page of the dashboard reads. Nothing here changes anything."""

import json
import time
from collections import Counter

from starlette.responses import Response

from warmstart.arguments import checked_task_type, host_name
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart.rendering import INJECT_FORMATS
from warmstart_schemas.items import NOTE, Lesson
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.postings import Postings
from warmstart_worker.index.status import Health, Unreadable, read_lift, read_statuses, survey
from warmstart_worker.index.views import facts_of, items_of, read_catalogue
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.curation import awaiting_review, deleted_items, kind_of, templates_of
from warmstart_worker.voting.contribution import SETTLED, WITNESSES_OF_ITEM
from warmstart_worker.voting.lift_words import difference_words, verdict_words
from warmstart_worker.web import plots
from warmstart_worker.web.html import render
from warmstart_worker.web.outages import read_intake
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.visits import Visit

_MOST_BANNERS = 3


def overview(visit: Visit) -> Response:
    whole = WholeServer(visit.backend.server)
    wanted, whole_day = visit.field("name").strip(), visit.field("range") == "day"
    spaces = {space.name: space for space in visit.backend.namespaces()}
    found = survey(whole, [*spaces.values()])
    ranked: list[Health | Unreadable] = [*found.unreadable, *sorted(found.readable, key=_is_well)]
    page = visit.page([one for one in ranked if wanted.casefold() in one.namespace.casefold()], "namespace")
    rows = read_statuses(whole, [spaces[one.namespace] for one in page.items])
    return render(
        "overview",
        visit=visit,
        healths=found.readable,
        unreadable={one.namespace for one in (*found.unreadable, *rows) if isinstance(one, Unreadable)},
        namespaces=len(spaces),
        page=page._replace(items=rows),
        most_banners=_MOST_BANNERS,
        processes=[process.split(" ", 2) for process in whole.processes()],
        roles=whole.roles(),
        halted=whole.halted(),
        intake=read_intake(visit.backend),
        server=repr(visit.backend.address),
        throughput=plots.throughput(found.by_minute, time.time(), whole_day),
        whole_day=whole_day,
        live=bool(visit.field("live")),
    )


def _is_well(health: Health) -> bool:
    return not (health.paused or health.halted_because or health.dead or health.rescore_overdue or health.shed_lately)


def templates(visit: Visit) -> Response:
    every, chosen = templates_of(visit.space), visit.field("type")
    page = visit.page([template for template in every if chosen in ("", template.task_type)])
    types = Counter(template.task_type for template in every)
    return _tab(visit, "templates", page=page, types=sorted(types.items()), chosen=chosen)


def lessons(visit: Visit) -> Response:
    space = visit.space
    page, postings = visit.page(items_of(space, Lesson)), Postings(space.server, space.keys.index)
    (settled,) = postings.describe([SETTLED], 1)
    times = plots.trend_times(settled.oldest, settled.latest[0].at if settled.latest else 0)
    sessions = postings.counts_between(SETTLED, times)
    trends = {
        lesson.id: plots.trend(times, postings.counts_between(WITNESSES_OF_ITEM + lesson.id, times), sessions)
        for lesson in page.items
    }
    return _tab(visit, "lessons", page=page, trends=trends)


def commands(visit: Visit) -> Response:
    return _tab(visit, "commands", page=visit.page(facts_of(visit.space, "command")))


def notes(visit: Visit) -> Response:
    return _tab(visit, "notes", page=visit.page(facts_of(visit.space, NOTE)))


def review(visit: Visit) -> Response:
    return _tab(visit, "review", page=visit.page(awaiting_review(visit.space)))


def edit(visit: Visit) -> Response:
    if kind_of(item := visit.item) not in ("lesson", NOTE):
        raise RefusedError("Only lessons and notes can be reworded.")
    return _tab(visit, "edit", item=item)


def lift(visit: Visit) -> Response:
    return _tab(
        visit,
        "lift",
        lift=read_lift(visit.space),
        interval=plots.interval,
        verdict_words=verdict_words,
        difference_words=difference_words,
    )


def try_prompt(visit: Visit, **result: object) -> Response:
    types = sorted({template.task_type for template in templates_of(visit.space)})
    return _tab(visit, "try", types=types, formats=[name for name in INJECT_FORMATS if name != "text"], **result)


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
    return _tab(visit, "dead", page=visit.page(letters[::-1]), until=max((one.at for one in letters), default=0))


def deleted(visit: Visit) -> Response:
    return _tab(visit, "deleted", page=visit.page(deleted_items(visit.space)))


def confirm_delete(visit: Visit) -> Response:
    return _tab(visit, "confirm_delete", item=visit.item)


def confirm_drop(visit: Visit) -> Response:
    return _tab(visit, "confirm_drop", letters=visit.letters)


def _tab(visit: Visit, tab: str, **context: object) -> Response:
    policy, intake = visit.space.policy(), read_intake(visit.backend, visit.namespace)
    return render(tab, tab=tab, visit=visit, status=visit.status, policy=policy, intake=intake, **context)
