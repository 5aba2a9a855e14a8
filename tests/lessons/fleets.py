"""Small made-up fleets, mined and scored as the pipeline does it, without a server."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from warmstart.choosing.catalogue import Catalogue, body_of
from warmstart.matching import matching
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.voting.contribution import SOURCES_OF_TEMPLATE, WITNESSES_OF_ITEM, contribution_of
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Members, Sample
from warmstart_worker.voting.view import view_of

DEFAULTS = Settings()
START = 1.7e9
DAY = 86_400


def ok(tool, result="done", **arguments):
    return Call("id", tool, arguments, result, "ok")


def failed(tool, result, **arguments):
    return Call("id", tool, arguments, result, "failed")


def ran(command, output="done"):
    return ok("bash", output, command=command)


def broke(command, output, code=1):
    return failed("bash", f"Exit code {code}\n{output}", command=command)


def digest(name, calls, at=START, settings=DEFAULTS, **fields):
    numbered = tuple(replace(call, id=f"c{number}") for number, call in enumerate(calls))
    event = SessionSettled(version=1, session_id=name, at=at, calls=numbered, **fields)
    return digest_of(name, [event], mine_work([event], settings))


def episodes(calls, settings=DEFAULTS):
    return digest("s", calls, settings=settings).work.episodes


def view(digests, settings=DEFAULTS):
    lists, tallies = defaultdict(list), Counter()
    for contribution in map(contribution_of, digests):
        tallies.update(contribution.tallies)
        for posting in contribution.postings:
            lists[posting.list_name].append((posting.at, posting.session_key))

    def members(prefix):
        chosen = {name.removeprefix(prefix): sorted(one) for name, one in lists.items() if name.startswith(prefix)}
        return {name: Members(len(one), one[0][0], one[-1][0], [key for _, key in one]) for name, one in chosen.items()}

    by_key = {session_key(one.session_id): one for one in digests}
    sample = Sample(by_key, [*by_key], members(SOURCES_OF_TEMPLATE), members(WITNESSES_OF_ITEM), [], tallies, False)
    return view_of(sample, Policy(settings=settings), max(one.work.at for one in digests)).view


def fleet(sessions, settings=DEFAULTS, apart=DAY, **fields):
    """The view of these sessions, which ran one after another."""
    return view(
        [digest(f"s{n}", one, START + n * apart, settings, **fields) for n, one in enumerate(sessions)], settings
    )


def learn(sessions, settings=DEFAULTS, **options):
    """Lessons by their error."""
    return {lesson.error: lesson for lesson in map(body_of, fleet(sessions, settings, **options).of_kind("lesson"))}


def hints(sessions, call):
    return [lesson.advice for lesson in Catalogue(fleet(sessions)).hints(call.tool, call.result)]


def thrice(*calls):
    return learn([list(calls)] * 3)


def only(lessons):
    (lesson,) = lessons.values()
    return lesson


def served(lessons):
    return repr(list(lessons.values()))


def matches(lesson, tool, result):
    return matching([lesson], tool, result) == [lesson]
