"""How one value or line became another, said without either of them."""

import re
from collections.abc import Iterator
from typing import Final

from warmstart_schemas.claims import Fix, How
from warmstart_worker.safety.showable_words import Screen, uncommon_words
from warmstart_worker.session.shell.parser import Command

Reshaping = tuple[How, str]

_LONGEST_AFFIX: Final = 12
_LONGEST_COMPARED: Final = 300
_TYPES: Final = {str: "as a string", list: "as a list", dict: "as an object", bool: "as true or false"}
_DATES: Final = tuple(
    (re.compile(pattern), form)
    for pattern, form in (
        (r"\d{4}-\d\d-\d\d", "YYYY-MM-DD"),
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "YYYY-MM-DDTHH:MM:SS"),
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z", "YYYY-MM-DDTHH:MM:SSZ"),
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d:\d\d", "YYYY-MM-DDTHH:MM:SS+HH:MM"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "YYYY-MM-DD HH:MM:SS"),
        (r"\d{4}/\d\d/\d\d", "YYYY/MM/DD"),
        (r"\d{4}-\d\d", "YYYY-MM"),
        (r"\d\d:\d\d", "HH:MM"),
    )
)
_DRIVE = re.compile(r"/([a-z])/")
_SEPARATED = re.compile(r"([\W_]+)")
_MARKED_NUMBER = re.compile(r"(\W?[A-Z]{0,4}\W?)\d+")
_MEANS_SOMETHING_TO_A_SHELL = re.compile(r"[][?*(){}&!#<>|;^ \\]")
# What a shell may refuse, how its error spells that, and what takes its place.
_OF_OTHER_SHELLS: Final = (("&&", "&&", ";"), ("/dev/null", "dev\\null", "$null"))


def respelt(line: str, error: str, new: Command, new_line: str) -> tuple[list[Fix], str]:
    """What a later command changed only to suit the shell, and the failed line with those changes made."""
    fixes = []
    for refused, called, taken in _OF_OTHER_SHELLS:
        if called in error and refused in line and refused not in new_line and taken in new_line:
            fixes.append(Fix("syntax", refused, taken))
            line = line.replace(refused, taken)
    has_backslashes = "\\" in line
    for word, spelt in zip(new.words, new.spelt, strict=False) if has_backslashes or new.words != new.spelt else ():
        if len(word) > _LONGEST_COMPARED or (word == spelt and "/" not in word) or spelt in line:
            continue
        if has_backslashes and "/" in word:
            drive = _DRIVE.match(word)
            backslashed = (f"{drive[1].upper()}:{word[2:]}" if drive else word).replace("/", "\\")
            fixes += [Fix("syntax", "\\", "/")] * (backslashed in line)
            line = line.replace(backslashed, word)
        if word != spelt and f" {word} " in f" {line} " and _MEANS_SOMETHING_TO_A_SHELL.search(word):
            fixes.append(Fix("quote", ""))
            line = f" {line} ".replace(f" {word} ", f" {spelt} ").strip()
    return [*dict.fromkeys(fixes)], line


def reshapings(name: str, old: object, new: object, screen: Screen) -> list[Reshaping]:
    """What was done to a value that still means the same thing. Nothing, if it was replaced outright."""
    if (was := _type_of(old)) != (now := _type_of(new)):
        is_parsed = was == _TYPES[str] and isinstance(new, list | dict)
        return [("form", now)] if is_parsed or str(old).strip("[]'\"").lower() in str(new).lower() else []
    if isinstance(old, int | float) and isinstance(new, int | float) and not isinstance(new, bool):
        return []
    if not (isinstance(old, str) and isinstance(new, str) and old and new):
        return []
    if len(new) > _LONGEST_COMPARED or "\n" in new:
        return [("form", "with more of the text around it")] if old in new else []
    return list(_of_text(name, old, new, screen))


def _type_of(value: object) -> str:
    return _TYPES.get(type(value), "as a number")


def _of_text(name: str, old: str, new: str, screen: Screen) -> Iterator[Reshaping]:
    if (form := _date_form(new)) and form != _date_form(old):
        yield "form", f"as `{form}`"
    elif new.startswith("/") and not old.startswith("/") and new.endswith(old.lstrip("~.")):
        yield "form", "as an absolute path"
    elif old.startswith("/") and not new.startswith("/") and old.endswith(new.lstrip(".")):
        yield "form", "as a relative path"
    elif new.strip("'\"") == old:
        yield "quote", ""
    elif old.strip("'\"") == new:
        yield "unquote", ""
    elif old.isdecimal() and new.isdecimal():
        if new.lstrip("0") == old:
            yield "form", f"with leading zeros, as {len(new)} digits"
    elif old.lower() == new.lower() and new in (old.upper(), old.lower()):
        yield "form", "in upper case" if new.isupper() else "in lower case"
    elif "," in old and set(new.split(",")) < set(old.split(",")):
        yield from (("without", item) for item in set(old.split(",")) - set(new.split(",")) if screen.value(name, item))
    else:
        yield from _of_ends(old, new, screen) or _of_separators(old, new)


def _date_form(text: str) -> str:
    return next((form for pattern, form in _DATES if pattern.fullmatch(text)), "") if text[:2].isdecimal() else ""


def _of_ends(old: str, new: str, screen: Screen) -> list[Reshaping]:
    """`W12` and `12` both become `#W12` by the same rule, so the whole mark in front of a number is the prefix."""
    marked = _MARKED_NUMBER.fullmatch(new)
    changes: list[Reshaping] = [
        ("prefix", (marked[1] if marked else new.removesuffix(old)) if new.endswith(old) else ""),
        ("suffix", new.removeprefix(old) if new.startswith(old) else ""),
        ("strip", old.removesuffix(new) if old.endswith(new) else old.removeprefix(new) if old.startswith(new) else ""),
    ]
    return [(how, affix) for how, affix in changes if affix and _is_affix(affix, screen)][:1]


def _is_affix(affix: str, screen: Screen) -> bool:
    """A mark or a short word, which sessions with different values can share. Never a part of an address."""
    if len(affix) > _LONGEST_AFFIX or not affix.isascii() or not affix.isprintable():
        return False
    if affix.strip() != affix or re.search(r"\d|`|@.", affix):
        return False
    return all(len(word) <= 4 for word in uncommon_words(affix)) and not screen.is_somebodys(affix, even_common=True)


def _of_separators(old: str, new: str) -> list[Reshaping]:
    if _SEPARATED.sub("", old).lower() != _SEPARATED.sub("", new).lower():
        return []
    was, now = (set(_SEPARATED.findall(text)) for text in (old, new))
    gone, come = ("".join(sorted({*"".join(marks)} - {"`"})) for marks in (was - now, now - was))
    if not (gone + come).isascii() or not 0 < len(gone + come) <= 4:
        return []
    gone, come = ("spaces" if marks == " " else marks and f"`{marks}`" for marks in (gone, come))
    return [
        ("form", f"with {come} in place of {gone}" if gone and come else f"with {come}" if come else f"without {gone}")
    ]
