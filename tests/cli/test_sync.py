import re
import time

import pytest

from tests.pipeline.harness import learn, lessons_of, namespace_on, settled
from tests.sessions import RECOVERY, shell
from tests.web.site import serving
from warmstart import agents_md
from warmstart.hosts.projects import project_namespace
from warmstart_schemas.items import Fact
from warmstart_schemas.limits import DAY
from warmstart_schemas.settings import Settings
from warmstart_worker.index.views import items_of
from warmstart_worker.operations import curation
from warmstart_worker.operations.issued_tokens import issue
from warmstart_worker.operations.settings import apply_settings

TEST, LINT = shell("make test"), shell("make lint")
FORGETFUL = (
    shell("pytest", "ModuleNotFoundError: No module named 'shop'", 1),
    shell("PYTHONPATH=lib pytest", "3 passed"),
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    (folder := tmp_path / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder / "AGENTS.md"


def test_the_block_is_shown_written_and_then_left_alone_while_only_counts_move(cli, space, client, file):
    learn(space, *(settled(f"s{n}", *RECOVERY, TEST, *[LINT] * (n < 3)) for n in range(4)))
    note = curation.add_note(space, "Never edit `gen/`.")
    stale = cli("sync", "--check")
    assert (stale.code, "+- Never edit `gen/`." in stale.out, file.exists()) == (1, True, False)

    assert "+- Works here: `make lint`, `make test`" in cli("sync").out
    written = file.read_bytes()
    assert b"pytz" in written
    assert client.preview().without(agents_md.known_items(file.parent, "codex")).text == ""
    learn(space, *(settled(f"t{n}", LINT) for n in range(30)))
    assert (cli("sync", "--check").code, cli("sync").code, file.read_bytes()) == (0, 0, written)

    curation.delete(space, note.id)
    assert "-- Never edit `gen/`." in cli("sync").out
    assert note.id not in agents_md.known_items(file.parent, "codex")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("head", [b"\xef\xbb\xbf# Caf\xe9  \nno last break", b"\xef\xbb\xbf", b"One\n"])
def test_no_byte_outside_the_block_changes(newline, head):
    head, tail = head.replace(b"\n", newline), newline + b"After \xff\t"
    first = agents_md.with_block(head, [agents_md.Entry(("- <!-- warmstart:end -->",), {"a" * 12})])
    second = agents_md.with_block(first + tail, [agents_md.Entry(("- Other",), {"b" * 12})])
    assert second == agents_md.with_block(head, [agents_md.Entry(("- Other",), {"b" * 12})]) + tail
    assert (first.startswith(head), agents_md.items_in(second)) == (True, {"b" * 12})
    assert newline not in head or first.count(b"\n") == first.count(newline)


def test_a_link_stays_a_link_and_its_target_keeps_its_mode(cli, space, file):
    curation.add_note(space, "Be brief.")
    file.write_bytes(b"# Ours\r\n")
    file.chmod(0o640)
    (link := file.with_name("CLAUDE.md")).symlink_to(file.name)
    assert cli("sync", link).code == 0
    assert (link.is_symlink(), file.stat().st_mode & 0o777, b"- Be brief.\r\n" in file.read_bytes()) == (1, 0o640, 1)
    assert sorted(one.name for one in file.parent.iterdir()) == ["AGENTS.md", "CLAUDE.md"]


@pytest.mark.parametrize(
    "content",
    [b"<!-- warmstart:begin -->\nMine\n", b"<!-- warmstart:end -->\n<!-- warmstart:begin -->", "Mine".encode("utf-16")],
)
def test_a_file_that_cannot_be_understood_is_left_as_it_is(cli, space, file, content):
    curation.add_note(space, "Be brief.")
    file.write_bytes(content)
    ran = cli("sync")
    assert (ran.code, "left as it is" in ran.err, file.read_bytes()) == (1, True, content)
    assert agents_md.known_items(file.parent, "codex") == set()


def test_inside_a_project_it_takes_that_projects_namespace_and_commands(cli, server, space, file, monkeypatch):
    for folder in (".git", "src"):
        (file.parent / folder).mkdir()
    monkeypatch.chdir("src")
    curation.add_note(space, "Of another namespace.")
    assert "There is no namespace shop-" in cli("sync").err
    name = project_namespace(file.parent)
    ours = (settled(f"s{n}", TEST, project=name) for n in range(3))
    learn(namespace_on(server, name), *ours, *(settled(f"t{n}", LINT, project="other") for n in range(3)))
    assert f"1 item from namespace {name}" in cli("sync").out
    assert "- Works here: `make test`\n" in file.read_text()
    assert len(agents_md.known_items(".", "codex")) == 1


def test_what_awaits_review_is_not_written(cli, space, file):
    apply_settings(space, Settings(review=True))
    learn(space, *(settled(f"s{n}", *RECOVERY, TEST) for n in range(3)))
    ran = cli("sync")
    assert (ran.code, "Left out until reviewed" in ran.err, file.exists()) == (0, True, False)
    command = curation.approve(space, items_of(space, Fact)[0].id)
    cli("sync")
    assert agents_md.known_items(file.parent, "codex") == {command.id}


def test_a_host_knows_only_the_files_that_it_reads(cli, space, file):
    known = {curation.add_note(space, "Be brief.").id}
    (own := file.with_name("CLAUDE.md")).write_text("# Ours\n")
    assert "Add the line `@AGENTS.md`" in cli("sync").err
    assert [agents_md.known_items(file.parent, host) for host in ("claude-code", "codex")] == [set(), known]
    own.write_text("@AGENTS.md\n")
    assert agents_md.known_items(file.parent, "claude-code") == known


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_lesson_does_not_fade_because_the_block_works_even_with_no_hook(cli, space, file, monkeypatch, is_synced):
    start = time.time() - 100 * DAY
    learn(space, *(settled(f"s{n}", *FORGETFUL, at=start + n * DAY) for n in range(3)))
    (lesson,) = (one for one in lessons_of(space) if one.brief)
    with monkeypatch.context() as then:
        then.setattr("warmstart_worker.operations.sync.stamp", lambda: {"version": 1, "at": start + 3 * DAY})
        cli("sync", *["--check"] * (not is_synced))
    learn(space, *(settled(f"t{n}", shell("pytest -q", "3 passed"), at=start + 9 * n * DAY) for n in range(1, 12)))
    assert [one.freshness for one in lessons_of(space) if one.id == lesson.id] == [1.0] * is_synced


@pytest.mark.parametrize(
    ("link", "target", "named"),
    [
        ("AGENTS.md", "../profile", "AGENTS.md"),
        ("AGENTS.md", ".git/config", "AGENTS.md"),
        ("docs", "..", "docs/profile"),
    ],
)
def test_no_link_leads_it_out_of_the_projects_files(cli, space, file, link, target, named):
    curation.add_note(space, "Be brief.")
    file.with_name(".git").mkdir()
    file.with_name(link).symlink_to(target)
    (reached := file.parent / named).write_text("mine")
    ran = cli("sync", named, "-n", "default")
    assert (ran.code, "a link leads" in ran.err, reached.read_text()) == (1, True, "mine")


@pytest.mark.parametrize("release", ["0.2.0", "this"])
def test_a_newcomers_server_adds_to_the_block_and_removes_nothing(cli, server, space, file, release):
    for text in ("Be brief.", "Be kind."):
        curation.add_note(space, text)
    cli("sync")
    if release == "0.2.0":
        file.write_text(re.sub(r"(?<=[0-9a-f]{12}),", "", file.read_text()))
    note = curation.add_note(new := namespace_on(server, "new"), "Be new.")

    assert "Kept 2 items" in cli("sync", "-n", "new").err
    assert re.findall(r"Be (\w+)", file.read_text()) == ["brief", "kind", "new"]
    assert cli("sync", "-n", "new", "--check").code == 0
    curation.delete(new, note.id)
    cli("sync", "-n", "new")
    assert re.findall(r"Be (\w+)", file.read_text()) == ["brief", "kind"]
    cli("sync", "-n", "new", "--prune")
    assert "Be " not in file.read_text()


@pytest.mark.parametrize("with_tokens", [False, True])
def test_each_person_adds_their_own_commands_and_those_go_when_forgotten(
    cli, server, space, file, monkeypatch, with_tokens
):
    for user, call in (("ada", TEST), ("bo", LINT)):
        learn(space, *(settled(f"{user}{n}", call, user=user) for n in range(3)))

    with serving(server.url) as site:

        def commands_after_sync(user):
            monkeypatch.setenv("WARMSTART_USER", "ada" if with_tokens else user)
            monkeypatch.setenv("WARMSTART_TOKEN", issue(space.server, "default", "user", user).decode())
            assert cli("sync", "--url", site.base_url if with_tokens else server.url).code == 0
            return re.findall(r"make (\w+)", file.read_text())

        assert [commands_after_sync(user) for user in ("ada", "bo", "ada")] == [["test"], *[["test", "lint"]] * 2]
        cli("forget", "--user", "ada")
        assert commands_after_sync("ada") == ["lint"]
