"""Reads what 0.1.0 (format 1) and 0.2.0 (format 2) stored: digests whose events may be gone, and their templates."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Final, cast, get_args

from msgspec import Struct, ValidationError, convert, json, msgpack
from msgspec.structs import replace

from warmstart.choosing.catalogue import body_of
from warmstart.choosing.prompts import unpacked_words, word_hash
from warmstart_schemas.claims import Cause, Episode, Example, Fix, How, Piece
from warmstart_schemas.digests import Digest, Work
from warmstart_schemas.events import Call
from warmstart_schemas.format_2 import DraftStep, Verbatim
from warmstart_schemas.hashing import item_id
from warmstart_schemas.items import SLOT, TEMPLATE, Learnt, Step, Template
from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.template import mine
from warmstart_worker.kinds.template.wording import steps_of, with_command
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.showable_words import slot_for, uncommon_words
from warmstart_worker.safety.slots import proposed_texts, spelt_out
from warmstart_worker.safety.steps import reach_of
from warmstart_worker.session.calls import JudgedCall, judge_calls
from warmstart_worker.session.shell.traits import SCRIPT
from warmstart_worker.voting.jury import HIDDEN, filled

_VEIL = re.compile(r"<(?i:word)_[0-9a-f]{5,6}>")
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
        for one in _examples(work.format_2_steps)
    )
    return replace(digest, work=replace(work, format_2_steps=(), examples=examples))


def former_id(task_type: str, steps: Sequence[DraftStep]) -> str:
    """The id that the template with these steps had."""
    return item_id(TEMPLATE, task_type, *dict.fromkeys("\t".join((step.tool, *step.actions)) for step in steps))


def former_steps(judged: Sequence[JudgedCall]) -> list[DraftStep]:
    """As near as can be told, the steps that were drafted from these calls: each added most to the others' actions."""
    calls = [one for one in judged if one.worked and not one.destroys and one.effect != "destructive"]
    uses = Counter(action for one in calls for action in one.actions)
    worth = {action: count**0.5 / (2 if action == SCRIPT else 1) for action, count in uses.items()}
    steps: dict[int, DraftStep] = {}
    while worth and len(steps) < MAX_TEMPLATE_STEPS:
        gains = [round(sum(worth.get(action, 0) for action in one.actions), 6) for one in calls]
        best = calls[place := gains.index(max(gains))]
        arguments = {"command": " && ".join(best.actions)} if best.commands else {}
        steps[place] = DraftStep(best.call.tool, best.actions, best.effect, arguments)
        worth = {action: amount for action, amount in worth.items() if action not in best.actions}
    return [steps[place] for place in sorted(steps)]


def former_items(view: dict[str, Any]) -> dict[str, Learnt]:
    """By id, as operators read them. Format 2 hid some words behind a hash, which listings showed as a slot."""
    bodies = [(kind, body) for kind, _, body, *_ in view.get("items", ())]
    bodies += [(TEMPLATE, candidate[-1]) for candidate in view.get("candidates", ())]
    unveiled = ((kind, json.decode(_VEIL.sub(HIDDEN, json.encode(body).decode()))) for kind, body in bodies)
    return {body["id"]: body_of(kind, msgpack.encode(body)) for kind, body in unveiled}


def masked_template(template_id: str, task_type: str, steps: Sequence[DraftStep]) -> Template:
    """With only such words as were shown on the word of one session."""

    def masked(step: DraftStep) -> Step:
        named = " ".join(step.actions).split()
        command = filled(
            step.command, lambda one: one.provisional and (one.literal in named or not uncommon_words(one.literal))
        )
        arguments = {name: value for name, value in step.arguments.items() if value is not None}
        return Step(step.tool, with_command(arguments, command), "<output>", step.effect)

    name = f"{task_type}-{template_id[:6]}"
    return reworded(
        Template(id=template_id, name=name, description="", task_type=task_type, steps=[*map(masked, steps)])
    )


def reworded(old: Template) -> Template:
    """The same calls, with today's labels and under today's rules for what may be advised."""
    steps = []
    for step in old.steps:
        (each,) = judge_calls([_call(step.tool, step.arguments)], Settings())
        reach, command = reach_of(each, each.commands, Settings()), _with_slots(each.command or "")
        if reach != "never" and HIDDEN not in step.tool:
            result = "" if SLOT.fullmatch(step.result) or step.result == "ok" else step.result
            piece = Piece(0, step.tool, "run", reach, step.effect, "", step.arguments, command, result=result)
            steps += steps_of([piece])
    return replace(old, steps=steps, heading="What did the work of similar tasks:")


def _examples(steps: Sequence[DraftStep]) -> list[Example]:
    """Mines masked steps as if they were the session's calls."""
    calls = []
    for step in steps:
        real, known = step.verbatim or Verbatim({}), step.arguments | step.proposals
        arguments = {name: slot_for(name) if value is None else value for name, value in known.items()}
        calls.append(_call(step.tool, with_command(arguments, spelt_out(step.command)) | real.arguments, real.result))
    found = mine(Reading(calls, [], Settings(verbatim=any(step.verbatim for step in steps))))
    return json.decode(_with_slots(json.encode(found).decode()), type=list[Example])


def _call(tool: str, arguments: dict[str, Any], result: str | None = None) -> Call:
    """A shell would take a slot's brackets for redirections, so it has others until `_with_slots`."""
    text = SLOT.sub(lambda slot: f"\u27e8{slot[0][1:-1]}\u27e9", json.encode(arguments).decode())
    return Call("", tool, json.decode(text), result or "ok", "ok")


def _with_slots(text: str) -> str:
    return text.replace("\u27e8", "<").replace("\u27e9", ">")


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
