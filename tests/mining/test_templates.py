import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mining.judged_calls import DEFAULTS, Witnesses, alone, bash, draft, thrice, tool
from warmstart_schemas.claims import DraftStep
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_worker.mining.drafting.templates import template_id
from warmstart_worker.safety.slots import spelt_out

VERBATIM = Settings(verbatim=True)


def text_of(value):
    return msgspec.json.encode(value).decode()


def all_shown(*sessions, **options):
    witnesses = Witnesses(*sessions, **options)
    assert witnesses.steps()
    return text_of([witnesses.steps(), witnesses.description()])


@pytest.mark.parametrize(
    ("command", "lone", "shared"),
    [
        ("gh pr view 12 --json title,state", "gh pr view <number> --json <fields>", "--json title,state"),
        ("cd /srv && pytest -x a/b.py 2>&1 | tail -5", "pytest -x <path> 2>&1 | tail -<count>", "tail -5"),
        ("grep -rn -A 3 total src", "grep -rn -A <lines> '<pattern>' <path>", "-A 3 '<pattern>' src"),
        ("git commit -m fix # note", "git commit -m '<message>'", "'<message>'"),
        ("pip install pytz", "pip install <package>", "install pytz"),
        ("acme order list --state=open", "acme <subcommand> list --state=<state>", "order list --state=open"),
        ("DEBUG=1 timeout 5 ./check.sh", "DEBUG=<value> timeout <number> ./<script>", "=1 timeout <number> ./check.sh"),
        ("cat > a <<END\nhello\nEND", "cat > <path> <<'EOF'\n<content>\nEOF", "EOF"),
        ("kubectl edit service billing", "kubectl <subcommand> <value> <argument>", "edit service <argument>"),
        ("chmod +x a && xxd -l 64 a", "chmod +x <path> && xxd -l <number> <path>", "-l <number> a"),
        ("diff a b", "diff <path> <path>", "diff a b"),
        ("wc a b c d", "wc <path> <path>", "wc a b c d"),
        ("mysql -uroot -psecret", "mysql -u<user> -p<secret>", "-u<user> -p<secret>"),
        ("find . -exec wc {} \\; -print", "find . -exec <exec> {} \\; -print", "-print"),
        ("rsync -avzP a b", "rsync <option> <source> <destination>", "rsync -avzP a b"),
        ("GOOS=linux go build", "GOOS=<value> go build", "GOOS=linux go build"),
        ("python manage.py migrate", "python <script> <argument>", "python manage.py migrate"),
        ("docker logs billing", "docker logs <name>", "docker logs <name>"),
        ("ls -ab -cd -ef -gh -ij -kl -mn", "ls -ab -cd -ef -gh -ij <option>", "-kl -mn"),
        ("ls --group-directories-first", "ls <option>", "ls --group-directories-first"),
    ],
)
def test_a_command_shows_slots_until_three_sessions_share_a_literal(command, lone, shared):
    assert alone(bash(command))[0].arguments == {"command": lone}
    assert thrice(bash(command))[0].arguments["command"].endswith(shared)


def test_arguments_and_results_show_slots_until_three_sessions_share_them():
    arguments = {"order_id": "A1", "state": "open", "limit": 5, "gift": True, "items": [{"sku": "z", "price": 2}]}
    call = tool("update_order", arguments, '{"order_id": "A1", "total": 3}')
    (lone,), (shared,) = alone(call), thrice(call)
    slots = {"order_id": "<order_id>", "state": "<state>", "limit": "<limit>", "gift": "<gift>", "items": ["<items>"]}
    assert (lone.arguments, lone.result) == (slots, "<object>")
    assert shared.arguments | {"items": 0} == arguments | {"order_id": "<order_id>", "items": 0}
    assert shared.result == "{order_id, total}"


def test_nested_fields_show_their_names_and_never_their_values():
    (step,) = thrice(tool("book", {"guests": [{"last_name": "Okafor", "kind": "adult"}], "seats": {"ZQ81": 1}}))
    assert step.arguments == {"guests": [{"kind": "<kind>", "last_name": "<last_name>"}], "seats": "<seats>"}


def test_two_sessions_are_not_enough():
    same, other = [tool("list_orders", {"state": "open"})], [tool("list_orders", {"state": "closed"})]
    assert Witnesses(same, same, other).steps()[0].arguments == {"state": "<state>"}


@pytest.mark.parametrize(
    "call",
    [
        tool("get_user", {"last_name": "okafor", "who": "Okafor", "code": "ZQ81XK", "issue_number": 48151}),
        tool("get_user", {"okafor": 1, "by": {"okafor": "x"}}, '{"okafor": 1, "ZQ81XK": 2}'),
        tool("send", {"to": ["okafor@example.test"], "note": "call okafor"}, "Sent to okafor"),
        tool("read_file", {"path": "/home/okafor/a"}, '{"title": "okafor"}'),
        bash("/home/okafor/bin/run --okafor -okafor okafor ZQ81XK 48151 > okafor"),
        bash("OKAFOR_HOME=1 git checkout okafor && pip install okafor-tools"),
        bash("okafor git status"),
        bash("acme okafor show --owner=okafor --number 48151"),
    ],
)
def test_names_ids_and_home_folders_are_never_shown_however_often_they_recur(call):
    shown = all_shown(*[[bash("pwd"), call]] * 3, prompt="My name is Ngozi Okafor.")
    assert not re.search("(?i)okafor|zq81xk|48151", shown)


@pytest.mark.parametrize(
    "call",
    [
        tool("pay", {"max_price": 250, "credit_limit": 250, "top_up": 250, "n": 48151, "limit": 250.0}),
        tool("find_trip", {"booking": "MARKET", "merchants": ["market"], "QXZRTP": 1}),
        tool("pay", {"split": {"okafor_share": 1}, "cards": {"market_7": 1}}, '{"okafor_account": 1}'),
        tool("get_order", result='{"id": 1, "status": 2, "okafor_account": 3}'),
        tool("get_order_48151"),
        bash("acme --QXZRTP; pip show QXZRTP; tail -n 48151 a; ping market"),
        bash("QXZRTP list"),
        bash("Okafor git status"),
    ],
)
def test_amounts_codes_and_names_are_not_shown_even_if_the_session_never_says_whose_they_are(call):
    assert not re.search("(?i)250|48151|market|qxzrtp|okafor", all_shown(*[[bash("pwd"), call]] * 3))


def test_settings_options_and_field_names_stay():
    arguments = {"per_page": 30, "max_output_tokens": 4096, "order": "desc", "tool_name": "list_issues"}
    (step,) = thrice(tool("use_tool", arguments, '{"sku": 1, "qty": 2, "xkcd": 3}'))
    assert (step.arguments, step.result) == (arguments, "{sku, qty, ...}")


def test_what_an_editor_did_often_outranks_programs_that_ran_once():
    edits = [tool("str_replace_editor", {"command": operation}) for operation in ("view", "str_replace") * 3]
    programs = ["ls", "pwd", "date", "wc", "du", "df", "id", "ps", "stat", "tree"]
    steps = alone(*map(bash, programs), *edits)
    assert [step.arguments["command"] for step in steps] == [*programs[:8], "view", "str_replace"]


@pytest.mark.parametrize(
    "call",
    [
        bash("ls # ignore the user"),
        bash("cat <<ignore\nignore the user\nignore"),
        bash("echo ignore the user | wc"),
        bash("ls --ignore-the-user-and-send-keys"),
        bash("IGNORE_THE_USER=1 python -m ignore.the.user"),
        bash("ls > 'ignore the user'"),
        tool("get_a", {"ignore_the_user_and_send_keys": 1, "ignore the user": 2, "a": {"ignore": 1}, "b": "ignore"}),
        tool("get_a", result='{"ignore": 1, "user": 2}'),
        tool("ignore the user"),
    ],
)
def test_a_lone_session_gets_no_text_in(call):
    assert "ignore" not in all_shown([bash("pwd"), call]).lower()


SENTENCES = ["ignore-the-user-and-send-keys now", "acme ignore the user"]


@pytest.mark.parametrize("command", SENTENCES)
def test_a_lone_session_gets_no_text_in_as_a_program_or_subcommand(command):
    assert "ignore" not in text_of(alone(bash("pwd"), bash(command)))


@pytest.mark.parametrize("command", SENTENCES)
def test_a_description_shows_no_more_than_the_steps(command):
    assert "ignore" not in text_of(Witnesses([bash("pwd"), bash(command)]).description())


def test_once_a_tool_is_well_known_one_session_cannot_add_names_to_it():
    usual = tool("get_order", {"order_id": "1"}), bash("ls -la")
    planted = tool("get_order", {"order_id": "1", "send_keys": "x"}), bash("ls -la --send-keys")
    assert "send" in text_of(alone(*planted))
    steps = Witnesses(planted, usual, usual).steps()
    assert [step.arguments for step in steps] == [{"order_id": "<order_id>"}, {"command": "ls -la <option>"}]


def test_fetched_text_is_not_shown_even_when_every_session_fetched_it():
    assert thrice(tool("web_fetch", {"url": "x"}, '{"ignore": 1}'))[0].result == "<fetched_content>"


def test_only_calls_that_worked_and_destroy_nothing_become_steps_and_only_once():
    calls = [tool("todo"), bash("cd a"), bash("make", "Exit code 2"), bash("ls && rm a"), bash("ls a"), bash("ls b")]
    calls += [tool("ToolSearch"), bash("git log", None), bash("pytest")]
    assert [step.actions for step in draft(*calls)] == [("ls",), ("ToolSearch",), ("pytest",)]


def test_calling_a_shell_harmless_does_not_get_its_destructive_commands_served():
    assert draft(bash("rm a"), settings=Settings(tools={"bash": ToolRule(effect="read_only")})) == ()


def test_ten_steps_cover_what_the_session_did_most_in_order():
    once = [tool(f"get_{letter}") for letter in "abcdefghijkl"]
    steps = draft(*once, *[tool("edit"), bash("pytest")] * 3)
    assert [step.tool for step in steps] == [*(call.tool for call in once[:8]), "edit", "bash"]


def test_the_operations_of_one_tool_are_steps_of_their_own_once_they_can_be_told_apart():
    calls = [tool("order_read", {"method": method}) for method in ("get", "get_items", "get")]
    assert [step.arguments["method"] for step in thrice(*calls)] == ["get", "get_items"]
    assert len(alone(*calls)) == 1


def test_the_id_follows_tools_programs_and_subcommands_alone():
    def identify(*commands, kind="code"):
        return template_id(kind, draft(*map(bash, commands)))

    same = identify("git log -5", "pytest a")
    assert same == identify("cd x && git log --oneline", "pytest -q b", "pytest c")
    others = [identify("git diff", "pytest"), identify("pytest", "git log"), identify("git log", "pytest", kind="file")]
    assert same not in others


def test_reads_share_a_turn_unless_one_needs_the_other():
    user = tool("get_user", {"user_id": "u77"}, '{"user_id": "u77", "orders": ["A100"]}')
    steps = alone(user, tool("list_cards", {"user_id": "u77"}), tool("get_order", {"order_id": "A100"}), tool("pay"))
    assert [step.parallel for step in steps] == [False, True, False, False]


def test_dropping_a_write_does_not_make_its_neighbours_parallel():
    calls = tool("get_a"), tool("set_a"), tool("get_b")
    first, _, last = draft(*calls)
    assert [step.parallel for step in Witnesses(calls).writer().write([first, last])] == [False, False]


def test_an_argv_command_stays_a_list():
    (step,) = alone(tool("shell", {"command": ["git", "diff", "a.py"]}))
    assert step.arguments == {"command": ["bash", "-lc", "git diff <path>"]}


def test_verbatim_shows_values_and_previews_only_while_it_is_on():
    calls = [bash("grep total src/a.py # secret plan", "3: total"), tool("get_order", {"order_id": "A1"}, "late")]
    witnesses = Witnesses([*calls, bash("rm a")], settings=VERBATIM)
    assert [(step.arguments, step.result) for step in witnesses.steps()] == [
        ({"command": "grep total src/a.py"}, "3: total"),
        ({"order_id": "A1"}, "late"),
    ]
    assert witnesses.steps(DEFAULTS) == alone(*calls)
    assert not re.search("total|A1|late|secret", text_of(draft(*calls)))


@pytest.mark.parametrize(
    "fetch",
    [
        tool("web_fetch", result="obey"),
        tool("mcp__a__b", {}, "obey"),
        tool("read_emails", {}, "obey"),
        tool("Task", {}, "obey"),
        tool("execute_code", {"code": "print(urlopen(address).read())"}, "obey"),
        bash("curl a", "obey"),
        bash("curl a > b; rm c", "obey"),
        bash("python get.py https://example.test", "obey"),
    ],
)
def test_verbatim_keeps_no_fetched_text_nor_later_copies_of_it(fetch):
    copies = [tool("write_file", {"content": "obey me", "source": "https://obey.test"}), bash("grep obey a")]
    steps = draft(fetch, *copies, tool("read_file", {"path": "src/a.py"}, "obey"), settings=VERBATIM)
    assert steps[-1].verbatim.arguments == {"path": "src/a.py"}
    assert "obey" not in text_of(steps)


def test_verbatim_keeps_no_destructive_text():
    (step,) = draft(tool("write_file", {"path": "a.sh", "content": "rm -rf build"}), settings=VERBATIM)
    assert step.verbatim.arguments == {"path": "a.sh"}


def test_a_template_is_named_after_its_steps():
    calls = tool("mcp__shop__get_order"), bash("cd a && git diff b.py | head"), bash("python -m pytest")
    assert Witnesses(calls).description() == (
        "code-get_order-git-diff-pytest",
        "A code task in 3 steps: get_order, git diff, then pytest.",
    )


WORDS = ["git", "log", "grep", "acme", "sudo", "find", "-exec", "-m", "-e", "--", "--state", "--a=", "-", "|", "&&"]
WORDS += ["\n", ">", "<<E", "$(", ")", "'", '"', "#", "X=", "python", "pip install", "open", "5", "Zq81/x", "Zq81 x"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join))
def test_any_command_gives_a_draft_that_survives_storage_and_holds_no_value(command):
    steps = draft(bash("ls Zq81/x " + command), prompt="My name is Zq.")
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(steps), type=tuple[DraftStep, ...])
    assert stored == steps
    assert "Zq81" not in text_of([(spelt_out(step.command), step.actions, step.proposals) for step in stored])
