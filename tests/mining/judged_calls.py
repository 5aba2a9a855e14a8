"""Short ways to build calls, judge them and mine them."""

from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.session.calls import judge_calls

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
