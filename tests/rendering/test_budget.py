import pytest
from msgspec.structs import replace

from tests.rendering.briefings import BRIEFINGS, TEMPLATE, command, lesson
from warmstart.briefing import Briefing
from warmstart.rendering import estimate_tokens

LESSONS = [lesson(number, f"Read file {number} first.") for number in range(5)]
WHOLE = Briefing(reason="served", template=TEMPLATE, lessons=LESSONS, facts=[command()])


def fitted(briefing, budget):
    return briefing.within(lambda smaller: smaller.tokens <= budget)


def test_what_is_kept_fits_and_is_empty_only_when_it_says_nothing():
    for budget in range(WHOLE.tokens + 5):
        kept = fitted(WHOLE, budget)
        assert kept.tokens <= budget
        assert (kept == WHOLE) == (budget >= WHOLE.tokens)
        assert kept.reason == ("served" if kept.text else "empty")
        assert [one.id for one in kept.lessons] == [one.id for one in LESSONS[: len(kept.lessons)]]


def test_lessons_and_commands_give_way_to_the_template():
    alone = Briefing(reason="served", template=TEMPLATE)
    assert fitted(WHOLE, alone.tokens) == alone


def test_a_pinned_lesson_goes_before_it():
    alone = Briefing(reason="served", lessons=[replace(lesson(), pinned=True)])
    assert fitted(replace(alone, template=TEMPLATE), alone.tokens) == alone


def test_a_long_template_loses_its_last_steps():
    briefing = Briefing(reason="served", template=TEMPLATE)
    shorter = fitted(briefing, briefing.tokens - 1)
    assert shorter.template.steps == TEMPLATE.steps[:2]
    assert fitted(briefing, shorter.tokens - 1).template.steps == TEMPLATE.steps[:1]


def test_a_long_lesson_loses_its_error_and_keeps_its_advice():
    briefing = Briefing(reason="served", lessons=[lesson()])
    assert fitted(briefing, briefing.tokens - 1).text.splitlines()[1:-1] == [f"- write: {lesson().advice}"]


def test_one_long_lesson_does_not_push_out_the_others():
    assert fitted(replace(WHOLE, lessons=[lesson(9, "word " * 5000), *LESSONS]), 1500) == WHOLE


@pytest.mark.parametrize("name", BRIEFINGS)
def test_tokens_cover_the_text(name):
    assert BRIEFINGS[name].tokens >= estimate_tokens(BRIEFINGS[name].text) > 0


def test_the_estimate_grows_in_step_with_long_text():
    assert estimate_tokens("読" * 100_000) == 150_000
    assert estimate_tokens("🚀" * 100_000) == 400_000
