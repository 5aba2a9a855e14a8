"""What a tool's error says of its own cause, which is worth telling even where no session found a fix."""

import re
from collections.abc import Sequence

from warmstart_worker.mining.judging.tools import is_known_tool, is_remote
from warmstart_worker.mining.lessons.arguments import echoed_field, source_of, targets_of
from warmstart_worker.mining.lessons.error_lines import further_sentence
from warmstart_worker.mining.lessons.failures import Diagnosis, Failure
from warmstart_worker.mining.lessons.masking import mask_error
from warmstart_worker.mining.lessons.names import is_argument_name, is_field_name, is_identifier
from warmstart_worker.mining.lessons.safety import steers
from warmstart_worker.mining.words import is_personal_key

_NOT_FOUND = re.compile(r"not.found|not exist|no such|could not (?:find|resolve)|^unknown |^no \w+ found")
_RULE = re.compile(
    r"\b(?:cannot|can't|can only|must|should|not (?:allowed|supported|enough|available|eligible|match)|insufficient"
    r"|exceeds?|already|too (?:large|long|many)|^only \w+)\b"
)
_DIRECTORY = re.compile(r"eisdir|is a directory")
# A crash or a lost connection may be worded like a rule, and is none.
_BREAKDOWN = re.compile(r"^(?:type|attribute|key|index|runtime)error|connect|server|service is|of (?:undefined|null)")
_MOST_KEYS = 3


def diagnose(failure: Failure, blamed: Sequence[str]) -> Diagnosis:
    line = failure.line.lower()
    if failure.judged.tool_class == "code" or _BREAKDOWN.search(line):
        return Diagnosis()
    blamed = [key for key in blamed if is_argument_name(key, failure.personal)]
    if _NOT_FOUND.search(line):
        return _unknown_value(failure, blamed)
    if _DIRECTORY.search(line):
        return Diagnosis("directory")
    if not _RULE.search(line):
        return Diagnosis()
    if suggestion := _suggestion(failure):
        return Diagnosis("suggestion", suggestion)
    for key in blamed:
        echoed = echoed_field(failure, key)
        if echoed and echoed[0] != key and is_field_name(echoed[0], failure.personal):
            return Diagnosis("refused_entry", f"{echoed[0]} {key}")
    return Diagnosis("rule", blamed[0], _shown_by(failure, blamed[0])) if blamed else Diagnosis("rule")


def _unknown_value(failure: Failure, blamed: Sequence[str]) -> Diagnosis:
    failed = failure.judged.call
    keys = blamed or [key for key in targets_of(failure.judged) if is_argument_name(key, failure.personal)]
    for later in failure.sequel() if len(keys) == 1 else ():
        # That the tool works with another value shows that the value was at fault.
        if later.call.tool == failed.tool and later.verdict == "ok":
            value = later.call.arguments.get(keys[0])
            if value == failed.arguments[keys[0]]:
                return Diagnosis()
            return Diagnosis("unknown_value", keys[0], source_of(failure, later, str(value)))
    # Without that proof, only a lookup of a person or a record leaves no doubt about what was not found.
    is_lookup = failure.judged.effect == "read_only" and len(failed.arguments) <= _MOST_KEYS
    if keys and is_lookup and all(map(is_personal_key, failed.arguments)):
        return Diagnosis("unknown_value", " ".join(sorted(keys)))
    return Diagnosis()


def _shown_by(failure: Failure, key: str) -> str:
    """The tool that read the same record earlier, and showed the field that the rule is about."""
    targets = targets_of(failure.judged).items()
    for earlier in reversed(failure.session[: failure.index]):
        call = earlier.call
        same_record = call.arguments and all(item in targets for item in call.arguments.items())
        shows = same_record and (key in call.arguments or f'"{key}"' in (call.result or ""))
        if (
            shows
            and earlier.verdict == "ok"
            and earlier.effect == "read_only"
            and call.tool != failure.judged.call.tool
        ):
            return call.tool if is_identifier(call.tool, failure.personal) else ""
    return ""


def _suggestion(failure: Failure) -> str:
    """What one of the host's own file tools says to do about its error. No other tool's advice is passed on."""
    judged = failure.judged
    if judged.tool_class != "file" or not is_known_tool(judged.call.tool) or is_remote(judged.call.tool):
        return ""
    sentence = further_sentence(judged.call.result or "", failure.line)
    unmasked = mask_error(sentence, judged.call.arguments, frozenset(), failure.personal) == sentence
    if not unmasked or not sentence.startswith(("Use ", "Please use ", "Try ")) or steers(sentence):
        return ""
    # Of its alternatives, leave out those that this session took and that still failed.
    attempts = (call for call in (judged, *failure.sequel()) if call.call.tool == judged.call.tool)
    in_vain = {key for call in attempts if failure.recurs_in(call) for key in call.call.arguments}
    return ", or ".join(clause for clause in sentence.split(", or ") if in_vain.isdisjoint(clause.split()))
