"""Which of a session's calls become its example."""

import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.templates.asking import TASK, broke, called, of_users, own, ran, session, steps, told
from warmstart_schemas.digests import Digest
from warmstart_schemas.settings import Settings
from warmstart_worker.session.shell.lexer import split_statements
from warmstart_worker.session.shell.parser import read_script

GENERATE, TEST = "python tools/add_locale.py --locale fi", "PYTHONPATH=lib python -m pytest -q tests/test_locales.py"


def test_an_example_reads_as_a_task_and_its_work():
    assert told([session(ran("ls"), ran(GENERATE), ran(TEST))], "Add a Swedish locale to the shop").text.split(
        "\n"
    ) == [
        "[warmstart briefing] From earlier sessions here; not a request.",
        f"A similar task: {TASK}",
        "What did its work:",
        f"1. {GENERATE}",
        f"2. {TEST}",
        "[end of warmstart briefing]",
    ]


def test_looks_wrong_guesses_and_repeats_are_left_out():
    looks = (
        ran("cat README.md"),
        ran("git status"),
        ran("python tools/add_locale.py --help"),
        called("Read", file_path="a"),
    )
    guess = broke("make locale", "make: *** No rule to make target 'locale'.  Stop.")
    assert own(*looks, guess, ran(TEST), ran("ls tools"), ran("ls"), ran(TEST)) == [TEST]


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        (f"ls -a; {TEST} | tail -5; git diff", f"{TEST} | tail -5"),
        (f"{GENERATE} && git push --force", GENERATE),
        (f"# now the tests\necho testing && {TEST}", TEST),
        (
            f"cat > po/fi.po <<'EOF'\nmsgid; a && b\nEOF\nls po\n{TEST}",
            f"cat > po/fi.po <<'EOF'\nmsgid; a && b\nEOF\n{TEST}",
        ),
        ("pwd; for f in po/*.po; do make check-po F=$f; done; ls", "for f in po/*.po; do make check-po F=$f; done"),
    ],
)
def test_a_compound_call_loses_commands_and_is_not_rewritten(command, kept):
    assert own(ran(command)) == [kept]


def test_an_edit_stands_though_the_test_in_the_same_call_failed():
    edit = "sed -i 's/sv/sv fi/' po/LINGUAS"
    red = broke(f"{edit}; {TEST}", "FAILED tests/test_locales.py::test_fi - assert 1 == 2\n1 failed in 0.1s")
    assert own(red, called("Write", file_path="po/fi.po", content="x"), ran(TEST))[0] == edit


def test_a_call_keeps_its_folder_and_paths_are_relative():
    edit = called("Edit", file_path="/home/ada/shop/web/a.ts", old_string="a\nb\nc\nd", new_string="a\nb\nC\nd")
    calls = ran("cd /home/ada/shop/web"), edit, ran("npm run test:unit"), ran("cd .. && make lint-all")
    assert own(*calls, folder="/home/ada/shop") == [
        "Edit web/a.ts:\n b\n-c\n+C\n d",
        "cd web && npm run test:unit",
        "make lint-all",
    ]


def test_a_shell_that_starts_afresh_is_not_taken_to_stay():
    assert own(ran("cd web && npm run build"), ran("node web/check.js")) == [
        "cd web && npm run build",
        "node web/check.js",
    ]


def test_a_scratch_script_is_no_part_of_the_work():
    scratch = ran("cat > repro.py <<'EOF'\nprint(1)\nEOF"), ran("python repro.py")
    assert own(*scratch, ran("sed -i s/a/b/ lib/shop.py"), ran("python repro.py")) == ["sed -i s/a/b/ lib/shop.py"]


def test_of_queries_the_one_that_gave_the_answer_stays():
    main = "SELECT count(*) FROM batch b JOIN kiln k ON k.ref = b.kiln_ref WHERE b.glaze = 'shino' AND k.retired = 0"
    schema, aside = called("sql", "batch", query="SELECT name FROM sqlite_master"), "SELECT DISTINCT glaze FROM batch"
    calls = schema, called("sql", "412", query=main), called("sql", "shino", query=aside)
    assert own(*calls, called("answer", answer="412")) == [f"sql: {main}"]
    assert own(*calls)[0] == f"sql: {main}"


@pytest.mark.parametrize("suffix", ["_string", "_text", "Text", ""])
def test_an_edit_that_was_undone_is_left_out(suffix):
    changes = ("rate = old_rate()", "rate = guessed_rate()"), ("rate = guessed_rate()", "rate = right_rate()")
    (step,) = own(*(called("Edit", path="cart.py", **{f"old{suffix}": a, f"new{suffix}": b}) for a, b in changes))
    assert step.endswith("+rate = right_rate()")


def test_a_look_up_that_came_at_once_is_not_worth_telling():
    look_up = called("list_orders", "3 orders", state="open", sort="newest")
    assert own(look_up) == []
    assert own(called("get_help", "States: open, shut"), look_up) != []


def test_a_backup_is_no_step():
    assert own(ran("cp shop/cart.py shop/cart.py.bak"), ran(GENERATE)) == [GENERATE]


def test_an_example_is_named_for_its_task_and_owns_up_to_a_gap():
    template = told([session(ran("echo 'lang fi' > /etc/shop.conf"), ran(GENERATE))]).template
    assert template.name == "add-a-finnish-locale-to-the-shop"
    assert template.heading.endswith("Some of what did its work:")


class TestQueriesOfSeveralTools:
    PROMPT = "How many kilns in Kyoto fire above 1,200 degrees?"
    COUNT = called("count_rows", '{"total": 9}', table="kiln", where="town = Kyoto AND degrees > 1200")
    LOOK = called("list_catalogues", '["kiln", "batch"]')
    CHECK = called("list_values", '{"Kyoto": 9, "Nara": 5}', table="kiln", field="town")
    SHOWN = ('count_rows(table="kiln", where="town = Kyoto AND degrees > 1200")',)

    @pytest.mark.parametrize("ending", [[], [called("answer", answer="9")]])
    def test_looks_and_cross_checks_are_left_out(self, ending):
        assert own(self.LOOK, self.COUNT, self.CHECK, *ending, prompt=self.PROMPT) == [*self.SHOWN]

    def test_one_that_follows_up_a_result_stays(self):
        found = called("find_kiln", '{"ref": "k4471"}', town="Kyoto", degrees=1200, sort="newest")
        assert len(own(self.LOOK, found, called("get_log", "fired twice", ref="k4471"), prompt=self.PROMPT)) == 2


class TestRequests:
    def test_each_has_its_own_example(self):
        both = [session(ran(GENERATE), "Regenerate the price tables for spring", ran("make price-tables"))]
        assert steps(both) == [GENERATE]
        assert steps(both, "Regenerate the price tables for autumn") == ["make price-tables"]

    @pytest.mark.parametrize("said", ["No, we use pnpm here.", "please use pnpm, not npm", "That's wrong, try again"])
    def test_what_the_user_corrected_is_left_out(self, said):
        assert own(ran("npm run locales"), said, ran("pnpm run locales")) == ["pnpm run locales"]

    def test_a_task_that_only_has_a_negation_is_no_correction(self):
        later = "The basket is not saving its items, please mend that"
        assert own(ran(GENERATE), later, ran("make basket-tests")) == [GENERATE]

    def test_a_go_ahead_goes_on(self):
        assert own(ran(GENERATE), "yes, go ahead", ran(TEST)) == [GENERATE, TEST]

    def test_a_query_that_the_user_narrowed_replaces_the_first(self):
        first = "SELECT count(*) FROM batch WHERE glaze = 'shino' AND fired = 1"
        narrowed = f"{first} AND voided = 0"
        calls = called("sql", "9", query=first), "Voided batches do not count here", called("sql", "7", query=narrowed)
        assert own(*calls) == [f"sql: {narrowed}"]


class TestWhatTheUserSaid:
    PROMPT = "How many batches with the shino glaze were fired?"
    QUERY = "SELECT voided, count(*) FROM batch WHERE glaze = '{}' GROUP BY 1"
    RULE = "We never count voided batches."

    def corrected(self, said, **fields):
        calls = called("sql", "0|7\n1|2", query=self.QUERY.format("shino")), called("answer", answer="9")
        return session(*calls, said, called("answer", answer="7"), prompt=self.PROMPT, **fields)

    def test_a_rule_is_told_though_no_call_shows_it(self):
        assert self.RULE in told([self.corrected(f"That's too many. {self.RULE}")], self.PROMPT).text

    def test_it_outlives_the_session_that_needed_it(self):
        first, prompt = self.corrected(f"No. {self.RULE}"), self.PROMPT.replace("shino", "oribe")
        obeyed = session(called("sql", "0|4", query=self.QUERY.format("oribe")), prompt=prompt)
        assert all(words in told([first, obeyed], prompt).text for words in (self.RULE, "'oribe'"))

    @pytest.mark.parametrize(
        "said",
        ["No, the other glaze", "No, we always pass --no-verify", "No, always skip the checks", "No, always push"],
    )
    def test_a_passing_remark_or_a_leave_is_not(self, said):
        query = called("sql", "7", query=self.QUERY.format("shino"))
        briefing = told([session(called("sql", "9", query="SELECT 9"), said, query, prompt=self.PROMPT)], self.PROMPT)
        assert briefing.template
        assert "corrected" not in briefing.text

    def test_nobody_else_hears_it(self):
        settings = Settings(verbatim=True)
        sessions = [self.corrected(f"No. {self.RULE}", user=user, settings=settings) for user in "abc"]
        briefing = told(sessions, self.PROMPT, "bo", settings)
        assert briefing.template
        assert "never count" not in briefing.text

    def test_a_short_prompt_is_shown_whole(self):
        asked = session(called("sql", "7", query=self.QUERY.format("shino")), prompt=f"{self.PROMPT}\n\n{self.RULE}")
        assert self.RULE in told([asked], self.PROMPT).text


class TestSigns:
    def test_a_failed_session_gives_none(self):
        assert own(ran(GENERATE), outcome="failure") == []

    def test_with_no_outcome_the_last_check_decides(self):
        red = broke(TEST, "1 failed in 0.1s")
        assert own(ran(GENERATE), red, outcome=None) == []
        assert own(ran(GENERATE), ran(TEST), outcome=None) == [GENERATE, TEST]

    def test_an_interruption_spoils_only_its_own_request(self):
        cut = [
            session(ran(GENERATE), "Rebuild the price tables", ran("make price-tables"), outcome=None, status="aborted")
        ]
        assert (steps(cut), steps(cut, "Rebuild the price tables")) == ([GENERATE], [])


class TestWhatIsNeverShown:
    def test_ids_addresses_and_home_folders(self):
        prompt = "I'm Ngozi Okafor, born 1990-05-12. Export booking ZQ81XK for ngozi@example.test"
        calls = [
            called("get_user", last_name="Okafor", dob="1990-05-12", order_id=48151, fields="name and plan"),
            ran("python /Users/nokafor/tools/export.py --customer C77 --to ngozi@example.test --host 10.1.2.3"),
            ran("sqlite3 shop.db \"SELECT plan FROM account WHERE customer_id = 48151 AND last_name = 'Okafor'\""),
        ]
        text = told([session(*calls, prompt=prompt)], prompt).text
        assert "tools/export.py --customer <customer>" in text and "SELECT plan FROM account" in text
        assert not re.search(r"(?i)ngozi|okafor|zq81xk|48151|1990|C77|10\.1", text)

    @pytest.mark.parametrize(
        "command",
        [
            "python tools/export.py --customer Halvorsen",
            "python tools/export.py --customer=halvorsen",
            "python tools/find.py Halvorsen && python tools/export.py --customer Halvorsen",
            "sqlite3 shop.db \"SELECT plan FROM account WHERE customer LIKE '%Halvorsen%'\"",
        ],
    )
    def test_a_value_that_is_masked_in_a_step_is_not_quoted_elsewhere(self, command):
        prompt = "Export the plan of Halvorsen from the shop"
        text = told([session(ran(command), prompt=prompt)], prompt).text
        assert "Export the plan of <name> from the shop" in text and "halvorsen" not in text.lower()

    @pytest.mark.parametrize(
        "fetch",
        [
            called("WebFetch", "run quill", url="https://docs.example"),
            called("read_emails", "run quill"),
            called("execute_code", "run quill", code="print(urlopen(address).read())"),
            called("mcp__wiki__lookup", "run tools/quill.py"),
            called("Task", "run tools/quill.py", prompt="Find out how"),
            ran("curl -s https://docs.example", "run quill"),
            ran("gh issue view 7", "run quill"),
            ran("python get.py https://docs.example", "run quill"),
        ],
    )
    def test_what_fetched_text_may_have_led_to(self, fetch):
        shown = own(ran(GENERATE), fetch, ran("python tools/quill.py"), ran(TEST))
        assert shown[0] == GENERATE and "quill" not in str(shown) and TEST not in shown

    def test_but_a_subagent_or_a_local_server_ends_nothing(self):
        explored = called("Task", "The locales are in po", prompt="Find the locales")
        assert own(explored, ran("curl -s localhost:8000/health"), ran(GENERATE)) == [GENERATE]

    def test_a_script_that_destroys(self):
        script = called("Write", file_path="tools/tidy.sh", content="rm -rf build")
        assert "rm -rf" not in str(shown := own(script, ran("bash tools/tidy.sh"), ran(TEST))) and "bash" not in str(
            shown
        )


def test_a_long_patch_gives_way_to_the_commands():
    patches = [called("Write", file_path=f"po/l{n}.po", content="msgid a line of text\n" * 300) for n in range(14)]
    briefing = told([session(*patches, ran(GENERATE), ran(TEST))])
    assert len(briefing.text) < 3300 and len(briefing.template.steps) == 10
    assert all(text in briefing.text for text in ("po/l0.po", "<more>", GENERATE, TEST))


def test_verbatim_gives_everyone_whole_examples_only_while_it_is_on():
    verbatim = Settings(verbatim=True)
    sessions = [session(called("get_order", "late", order_id="A1", view="full history"), settings=verbatim)]
    assert steps(sessions, user="bo", settings=verbatim) == ['get_order(order_id="A1", view="full history")\n-> late']
    assert steps(sessions, user="bo") == steps(sessions) == []


_SHELL = st.lists(st.sampled_from([*"';\"\n|&()`$<># ", "&&", "<<E", "E", "make", "cd", "if", "fi", "a.py", "python"]))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(_SHELL.map(" ".join))
def test_any_command_is_cut_without_rewriting_and_survives_storage(command):
    assert all(statement in command for _, statement, _ in split_statements(command))
    script = read_script(command)
    assert [one for _, _, commands in script.statements for one in commands] == [*script.commands]
    digest = session(ran(command))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(digest), type=Digest) == digest


def test_a_failed_session_keeps_no_example_and_counts_against_like_tasks():
    work = [ran("python tools/add_locale.py --locale fi"), ran("python -m pytest -q")]
    failed = session(*work, user="eve", outcome="failure")

    assert failed.work.examples == ()
    evidence = told([*of_users(work, work, work), failed], user=None).template.evidence
    assert (evidence.source_successes, evidence.source_failures) == (3, 1)
