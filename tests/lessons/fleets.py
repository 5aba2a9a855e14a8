"""Small made-up fleets, mined and scored as the pipeline does it, without a server."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from warmstart.choosing.catalogue import Catalogue, Shelf, body_of
from warmstart.matching import matching
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.hashing import owner_key, session_key
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.voting.contribution import WITNESSES_OF_ITEM, contribution_of
from warmstart_worker.voting.policy import Policy, wording_of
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


def scored(digests, policy=None, user=None):
    """Everyone's view, or one user's own."""
    owner, lists, tallies = owner_key(user) if user else "", defaultdict(list), Counter()
    for contribution in map(contribution_of, digests):
        tallies.update(contribution.counters["tallies"])
        for posting in contribution.postings:
            lists[posting.list_name].append((posting.at, posting.session_key))
    witnesses = {
        name.removeprefix(WITNESSES_OF_ITEM): Members(len(met), min(met)[0], max(met)[0], [key for _, key in met])
        for name, met in lists.items()
        if name.startswith(WITNESSES_OF_ITEM)
    }
    by_key = {session_key(one.session_id): one for one in digests if not owner or one.owner == owner}
    sample = Sample(by_key, [*by_key], witnesses, [], tallies, False, owner)
    return view_of(sample, policy or Policy(), max(one.work.at for one in digests))


def view(digests, settings=DEFAULTS):
    return scored(digests, Policy(settings=settings)).view


def by_users(*sessions, **fields):
    """Each is another user's, and they ran one after another."""
    return [digest(f"s{n}", calls, START + n * DAY, user=f"u{n}", **fields) for n, calls in enumerate(sessions)]


def waiting(digests, policy=None):
    return [offer.body for offer in scored(digests, policy).offers if offer.body.awaiting_review]


def items(served, kind):
    return [body_of(kind, item.body) for item in served.items if item.kind == kind]


def approving(digests, settings=DEFAULTS):
    """The policy of an operator who approved all that waited."""
    held = waiting(digests, Policy(settings=settings))
    return Policy(settings=settings, approved={(one.id, wording_of(one)) for one in held})


def fleet(sessions, settings=DEFAULTS, apart=DAY, approved=False, **fields):
    """The view of these sessions, which ran one after another."""
    digests = [digest(f"s{n}", one, START + n * apart, settings, **fields) for n, one in enumerate(sessions)]
    return scored(digests, approving(digests, settings) if approved else Policy(settings=settings)).view


def learn(sessions, settings=DEFAULTS, **options):
    """The lessons that are served, by their error."""
    return {lesson.error: lesson for lesson in items(fleet(sessions, settings, **options), "lesson")}


def hints(sessions, call, **options):
    return [lesson.advice for lesson in Catalogue(Shelf(fleet(sessions, **options))).hints(call.tool, call.result)]


def thrice(*calls, **options):
    return learn([list(calls)] * 3, **options)


def only(lessons):
    (lesson,) = lessons.values()
    return lesson


def served(lessons):
    return repr(list(lessons.values()))


def matches(lesson, tool, result):
    return matching([lesson], tool, result) == [lesson]
