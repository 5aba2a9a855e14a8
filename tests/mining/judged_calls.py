"""Short ways to build calls, judge them, mine them and write them as steps."""

from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.session.calls import judge_calls
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.sample import Sample
from warmstart_worker.voting.steps import StepWriter, describe

DEFAULTS = Settings()


def tool(name, arguments=None, result="done", **fields):
    return Call(id="call", tool=name, arguments=arguments or {}, result=result, **fields)


def bash(command, result="done", **fields):
    return tool("bash", {"command": command}, result, **fields)


def judge(call, settings=DEFAULTS, host=""):
    return judge_calls([call], settings, host)[0]


def digest(*calls, user="u", prompt="Get on with it", settings=DEFAULTS):
    event = SessionSettled(
        version=FORMAT_VERSION, session_id=user, at=1.0, user=user, user_turns=[prompt], calls=list(calls)
    )
    return digest_of(user, [event], mine_work([event], settings))


def mine(*calls, **options):
    return digest(*calls, **options).work


def draft(*calls, **options):
    return mine(*calls, **options).steps


class Witnesses:
    """A namespace in which each list of calls is the session of another user."""

    def __init__(self, *sessions, settings=DEFAULTS, **options):
        digests = [digest(*calls, user=f"u{n}", settings=settings, **options) for n, calls in enumerate(sessions)]
        self._sample = Sample({one.session_id: one for one in digests}, [], {}, {}, [], {}, mostly_named=True)
        self._jury = Jury(self._sample)
        self._first = digests[0].work.steps
        self._settings = settings

    def writer(self, settings=None):
        return StepWriter(list(self._sample.sessions.values()), self._jury, settings or self._settings)

    def steps(self, settings=None):
        """The first session's, as they are served."""
        return self.writer(settings).write(self._drafts(settings))

    def description(self):
        return describe("code", self._drafts(), self.steps(), self._jury)

    def _drafts(self, settings=None):
        writer = self.writer(settings)
        return writer.vouched(writer.advisable(self._first))


def alone(*calls, **options):
    """The steps as a lone session would have them served."""
    return Witnesses(calls, **options).steps()


def thrice(*calls, **options):
    """The steps once three users have made the very same calls."""
    return Witnesses(calls, calls, calls, **options).steps()
