import json

import pytest

from tests.hosts.namespace import ADVICE, ERROR, lesson
from warmstart.hosts.request_additions import Additions, Reply, ToolResult
from warmstart.hosts.safe_client import Link
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.view import Serving

FAILURE = ToolResult("c1", "bash", ERROR)


def process():
    additions = Additions(Link("langchain"))
    return lambda *history: additions.to_request("thread", dict(enumerate(history)))


def stored(added):
    return Reply(json.loads(json.dumps(added.note)))


def test_another_machine_sends_the_same_with_no_server(namespace, monkeypatch, tmp_path):
    namespace.serve(lesson("bash"))
    ask = process()
    first = ask()
    second = ask(stored(first), FAILURE)
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("WARMSTART_URL", f"unix://{tmp_path}/nothing")

    third = process()(stored(first), FAILURE, stored(second))

    assert ADVICE in first.briefing
    assert ADVICE in second.hints[1]
    assert (third.briefing, third.hints) == (first.briefing, second.hints)


@pytest.mark.parametrize("stop", [{"serving": Serving(paused=True)}, {"withdrawn": (lesson("bash").id,)}])
def test_a_pause_or_a_deletion_reaches_only_a_new_conversation_under_the_id(namespace, stop):
    namespace.serve(lesson("bash"))
    ask = process()
    first = ask()
    namespace.serve(**stop)
    assert ask().briefing == ""
    assert ask(stored(first)).briefing == first.briefing != ""


def test_a_result_gains_no_hint_from_a_later_one_with_its_id(namespace):
    ask = process()
    history = [stored(ask()), FAILURE]
    history += [stored(ask(*history)), FAILURE]
    namespace.serve(lesson("bash"))
    history.append(stored(ask(*history)))
    assert list(ask(*history).hints) == [3]


@pytest.mark.parametrize("note", [None, "text", {"briefing": 1}])
def test_a_conversation_that_has_begun_is_not_started(namespace, note):
    namespace.serve(lesson("bash"))
    added = process()(Reply(note), FAILURE, Reply(note), FAILURE._replace(call_id="c2"))
    assert (added.briefing, list(added.hints)) == ("", [3])
    assert namespace.events(BriefingServed) == []


def test_a_history_that_lost_its_notes_keeps_what_is_remembered(namespace):
    namespace.serve(known := lesson("bash"))
    ask = process()
    first, second = ask(), ask(Reply(), FAILURE)
    namespace.serve(withdrawn=(known.id,))

    third = ask(Reply(), FAILURE, Reply())

    assert (third.briefing, third.hints) == (first.briefing, second.hints)
    assert process()(Reply()).briefing == first.briefing != ""


def test_the_briefing_outlasts_the_trimming_of_early_replies(namespace, monkeypatch, tmp_path):
    namespace.serve(lesson("bash"))
    ask = process()
    second = ask(stored(ask()))
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / "elsewhere"))
    assert ADVICE in process()(stored(second)).briefing
