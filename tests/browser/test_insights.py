"""From a row of the front page, through each action, to what the next agent receives."""

from playwright.sync_api import expect

from tests.browser.using import press, result
from tests.insights.test_findings import PNPM, QUOTA, corrected
from tests.pipeline.harness import learn, lessons_of, settled
from tests.sessions import READ, WRITE, shell
from tests.web.site import COMMAND, teach, teach_command
from warmstart_schemas.settings import Settings
from warmstart_worker.operations import curation
from warmstart_worker.operations.settings import apply_settings


def test_an_error_opens_its_session_and_gets_a_hint_that_is_tried_first(page, space, client):
    learn(space, settled("report", *[READ] * 9, QUOTA, WRITE, prompt="Run the quarterly report"))
    page.goto("/")
    expect(page.get_by_text("exceeds the row quota")).to_be_visible()
    press(page, "Insights", "link")
    press(page, "report", "link")
    expect(page.locator("#marked")).to_contain_text(QUOTA[2])
    expect(page.locator(".call strong")).to_have_text([READ[0]] * 3 + [QUOTA[0], WRITE[0]])
    expect(page.locator(".turn")).to_contain_text("Run the quarterly report")
    page.go_back()

    press(page, "Write a hint…", "link")
    page.get_by_label("What the agent should do").fill("Ask for one month at a time.")
    press(page, "Try it")
    expect(page.locator("#given")).to_contain_text("one month at a time")
    assert client.hint(QUOTA[0], QUOTA[2]) == []
    press(page, "Add the hint")
    expect(result(page)).to_contain_text("when a call meets its error")
    expect(page.locator(".answer")).to_contain_text("Agents are told: Ask for one month at a time.")
    assert [hint.advice for hint in client.hint(QUOTA[0], QUOTA[2], "next")] == ["Ask for one month at a time."]
    learn(space)
    page.reload()
    expect(page.locator(".told pre")).to_contain_text("one month at a time")


def test_a_correction_becomes_a_note(page, space, client):
    learn(space, *(corrected(f"s{n}", words) for n, words in enumerate(PNPM)))
    assert client.preview().notes == []
    page.goto("/ns/default")
    press(page, "Make a note…")
    assert (said := page.get_by_label("A note for agents").input_value()) in PNPM
    press(page, "Add the note")
    expect(result(page)).to_contain_text("in every briefing")
    assert client.preview().notes == [said]


def test_a_fix_that_waits_is_approved_taken_back_and_refused(page, space, client):
    def hinted():
        return " ".join(hint.advice for hint in client.hint("bash", failed[2]))

    failed = shell("npm install", "npm error ERESOLVE unable to resolve dependency tree", 1)
    learn(space, *(settled(f"s{n}", failed, shell("npm install --legacy-peer-deps")) for n in range(3)))
    assert "legacy" not in hinted()
    page.goto("/ns/default")
    expect(page.locator(".banner.warn")).to_contain_text("at a cost of 3 calls and 600 tokens")
    press(fix := page.locator(".answer", has_text="--legacy-peer-deps"), "Approve")
    expect(result(page).locator("pre")).to_contain_text("--legacy-peer-deps")
    assert "--legacy-peer-deps" in hinted()
    page.goto("/ns/default/review?kind=approved")
    press(page, "Take approval back")
    expect(result(page)).to_contain_text("No agent gets it")
    assert "legacy" not in hinted()
    page.goto("/ns/default")
    press(fix, "Refuse…", "link")
    press(page, "Delete")
    expect(result(page)).to_contain_text("Deleted the lesson")
    expect(fix).to_have_count(0)
    assert "legacy" not in hinted()


def test_review_is_filtered_and_ticked_items_are_decided_together(page, space, client):
    apply_settings(space, Settings(review=True))
    teach(space)
    teach_command(space)
    page.goto("/ns/default/review")
    expect(page.locator("article").first).to_contain_text("Lesson from 3 sessions")
    page.locator(".pills").get_by_text("templates").click()
    press(page, "Tick all on this page", "link")
    press(page, "Refuse those ticked")
    expect(result(page)).to_contain_text("Refused")
    page.locator(".pills").get_by_text("all waiting").click()
    page.locator("article", has_text=COMMAND).get_by_label("Tick").check()
    press(page, "Approve those ticked")
    expect(result(page)).to_contain_text("Approved 1 item")
    assert (client.preview().item_ids[1:], client.preview().commands, client.top()) == ([], [COMMAND], None)


def test_a_longer_wording_stays_in_briefings_overwrites_nobodys_and_can_be_undone(page, space, client):
    teach(space)
    lesson, longer = next(one for one in lessons_of(space) if one.brief), "Install it from the mirror. " * 30
    mined = client.preview().text
    page.goto(f"/ns/default/edit?item={lesson.id}")
    curation.edit(space, lesson.id, "Ask the platform team.")
    page.get_by_label("What agents are told").fill(longer)
    press(page, "Save")
    expect(page.locator("form q")).to_have_text("Ask the platform team.")
    assert "Ask the platform team." in client.preview().text
    press(page, "Save")
    expect(result(page)).to_contain_text("Reworded the lesson")
    assert longer.strip() in client.preview().text
    press(page, "Restore mined words")
    expect(result(page)).to_contain_text("Restored the mined words")
    assert client.preview().text == mined


def test_pinning_someones_own_example_asks_first_and_gives_it_to_everyone(page, space, client):
    prompt, ran = "Add a Finnish locale to the shop", "python tools/add_locale.py --locale fi"
    learn(space, settled("hers", shell(ran), prompt=prompt, user="ada", outcome="success"))
    page.goto("/ns/default/try")
    page.get_by_label("Prompt").fill(prompt)
    page.get_by_label("User").fill("ada")
    press(page, "Show the briefing")
    expect(page.locator("#briefing")).to_contain_text(ran)
    page.locator("section").get_by_role("link").click()
    press(page.locator("details.item", has_text="only for ada"), "Pin…", "link")
    expect(page.get_by_role("heading", name="Give this example to everyone")).to_be_visible()
    assert ran not in client.preview(prompt=prompt, user="bo").text
    press(page, "Pin for everyone")
    expect(result(page)).to_contain_text("everyone's sessions")
    assert ran in client.preview(prompt=prompt, user="bo").text
