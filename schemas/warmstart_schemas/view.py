"""The bounded, precomputed view that clients choose briefings from. It holds no prompts."""

from msgspec import Raw, Struct

from warmstart_schemas.items import Lesson, TemplateState
from warmstart_schemas.terms import FORMAT_VERSION


class Candidate(Struct, frozen=True, array_like=True, gc=False):
    """What it takes to choose a template. The template itself is decoded only once chosen."""

    id: str
    task_type: str
    state: TemplateState
    tools: tuple[str, ...]
    actions: tuple[int, ...]
    """What its steps do. Actions are only numbered here, because their names have not been vouched for."""
    score: float
    mean: float
    spread: float
    typicality: float
    """Its mean overlap with what past sessions of any type did."""
    template: Raw


class Example(Struct, frozen=True, array_like=True, gc=False):
    """A past session, as prompts are matched against it."""

    actions: tuple[int, ...]
    weight: float
    """Its say in the choice of template: none if it failed."""
    candidate: int
    """The index of the template it proposed, or -1."""
    lessons: tuple[int, ...]
    """The indexes of the lessons whose error it met."""


class LessonKin(Struct, frozen=True, array_like=True, gc=False):
    """How a lesson relates to sessions and to other lessons."""

    action: int
    family: int
    """The index of its most general form, or -1 if it only repeats a particular one and is kept for hints."""


class PromptIndex(Struct, frozen=True, array_like=True, gc=False):
    """An inverted index over hashed prompt features, packed so that a client can use it without unpacking it."""

    features: bytes = b""
    """Sorted hashes, as little-endian uint32."""
    offsets: bytes = b""
    """Where each feature's prompts start in `postings`, and one final end, as uint32."""
    postings: bytes = b""
    """Indexes into `examples` and `norms`, as uint32."""
    examples: tuple[tuple[int, ...], ...] = ()
    """For each distinct prompt, the indexes of the examples that had it."""
    norms: tuple[float, ...] = ()


class Serving(Struct, frozen=True):
    """The settings and switches that clients act on."""

    budget: int = 1500
    holdout: float = 0.1
    shadow: bool = False
    paused: bool = False
    epoch: int = 0


class View(Struct, frozen=True, kw_only=True):
    """A namespace's index, as served."""

    version: int = FORMAT_VERSION
    serving: Serving = Serving()
    candidates: tuple[Candidate, ...] = ()
    """Best first."""
    lessons: tuple[Lesson, ...] = ()
    """Best first."""
    lesson_kin: tuple[LessonKin, ...] = ()
    examples: tuple[Example, ...] = ()
    prompts: PromptIndex = PromptIndex()
    has_trials: bool = False
    """Whether served sessions report outcomes. Without them, trying a less likely template would teach nothing."""
