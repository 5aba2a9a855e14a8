"""Each user turn keeps its place among the calls, and each call its folder, from the reader to the worker."""

import random

import pytest
from msgspec.structs import replace

from tests.formats.samples import (
    PROMPT,
    SAMPLES,
    answer,
    ask,
    claude_row,
    codex_item,
    codex_row,
    function_items,
    tool_use,
    user,
)
from tests.spans import agent_run, export
from warmstart.folders import relative_to
from warmstart.formats import read_messages
from warmstart.outgoing import scrub, to_event
from warmstart.rendering.labels import EXAMPLE_OPENING, EXAMPLE_RESULT
from warmstart.transport.event_pieces import encoded_pieces, unsent
from warmstart_schemas.wire import PACKED_FIELD, decode_event
from warmstart_worker.session.union import turns_of, union_of

RUNS_FIX = "<command-message>fix is running</command-message>\n<command-name>/fix</command-name>"


def chat(script):
    """A word that starts with `#` is a call, and any other a user turn."""
    steps = ([ask(word), answer(word, "done")] if word[0] == "#" else [user(word)] for word in script.split())
    return [message for step in steps for message in step]


def event_of(messages, at=1, **fields):
    return to_event(replace(read_messages(messages), session_id="s", **fields), at)


def placed(session):
    return list(zip(session.turn_positions, session.user_turns, strict=True))


def heard(events):
    return turns_of(events, union_of(events))


def published(scripts):
    cursor, events = b"", []
    for at, script in enumerate(scripts):
        delta, marks = unsent(event_of(chat(script), at), cursor)
        cursor += marks
        events += [decode_event({PACKED_FIELD: payload}) for payload in encoded_pieces(delta)]
    return events


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_places_its_prompt(name):
    assert placed(read_messages(SAMPLES[name][0])) == [(0, PROMPT)]


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        (["go #a", "go #a yes #b", "go #a yes #b yes"], "0go 1yes 2yes"),
        (["go yes", "go yes yes", "go yes yes #a"], "0go 0yes 0yes"),
        (["go #a #b yes #c", "go #b yes #c #d"], "0go 2yes"),
        (["go #a #b yes #c", "yes #c stop", "yes #c stop #d"], "0go 2yes 3stop"),
        (["go #a #b yes #c", "go yes #d"], "0go 2yes"),
        (["go #a #b", "next", "next #c"], "0go 2next"),
        (["go #a yes #b #c", "#c", "#c yes #d"], "0go 1yes 3yes"),
        (["go #a this #b", "go #a that #c"], "0go 1this 2that"),
    ],
)
def test_turns_survive_growth_and_compaction(scripts, expected):
    expected = [(int(turn[0]), turn[1:]) for turn in expected.split()]
    assert heard(published(scripts)) == expected
    assert heard([event_of(chat(script), at) for at, script in enumerate(scripts)]) == expected


@pytest.mark.parametrize("seed", range(15))
def test_any_order_or_repetition_of_events_gives_the_same_turns(seed):
    chance = random.Random(seed)
    words = [chance.choice(["yes", "no", f"#{n}", f"#{n}"]) for n in range(chance.choice([12, 260]))]
    ends = [*sorted(chance.sample(range(1, len(words)), 4)), len(words)]
    whole = event_of(chat(" ".join(words)), 9)
    events = published([" ".join(words[:end]) for end in ends])
    assert heard(events) == placed(whole)
    events += [*chance.choices(events, k=3), whole]
    chance.shuffle(events)
    assert heard(events) == placed(whole)


def test_turns_stored_without_places_are_not_doubled():
    new = event_of(chat("go #a yes #b yes #c"), 2)
    old = replace(new, at=1, user_turns=("go", "yes"), turn_positions=())
    assert heard([old]) == [(None, "go"), (None, "yes")]
    for events in ([old, new], [old, replace(new, calls=())], [replace(old, at=3), new]):
        assert heard(events) == placed(new)


def test_nothing_is_sent_twice():
    event = event_of(chat("go #a yes yes"))
    delta, marks = unsent(event, unsent(event, b"")[1])
    assert (delta.calls, delta.user_turns, delta.turn_positions, marks) == ((), (), (), b"")


def test_an_injected_example_takes_no_place():
    event = event_of([user(EXAMPLE_OPENING), ask("x"), answer("x", EXAMPLE_RESULT), *chat("go #a yes #b")])
    assert placed(event) == [(0, "go"), (1, "yes")]
    assert scrub(event) == event


def test_a_resumed_session_keeps_its_places():
    rows = [claude_row("user", "go"), claude_row("assistant", [tool_use("a")]), claude_row("user", "go", sessionId="2")]
    assert placed(read_messages(rows)) == [(0, "go"), (1, "go")]


def test_a_traces_turns_are_placed_and_may_repeat():
    step = ("bash", {"command": "ls"}, "done")
    spans = agent_run("one", step, step, on_all={"session.id": "s"})
    later = agent_run("two", step, on_all={"session.id": "s"})
    later = [one | {key: str(int(one[key]) + 10**11) for key in one if key.endswith("Nano")} for one in later]
    assert placed(read_messages([export(*spans, *later)])) == [(0, "Fix it"), (2, "Fix it")]


@pytest.mark.parametrize(
    ("fields", "is_typed"),
    [
        ({}, True),
        ({"commandMode": "prompt", "origin": {"kind": "human"}, "prompt": [{"type": "text", "text": "also"}]}, True),
        ({"commandMode": "task-notification"}, False),
        ({"origin": {"kind": "peer"}}, False),
        ({"isMeta": True}, False),
        ({"type": "hook_additional_context"}, False),
    ],
)
def test_a_queued_prompt_is_a_turn_if_the_user_typed_it(fields, is_typed):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "also"} | fields}
    assert placed(read_messages([claude_row("assistant", [tool_use("a")]), queued])) == [(1, "also")] * is_typed


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        (RUNS_FIX + "\n<command-args>the <b> tag</command-args>", ["/fix the <b> tag"]),
        (RUNS_FIX, ["/fix"]),
        (RUNS_FIX.replace("/fix", "fix"), []),
        ("<command-name>/model</command-name>\n<command-message>model</command-message>", []),
        ("<local-command-stdout>Set model</local-command-stdout>", []),
        ("Base directory for this skill: /skills/fix\n\nFirst, read the file.", []),
    ],
)
def test_a_slash_command_is_a_turn_and_what_it_expands_to_is_not(text, turns):
    assert read_messages([claude_row("user", text)]).user_turns == turns


@pytest.mark.parametrize(
    ("start", "place", "way"),
    [
        ("/srv/site", "/srv/site/", "."),
        ("/srv/site", "/srv/site/web/../api", "api"),
        ("/srv/site", "/srv/site2", "../site2"),
        ("C:\\Dev\\Shop", "c:/dev/shop/Web", "Web"),
        ("C:\\dev\\shop", "/c/dev/shop/web", "web"),
        ("C:\\dev\\shop", "D:\\dev\\shop", None),
        (None, "/srv/site", None),
        (None, ".\\web\\src", "web/src"),
        ("/srv/site", "~/site", None),
    ],
)
def test_a_folder_is_relative_to_the_sessions(start, place, way):
    assert relative_to(start, place) == way


def test_claude_code_records_where_each_call_ran():
    rows = [claude_row("assistant", [tool_use(cwd)], cwd=cwd) for cwd in ("/srv/site", "/srv/site/web", None)]
    session = read_messages(rows)
    assert (session.folder, [call.folder for call in session.calls]) == ("/srv/site", [".", "web", None])


def test_codex_runs_a_command_in_its_workdir_or_its_turns_folder():
    def run(name, **more):
        return map(codex_item, function_items(name, {"cmd": "ls", **more}, "done", "exec_command"))

    rows = [codex_row("session_meta", id="s", cwd="/srv/site"), *run("a"), *run("b", workdir="/srv/site/api")]
    rows += [codex_row("turn_context", cwd="/srv/site/web"), *run("c"), *run("d", workdir="src")]
    assert [call.folder for call in read_messages(rows).calls] == [".", "api", "web", "web/src"]


@pytest.mark.parametrize(
    ("folder", "command", "is_published"),
    [
        ("/home/ann/shop", "cat /home/ann/shop/a.py", True),
        ("/home/ann/shop", "cat a.py /home/ann/shopping", False),
        (".", "ls ./.. /.", False),
        ("C:\\dev\\shop", "cd /c/dev/Shop && ls", True),
        ("C:\\dev\\shop", "type c:\\dev\\shop\\a.py", True),
        ("/srv/ghp_" + "a1B2" * 9, "ls /srv/ghp_" + "a1B2" * 9, False),
    ],
)
def test_the_sessions_folder_is_published_only_where_a_call_holds_it(folder, command, is_published):
    assert event_of([ask("a", {"command": command})], project=folder).folder == (folder if is_published else None)


def test_a_call_read_again_with_its_folder_is_the_same_call():
    new = event_of([claude_row("assistant", [tool_use("a")])])
    old = replace(new, calls=(replace(new.calls[0], folder=None),))
    for at in (0, 2):
        assert [one.call.folder for one in union_of([replace(old, at=at), new])] == ["."]
