"""Of two lessons that contradict each other, agents get the better one."""

import pytest

from tests.lessons.fleets import broke, failed, hints, learn, ok, ran

OPPOSITES = {
    "adding and dropping": (
        [failed("list", "The parameter page is required", repo="r"), ok("list", repo="r", page=2)],
        [failed("list", "Unexpected page", repo="r", page=1), ok("list", repo="r")],
    ),
    "renaming there and back": (
        [broke("acme dump --out a", "error: unknown flag: --out"), ran("acme dump --output a")],
        [broke("acme dump --output a", "error: unknown flag: --output"), ran("acme dump --out a")],
    ),
}


@pytest.mark.parametrize(("one", "other"), OPPOSITES.values(), ids=OPPOSITES)
def test_the_better_supported_of_two_opposites_stays(one, other):
    assert learn([one, one, other] * 3).keys() == learn([one] * 3).keys()
    assert learn([one, other, other] * 3).keys() == learn([other] * 3).keys() != learn([one] * 3).keys()


def test_a_particular_lesson_makes_the_general_one_needless():
    calls = [broke("jq .", "jq: command not found", 127), ran("apk add jq"), ran("jq .")]
    assert hints([calls] * 3, calls[0]) == ["`jq` is not installed. Run `apk add jq` first."]
    assert hints([calls] * 3, broke("yq .", "yq: command not found", 127)) == [
        "Other missing programs here were installed with `apk add <package>`."
    ]
