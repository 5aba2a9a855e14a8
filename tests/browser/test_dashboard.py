import json
import time
from importlib.resources import files

from playwright.sync_api import expect

from tests.browser.using import press, result, stat
from tests.pipeline.harness import learn, run, settled
from tests.sessions import READ, RECOVERY, WRITE
from tests.web.site import ADMIN_TOKEN, COMMAND, TOKENS, serving, teach, teach_command
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.limits import DAY
from warmstart_worker.index.dead_letters import bury
from warmstart_worker.index.status import read_lift, read_status
from warmstart_worker.operations import curation


def run_trial(space):
    """Served sessions all succeed, and held-out ones all fail."""
    events = []
    for arm, outcome in (("served", "success"), ("holdout", "failure")):
        for session_id in (f"{arm}-{number}" for number in range(30)):
            events += [
                BriefingServed(version=1, session_id=session_id, at=time.time(), reason=arm, arm=arm, holdout=0.5),
                settled(session_id, READ, WRITE, outcome=outcome),
            ]
    learn(space, *events)


def test_from_the_overview_to_a_template_which_is_pinned_deleted_and_restored(page, space, client):
    teach(space)
    learn(space, *(settled(f"edit-{number}", READ, WRITE) for number in range(3)))
    first, second = curation.templates_of(space)
    page.goto("/")
    expect(stat(page, "Processed")).to_have_text("6")
    assert max(bar.bounding_box()["height"] for bar in page.locator("svg.wide .bar").all()[-3:]) > 20
    press(page, "default", "link")
    page.get_by_role("link", name="Templates").click()
    expect(page.locator(".name strong")).to_have_text([first.name, second.name])

    card = page.locator(f"#item-{second.id}")
    card.locator("summary").click()
    expect(card.get_by_text(second.why)).to_be_visible()
    expect(card.locator(".steps pre")).to_have_text([step.label for step in second.steps])
    expect(card.get_by_text(second.sources[0])).to_be_visible()
    press(card, "Pin")
    expect(result(page)).to_contain_text("Pinned")
    assert client.top(second.task_type).pinned
    press(card, "Unpin")
    expect(result(page)).to_contain_text("Unpinned")
    assert not client.top(second.task_type).pinned

    press(card, "Delete…", "link")
    press(page, "Cancel", "link")
    press(card, "Delete…", "link")
    assert not space.policy().deleted
    press(page, "Delete")
    expect(result(page)).to_contain_text("Deleted")
    assert [template.id for template in curation.templates_of(space)] == [first.id]
    press(page, "Show it", "link")
    press(page, "Restore")
    press(page, "Show it", "link")
    expect(card.locator(".steps")).to_be_visible()
    assert not space.policy().deleted


def test_a_lesson_shows_its_error_dying_out_and_can_be_pinned(page, space):
    now = time.time()
    learn(space, *(settled(f"old-{n}", *RECOVERY, at=now - 3 * DAY) for n in range(3)), settled("new", READ, at=now))
    page.goto("/ns/default/lessons")
    card = page.locator("article", has_text="pip install pytz")
    assert [bar.bounding_box()["height"] > 0 for bar in card.locator(".bar").all()] == [True, False]
    press(card, "Pin")
    expect(card.get_by_text("pinned")).to_be_visible()


def test_a_command_is_pinned_deleted_and_restored(page, space, client):
    teach_command(space)
    page.goto("/ns/default")
    page.get_by_role("link", name="Commands").click()
    card = page.locator("article", has_text=COMMAND)
    card.locator("summary").click()
    expect(card.get_by_text("past-run-0")).to_be_visible()
    press(card, "Pin")
    expect(card.get_by_text("pinned")).to_be_visible()

    press(card, "Delete…", "link")
    press(page, "Cancel", "link")
    press(card, "Delete…", "link")
    expect(page.get_by_role("heading", name="Delete this command from default?")).to_be_visible()
    press(page, "Delete")
    expect(result(page)).to_contain_text("Deleted")
    assert client.preview().commands == []
    press(page, "Show it", "link")
    press(page, "Restore")
    press(page, "Show it", "link")
    expect(card).to_be_visible()
    assert client.preview().commands == [COMMAND]


def test_a_prompt_shows_the_exact_briefing_and_records_nothing(page, space, client):
    teach(space)
    expected, last_event = client.preview("code", "Fix the test"), space.events.last_id()
    page.goto("/ns/default/try")
    page.get_by_label("Prompt").fill("Fix the test")
    page.get_by_label("Task type").select_option("code")
    press(page, "Show the briefing")
    assert page.locator("#briefing").text_content() == expected.text
    page.get_by_label("Format").select_option("anthropic")
    press(page, "Show the briefing")
    expect(page.locator("#briefing")).to_contain_text("tool_use")
    assert json.loads(page.locator("#briefing").text_content()) == expected.inject([], "anthropic")
    assert "Fix" not in page.url
    assert space.events.last_id() == last_event


def test_lift_is_plotted_and_a_pause_is_resumed_from_the_overview(page, space):
    run_trial(space)
    page.goto("/ns/default/lift")
    expect(page.get_by_text("Serving helps.")).to_be_visible()
    plot = page.get_by_role("img", name="Success rate")
    assert plot.locator(".range").bounding_box()["x"] > plot.locator(".zero").bounding_box()["x"]
    assert "%" not in plot.text_content()

    curation.pause(space, "a test paused it")
    page.goto("/")
    press(page.get_by_role("alert").filter(has_text="a test paused it"), "Resume serving")
    expect(result(page)).to_contain_text("resumed in namespace default")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert not read_lift(space).paused


def test_dead_letters_are_retried_one_or_all(page, space):
    learn(space, settled("sound", READ))
    bury(space, space.events.span("-", "+")[0], "its worker died", attempts=5)
    space.server.xadd(space.keys.events, {"json": "{"})
    learn(space)
    page.goto("/ns/default/dead")
    press(page.locator("article", has_text="its worker died"), "Retry")
    expect(result(page)).to_contain_text("processed this time")
    press(page, "Retry all")
    expect(result(page)).to_contain_text("failed again")
    expect(stat(page, "Dead letters")).to_have_text("1")
    assert read_status(space).sessions == 1


def test_pages_fit_a_narrow_window_and_follow_the_colour_scheme(page, space):
    teach(space)
    teach_command(space)
    run_trial(space)
    curation.pause(space, "a test paused it")
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "/",
        *(
            f"/ns/default{tab}"
            for tab in ("", "/templates", "/review", "/lessons", "/commands", "/notes", "/lift", "/try")
        ),
    ):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(brightness) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 50


def test_the_reports_plots_can_be_read_on_a_phone(browser, tmp_path):
    run("evaluate", files("warmstart_worker.demo") / "samples.jsonl", "--html", report := tmp_path / "report.html")
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.goto(report.as_uri())
        heights = page.locator(".plot span").evaluate_all("all => all.map(one => one.getBoundingClientRect().height)")
        assert (min(heights) >= 11, page.evaluate("document.documentElement.scrollWidth")) == (True, 360)


def test_an_admin_signs_in_with_the_token_as_password(server, space, open_page):
    teach(space)
    with serving(server.url, TOKENS) as site:
        page = open_page(str(site.base_url), http_credentials={"username": "me", "password": ADMIN_TOKEN})
        page.goto("/ns/default/templates")
        press(page, "Pin")
        expect(result(page)).to_contain_text("Pinned")
