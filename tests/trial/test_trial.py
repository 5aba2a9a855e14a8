"""The harness, on a toy world that needs nothing fetched."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.trial import __main__ as trial
from benchmarks.trial import briefings, folders, report, worlds
from benchmarks.trial.answers import answer_faults
from benchmarks.trial.episode import MAX_RESULT_CHARS, Episode
from benchmarks.trial.world import Call, TrialError, load_world, world_names

TOY = """
from benchmarks.trial.answers import ANSWER, answer_faults
from benchmarks.trial.material import commit_all
from benchmarks.trial.shell import BASH, commands
from benchmarks.trial.world import Task, Tool, World

def fetch(material):
    (material / "source").mkdir()
    (material / "source/AGENTS.md").write_text("Mind the gap.")
    (material / "source/double.py").write_text("import sys; print(2 * int(sys.argv[1]))")
    commit_all(material / "source", "toy")

def task(number, correction=""):
    def steps(answer):
        return [*commands("doubler", f"python3 double.py {number}"), ("answer", {"answer": str(answer)})]
    def faults(place, calls):
        return answer_faults(calls, 2 * number)
    return Task(f"Double {number}.", faults, lambda _: steps(2 * number), lambda _: steps(number), correction)

ADD = Tool("add", "Add.", {"a": "integer", "b": "integer?"}, lambda place, a, b=0: str(a + b))
WORLD = World("A toy.", fetch, [BASH, ADD, ANSWER], [task(1, "Twice!"), task(2), task(3)], [task(4), task(5)])
"""
PYTHON = Path(sys.executable)


@pytest.fixture
def root(tmp_path, monkeypatch):
    # The tool is another process, so it is given a copy of the harness that has the toy world.
    checkout = tmp_path / "checkout"
    copy = checkout / "benchmarks/trial"
    shutil.copytree(Path(trial.__file__).parent, copy)
    (copy / "worlds/toy.py").write_text(TOY)
    monkeypatch.setattr(folders, "_CHECKOUT", checkout)
    monkeypatch.setattr(worlds, "__path__", [str(copy / "worlds")])
    return tmp_path / "a trial"


def call(root, name, tool, text):
    return subprocess.run([root / name / "tool", tool], input=text, capture_output=True, text=True)


def solve(root, arm):
    for task in trial.prepare(root, "toy", arm, "", PYTHON):
        episode = Episode.load(root, task.parent.name)
        folders.play(episode, episode.task.solution(episode.place))


def test_the_tool_performs_and_logs_calls(root):
    trial.prepare(root, "toy", "none", "", PYTHON)
    assert call(root, "toy-none-1", "bash", 'touch new; echo "$PWD"\n').stdout == f"{root}/toy-none-1/work\n"
    assert not (root / "toy-none-2/work/new").exists()
    assert call(root, "toy-none-1", "bash", "echo no; exit 3").stdout == "[error] Exit code 3\nno\n"
    assert call(root, "toy-none-1", "add", '{"a": 1, "b": 2}').stdout == "3\n"
    assert "Missing required argument: a" in call(root, "toy-none-1", "add", "{}").stdout
    assert len(call(root, "toy-none-1", "bash", "seq 100000").stdout) < MAX_RESULT_CHARS + 50
    assert "JSON" in call(root, "toy-none-1", "add", "1 2").stderr
    assert "bash, add, answer" in call(root, "toy-none-1", "nothing", "").stderr
    calls = Episode.load(root, "toy-none-1").calls()
    assert [logged.is_error for logged in calls] == [False, True, False, True, False]
    assert (calls[2].tool, calls[2].arguments, calls[2].result) == ("add", {"a": 1, "b": 2}, "3")


def test_arms_differ_only_in_the_briefing_and_folders_give_nothing_away(root):
    folders.fetch(root, "toy")
    plain = folders.make(Episode(root, "toy", "none", 1)).read_text()
    briefed = folders.make(Episode(root, "toy", "wrong", 1, briefing="Try this.")).read_text()
    assert "Mind the gap." in plain
    assert briefed == plain.replace("toy-none-1", "toy-own2-1").replace("Double 4.", "Try this.\n\nDouble 4.")
    for text in (briefed, (root / "toy-own2-1/tool").read_text()):
        assert not any(word in text for word in ("wrong", ".records", "benchmarks"))


def test_the_user_corrects_a_wrong_answer_once_and_the_session_holds_it(root):
    trial.prepare(root, "toy", "learn", "", PYTHON)
    assert "The user replies: Twice!" in call(root, "toy-learn-1", "answer", "1").stdout
    assert call(root, "toy-learn-1", "answer", "3").stdout == "Sent.\n"
    episode = Episode.load(root, "toy-learn-1")
    assert briefings.session(episode, "ann")["outcome"] == "failure"
    call(root, "toy-learn-1", "answer", "2")
    session = briefings.session(episode, "ann")
    assert session["outcome"] == "success"
    assert [m["content"] for m in session["messages"] if m["role"] == "user"] == ["Double 1.", "Twice!"]


def test_an_agent_command_is_run_and_reported_against_its_control(root, capsys, monkeypatch):
    solve(root, "none")
    monkeypatch.setattr(trial, "briefings", lambda *_: ["x" * 400, ""])
    trial.main(["run", "toy", "own", "--dir", str(root), "--agent", 'echo 8 | "$(dirname {task})/tool" answer'])
    trial.prepare(root, "toy", "shared", "", PYTHON)
    assert not (root / "toy-own-2").exists()
    capsys.readouterr()
    trial.main(["report", "--json", "--dir", str(root)])
    none, own, shared = json.loads(capsys.readouterr().out)
    assert (none["episodes"], none["calls"], none["solved"], none["calls_change"]) == (2, 3, 2, None)
    assert (own["episodes"], own["calls"], own["solved"], own["reused"]) == (2, 2, 2, 1)
    assert own["calls_change"] == pytest.approx(-1 / 3)
    assert report.tokens(Episode.load(root, "toy-own-1")) == (400 + len("8") + len("Sent.")) / 4
    assert (shared["episodes"], shared["unplayed"]) == (1, 1)


def test_a_played_episode_is_kept_and_one_that_strays_is_named(root):
    trial.prepare(root, "toy", "none", "", PYTHON)
    call(root, "toy-none-1", "bash", "cat ../../toy-none-2/TASK.md")
    assert trial.prepare(root, "toy", "none", "", PYTHON) == [root / "toy-none-2/TASK.md"]
    assert "toy-none-1 strayed" in report.table(report.rows(root))


def test_briefings_come_from_the_product_once_learning_is_played(root):
    with pytest.raises(TrialError, match="toy-learn-1"):
        trial.prepare(root, "toy", "baseline", "", PYTHON)
    solve(root, "learn")
    assert all("doubler" in text for text in briefings.briefings(root, "toy", "baseline", PYTHON))


def test_check_passes_sound_graders_and_catches_a_lax_one(root, monkeypatch):
    assert trial.check(root, "toy") == []
    monkeypatch.setattr("benchmarks.trial.worlds.toy.answer_faults", lambda *_: [])
    assert "Graded wrongly: nothing" in trial.check(root, "toy")[0]


@pytest.mark.parametrize(
    ("given", "expected", "is_right"),
    [("1,234.", 1234, True), ("'B, a'", "a b", True), ("12 or 13", 12, False), ("1.2", 12, False)],
)
def test_answers_are_compared_by_their_words(given, expected, is_right):
    assert (answer_faults([Call("answer", {"answer": given}, "", False, 0)], expected) == []) == is_right


@pytest.mark.parametrize("name", world_names())
def test_a_world_asks_six_tasks_and_learns_from_at_least_six_others(name):
    world = load_world(name)
    assert len(world.learn) >= len(world.asked) == 6
    assert len({task.prompt for task in (*world.learn, *world.asked)}) == len(world.learn) + 6
