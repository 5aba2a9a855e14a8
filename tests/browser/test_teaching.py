"""Writing, correcting and approving what agents are told, and seeing what they would get."""

from playwright.sync_api import expect

from tests.browser.using import NOUNS, press, result
from tests.pipeline.harness import learn, lessons_of, settled
from tests.sessions import tool
from tests.web.site import COMMAND, teach, teach_command
from warmstart_schemas.settings import Settings
from warmstart_worker.operations import curation
from warmstart_worker.operations.settings import apply_settings


def test_a_note_is_added_and_reworded_and_a_refusal_keeps_what_was_typed(page, space, client):
    space.open()
    page.goto("/ns/default/notes")
    page.get_by_label("A note for agents").fill("Start the database first.")
    page.get_by_label("Tool").fill("bash")
    press(page, "Add the note")
    expect(result(page)).to_contain_text("needs both")
    page.get_by_label("Error").fill("connection refused")
    press(page, "Add the note")
    expect(result(page)).to_contain_text("Added the note in namespace default")
    assert [hint.advice for hint in client.hint("bash", "psql: Connection refused")] == ["Start the database first."]

    page.get_by_label("A note for agents").fill("Never edit vendor/.")
    press(page, "Add the note")
    press(page.locator("article", has_text="Never edit"), "Edit…", "link")
    page.get_by_label("What agents are told").fill("Leave vendor/ alone.")
    press(page, "Save")
    expect(page.locator("article", has_text="In every briefing")).to_contain_text("Leave vendor/ alone.")
    assert "Leave vendor/ alone." in client.preview().text


def test_under_review_an_item_is_served_once_it_is_approved_or_reworded(page, space, client):
    apply_settings(space, Settings(review=True))
    teach(space)
    teach_command(space)
    lesson = next(one for one in lessons_of(space) if one.brief)
    assert client.preview().text == ""
    page.goto("/ns/default")
    press(page, "Start reviewing", "link")
    press(card := page.locator("article", has_text="Command from"), "Approve")
    expect(result(page)).to_contain_text("Approved the command")
    expect(card).to_have_count(0)
    assert (client.preview().commands, client.preview().lessons) == ([COMMAND], [])

    press(card := page.locator(f"#item-{lesson.id}"), "Edit…", "link")
    expect(page.get_by_label("What agents are told")).to_have_value(lesson.advice)
    page.get_by_label("What agents are told").fill("Run `make setup` first.")
    press(page, "Save")
    expect(result(page)).to_contain_text("Reworded the lesson")
    press(page, "Show it", "link")
    expect(card).to_contain_text("3 sessions")
    assert "Run `make setup` first." in client.preview().text


def test_a_pinned_template_is_served_as_shown_or_the_pin_warns(page, space, client):
    steps = [tool(f"get_{noun}") for noun in NOUNS[:10]]
    learn(space, *(settled(f"{size}-{n}", *steps[:size], task_type="desk") for size in (9, 10) for n in range(3)))
    shorter = min(curation.templates_of(space), key=lambda template: len(template.steps))
    page.goto(f"/ns/default/templates?item={shorter.id}")
    press(card := page.locator(f"#item-{shorter.id}"), "Pin")
    expect(result(page)).to_contain_text("Pinned")
    served = client.start("new", "desk").template
    assert card.locator(".steps pre").all_text_contents() == [step.label for step in served.steps]

    apply_settings(space, Settings(budget=20))
    press(card, "Unpin")
    press(card, "Pin")
    expect(result(page)).to_contain_text("does not fit the budget of 20 tokens")


def test_deleted_items_can_be_told_apart_and_get_their_pins_back(page, space):
    teach(space)
    lesson, template = lessons_of(space)[0], curation.templates_of(space)[0]
    curation.pin(space, lesson.id)
    for item in (lesson, template):
        curation.delete(space, item.id)
    page.goto("/ns/default/deleted")
    expect(page.locator(f"#item-{template.id}")).to_contain_text(template.name)
    press(page.locator("article", has_text=lesson.error), "Restore")
    press(page, "Show it", "link")
    expect(page.locator(f"#item-{lesson.id} .tag.accent")).to_have_text("pinned")
