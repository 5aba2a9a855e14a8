"""Text from transcripts stays text, and other pages get nothing."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.insights.test_findings import corrected
from tests.pipeline.harness import learn, settled
from tests.sessions import RECOVERY, session, shell
from tests.web.site import API, teach
from warmstart_schemas.items import Fact, Lesson, Step, Template
from warmstart_schemas.settings import Settings
from warmstart_worker.index.dead_letters import bury
from warmstart_worker.index.streams import Entry
from warmstart_worker.index.views import items_of
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations import curation
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.web import visits

TAG = "<script>planted()</script>"
# It breaks out of an attribute in either quotes, and out of the elements that hold raw text.
PLANT = f"""{TAG}'"></textarea></title></svg><img src=x onerror=planted()>"""


@pytest.fixture
def page(address, open_page):
    """The content security policy is off, so that escaping alone is under test."""
    return open_page(address, bypass_csp=True)


def text_of(page, path=None):
    """The page's text, after checking that nothing planted became an element."""
    if path:
        assert page.goto(path).status == 200
    assert page.locator("script, [onerror], main img").count() == 0
    return page.locator("body").text_content()


@pytest.mark.parametrize("verbatim", [False, True])
def test_tags_planted_in_sessions_stay_text_on_every_page(page, space, verbatim):
    apply_settings(space, Settings(verbatim=verbatim))
    calls = [
        ("get_note", {"title": PLANT, PLANT: 1}, PLANT),
        (PLANT, {"id": PLANT}, f"Error: {PLANT}"),
        (PLANT, {"id": "other"}, "fine"),
        shell("make", f"Error: {PLANT} is not installed", 1),
        *RECOVERY,
    ]
    learn(space, *(settled(f"{number}{PLANT}", *calls, prompt=PLANT) for number in range(3)))
    template = curation.create(space, f"0{PLANT}", PLANT, PLANT)
    bury(space, Entry("1-1", {b"json": json.dumps({"session_id": PLANT}).encode()}), PLANT)
    curation.pause(space, f"paused {PLANT}")
    WholeServer(space.server).set_halted(f"halted {PLANT}")
    WholeServer(space.server).beat(f"work {TAG} 1", 600)

    assert text_of(page, "/").count(TAG) == 4
    assert f"1{PLANT}" in text_of(page, "/ns/default")
    for link in (f"1{PLANT}", "Write a hint"):
        text_of(page, "/ns/default/errors")
        page.locator("article", has_text=f"{PLANT}:").get_by_role("link", name=link).click()
        expect(page.locator("pre").first).to_be_visible()
        assert TAG in text_of(page)
    text_of(page, "/ns/default/templates")
    card = page.locator(f"#item-{template.id}")
    assert card.locator(".name strong").text_content() == PLANT
    assert f"0{PLANT}" in card.locator(".chip").all_text_contents()
    assert f"1{PLANT}" in text_of(page, "/ns/default/lessons")
    text_of(page, "/ns/default/dead")
    assert page.locator(".cause, bdi").all_text_contents() == [PLANT, PLANT]
    for item in (template, items_of(space, Lesson)[0]):
        assert "Delete this" in text_of(page, f"/ns/default/confirm-delete?item={item.id}")
    assert "no longer in" in text_of(page, f"/ns/default/confirm-delete?item={quote('no' + PLANT)}")
    assert TAG in text_of(page, "/ns/default/confirm-drop?letter=all")
    note = curation.add_note(space, PLANT, PLANT, PLANT)
    assert text_of(page, "/ns/default/notes").count(TAG) == 5
    assert text_of(page, f"/ns/default/edit?item={note.id}&back={quote(PLANT)}").count(TAG) == 5
    curation.delete(space, note.id)
    assert text_of(page, "/ns/default/deleted").count(TAG) == 5
    curation.resume(space)
    for tab in ("/templates", "/try"):
        text_of(page, f"/ns/default{tab}?" + "&".join(f"{key}={quote(PLANT)}" for key in ("type", "item", "page")))

    page.get_by_label("Prompt").fill(PLANT)
    page.get_by_label("Tools").fill(f"get_note bash {PLANT}")
    page.get_by_role("button", name="Show the briefing").click()
    expect(page.locator("#briefing")).to_be_visible()
    assert page.locator("textarea").input_value() == PLANT
    text_of(page)


def test_tags_stay_text_even_in_fields_that_mining_keeps_them_out_of(page, space, monkeypatch):
    teach(space)
    step = Step(PLANT, {}, "", "write", PLANT)
    template = Template(id="0" * 12, name="t", description="", task_type=PLANT, steps=[step], heading=PLANT, user=PLANT)
    lesson = Lesson(id="1" * 12, tool=PLANT, error=PLANT, advice=f"{PLANT} `{PLANT}`", kind="avoid")
    command = Fact(id="2" * 12, kind="command", text=PLANT, sources=[PLANT], last_seen="2026-01-01T00:00:00Z")
    monkeypatch.setattr(visits, "read_items", lambda *_, **__: [template, lesson, command])
    assert text_of(page, "/ns/default/templates").count(TAG) == 4
    assert text_of(page, f"/ns/default/confirm-pin?item={template.id}").count(TAG) == 3
    assert text_of(page, "/ns/default/lessons").count(TAG) == 4
    assert text_of(page, "/ns/default/commands").count(TAG) == 2
    assert text_of(page, f"/ns/default/confirm-delete?item={command.id}").count(TAG) == 1


def test_tags_in_corrections_and_briefings_stay_text(page, space, client):
    learn(space, *(corrected(f"s{number}", f"No, {PLANT}") for number in range(3)))
    curation.add_note(space, PLANT)
    client.start(PLANT)
    learn(space)
    assert text_of(page, "/ns/default").count(TAG) == 3
    page.get_by_role("button", name="Make a note").click()
    expect(page.locator("textarea")).to_have_value(f"No, {PLANT}")
    text_of(page)


def test_another_page_cannot_read_frame_or_post(browser, address, space, tmp_path):
    teach(space)
    item_id, last_event = curation.templates_of(space)[0].id, space.events.last_id()
    (tmp_path / "index.html").write_text(
        f'<iframe src="{address}/ns/default"></iframe><a href="{address}/">A link</a>'
        f'<form method="post" action="{address}/ns/default/delete"><button name="item" value="{item_id}">Go</button>'
    )
    fetched = "([url, options]) => fetch(url, options).then(answer => answer.text(), () => '')"
    post = {"method": "POST", "body": json.dumps(session("s", *RECOVERY))}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}")
            assert page.frames[1].locator(".brand").count() == 0
            assert page.evaluate(fetched, [f"{address}/metrics", {}]) == ""
            for options in ({"mode": "no-cors"}, {"headers": {"Content-Type": "application/json"}}):
                assert page.evaluate(fetched, [f"{address}{API}/settle", post | options]) == ""
            page.get_by_role("button").click()
            expect(page.get_by_text("Other web pages may not")).to_be_visible()
            page.goto(f"http://127.0.0.1:{other.server_port}")
            page.get_by_role("link").click()
            expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        finally:
            other.shutdown()
    assert (space.policy().deleted, space.events.last_id()) == (set(), last_event)
