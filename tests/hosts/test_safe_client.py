import asyncio
import threading

import pytest

from tests.hosts.namespace import ADVICE, ERROR, lesson
from warmstart import AsyncClient, Briefing, Client
from warmstart.agents_md import Entry, with_block
from warmstart.hosts.projects import project_name
from warmstart.hosts.request_additions import Additions, Reply
from warmstart.hosts.safe_client import Link, off_loop
from warmstart.rendering import briefing_text, hint_text
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.view import Serving


class Stalled(Client):
    """Every call takes the whole deadline."""

    asked = 0

    def start(self, *_, **__):
        self.asked += 1
        return Briefing(reason="served", lessons=[lesson("bash")])

    def hint(self, *_, **__):
        self.asked += 1
        return []


class Broken(Client):
    def _fail(self, *_, **__):
        raise RuntimeError("a bug")

    start = hint = settle = _fail


def test_a_conversation_that_began_in_an_outage_is_not_started_again(tmp_path):
    additions = Additions(Link("langchain", AsyncClient(f"unix://{tmp_path}/nothing")))
    assert [additions.to_request("s1", dict.fromkeys(range(replies), Reply())).briefing for replies in range(3)] == [
        ""
    ] * 3
    assert len(list(tmp_path.glob("warmstart/clients/*/*/spool/*"))) == 1


def test_a_stalled_server_is_not_asked_for_a_hint_after_every_call():
    link = Link("loom", client := Stalled(deadline=0))
    for _ in range(5):
        link.hint("s1", "bash", ERROR)
    assert client.asked == 1


def test_no_error_reaches_the_agent(caplog):
    link = Link("loom", Broken())
    assert link.brief("s1") == link.hint("s1", "bash", ERROR) == ""
    link.settle("s1", [])
    link.settle("s1", [object()])
    assert len(caplog.records) == 4


def test_a_mistake_in_setting_up_does_raise():
    with pytest.raises(ValueError, match="task type"):
        Link("loom", task_type="no good")


def test_work_runs_beside_the_loop_and_outlives_a_cancelled_task():
    release, finished = threading.Event(), []

    async def cancel():
        task = asyncio.create_task(off_loop(lambda: finished.append(release.wait(30))))
        await asyncio.sleep(0)
        task.cancel()
        release.set()

    asyncio.run(cancel())
    assert finished == [True]


def test_an_item_that_cannot_fit_the_hosts_room_leaves_it_to_later_ones(namespace):
    long, short = lesson("bash", 0, "é" * 600), lesson("bash", 1)
    namespace.serve(long, short, serving=Serving(budget=50_000))

    assert Link("loom", room=1000).brief("s1") == briefing_text(None, [short])
    assert Link("loom", room=10_000).brief("s2") == briefing_text(None, [long, short])
    assert Link("loom", room=1000).hint("s1", "bash", ERROR) == hint_text([short])
    assert Link("loom", room=10).brief("s3") == Link("loom", room=10).hint("s1", "bash", ERROR) == ""


@pytest.mark.parametrize("stop", [{"serving": Serving(paused=True)}, {"withdrawn": (lesson("bash").id,)}])
def test_a_pause_or_a_deletion_reaches_an_id_that_a_running_agent_has_briefed(namespace, stop):
    namespace.serve(lesson("bash"))
    link = Link("langchain")
    assert ADVICE in (briefing := link.brief("thread"))

    namespace.serve(lesson("bash", 1, "Something newer."))
    assert link.brief("thread") == briefing

    namespace.serve(**stop)
    assert link.brief("thread") == ""
    assert len(namespace.events(BriefingServed)) == 1


def test_a_stalled_server_is_not_asked_about_a_briefing_before_every_request():
    additions = Additions(Link("langchain", client := Stalled(deadline=0)))
    assert all(
        ADVICE in additions.to_request("s1", dict.fromkeys(range(replies), Reply())).briefing for replies in range(5)
    )
    assert client.asked == 1


@pytest.mark.parametrize(
    ("host", "own_file", "reads"),
    [
        *((host, None, True) for host in ("claude-code", "codex", "opencode", "hermes")),
        ("claude-code", "CLAUDE.md", False),
        ("hermes", "HERMES.md", False),
        ("gemini-cli", None, False),
        ("langchain", None, False),
    ],
)
def test_what_a_host_has_read_in_agents_md_is_served_but_not_said_again(namespace, project, host, own_file, reads):
    tool = {"claude-code": "Bash", "codex": "exec_command", "hermes": "terminal"}.get(host, "bash")
    namespace.serve(synced := lesson(tool), other := lesson(tool, 1, "Something newer."))
    (project / "AGENTS.md").write_bytes(with_block(b"", [Entry((ADVICE,), {synced.id})]))
    if own_file:
        (project / own_file).write_text("Be brief.")
    link = Link(host, project=project)

    assert link.brief("s1") == briefing_text(None, [other] if reads else [synced, other])
    assert ADVICE in link.brief_subagent("s1")
    assert [event.lesson_ids for event in namespace.events(BriefingServed)] == [(synced.id, other.id)]


def test_a_session_is_published_with_its_host_and_project(namespace, project):
    Link("induscode", project=project).settle("s1", [{"role": "user", "content": "Hello."}])
    assert [(event.host, event.project) for event in namespace.events()] == [("induscode", project_name(project))]


@pytest.mark.parametrize("seconds", ["0", "nan", "250"])
def test_a_deadline_out_of_range_is_refused(seconds, monkeypatch):
    monkeypatch.setenv("WARMSTART_DEADLINE", seconds)
    with pytest.raises(ValueError, match="WARMSTART_DEADLINE"):
        Link("loom")
