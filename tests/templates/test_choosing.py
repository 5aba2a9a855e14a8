"""Which template a session gets, and when one goes."""

import sys

import pytest

from tests.pipeline.harness import learn, settled
from tests.sessions import chat, shell
from tests.templates.asking import TASK, broke, called, catalogue, ran, scored, session, steps
from warmstart.choosing.request import Request
from warmstart.rendering import INJECT_FORMATS
from warmstart_schemas.hashing import name_key, owner_key
from warmstart_schemas.settings import Settings
from warmstart_worker import kinds
from warmstart_worker.index.views import read_view
from warmstart_worker.operations import curation
from warmstart_worker.operations.forgetting import forget_session
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up

GENERATE = "python tools/add_locale.py --locale fi"


def test_an_unlike_task_gets_nothing():
    assert steps([session(ran(GENERATE))], "Add a banner to the checkout page") == []


def test_boilerplate_makes_no_two_tasks_alike():
    rules = " ".join(f"rule{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(60))
    done = [
        session(ran(GENERATE), prompt=f"{rules} {TASK}"),
        session(ran("make price-tables"), prompt=f"{rules} Rebuild prices"),
    ]
    assert steps(done, f"{rules} Add a Swedish locale to the shop") == [GENERATE]
    assert steps(done, f"{rules} Why are payments slow since Monday?") == []


def test_a_chore_that_recurs_is_not_taken_for_boilerplate():
    done = [
        session(ran(f"{GENERATE}{n}"), prompt=f"Add a {name} locale to the shop")
        for n, name in enumerate(("Danish", "Dutch"))
    ]
    assert steps(done, "Add a Swedish locale to the shop")


def test_an_example_stays_in_its_project():
    done = [session(ran(GENERATE), project="shop")]
    assert [steps(done, project=project) for project in ("shop", "blog")] == [[GENERATE], []]
    assert scored(done, "ada").view.items[0].projects == (name_key("shop"),)


def test_outcome_ranks_first_then_cost_then_age():
    def done(name, looks=0, outcome="success"):
        return session(*[ran("ls")] * looks, ran(f"make locale-{name}"), outcome=outcome)

    assert steps([done("known", 9), done("unknown", outcome=None)]) == ["make locale-known"]
    assert steps([done("cheap"), done("dear", 9)]) == ["make locale-cheap"]
    assert steps([done("old"), done("new")]) == ["make locale-new"]


def test_an_example_goes_when_its_command_stops_working():
    gone = broke(GENERATE, "python: can't open file 'tools/add_locale.py': [Errno 2] No such file or directory")
    assert steps([session(ran(GENERATE)), session(gone, outcome=None)]) == []
    assert steps([session(gone, outcome=None), session(ran(GENERATE))]) == [GENERATE]


@pytest.mark.parametrize("fields", [{"sender": "team"}, {"user": None}])
def test_only_work_that_is_vouched_for_is_ones_own(fields):
    assert steps([session(ran(GENERATE), **fields)]) == []


class TestOnAServer:
    @pytest.fixture(autouse=True)
    def _one_example(self, space):
        learn(space, settled("s", shell(GENERATE), prompt=TASK, user="ada", outcome="success"))

    def test_no_client_is_sent_anothers_items(self, client, space):
        assert GENERATE in client.start("same", prompt=TASK, user="ada").text
        assert [client.start("same", prompt=TASK, user=user).text for user in ("bo", None)] == ["", ""]
        assert b"add_locale" not in b"".join(bytes(item.body) for item in read_view(space).items)
        assert client.top(user="ada").steps[0].label == GENERATE

    def test_a_users_name_may_match_a_secret_pattern(self, client, space):
        apply_settings(space, Settings(secret_patterns=(r"\w+@example\.test",)))
        client.settle("t", chat(shell("make price-tables"), prompt="Rebuild the prices"), user="bo@example.test")
        catch_up(space)
        assert "price-tables" in client.preview(prompt="Rebuild the prices", user="bo@example.test").text

    def test_a_later_request_gets_its_example_once_and_is_credited(self, client, space):
        assert client.start("n", prompt="Explain the basket code", user="ada").template is None
        assert [GENERATE in client.follow_up("n", TASK, user="ada").text for _ in range(2)] == [True, False]
        client.report("n", "success")
        catch_up(space)
        template = client.top(user="ada")
        assert (template.usage_count, template.evidence.served_successes) == (1, 1)

    def test_a_template_that_did_not_fit_is_not_credited(self, client, space):
        assert client.start("n", prompt=TASK, user="ada", room=50).template is None
        client.report("n", "success")
        catch_up(space)
        assert client.top(user="ada").usage_count == 0

    def test_it_goes_when_its_readers_fail(self, client, space):
        given = []
        for reader in "abc":
            given.append(client.start(reader, prompt=TASK, user="ada").template is not None)
            client.report(reader, "failure")
            catch_up(space)
        assert given == [True, True, False]
        assert "0 of its last 2 readers" in next(one for one in curation.templates_of(space) if one.user).why

    def test_a_pin_gives_it_to_everyone_in_full_until_its_session_is_forgotten(self, client, space):
        mine = next(one for one in curation.templates_of(space) if one.user == "ada")
        curation.pin(space, mine.id)
        briefing = client.preview(prompt=TASK, user="bo")
        assert all(
            GENERATE in str(briefing.inject([{"role": "user", "content": "x"}], form)) for form in INJECT_FORMATS
        )
        forget_session(space, "s")
        assert client.preview(prompt=TASK, user="bo").text == "" and read_view(space, owner_key("ada")).items == ()
        assert "add_locale" not in repr(list(space.control_events()))

    def test_a_deleted_example_is_not_learnt_again_under_another_id(self, client, space):
        curation.delete(space, client.top(user="ada").id)
        learn(space, settled("t", shell(f"{GENERATE} 2>&1"), prompt=TASK, user="ada", outcome="success"))
        assert client.preview(prompt=TASK, user="ada").text == ""


TOY_KIND = """
from warmstart_schemas.claims import Claim
from warmstart_schemas.items import Fact
from warmstart_worker.voting.ballot import Offer


def mine(session):
    return [Claim("weather", "rain")] if any("umbrella" in (each.command or "") for each in session.judged) else []


def offers(ballot):
    for item_id, members in ballot.sample.witnesses.items():
        wet = [one for one in ballot.sample.among(members.session_keys) if Claim("weather", "rain") in one.work.claims]
        if ballot.jury.agrees(wet):
            fact = Fact(id=item_id, kind="weather", text="rain", heading="Expect", brief="rain")
            yield Offer("weather", fact, wet, 1.0)
"""


def test_a_new_kind_takes_one_file(client, space, tmp_path, monkeypatch, request):
    (tmp_path / "weather.py").write_text(TOY_KIND)
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    request.addfinalizer(lambda: (kinds.all_kinds.cache_clear(), sys.modules.pop(f"{kinds.__name__}.weather")))
    kinds.all_kinds.cache_clear()
    learn(space, *(settled(f"s{n}", shell("ls umbrella"), user=f"u{n}") for n in range(3)))
    assert "- Expect: rain" in client.preview(prompt="Fix the failing test").text
    curation.delete(space, client.preview(prompt="Fix the failing test").facts[0].id)
    assert client.preview(prompt="Fix the failing test").text == ""


@pytest.mark.parametrize(
    ("calls", "shown"),
    [
        ([called("read_file", path="okafor.txt")], ["read_file()"]),
        ([called("write_file", path="okafor.txt", content="hi")], ['write_file(path="<path>", content="<content>")']),
        ([ran("pytest okafor")], ["pytest <value>"]),
        ([ran("python3 okafor.py")], ["python3 <value>"]),
    ],
)
def test_one_session_is_enough_for_top_with_little_but_slots(calls, shown):
    template, _ = catalogue([session(*calls, user=None)]).best(Request())
    assert [step.label for step in template.steps] == shown


def test_a_long_preamble_does_not_hide_a_like_task():
    preamble = " ".join(f"rule{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(600))
    sessions = [session(ran(f"make locale-{n}"), prompt=f"{preamble} Add the {n} locale") for n in "abcdef"]
    assert steps(sessions, f"{preamble} Add the Welsh locale")
