"""Reads a digest of format 1 or 2, whose events may be gone, as one of today's."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, cast, get_args

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

from warmstart.choosing.prompts import unpacked_words, word_hash
from warmstart_schemas.claims import Cause, Episode, Example, Fix, How, Wording
from warmstart_schemas.digests import Digest, Work
from warmstart_schemas.events import Call
from warmstart_schemas.format_2 import DraftStep
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.template import mine
from warmstart_worker.kinds.template.wording import with_command
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.showing import uncommon_words
from warmstart_worker.safety.slots import proposed_texts, spelt_out

_BY_DETAIL: Final[dict[str, How]] = {
    "form": "form",
    "prefix": "prefix",
    "value": "set",
    "was": "without",
    "source": "source",
}


class _OldFix(Struct, array_like=True):
    how: str
    what: str
    worked: bool = True
    details: tuple[tuple[str, str], ...] = ()


class OldEpisode(Struct, array_like=True):
    lesson_id: str
    tool: str
    error: str
    action: str = ""
    fixes: tuple[_OldFix, ...] = ()
    recovered: bool = False
    cause: str = ""
    subject: str = ""


def upgraded(digest: Digest, now: float) -> Digest:
    if (work := digest.work) is None or (work.borrowed is not None and not work.format_2_steps):
        return digest
    if work.borrowed is None:
        work = _from_format_1(work, now)
    examples = tuple(
        replace(one, prompt=work.prompt, calls=work.calls, tokens=work.tokens, borrowed=work.borrowed or ())
        for one in examples_of(work.format_2_steps, spelt_out)
    )
    return replace(digest, work=replace(work, format_2_steps=(), examples=examples))


def examples_of(steps: Sequence[DraftStep], spell: Callable[[Wording], str]) -> list[Example]:
    """Mines masked steps as if they were the session's calls."""
    calls = [
        Call("", step.tool, with_command(step.arguments | step.proposals, spell(step.command)), "ok", "ok")
        for step in steps
    ]
    return mine(Reading(calls, [], Settings()))


def _from_format_1(work: Work, now: float) -> Work:
    """It believed a producer's clock, and knew only of the first prompt where a word came from."""
    episodes = tuple(map(_episode, old_episodes(work.format_1_episodes)))
    prompt = set(unpacked_words(work.prompt))
    commands = (spelt_out(step.command) for step in work.format_2_steps)
    proposed = uncommon_words("\n".join((*commands, *proposed_texts(episodes, ()))))
    borrowed = tuple(sorted(word for word in proposed if word_hash(word) in prompt))
    return replace(work, at=min(work.at, now), format_1_episodes=(), episodes=episodes, borrowed=borrowed)


def old_episodes(stored: Sequence[Any]) -> list[OldEpisode]:
    try:
        return convert(stored, list[OldEpisode])
    except ValidationError:  # only an export that was edited can be so
        return []


def _episode(old: OldEpisode) -> Episode:
    fixes = tuple(
        replace(fix, worked=one.worked) for one in old.fixes for fix in _fixes(one.how, one.what, dict(one.details))
    )
    cause = cast(Cause, old.cause) if old.cause in get_args(Cause) else ""
    subject = old.subject if cause not in ("", "rule") else ""
    return Episode(
        old.lesson_id, old.tool, old.error, old.action, fixes, "passed" if old.recovered else "open", cause, subject
    )


def _fixes(how: str, what: str, details: dict[str, str]) -> Iterator[Fix]:
    if how == "install":
        installer = " && ".join(
            filter(None, (details.get("refresh"), details.get("installer", "").removesuffix(" -y")))
        )
        if what.startswith(("-e", ".")) or not what:
            yield Fix("run", f"{installer} {what}".strip())
        elif (
            "<url>" not in what
            and "<file>" not in what
            and "sudo" not in installer
            and details.get("flag", "-g") == "-g"
        ):
            yield Fix("install", what, installer)
    elif how == "run":
        yield Fix("run", what, wording=(details.get("exact") or details.get("outline") or what,))
    elif how == "call":
        yield Fix("call", what, f"the same `{details['same']}`" if "same" in details else "")
    elif how in ("switch", "replace"):
        yield from (
            [Fix("use", what)] if how == "switch" else [Fix("use", details["with"], what)] if "with" in details else []
        )
    elif what.endswith(" "):  # a wrapper or a variable in front of the program
        program, exact = details.get("program", ""), details.get("exact", what)
        if how == "drop":
            yield Fix("unwrap", what.strip(), program)
        elif "=" in what:
            yield Fix("variable", what.partition("=")[0], exact.strip())
        else:
            yield Fix("launch", f"{what}<program>", program and exact + program)
    elif how in ("add", "drop"):
        yield Fix("add", what, details.get("value") or details.get("exact", "")) if how == "add" else Fix("drop", what)
    elif "size" in details:
        yield Fix("smaller" if details["size"] == "smaller" else "larger", what, details.get("value", ""))
    else:
        yield from (Fix(_BY_DETAIL[name], what, to) for name, to in details.items() if name in _BY_DETAIL)
        fields = (details[name] for name in ("total", "lower", "without", "part") if name in details)
        yield from (Fix("other", f"{what}[].{field}") for field in fields)
