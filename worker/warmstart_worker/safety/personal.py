"""Puts slots in place of what identifies a person or a record. They are slots even in one's own examples."""

import re
from functools import lru_cache
from typing import Any, Final

from warmstart.folders import mention_of
from warmstart_worker.safety.showable_words import slot_for, uncommon_words
from warmstart_worker.safety.signs import sign_finder
from warmstart_worker.session.words import is_common_word, is_personal_key, words_under

_HOME = re.compile(
    r"""(?:[A-Za-z]:|/mnt/[a-z]|/[a-z](?=/U))?[/\\]+(?:Users|home)[/\\]+[^\s/\\'"`:;,)]+|-(?:Users|home)-\w+"""
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[A-Za-z][\w-]*+)++")
_ID = re.compile(
    r"""(?<![\w.])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
      | (?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{12,}                     # a hash
      | (?!\d{1,3}0+\b)\d{7,}                                    # a long number that is not a round one
      | (?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.\d)              # a machine's address
      | \+\d[\d -]{7,18}\d | \d{3}[ -]\d{2,3}[ -]\d{4}            # a telephone or social security number
    )(?!\w)""",
    re.VERBOSE,
)
# In prose and in a tool's arguments, letters with digits are a record's code. In a program they are as often a name.
_CODE = re.compile(r"(?<![\w./-])#?(?:(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,}|[A-Za-z_]++-?\d{4,}|\d{5,})(?![\w/]|\.\w)")
_CAPITALS = re.compile(r"\b[A-Z]{6}\b")
_KEYED = re.compile(
    r"""(?<![\w-])(?:(?P<flag>--[\w-]++)[= ](?P<word>'[^'\n]*'|"[^"\n]*"|[^\s'"$;&|)-][^\s;&|)]*+)
      | (?P<key>[A-Za-z_]\w*+)["']?\ ?(?:==?|:|(?i:\ like))\ ?(?P<value>'[^'\n]{1,80}'|"[^"\n]{1,80}"|\d{2,}))""",
    re.VERBOSE,
)
# Quick tests, which most text fails. The patterns that they stand before are tried at every character.
_DIGIT: Final = r"[\d[:^ascii:]]"  # of any script
_signs_in: Final = sign_finder(
    {
        "id": rf"[[:xdigit:]]{{12}}|{_DIGIT}(?:{_DIGIT}{{6}}|(?:\.{_DIGIT}+){{3}}|[ -]{_DIGIT}{{2,3}}[ -]{_DIGIT}{{4}})"
        rf"|\+{_DIGIT}(?:{_DIGIT}|[ -]){{8}}",
        "key": rf"""--|[=:] ?(?:['"]|{_DIGIT})""",
        "like": rf""" (?i:l\Sk)[eE] ?(?:['"]|{_DIGIT})""",
    }
)
_may_have_a_code: Final = sign_finder({"code": rf"{_DIGIT}{{4}}|(?:[A-Z]|{_DIGIT}){{6}}"})
_FLAG = re.compile(r"--[\w-]+")
# `re` skips quickly to a pattern's first mark, so the keys before `=` and `:` are looked for in the reversed text.
_KEY_REVERSED = re.compile(r"""[=:](?:(?<=['"\d].)|(?<=['"\d] .))=? ?["']?(\w+)""")
_COMPOUND = re.compile(r"<\w+>|\w++(?:[.+-]\w++)*+")
_WORD = re.compile(r"[^\W_]+")
_DEEPEST: Final = 6


class Masker:
    """For one session. `personal` are the words that it shows to be somebody's, and `root` is its folder.

    They grow as it reads: after `--customer Halvorsen`, that word is masked wherever it stands.
    """

    def __init__(self, personal: frozenset[str], root: str, keeps_values: bool = False) -> None:
        self.personal = personal
        self.values: frozenset[str] = frozenset()
        """The words of every value that it has masked in code, for being that of a flag or column."""
        self._keeps_values = keeps_values
        self._root, self._root_name = root, re.split(r"[/\\:]", root.strip().lower())[-1].strip(".")

    def code(self, text: str) -> str:
        """For a command, a query or a file's content. Paths inside the session's folder become relative."""
        if self._root and self._root_name in text.lower():
            text = _paths_in(self._root).sub(_from_the_root, text)
        if self._keeps_values or not text:
            return text
        text = _HOME.sub("<home>", text) if "Users" in text or "home" in text else text
        text = _ADDRESS.sub("<email>", text) if "@" in text else text
        signs = _signs_in(text)
        text = _ID.sub("<id>", text) if "id" in signs else text
        if "like" in signs or ("key" in signs and _has_a_personal_key(text)):
            text = _KEYED.sub(self._without_value, text)
        is_personal = any(map(text.lower().__contains__, self.personal))
        return _COMPOUND.sub(self._compound, text) if is_personal else text

    def prose(self, text: str) -> str:
        if not _may_have_a_code(text := self.code(text)):
            return text
        return _CAPITALS.sub(lambda found: "<id>" if uncommon_words(found[0]) else found[0], _CODE.sub("<id>", text))

    def value(self, key: str, value: Any, depth: int = 0) -> Any:
        """For a tool's argument."""
        if depth > _DEEPEST or (
            is_personal_key(key) and not self._keeps_values and not isinstance(value, dict | list | bool)
        ):
            return slot_for(key)
        if isinstance(value, dict):
            return {self.code(name): self.value(name, item, depth + 1) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(key, item, depth + 1) for item in value]
        if isinstance(value, str):
            return self.code(value) if " " in value or "\n" in value or self._keeps_values else self.prose(value)
        return value if self.code(str(value)) == str(value) else slot_for(key)

    def _without_value(self, found: re.Match[str]) -> str:
        key, value = found["flag"] or found["key"], found["word"] or found["value"]
        if (
            not is_personal_key(key)
            or "<" in value
            or (key == "--user" and "install" in found.string[: found.start()][-40:])
        ):
            return found[0]
        if "$" not in value and "{" not in value:  # else it only names a variable
            self.values |= (words := words_under(key, value))
            if value.istitle():  # any other word may also be a file's or a variable's name, which code needs
                self.personal |= words
        quote = value[0] if value[0] in "'\"" else ""
        return f"{found[0].removesuffix(value)}{quote}{slot_for(key)}{quote}"

    def _compound(self, found: re.Match[str]) -> str:
        """Such as `ana_ruiz_41` or a date of birth, whole or by its parts. A slot stays as it is."""
        text = found[0]
        if text[0] == "<" or (text.isalnum() and text.lower() not in self.personal):
            return text
        return (
            "<id>"
            if text.lower() in self.personal and not text.isalpha() and len(text) > 2
            else _WORD.sub(self._word, text)
        )

    def _word(self, found: re.Match[str]) -> str:
        word = found[0]
        is_telling = not (word.isdecimal() and len(word) < 5) and (word.istitle() or not is_common_word(word))
        return "<name>" if len(word) > 1 and word.lower() in self.personal and is_telling else word


def _has_a_personal_key(text: str) -> bool:
    keys = " ".join(_KEY_REVERSED.findall(text[::-1]))[::-1].split()
    return any(map(is_personal_key, (*keys, *_FLAG.findall(text))))


@lru_cache(maxsize=256)
def _paths_in(root: str) -> re.Pattern[str]:
    return re.compile(rf"{mention_of(root).pattern}(?P<inside>[/\\](?=[\w.*]))?/?")


def _from_the_root(found: re.Match[str]) -> str:
    is_part_of_another = found.start() and (_WORD.match(before := found.string[found.start() - 1]) or before in "./")
    return found[0] if is_part_of_another else "" if found["inside"] else "."
