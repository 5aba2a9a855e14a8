"""Splits shell text into words, redirections and here-documents. It accepts anything, in linear time."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Final

from msgspec import Struct

MAX_DEPTH: Final = 12
UNREADABLE: Final = "<unreadable>"
"""Stands for text nested too deeply to follow, so that nobody takes it for harmless."""

_OPERATORS: Final = {"\n": ";", ";;": ";", ";;&": ";", "|&": "|"}
_MAX_REDIRECTS: Final = 16
_BLOCK_DEPTHS: Final = {
    **dict.fromkeys(("if", "for", "while", "until", "case", "select", "{"), 1),
    **dict.fromkeys(("then", "else", "do", "!"), 0),
    **dict.fromkeys(("fi", "done", "esac", "}"), -1),
}
_LEADING_COMMENTS = re.compile(r"(?:\s++|\\\n|#[^\n]*+)*+")

_BARE = r"""[^\s'"\\$`;&|<>()\#]++"""
_WORD_END = r"(?![^\s;&|)])"
# A match costs more than the text it covers, so one takes a run of plain words together with the token after them.
_TOKEN = re.compile(
    rf"""(?P<plain>[^\n'"\\$`;&|<>()\#]*(?:(?<=\s)|(?![^\n;&|)]))|)(?:
        (?P<end>\Z) | (?P<operator>&&|\|[|&]?|;;&?|[;\n]|&(?![<>](?!\()))
      | '(?P<single>[^']*+)'{_WORD_END} | "(?P<double>[^"\\$`]*+)"{_WORD_END}
      | (?P<redirect>(?:\d{{0,2}}|&)(?:<<<|<<-?|>>|>&|<&|>\||<>|[<>](?!\()))
        (?:(?<![<-])[ \t]*+(?P<target>{_BARE}){_WORD_END})?
      | (?P<ignored>\\\r?\n|\#[^\n]*+|\(\((?:[^()`]++|(?<!\$)\([^()`]*+\))*+\)\))
      | (?P<open>\() | (?P<close>\)) | (?P<word>)
    )""",
    re.VERBOSE,
)
_WORD_PART = re.compile(
    r"""(?P<bare>[^\s'"\\$`;&|<>()]++|\$\{[^}$`]*+\}|\$\(\((?:[^()`]++|(?<!\$)\([^()`]*+\))*+\)\)|\$(?![('])|\\\Z)
      | '(?P<single>[^']*+)'? | \$'(?P<ansi>(?:[^'\\]++|\\.)*+)'? | \\(?P<escaped>.)
      | (?P<double>") | (?P<substitution>[$<>]\(|`)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_RUN = re.compile(r'(?:[^"\\$`]++|\\.?|\$\(\([^()`]*+\)\)|\$(?!\())*+', re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(["\\$`])')
_BACKTICK_BODY = re.compile(r"(?:[^`\\]++|\\.?)*+", re.DOTALL)
_ARRAY_BODY = re.compile(r"[^()`]*+\)")
_BLANKS = re.compile(r"[ \t]*+")
_EXPANSION = re.compile(r"[$`](?<!\\.)(?:(?<=`)|\()")


class Phrase(Struct, gc=False):
    """The words between two operators."""

    operator: str
    nested: bool
    words: list[str] = []
    spelt: list[str] = []
    """Each word as it was written, with its quotes."""
    redirects: tuple[tuple[str, str], ...] = ()
    heredoc: str | None = None

    def add(self, word: str, spelt: str) -> None:
        self.words.append(word)
        self.spelt.append(spelt)

    def clear(self) -> None:
        self.words, self.spelt = [], []

    def redirect(self, operator: str, target: str) -> None:
        if len(self.redirects) < _MAX_REDIRECTS:
            self.redirects += ((operator, target),)
        elif self.words[:1] != [UNREADABLE]:
            self.words, self.spelt = [UNREADABLE, *self.words], [UNREADABLE, *self.spelt]


def split_statements(text: str, depth: int = 0, nested: bool = False) -> Iterator[tuple[str, str, list[Phrase]]]:
    """The text cut where `&&`, `;` or a line break ends a whole statement: the operator before, the text, its phrases.

    A pipeline, a loop, a bracketed group and a command with its here-document each stay in one piece.
    Phrases are in the order they end, so a substitution comes before the command that holds it.
    """
    lexer = _Lexer(text, [])
    lexer.read_list(0, depth, nested, False)
    start, first, before = 0, 0, ""
    for end, after, operator, last in (*lexer.cuts, (len(text), len(text), "", len(lexer.phrases))):
        lead = _LEADING_COMMENTS.match(text, start, end)
        assert lead is not None
        if (statement := text[lead.end() : end].rstrip()) or first < last:
            yield before, statement, lexer.phrases[first:last]
        start, first, before = after, last, operator


def _blocks_opened(words: list[str]) -> int:
    keywords = takewhile(_BLOCK_DEPTHS.__contains__, words[1:] if words[-1:] == ["{"] != words[:1] else words)
    return sum(map(_BLOCK_DEPTHS.__getitem__, keywords))


class _Lexer(Struct, gc=False):
    text: str
    phrases: list[Phrase]
    waiting: list[tuple[Phrase, str, bool, bool]] = []
    """Here-documents whose bodies start on the next line: delimiter, whether it is indented, whether they expand."""
    cuts: list[tuple[int, int, str, int]] = []
    """Where each statement ends, where the text goes on, the operator between, and how many phrases came before."""

    def read_list(self, at: int, depth: int, nested: bool, enclosed: bool) -> int:
        """Reads to the end of the text or, if `enclosed`, past the bracket that closes it."""
        text = self.text
        phrase = Phrase("", nested)
        if depth > MAX_DEPTH:
            phrase.add(UNREADABLE, UNREADABLE)
            self.phrases.append(phrase)
            return len(text)
        brackets = blocks = 0
        while token := _TOKEN.match(text, at):
            kind, at = token.lastgroup, token.end()
            phrase.words += (plain := token["plain"].split())
            phrase.spelt += plain
            if kind == "end":
                break
            if kind == "operator":
                operator = token["operator"]
                if phrase.words and (phrase.words[0] in _BLOCK_DEPTHS or phrase.words[-1] == "{"):
                    blocks += _blocks_opened(phrase.words)
                if has_ended := bool(phrase.words or phrase.redirects):
                    self.phrases.append(phrase)
                    phrase = Phrase(_OPERATORS.get(operator, operator), nested)
                elif operator != "\n" and phrase.operator:
                    phrase.operator = _OPERATORS.get(operator, operator)
                end = token.start("operator")
                if operator == "\n" and self.waiting:
                    end = at = self._read_heredocs(at, depth)
                is_inside = depth or brackets or blocks > 0 or self.waiting
                if has_ended and not is_inside and operator in ("&&", ";", "\n"):
                    self.cuts.append((end, at, operator, len(self.phrases)))
            elif kind in ("single", "double"):
                phrase.add(token[kind], text[token.start(kind) - 1 : token.end(kind) + 1])
            elif kind == "target":
                phrase.redirect(token["redirect"], token["target"])
            elif kind == "word":
                word, at = self._read_word(at, depth)
                phrase.add(word, text[token.end() : at])
            elif kind == "redirect":
                at = self._read_redirect(phrase, token["redirect"], at, depth)
            elif kind == "open":
                if phrase.words and phrase.words[-1].endswith("=") and (array := _ARRAY_BODY.match(text, at)):
                    at = array.end()
                    continue
                brackets += 1
                if text.startswith(")", at):
                    phrase.clear()  # the name of a function being defined
            elif kind == "close":
                if brackets:
                    brackets -= 1
                elif enclosed:
                    break
                elif len(phrase.words) == 1 or phrase.words[:1] == ["case"]:
                    phrase.clear()  # the pattern of a case branch
        if phrase.words or phrase.redirects:
            self.phrases.append(phrase)
        return at

    def _read_word(self, at: int, depth: int) -> tuple[str, int]:
        text, parts = self.text, []
        while part := _WORD_PART.match(text, at):
            kind = part.lastgroup
            if kind == "double":
                at = part.end()
                while run := _QUOTED_RUN.match(text, at):
                    quoted, at = run[0], run.end()
                    parts.append(_QUOTED_ESCAPE.sub(_unescape, quoted) if "\\" in quoted else quoted)
                    if at == len(text) or text[at] == '"':
                        break
                    at = self._read_substitution(at, depth)
                    parts.append("$(...)")
                at = min(at + 1, len(text))
            elif kind == "substitution":
                at = self._read_substitution(at, depth)
                parts.append("$(...)")
            else:
                at = part.end()
                if kind != "escaped" or part["escaped"] != "\n":
                    parts.append(part[kind or 0])
        return "".join(parts), at

    def _read_substitution(self, at: int, depth: int) -> int:
        if self.text[at] != "`":
            return self.read_list(at + 2, depth + 1, nested=True, enclosed=True)
        body = _BACKTICK_BODY.match(self.text, at + 1)
        assert body is not None
        _Lexer(body[0].replace("\\`", "`"), self.phrases).read_list(0, depth + 1, nested=True, enclosed=False)
        return min(body.end() + 1, len(self.text))

    def _read_redirect(self, phrase: Phrase, operator: str, at: int, depth: int) -> int:
        blanks = _BLANKS.match(self.text, at)
        assert blanks is not None
        target, end = self._read_word(blanks.end(), depth)
        if operator.endswith("<<<"):
            phrase.heredoc, operator, target = target, "<<", ""
        elif "<<" in operator:
            expands = self.text[blanks.end() : end] == target
            self.waiting.append((phrase, target.partition("\n")[0], operator.endswith("-"), expands))
            phrase.heredoc, operator, target = phrase.heredoc or "", "<<", ""
        phrase.redirect(operator, target)
        return end

    def _read_heredocs(self, at: int, depth: int) -> int:
        waiting, self.waiting = self.waiting, []
        for phrase, delimiter, indented, expands in waiting:
            end, after = _find_delimiter(self.text, at, delimiter, indented)
            phrase.heredoc, at = self.text[at:end], after
            if expands:
                phrase.heredoc = _Lexer(phrase.heredoc, self.phrases).expand(depth)
        return at

    def expand(self, depth: int) -> str:
        """The text with its substitutions read and taken out, so that a shell fed with it does not read them again."""
        parts, at = [], 0
        while expansion := _EXPANSION.search(self.text, at):
            parts += [self.text[at : expansion.start()], "$(...)"]
            at = self._read_substitution(expansion.start(), depth)
        return "".join([*parts, self.text[at:]])


def _unescape(escape: re.Match[str]) -> str:
    return escape[1]


def _find_delimiter(text: str, start: int, delimiter: str, indented: bool) -> tuple[int, int]:
    """Where a here-document's body ends, and where the text goes on. `start` follows a line break."""
    opening = "\n" if indented else "\n" + delimiter
    line_break = text.find(opening, start - 1)
    while line_break >= 0:
        line_end = text.find("\n", line_break + 1)
        if line_end < 0:
            line_end = len(text)
        line = text[line_break + 1 : line_end].strip()
        if line == delimiter:
            return line_break + 1, min(line_end + 1, len(text))
        if len(line) <= len(delimiter) + 2 and line.rstrip('"') == delimiter + ")":
            return line_break + 1, text.find(")", line_break + 1 + len(delimiter))
        line_break = text.find(opening, line_end)
    return len(text), len(text)
