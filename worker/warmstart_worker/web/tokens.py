"""Who may do what. No message from here quotes a token, or any part of the file that holds them."""

import hmac
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import msgspec

from warmstart.transcript import Transcript
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.keys import Keys
from warmstart_schemas.terms import Sender
from warmstart_worker.errors import RefusedError

SHORTEST_TOKEN = 24
HOW_TO_SET = "Set WARMSTART_ADMIN_TOKEN (`openssl rand -hex 32` makes one), or WARMSTART_TOKENS_FILE."

_TOKEN = re.compile(rf"[!-~]{{{SHORTEST_TOKEN},}}")
_LAYOUT = 'Its keys are `admin = "TOKEN"`, `metrics = "TOKEN"` and, under `[agents]`, `NAMESPACE = "TOKEN"`.'

Role = Literal["admin", "agent", "metrics"]
Session = TypeVar("Session", Transcript, SessionSettled)


class Grant(NamedTuple):
    """What a token allows. An admin may do anything, and only an agent has a namespace."""

    role: Role
    namespace: str | None = None
    sender: Sender = "team"
    """How far the holder is believed about who a user is."""
    holder: str | None = None
    """The user or the server that it was made for."""

    def covers(self, needed: "Grant") -> bool:
        return self == ADMIN or (self.role, self.namespace) == (needed.role, needed.namespace)

    def reader(self, named: str | None) -> str | None:
        """Whose own items a request gets when it names this user."""
        return {"trusted": named, "user": self.holder, "team": None}[self.sender]

    def vouch(self, session: Session) -> Session:
        """The session as it is stored, whatever it said of its sender. A user can be nobody else."""
        user = self.holder if self.sender == "user" else session.user
        return msgspec.structs.replace(session, user=user, sender=self.sender)


ADMIN, METRICS = Grant("admin", sender="trusted"), Grant("metrics")


class _TokensFile(msgspec.Struct, forbid_unknown_fields=True):
    """A list stands for several tokens, so that one can be replaced without a gap."""

    admin: str | list[str] = []
    metrics: str | list[str] = []
    agents: dict[str, str | list[str]] = {}


class Tokens:
    """The tokens that `serve` was started with. It is false when there are none."""

    def __init__(self, grants: Iterable[tuple[str, Grant]] = ()) -> None:
        self._grants: dict[bytes, Grant] = {}
        for token, grant in grants:
            if not _TOKEN.fullmatch(token):
                raise RefusedError(
                    f"Each {grant.role} token needs at least {SHORTEST_TOKEN} ASCII characters, with no spaces. "
                    "`openssl rand -hex 32` makes one."
                )
            if self._grants.setdefault(sha256(token.encode()).digest(), grant) != grant:
                raise RefusedError("One token is given for two roles or namespaces. Give each its own.")

    def __bool__(self) -> bool:
        return bool(self._grants)

    def grant_of(self, presented: bytes) -> Grant | None:
        """Compares hashes, and with every token, so that the time taken shows neither a length nor a position."""
        digest = sha256(presented).digest()
        matches = [grant for known, grant in self._grants.items() if hmac.compare_digest(known, digest)]
        return matches[0] if matches else None


def read_tokens(environment: Mapping[str, str]) -> Tokens:
    grants = []
    if admin := environment.get("WARMSTART_ADMIN_TOKEN"):
        grants.append((admin.strip(), ADMIN))
    if file := environment.get("WARMSTART_TOKENS_FILE"):
        # A secret that was mounted empty must not leave the server open.
        if not (listed := list(_grants_in(_read_file(Path(file))))) and not grants:
            raise RefusedError(f"WARMSTART_TOKENS_FILE holds no tokens. {_LAYOUT}")
        grants += listed
    return Tokens(grants)


def _read_file(file: Path) -> _TokensFile:
    try:
        listed = msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8-sig")), _TokensFile)
    except OSError as error:
        raise RefusedError(f"Cannot read WARMSTART_TOKENS_FILE: {error.strerror}.") from None
    except msgspec.ValidationError:
        quoting = "Put a namespace that has a dot in quotes."
        raise RefusedError(f"WARMSTART_TOKENS_FILE has an unknown key or a wrong value. {_LAYOUT} {quoting}") from None
    except ValueError as error:
        place = re.search(r" \(at line \d+, column \d+\)$", str(error))
        raise RefusedError(f"WARMSTART_TOKENS_FILE is not valid TOML{place[0] if place else ''}. {_LAYOUT}") from None
    for number, namespace in enumerate(listed.agents, 1):
        try:
            Keys(namespace)
        except ValueError:
            raise RefusedError(f"Key {number} under [agents] in WARMSTART_TOKENS_FILE is not a namespace.") from None
    return listed


def _grants_in(listed: _TokensFile) -> Iterator[tuple[str, Grant]]:
    agents = [(tokens, Grant("agent", namespace)) for namespace, tokens in listed.agents.items()]
    for tokens, grant in [(listed.admin, ADMIN), (listed.metrics, METRICS), *agents]:
        for token in [tokens] if isinstance(tokens, str) else tokens:
            yield token, grant
