"""The masker's quick tests let nothing through that its patterns would have masked."""

import random

import pytest

from warmstart_worker.safety import personal
from warmstart_worker.safety.personal import Masker

PARTS = [
    *("user", "last_name", "id", "x", "--assignee", "--", "-", "=", "==", ":", " ", " like ", " LIKE ", "'", '"'),
    *("Ana", "12", "1", "555", "1234", "\u0663\u0664\u0665", ".", "+", "abcdef", "ABCDEF", "A1", "\n", "_", "#"),
]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("gh issue list --assignee ana --label bug", "gh issue list --assignee <assignee> --label bug"),
        ("WHERE last_name LIKE 'ru%' AND size = 12", "WHERE last_name LIKE '<last_name>' AND size = 12"),
        ('{"zip": 90210, "limit": 20}', '{"zip": <zip>, "limit": 20}'),
        ("call 555-123-4567 from 10.1.2.3", "call <id> from <id>"),
        ("cat /srv/Shop/app.py /srv/Shopping", "cat app.py /srv/Shopping"),
    ],
)
def test_what_identifies_somebody_is_a_slot(text, masked):
    assert Masker(frozenset(), "/srv/Shop").code(text) == masked


def test_it_masks_the_same_without_its_quick_tests(monkeypatch):
    chance = random.Random(1)
    texts = ["".join(chance.choices(PARTS, k=chance.randint(1, 9))) for _ in range(10_000)]
    quickly = [Masker(frozenset(), "").prose(text) for text in texts]
    monkeypatch.setattr(personal, "_signs_in", lambda text: ["id", "like"])
    monkeypatch.setattr(personal, "_may_have_a_code", lambda text: ["code"])
    assert [Masker(frozenset(), "").prose(text) for text in texts] == quickly != texts
