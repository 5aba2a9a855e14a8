from msgspec.structs import replace

from tests.lessons.fleets import broke, failed, ok, only, ran, thrice
from warmstart_worker.mining.lessons import without_contradictions


def swap(old, new, error):
    return only(thrice(broke(f"{old} run build", f"error: {error}"), ran(f"{new} run build")))


def test_of_two_opposite_swaps_the_better_stays():
    there, back = swap("npm", "yarn", "wrong lockfile"), swap("yarn", "npm", "wrong version")
    assert without_contradictions([there, back]) == [there]
    assert without_contradictions([back, there]) == [back]
    elsewhere = replace(back, tool="remote_shell")
    assert without_contradictions([there, elsewhere]) == [there, elsewhere]


def test_adding_an_argument_contradicts_dropping_it():
    add = only(thrice(failed("list", "The page is required", repo="r"), ok("list", repo="r", page=1)))
    drop = only(thrice(failed("list", "Unexpected page", repo="r", page=1), ok("list", repo="r")))
    assert without_contradictions([drop, add]) == [drop]


def test_opposite_values_contradict():
    def setting(old, new, error):
        return only(thrice(failed("list", error, repo="r", state=old), ok("list", repo="r", state=new)))

    upper, lower = setting("open", "OPEN", "Invalid state"), setting("OPEN", "open", "Unknown state")
    assert without_contradictions([upper, lower]) == [upper]


def test_a_narrower_error_with_the_same_advice_goes_wherever_it_ranks():
    narrow = swap("npm", "yarn", "wrong lockfile version")
    wide = replace(narrow, id="1" * 12, error="wrong lockfile <value>")
    assert without_contradictions([narrow, wide]) == without_contradictions([wide, narrow]) == [wide]


def test_a_narrower_error_with_its_own_advice_stays():
    lessons = list(thrice(broke("jq .", "jq: command not found", 127), ran("apk add jq"), ran("jq .")).values())
    assert len(lessons) == 2
    assert without_contradictions(lessons) == lessons
