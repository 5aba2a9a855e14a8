"""Templates, lessons and facts, for people."""

from collections.abc import Iterable, Sequence

from warmstart.rendering.blocks import template_text
from warmstart_schemas.items import NOTE, Fact, Learnt, Lesson, Template
from warmstart_worker.cli.output import console, counted, fields, quote, say, table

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
    console().print(table(["id", "type", ">score", ">sources", ">served", ">steps", "~name"], rows))


def print_template(template: Template, why: str = "") -> None:
    say(template.name, "bold")
    say(template.description)
    say()
    quote(template_text(template), "cyan")
    say()
    evidence = template.evidence
    score = f"{template.score:.2f}, a lower bound on an estimated success rate of {evidence.mean:.0%}"
    beyond = [str(number) for number, step in enumerate(template.steps, 1) if step.needs_type]
    details = [
        ("id", template.id),
        ("type", template.task_type + f" (a session must name it to be given step {', '.join(beyond)})" * bool(beyond)),
        ("state", "; ".join(_STATES.get(state, state) for state in _states(template))),
        ("why", " ".join(filter(None, (why, template.why, template.why_held)))),
        ("score", f"{score} (recency {evidence.recency:.2f})"),
        ("sessions", f"{template.sessions:,}"),
        ("sources", _sources(template)),
        ("served", _served(template.usage_count, evidence.served_successes, evidence.served_failures)),
        ("first seen", template.created_at),
    ]
    console().print(fields(details))


def print_lessons(lessons: Sequence[Lesson]) -> None:
    rows = (
        (
            one.id,
            one.sessions,
            _fix_rate(one) or "-",
            f"{one.tool}: {one.error}",
            one.advice + _flags(one),
        )
        for one in lessons
    )
    console().print(table(["id", ">sessions", ">fixed", "~error", "~advice"], rows))


def print_lesson(lesson: Lesson) -> None:
    say(f"{lesson.tool}: {lesson.error}", "bold")
    say(lesson.advice, "cyan")
    say()
    details = [
        ("id", lesson.id),
        ("kind", lesson.kind.replace("_", " ")),
        ("state", ", ".join(_states(lesson))),
        ("why it waits", lesson.why_held),
        ("sessions", f"{lesson.sessions:,}"),
        ("sources", _sources(lesson)),
        ("fix worked", _fix_rate(lesson)),
        ("last seen", f"{lesson.last_seen} (freshness {lesson.freshness:.2f})"),
        ("served", _served(lesson.usage_count, lesson.served_successes, lesson.served_failures)),
    ]
    console().print(fields(details))


def print_facts(facts: Sequence[Fact]) -> None:
    rows = ((one.id, one.sessions, one.usage_count, one.text + _flags(one)) for one in facts)
    console().print(table(["id", ">sessions", ">served", "~text"], rows))


def print_notes(notes: Sequence[Fact]) -> None:
    rows = ((one.id, f"{one.tool}: {one.error}" if one.error else "always", one.text + _flags(one)) for one in notes)
    console().print(table(["id", "~when", "~text"], rows))


def print_summaries(rows: Iterable[tuple[str, str, str]]) -> None:
    """Items of any kind."""
    console().print(table(["id", "kind", "~says"], rows))


def print_fact(fact: Fact) -> None:
    quote(fact.text, "cyan")
    say()
    details = [
        ("id", fact.id),
        ("kind", fact.kind),
        ("state", ", ".join(_states(fact))),
        ("tool", fact.tool),
        ("error", fact.error),
        ("sessions", None if fact.kind == NOTE else f"{fact.sessions:,}"),
        ("sources", _sources(fact)),
        ("added" if fact.kind == NOTE else "last seen", fact.last_seen),
        ("served", counted(fact.usage_count, "time")),
    ]
    console().print(fields(details))


def _states(item: Learnt) -> list[str]:
    own = item.state * (item.state != "active") if isinstance(item, Template) else "pinned" * item.pinned
    edited = isinstance(item, Lesson) and item.edited
    return list(
        filter(
            None,
            (own, "edited" * edited, "awaits review" * item.awaiting_review, item.user and f"only for {item.user}"),
        )
    )


def _flags(item: Learnt) -> str:
    return "".join(f" ({state})" for state in _states(item))


def _fix_rate(lesson: Lesson) -> str | None:
    return None if lesson.fix_rate is None else f"{lesson.fix_rate:.0%}"


def _sources(item: Learnt) -> str:
    named = item.sources[:_SOURCES_NAMED]
    return ", ".join(named) + (f" and {item.sessions - len(named):,} more" if item.sessions > len(named) else "")


def _served(times: int, successes: int, failures: int) -> str:
    return f"{counted(times, 'time')} ({successes:,} then succeeded, {failures:,} failed)" if times else "not yet"
