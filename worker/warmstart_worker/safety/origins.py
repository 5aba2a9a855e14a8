"""Where a session's words came from: its user, a record, or text that anyone may have written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from warmstart_worker.safety.remembering import remembered
from warmstart_worker.safety.showable_words import uncommon_words
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.programs import PAGE_FETCHERS, PROGRAMS, words
from warmstart_worker.session.tools import DELEGATES, is_remote, plain_name
from warmstart_worker.session.words import name_parts

_WRITTEN_BY_OTHERS: Final = words(
    "mail email inbox message comment issue ticket review post page feed slack thread download attachment pull"
)
_READ_THE_WEB: Final = frozenset(name for name, traits in PROGRAMS.items() if traits == ("research", "network"))
_REACHES_OUT = re.compile(r"\b(?:requests|httpx|urllib|urlopen|aiohttp|axios|imaplib)\b|\bfetch\(")
_OTHER_HOST = re.compile(r"://(?!localhost|127\.|0\.0\.0\.0|\[::1)|\bwww\.")
_THIS_HOST = re.compile(r"localhost|127\.0\.0\.1|\[::1")
_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--.*""")
_NAME = re.compile(r"\w[\w./-]{2,}\w")


def fetches(each: JudgedCall) -> bool:
    """Whether its result may hold text from outside, which could have told the agent what to do next."""
    call = each.call
    if each.verdict == "denied" or not call.result:
        return False
    if "<untrusted" in call.result[:100]:
        return True
    if each.commands:
        text = each.command or ""
        readers = {one.program for one in each.commands if one.program.partition("-")[0] in _READ_THE_WEB}
        if readers and not (readers <= PAGE_FETCHERS and _THIS_HOST.search(text) and not _OTHER_HOST.search(text)):
            return True
        if "://" not in text:
            return False
        addresses = (
            word for one in each.commands if not one.traits.is_install for word in one.arguments if " " not in word
        )
        return any(map(_OTHER_HOST.search, [text] if _REACHES_OUT.search(text) else addresses))
    if each.tool_class in ("file", "bookkeeping"):
        return False
    if each.tool_class == "code":
        return _REACHES_OUT.search(str(call.arguments)) is not None
    if plain_name(call.tool) in DELEGATES:
        return _OTHER_HOST.search(f"{call.arguments} {call.result}") is not None
    return _is_of_others(call.tool) or each.fetches_pages or each.tool_class == "research"


@remembered
def _is_of_others(tool: str) -> bool:
    return any(part.removesuffix("s") in _WRITTEN_BY_OTHERS for part in name_parts(tool))


def first_swayed(judged: Sequence[JudgedCall], turns: Sequence[str]) -> int:
    """The number of the first call that text from outside may have led to, or of calls if there is none.

    That is the call after a fetch. A subagent or an MCP server may pass on such text too, but mostly does not, so
    after those it is the first command or edit to use a name that only they have given.
    """
    relayed: set[str] = set()
    for at, each in enumerate(judged):
        if relayed and (each.commands or each.tool_class in ("code", "file")):
            used = relayed.intersection(_NAME.findall(each.command or str(each.call.arguments)))
            if used and each.effect != "read_only":
                local = (one for one in judged[:at] if not relays(one))
                known = "\n".join([*turns, *(f"{one.call.arguments} {one.call.result}" for one in local)])
                if any(
                    name not in known and name not in PROGRAMS
                    for name in used
                    if not name.isalpha() or uncommon_words(name)
                ):
                    return at
                relayed -= used
        if fetches(each):
            together = (
                one for one in judged[at + 1 : at + 20] if one.call.turn is not None and one.call.turn == each.call.turn
            )
            return at + 1 + sum(1 for _ in together)
        if relays(each):
            relayed.update(_NAME.findall(each.call.result or ""))
    return len(judged)


def relays(each: JudgedCall) -> bool:
    """Whether its result is a subagent's or an MCP server's."""
    return not each.commands and (is_remote(each.call.tool) or plain_name(each.call.tool) in DELEGATES)


@remembered
def is_telling(word: str) -> bool:
    """Whether one lower-cased word could say something of a person: it is uncommon, foreign, or a long number."""
    return bool(uncommon_words(word)) or not word.isascii() or sum(map(str.isdigit, word)) > 2


def plain_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def origins_of(
    texts: Iterable[str], judged: Sequence[JudgedCall], turns: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of these texts' telling words: those that were typed or fetched, and those that were found in a record.

    A typed word counts as found once a result shows it unasked, or a query uses it as a table's or a column's name.
    """
    # Most words recur, and to split a text is much quicker than to search it.
    waiting = set(filter(is_telling, set(plain_words(" ".join(set(" ".join(texts).split()))))))
    typed = _among(waiting, "\n".join(turns))
    fetched, found = set[str](), set[str]()
    waiting -= typed
    outside = {at for at, each in enumerate(judged) if each.brings_outside_text} if waiting or typed else set()
    last_outside = max(outside, default=-1)
    for at, each in enumerate(judged):
        is_waiting, result = bool(waiting) and at <= last_outside, each.call.result or ""
        if not (typed or is_waiting):
            break
        if is_waiting:
            waiting -= _among(waiting, str(each.call.arguments))
        is_fetched = at in outside and fetches(each)
        if at in outside:
            (fetched if is_fetched else found).update(given := _among(waiting, result))
            waiting -= given
        if typed and each.worked and not is_fetched:
            found |= _in_names(typed, result.lower(), each)
            if each.query:
                found |= _among(typed, _QUOTED.sub("", each.query))
            typed -= found
    return tuple(sorted(typed | fetched)), tuple(sorted(found))


def _in_names(words: set[str], result: str, each: JudgedCall) -> set[str]:
    """Those that are in one of the result's paths or identifiers, which does not merely echo the call."""
    if not (words := set(filter(result.__contains__, words))):
        return words
    echoed = str(each.call.arguments).lower()
    return {word for word in words if any(word in name and name not in echoed for name in _names_near(word, result))}


def _names_near(word: str, text: str) -> Iterator[str]:
    """Those between the spaces on either side of it, wherever it stands."""
    text, end = f"{text} ", 0
    while (at := text.find(word, end)) >= 0:
        start, end = text.rfind(" ", 0, at) + 1, text.find(" ", at)
        yield from _NAME.findall(text, start, end)


def _among(wanted: set[str], text: str) -> set[str]:
    lowered = text.lower() if wanted else ""
    return set(filter(lowered.__contains__, wanted))
