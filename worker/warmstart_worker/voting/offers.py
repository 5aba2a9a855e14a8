"""What the scorer of any kind of lesson or fact hands to the view."""

from collections.abc import Sequence
from typing import NamedTuple

from warmstart_schemas.items import Fact, Lesson
from warmstart_worker.voting.sample import Sampled


class Offer(NamedTuple):
    """Something that could be said."""

    kind: str
    body: Lesson | Fact
    sessions: Sequence[Sampled]
    """Those in which it came up."""
    worth: float
    """The calls that knowing it in advance would have saved each of them."""
    tools: tuple[str, ...] = ()
    is_for_their_hosts: bool = False
    would_recur: float = 0.0
    """The share of the sessions that were told of it in which it would otherwise have come up."""
