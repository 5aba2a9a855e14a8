import dataclasses
import datetime
import enum
import json
from pathlib import PurePosixPath

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rendering.briefings import FULL, lesson
from warmstart.outgoing import CUT_MARKER, scrub, scrub_id, scrub_text, to_event
from warmstart.redaction import REDACTED, engine
from warmstart.rendering import hint_text
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas import limits
from warmstart_schemas.events import Call, SessionSettled, Usage

TOKEN = "ghp" + "_" + "a1B2" * 9
PASSWORD = "hun" + "ter2"
HINT = hint_text([lesson()])


def scrubbed(*calls, patterns=(), **fields):
    """Every event in these tests must also survive the wire, and a second scrub, unchanged."""
    event = scrub(SessionSettled(**{"version": 1, "session_id": "s", "at": 1.0, **fields}, calls=calls), patterns)
    received = msgspec.json.decode(msgspec.json.encode(event), type=SessionSettled)
    assert received == event
    assert scrub(received, patterns) == event
    return event


def arguments(value, patterns=()):
    return scrubbed(Call("1", "t", value), patterns=patterns).calls[0].arguments


def result(text):
    return scrubbed(Call("1", "t", result=text)).calls[0].result


def nested(levels):
    value = {}
    for _ in range(levels - 1):
        value = {"a": value}
    return value


def test_a_clean_session_is_unchanged():
    calls = (Call("1", "bash", {"command": "ls", "n": [1, 2.5, None, {"a": True}]}, "a\0b", "ok"), Call("2", "t"))
    event = scrubbed(*calls, user_turns=("hi",), user="ann")
    assert (event.calls, event.user_turns, event.user) == (calls, ("hi",), "ann")


@pytest.mark.parametrize("field", ["session_id", "parent_id", "correlation_id", "user", "host", "model", "task_type"])
def test_no_field_carries_a_secret(field):
    assert TOKEN.encode() not in msgspec.json.encode(scrubbed(**{field: TOKEN}))


@pytest.mark.parametrize("index", [0, 15, 16, 39])
@pytest.mark.parametrize(
    "call",
    [
        Call(TOKEN, "t"),
        Call("1", TOKEN),
        Call("1", "t", {TOKEN: 1}),
        Call("1", "t", {"a": [{"b": TOKEN}]}),
        Call("1", "t", {"a": TOKEN}, "x" * 9000),
        Call("1", "t", result=TOKEN),
    ],
)
def test_no_part_of_any_call_carries_a_secret(call, index):
    calls = [Call("1", "t", result="fine")] * 40
    calls[index] = call
    event = scrubbed(*calls, user_turns=(f"use {TOKEN}",))
    assert len(event.calls) == 40
    assert TOKEN.encode() not in msgspec.json.encode(event)


def test_ids_that_hold_secrets_stay_distinct():
    assert scrubbed(session_id=TOKEN).session_id == scrub_id(TOKEN) != scrub_id(TOKEN + "2")
    assert scrubbed(user="u-1", patterns=(r"\d",)).user != scrubbed(user="u-2", patterns=(r"\d",)).user


@pytest.mark.parametrize(
    "shape",
    [
        lambda secret: {"password": secret, "user": "ann", "max_tokens": 5},
        lambda secret: {"token": secret},
        lambda secret: {"headers": {"Authorization": secret, "X-Api-Key": secret, "Cookie": secret, "Accept": "a1/b"}},
        lambda secret: {"env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "PORT", "value": "abc8080"}]},
        lambda secret: {"credentials": {"user": "ann", "blob": secret}},
        lambda secret: {"apiKey": [secret]},
        lambda secret: {"headers": [["X-Api-Key", secret]], "fields": ["password", "email"]},
        lambda secret: {"argv": ["sh", "-c", "TOKEN=$SAVED make deploy", f"--password={secret}"]},
        lambda secret: {"argv": ["deploy", "--retries", 3, "--token", secret, "--force"]},
        lambda secret: {"argv": ["bash", "-lc", f"deploy --token {secret} && ls"]},
        lambda secret: {"argv": ["bash", "-lc", f"PGPASSWORD={secret} psql -l"]},
        lambda secret: {"argv": ["aws", "configure", "set", "aws_secret_access_key", secret]},
    ],
)
def test_a_value_is_redacted_for_the_name_it_stands_under(shape):
    assert arguments(shape(PASSWORD)) == shape(REDACTED)


def test_numbers_under_secret_names_go_and_references_stay():
    kept = {"api_key": "$API_KEY", "secret": None, "use_token": True, "page_token": "a1b2c3d4", "token": "USDC"}
    assert arguments({"password": 123456, **kept}) == {"password": REDACTED, **kept}


def test_keys_that_become_equal_keep_their_values():
    assert list(arguments({TOKEN: 1, TOKEN + "2": 2, TOKEN + "3": 3}).values()) == [1, 2, 3]


def test_extra_patterns_see_each_string_alone_and_spare_the_session_id():
    assert arguments({"a": "E12", "b": "an E12"}, (r"^E\d+$",)) == {"a": REDACTED, "b": "an E12"}
    assert scrubbed(session_id="E12", patterns=(r"E\d+",)).session_id == "E12"


class Colour(enum.StrEnum):
    RED = "red"


@dataclasses.dataclass
class Login:
    password: str
    note: bytes


class Broken:
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a\ud800b\ud83d\ude80", "a\ufffdb🚀"),
        (b"\xff " + TOKEN.encode(), None),
        (2**64, "18446744073709551616"),
        (float("nan"), None),
        ((1, {"b", "a"}), [1, ["a", "b"]]),
        ({1: 1, None: 2, "\udc00": 3}, {"1": 1, "None": 2, "\ufffd": 3}),
        (Colour.RED, "red"),
        (PurePosixPath("/a"), "/a"),
        (datetime.date(2026, 1, 2), "2026-01-02"),
        (Login(PASSWORD, TOKEN.encode()), {"password": REDACTED, "note": None}),
        (object(), "<object>"),
        (Broken(), "<Broken>"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_argument_becomes_json(value, expected):
    assert arguments({"a": value}) == {"a": expected}


def test_an_integer_too_long_to_print_is_kept_short():
    assert len(arguments({"a": 10**20_000})["a"]) <= limits.MAX_ARGUMENT_CHARS


def test_nesting_is_refused_only_past_the_limit():
    assert arguments(nested(limits.MAX_NESTING)) == nested(limits.MAX_NESTING)
    cycle = []
    cycle.append(cycle)
    for value in (nested(limits.MAX_NESTING + 1), nested(5000), {"a": cycle}):
        with pytest.raises(TranscriptError, match="nested more than 64"):
            arguments(value)


def test_long_text_keeps_whole_lines_of_its_head_and_tail():
    lines = [f"line {number}" for number in range(5000)]
    capped = result("\n".join(lines))
    head, tail = (part.split("\n") for part in capped.split(f"\n{CUT_MARKER}\n"))
    assert (head, tail) == (lines[: len(head)], lines[-len(tail) :])
    assert 0.9 * limits.MAX_RESULT_CHARS < len(capped) <= limits.MAX_RESULT_CHARS


def test_each_kind_of_text_has_its_own_limit():
    event = scrubbed(Call("1", "t", {"a": "é" * 50_000}, "é" * 50_000), user_turns=("é" * 50_000,))
    lengths = [len(event.calls[0].result), len(event.calls[0].arguments["a"]), len(event.user_turns[0])]
    assert lengths == [limits.MAX_RESULT_CHARS, limits.MAX_ARGUMENT_CHARS, limits.MAX_USER_TURN_CHARS]


def test_a_cut_leaves_no_half_of_a_secret():
    for offset in range(1930, 2000):
        assert "a1B2" not in result(f"{'.' * offset}{TOKEN}{'.' * 9000}password={'a1B2' * 9} {'.' * offset}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"before\n\n{HINT}\n\nafter", "before\n\nafter"),
        (f"before {HINT} after", "before  after"),
        (f"{FULL.text}\n{HINT}\n\n  after", "  after"),
        (f"{FULL.text[:100]}...\n\nafter", "after"),
        (f"before\n{FULL.text[:100]}", "before"),
        (json.dumps({"error": "no", "hint": HINT}), json.dumps({"error": "no", "hint": ""})),
        ("what does [warmstart briefing] mean?\nTell me", "what does [warmstart briefing] mean?\nTell me"),
    ],
    ids=["between", "inline", "two", "cut", "cut at the end", "in JSON", "a mention"],
)
def test_our_own_text_is_left_out_wherever_it_is(text, expected):
    event = scrubbed(Call("1", "t", {"prompt": text}, text), user_turns=(text, HINT))
    assert (event.calls[0].arguments["prompt"], event.calls[0].result, event.user_turns) == (
        expected,
        expected,
        (expected,),
    )


def test_real_calls_with_ids_like_ours_stay():
    calls = [Call(f"w{number:08}", "grep", result="a.py: [warmstart example]") for number in range(2000)]
    assert len(scrubbed(*calls).calls) == 2000


def test_the_id_scheme_is_stable():
    assert scrubbed(Call("weGLs1SqD", "read")).calls == ()


PIECES = [TOKEN, PASSWORD, HINT, HINT[:50], "password=", "--token", "-p", "mysql", "f(", '"', "\n", " ", "\ud800", "é"]
TEXTS = st.lists(st.sampled_from([*PIECES, REDACTED, "value", "name", "x" * 30]), max_size=8).map("".join)
VALUES = st.recursive(
    TEXTS | st.sampled_from(PIECES) | st.integers() | st.floats() | st.binary(max_size=4) | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS | st.integers(), inner, max_size=3),
    max_leaves=8,
)
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@quick
@given(VALUES, TEXTS)
def test_any_call_comes_out_stable_and_without_its_token(value, text):
    assert TOKEN.encode() not in msgspec.json.encode(scrubbed(Call("1", "t", value, text), user_turns=(text,)))


def test_argv_is_read_again_once_our_own_text_is_out():
    assert arguments({"argv": [f"--token\n{HINT}", PASSWORD]}) == {"argv": ["--token", REDACTED]}


@quick
@given(TEXTS, st.integers(60, 120))
def test_capping_and_redacting_settle(text, limit):
    once = scrub_text(text * 3, limit)
    assert len(once) <= limit
    assert scrub_text(once, limit) == once


def test_calls_are_numbered_over_what_is_published():
    calls = [
        Call("a", "t", {"x": 1, "password": "one"}),
        Call("a", "t", {"x": 2}),
        Call("a", "t", {"password": "two", "x": 1}),
        Call("b", "t", {"x": 2}),
    ]
    event = to_event(Transcript(session_id="s", calls=calls), at=1)
    assert [(call.position, call.occurrence) for call in event.calls] == [(0, 0), (1, 0), (2, 1), (3, 0)]
    assert calls[0].arguments["password"] == "one"


def test_loose_fields_become_a_valid_event():
    transcript = Transcript(
        session_id="s", status="Faulted", outcome="SUCCESS", task_type="Code", user=7, host="", usage=Usage(-1, 2)
    )
    assert to_event(transcript, at=5) == SessionSettled(
        version=1, session_id="s", at=5, status="faulted", outcome="success", task_type="code", user="7"
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"session_id": None}, "has no id"),
        ({"session_id": ""}, "has no id"),
        ({"session_id": 7}, "must be a string"),
        ({"session_id": "x" * 513}, "513 characters"),
        ({"status": "done"}, "`status` must be one of: completed, faulted, aborted"),
        ({"outcome": True}, "`outcome` must be one of"),
        ({"task_type": "two words"}, "task type"),
        ({"task_type": "code\n"}, "task type"),
        ({"calls": [Call("1", "t")] * (limits.MAX_CALLS + 1)}, "20,001 calls"),
    ],
)
def test_a_bad_transcript_is_refused_with_its_cause(fields, cause):
    with pytest.raises(TranscriptError, match=cause):
        to_event(Transcript(**{"session_id": "s", **fields}), at=1)


def test_milliseconds_are_refused():
    with pytest.raises(TranscriptError, match="in seconds"):
        to_event(Transcript(session_id="s"), at=1.7e12)


@pytest.mark.parametrize(
    ("field", "filling"),
    [
        ({"element": "Password", "ref": "e12"}, "text"),
        ({"element": "Confirm password textbox"}, "text"),
        ({"selector": "input#pwd"}, "value"),
        ({"label": "Mot de passe"}, "value"),
        ({"name": "Card number", "type": "textbox"}, "value"),
    ],
)
def test_what_is_typed_into_a_secret_field_goes(field, filling):
    assert arguments(field | {filling: "open sesame"}) == field | {filling: REDACTED}
    form = [{"name": "Email", "value": "ann"}, field | {filling: "open sesame"}]
    assert arguments({"fields": form}) == {"fields": [form[0], field | {filling: REDACTED}]}


@pytest.mark.parametrize("label", ["Search", "Shipping address", "Passenger name", "Pinned note", "#password_hint"])
def test_what_is_typed_into_another_field_stays(label):
    assert arguments(typed := {"element": label, "text": "blue7shoes"}) == typed


CHOSEN = "Tr0ub" + "4dor+3"


@pytest.mark.parametrize(
    ("turn", "first"),
    [
        (f"My password is {CHOSEN}", Call("1", "t")),
        ("Log in.", Call("1", "type", {"element": "Password", "text": CHOSEN})),
        ("Log in.", Call("1", "bash", {"command": f"export DB_PASSWORD={CHOSEN}"}, f"set to {CHOSEN}")),
        ("Log in.", Call("1", "bash", {"command": "cat .env"}, f"PORT=80\nDB_PASSWORD={CHOSEN}")),
    ],
    ids=["told", "typed", "in a command", "read from a file"],
)
def test_a_secret_seen_once_goes_wherever_it_is_used_or_echoed_later(turn, first):
    later = Call("2", "bash", {"command": f"./login ann {CHOSEN}", "more": [{"a": CHOSEN}]}, f"- textbox: {CHOSEN}")
    event = scrubbed(first, later, user_turns=(turn,))
    assert CHOSEN.encode() not in msgspec.json.encode(event)
    assert event.calls[1].arguments["command"] == f"./login ann {REDACTED}"
    assert event.calls[1].result == f"- textbox: {REDACTED}"


def test_a_secret_that_the_user_repeats_goes():
    event = scrubbed(user_turns=(f"password: {CHOSEN}", f"I said {CHOSEN}"))
    assert event.user_turns[1] == f"I said {REDACTED}"


def test_a_file_full_of_secrets_does_not_crowd_out_a_later_one():
    dump = Call("1", "t", result="\n".join(f"API_TOKEN=k{number:05}x" for number in range(150)))
    typed = Call("2", "type", {"element": "Password", "text": CHOSEN}, f"typed {CHOSEN}")
    assert scrubbed(dump, typed).calls[1].result == f"typed {REDACTED}"


def test_a_weak_password_stays_an_ordinary_word_elsewhere():
    first = Call("1", "bash", {"command": "PGPASSWORD=postgres psql"})
    later = Call("2", "bash", {"command": "docker logs postgres"}, "postgres is ready")
    assert scrubbed(first, later).calls[1] == later


def test_a_password_leaves_the_prompt_that_gave_it_once_a_call_shows_what_it_is():
    call = Call("1", "browser_type", {"element": "Password", "text": PASSWORD})
    assert scrubbed(call, user_turns=(f"Sign in as mara with {PASSWORD}",)).user_turns == (
        f"Sign in as mara with {REDACTED}",
    )


def test_a_long_session_is_searched_once_and_only_a_call_with_a_secret_is_rebuilt(monkeypatch):
    calls = tuple(Call(str(n), "bash", {"command": f"ls {n}"}, "fine") for n in range(500))
    searched, search = [], engine.may_hold_secret
    monkeypatch.setattr("warmstart.outgoing.text.may_hold_secret", lambda data: searched.append(data) or search(data))
    assert scrub(SessionSettled(version=1, session_id="s", at=1.0, calls=calls)).calls == calls
    assert len(searched) == 1
    mixed = (*calls, Call("a", "t", result="token = $TOKEN"), Call("b", "t", result=TOKEN))
    kept = [after is before for before, after in zip(mixed, scrubbed(*mixed).calls, strict=True)]
    assert kept == [True] * 501 + [False]


@pytest.mark.parametrize(
    "key", ["123456789:AA" + "b" * 33, "abc8Q~" + "b" * 33, "a" * 14 + ".atlasv1." + "b" * 50, "a" * 32 + "-us1"]
)
def test_a_key_that_opens_with_an_ordinary_run_goes_only_if_the_run_is_there(key):
    assert result(f"use {key} now") == f"use {REDACTED} now"
    assert result(f"use {key[3:]} now") == f"use {key[3:]} now"
