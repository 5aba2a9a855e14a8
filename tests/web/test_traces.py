import gzip
import random

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.pipeline.harness import lessons_of
from tests.servers import wait_until
from tests.sessions import RECOVERY, shell
from tests.spans import agent_run, as_protobuf, export, hex_id, span, tool_attributes
from tests.traced import calls_of, events_of
from tests.web.site import AGENT_TOKEN, API, METRICS_TOKEN, bearer, serving
from warmstart.transport.spool import Spool
from warmstart_schemas.keys import VIEW_SECRET_PATTERNS
from warmstart_schemas.limits import MAX_EVENT_VALUES, MAX_SPANS
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.session.union import turns_of, union_of

TRACES = f"{API}/v1/traces"
PROTOBUF = {"Content-Type": "application/x-protobuf"}
CONVERSATION = "gen_ai.conversation.id"


def send(site, *spans):
    answer = site.post(TRACES, json=export(*spans))
    assert answer.status_code == 200
    return answer.json()


def test_protobuf_json_and_gzip_teach_a_lesson(site, space):
    assert send(site, *agent_run("a", *RECOVERY, on_root={CONVERSATION: "first"})) == {}
    plain = site.post(TRACES, content=as_protobuf(*agent_run("b", *RECOVERY, chats=False)), headers=PROTOBUF)
    packed = gzip.compress(as_protobuf(*agent_run("c", *RECOVERY, tools=False)))
    zipped = site.post(TRACES, content=packed, headers=PROTOBUF | {"Content-Encoding": "gzip"})
    for answer in (plain, zipped):
        assert (answer.status_code, answer.content) == (200, b"")
        assert answer.headers["content-type"] == "application/x-protobuf"
    assert events_of(space).keys() == {"first", hex_id("b"), hex_id("c")}
    catch_up(space)
    assert any("pip install pytz" in lesson.advice for lesson in lessons_of(space))


def test_spans_may_come_twice_and_in_any_order_to_any_replica(site, server, space):
    chance, kinds = random.Random(1), [{}, {"chats": False}, {"tools": False}] * 3
    runs = [agent_run(f"t{n}", *RECOVERY, on_all={CONVERSATION: f"s{n}"}, **kind) for n, kind in enumerate(kinds)]
    spans = [one for run in runs for one in run] * 2
    chance.shuffle(spans)
    with serving(server.url) as replica:
        for start in range(0, len(spans), 5):
            send(chance.choice([site, replica]), *spans[start : start + 5])
    found = [[(c.tool, c.arguments, c.result) for c in calls_of(events)] for events in events_of(space).values()]
    assert found == [list(RECOVERY)] * len(kinds)


def test_a_conversation_named_only_by_a_late_root_is_one_witness(site, server, space):
    with serving(server.url) as replica:
        for trace in "abcd":
            first, *rest = agent_run(trace, *RECOVERY, on_root={CONVERSATION: "talk"}, chats=False)
            send(site, first)
            send(replica, *rest)
    for events in events_of(space).values():
        assert (len(calls_of(events)), events[-1].parent_id) == (3, "talk")
    catch_up(space)
    assert (read_status(space).sessions, lessons_of(space)) == (4, [])


def test_a_span_that_comes_after_its_root_joins_its_conversation_and_user(site, space):
    for one in reversed(agent_run("a", *RECOVERY, on_root={CONVERSATION: "talk", "user.id": "ann"})):
        send(site, one)
    [(session_id, events)] = events_of(space).items()
    assert (session_id, len(calls_of(events)), {event.user for event in events}) == ("talk", 3, {"ann"})


def test_other_spans_leave_nothing_but_may_name_an_agents_user(site, space):
    web = {"http.route": "/", "user.id": "ann"}
    assert send(site, span("web", 0, web | {"session.id": "browser"}), span("db", 0, {"db.system": "x"})) == {}
    assert not space.server.exists(space.keys.events)
    send(site, *agent_run("a", *RECOVERY)[:-1])
    send(site, span("a", 0, web))
    assert events_of(space)[hex_id("a")][-1].user == "ann"


def test_secrets_are_redacted_before_they_are_stored(site, space):
    space.server.hset(space.keys.view, VIEW_SECRET_PATTERNS, '["acme-[0-9]+"]')
    secret = "Zq8vN2xLp4Rt7Yw1Kd"
    send(site, *agent_run("a", shell("env", f"DB_PASSWORD={secret}\nacme-4711"), shell(f"login {secret}")))
    stored = repr(events_of(space))
    assert "login" in stored and secret not in stored and "acme-4711" not in stored


def test_spans_with_no_content_are_told_which_setting_records_it(site, space):
    bare = span("a", 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash"})
    answer = site.post(TRACES, content=as_protobuf(bare), headers=PROTOBUF)
    told = ExportTraceServiceResponse.FromString(answer.content).partial_success
    assert told.rejected_spans == 0 and "CAPTURE_MESSAGE_CONTENT" in told.error_message
    assert not space.server.exists(space.keys.events)


def test_one_bad_session_costs_no_other(site, space):
    bad = agent_run("a", *RECOVERY, on_all={CONVERSATION: "x" * 600})
    assert send(site, *bad, *agent_run("b", *RECOVERY))["partialSuccess"]["rejectedSpans"] == str(len(bad))
    assert events_of(space).keys() == {hex_id("b")}


def test_refusals(locked_site):
    def post(content, token=AGENT_TOKEN, kind="application/x-protobuf", path=TRACES):
        return locked_site.post(path, content=content, headers=bearer(token) | {"Content-Type": kind})

    assert post(b"").status_code == post(b"{}", kind="application/json").status_code == 200
    assert post(b"", "wrong").status_code == 401
    assert post(b"", METRICS_TOKEN).status_code == post(b"", path="/v1/namespaces/other/v1/traces").status_code == 403
    assert post(b"", kind="text/plain").status_code == 415
    assert post(b'{"resourceSpans": 1}', kind="application/json").status_code == 400
    broken = post(b"\xff\xff")
    assert (broken.status_code, broken.content[:1]) == (400, b"\x12")  # the message of a google.rpc.Status


@pytest.mark.parametrize("has_room", [True, False])
def test_an_outage_spools_the_spans_or_asks_for_them_again(site, server, space, monkeypatch, has_room):
    server.kill()
    if not has_room:
        monkeypatch.setattr(Spool, "keep", lambda *_: False)
    answer = site.post(TRACES, json=export(*agent_run("a", *RECOVERY)))
    assert (answer.status_code, "retry-after" in answer.headers) == ((200, False) if has_room else (503, True))
    server.start()
    if has_room:
        wait_until(lambda: len(calls_of(events_of(space).get(hex_id("a"), []))) == 3, what="the spool to drain")


def test_a_tools_verdict_outlasts_a_models_span_in_another_batch(site, space):
    asked, ran, answered, _ = agent_run("a", ("find", {"id": "7"}, "Nothing here"))
    for one in (answered, ran | {"status": {"code": 2}}, asked):
        send(site, one)
    assert [call.flag for call in calls_of(events_of(space)[hex_id("a")])] == ["failed"]


def ran(trace, second, command, result="", call_id=None, error=None, **labels):
    attributes = tool_attributes(call_id or f"{trace}{second}", "bash", {"command": command}, result)
    return span(trace, second, attributes | labels, error)


@pytest.mark.parametrize("later_trace", ["a", "b"])
def test_a_secret_is_known_again_in_a_later_batch_of_its_conversation(site, space, later_trace):
    secret, talk = "Zq8vN2xLp4R", {CONVERSATION: "talk"}
    send(site, ran("a", 1, f"export DB_PASSWORD={secret}", **talk))
    send(site, ran(later_trace, 2, f"./connect {secret}", f"using {secret}", **talk))
    assert "./connect" in (stored := repr(events_of(space))) and secret not in stored


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize("is_asked", [False, True])
def test_tries_under_one_call_id_stay_apart(site, space, size, is_asked):
    results = ("busy", "busy", "made")
    spans = [ran("a", n + 2, "make", text, "a-0", text if n < 2 else None) for n, text in enumerate(results)]
    if is_asked:
        asked, _, recounted, _ = agent_run("a", ("bash", {"command": "make"}, "made"))
        late = span("a", 9, {}) | {"attributes": recounted["attributes"]}
        spans = [asked, *spans, late]
    for start in [*range(0, len(spans), size)] * 2:
        send(site, *spans[start : start + size])
    calls = calls_of(events_of(space)[hex_id("a")])
    assert [(call.result, call.flag) for call in calls] == [("busy", "failed"), ("busy", "failed"), ("made", None)]


def test_one_run_told_by_two_instrumentations_is_one_call(site, space):
    inner = ran("a", 1, "make", "made", "c")
    outer = ran("a", 0, "make", "made", "c")
    send(site, inner)
    send(site, outer)
    assert len(calls_of(events_of(space)[hex_id("a")])) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_prompt_keeps_its_place_however_the_spans_are_batched(site, space, seed):
    spans = agent_run("a", *RECOVERY)
    random.Random(seed).shuffle(spans)
    for start in range(0, len(spans), seed + 1):
        send(site, *spans[start : start + seed + 1])
    events = events_of(space)[hex_id("a")]
    assert turns_of(events, union_of(events)) == [(0, "Fix it")]


def test_a_token_says_who_sent_the_spans(locked_site, space):
    body = export(*agent_run("a", *RECOVERY, on_all={"user.id": "ann"}))
    assert locked_site.post(TRACES, json=body, headers=bearer(AGENT_TOKEN)).status_code == 200
    assert {(event.user, event.sender) for event in events_of(space)[hex_id("a")]} == {("ann", "team")}


def test_more_calls_than_a_session_may_have_fare_as_in_two_requests(site, space, monkeypatch):
    monkeypatch.setattr("warmstart.formats.builder.MAX_CALLS", 5)
    assert send(site, *(ran("a", n, "ls") for n in range(1, 7))) == {}
    assert len(calls_of(events_of(space)[hex_id("a")])) == 6


def test_too_many_spans_or_values_are_refused(site, monkeypatch):
    too_many = export(*[{"attributes": []}] * (MAX_SPANS + 1))
    crowded = b'{"resourceSpans":[' + b"{}," * MAX_EVENT_VALUES + b"{}]}"
    answers = [
        site.post(TRACES, json=too_many),
        site.post(TRACES, content=as_protobuf(*[{}] * (MAX_SPANS + 1)), headers=PROTOBUF),
        site.post(TRACES, content=crowded, headers={"Content-Type": "application/json"}),
    ]
    monkeypatch.setattr("warmstart_worker.web.otlp.MAX_EVENT_VALUES", 100)
    answers.append(site.post(TRACES, content=as_protobuf({"events": [{}] * 100}), headers=PROTOBUF))
    assert [(answer.status_code, b"at most" in answer.content) for answer in answers] == [(413, True)] * 4
