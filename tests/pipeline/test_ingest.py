"""Nothing lost, nothing counted twice."""

import json
import time

import msgspec
import pytest
from redis import ResponseError

from tests.pipeline.harness import everything_stored, index_of, learn, namespace_on, publish, settled
from tests.sessions import READ, RECOVERY, RUN, SEARCH, WRITE, chat, shell
from warmstart_schemas.events import OutcomeReported
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event, entry_json
from warmstart_worker.errors import BrokenWorkerError, RefusedError
from warmstart_worker.index.dead_letters import dead_letters, retry, stand_in
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.operations.curation import templates_of
from warmstart_worker.pipeline import batches, ingest, miner_check
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild


def counts(space):
    status = read_status(space)
    return status.sessions, status.calls, status.failed_calls


def digest(space, session_id):
    return Sessions(space).load([session_key(session_id)])[0].digest


def add_plain(space, **fields):
    event = {"type": "session_settled", "version": 1, "session_id": "rust", "at": 1_800_000_000} | fields
    space.server.xadd(space.keys.events, {"json": json.dumps(event)})


def fail_on(monkeypatch, is_poison, *modules):
    mine_work = ingest.mine_work

    def failing(events, *rest):
        if is_poison(events[0].session_id):
            raise KeyError("a transcript's private words")
        return mine_work(events, *rest)

    for module in (ingest, *modules):
        monkeypatch.setattr(module, "mine_work", failing)


def test_a_grown_compacted_and_forked_session_counts_once_and_keeps_its_calls(client, space):
    client.settle("s", chat(READ))
    client.settle("s", chat(READ, WRITE))
    catch_up(space)
    client.settle("s", chat(WRITE, RUN, prompt="Summary so far", first=1))
    client.settle("s", chat(READ, WRITE, SEARCH))
    catch_up(space)
    assert counts(space) == (1, 4, 0)
    (found,) = index_of(space)["digests"].values()
    assert set(found.work.actions) == {"read_file", "write_file", "execute_code", "web_search"}


def test_repeated_call_ids_are_separate_calls(client, space):
    turn = chat(READ)[1:]
    for repeats in (1, 2, 3):
        client.settle("s", turn * repeats)
    add_plain(space, calls=[{"id": "same", "tool": "read_file", "result": "x"}] * 2)
    catch_up(space)
    assert counts(space) == (2, 5, 0)


def test_a_late_result_completes_its_call_and_is_not_undone(space):
    unanswered, failed = ("bash", {"command": "make"}, None), shell("make", "no rule", 2)
    learn(space, settled("s", unanswered, at=1), settled("s", failed, at=2), settled("s", unanswered, at=3))
    assert counts(space) == (1, 1, 1)


@pytest.mark.parametrize("left", ["", "...", "[truncated]", "Old output: (12 lines omitted)", "make: no"])
def test_what_compaction_leaves_of_a_result_does_not_replace_it(space, left):
    failed = shell("make", "make: no rule", 2)
    learn(space, settled("s", failed, at=1), settled("s", (*failed[:2], left), at=2))
    assert counts(space) == (1, 1, 1)
    learn(space, settled("s", shell("make", "built"), at=3))
    assert counts(space) == (1, 1, 0)


@pytest.mark.parametrize("before_compaction", [2, 3])
def test_with_no_call_ids_a_retry_after_compaction_is_not_taken_for_the_failure(space, before_compaction):
    def without_ids(*calls, at):
        event = settled("s", *calls, at=at)
        return msgspec.structs.replace(event, calls=tuple(msgspec.structs.replace(one, id="") for one in event.calls))

    learn(space, without_ids(*RECOVERY[:before_compaction], at=1), without_ids(RECOVERY[2], at=2))
    learn(space, without_ids(*RECOVERY, at=3))
    assert counts(space) == (1, 3, 1)


@pytest.mark.parametrize(
    ("settles", "report", "outcome"),
    [
        ([("completed", None)], (0, "success"), "success"),
        ([("completed", "success")], (9, "failure"), "failure"),
        ([("completed", "unknown")], (0, "success"), "success"),
        ([("faulted", None)], None, "failure"),
        ([("faulted", "success")], None, "failure"),
        ([("faulted", None), ("completed", None)], None, "unknown"),
        ([("aborted", "success")], None, "unknown"),
        ([("aborted", None)], (9, "success"), "success"),
    ],
)
def test_the_outcome_goes_by_the_events_own_times(space, settles, report, outcome):
    events = [settled("s", RUN, at=at, status=status, outcome=told) for at, (status, told) in enumerate(settles, 1)]
    if report:
        events.append(OutcomeReported(version=1, session_id="s", at=report[0], outcome=report[1]))
    for event in reversed(events):
        learn(space, event)
    assert digest(space, "s").outcome == outcome
    is_given_up = outcome == "unknown" and digest(space, "s").cut_short
    assert bool(templates_of(space)) == (outcome != "failure" and not is_given_up)


def test_the_same_event_again_changes_nothing_not_even_the_log(space):
    event = settled("s", READ, RUN)
    learn(space, event)
    before = index_of(space)
    learn(space, event, event)
    assert (index_of(space), space.server.xlen(space.keys.events)) == (before, 1)


def test_a_commit_that_loses_a_race_starts_again(space, monkeypatch):
    space.open()
    publish(space, settled("s", READ, at=1), settled("s", READ, WRITE, at=2))
    first, second = space.events.take_new(2)
    commit = Sessions.commit

    def let_another_in_first(self, *arguments):
        monkeypatch.setattr(Sessions, "commit", commit)
        ingest.ingest(Sessions(space), [second])
        return commit(self, *arguments)

    monkeypatch.setattr(Sessions, "commit", let_another_in_first)
    ingest.ingest(Sessions(space), [first])
    assert (counts(space), read_status(space).pending) == ((1, 2, 0), 0)


def test_a_commit_that_cannot_finish_writes_nothing(space):
    space.server.set(space.keys.index.tallies, "not a hash")
    with pytest.raises(ResponseError, match="WRONGTYPE"):
        learn(space, settled("s", READ, outcome="success"))
    assert not space.server.exists(space.keys.index.sessions, space.keys.index.postings, space.keys.index.totals)
    space.server.delete(space.keys.index.tallies)
    catch_up(space)
    assert counts(space) == (1, 1, 0)


def test_nothing_crosses_namespaces(server, space):
    other = namespace_on(server, "other")
    learn(space, settled("s", READ))
    learn(other, settled("s", RUN, SEARCH))
    assert (counts(space), counts(other)) == ((1, 1, 0), (1, 2, 0))


@pytest.mark.parametrize("rebuilt_first", [False, True])
def test_secrets_from_other_producers_do_not_stay_in_the_log(space, rebuilt_first):
    key = "ghp_" + "a1B2c3" * 6
    add_plain(space, calls=[{"id": "1", "tool": "bash", "arguments": {"command": f"gh auth {key}"}, "result": "ok"}])
    if rebuilt_first:
        with maintenance(space) as turn:
            rebuild(space, turn)
    catch_up(space)
    (entry,) = space.events.span("-", "+")
    assert key.encode() not in entry_json(entry.fields)
    assert counts(space) == (1, 1, 0)
    assert read_status(space).backlog == 0


def test_secrets_stay_neither_in_unknown_fields_nor_in_dead_letters(space):
    key = "ghp_" + "a1B2c3" * 6
    add_plain(space, metadata={"note": key})
    add_plain(space, user_turns=[key], status="finished")
    catch_up(space)
    assert (counts(space)[0], len(dead_letters(space)), key.encode() in everything_stored(space.server)) == (
        1,
        1,
        False,
    )


def test_settings_with_an_invalid_pattern_decide_nothing(space):
    event = {"type": "settings_changed", "version": 1, "at": 1, "settings": {"secret_patterns": ["("]}}
    space.server.xadd(space.keys.control, {"json": json.dumps(event)})
    catch_up(space)
    assert (space.policy().settings.secret_patterns, len(dead_letters(space))) == ((), 1)


def test_an_invalid_entry_is_dead_lettered_at_once_and_whole(space):
    publish(space, settled("before", READ))
    add_plain(space, status="finished")
    add_plain(space, calls=[{"id": "1", "tool": "t", "arguments": json.loads('{"a":' * 70 + "1" + "}" * 70)}])
    space.server.xadd(space.keys.events, {"json": '{"type": "item_deleted", "version": 1, "at": 1, "item_id": "x"}'})
    space.server.xadd(space.keys.control, {"json": "{"})
    learn(space, settled("after", READ))
    in_events = [letter for letter in dead_letters(space) if letter.stream == "events"]
    for word, letter in zip(("status", "nested", "type"), in_events, strict=True):
        assert word in letter.cause
    assert [letter.cause[:12] for letter in dead_letters(space) if letter.stream == "control"] == ["invalid JSON"]
    assert (counts(space), read_status(space).backlog) == ((2, 2, 0), 0)
    payload = space.server.hget(space.keys.dead_payloads, in_events[0].id)
    assert b"finished" in msgspec.msgpack.decode(payload)[b"json"]


def test_an_entry_that_fails_is_isolated_and_can_be_retried(space, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        fail_on(patch, lambda session_id: session_id == "poison")
        learn(space, settled("a", READ), settled("poison", READ), settled("b", READ))
    (letter,) = dead_letters(space)
    assert (letter.session_id, letter.attempts, letter.cause[:8]) == ("poison", 5, "KeyError")
    assert "private" not in letter.cause + caplog.text
    assert counts(space) == (2, 2, 0)
    retry(space, [letter])
    catch_up(space)
    assert (counts(space), dead_letters(space), space.server.exists(space.keys.attempts)) == ((3, 3, 0), [], 0)


def test_a_deploy_that_fails_everything_stops_and_buries_nothing(space, monkeypatch):
    with monkeypatch.context() as patch:
        fail_on(patch, lambda _: True, miner_check)
        with pytest.raises(BrokenWorkerError):
            learn(space, *(settled(f"s{n}", READ) for n in range(3)))
    assert (dead_letters(space), read_status(space).backlog) == ([], 3)
    catch_up(space)
    assert counts(space) == (3, 3, 0)


def test_a_deploy_that_fails_every_real_session_holds_the_stream_back(space, monkeypatch):
    with monkeypatch.context() as patch:
        fail_on(patch, lambda _: True)
        with pytest.raises(RefusedError, match="held back"):
            learn(space, *(settled(f"s{n}", READ) for n in range(40)))
    status = read_status(space)
    assert (status.dead, status.backlog) == (batches.MOST_BURIED_IN_A_ROW, 40 - batches.MOST_BURIED_IN_A_ROW)
    assert "every session is failing" in status.halted_because
    retry(space, dead_letters(space))
    catch_up(space)
    assert (counts(space), read_status(space).halted_because) == ((40, 40, 0), None)


def test_a_pending_entry_that_was_deleted_is_let_go(space):
    space.open()
    publish(space, settled("s", READ))
    space.server.xdel(space.keys.events, space.events.take_new(1)[0].id)
    learn(space, settled("t", READ))
    assert (counts(space), read_status(space).backlog) == ((1, 1, 0), 0)


def test_a_report_that_takes_a_failure_back_brings_the_example(server, space):
    failed = settled("s", *RECOVERY, outcome="failure", user="ada", at=time.time() - 60)
    report = OutcomeReported(version=1, session_id="s", at=failed.at + 1, outcome="success")
    learn(space, failed)
    assert read_status(space).templates == 0
    learn(space, report)
    assert read_status(space).templates > 0
    other = namespace_on(server, "other")
    for event in (report, failed):
        learn(other, event)
    assert index_of(space) == index_of(other)


def test_the_dead_letter_of_an_event_that_was_not_kept_says_whose_it_was_and_why(space):
    payload = encode_event(msgspec.structs.replace(settled("s", READ, user="bo"), status="odd"))
    with pytest.raises(InvalidEventError) as refusal:
        decode_event({PACKED_FIELD: payload})
    space.publish([stand_in(payload, refusal.value, "ada")])
    catch_up(space)
    (letter,) = dead_letters(space)
    assert (letter.session_id, letter.user_key) == ("s", user_key("ada"))
    assert f"{len(payload)} bytes was not kept" in letter.cause
    assert letter.cause.endswith("unknown value at `$.status`")
