"""A damaged or lost file of the archive costs only its own events."""

import pytest

from tests.pipeline.harness import index_of, learn, namespace_on, run, settled
from tests.pipeline.test_archive import FAILING, PASSING, folder, maintain, segments  # noqa: F401
from tests.trust.test_erasure import exported, in_files, saying
from warmstart_worker.index.segments import DamagedTableError, segment_of
from warmstart_worker.index.status import read_status
from warmstart_worker.index.streams import Entry
from warmstart_worker.operations.archiving import archive_now
from warmstart_worker.operations.diagnosis import diagnose
from warmstart_worker.operations.forgetting import forget_user
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore


def flip(file, at):
    data = bytearray(file.read_bytes())
    data[at] ^= 1
    file.write_bytes(data)


# Each with whether the first of the file's two events survives it.
DAMAGE = {
    "a bit of an event": (lambda file: flip(file, -3), True),
    "a bit of the table": (lambda file: flip(file, 15), False),
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:-5]), True),
    "emptied": (lambda file: file.write_bytes(b""), False),
    "lost": (lambda file: file.unlink(), False),
}
every_damage = pytest.mark.parametrize("kind", DAMAGE)


@pytest.fixture
def file(space, folder):  # noqa: F811
    """The first of two files."""
    learn(space, saying("quartz", "a", user="one"), saying("basalt", "b", user="two"))
    archive_now(space)
    learn(space, saying("gneiss", "c", user="three"))
    archive_now(space)
    return segments(folder)[0]


def named(space, file):
    return any(file.name in finding.message for finding in diagnose(space.server))


@every_damage
def test_the_rest_is_exported_and_a_digest_stands_for_what_is_not(space, server, file, kind, tmp_path):
    damage, first_survives = DAMAGE[kind]
    damage(file)
    lines = exported(space)
    found = [f"all about {word}".encode() in lines for word in ("quartz", "basalt", "gneiss")]
    assert found == [first_survives, False, True]
    if kind == "lost":
        (tmp_path / "export.jsonl").write_bytes(lines)
        run("learn", tmp_path / "export.jsonl", "--url", server.url, "-n", "copy")
        assert read_status(namespace_on(server, "copy")).sessions == 3


@every_damage
def test_the_doctor_names_the_file_until_it_is_restored(space, file, kind):
    backup = file.read_bytes()
    DAMAGE[kind][0](file)
    assert named(space, file)
    file.write_bytes(backup)
    assert not named(space, file)


@every_damage
def test_a_rebuild_loses_no_session_and_forgetting_still_reaches_a_restored_file(space, file, kind):
    before, backup = index_of(space), file.read_bytes()
    DAMAGE[kind][0](file)
    maintain(rebuild, space)
    assert index_of(space) == before
    assert forget_user(space, "two") == 1
    assert b"basalt" not in in_files(file.parent)
    file.write_bytes(backup)
    assert b"basalt" not in exported(space)
    maintain(rescore, space)
    assert [word in in_files(file.parent) for word in (b"quartz", b"basalt")] == [True, False]


def test_a_session_goes_on_without_its_damaged_events(space, file):
    file.unlink()
    learn(space, settled("b", FAILING, PASSING, user="two"))
    assert (read_status(space).calls, read_status(space).backlog, read_status(space).dead) == (5, 0, 0)


@pytest.mark.parametrize("command", ["export", "rebuild"])
def test_a_command_that_passed_over_events_finishes_names_the_file_and_fails(server, file, command):
    flip(file, -3)
    done = run(command, "--url", server.url, check=False)
    assert (done.returncode, file.name in done.stderr) == (1, True)
    assert ("gneiss" if command == "export" else "3 sessions") in done.stdout


def test_no_flipped_bit_in_a_table_goes_unnoticed():
    segment, data = segment_of([Entry(f"{1000 + 10 * n}-0", {b"json": b"{}"}) for n in range(3)])
    for bit in range(8 * segment.table_bytes):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(DamagedTableError):
            segment.places(bytes(damaged))
    assert len(segment._replace(nonce=segment.nonce[:12]).places(data)) == 3  # as 0.2.0 named it
