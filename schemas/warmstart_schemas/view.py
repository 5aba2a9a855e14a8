"""The bounded, precomputed view that clients choose briefings from. It holds no session id."""

from enum import IntEnum

from msgspec import Raw, Struct, field

from warmstart_schemas.settings import ALL_KINDS
from warmstart_schemas.terms import STORE_FORMAT


class Breadth(IntEnum):
    """What a template is about. Of those that suit a session, the narrowest is given."""

    EXAMPLE = 0  # one request, whole
    TASK = 1  # the parts that like tasks share
    PLACE = 2  # the parts that unlike tasks share, in one project or task type


class Item(Struct, frozen=True, array_like=True, gc=False):
    """Something that could be said, and when. Its body is decoded only once it is wanted."""

    kind: str
    id: str
    body: Raw
    topic: int = -1
    """What must come up in a session for it to matter, or -1 for a template, or for what is only ever a hint."""
    worth: float = 0.0
    """The calls that it saves when its topic does come up. A template that is worth none is given only if asked for."""
    pinned: bool = False
    tools: tuple[str, ...] = ()
    """All that a session must have."""
    hosts: tuple[str, ...] = ()
    """Those that it is for, or none if it is for any. So too `projects`."""
    projects: tuple[str, ...] = ()
    type_key: str = ""
    breadth: Breadth = Breadth.TASK
    """These two are a template's."""


class PromptIndex(Struct, frozen=True, array_like=True, gc=False):
    """Finds the entries, each a set of words, that are most like a prompt."""

    words: dict[int, tuple[float, tuple[int, ...]]] = {}
    """By a word's short hash: its weight, and the entries that have it."""
    norms: tuple[float, ...] = ()
    unknown_weight: float = 0.0
    """That of a word which no entry has."""


class Forecasts(Struct, frozen=True, array_like=True, gc=False):
    """In what share of sessions each topic came up: of all, of each task type, and of those behind each entry."""

    topics: int = 0
    usual: dict[int, float] = {}
    of_type: dict[str, dict[int, float]] = {}
    index: PromptIndex = field(default_factory=PromptIndex)
    of_entry: tuple[dict[int, float], ...] = ()


class Cues(Struct, frozen=True, array_like=True, gc=False):
    """The prompts that call for a template."""

    index: PromptIndex = field(default_factory=PromptIndex)
    entries: tuple[tuple[int, float], ...] = ()
    """For each, the place of its template among the items, and how like it a prompt must be."""


class Serving(Struct, frozen=True):
    """The settings and switches that clients act on."""

    budget: int = 1500
    holdout: float = 0.1
    shadow: bool = False
    paused: bool = False
    epoch: int = 0
    kinds: tuple[str, ...] = ALL_KINDS

    def briefs(self, kind: str) -> bool:
        """Whether briefings may hold items of this kind."""
        return f"{kind}s" in self.kinds or f"{kind}s" not in ALL_KINDS


class View(Struct, frozen=True, kw_only=True):
    """What is served: to everyone in a namespace, or to one user alone."""

    version: int = STORE_FORMAT
    serving: Serving = Serving()
    items: tuple[Item, ...] = ()
    """Best first within each kind."""
    withdrawn: tuple[str, ...] = ()
    """The ids of items that are deleted or await review, which a briefing kept from earlier must no longer hold."""
    forecasts: Forecasts = field(default_factory=Forecasts)
    cues: Cues = field(default_factory=Cues)
    call_tokens: float = 0.0
    """What a call costs here, on average."""
    projects: int = 0
    """How many projects its sessions have named."""
    owner: str = ""
    """The key of the user whose own it is."""

    def of_kind(self, kind: str) -> list[Item]:
        return [item for item in self.items if item.kind == kind]
