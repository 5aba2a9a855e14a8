"""Errors, corrections and what agents were told, from events to what the command prints."""

import time

import pytest
from msgspec.structs import replace

from tests.pipeline.harness import backdate, everything_stored, learn, run, run_json, settled
from tests.sessions import READ, RECOVERY, chat, session, shell, write_sessions
from tests.web.site import teach
from warmstart.formats import read_messages
from warmstart.outgoing import to_event
from warmstart.rendering import hint_text
from warmstart_schemas.events import HintServed
from warmstart_schemas.limits import DAY
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import entry_json
from warmstart_worker.index import insights as index
from warmstart_worker.index.insights import read_insights
from warmstart_worker.index.status import read_status
from warmstart_worker.kinds.insight.findings import error_words
from warmstart_worker.kinds.insight.trends import Trend, mark_of
from warmstart_worker.operations import curation
from warmstart_worker.operations.forgetting import forget_session
from warmstart_worker.operations.insights import recently_told
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rescore import rescore

QUOTA = ("run_report", {"report": "q3"}, "Error: the result exceeds the row quota")
INSTALL = shell("pnpm install")
PNPM = ("No, we use pnpm here, not npm.", "don't use npm, use pnpm", "Stop. This repo uses pnpm, never npm!")


def corrected(session_id, words, then=(INSTALL,), at=None):
    messages = chat(shell("npm install"), prompt="Add a page to the shop") + chat(*then, prompt=words, first=1)
    return to_event(replace(read_messages(messages), session_id=session_id), at or time.time())


def test_every_failed_call_is_in_one_row_and_the_costliest_is_first(space):
    missing = [("get_order", {"order_id": f"W{n}0417"}, f"Error: order W{n}0417 not found") for n in range(2)]
    others = shell("make docs", "", 2), shell("make docs | tail", "", 124), shell("pytest", "3 failed in 0.2s", 1)
    learn(space, *(settled(f"q{n}", READ, QUOTA, QUOTA, missing[n]) for n in range(2)), settled("x", *others))
    errors = read_insights(space).errors
    assert [(error_words(one), one.sessions, one.calls) for one in errors[:2]] == [
        ("run_report: the result exceeds the row quota", 2, 4),
        ("get_order: order <order_id> not found", 2, 2),
    ]
    assert {one.error for one in errors[2:]} == {
        "(failed, with no line that names an error)",
        "(stopped, as by a timeout)",
        "(tests failed)",
    }
    assert (sum(one.calls for one in errors), errors[0].sources[0].call) == (read_status(space).failed_calls, 1)


def test_errors_are_counted_over_all_sessions_though_only_the_latest_are_read(space, monkeypatch):
    now = time.time()
    learn(space, *(settled(f"s{n}", *[QUOTA] * (n > 30), READ, at=now - (40 - n) * DAY / 4) for n in range(40)))
    (whole,) = read_insights(space).errors
    monkeypatch.setattr(index, "_LATEST_SESSIONS", 5)
    learn(space)
    assert (read_insights(space).sessions, whole.mark, whole.calls) == (5, "new", 9)
    assert replace(read_insights(space).errors[0], trend=None) == replace(whole, trend=None)


@pytest.mark.parametrize(
    ("met", "earlier", "days", "mark"),
    [
        ([0, 0, 0, 0, 4, 5], 0, 6, "new"),
        ([0, 0, 0, 0, 4, 5], 1, 6, "back"),
        ([5, 0, 0, 0, 4, 5], 0, 6, "back"),
        ([1, 0, 1, 0, 0, 1], 0, 6, ""),
        ([0, 0, 0, 0, 0, 1], 0, 6, ""),
        ([0, 0, 9, 9, 9, 9], 0, 30, ""),
        ([0, 0, 0, 0, 4, 5], 0, 0.001, ""),
    ],
)
def test_an_error_is_new_or_back_only_after_an_absence_that_luck_does_not_explain(met, earlier, days, mark):
    assert mark_of(Trend(0, days * DAY, [20] * 6, met), sum(met) + earlier) == mark


def test_one_correction_in_many_wordings_is_one_row_and_reaches_no_agent(space):
    comments = "No, don't add comments", "Stop, no comments please", "I said never to go adding comments to the code"
    said = [*PNPM, *comments, "No, use uv, not pip"]
    farewells = (corrected(f"bye{n}", "No, that's all I needed. Thanks!", then=()) for n in range(3))
    learn(space, *(corrected(f"s{n}", words) for n, words in enumerate(said)), *farewells)
    assert {frozenset(one.wordings) for one in read_insights(space).corrections} == {
        frozenset(PNPM),
        frozenset(comments),
    }
    view = b"".join(map(unpacked, space.server.hvals(space.keys.view)))
    assert b"pnpm install" in view
    assert b"never npm" not in view


def unpacked(value):
    return entry_json({b"zstd": value}) if value.startswith(b"\x28\xb5\x2f\xfd") else value


def test_a_correction_goes_with_its_session_or_with_the_retention(space):
    backdate(space, 40, corrected("old", "No, use bun, never yarn", at=time.time() - 40 * DAY))
    learn(space, *(corrected(f"s{n}", words) for n, words in enumerate(PNPM)))
    assert all(words in everything_stored(space.server) for words in (b"never npm", b"never yarn"))
    forget_session(space, "s2")
    assert b"never npm" not in everything_stored(space.server)
    with maintenance(space) as turn:
        rescore(space, turn)
    assert b"never yarn" not in everything_stored(space.server)


def test_what_agents_were_told_is_shown_word_for_word_or_said_to_have_changed(space, client):
    teach(space)
    short, long = (curation.add_note(space, text) for text in ("Be brief.", "Mind the vendor folder. " * 30))
    apply_settings(space, Settings(budget=200))
    briefing = client.start("new", "code", "Fix the failing test")
    hints = client.hint("bash", RECOVERY[0][2], "new")
    learn(space)
    hint, told = recently_told(space, 5)
    assert (hint.kind, hint.text, hint.is_exact) == ("hint", hint_text(hints), True)
    assert (told.session_id, told.text, told.is_exact, long.text in told.left_out) == ("new", briefing.text, True, True)
    curation.edit(space, short.id, "Be thorough.")
    assert [one.is_exact for one in recently_told(space, 5)] == [True, False]
    forget_session(space, "new")
    learn(space, HintServed(version=1, session_id="old", at=time.time() - 40 * DAY, lesson_ids=(hints[0].id,)))
    assert recently_told(space, 5) == []


def test_the_command_and_the_report_show_them(server, space, tmp_path):
    learn(space, settled("s", QUOTA, QUOTA))
    found = run_json("insights", "--url", server.url)
    assert [found["errors"][0][name] for name in ("tool", "sessions", "calls", "tokens")] == ["run_report", 1, 2, 400]
    assert (found["contrasts"], found["corrections"], found["told"]) == ([], [], [])
    assert "exceeds the row quota" in run("insights", "--url", server.url).stdout
    run("evaluate", write_sessions(tmp_path / "s.jsonl", [session("s", QUOTA)]), "--html", page := tmp_path / "r.html")
    assert "exceeds the row quota" in page.read_text()
