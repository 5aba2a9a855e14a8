"""What an operator is told of an action's effects, and pages for a namespace with many users."""

import re

from tests.pipeline.harness import learn, lessons_of, run_json, settled
from tests.sessions import RECOVERY, shell
from tests.web.site import serving, teach, teach_command
from warmstart_schemas.settings import Settings
from warmstart_worker.operations import curation, effects
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.web import visits


def own_example(number):
    ran = shell(f"python tools/job_{'abcde'[number]}.py --now")
    return settled(f"s{number}", ran, prompt="Run the nightly job", user=f"user-{number}", outcome="success")


def test_a_pin_that_pushes_a_note_out_says_so_and_so_does_the_note(server, space, client):
    teach_command(space)
    (command,) = (one for one in curation.items_for(space, "") if curation.kind_of(one) == "command")
    note = curation.add_note(space, "Never edit the vendor folder by hand.")
    apply_settings(space, Settings(budget=client.preview().without([command.id]).tokens))
    assert effects.caveats(space, note) == []
    (caveat,) = effects.caveats(space, curation.pin(space, command.id))
    assert (note.id in caveat, client.preview().notes) == (True, [])
    with serving(server.url) as site:
        assert "In every briefing" not in site.get("/ns/default/notes").text


def test_a_note_for_an_unknown_tool_or_with_a_secret_is_warned_of(space):
    teach(space)

    def warnings(text, tool):
        return " ".join(effects.caveats(space, curation.add_note(space, text, tool, "refused"), text))

    assert warnings("Start it\nfirst.", "Bash") == ""
    assert "check its spelling" in warnings("Start it first.", "shell")
    assert "looked like a secret" in warnings("Use password=hunter2hunter2", "bash")


def test_a_second_pin_names_the_first_and_a_deleted_own_example_keeps_its_words(space):
    learn(space, own_example(0), own_example(1))
    first, second = (one for one in curation.templates_of(space) if one.user)
    assert effects.caveats(space, curation.pin(space, first.id)) == []
    assert first.id in effects.caveats(space, curation.pin(space, second.id))[0]
    curation.unpin(space, second.id)
    curation.delete(space, second.id)
    assert "job_b.py" in curation.deleted_items(space)[0].text


def test_an_own_lessons_approval_and_wording_are_taken_back_by_commands(server, space, client):
    def hinted():
        return [hint.advice for hint in client.hint("bash", RECOVERY[0][2], user="ada")]

    apply_settings(space, Settings(review=True))
    learn(space, *(settled(f"s{n}", *RECOVERY, user="ada") for n in range(3)))
    lesson = next(one for one in lessons_of(space) if one.brief)
    curation.approve(space, lesson.id)
    curation.edit(space, lesson.id, "Ask Bo.")
    assert hinted() == ["Ask Bo."]
    run_json("edit", lesson.id, "--mined", "--url", server.url)
    assert hinted() == [lesson.advice]
    run_json("approve", lesson.id, "--undo", "--url", server.url)
    assert hinted() == []


def test_a_page_reads_only_some_users_and_finds_any_one(server, space, monkeypatch):
    monkeypatch.setattr(visits, "_USERS_LISTED", 2)
    learn(space, *map(own_example, range(5)))
    with serving(server.url) as site:

        def owners(**query):
            return set(re.findall(r"only for <bdi>([\w-]+)", site.get("/ns/default/templates", params=query).text))

        some = owners()
        assert len(some) == 2
        other = min({f"user-{number}" for number in range(5)} - some)
        assert (owners(user=other), owners(owner=other)) == ({other}, {*some, other})
