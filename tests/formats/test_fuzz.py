"""However a sample is damaged, a reader gives a session that an event can carry, or names a cause."""

import copy
import json

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.formats.samples import DOCUMENTS, SAMPLES, as_lines, read_saved
from warmstart.formats import read_messages
from warmstart.transcript import TranscriptError
from warmstart_schemas.events import SessionSettled

SEEDED = settings(
    max_examples=400,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
FILES = [rows for rows, _ in SAMPLES.values()] + [[document] for document in DOCUMENTS.values()]


def places(value):
    """Every container in a value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


KEYS = st.sampled_from(sorted({key for _, key in places(FILES) if isinstance(key, str)}))
PIECES = st.sampled_from([json.dumps(container[key]) for container, key in places(FILES)]).map(json.loads)
ODD = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "\ud800", "\0json:", "x" * 600])
VALUES = st.recursive(
    ODD | PIECES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2), max_leaves=3
)


@st.composite
def damaged_rows(draw):
    rows = copy.deepcopy(draw(st.sampled_from(FILES)))
    for _ in range(draw(st.integers(1, 4))):
        spots = list(places(rows)) or [([None], 0)]
        container, key = spots[draw(st.integers(0, len(spots) - 1))]
        change = draw(st.sampled_from(["replace", "remove", "add"]))
        if change == "remove":
            del container[key]
        else:
            container[draw(KEYS) if change == "add" and isinstance(container, dict) else key] = draw(VALUES)
    return rows


def assert_fits_an_event(transcript):
    fields = {
        key: value for key, value in msgspec.structs.asdict(transcript).items() if key not in ("project", "origin")
    }
    event = SessionSettled(version=1, **fields | {"session_id": transcript.session_id or "s", "at": transcript.at or 0})
    decoded = msgspec.json.decode(msgspec.json.encode(event), type=SessionSettled)
    assert list(decoded.calls) == transcript.calls


def assert_is_read_or_reported(folder, content):
    sessions, problems = read_saved(folder, content)
    assert sessions or problems
    for session in sessions:
        assert session.session_id
        assert_fits_an_event(session)
    assert not any("private" in problem.cause or "baked" in problem.cause for problem in problems)


@SEEDED
@given(damaged_rows())
def test_damaged_rows(tmp_path, rows):
    assert_is_read_or_reported(tmp_path, "\n".join(map(json.dumps, rows)))
    before = json.dumps(rows)
    try:
        transcript = read_messages(rows)
    except TranscriptError:
        return
    assert_fits_an_event(transcript)
    assert json.dumps(rows) == before


@SEEDED
@given(st.sampled_from(FILES), st.booleans(), st.integers(0, 3000), st.integers(0, 3000), st.binary(max_size=4))
def test_damaged_bytes(tmp_path, rows, pretty, start, length, filler):
    content = (json.dumps(rows, indent=1) if pretty else as_lines(rows)).encode()
    start %= len(content)
    assert_is_read_or_reported(tmp_path, content[:start] + filler + content[start + length :])
