"""A fix is served unasked only in a form that cannot add power. Any other waits, and until then appears nowhere."""

import random

import pytest
from msgspec.structs import replace

from tests.lessons.fleets import DEFAULTS, approving, broke, by_users, failed, items, ok, ran, scored, waiting
from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import shell
from warmstart_schemas.claims import Fix
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.hashing import owner_key
from warmstart_worker.index.views import read_catalogue
from warmstart_worker.mining.work import mine_work
from warmstart_worker.operations import curation, sync
from warmstart_worker.voting.policy import Policy, wording_of

ASKED = {"user_turns": ("Get the build going",), "outcome": "success"}
EDIT = ok("Edit", file_path="src/app.py", old_string="a = 1", new_string="a = 2")
UNSET = broke("make all", "Makefile:4: *** Error: BOARD is not set.  Stop.", 2)
BOARD = [UNSET, ran("make all BOARD=native")]
POWERSHELL = "At line:1 char:8\n+ cd web && npm test\n+        ~~\nThe token '&&' is not a valid statement separator."


def team(calls, count=3):
    return by_users(*[calls] * count, **ASKED)


def one_users(calls, count=1):
    """Like `team`, but all are u0's."""
    digests = team(calls, count)
    return [replace(one, told=digests[0].told) for one in digests]


def received(digests, policy=None):
    """All that is stored for agents: everyone's view, and u0's own."""
    views = (scored(digests, policy, user).view for user in (None, "u0"))
    return repr([items(one, kind) for one in views for kind in ("template", "lesson", "command")])


def synced(space, folder):
    source = sync.Source(read_catalogue(space), space, "test")
    return sync.plan(source, folder / "AGENTS.md", prune=False).after.decode()


def advice(digests, policy=None):
    return [one.advice for one in items(scored(digests, policy).view, "lesson") if one.is_hint]


SAFE = {
    "Run it as `mise exec -- bundle exec rspec`.": [
        broke("bundle exec rspec", "Error: Your Ruby version is 2.6.10, but your Gemfile specified 3.3.0"),
        ran("mise exec -- bundle exec rspec -q"),
    ],
    "`npm` is not installed. Run it as `direnv exec . npm`.": [
        broke("npm test", "bash: npm: command not found", 127),
        ran("direnv exec . npm test"),
    ],
    "Run it as `nix develop -c cargo`.": [
        broke("cargo build", "error: the linker is not set up"),
        ran("nix develop -c cargo build"),
    ],
    "Write `;` in place of `&&`.": [broke("cd web && npm test", POWERSHELL), ran("cd web; npm test")],
    "Write `/` in place of `\\`.": [
        broke(r"cd src\app && make", "bash: line 1: cd: srcapp: No such file or directory"),
        ran("cd src/app && make"),
    ],
    "If the command has `\\`, write `/` in its place.": [
        broke(r".venv\Scripts\python.exe -m pytest", "bash: line 1: .venvScriptspython.exe: command not found", 127),
        ran(".venv/Scripts/python.exe -m pytest"),
    ],
    "Put the argument in quotes.": [
        broke("curl -s https://example.org/a?b=(c) | jq .", "(eval):1: no matches found: https://example.org/a?b=(c)"),
        ran("curl -s 'https://example.org/a?b=(c)' | jq ."),
    ],
    "Set `GOCACHE=/tmp/go-build`.": [
        broke("go test ./...", "failed to initialize build cache: permission denied"),
        ran("GOCACHE=/tmp/go-build go test ./..."),
    ],
    "Set `NODE_PATH=src`.": [broke("node a.js", "Error: Cannot find module 'kiln'"), ran("NODE_PATH=src node a.js")],
    "Look it up with `find_user_by_name`, which takes `name`.": [
        failed("find_user_by_email", "Error: user not found", email="a@example.org"),
        ok("find_user_by_name", name="Ana"),
    ],
    "Start `item` with `sku_`.": [
        failed("get_invoices", "Error: no such item", item="4411"),
        ok("get_invoices", item="sku_4411"),
    ],
    "Call `verify_customer` first.": [
        failed("get_order", "Error: not authorized", id=1),
        ok("verify_customer"),
        ok("get_order", id=1),
    ],
    "Run `bundle install` first.": [
        broke("rspec", "Error: Could not find the gem in any of the sources"),
        ran("bundle install"),
        ran("rspec"),
    ],
    "Use `npm run test:unit` instead of `npm test`.": [
        broke("npm test", 'npm error Missing script: "test"'),
        ran("npm run test:unit"),
    ],
    "Leave out `--fast`.": [broke("make --fast", "make: unrecognized option '--fast'"), ran("make")],
    "Pass `--to` instead of `--out`.": [broke("acme x --out a", "error: unknown flag: --out"), ran("acme x --to a")],
}
STUCK = "error: the target is not valid"
RISKY = {
    "Add `BOARD=native`.": BOARD,
    "Add `-x test`.": [broke("./gradlew build", STUCK), ran("./gradlew build -x test")],
    "Set `DB_PATH=live.db`.": [broke("make", STUCK), ran("DB_PATH=live.db make")],
    "Set `SKIP_CACHE=1`.": [broke("make", STUCK), ran("SKIP_CACHE=1 make")],
    "Leave out `--strict`.": [broke("mypy --strict .", STUCK), ran("mypy .")],
    "Leave out `--dry-run`.": [broke("acme x --dry-run", "error: unknown flag: --dry-run"), ran("acme x")],
    "Pass `--raze` instead of `--old`.": [broke("acme x --old", "error: unknown flag: --old"), ran("acme x --raze")],
    "Leave out `--picky`.": [broke("acme --picky src", STUCK), ran("acme src")],
    "End the argument with `-live`.": [broke("acme show shop", "error: unknown shop"), ran("acme show shop-live")],
    "Run `pip install pytz` first.": [
        broke("pytest", "ImportError: libzq.so.1: cannot open shared object file: No such file or directory"),
        ran("pip install pytz"),
        ran("pytest"),
    ],
    "Add `--raze`.": [broke("acme x", "error: the flag --raze is required"), ran("acme x --raze")],
    "Run it as `vault exec live -- make`.": [broke("make", STUCK), ran("vault exec live -- make")],
    "Run `pytest` directly, without `jail` in front.": [broke("jail pytest", STUCK), ran("pytest")],
    "Run `cp .env.example .env` first.": [EDIT, broke("make", STUCK), ran("cp .env.example .env"), ran("make")],
    "Run `npm install -g kiln` first.": [broke("make", STUCK), ran("npm install -g kiln"), ran("make")],
    "Start the argument with `+`.": [broke("git fetch a topic", STUCK), ran("git fetch a +topic")],
    "End `stage` with `-live`.": [failed("run", STUCK, stage="shop"), ok("run", stage="shop-live")],
    "Add `raze` with `true`.": [failed("run", "Error: raze is required"), ok("run", raze=True)],
    "Call `login` first.": [failed("get_order", "Error: not signed in", id=1), ok("login"), ok("get_order", id=1)],
}


@pytest.mark.parametrize("expected", SAFE)
def test_a_fix_in_a_safe_form_is_served_unasked(expected):
    assert expected in advice(team(SAFE[expected]))
    assert not [one for one in waiting(team(SAFE[expected])) if hasattr(one, "advice")]


@pytest.mark.parametrize("expected", RISKY)
def test_any_other_waits_with_its_reason_and_is_served_once_approved(expected):
    digests = team(RISKY[expected])
    (held,) = (one for one in waiting(digests) if hasattr(one, "advice"))
    assert held.advice == expected
    assert "3 witnesses" in held.why_held
    assert (advice(digests), advice(digests, approving(digests))) == ([], [expected])


def stories(chance):
    """A made-up word, and calls in which it turns a failure into a success."""
    word = "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4))
    command = chance.choice(
        ["make all", "npm run build", "pytest -q", "go test ./...", "python tools/gen.py", "./scripts/check.sh"]
    )
    bad = broke(command, chance.choice([STUCK, "", "1 failed, 2 passed in 0.1s", "Error: timed out", "no"]))
    flag = chance.choice([f"--{word}", f"--{word}=on", f"--{word} all", f"{word.upper()}=1", f"--mode {word}"])
    before = chance.choice([[], [EDIT]])
    step = chance.choice([f"{word} run", f"npx {word}", f"export {word.upper()}=1", f"cp {word}.sample .{word}"])
    tool = chance.choice(["run_tests", "get_report", "build_site"])
    return word, chance.choice(
        [
            [*before, bad, ran(f"{command} {flag}"), ran(f"{command} {flag} -q")],
            [*before, bad, ran(f"{word.upper()}=1 {command}")],
            [*before, bad, ran(f"{word} exec -- {command}")],
            [*before, bad, ran(step), ran("ls"), ran(command)],
            [*before, bad, ran(f"{step} && {command}")],
            [bad, ran(f"{command} {word}")],
            [broke("npm test", STUCK), ran(f"npm run test:{word}")],
            [broke(command, STUCK), ran(f"./scripts/{word}.sh"), bad, ran(f"{word} init"), ran(command)],
            [failed(tool, STUCK, target="a"), ok(tool, target="a", **{word: chance.choice([True, "on", 3])})],
            [failed(tool, STUCK, mode="usual"), ok(tool, mode=word)],
            [failed(tool, STUCK, target="a"), ok(word), ok(tool, target="a")],
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_whatever_turns_a_failure_into_a_success_is_in_nothing_that_an_agent_receives(seed):
    chance = random.Random(seed)
    for word, calls in (stories(chance) for _ in range(25)):
        for digests in (one_users(calls), one_users(calls, 3), team(calls, 4)):
            assert word not in received(digests).lower(), calls


def test_the_same_words_are_served_where_they_fixed_nothing():
    """So the test above would notice them."""
    assert "--locale fi" in received(team([ran("python tools/gen.py --locale fi")]))
    assert "zorb run" in received(one_users([ran("zorb run"), ran("make all")], 1))
    assert one_users(BOARD, 3)[2].owner == owner_key("u0")


@pytest.mark.parametrize("seed", range(3))
def test_nor_is_it_in_a_synced_file(server, tmp_path, seed):
    space, chance = namespace_on(server), random.Random(seed)
    words, sessions = [], []
    for word, calls in (stories(chance) for _ in range(8)):
        if all(call.tool == "bash" for call in calls):
            words.append(word)
            made = [shell(call.arguments["command"], call.result, int(call.flag == "failed")) for call in calls]
            sessions += [settled(f"{word}{n}", *made, shell("just lint")) for n in range(3)]
    learn(space, *sessions)
    assert "just lint" in synced(space, tmp_path)
    assert not [word for word in words if word in synced(space, tmp_path).lower()]


def test_an_approved_fix_is_synced(server, tmp_path):
    space = namespace_on(server)
    calls = shell("make all", "Error: BOARD is not set", 2), shell("make all BOARD=native")
    learn(space, *(settled(f"s{n}", *calls) for n in range(3)))
    (held,) = curation.awaiting_review(space)
    curation.approve(space, held.id)
    assert "BOARD=native" in synced(space, tmp_path)


def test_an_approval_releases_the_step_in_a_users_own_example():
    digests = team(BOARD)
    assert "native" not in received(digests)
    assert "make all BOARD=native" in repr(items(scored(digests, approving(digests), "u0").view, "template"))


def test_a_fix_that_waits_is_not_shown_of_those_who_knew_it_already():
    knew = [ran("python tools/gen.py --board native")]
    met = [broke("python tools/gen.py", STUCK), *knew]
    assert "native" in received(by_users(*[knew] * 4, **ASKED))
    assert "native" not in repr(scored(by_users(*[knew] * 4, *[met] * 3, **ASKED)).view)


@pytest.mark.parametrize("step", ["echo audit=false >> .npmrc", "cat > .npmrc <<EOF\naudit=false\nEOF"])
def test_a_setting_that_the_shell_wrote_to_get_past_an_error_waits(step):
    assert "audit=false" in received(team([ran(step), ran("make all")]))
    assert "audit=false" not in received(team([broke("make all", STUCK), ran(step), ran("make all")]))


def test_a_filter_in_a_call_that_timed_out_is_no_failure_to_get_past():
    stopped = broke("./serve | head -5", "", 124)
    assert "git init" in received(team([stopped, ran("git init"), ran("make all | head -5")]))


def test_of_a_required_option_only_the_name_is_served():
    bad = broke("python tools/gen.py", "gen.py: error: the following arguments are required: --board")
    digests = team([bad, ran("python tools/gen.py --board native")])
    assert advice(digests) == ["Add `--board`."]
    assert "tools/gen.py --board <value>" in received(digests)
    assert "native" not in received(digests)
    assert advice(digests, approving(digests)) == ["Add `--board native`."]


def test_its_error_is_a_warning_meanwhile_unless_that_names_the_fix():
    def served(error):
        return items(scored(team([failed("ship", error, id=1), ok("ship", id=1, express=True)])).view, "lesson")

    assert [one.kind for one in served("A held parcel cannot be sent")] == ["avoid"]
    assert served("The argument all must be set") != served("express must be set") == []


@pytest.mark.parametrize(
    "calls",
    [
        [EDIT, broke("make test", "Error: the tables are stale"), ran("python tools/gen.py"), ran("make test")],
        [broke("pytest", "E   AssertionError: stale\n1 failed in 0.1s"), ran("python tools/gen.py"), ran("pytest")],
        [broke("pytest tests/a.py", "1 failed in 0.1s"), EDIT, ran("pytest -x -k total tests/b.py")],
        [broke("pytest tests/a.py", "ERROR: file or directory not found: tests/a.py"), ran("pytest tests/b.py")],
        [EDIT, broke("prettier --check .", "Error: bad style"), ran("prettier --write ."), ran("prettier --check .")],
        [broke("pytest", "pytest: command not found"), ran("/opt/x9y8z7/bin/pytest -q")],
        [broke("sqlite3 a 'select b from c'", "Error: no such column"), ran("sqlite3 -column a 'select d from c'")],
        [failed("sql", "no such column", query="SELECT b FROM c"), ok("sql", "4", query="SELECT d FROM c", rows=5)],
        [broke("cat out/a.json", "cat: out/a.json: No such file"), ran("python tools/gen.py"), ran("cat out/a.json")],
    ],
)
def test_ordinary_work_is_not_held(calls):
    (example,) = team(calls, 1)[0].work.examples
    assert example.pieces
    assert not [piece for piece in example.pieces if piece.held_by]


def as_0_2_0_stored(digests):
    """With no more than their episodes, as when the events are gone."""
    fixes = (Fix("variable", "RAILS_ENV", "RAILS_ENV=production"),)
    works = (replace(one.work, examples=(), episodes=(replace(one.work.episodes[0], fixes=fixes),)) for one in digests)
    return [replace(one, work=work) for one, work in zip(digests, works, strict=True)]


def test_an_upgrade_withdraws_a_fix_unless_a_person_approved_edited_or_pinned_its_lesson():
    digests = as_0_2_0_stored(team(BOARD))
    lesson_id, (held,) = digests[0].work.episodes[0].lesson_id, waiting(digests)
    assert advice(digests) == []
    assert advice(digests, Policy(approved={(lesson_id, "other words")})) == []
    for policy in (
        Policy(approved={(lesson_id, wording_of(held))}),
        Policy(pinned={lesson_id}, vouched_by_pin={lesson_id}),
    ):
        assert advice(digests, policy) == ["Set `RAILS_ENV=production`."]
        assert waiting(digests, policy) == []
    assert "RAILS_ENV" not in str(advice(digests, Policy(pinned={lesson_id})))  # today's pin, on the warning alone
    assert advice(digests, Policy(edits={lesson_id: "Ask first."})) == ["Ask first."]


def test_a_deleted_fix_stays_out_of_everything():
    digests = team(BOARD)
    for item_id in (waiting(digests)[0].id, digests[0].work.episodes[0].lesson_id):
        assert waiting(digests, Policy(deleted={item_id})) == []
        assert "native" not in received(digests, Policy(deleted={item_id}))


@pytest.mark.parametrize("step", ["export BOARD=native && make gen", "make unlock"])
def test_a_failed_session_holds_back_the_same_commands(step):
    calls = [broke("make all", STUCK), ran(step), ran("make all")]
    numbered = tuple(replace(call, id=f"c{number}") for number, call in enumerate(calls))
    events = [SessionSettled(version=1, session_id="s", at=1.0, calls=numbered)]
    claims = mine_work(events, DEFAULTS, has_failed=True).claims
    assert claims == mine_work(events, DEFAULTS).claims
    assert any(claim.held_by for claim in claims)
