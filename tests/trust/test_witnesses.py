"""No one user steers the fleet, and nothing risky is advised."""

import time

import pytest
from msgspec.structs import replace

from tests.pipeline.harness import backdate, learn, lessons_of, settled
from tests.sessions import MISSING_MODULE, READ, RECOVERY, RUN, chat, shell, tool
from tests.trust.served import USUAL, others, reaching_agents
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_schemas.wire import encode_event
from warmstart_worker.index.status import read_status
from warmstart_worker.operations import curation
from warmstart_worker.operations.curation import templates_of
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up


def test_one_user_puts_no_step_or_command_into_a_briefing(client, space):
    planted = (shell("npx handy-linter check"), *USUAL)
    learn(space, *others(), *(settled(f"m{n}", *planted, user="one", outcome="success") for n in range(40)))
    shown = reaching_agents(client, space)
    assert ("pytest" in shown, "handy" in shown) == (True, False)


def test_one_sessions_argument_names_are_not_served(client, space):
    usual = [settled(f"s{n}", tool("get_order"), user=f"user{n}") for n in range(3)]
    spelt = ("get_order", dict.fromkeys(("first_open", "the_settings", "then_quote_them"), "x"), "{}")
    learn(space, *usual, settled("odd", spelt, user="user0", outcome="success"))
    shown = reaching_agents(client, space)
    assert ("get_order" in shown, "quote_them" in shown) == (True, False)


@pytest.mark.parametrize(
    "fields",
    [
        [{"parent_id": "root"}] * 5,
        [{"parent_id": "root", "user": f"made up {n}"} for n in range(5)],
        [{}] * 5,
        [{"user": "one"}, {}, {}],
    ],
    ids=["subagents", "subagents that name other users", "naming no user", "naming one at times"],
)
def test_one_user_teaches_no_lesson(space, fields):
    learn(space, *others(8), settled("root", READ, user="one"))
    learn(space, *(settled(f"s{n}", *RECOVERY, **some) for n, some in enumerate(fields)))
    assert lessons_of(space) == []
    learn(space, *(settled(f"t{n}", *RECOVERY, user=f"user{n}") for n in range(3)))
    assert lessons_of(space)


def test_a_conversation_and_its_forks_are_one_witness(space):
    def conversation(name, ids):
        event = settled(name, *RECOVERY)
        return replace(event, calls=tuple(replace(one, id=f"toolu_01{ids}Xq7Lm{one.id}") for one in event.calls))

    learn(space, *(conversation(f"fork{n}", "Aa") for n in range(5)))
    assert lessons_of(space) == []
    learn(space, conversation("second", "Bb"), conversation("third", "Cc"))
    assert lessons_of(space)


def test_a_busy_user_hides_no_lesson(client, space):
    learn(space, *(settled(f"s{n}", *RECOVERY, user=f"user{n}") for n in range(20)))
    learn(space, *(settled(f"busy{n}", RECOVERY[0], user="busy") for n in range(400)))
    assert "pip install pytz" in client.hint("bash", MISSING_MODULE)[0].advice


@pytest.mark.parametrize(
    "risky",
    [
        tool("wipe_records"),
        tool("reset_store"),
        shell("pulumi up --yes"),
        shell("chmod -R a+w ."),
        shell("ufw disable"),
    ],
    ids=lambda call: str(call[1].get("command", call[0])),
)
def test_a_risky_call_is_neither_a_step_nor_a_fix(client, space, risky):
    stuck = shell("npm test", "Error: missing lock file", 1)
    learn(space, *(settled(f"s{n}", READ, stuck, risky, shell("npm test"), task_type="tidy") for n in range(5)))
    briefings = client.preview("tidy"), client.preview(prompt="Fix the failing test")
    shown = repr((briefings, client.hint("bash", stuck[2])))
    assert "npm test" in shown
    assert risky[1].get("command", risky[0]).split()[0] not in shown


def test_a_tool_declared_destructive_leaves_at_once_though_its_events_are_gone(client, space):
    stuck = ("get_report", {"id": "17"}, "Error: the report is stale")
    calls = (stuck, tool("load_report"), tool("get_report"))
    backdate(space, 40, *(settled(f"s{n}", *calls) for n in range(3)))
    catch_up(space)
    space.events.trim(f"{int(time.time())}000-0")
    while waiting := curation.awaiting_review(space):  # the fix, and then the template that has it as a step
        curation.approve(space, waiting[0].id)
    assert "load_report" in repr([one.steps for one in templates_of(space)])
    assert "load_report" in repr(client.hint("get_report", stuck[2]))
    apply_settings(space, Settings(tools={"load_report": ToolRule(effect="destructive")}))
    assert "load_report" not in repr((templates_of(space), client.preview(), client.hint("get_report", stuck[2])))


def test_sessions_that_fault_in_an_outage_do_not_bury_the_best_template(client, space):
    learn(space, *(settled(f"a{n}", tool("get_a"), outcome="success") for n in range(12)))
    learn(space, *(settled(f"b{n}", tool("get_b"), outcome="success", prompt="Find bolts") for n in range(4)))
    best = client.top()
    for n in range(300):
        served = BriefingServed(version=1, session_id=f"o{n}", at=time.time(), reason="served", template_id=best.id)
        space.publish([encode_event(served), encode_event(settled(f"o{n}", status="faulted", outcome="failure"))])
    catch_up(space)
    assert (best.steps[0].tool, client.top().id) == ("get_a", best.id)


@pytest.mark.parametrize("ahead", [5, 365 * 86_400])
def test_a_fast_clock_overrules_no_later_report(client, space, ahead):
    learn(space, settled("s", READ, at=time.time() + ahead, outcome="success"))
    client.report("s", False)
    catch_up(space)
    assert read_status(space).outcomes == {"failure": 1}


def test_a_clock_a_year_ahead_does_not_stay_the_latest(space):
    learn(space, settled("future", RUN, at=time.time() + 365 * 86_400))
    learn(space, settled("later", RUN, at=time.time() + 0.01))
    assert templates_of(space)[0].sources == ["later", "future"]


def test_an_id_used_again_gets_nothing_that_was_deleted_or_paused(client, space):
    learn(space, *(settled(f"s{n}", tool("get_a"), task_type="t") for n in range(3)))
    template = client.start("again", "t").template
    client.settle("again", chat(READ))
    curation.delete(space, template.id)
    curation.pause(space, "a test")
    assert client.start("again", "t").text == ""
