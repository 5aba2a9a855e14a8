import os

import msgspec
import pytest

from tests.sessions import READ, RECOVERY, chat, session, shell, write_sessions
from warmstart.rendering import estimate_tokens
from warmstart.rendering.budget import text_frame_tokens
from warmstart_schemas.settings import Settings
from warmstart_worker import servers
from warmstart_worker.cli.evaluating import replay_files
from warmstart_worker.evaluation.report import Errors
from warmstart_worker.operations.settings import read_settings


@pytest.fixture
def replay(tmp_path):
    return lambda sessions, **settings: replay_files(
        [write_sessions(tmp_path / "fleet.jsonl", sessions)], Settings(**settings)
    )


def stumbling(count, **fields):
    return [session(f"s{number}", *RECOVERY, **fields) for number in range(count)]


@pytest.mark.parametrize("kind", ["real", "fakeredis"])
def test_only_failures_after_the_third_session_are_covered(replay, monkeypatch, kind):
    if kind == "fakeredis":
        monkeypatch.setattr(servers, "server_program", lambda: None)

    report = replay(stumbling(4))

    assert [point.covered for point in report.curve] == [0, 0, 0, 1]
    assert (report.coverage.by_briefing.calls, report.coverage.uncovered.calls) == (1, 3)
    assert report.coverage.by_briefing.tokens > estimate_tokens(RECOVERY[0][2])
    assert report.coverage.detours.calls == 1  # the install, but not the retry, which had to be made anyway
    assert (report.injected.briefings, report.injected.hints) == (1, 1)
    assert any("pip install" in one.text and one.calls_saved for one in report.decision.items)


def test_a_users_own_lesson_counts_as_a_hint_for_them(replay):
    others = [session(f"other{number}", shell("ls"), user=f"user{number}") for number in range(3)]

    report = replay([*others, *stumbling(4, user="ada")], budget=0)

    assert report.coverage.by_hint_only.calls == 1


def test_with_no_budget_for_briefings_only_hints_cover(replay):
    report = replay(stumbling(4), budget=0)

    assert (report.coverage.by_briefing.calls, report.coverage.by_hint_only.calls) == (0, 1)
    assert report.injected.briefing_tokens == 0 < report.injected.hint_tokens


LONG_READ = ("read_file", {"path": "Makefile"}, "all: build\n" * 400)
FAILURE, FIX, SUCCESS = RECOVERY


@pytest.mark.parametrize(
    ("calls", "settings", "recommended", "kinds"),
    [
        ((LONG_READ, *RECOVERY), {"review": True}, "briefings", {"lessons"}),
        ((LONG_READ, shell("make test")), {}, "briefings", {"commands"}),
        ((FAILURE, LONG_READ, FIX, SUCCESS), {"budget": 0}, "hints", {"hints"}),
        ((READ, shell("make test")), {}, "examples", set()),
    ],
)
def test_it_recommends_the_kinds_that_pay_with_a_setting_that_applies(
    replay, tmp_path, calls, settings, recommended, kinds
):
    decision = replay([session(f"s{number}", *calls) for number in range(6)], **settings).decision

    (file := tmp_path / "settings.toml").write_text(decision.setting)
    assert (decision.recommendation, set(read_settings(file).kinds)) == (recommended, {*kinds, "templates", "notes"})
    if kinds:
        best = decision.items[0]
        assert (best.kind in kinds, best.served, best.calls_saved) == (True, 3, 3)
        assert best.net == pytest.approx(3 * decision.call_tokens - best.tokens, abs=3)


def test_the_accounts_add_up_to_what_was_injected(replay):
    report = replay([session(f"s{number}", *RECOVERY, shell("make test")) for number in range(6)])
    charged = {kind: account.tokens for kind, account in report.decision.kinds.items()}
    assert charged.pop("hints") == report.injected.hint_tokens
    frames = report.injected.briefings * text_frame_tokens()
    assert sum(charged.values()) + report.examples.tokens + frames == pytest.approx(
        report.injected.briefing_tokens, 0.05
    )


def test_sessions_go_by_their_own_times(replay):
    latest = session("clean", READ, at=1_700_000_900)
    report = replay([latest, *stumbling(2, at=1_700_000_000)])
    assert [point.failed for point in report.curve] == [1, 2, 2]


def test_without_times_they_go_in_input_order_whatever_the_files_times(tmp_path):
    first = write_sessions(tmp_path / "first.jsonl", [session("clean", READ)])
    second = write_sessions(tmp_path / "second.jsonl", stumbling(1))
    os.utime(second, (1_600_000_000, 1_600_000_000))

    assert [point.failed for point in replay_files([first, second], Settings()).curve] == [0, 1]


def test_a_session_that_grows_counts_once_and_does_not_teach_itself(replay):
    report = replay([*stumbling(3), session("s2", *RECOVERY, *RECOVERY)])

    assert (report.sessions, report.all_calls.calls) == (3, 12)
    assert (report.coverage.failed, report.coverage.covered) == (4, 0)


@pytest.mark.parametrize("child_first", [True, False])
def test_a_parent_and_its_subagent_are_not_credited_for_each_other(replay, child_first):
    child = {"session_id": "child", "parent_id": "parent", "messages": chat(*RECOVERY, first=10)}
    pair = [child, session("parent", *RECOVERY)]

    report = replay([*stumbling(2), *(pair if child_first else reversed(pair))])

    assert (report.related, report.coverage.failed, report.coverage.covered) == (1, 4, 0)


def test_a_fork_that_names_no_parent_is_known_by_its_first_call_and_its_copies_count_once(replay):
    long_ids = 8_301_749_265_018_374  # as varied as a random id, which a counter is not
    original = {"session_id": "original", "messages": chat(*RECOVERY, first=long_ids)}
    fork = {"session_id": "fork", "messages": chat(*RECOVERY, READ, first=long_ids)}

    report = replay([*stumbling(2), original, fork])

    assert (report.related, report.all_calls.calls) == (1, 10)
    assert (report.coverage.failed, report.coverage.covered) == (3, 0)


def test_examples_are_counted_and_are_no_charge_on_lessons(replay):
    patch = ("write_file", {"path": "src/app.py", "content": "total = price * count\n" * 60}, "written")
    sessions = [session(f"s{number}", *RECOVERY, patch, user=f"u{number % 3}") for number in range(6)]

    report, without = replay(sessions), replay(sessions, kinds=("lessons", "commands", "hints"))

    assert (report.examples.sessions, without.examples.sessions) == (3, 0)
    assert report.examples.tokens > report.decision.kinds["lessons"].tokens
    assert report.decision.briefings_net >= without.decision.briefings_net
    assert '"lessons"' in report.decision.setting


def test_errors_are_split_at_the_thirtieth_turn_for_each_task_type(replay):
    passing, failing = shell("pytest"), shell("pytest", "1 failed", 1)
    report = replay([session("long", *[passing] * 29, failing, failing, passing), session("short", READ)])

    assert msgspec.structs.astuple(report.errors["code"]) == (Errors(1, 30, 1), Errors(1, 2, 1))
    assert msgspec.structs.astuple(report.errors["file"]) == (Errors(1, 1, 0), Errors())


def test_a_long_replay_refreshes_less_and_less_often(replay):
    report = replay([session(f"s{number}", READ) for number in range(120)])
    assert report.sessions == 120
    assert 50 < report.refreshes < 85
