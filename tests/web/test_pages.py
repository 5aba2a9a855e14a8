"""What the pages decide. How they look and act in a browser is in tests/browser."""

import re
from types import SimpleNamespace

import pytest

from tests.pipeline.harness import learn, namespace_on, publish, settled
from tests.sessions import READ, tool
from tests.web.site import COMMAND, serving, teach, teach_command
from warmstart_schemas.items import Fact
from warmstart_schemas.limits import DAY
from warmstart_worker import servers
from warmstart_worker.index.status import read_status
from warmstart_worker.index.views import items_of
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.kinds.insight.trends import Trend, period_bounds
from warmstart_worker.operations.curation import pause, templates_of
from warmstart_worker.voting.lift import Measure
from warmstart_worker.web import plots, visits

TABS = (
    "",
    "/errors",
    "/told",
    "/templates",
    "/lessons",
    "/commands",
    "/notes",
    "/review",
    "/lift",
    "/try",
    "/dead",
    "/deleted",
)


def test_every_page_has_an_empty_state_and_looking_creates_nothing(site, space):
    assert "No sessions yet" in site.get("/").text
    for path in ("/ns/default", "/ns/not%20one/lift", "/nowhere"):
        assert site.get(path).status_code == 404
    assert site.post("/ns/default/resume", data={"item": ""}).status_code == 404
    assert space.server.dbsize() == 0
    space.open()
    says = (
        "No settled sessions yet",
        "No call failed",
        "No briefing or hint",
        "No templates yet",
        "No lessons yet",
        "No commands yet",
        "No notes yet",
        "Nothing awaits",
        "Nothing to compare",
        "Nothing is recorded",
        "No dead",
        "Nothing is",
    )
    for tab, expected in zip(TABS, says, strict=True):
        assert expected in site.get(f"/ns/default{tab}").text
    assert "would be empty" in site.post("/ns/default/try", data={"prompt": "anything"}).text
    assert site.post("/ns/default/try", data={"type": "not one"}).status_code == 422
    for action in (
        "pin",
        "unpin",
        "edit",
        "approve",
        "delete",
        "restore",
        "resume",
        "retry",
        "drop",
        "withdraw",
        "restore-wording",
        "approve-ticked",
        "delete-ticked",
        "hint",
    ):
        answer = site.post(f"/ns/default/{action}", data={"item": "gone"}, follow_redirects=True)
        assert re.search(r'result-banner warn" role="status">\s*<p>[^`<]* default', answer.text), action
    assert space.control.last_id() is None


@pytest.mark.parametrize("back", ["//elsewhere.example", "https://elsewhere.example", "/\\a.example", "/?a=\r\nb: c"])
def test_an_action_returns_only_to_the_dashboard(site, space, back):
    teach(space)
    answer = site.post("/ns/default/pin", data={"item": templates_of(space)[0].id, "back": back})
    assert answer.headers["Location"].startswith("/ns/default/templates?item=")


def test_the_overview_pages_namespaces_and_puts_those_that_need_a_look_first(site, server, monkeypatch):
    monkeypatch.setattr(visits, "_PAGE_SIZE", 2)
    spaces = [namespace_on(server, f"team-{number}") for number in range(5)]
    for one in spaces:
        publish(one, settled("s", READ))
    pause(spaces[3], "a test paused it")

    def listed(**query):
        return re.findall(r'<a href="/ns/team-(\d)">', site.get("/", params=query).text)

    assert (listed(), listed(page=3), listed(name="AM-2"), listed(name="x")) == (["3", "0"], ["4"], ["2"], [])
    assert "5 unread" in site.get("/").text


def test_templates_are_paged_in_rank_order_and_a_link_finds_its_page(site, space, monkeypatch):
    monkeypatch.setattr(visits, "_PAGE_SIZE", 2)
    learn(space, *(settled(f"{name}{n}", tool(f"get_{name}"), task_type=name) for name in "abc" for n in range(3)))
    ranked = templates_of(space)
    ids = [template.id for template in ranked]

    def listed(**query):
        return re.findall(r'id="item-(\w+)"', site.get("/ns/default/templates", params=query).text)

    assert listed() == listed(page="x") == listed(page=0) == ids[:2]
    assert listed(page=2) == listed(page=99) == listed(item=ids[2]) == ids[2:] != []
    assert listed(type=ranked[1].task_type) == [ids[1]]


def test_a_command_is_listed_pinned_deleted_and_restored(site, space, client):
    teach_command(space)
    (command,) = items_of(space, Fact)

    def press(action):
        return site.post(f"/ns/default/{action}", data={"item": command.id}, follow_redirects=True)

    assert all(words in site.get("/ns/default/commands").text for words in (COMMAND, "3 sessions", "past-run-0"))
    assert (press("pin").url.path, items_of(space, Fact)[0].pinned) == ("/ns/default/commands", True)
    assert (press("unpin").url.path, items_of(space, Fact)[0].pinned) == ("/ns/default/commands", False)
    assert (
        "Delete this command from default?" in site.get("/ns/default/confirm-delete", params={"item": command.id}).text
    )
    assert command.id in press("delete").text
    assert ("No commands yet" in site.get("/ns/default/commands").text, client.preview().commands) == (True, [])
    assert (COMMAND in press("restore").text, client.preview().commands) == (True, [COMMAND])


def test_a_prompt_can_be_tried_in_one_of_several_projects(site, space):
    teach_command(space, project="shop")
    learn(space, settled("elsewhere", READ, user="user-9", project="blog"))
    shown = [site.post("/ns/default/try", data={"project": name}).text for name in ("shop", "blog", "")]
    assert ["Works here" in page for page in shown] == [True, False, False]


def test_the_overview_says_what_is_stopping_the_work(site, space):
    publish(space, settled("s", READ))
    assert "no dispatcher is running" in site.get("/").text
    WholeServer(space.server).beat("dispatch some-host 7", 600)
    WholeServer(space.server).set_halted("a test halted it")
    assert all(words in site.get("/").text for words in ("no worker is running", "some-host", "a test halted it"))
    assert "a test halted it" in site.get("/ns/default/lift").text


def test_a_retry_behind_a_backlog_is_left_to_the_workers(site, space):
    space.server.xadd(space.keys.events, {"json": "{"})
    learn(space)
    publish(space, settled("s", READ))
    assert "end of the backlog" in site.post("/ns/default/retry", data={"letter": "all"}, follow_redirects=True).text
    assert (read_status(space).dead, read_status(space).unread) == (0, 2)


def test_everything_is_served_from_fakeredis_too(monkeypatch):
    monkeypatch.setattr(servers, "server_program", lambda: None)
    with servers.throwaway_server() as url, serving(url) as site:
        teach(space := namespace_on(SimpleNamespace(url=url)))
        for path in ("/", "/healthz", *(f"/ns/default{tab}" for tab in TABS)):
            assert site.get(path).status_code == 200, path
        assert "warmstart_redis_up 1.0" in site.get("/metrics").text
        assert site.post("/ns/default/pin", data={"item": templates_of(space)[0].id}).status_code == 303


def test_throughput_ends_now_and_leaves_out_older_minutes():
    by_minute = {10_000: 30, 9_941: 15, 9_940: 1}
    hour, day = (plots.throughput(by_minute, 10_000 * 60 + 59, whole_day) for whole_day in (False, True))
    assert (hour.total, hour.top, hour.bars[0].height, hour.bars[1].height, hour.bars[-1].height) == (
        45,
        40,
        37.5,
        0,
        75,
    )
    assert (day.total, len(day.bars)) == (46, 96)


def test_a_trend_is_a_share_and_tells_no_sessions_from_no_errors():
    assert [bar.height for bar in plots.trend(Trend(0, 4, [2, 40, 5, 0], [1, 10, 0, 0])).bars] == [100, 50, 0, None]
    times = period_bounds(DAY, 100 * DAY)
    assert times[-2] < 100 * DAY < times[-1] == pytest.approx(times[0] + 30 * DAY)


def test_an_interval_is_drawn_around_no_effect():
    assert plots.interval(Measure(0.6, 0.5, 90, 10, 0.1, -0.1, 0.3)) == (37.5, 62.5, 87.5, 0.4)
    assert plots.interval(Measure(2, 2, 90, 90, 0, 0, 0))[:3] == (50, 50, 50)
    assert plots.interval(Measure(0.6, None, 90, 0)) is None
