"""Whatever route and token are used, and whatever is claimed, no user's own words reach another."""

import random
from itertools import product

import pytest

from tests.sessions import chat, shell
from tests.spans import agent_run, export
from tests.web.conftest import locked_site, patient_backend  # noqa: F401
from tests.web.site import AGENT_TOKEN, API, bearer
from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart.transport.connection import Deadline
from warmstart.transport.open_channel import open_channel
from warmstart_schemas.hashing import owner_key
from warmstart_schemas.wire import unpack
from warmstart_worker.operations.issued_tokens import issue
from warmstart_worker.pipeline.catch_up import catch_up

USERS = ("ada", "bo", "cy")
PROMPT, ERROR = "Regenerate the glaze table", "ModuleNotFoundError: No module named 'kiln'"


def work(word):
    script = f"python tools/{word}.py"
    return shell(script, ERROR, 1), shell(f"PYTHONPATH={word} {script}", "written")


class Caller:
    """The holder of one token. All callers are on one machine, so they could also meet in its files."""

    def __init__(self, site, kind, token):
        self._site, self._kind, self._token = site, kind, token
        self._client = Client(str(site.base_url), token=token, deadline=30)

    def speaks_for(self, named):
        return {"server": named, "team": None}.get(self._kind, self._kind)

    def write(self, route, session_id, calls, user, parent_id=None):
        said = {"user": user, "parent_id": parent_id, "outcome": "success"}
        if route == "client":
            self._client.settle(session_id, chat(*calls, prompt=PROMPT), **said)
        elif route == "json":
            self._post("settle", session_id=session_id, messages=chat(*calls, prompt=PROMPT), sender="trusted", **said)
        else:
            labels = {"gen_ai.conversation.id": session_id} | ({"user.id": user} if user else {})
            self._post("v1/traces", **export(*agent_run(f"{session_id} {calls}", *calls, on_all=labels)))

    def read(self, session_id, user):
        client, asked = self._client, {"session_id": session_id, "user": user}
        channel = open_channel(resolve_address(str(self._site.base_url), self._token), "default")
        views = channel.views(user and owner_key(user), (None, None), Deadline(30))
        answers = [
            *(self._post(call, prompt=PROMPT, format="openai", **asked) for call in ("follow-up", "start")),
            self._post("hint", tool="bash", error_text=ERROR, **asked),
            client.follow_up(session_id, PROMPT, user=user),
            client.start(session_id, prompt=PROMPT, user=user),
            client.preview(prompt=PROMPT, user=user),
            client.top(user=user),
            client.top(prompt=PROMPT, user=user),
            client.hint("bash", ERROR, session_id, user=user),
            *(unpack(view.body, object) for view in views if view.body),
        ]
        channel.close()
        return repr(answers)

    def _post(self, call, **body):
        return self._site.post(f"{API}/{call}", json=body, headers=bearer(self._token)).raise_for_status().text


@pytest.mark.parametrize("seed", range(4))
def test_no_users_own_words_reach_another(locked_site, space, seed):  # noqa: F811
    chance = random.Random(seed)
    tokens = {name: issue(space.server, "default", "user", name).decode() for name in USERS}
    tokens |= {"server": issue(space.server, "default", "trusted", "shop").decode(), "team": AGENT_TOKEN}
    callers = {kind: Caller(locked_site, kind, token) for kind, token in tokens.items()}
    owners = {}

    def new_work(owner):
        owners[word := "".join(chance.choices("bcdfghklmnprstvz", k=3)) + "glaze"] = owner
        return work(word)

    for user in USERS:
        callers[chance.choice([user, "server"])].write("client", f"only-{user}", new_work(user), user)
    ids = [f"s{number}" for number in range(14)]
    for _ in range(30):
        caller, named = callers[chance.choice([*callers])], chance.choice([*USERS, None])
        # A server is believed when it names a session later, so its unnamed ones are kept to ids that it never names.
        session_id = chance.choice(ids[:3] if named is None else ids[3 * (caller is callers["server"]) :])
        calls = new_work(caller.speaks_for(named)) if chance.random() < 0.7 else ()
        parent_id = chance.choice([None, None, "only-ada", chance.choice(ids)])
        caller.write(chance.choice(["client", "json", "traces"]), session_id, calls, named, parent_id)
        if chance.random() < 0.15:
            catch_up(space)
    catch_up(space)

    readings = list(product(callers.values(), [*USERS, None]))
    for caller, named in chance.sample(readings, len(readings)):
        heard = caller.read(chance.choice(["next", "next", *ids[:2]]), named)
        reader = caller.speaks_for(named)
        assert {owner for word, owner in owners.items() if word in heard} == ({reader} if reader else set())
