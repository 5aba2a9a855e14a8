from tests.pipeline.harness import learn, lessons_of, settled
from tests.sessions import shell
from warmstart_worker.index.views import read_summary

STUMBLE = shell("pytest -q", "bash: pytest: command not found", 127), shell("python -m pytest -q", "3 passed")


def test_a_lesson_counts_once_though_users_also_have_it_as_their_own(space):
    learn(space, *(settled(f"ada{n}", *STUMBLE, user="ada") for n in range(3)))
    assert read_summary(space).lessons == len(lessons_of(space)) == 1
    learn(space, *(settled(f"{user}{n}", *STUMBLE, user=user) for user in ("bo", "cy") for n in range(3)))
    assert read_summary(space).lessons == len(lessons_of(space)) == 1
