"""All that a client asks of a server. Redis answers it directly, and `warmstart serve` answers it over HTTP."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from warmstart.transport.address import Address
from warmstart.transport.connection import Deadline

Tags = tuple[bytes | None, bytes | None]
"""Those of the shared view and of the user's own, as the caller has them."""


class PackedView(NamedTuple):
    """A namespace with no view has neither part. The body is also left out if the caller has it already."""

    tag: bytes | None
    body: bytes | None


class Views(NamedTuple):
    """What everyone may read, and what only one user may."""

    shared: PackedView
    own: PackedView = PackedView(None, None)


class Progress(NamedTuple):
    """What a publisher must know first."""

    secret_patterns: bytes | None
    """The namespace's own, as a JSON array."""
    cursors: dict[str, bytes]
    """By session key, the marks of the calls and turns that the server has."""


class Channel(Protocol):
    """The way to one namespace. Every request is safe to repeat, and raises UnavailableError if it is not met."""

    address: Address

    def views(self, user_key: str | None, known_tags: Tags, deadline: Deadline) -> Views:
        """A server whose token says who is asking takes no notice of `user_key`."""

    def top(self, task_type: str | None, deadline: Deadline) -> bytes | None:
        """The best template, packed."""

    def progress(self, session_keys: Sequence[str], deadline: Deadline) -> Progress: ...

    def publish(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> None:
        """Stores encoded events, and in the same step adds the marks to their sessions' cursors."""

    def close(self) -> None:
        """Closes idle connections."""
