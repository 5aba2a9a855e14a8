"""Tells a broken worker from a bad entry, by mining a session that is known to be good."""

from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.wire import PACKED_FIELD, decode_event, encode_event, pack
from warmstart_worker.errors import BrokenWorkerError, describe
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.pipeline.ingest import clean
from warmstart_worker.voting.contribution import contribution_of

_SESSION = SessionSettled(
    version=FORMAT_VERSION,
    session_id="canary",
    at=0,
    user_turns=("Run the tests.",),
    calls=(
        Call("1", "bash", {"command": "pytest -q"}, "bash: pytest: command not found\n(exit_code=127)"),
        Call("2", "bash", {"command": "python -m pytest -q"}, "1 passed\n(exit_code=0)"),
        Call("3", "read_file", {"path": "README.md"}, "# Example"),
    ),
)


def check_miner() -> None:
    """Raises BrokenWorkerError unless every step from an entry to its share of the index works."""
    try:
        event = clean(decode_event({PACKED_FIELD: encode_event(_SESSION)}), Settings())
        assert isinstance(event, SessionSettled)
        digest = digest_of(event.session_id, [event], mine_work([event], Settings()))
        pack(digest)
        contribution_of(digest)
    except Exception as error:  # noqa: BLE001 - whatever it is, it is not the log's fault
        raise BrokenWorkerError(
            f"the worker cannot mine a session that is known to be good: {describe(error)}"
        ) from None
