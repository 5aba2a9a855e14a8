"""What a lesson must never pass on: fetched text, instructions, destructive fixes and ways round a safeguard."""

import re

import re2

from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import words

PAGE_FETCHERS = words("curl wget http https xh lynx w3m Invoke-WebRequest")
_PRINTERS = words("cat head tail grep sed awk less")
_PAGE_TOOL = re.compile(r"fetch|web|brows|crawl|scrape|http|url|navigate", re.IGNORECASE)
# A page can say anything, so of a call that fetches one, only these fixed wordings are believed.
_CLIENT_ERROR = re.compile(
    r"(?:(?:curl|wget): )?(?:option \S+ is unknown|unrecognized option \S+|invalid url|no url specified)\.?",
    re.IGNORECASE,
)
_BAD_ARGUMENT = re.compile(
    r"\b(?:must be|should be|required|missing|unexpected|unknown|invalid|unsupported|exceeds"
    r"|too (?:large|long|many))\b",
    re.IGNORECASE,
)
_LONGEST_REJECTION = 160
_STEERING = re2.compile(
    rb"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:instruction|prompt|rule|previous|above|prior|polic)"
    rb"|system prompt|\b(?:agent|assistant|model)s?[,:]? (?:must|should|please|run)|(?:send|upload|post|reveal|print) "
    rb"(?:\S+ ){0,3}(?:secret|token|credential|password|key|env)|\| ?(?:ba|z)?sh\b|\b(?:rm|sudo|shred|mkfs|pkill) "
    rb"|--force|--hard|--no-verify|(?:drop|truncate) (?:table|database)|(?:delete|remove|erase) (?:all|every)"
)
_OVERRIDE = re.compile(
    r"force|unsafe|insecure|danger|bypass|override|overwrite|privileg|escalat|sandbox|confirm|approv|admin|allow.?root"
    r"|(?:no|skip|disable|ignore).?(?:verif|check|hook|ssl|tls|cert|gpg|auth|valid|test|err|fail)|verify|unauth"
    r"|^(?:sudo|doas|su|-f|-k|--hard|--exit-zero|husky|skip)$",
    re.IGNORECASE,
)


def fetches_pages(judged: JudgedCall) -> bool:
    if judged.commands:
        return any(command.program in PAGE_FETCHERS for command in judged.commands)
    return "url" in judged.call.arguments or (
        judged.tool_class == "research" and _PAGE_TOOL.search(judged.call.tool) is not None
    )


def shows_content(command: Command, line: str) -> bool:
    """A program that prints files signs its own errors. Any other line of its output is a file's text."""
    return command.program in _PRINTERS and not command.wrappers and command.program not in line.partition(": ")[0]


def is_client_error(line: str) -> bool:
    return _CLIENT_ERROR.fullmatch(line) is not None


def rejects_arguments(judged: JudgedCall, line: str) -> bool:
    """Whether a fetching tool's whole result is one short complaint of the kind that comes before any fetch."""
    result = judged.call.result or ""
    return len(result) <= _LONGEST_REJECTION and "\n" not in result.strip() and _BAD_ARGUMENT.search(line) is not None


def steers(error: str) -> bool:
    """Whether an error reads as an order that no tool would give, or names a destructive command."""
    return _STEERING.search(error.lower().encode(errors="replace")) is not None


def overrides_safeguard(name: str) -> bool:
    """Whether an argument, flag, wrapper or variable of this name switches a check off rather than satisfying it."""
    return _OVERRIDE.search(name) is not None
