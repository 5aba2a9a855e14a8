"""Small made-up fleets, mined the way the pipeline mines them."""

from collections import defaultdict

from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.judging.calls import judge_calls
from warmstart_worker.mining.lessons import Witness, find_episodes, merge_lesson
from warmstart_worker.mining.words import personal_words

DEFAULTS = Settings()


def ok(tool, result="done", **arguments):
    return Call("id", tool, arguments, result, "ok")


def failed(tool, result, **arguments):
    return Call("id", tool, arguments, result, "failed")


def ran(command, output="done"):
    return ok("bash", output, command=command)


def broke(command, output, code=1):
    return failed("bash", f"Exit code {code}\n{output}", command=command)


def episodes(calls, settings=DEFAULTS):
    return find_episodes(judge_calls(calls, settings), personal_words(calls, []), settings)


def witnesses(sessions, settings=DEFAULTS):
    found = defaultdict(list)
    for number, calls in enumerate(sessions):
        for episode in episodes(calls, settings):
            found[episode.lesson_id].append(Witness(f"s{number}", episode))
    return list(found.values())


def all_unrelated(given):
    return len({witness.session_id for witness in given})


def learn(sessions, unrelated=all_unrelated, settings=DEFAULTS):
    """Lessons by their error."""
    merged = (merge_lesson(group, unrelated) for group in witnesses(sessions, settings))
    return {lesson.error: lesson for lesson in merged if lesson}


def thrice(*calls):
    return learn([list(calls)] * 3)


def only(lessons):
    (lesson,) = lessons.values()
    return lesson


def served(lessons):
    return repr(list(lessons.values()))
