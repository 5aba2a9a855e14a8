"""The one shell slotter: a command as it was written, with each word a proposal or a slot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Final

from warmstart_schemas.claims import Claim, Episode, Proposal, Wording
from warmstart_worker.safety.remembering import LONGEST_REMEMBERED
from warmstart_worker.safety.showable_words import Screen, uncommon_words
from warmstart_worker.session.shell.flags import KNOWN_FLAGS, has_value_attached, takes_value
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import PROGRAMS
from warmstart_worker.session.shell.wrappers import ASSIGNMENT

_MAX_WORDS: Final = 24
_SHORT_FLAG = re.compile(r"-[A-Za-z]{1,4}|-[A-Za-z]\d|--")
_FILE = re.compile(r"/|^[~.]|\.[A-Za-z]\w{0,7}(?:\Z|::)")


def slot_commands(commands: Sequence[Command], screen: Screen) -> Wording:
    """Joined by `&&`. Each piece has the space before it, and a word that is left out always leaves a slot."""
    pieces = [piece for one in commands for piece in (" &&", *slot_words(one, one.words, one.spelt, screen))]
    return tuple(pieces[1:])


def slot_words(command: Command, words: Sequence[str], as_spelt: Sequence[str], screen: Screen) -> Wording:
    """For some of one command's words."""
    pieces: Wording = ()
    screen, program, owner = screen.for_text(" ".join(words)), command.program, ""
    for word, spelt in zip(words[:_MAX_WORDS], as_spelt, strict=False):
        slotter = _pieces if len(program + owner + spelt) <= LONGEST_REMEMBERED else _pieces.__wrapped__
        pieces += slotter(program, word == command.path, owner, word, spelt, screen)
        owner = word if word[:1] == "-" and takes_value(program, word) else ""
    return *pieces, " <arguments>" * (len(words) > _MAX_WORDS)


def is_showable_flag(flag: str, screen: Screen) -> bool:
    is_short = _SHORT_FLAG.fullmatch(flag) is not None and flag[1:].lower() not in screen.personal
    # With one dash, the letters may be a value attached to its flag, as in `-psecret`.
    is_named = (flag.startswith("--") and flag[2:3].islower()) or not uncommon_words(flag)
    return flag in KNOWN_FLAGS or is_short or (is_named and screen.name(flag))


@lru_cache(maxsize=8192)
def _pieces(program: str, is_program: bool, owner: str, word: str, spelt: str, screen: Screen) -> Wording:
    """For one word. `owner` is the flag whose value it is, if any."""
    if word[:1] == "-" or ASSIGNMENT.match(word):
        name, equals, value = word.partition("=")
        slot = f" <option>{equals}" if word[0] == "-" else " <variable>="
        is_secret = has_value_attached(program, word) and not word[2:].isdecimal()
        shown = is_showable_flag(name, screen) and not is_secret if word[0] == "-" else screen.variable(name)
        first = Proposal(f" {name}{equals}", slot) if shown else slot
        spelt = spelt.partition("=")[2] if spelt.startswith(name) else value
        return (first, _value(name, value, spelt, "", screen)) if equals else (first,)
    if is_program and (word in PROGRAMS or screen.name(word)):
        return (Proposal(f" {word}", " <program>"),)
    return (_value(owner, word, spelt, " ", screen, "cd" if program == "cd" else ""),)


def _value(key: str, word: str, spelt: str, space: str, screen: Screen, place: str = "") -> str | Proposal:
    slot = f"{space}<path>" if place or (space and _FILE.search(word[:300])) else f"{space}<value>"
    shown = spelt.strip("'\"") == word and screen.word(key, word)
    return Proposal(space + spelt, slot, False, key, bool(uncommon_words(word))) if shown else slot


def spelt_out(wording: Wording) -> str:
    """With every proposal shown."""
    return "".join([piece if isinstance(piece, str) else piece.literal for piece in wording]).strip()


def proposed_texts(episodes: Iterable[Episode], claims: Iterable[Claim]) -> Iterator[str]:
    """All that could be shown of these."""
    for episode in episodes:
        yield from (episode.error, episode.action, episode.script)
        yield from (text for fix in episode.fixes for text in (fix.what, fix.to, spelt_out(fix.wording)))
    yield from (spelt_out(claim.wording) for claim in claims)
