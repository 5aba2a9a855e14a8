"""Any order, duplication and batching of the same events gives the same index, and so do a rebuild and an export."""

import itertools
import time

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.pipeline.harness import index_of, namespace_on, publish, settled
from tests.sessions import READ, RECOVERY, RUN, SEARCH, WRITE, shell
from tests.templates.asking import scored
from warmstart_schemas import control
from warmstart_schemas.events import BriefingServed, Event, HintServed, OutcomeReported
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.learning import Learner
from warmstart_worker.operations.sources import Sources
from warmstart_worker.pipeline.catch_up import apply_all_decisions, catch_up
from warmstart_worker.pipeline.ingest import ingest
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore

START = time.time() - 86_400
FIXED_TIME = START + 10 * 86_400
SCRIPTS = [
    (READ, WRITE),
    (READ, WRITE, RUN),
    RECOVERY,
    (*RECOVERY, SEARCH),
    (READ, (*WRITE[:2], None)),
    (shell("ls", "x", 2),),
]


def ids_learnt_from(script):
    events = [settled(f"s{n}", *script) for n in range(3)]
    digests = [digest_of(event.session_id, [event], mine_work([event], Settings())) for event in events]
    return [*(offer.body.id for offer in scored(digests).offers), *(one.lesson_id for one in digests[0].work.episodes)]


ITEMS = st.sampled_from(sorted({item_id for script in SCRIPTS[:4] for item_id in ids_learnt_from(script)}))
SESSIONS = st.sampled_from("abcdefg")
# Few distinct times, so that ties are common.
STAMP = {"version": st.just(1), "at": st.integers(0, 4).map(lambda minutes: START + 60 * minutes)}
OUTCOMES = st.sampled_from(["success", "failure", "unknown"])
SETTINGS = [
    Settings(),
    Settings(error_markers=("written",)),
    Settings(tools={"web_*": ToolRule("code")}, verbatim=True),
]


@st.composite
def settles(draw):
    session = draw(SESSIONS)
    event = settled(
        session,
        *draw(st.sampled_from(SCRIPTS + [RECOVERY] * 3)),
        at=draw(STAMP["at"]),
        prompt=draw(st.sampled_from(["fix the test", "write the docs"])),
        status=draw(st.sampled_from(["completed", "completed", "faulted", "aborted"])),
        outcome=draw(st.none() | OUTCOMES),
        user=draw(st.sampled_from([None, f"user-{ord(session) % 5}"])),
        parent_id=draw(st.sampled_from([None, None, None, "a", "b"])),
    )
    return msgspec.structs.replace(event, calls=event.calls[draw(st.sampled_from([0, 0, 1])) :])


EVENTS = st.one_of(
    st.builds(OutcomeReported, session_id=SESSIONS, outcome=OUTCOMES, **STAMP),
    st.builds(HintServed, session_id=SESSIONS, lesson_ids=st.tuples(ITEMS), **STAMP),
    st.builds(
        BriefingServed,
        session_id=SESSIONS,
        reason=st.sampled_from(["served", "holdout", "unavailable"]),
        arm=st.sampled_from(["served", "holdout", None]),
        template_id=ITEMS,
        **STAMP,
    ),
)
DECISIONS = st.one_of(
    *(
        st.builds(kind, item_id=ITEMS, **STAMP)
        for kind in (control.ItemPinned, control.ItemUnpinned, control.ItemDeleted)
    ),
    st.builds(control.SessionForgotten, tombstone=SESSIONS.map(session_key), **STAMP),
    st.builds(control.UserForgotten, tombstone=st.just(user_key("user-0")), **STAMP),
    st.builds(control.SettingsChanged, settings=st.sampled_from(SETTINGS), **STAMP),
)


def deliver(space, events, chance):
    """Commits random batches in random order, some of them twice, while more events arrive."""
    space.open()
    taken = []
    for event in events:
        publish(space, event) if isinstance(event, Event) else space.decide(event)
        taken += space.events.take_new(10)
        if chance.random() < 0.3:
            ingest(Sessions(space), chance.sample(taken, min(len(taken), chance.randint(1, 4))))
        if chance.random() < 0.1:
            apply_all_decisions(space)


def rescored(space):
    catch_up(space)
    with maintenance(space) as turn:
        rescore(space, turn, FIXED_TIME)
    return index_of(space)


@pytest.fixture
def fresh(server):
    numbers = itertools.count()
    return lambda: namespace_on(server, f"run{next(numbers)}")


@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(settles(), min_size=6, max_size=16),
    st.lists(EVENTS, max_size=10),
    st.lists(DECISIONS, max_size=3),
    st.randoms(),
)
def test_the_index_depends_only_on_which_events_there_were(fresh, tmp_path, settled_events, others, decisions, chance):
    events = [*decisions, *settled_events, *others]
    clean, shuffled, moved = fresh(), fresh(), fresh()
    for event in events:
        publish(clean, event) if isinstance(event, Event) else clean.decide(event)
    expected = rescored(clean)

    jumble = events + chance.choices(events, k=len(events) // 2)
    chance.shuffle(jumble)
    deliver(shuffled, jumble, chance)
    assert rescored(shuffled) == expected

    with maintenance(shuffled) as turn:
        rebuild(shuffled, turn, FIXED_TIME)
    assert index_of(shuffled) == expected

    (export := tmp_path / "export.jsonl").write_bytes(b"".join(export_lines(shuffled)))
    learner = Learner(moved)
    assert not [problem for found in Sources([export]).read() if (problem := learner.add(found))]
    learner.finish()
    assert rescored(moved) == expected
