"""Of a session whose events are gone, only masked steps are left. They become its example."""

from msgspec.structs import replace

from tests.templates.asking import ran, session, steps
from warmstart_schemas.claims import COMMAND_MARK
from warmstart_schemas.format_2 import DraftStep, Verbatim
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.upgrade import upgraded


def stored(command, user="ada", verbatim=None):
    digest = session(ran("ls"), user=user)
    step = DraftStep("bash", ("pytest",), "write", {"command": COMMAND_MARK}, command=(command,), verbatim=verbatim)
    return upgraded(replace(digest, work=replace(digest.work, examples=(), format_2_steps=(step,))), now=2e9)


def test_a_slot_is_not_taken_for_a_redirection():
    command = "python -m pytest <path> -q --no-header"
    assert steps([stored(command, user) for user in ("ada", "bob", "cat")], user=None) == [command]


def test_real_values_stay_where_the_namespace_had_opted_in():
    digests = [stored("pytest <path>", verbatim=Verbatim({"command": "pytest tests/test_cart.py"}, "3 passed"))]
    assert steps(digests, user=None, settings=Settings(verbatim=True)) == ["pytest tests/test_cart.py\n-> 3 passed"]
    assert steps(digests, user=None) == []
