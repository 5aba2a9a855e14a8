"""What a briefing carries and what it leaves out, for sessions that went through the real pipeline."""

import pytest

from tests.pipeline.harness import learn, settled
from tests.sessions import MISSING_MODULE, RECOVERY, shell, tool
from warmstart.choosing.request import Request
from warmstart_schemas.limits import MAX_BRIEFING_LESSONS
from warmstart_schemas.settings import Settings
from warmstart_worker.index.views import read_catalogue
from warmstart_worker.operations import curation
from warmstart_worker.operations.settings import apply_settings

CANCEL = ["find_user", "get_order", "cancel_order"]
RETURN = ["find_user", "get_order", "get_product", "return_items"]
TRACK = ["find_user", "list_shipments", "get_tracking"]
CHECK = "mise run test:ci"
NO_TOX = shell("tox -e unit", "bash: tox: command not found", 127)


def sessions(name, calls, prompt, count=6, **fields):
    """Each from a user of its own."""
    calls = [tool(call) if isinstance(call, str) else call for call in calls]
    return [settled(f"{name}{n}", *calls, prompt=prompt, user=f"{name}-user{n}", **fields) for n in range(count)]


def tools_of(template):
    return template and [step.tool for step in template.steps]


def template_from(space, session_id):
    return min((one for one in curation.templates_of(space) if session_id in one.sources), key=lambda one: one.sessions)


def commands_in(briefing):
    """As a step or in a line, since a briefing does not say one twice."""
    return [one for one in (CHECK, "just test-all") if one in briefing.text]


@pytest.fixture
def shop(space):
    learn(
        space,
        *sessions("c", CANCEL, "Please cancel my order, it was a mistake", task_type="changes"),
        *sessions("r", RETURN, "I want to return the boots from my order", 12, task_type="changes"),
        *sessions("t", TRACK, "Where is my parcel? The delivery is late", task_type="questions"),
    )


@pytest.mark.usefixtures("shop")
class TestOnlyWhatIsRelevant:
    @pytest.mark.parametrize("prompt", ["hi", "Hello, thanks!", "Write a poem about autumn"])
    def test_a_prompt_like_no_other_gets_no_steps(self, client, prompt):
        briefing = client.start("s", prompt=prompt)
        assert (briefing.reason, briefing.text, briefing.tokens) == ("empty", "", 0)

    def test_a_cancellation_does_not_get_the_commoner_return(self, client):
        assert "return_items" not in tools_of(client.start("a", "changes", "I want to cancel my order").template)
        assert tools_of(client.start("b", "changes", "I want to return my boots").template)[-1] == "return_items"

    @pytest.mark.parametrize("prompt", ["Please cancel my order", "My order was a mistake, but don't cancel it"])
    def test_no_prompt_asks_for_a_step_that_is_hard_to_undo_and_that_few_of_its_type_take(self, client, prompt):
        assert tools_of(client.start("s", "changes", prompt).template)[-1] == "get_order"

    @pytest.mark.parametrize("prompt", [None, "hi", "Please cancel my order, it was a mistake"])
    def test_a_type_that_is_asked_for_gives_its_best_template(self, client, prompt):
        assert tools_of(client.top("questions", prompt)) == TRACK
        assert tools_of(client.start("s", "questions", prompt).template) == TRACK

    def test_top_gives_such_a_step_only_with_its_type(self, client):
        assert tools_of(client.top("changes"))[-1] == "return_items"
        assert "return_items" not in tools_of(client.top(prompt="I want to return the boots"))


def test_a_review_gets_no_push(client, space):
    calls = [shell("git diff main"), shell(CHECK), shell("git push origin main")]
    learn(space, *sessions("p", calls, "Review the billing branch and push it", task_type="branches"))

    review = client.start("a", prompt="Review the billing branch and the push notifications")
    assert CHECK in review.text
    assert "push" not in str(review.inject([], "openai")) + review.text
    assert "git push" in client.start("b", "branches", "Review the billing branch and push it").text


def test_one_host_does_not_get_anothers_tools(client, space):
    for host, name, key in (("codex", "exec_command", "cmd"), ("claude-code", "Bash", "command")):
        failing = name, {key: "tox -e unit"}, "Exit code 127\nbash: tox: command not found"
        calls = [failing, (name, {key: CHECK}, "4 passed")]
        learn(space, *sessions(host, calls, "Fix the failing test", 9 if host == "codex" else 4, host=host))

    for host, name in (("codex", "exec_command"), ("claude-code", "Bash"), ("Claude_Code", "Bash")):
        text = client.start(host, "code", "Fix the failing test", host=host).text
        assert (CHECK in text, text.count("`tox`"), "exec_command" in text or "Bash" in text) == (True, 1, False)
        assert tools_of(client.preview("code", "Fix the failing test", [name], host=host).template) in ([name], None)


def test_a_rare_error_is_only_a_hint_until_it_is_pinned(client, space):
    learn(space, *sessions("r", RECOVERY, "Count the stock", 3), *sessions("t", TRACK, "Where is my parcel?", 60))

    assert client.preview(prompt="Where is my parcel?").lessons == []
    (lesson,) = client.hint("bash", MISSING_MODULE)
    assert [one.id for one in client.preview(prompt="Count the stock").lessons] == [lesson.id]
    curation.pin(space, lesson.id)
    assert [one.id for one in client.preview(prompt="Where is my parcel?").lessons] == [lesson.id]


def test_a_briefing_has_only_a_few_lessons(client, space):
    programs = ["tox", "nox", "poetry", "pnpm", "yarn", "cargo", "gradle"]
    calls = [shell(f"{name} test", f"bash: {name}: command not found", 127) for name in programs]
    learn(space, *sessions("s", [*calls, shell(CHECK)], "Fix the failing test"))
    assert len(client.preview(prompt="Fix the failing test").lessons) == MAX_BRIEFING_LESSONS


class TestPredictableChoice:
    @pytest.fixture
    def rivals(self, space):
        """Two ways of doing one task that are about as good."""
        learn(
            space,
            *sessions("a", TRACK, "Where is my parcel?", 6, task_type="questions", outcome="success"),
            *sessions("b", ["find_user", "get_order"], "Where is my parcel?", 5, task_type="questions"),
        )

    @pytest.mark.usefixtures("rivals")
    @pytest.mark.parametrize("prompt", [None, "Where is my parcel?"])
    def test_every_session_gets_what_preview_shows(self, client, prompt):
        shown = client.preview("questions", prompt)
        assert shown.template
        assert all(client.start(f"s{n}", "questions", prompt) == shown for n in range(50))

    @pytest.mark.usefixtures("shop")
    def test_a_pin_wins_wherever_its_type_or_its_prompts_apply(self, client, space):
        pinned = curation.pin(space, template_from(space, "c5").id).id

        assert client.top("changes").id == client.start("a", "changes").template.id == pinned
        assert client.start("b", prompt="Please cancel my order").template.id == pinned
        assert client.start("c", "changes", "I want to return the boots from my order").template.id == pinned
        assert tools_of(client.start("d", "questions").template) == TRACK

    def test_a_pinned_code_template_reaches_sessions_that_pass_only_a_prompt(self, client, space):
        learn(
            space,
            *sessions("a", [shell("pytest -q")], "Fix the failing test", 9),
            *sessions("b", [shell("make lint"), shell("make test")], "Tidy the imports", 3),
        )
        rarer = next(one for one in curation.templates_of(space) if one.sessions == 3)
        assert rarer.task_type == "code"
        curation.pin(space, rarer.id)

        for prompt in ("Fix the failing test", "Tidy the imports", "Rename the invoice class"):
            assert client.start(prompt, prompt=prompt).template.id == rarer.id

    @pytest.mark.usefixtures("shop")
    def test_a_template_too_long_for_the_budget_is_shortened(self, client, space):
        apply_settings(space, Settings(budget=(budget := client.preview("questions").tokens - 1)))
        briefing = client.start("s", "questions")
        assert (tools_of(briefing.template), briefing.tokens <= budget) == (TRACK[:2], True)

        apply_settings(space, Settings(budget=10))
        briefing = client.preview("questions")
        assert (briefing.reason, "budget" in briefing.why) == ("empty", True)


class TestCommands:
    PROMPT = "Fix the failing test"

    def work(self, name, command, **fields):
        return sessions(name, [shell("ls"), NO_TOX, shell(command, "4 passed")], self.PROMPT, **fields)

    def test_they_stay_within_their_project(self, client, space):
        apply_settings(space, Settings(kinds=("commands", "lessons")))
        learn(space, *self.work("a", CHECK, project="shop"), *self.work("b", "just test-all", project="blog"))

        for project, commands in (("shop", [CHECK]), ("blog", ["just test-all"]), ("wiki", []), (None, [])):
            briefing = client.start(f"in {project}", prompt=self.PROMPT, project=project)
            assert briefing.commands == commands

    def test_no_template_carries_them_to_another_project(self, client, space):
        learn(space, *self.work("a", CHECK, project="shop"), *self.work("b", "just test-all", project="blog"))

        for project, commands in (("shop", [CHECK]), ("blog", ["just test-all"]), ("wiki", [])):
            assert commands_in(client.preview(prompt=self.PROMPT, project=project)) == commands
        assert client.top("code", self.PROMPT)
        assert client.start("s", "code").template

    def test_a_session_that_names_no_project_is_in_the_only_one(self, client, space):
        learn(space, *self.work("a", CHECK, project="shop"))
        assert commands_in(client.preview(prompt=self.PROMPT)) == [CHECK]
        assert commands_in(client.preview(prompt=self.PROMPT, project="blog")) == []

    def test_a_folder_stands_for_the_repository_that_holds_it(self, client, space, tmp_path):
        (tmp_path / "shop" / ".git").mkdir(parents=True)
        learn(space, *self.work("a", CHECK, project=str(tmp_path / "shop")))
        assert commands_in(client.preview(prompt=self.PROMPT, project=tmp_path / "shop" / "src")) == [CHECK]
        assert commands_in(client.preview(prompt=self.PROMPT, project=tmp_path / "blog")) == []


def test_a_stand_in_is_for_the_missing_program_alone_and_a_fix_is_told_once(space, client):
    calls = [
        shell("python -m pytest; ruff check", "bash: python: command not found\nbash: ruff: command not found", 127),
        shell("python3 -m ruff check", "/usr/bin/python3: No module named ruff", 1),
        shell(".venv/bin/python -m pytest && .venv/bin/ruff check"),
    ]
    learn(space, *sessions("v", calls, "Fix the failing test"))
    briefing = client.start("s", prompt="Fix the failing test")
    assert sorted(one.brief for one in briefing.lessons) == [
        "`python` (use `.venv/bin/python`)",
        "`ruff` (use `.venv/bin/ruff`)",
    ]
    hints = client.hint("bash", "/usr/bin/python3: No module named ruff")
    assert [one.advice for one in hints] == ["Run it as `.venv/bin/ruff`."]


def test_one_view_gives_each_session_the_templates_of_its_own_tools_type_and_host(space):
    learn(
        space,
        *sessions("c", CANCEL, "Cancel my order", task_type="changes", host="loom"),
        *sessions("t", TRACK, "Where is my parcel?", task_type="questions", host="hermes"),
    )
    asked = [{"tools": frozenset(CANCEL)}, {"tools": frozenset(TRACK)}, {"host": "loom"}, {"host": "hermes"}]
    asked += [{"task_type": "changes"}, {"task_type": "questions"}]
    catalogue = read_catalogue(space)
    found = [catalogue.best(Request(prompt="Cancel it", **one))[0] for one in asked]
    assert [tools_of(one)[-1] in CANCEL for one in found] == [True, False] * 3
