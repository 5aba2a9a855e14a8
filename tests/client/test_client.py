import asyncio
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pipeline.harness import learn, settled
from tests.sessions import MISSING_MODULE, READ, RECOVERY, RUN, SEARCH, WRITE, chat, shell, tool
from warmstart import AsyncClient, Client, TranscriptError
from warmstart.transport.address import resolve_address
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import decode_event, entry_json
from warmstart_worker.index.status import read_lift, read_status
from warmstart_worker.index.views import read_view
from warmstart_worker.operations import curation
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up

KEY = "sk-" + "proj-" + "a1B2c3D4" * 6


def logged(space):
    return [decode_event(entry.fields) for page in space.events.pages() for entry in page]


def log_text(space):
    return b"".join(entry_json(entry.fields) for page in space.events.pages() for entry in page).decode()


def tools_of(template):
    return [step.tool for step in template.steps]


def thrice(name, *calls, **fields):
    """The same session from three witnesses."""
    return [settled(f"{name}{n}", *calls, **fields) for n in range(3)]


def test_importing_the_client_loads_neither_rq_nor_the_worker():
    program = "import sys; from warmstart import *; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "warmstart_schemas" in loaded
    assert {"rq", "redis", "warmstart_worker", "typer", "rich", "asyncio"}.isdisjoint(loaded)


def test_a_settled_session_briefs_the_next(client, space):
    assert (client.top("code"), client.start("first").reason) == (None, "empty")
    client.settle("first", chat(READ, RUN, RUN, RUN), outcome="success")
    catch_up(space)
    briefing = client.start("second", task_type="Code")
    assert (briefing.reason, tools_of(briefing.template)) == ("served", ["execute_code"])
    assert briefing.template == client.top("code") == client.top() == client.preview("code").template
    assert (briefing.template.sessions, briefing.template.sources) == (1, [])
    assert client.top("research") is None


def test_the_async_client_has_the_same_methods(server, space):
    async def agent():
        async with AsyncClient(server.url, deadline=30, holdout=0) as client:
            await asyncio.gather(*(client.settle(f"s{n}", chat(*RECOVERY)) for n in range(20)))
            await client.report("s0", "success")
            catch_up(space)
            previewed, started = await client.preview("code"), await client.start("next", "code")
            return await client.top(), previewed.template, started.template, await client.hint("bash", MISSING_MODULE)

    top, previewed, started, hints = asyncio.run(agent())
    assert top.sessions == 20
    assert (top.id, previewed) == (started.id, started)
    assert "pip install pytz" in hints[0].advice


def test_a_forked_child_can_use_its_parents_client(server, space):
    program = f"""
import asyncio, os, signal
from warmstart import AsyncClient
client = AsyncClient({server.url!r}, deadline=30)
asyncio.run(client.settle("before", []))
child = os.fork()
signal.alarm(60)
asyncio.run(client.settle("parent" if child else "child", []))
os.wait() if child else os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert {event.session_id for event in logged(space)} == {"before", "parent", "child"}


def test_threads_can_share_a_client(client, space):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (client.start(f"s{n}"), client.settle(f"s{n}", chat(READ))), range(100)))
    catch_up(space)
    assert (read_status(space).sessions, read_lift(space).served) == (100, 100)


def test_a_session_keeps_its_briefing_in_every_process_whatever_is_learnt_meanwhile(server, client, space):
    learn(space, *thrice("old", tool("get_order"), task_type="orders"))
    first = client.start("mine", "orders")
    learn(space, *(settled(f"new{n}", tool("get_user"), outcome="success", task_type="orders") for n in range(9)))
    assert client.start("mine") == Client(server.url, deadline=30).start("mine") == first
    assert "get_order" in first.text
    assert "get_user" in client.start("another", "orders").text
    assert [event.session_id for event in logged(space)].count("mine") == 1


def test_preview_records_nothing_and_ignores_the_holdout(server, space):
    learn(space, settled("old", RUN))
    assert Client(server.url, deadline=30, holdout=1).preview("code").reason == "served"
    assert len(logged(space)) == 1


def test_about_a_tenth_of_sessions_get_neither_briefings_nor_hints(server, space):
    learn(space, *(settled(f"old{n}", *RECOVERY) for n in range(3)))
    client = Client(server.url, deadline=30)
    briefings = {f"s{n}": client.start(f"s{n}") for n in range(400)}
    held = {session for session, briefing in briefings.items() if briefing.reason == "holdout"}
    assert 25 <= len(held) <= 55
    for session, briefing in briefings.items():
        assert bool(briefing.text) == bool(client.hint("bash", MISSING_MODULE, session)) == (session not in held)
    catch_up(space)
    assert (read_lift(space).holdout, read_lift(space).served) == (len(held), 400 - len(held))


def test_shadow_mode_records_what_it_would_serve_and_serves_nothing(client, space):
    learn(space, *(settled(f"old{n}", *RECOVERY) for n in range(3)))
    apply_settings(space, Settings(shadow=True))
    assert (client.start("s", "code").text, client.hint("bash", MISSING_MODULE)) == ("", [])
    served = logged(space)[-1]
    assert (served.template_id, served.arm) == (client.top().id, None)
    catch_up(space)
    assert client.top().usage_count == 0


def test_only_what_the_sessions_tools_can_run_is_served(client, space):
    learn(
        space, *(settled(f"a{n}", *RECOVERY) for n in range(3)), *thrice("b", SEARCH, prompt="Look up how streams work")
    )
    definitions = [{"type": "function", "function": {"name": "web_search"}}, {"name": "other"}]
    for tools in (["web_search"], definitions):
        assert tools_of(client.preview("research", tools=tools).template) == ["web_search"]
        assert client.preview("code", tools=tools).reason == "empty"
    assert client.preview("code", tools=["bash"]).lessons
    assert client.preview("research", tools=[]).reason == "empty"


def test_a_report_may_be_a_bool(client, space):
    for session_id, outcome in (("a", True), ("b", False), ("c", "Unknown")):
        client.report(session_id, outcome)
    assert [event.outcome for event in logged(space)] == ["success", "failure", "unknown"]


def test_an_id_used_again_gets_nothing_during_a_pause_and_its_briefing_after_it(server, client, space):
    learn(space, *thrice("old", *RECOVERY))
    first = client.start("caller", "code")
    assert first.text

    curation.pause(space, "an operator's doubt")
    for asker in (client, Client(server.url, deadline=30)):
        again = asker.start("caller", "code")
        assert (again.reason, again.text, asker.hint("bash", MISSING_MODULE, "caller")) == ("paused", "", [])

    curation.resume(space)
    assert client.start("caller", "code") == first


def test_an_id_used_again_loses_what_was_deleted_even_if_the_server_then_goes_away(server, client, space):
    learn(space, *thrice("old", *RECOVERY))
    first = client.start("caller", "code")

    curation.delete(space, first.template.id)
    again = Client(server.url, deadline=30).start("caller", "code")
    assert (again.reason, again.template, again.lessons) == ("served", None, first.lessons)

    for item in (*first.lessons, *first.facts):
        curation.delete(space, item.id)
    assert client.start("caller", "code").reason == "empty"
    server.kill()
    assert client.start("caller", "code").reason == "empty"


def test_nothing_that_an_agent_gets_names_another_session(client, space):
    learn(space, *thrice("+1555010", *RECOVERY))
    got = [client.start("s", "code"), client.top(), client.top(prompt="Fix it"), client.hint("bash", MISSING_MODULE)]
    assert all(got)
    assert got[0].lessons
    assert "1555010" not in repr([*got, read_view(space)])


@pytest.mark.parametrize("format_name", ["text", "openai"])
def test_an_injected_briefing_is_not_published_again(client, space, format_name):
    learn(space, *thrice("old", READ, WRITE))
    messages = client.start("new", "file").inject(chat(RUN, prompt="Run it"), format_name)
    assert "write_file" in str(messages)
    client.settle("new", messages)
    event = logged(space)[-1]
    assert ([call.tool for call in event.calls], event.user_turns) == (["execute_code"], ("Run it",))


def test_secrets_reach_neither_the_stream_nor_the_spool(server, client, space, tmp_path):
    apply_settings(space, Settings(secret_patterns=(r"ACME-\d{6}",)))
    messages = chat(shell(f"deploy --token {KEY} ACME-123456", f"using {KEY}"), prompt=f"my key is {KEY}")
    client.settle("online", messages)
    client.start(f"session-{KEY}")
    server.kill()
    Client(server.url).settle("offline", messages)
    (spooled,) = tmp_path.glob("**/spool/*")
    server.start()
    for text in (log_text(space), entry_json({b"zstd": spooled.read_bytes()}).decode()):
        assert "deploy" in text
        assert KEY not in text
        assert "ACME-123456" not in text


def test_publishing_after_every_turn_costs_at_most_five_times_publishing_once(client, space):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(500)]
    calls = [shell(f"cat notes/{chance.choice(words)}.txt", " ".join(chance.choices(words, k=80))) for _ in range(200)]

    def bytes_sent(publish):
        before = space.server.info("stats")["total_net_input_bytes"]
        publish()
        return space.server.info("stats")["total_net_input_bytes"] - before

    once = bytes_sent(lambda: client.settle("once", chat(*calls)))
    each_turn = bytes_sent(lambda: [client.settle("often", chat(*calls[:turn])) for turn in range(1, 201)])
    assert each_turn <= 5 * once
    catch_up(space)
    assert (read_status(space).sessions, read_status(space).calls) == (2, 400)


def test_a_wiped_server_is_sent_the_whole_session_again(client, space):
    client.settle("s", chat(READ, WRITE))
    space.server.flushall()
    client.settle("s", chat(READ, WRITE, RUN))
    catch_up(space)
    assert read_status(space).calls == 3


def test_a_transcript_of_50_mb_and_5000_calls_is_taken(client, space):
    client.settle("big", chat(*(shell(f"cat file{n}", f"line {n}\n" * 1100) for n in range(5000))))
    catch_up(space)
    assert (read_status(space).calls, read_status(space).dead) == (5000, 0)


def test_odd_transcripts_do_not_lose_the_session(client, space):
    messages = chat(("read_file", {"path": "a\x00b"}, "cut \ud83d"), ("write_file", {}, None), RUN, prompt="\udc00")
    messages[-2]["tool_calls"][0]["function"]["arguments"] = '{"code": "unfinished'
    client.settle("odd\ud800", [*messages, {"role": "tool", "tool_call_id": "nobody", "content": "stray"}])
    catch_up(space)
    assert (read_status(space).sessions, read_status(space).calls, read_status(space).dead) == (1, 3, 0)


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda client: client.settle("s", [{"nothing": "known"}]), TranscriptError),
        (lambda client: client.settle("s", [], outcome="great"), ValueError),
        (lambda client: client.settle("s", [], status="done"), ValueError),
        (lambda client: client.settle("", []), ValueError),
        (lambda client: client.settle("s", [], task_type=3), ValueError),
        (lambda client: client.settle("s", [], usage={"tokens": 3}), TypeError),
        (lambda client: client.report("s", "great"), ValueError),
        (lambda client: client.start("s", task_type="a|b"), ValueError),
        (lambda client: client.start("s", prompt=[{"role": "user"}]), TypeError),
        (lambda client: client.start("s").inject([], format="nope"), ValueError),
        (lambda client: Client(namespace="a:b"), ValueError),
        (lambda client: Client(holdout=10), ValueError),
    ],
)
def test_the_callers_own_mistakes_raise_even_with_no_server(mistake, error):
    with pytest.raises(error):
        mistake(Client())


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("redis://:p%40ss@localhost/2", "redis://localhost:6379/2", "p@ss"),
        ("rediss://agent:secret@[::1]:7000?db=3", "rediss://[::1]:7000/3", "secret"),
        ("unix:///run/redis.sock?db=1&password=secret", "unix:///run/redis.sock?db=1", "secret"),
        ("redis+sentinel://:secret@a,b:1/main/4", "redis+sentinel://a:26379,b:1/main/4", "secret"),
    ],
)
def test_an_address_prints_without_its_password(url, shown, password):
    address = resolve_address(url)
    assert (str(address), address.password) == (shown, password)


@pytest.mark.parametrize(
    "url", ["localhost:6379", "ftp://x", "redis://:se/cret@x", "redis://a,b", "redis+sentinel://a"]
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match="not of the form") as refusal:
        resolve_address(url)
    assert json.dumps(url)[1:-1] not in str(refusal.value)
