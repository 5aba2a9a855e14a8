"""Sessions in a line each, and what a later one is told, without a server."""

from itertools import count

from msgspec.structs import replace

from warmstart.choosing.catalogue import Catalogue, Shelf
from warmstart.choosing.request import Request
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.hashing import owner_key, session_key
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Sample
from warmstart_worker.voting.view import view_of

DEFAULTS = Settings()
TASK = "Add a Finnish locale to the shop"
_numbers = count()


def ran(command, output="done"):
    return Call("", "bash", {"command": command}, output, "ok")


def broke(command, output):
    return Call("", "bash", {"command": command}, f"Exit code 1\n{output}", "failed")


def called(tool, result="done", flag="ok", **arguments):
    return Call("", tool, arguments, result, flag)


def session(*steps, prompt=TASK, user="ada", outcome="success", settings=DEFAULTS, **fields):
    """A step is a call, or the text of a later turn of the user's. Each session is newer than the one before."""
    number, calls, turns = next(_numbers), [], [(prompt, 0)]
    for step in steps:
        if isinstance(step, str):
            turns.append((step, len(calls)))
        else:
            calls.append(replace(step, id=f"c{len(calls)}"))
    texts, positions = zip(*turns, strict=True)
    event = SessionSettled(
        version=1,
        session_id=f"s{number}",
        at=1.7e9 + number,
        calls=tuple(calls),
        user_turns=texts,
        turn_positions=positions,
        user=user,
        outcome=outcome,
        **fields,
    )
    return digest_of(event.session_id, [event], mine_work([event], settings))


def of_users(*sessions, named=True, **fields):
    """Each list of steps is another user's session."""
    return [session(*steps, user=f"u{n}" if named else None, **fields) for n, steps in enumerate(sessions)]


def scored(digests, user=None, settings=DEFAULTS):
    owner = owner_key(user) if user else ""
    by_key = {session_key(one.session_id): one for one in digests if not owner or one.owner == owner}
    sample = Sample(by_key, [*by_key], {}, [], {}, any(one.user_key for one in digests), owner)
    return view_of(sample, Policy(settings=settings), 1.7e9)


def catalogue(digests, user=None, settings=DEFAULTS):
    own = Shelf(scored(digests, user, settings).view) if user else None
    return Catalogue(Shelf(scored(digests, None, settings).view), own)


def told(digests, prompt=TASK, user="ada", settings=DEFAULTS, **request):
    return catalogue(digests, user, settings).choose(Request(prompt=prompt, **request)).briefing


def steps(digests, prompt=TASK, user="ada", **options):
    template = told(digests, prompt, user, **options).template
    return [step.label for step in template.steps] if template else []


def own(*calls, prompt=TASK, **fields):
    """The steps that a user is shown of her one session, when she asks the same again."""
    return steps([session(*calls, prompt=prompt, **fields)], prompt)
