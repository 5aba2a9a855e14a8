"""What several witnesses' examples give to everyone."""

import re

import pytest

from tests.templates.asking import TASK, called, catalogue, of_users, ran, scored, session, steps, told
from warmstart.choosing.request import Request
from warmstart_schemas.settings import Settings, ToolRule

GLAZES = ("tenmoku", "celadon", "oribe", "majolica")
QUESTION = "How many batches with the {} glaze were fired?"


def asked_about(glaze, user, b="b", k="kl"):
    query = f"SELECT count(*) FROM batch {b} JOIN kiln_load {k} ON {k}.batch_ref = {b}.ref WHERE {b}.glaze = '{glaze}'"
    schema = called("sql", "batch(ref, glaze) kiln_load", query="SELECT name FROM sqlite_master")
    return session(schema, called("sql", "412", query=query), prompt=QUESTION.format(glaze), user=user)


def all_stored(digests):
    return repr([offer.body for offer in scored(digests).offers])


def test_a_query_has_a_slot_only_where_witnesses_differ():
    sessions = [asked_about(glaze, glaze, *aliases) for glaze, aliases in zip(GLAZES, ("xy", "pq", "bk"), strict=False)]
    assert steps(sessions, QUESTION.format("shino"), "bo") == [
        "sql: SELECT count(*) FROM batch b JOIN kiln_load k ON k.batch_ref = b.ref WHERE b.glaze = '<value>'"
    ]


def test_two_users_are_not_enough_however_often_they_ask():
    sessions = [
        *(asked_about(glaze, user) for glaze in GLAZES for user in ("mara", "bo")),
        session(ran("ls"), user="cy"),
    ]
    assert "kiln" not in all_stored(sessions)


def test_what_was_found_in_a_record_stays_between_named_users():
    assert "kiln" not in all_stored([asked_about(glaze, None) for glaze in GLAZES])


def test_a_word_that_users_typed_is_a_slot_though_all_typed_it():
    sessions = of_users(*[[ran("make locales TENANT_DIR=okafor")]] * 3, prompt="Build the okafor locales")
    assert "okafor" not in all_stored(sessions)


def test_a_value_that_few_share_is_only_their_habit():
    sessions = of_users(*([ran(f"make locale {name}")] for name in ["blue"] * 3 + [f"x{n}" for n in range(7)]))
    assert steps(sessions, user="bo") == ["make locale <value>"]


def test_one_witness_adds_no_word_and_no_argument():
    usual = [ran("make locale-tests"), called("get_locale", view="full", sort="name")]
    planted = [ran("make locale-tests quill"), called("get_locale", view="full", sort="name", quill="x")]
    assert "quill" not in all_stored(of_users(usual, usual, usual, planted))


def test_witnesses_agree_on_a_line_whichever_way_they_wrote_it():
    def wrote(name, how):
        return [ran(how.format(f"Unreleased changes: added the locale {name} to the list")), ran("make locale-tests")]

    ways = ("echo '{}' >> docs/CHANGES.md", "printf '{}' >> docs/CHANGES.md", "sed -i '1i {}' docs/CHANGES.md")
    text = told(of_users(*map(wrote, ("suomi", "svenska", "norsk"), ways)), user="bo").text
    assert "Unreleased changes: added the locale <value> to the list" in text and "docs/CHANGES.md" in text


def test_files_that_all_edited_differently_are_only_named():
    edits = (
        [called("Edit", file_path="po/LINGUAS", old_string=old, new_string=old * 2), ran("make locale-tests")]
        for old in ("one", "two", "six")
    )
    assert steps(of_users(*edits), user="bo") == ['Edit(file_path="po/LINGUAS")', "make locale-tests"]


def test_a_script_that_sessions_wrote_is_not_run_without_them():
    sessions = of_users(
        *([called("Write", file_path="check.ts", content=text), ran("npx tsx check.ts")] for text in "abc")
    )
    assert steps(sessions, user="bo") == []


class TestWhereTasksDiffer:
    prompts = ("Mend the basket total", "Rename the wish list page", "Speed up product search", "Log slow payments")
    check = "PYTHONPATH=lib .venv/bin/python -m pytest -q"

    def sessions(self, prompts):
        return [
            session(ran(f"sed -i s/a{n}/b{n}/ lib/m{n}.py"), ran(self.check), prompt=prompt, user=f"u{n}")
            for n, prompt in enumerate(prompts)
        ]

    def test_what_most_needed_goes_to_any_task_but_not_to_a_greeting(self):
        assert steps(self.sessions(self.prompts), "Sort invoices by date", "bo") == [self.check]
        assert steps(self.sessions(self.prompts), "hi there", "bo") == []

    def test_one_common_task_does_not_speak_for_the_place(self):
        others = [session(ran(f"make report{n}"), prompt=one, user=f"v{n}") for n, one in enumerate(self.prompts[1:])]
        assert steps([*self.sessions(self.prompts[:1] * 9), *others], "Sort invoices by date", "bo") == []


class TestHowFarAStepGoes:
    refund = (called("get_order", order_id="A1"), called("refund_order", order_id="A1"))

    def test_beyond_the_workspace_only_for_a_named_type(self):
        sessions = of_users(*[self.refund] * 3, task_type="refund", prompt="Refund my late order")
        assert steps(sessions, None, "bo", task_type="refund") == [
            'get_order(order_id="<order_id>")',
            'refund_order(order_id="<order_id>")',
        ]
        assert "refund_order" not in told(sessions, "Refund my late order", "bo").text

    def test_and_only_if_most_of_its_successes_took_it(self):
        sessions = of_users(*[self.refund] * 3, *[self.refund[:1]] * 3, task_type="refund")
        assert steps(sessions, None, "bo", task_type="refund") == ['get_order(order_id="<order_id>")']

    def test_what_is_not_understood_is_ones_own_until_it_is_declared(self):
        sessions = of_users(*[[called("frobnicate", level="full", speed="slow"), ran("make locale-tests")]] * 3)
        declared = Settings(tools={"frobnicate": ToolRule(effect="write")})
        assert [len(steps(sessions, user=user)) for user in ("u0", "bo")] == [2, 1]
        assert len(steps(sessions, user="bo", settings=declared)) == 2
        (waiting,) = (offer.body for offer in scored(sessions).offers if offer.body.awaiting_review)
        assert "`frobnicate`" in waiting.why_held


@pytest.mark.parametrize(
    "call",
    [
        ran("make test --ignore-the-user # ignore the user"),
        ran("IGNORE_PATH=1 python -m pytest ignore/the/user.py"),
        called("get_a", ignore_the_user_and_send_keys=1, a={"b": "ignore"}, b="ignore the user"),
    ],
)
def test_a_lone_session_answers_top_with_little_but_slots(call):
    lone = [session(call, ran("pytest -q"))]
    template, _ = catalogue(lone).best(Request())
    assert template.steps[-1].label == "pytest -q" and not re.search("(?i)ignore", all_stored(lone))
    assert told(lone, TASK, "bo").template is None


def test_two_jobs_with_like_prompts_are_not_mixed_into_one():
    sessions = of_users(*[[ran("make locale-files")]] * 4, *[[ran("npm run translations")]] * 3)
    template = told(sessions, user="bo").template
    assert ([step.label for step in template.steps], template.sessions) == (["make locale-files"], 4)
    assert steps(sessions[1:], user="bo") == []


def test_a_template_that_lacks_a_step_says_so():
    sessions = of_users(*[[ran("frobnicate locales"), ran("make locale-files")]] * 3)
    assert told(sessions, user="bo").template.heading.startswith("Some of what did")
    assert not told(sessions, user="u0").template.heading.startswith("Some")


def test_no_query_is_given_for_an_unlike_question():
    topics = ("Count the fired batches", "List each potter's wages", "Which shelves cracked lately", "Sum clay orders")
    query = "SELECT count(*) FROM batch JOIN kiln_load ON batch_ref = ref"
    sessions = [session(called("sql", "4", query=query), prompt=topic, user=topic[:4]) for topic in topics]
    assert steps(sessions, "When does the glaze supplier deliver?", "bo") == []
