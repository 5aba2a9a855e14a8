import pytest

from tests.rendering.briefings import BRIEFINGS, TEMPLATE, lesson
from warmstart.briefing import Briefing
from warmstart.rendering import estimate_tokens, fit_budget

LESSONS = [lesson(number) for number in range(5)]


def tokens(template, lessons):
    return Briefing(reason="served", template=template, lessons=lessons).tokens


def test_what_is_kept_fits_and_nothing_dropped_would_have():
    for budget in range(tokens(TEMPLATE, LESSONS) + 5):
        template, lessons = fit_budget(TEMPLATE, LESSONS, budget)
        assert tokens(template, lessons) <= budget
        assert lessons == LESSONS[: len(lessons)]
        assert template is TEMPLATE or tokens(TEMPLATE, lessons) > budget
        assert lessons == LESSONS or tokens(template, LESSONS[: len(lessons) + 1]) > budget


def test_the_template_ranks_after_the_best_lesson_and_before_the_rest():
    budget = tokens(TEMPLATE, LESSONS[:1])
    assert fit_budget(TEMPLATE, LESSONS, budget) == (TEMPLATE, LESSONS[:1])
    assert fit_budget(TEMPLATE, LESSONS, budget - 1) == (None, LESSONS)


def test_one_long_lesson_does_not_push_out_the_others():
    assert fit_budget(TEMPLATE, [lesson(9, "word " * 5000), *LESSONS], 1500) == (TEMPLATE, LESSONS)


def test_there_are_at_most_five_lessons():
    assert fit_budget(None, [*LESSONS, lesson(5)], 100_000) == (None, LESSONS)


@pytest.mark.parametrize("name", BRIEFINGS)
def test_tokens_cover_the_text(name):
    assert BRIEFINGS[name].tokens >= estimate_tokens(BRIEFINGS[name].text) > 0


def test_the_estimate_grows_in_step_with_long_text():
    assert estimate_tokens("読" * 100_000) == 150_000
    assert estimate_tokens("🚀" * 100_000) == 400_000
