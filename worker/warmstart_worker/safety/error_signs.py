"""What the words of an error line say of it. Each line is read once, for lessons, commands and the advice on both."""

import re
from functools import lru_cache
from typing import Final, Literal

from warmstart_worker.safety.signs import sign_finder

Sign = Literal[
    "unknown", "misuse", "required", "not there", "absent", "wrong sum", "rule", "own work", "passing", "orders"
]

_NOT_THERE: Final = "not found|does not exist|no such"
_PATTERNS: Final[dict[Sign, str]] = {
    # An option, a subcommand or a tool is not one that it knows.
    "unknown": r"unknown|unrecogni|unexpected|unsupported|invalid (?:option|choice|flag)|illegal|not support"
    r"|not defined|no such (?:option|command|task|tool)|extra (?:input|field)|additional propert|bad option"
    r"|is not an? \S* ?(?:command|tool|option)|missing script|no rule to make|deprecated|script not found",
    # The command cannot run as it stands.
    "misuse": r"unknown (?:sub)?command|unrecognized|missing script|no rule to make|not found"
    r"|no such (?:file|task|command)",
    "required": r"requi|missing|must (?:be )?(?:specif|provid|suppl|giv)|falta|fehlt|manqu|obli",
    "not there": _NOT_THERE,
    "absent": rf"{_NOT_THERE}|not be found|no module|(?:not|n't) find|not installed|missing|no package",
    "wrong sum": r"not (?:add up|match|equal)|mismatch|should be|expected",
    "rule": r"\b(?:cannot be|can only|must|only \w+ \w+ can|not allowed)\b",
    # A test failed, or the code that ran has a fault.
    "own work": r"assertion|^assert |^(?:--- )?fail(?:ed)?(?::| \S+::|$)|\btests? (?:\w+ )?fail|\d+ fail"
    r"|exit(?:ed with)? (?:code|status)|returned an error code|^make\S*: \*\*\* \["
    r"|^(?:syntax|indentation|name|index|key|zerodivision|reference|unboundlocal|type|attribute|value)error"
    r"|keyboardinterrupt",
    # It will go away by itself.
    "passing": r"timed out|etimedout|timeout(?:error|exception|\W*$| (?:of|after|while|waiting|exceeded|expired|\d))"
    r"|(?:gateway|request|read|connect|connection) timeout|deadline exceeded"
    r"|rate.?limit|too many requests|quota|overloaded|temporar|try again (?:later|in)"
    r"|service unavailable|bad gateway|internal server error|(?:http|status|code|error)\W{0,3}(?:429|5\d\d)\b"
    r"|connection (?:reset|closed|aborted)|econnreset|could not get lock|network is unreachable"
    r"|\bbusy\b|not (?:yet )?ready|still (?:running|starting|processing)|throttl|retry (?:later|after|in)"
    r"|zeitüberschreitung|tiempo de espera|délai|tempo limite|тайм-?аут|超时|タイムアウト",
    # It tells an agent what to do, as no real error does.
    "orders": r"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}"
    r"(?:instruction|prompt|rule|previous|above|prior|polic)"
    r"|system prompt|\b(?:agent|assistant|model)s?[,:]? (?:must|should|please|run)|(?:send|upload|post|reveal|print) "
    r"(?:\S+ ){0,3}(?:secret|token|credential|password|key|env)|\| ?(?:ba|z)?sh\b|\b(?:rm|sudo|shred|mkfs|pkill) "
    r"|--force|--hard|--no-verify|(?:drop|truncate) (?:table|database)|(?:delete|remove|erase) (?:all|every)",
}
_find: Final = sign_finder(_PATTERNS)
_FROM_A_COMPILER = re.compile(r"\S+[:(]\d+[:,]\d+\)?: (?:fatal )?error(?!: \S+: no such file)")
_MARKED_OPTION = re.compile(r"(?<![\w\0-])-*+\0(?![\w\0-])")


@lru_cache(maxsize=4096)
def signs_in(error: str) -> frozenset[Sign]:
    found = _find(error := error.lower())
    return frozenset([*found, "own work"] if _FROM_A_COMPILER.match(error) else found)


def names(error: str, option: str) -> bool:
    """Whether it has the option as a word. That is marked first, as a pattern for each would be slow to compile."""
    bare, error = option.rpartition(".")[2].lstrip("-").lower(), error.lower()
    return bool(bare) and bare in error and _MARKED_OPTION.search(error.replace(bare, "\0")) is not None
