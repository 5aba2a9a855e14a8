"""Templates, lessons and facts, for people."""

from collections.abc import Sequence

from warmstart.rendering.blocks import template_text
from warmstart_schemas.items import NOTE, Fact, Learnt, Lesson, Template
from warmstart_worker.cli.output import counted, fields, quote, say, table

_SOURCES_NAMED = 5
_STATES = {
    "pinned": "pinned: served wherever its type or its prompts apply",
    "retired": "retired: too many of its readers failed",
    "unconfirmed": "not served: it is one session's work (a pin gives it to everyone)",
}


def print_templates(templates: Sequence[Template]) -> None:
    rows = (
        (t.id, t.task_type, f"{t.score:.2f}", t.sessions, t.usage_count, len(t.steps), t.name + _flags(t))
        for t in templates
    )
    quote(table(["id", "type", ">score", ">sources", ">served", ">steps", "~name"], rows))


def print_lessons(lessons: Sequence[Lesson]) -> None:
    rows = ((one.id, one.sessions, _fix_rate(one) or "-", _when(one), one.advice + _flags(one)) for one in lessons)
    quote(table(["id", ">sessions", ">fixed", "~error", "~advice"], rows))


def print_commands(facts: Sequence[Fact]) -> None:
    rows = ((one.id, one.sessions, one.usage_count, one.text + _flags(one)) for one in facts)
    quote(table(["id", ">sessions", ">served", "~text"], rows))


def print_notes(notes: Sequence[Fact]) -> None:
    quote(table(["id", "~when", "~text"], ((one.id, _when(one) or "always", one.text + _flags(one)) for one in notes)))


def print_item(item: Learnt, why: str = "") -> None:
    """Its words, and then its evidence."""
    served = counted(item.usage_count, "time")
    if isinstance(item, Template):
        say(item.name, "bold")
        say(f"{item.description}\n")
        quote(template_text(item), "cyan")
        evidence = item.evidence
        beyond = ", ".join(str(number) for number, step in enumerate(item.steps, 1) if step.needs_type)
        score = f"{item.score:.2f}, a lower bound on an estimated success rate of {evidence.mean:.0%}"
        details = {
            "type": item.task_type + f" (a session must name it to be given step {beyond})" * bool(beyond),
            "why": f"{why} {item.why}".strip(),
            "score": f"{score} (recency {evidence.recency:.2f})",
            "first seen": item.created_at,
        }
        served += _fates(evidence.served_successes, evidence.served_failures)
    elif isinstance(item, Lesson):
        say(_when(item), "bold")
        say(item.advice, "cyan")
        seen = f"{item.last_seen} (freshness {item.freshness:.2f})"
        details = {"kind": item.kind.replace("_", " "), "fix worked": _fix_rate(item), "last seen": seen}
        served += _fates(item.served_successes, item.served_failures)
    else:
        quote(item.text, "cyan")
        details = {
            "kind": item.kind,
            "error": _when(item),
            "added" if item.kind == NOTE else "last seen": item.last_seen,
        }
    details |= {
        "state": "; ".join(
            _STATES.get(state, state) if isinstance(item, Template) else state for state in _states(item)
        ),
        "why it waits": item.why_held,
        "sessions": f"{item.sessions:,}" if item.sessions else "",
        "sources": _sources(item),
        "served": served if item.usage_count else "not yet",
    }
    quote("\n" + fields([("id", item.id), *details.items()]))


def _states(item: Learnt) -> list[str]:
    own = item.state * (item.state != "active") if isinstance(item, Template) else "pinned" * item.pinned
    edited = isinstance(item, Lesson) and item.edited
    states = own, "edited" * edited, "awaits review" * item.awaiting_review, item.user and f"only for {item.user}"
    return [*filter(None, states)]


def _flags(item: Learnt) -> str:
    return "".join(f" ({state})" for state in _states(item))


def _when(item: Lesson | Fact) -> str:
    return item.error and f"{item.tool}: {item.error}"


def _fix_rate(lesson: Lesson) -> str:
    return "" if lesson.fix_rate is None else f"{lesson.fix_rate:.0%}"


def _sources(item: Learnt) -> str:
    named = item.sources[:_SOURCES_NAMED]
    return ", ".join(named) + (f" and {item.sessions - len(named):,} more" if item.sessions > len(named) else "")


def _fates(successes: int, failures: int) -> str:
    return f" ({successes:,} then succeeded, {failures:,} failed)"
