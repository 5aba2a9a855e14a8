"""Claims are stored as arrays, so the order of their fields is part of the format."""

import msgspec
import pytest

from tests.mining.judged_calls import bash, digest
from warmstart_schemas.claims import Claim, Episode, Fix, Proposal
from warmstart_schemas.digests import Digest


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (["command", "just test"], Claim(kind="command", key="just test", holds=True)),
        (
            ["newer-kind", "k", False, ["a", [" b", " <c>"]]],
            Claim("newer-kind", "k", False, ("a", Proposal(" b", " <c>"))),
        ),
        (["a", "<b>", False, "c", True], Proposal(literal="a", slot="<b>", place="c", local=True)),
        (["rename", "a", "b", False], Fix(how="rename", what="a", to="b", worked=False)),
        (
            ["id", "t", "e", "a", [], "unaided"],
            Episode(lesson_id="id", tool="t", error="e", action="a", ending="unaided"),
        ),
    ],
)
def test_stored_fields_keep_their_places(stored, expected):
    assert msgspec.convert(stored, type(expected)) == expected


def test_a_digest_with_steps_episodes_and_claims_survives_storage():
    missing = bash("just test", "Exit code 127\nbash: just: command not found")
    mined = digest(missing, bash("cargo install just"), bash("just test"), bash("just lint"))
    assert all((mined.work.examples, mined.work.episodes, mined.work.claims))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(mined), type=Digest) == mined
