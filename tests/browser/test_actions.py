"""Every button runs once, says what it did once, and leaves the reader where they were."""

import time

from playwright.sync_api import expect

from tests.browser.using import NOUNS, press, result, stat
from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import shell
from tests.web.site import teach
from warmstart_worker.index.dead_letters import bury, dead_letters
from warmstart_worker.index.streams import Entry
from warmstart_worker.operations import curation
from warmstart_worker.web import actions, visits

# The second click comes while the first is being carried out, and the browser shows only the second's answer.
CLICK_TWICE = "button => { button.click(); setTimeout(() => button.click(), 60) }"


def set_aside(space, count, first=0):
    space.open()
    for number in range(first, first + count):
        bury(space, Entry(f"1-{number}", {b"json": b"{"}), "invalid JSON")


def slowed(monkeypatch, module, name, meanwhile=lambda: None):
    work = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: (meanwhile(), time.sleep(0.3), work(*arguments))[-1])


def test_dropping_takes_only_this_namespaces_letters_and_only_those_that_were_shown(page, server, space):
    set_aside(space, 2)
    set_aside(billing := namespace_on(server, "billing"), 3)
    page.goto("/ns/billing/dead")
    press(page, "Drop…", "link")
    press(page, "Drop")
    press(page, "Drop all…", "link")
    expect(page.get_by_role("heading", name="Drop 2 dead letters from billing?")).to_be_visible()
    set_aside(billing, 1, first=9)
    press(page, "Drop")
    expect(result(page)).to_have_text("Dropped 2 dead letters from namespace billing.")
    assert ([letter.id for letter in dead_letters(billing)], len(dead_letters(space))) == (["1-9"], 2)


def test_a_double_click_retries_each_letter_once(page, space, monkeypatch):
    set_aside(space, 60)
    slowed(monkeypatch, actions.dead, "retry")
    page.goto("/ns/default/dead")
    page.get_by_role("button", name="Retry all").evaluate(CLICK_TWICE)
    expect(result(page)).to_have_text("Retried 60 dead letters in namespace default, and 60 failed again.")
    expect(stat(page, "Dead letters")).to_have_text("60")
    assert space.server.xinfo_stream(space.keys.events)["entries-added"] == 60


def test_a_letter_that_arrives_during_a_retry_is_not_its_failure(page, space, monkeypatch):
    teach(space)
    bury(space, space.events.span("-", "+")[0], "its worker died")
    slowed(monkeypatch, actions, "catch_up", lambda: set_aside(space, 1))
    page.goto("/ns/default/dead")
    press(page, "Retry")
    expect(result(page)).to_contain_text("processed this time")


def test_a_double_click_or_back_ends_on_no_error_page_and_a_reload_shows_no_result(page, space, monkeypatch):
    teach(space)
    slowed(monkeypatch, curation, "delete")
    page.goto("/ns/default/lessons")
    press(page, "Delete…", "link")
    page.get_by_role("button", name="Delete").evaluate(CLICK_TWICE)
    expect(result(page)).to_contain_text("Deleted the lesson from namespace default")
    page.reload()
    expect(result(page)).to_have_count(0)
    page.go_back()
    expect(result(page)).to_have_text("That item has been deleted from namespace default.")
    expect(page.locator(".tabs [aria-current]")).to_contain_text("Lessons")


def test_a_slow_double_click_does_not_undo_a_pin(address, open_page, space):
    teach(space)
    (page := open_page(address, animation_speed=0)).goto("/ns/default/templates")
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_have_css("pointer-events", "none")


def test_an_action_keeps_the_filter_the_page_and_the_place(page, space, monkeypatch):
    monkeypatch.setattr(visits, "_PAGE_SIZE", 6)
    jobs = [(noun, shell(f"python tools/{noun}.py")) for noun in NOUNS]
    learn(space, *(settled(noun, ran, prompt=noun, task_type="desk", user="ada") for noun, ran in jobs))
    page.set_viewport_size({"width": 900, "height": 500})
    page.goto("/ns/default/templates?type=desk&page=2")
    (card := page.locator("details.item").nth(4)).locator("summary").click()
    press(card, "Pin…", "link")
    press(page, "Pin for everyone")
    expect(result(page)).to_be_in_viewport()
    expect(page.locator("details.item").nth(4)).to_be_in_viewport()
    expect(page.get_by_text("Page 2 of 3")).to_be_attached()
    expect(page.locator(".pills [aria-current]")).to_contain_text("desk")
    assert page.evaluate("scrollY") > 100
