"""Splits shell text into words, redirections and here-documents. It accepts anything, in linear time."""

import re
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

# A match costs more than the text it covers, so one takes a whole command if it can: a run of plain words, then one
# quoted word or redirection, then the operator. It stops short of a word that has several parts.
_TOKEN = re.compile(
    r"""(?P<plain>[^\n'"\\$`;&|<>()\#]*(?:(?<=\s)|(?![^\n;&|)]))|)(?:
        (?P<aside>\\\r?\n | \#[^\n]*+ | \(\((?:[^()`]++|(?<!\$)\([^()`]*+\))*+\)\) | \( | \))
      | (?:(?P<redirect>(?:\d\d?|&|)(?><<<|<<-?|>>|>&|<&|>\||<>|[<>](?!\()))[ \t]*+|)
        (?:(?P<simple>'[^']*+'|"(?:[^"\\$`]++|\\(?s:.)|\$(?!\())*+"|[^\s'"\\$`;&|<>()\#]++)(?![^\s;&|)])|)
        (?:[ \t]*+(?P<operator>&&|\|[|&]?|;;&?|;|\n|&(?![<>](?!\())|\Z)|)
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


def split_statements(text: str, depth: int = 0, nested: bool = False) -> list[tuple[str, str, list[Phrase]]]:
    """The text cut where `&&`, `;` or a line break ends a whole statement: the operator before, the text, its phrases.

    A pipeline, a loop, a bracketed group and a command with its here-document each stay in one piece.
    Phrases are in the order they end, so a substitution comes before the command that holds it.
    """
    lexer = _Lexer(text, [])
    lexer.read_list(0, depth, nested, False)
    lexer.cuts.append((len(text), len(text), "", len(lexer.phrases)))
    statements, start, first, before = [], 0, 0, ""
    for end, after, operator, last in lexer.cuts:
        if (statement := text[start:end].strip()).startswith(("#", "\\")):
            statement = _LEADING_COMMENTS.sub("", text[start:end], count=1).rstrip()
        if statement or first < last:
            statements.append((before, statement, lexer.phrases[first:last]))
        start, first, before = after, last, operator
    return statements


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
            plain, aside, redirect, spelt, operator = token.groups()
            at = token.end()
            if plain:
                phrase.words += (plain := plain.split())
                phrase.spelt += plain
            if spelt or redirect or (operator is None and aside is None):
                if spelt:
                    word = _unescaped(spelt[1:-1]) if spelt[0] == '"' else spelt.strip("'")
                elif operator is None:
                    word, at = self._read_word(at, depth)
                    spelt = text[token.end() : at]
                else:
                    word = spelt = ""
                if redirect:
                    self._add_redirect(phrase, redirect, word, spelt)
                else:
                    phrase.add(word, spelt)
            if operator == "":
                break
            if operator:
                if phrase.words and (phrase.words[0] in _BLOCK_DEPTHS or phrase.words[-1] == "{"):
                    blocks += _blocks_opened(phrase.words)
                if has_ended := bool(phrase.words or phrase.redirects):
                    self.phrases.append(phrase)
                    phrase = Phrase(_OPERATORS.get(operator, operator), nested)
                elif operator != "\n" and phrase.operator:
                    phrase.operator = _OPERATORS.get(operator, operator)
                end = at - len(operator)
                if operator == "\n" and self.waiting:
                    end = at = self._read_heredocs(at, depth)
                if (
                    has_ended
                    and operator in ("&&", ";", "\n")
                    and not (depth or brackets or blocks > 0 or self.waiting)
                ):
                    self.cuts.append((end, at, operator, len(self.phrases)))
            elif aside == "(":
                if phrase.words and phrase.words[-1].endswith("=") and (array := _ARRAY_BODY.match(text, at)):
                    at = array.end()
                    continue
                brackets += 1
                if text.startswith(")", at):
                    phrase.clear()  # the name of a function being defined
            elif aside == ")":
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
                    parts.append(_unescaped(run[0]))
                    at = run.end()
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

    def _add_redirect(self, phrase: Phrase, operator: str, target: str, spelt: str) -> None:
        if operator.endswith("<<<"):
            phrase.heredoc, operator, target = target, "<<", ""
        elif "<<" in operator:
            self.waiting.append((phrase, target.partition("\n")[0], operator.endswith("-"), spelt == target))
            phrase.heredoc, operator, target = phrase.heredoc or "", "<<", ""
        if len(phrase.redirects) < _MAX_REDIRECTS:
            phrase.redirects += ((operator, target),)
        elif phrase.words[:1] != [UNREADABLE]:
            phrase.words, phrase.spelt = [UNREADABLE, *phrase.words], [UNREADABLE, *phrase.spelt]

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


def _unescaped(quoted: str) -> str:
    return "".join(_QUOTED_ESCAPE.split(quoted)) if "\\" in quoted else quoted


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
