"""Plants a fake token in the samples, and looks for it in the log."""

from pathlib import Path
from secrets import token_hex

from msgspec import Struct

from warmstart_schemas.events import SessionSettled
from warmstart_schemas.wire import decode_event
from warmstart_worker.demo import SAMPLES
from warmstart_worker.index.namespace import Namespace

_VARIABLE, _MARK = "GITHUB_TOKEN=", "PLANTED_BY_THE_DEMO"


class Redaction(Struct, frozen=True):
    """The line as a tool printed it, the line as the log has it, and whether any entry holds the token."""

    printed: str
    logged: str
    leaked: bool


class PlantedSecret:
    """`file` is a copy of the samples with a token made up on the spot, so that no shipped file holds one."""

    def __init__(self, folder: Path) -> None:
        self._token = f"ghp_{token_hex(18)}"
        self.file = folder / SAMPLES.name
        self.file.write_bytes(SAMPLES.read_bytes().replace(_MARK.encode(), self._token.encode()))

    def look_in_log(self, space: Namespace) -> Redaction:
        events = [decode_event(entry.fields) for page in space.events.pages() for entry in page]
        results = (call.result or "" for event in events if isinstance(event, SessionSettled) for call in event.calls)
        logged = next((line for result in results for line in result.splitlines() if line.startswith(_VARIABLE)), "")
        return Redaction(_VARIABLE + self._token, logged, any(self._token in repr(event) for event in events))
