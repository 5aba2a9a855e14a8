"""Given the place where a rule matched, each finder says which bytes are secret, if any."""

import re
from collections.abc import Callable
from typing import NamedTuple

from warmstart.redaction.names import field_kind
from warmstart.redaction.values import (
    Value,
    is_ordinary_word,
    is_placeholder,
    is_secret_text,
    looks_random,
    read_value,
)


class Stretch(NamedTuple):
    """The search goes on from `end`, secret or not, so that no byte is read twice."""

    start: int
    end: int
    secret: bool


class Hit(NamedTuple):
    """A rule's match, and its one group."""

    data: bytes
    floor: int
    """Where this rule's previous finding ended."""
    start: int
    end: int
    group_start: int
    group_end: int

    @property
    def group(self) -> bytes:
        return self.data[self.group_start : self.group_end]


Finder = Callable[[Hit], Stretch]

_WORDS = rb"[&*!]?[A-Za-z_]++(?:(?:\??\.|::|->)[A-Za-z_]++[0-9]{0,3}+[A-Za-z_]*+)*+[!?.:]?"
# A call, an index or a structure. The bounds matter: the search resumes inside what this pattern has read.
_EXPRESSION = (
    rb"[&*!]?[A-Za-z_]{1,60}+(?:[0-9]{1,2}+[a-z_]{3,30}+)?(?:(?:\??\.|::|->)\w{1,60}+){0,8}+[(\[{<]"
    rb"(?![\w()\[\]{}]{0,40}+[!@#%^])|[(\[{](?![\w()\[\]{}]{0,40}+[!@#%^])"
)
_DESCRIPTION = (
    rb"(?i)(?:[a-z-]{3,}(?:ed|ing|ble)|(?:in)?(?:correct|valid|secure)|wrong|right|strong|weak|long|short|blank|fine|ok"
    rb"|good|bad|gone|lost|safe|old|different|broken|stolen|forgotten|here|there|below|above)\W?"
)
# Another option, a redirection, or the words that help and error texts put after a flag.
_NOT_A_FLAG_VALUE = (
    rb"[-<>|]|(?:[A-Z_]{0,30}(?:TOKEN|PASSWORD|KEY|SECRET)|flag|option|argument|is|was|to|or|and|for|must|requires|if|in)"
    rb"[.,:\]]?(?!\S)"
)
_LINE_END = rb"""[ \t]*+(?:[\r\n#"']|\\+[rn"]|\Z)"""


def group(hit: Hit) -> Stretch:
    return Stretch(hit.group_start, hit.group_end, not is_placeholder(hit.group))


def random_group(hit: Hit) -> Stretch:
    """For prefixes that also begin ordinary names, as in `sk-learn-compatible-estimators`."""
    words = rb"(?:[a-z]{1,15}+[0-9]{0,2}+[_./-]|[0-9]{1,4}+[_./-])++[a-z]{0,15}+[0-9]{0,4}+"
    return Stretch(hit.group_start, hit.group_end, not re.fullmatch(words, hit.group))


def card(hit: Hit) -> Stretch:
    """A number of a length that its issuer uses, whose last digit checks the others (the Luhn rule)."""
    number = hit.group.translate(None, b" -")
    is_issued = re.fullmatch(rb"3[47][0-9]{13}|(?:4[0-9]|5[1-5]|2[2-7]|35|6[0245])[0-9]{14}(?:[0-9]{3})?", number)
    if not is_issued:
        return Stretch(hit.group_start, hit.group_end, False)
    total = sum(sum(divmod((digit - ord("0")) << at % 2, 10)) for at, digit in enumerate(reversed(number)))
    return Stretch(hit.group_start, hit.group_end, total % 10 == 0)


def chosen_password(hit: Hit) -> Stretch:
    return Stretch(
        hit.group_start, hit.group_end, looks_random(hit.group) or re.fullmatch(rb"[0-9]{4,}", hit.group) is not None
    )


def last_word(hit: Hit) -> Stretch:
    value = read_value(hit.data, hit.group_start + hit.group.rindex(b" ") + 1)
    return _stretch(value, not is_placeholder(value.text))


def next_literal(hit: Hit) -> Stretch:
    value = read_value(hit.data, hit.end)
    return _stretch(value, value.quoted and not is_placeholder(value.text))


def url_password(hit: Hit) -> Stretch:
    is_port = re.match(rb"[0-9]++[?#,]", hit.group)
    return Stretch(hit.group_start, hit.group_end, not is_port and not is_placeholder(hit.group))


def next_value(hit: Hit) -> Stretch:
    value = read_value(hit.data, hit.end)
    return _stretch(value, not is_placeholder(value.text) and not _is_option(value))


def user_and_password(hit: Hit) -> Stretch:
    value = read_value(hit.data, hit.end)
    user, _, password = value.text.partition(b":")
    if not password:  # A key given as the user, with no password.
        return _stretch(value, len(user) >= 16 and looks_random(user) and not is_placeholder(user))
    secret = not is_placeholder(password) and password != b"[REDACTED" and not password.startswith(b"//")
    return Stretch(value.end - len(password), value.end, secret)


def authorization(hit: Hit) -> Stretch:
    if _is_expression(hit):
        return _nothing(hit)
    value = read_value(hit.data, hit.end)
    has_scheme = hit.group_end > hit.group_start
    if value.text in (b"Bearer", b"Basic"):
        return _stretch(value, False)
    if has_scheme and not is_placeholder(value.text) and not is_ordinary_word(value.text):
        return _stretch(value, not re.fullmatch(rb"(?i)(?:token|header|auth|scheme|and|or)\W*", value.text))
    return _stretch(value, not has_scheme and is_secret_text(value.text, "maybe"))


def flag(hit: Hit) -> Stretch:
    kind = field_kind(hit.group.decode().lstrip("-"))
    if kind is None:
        return _nothing(hit)
    if hit.data[hit.end - 1] != ord("=") and re.compile(_NOT_A_FLAG_VALUE).match(hit.data, hit.end):
        return _nothing(hit)
    value = read_value(hit.data, hit.end)
    return _stretch(value, is_secret_text(value.text, "sure" if hit.group.endswith((b"token", b"-pass")) else kind))


def assignment(hit: Hit) -> Stretch:
    """`NAME=value`, `name: value` and `"name": "value"`. The group is the end of the name."""
    name = _whole_name(hit)
    kind = field_kind(name.decode())
    between = hit.data[hit.group_end : hit.end]
    is_comparison = hit.data.startswith((b"=", b":"), hit.end)
    is_path = between.startswith(b":") and hit.data.endswith(b"/", 0, hit.group_end - len(name))  # /etc/passwd: ...
    is_test_report = name in (b"PASS", b"Pass") and between.startswith(b":")
    is_reference = kind == "maybe" and between == b":"  # package.auth:factory
    if kind is None or is_comparison or is_path or is_test_report or is_reference or _is_expression(hit):
        return _nothing(hit)
    value = read_value(hit.data, hit.end)
    if value.quoted:
        # An innocent string may still hold an assignment.
        return _stretch(value, True) if is_secret_text(value.text, kind) else _nothing(hit)
    if value.text.startswith(b"-") and not looks_random(value.text):
        return _stretch(value, False)
    if not is_secret_text(value.text, kind):
        return _stretch(value, False)
    is_code = re.fullmatch(_WORDS, value.text) and not looks_random(value.text) and _is_code(hit, name, between, value)
    return _stretch(value, not is_code)


def named_value(hit: Hit) -> Stretch:
    """A literal that follows its name in some other way than an assignment. The group is the end of the name."""
    kind = field_kind(_whole_name(hit).decode())
    value = read_value(hit.data, hit.end)
    return _stretch(value, kind is not None and is_secret_text(value.text, kind))


def prose(hit: Hit) -> Stretch:
    """In `the password is X`, X is as often a word of the sentence: `incorrect`, `too short`, `stored in a vault`."""
    if _is_expression(hit):
        return _nothing(hit)
    value = read_value(hit.data, hit.end)
    text = value.text if value.quoted else value.text.rstrip(b".:")
    lead = hit.data[hit.start : hit.end].lower()
    is_password = b"pass" in lead or b"pin" in lead
    if is_placeholder(text) or is_ordinary_word(text):
        secret = False
    elif value.quoted:
        secret = is_password or looks_random(text)
    elif re.search(rb"[0-9]", text):
        secret = looks_random(text) or (is_password and b" is" in lead and len(text) >= 4)
    else:
        is_own = is_password and re.search(rb"(?:my|our) .* is", lead)
        ends_clause = re.compile(rb"[.,;]| and\b|" + _LINE_END).match(hit.data, value.start + len(text))
        secret = bool(is_own and ends_clause and not re.fullmatch(_DESCRIPTION, text))
    return Stretch(value.start, value.start + len(text), secret)


def key_body(hit: Hit) -> Stretch:
    """What follows a private key's first line, or comes before its last when the first was cut off."""
    if hit.group == b"END":
        length = _base64_length(hit.data[hit.floor : hit.start][::-1], 0, reverse=True)
        splits_an_escape = hit.data.endswith(b"\\", 0, hit.start - length)
        return Stretch(hit.start - length + splits_an_escape, hit.end, length > 0)
    length = _base64_length(hit.data, hit.end, reverse=False)
    last_line = re.compile(rb"(?s).{0,160}?-----END [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----")
    closing = last_line.match(hit.data, hit.end + length)
    return Stretch(hit.start, closing.end() if closing and length else hit.end + length, length > 0)


def _base64_length(data: bytes, start: int, *, reverse: bool) -> int:
    """Lines of base64, with room between them for line numbers, diff marks, quotes and PEM headers."""
    line = rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+=*+"
    gap = rb"(?:\s|[nr]?\\++)" if reverse else rb"(?:\s|\\++[nr])"
    short_line = rb"%s++[A-Za-z0-9+/=]++(?=[\r\n\"'.\\]|[nr]\\|\Z| -----)" % gap
    body = re.compile(rb"(?s)(?:.{0,160}?%s(?:.{0,32}?%s)*+)?+(?:%s)*+" % (line, line, short_line)).match(data, start)
    return body.end() - start if body else 0


def _nothing(hit: Hit) -> Stretch:
    return Stretch(hit.end, hit.end, False)


def _stretch(value: Value, secret: bool) -> Stretch:
    return Stretch(value.start, value.end, secret)


def _is_expression(hit: Hit) -> bool:
    """Whether code follows the match. In `input("Password: ")` and `"token=" + t`, the quote closes a string."""
    closing = re.compile(rb"""(\\{0,15}+["'`])(?:[\s),;]|\.\w{1,20}+\(|\\++n|\Z)""").match(hit.data, hit.end)
    if closing:
        line = hit.data[max(0, hit.end - 200) : hit.end].rpartition(b"\n")[2]
        return line.count(closing[1]) % 2 == 1
    return re.compile(_EXPRESSION).match(hit.data, hit.end) is not None


def _is_option(value: Value) -> bool:
    return not value.quoted and value.text.startswith((b"-", b"<", b">", b"|"))


def _whole_name(hit: Hit) -> bytes:
    before = hit.data[max(0, hit.group_start - 48) : hit.group_start]
    stem = before.rstrip(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
    name = before[len(stem) - stem.endswith(b"\\") :] + hit.group
    # The letter of an escape such as `\n` is no part of the name.
    return re.sub(rb"(?s).*\\[\x00-\x7f]?", b"", name, count=1)


def _is_code(hit: Hit, name: bytes, between: bytes, value: Value) -> bool:
    """Whether an unquoted word is a variable, a type or the start of a sentence, rather than a weak password."""
    if re.search(rb"(?:\.|::|->)[A-Za-z_]", value.text):
        return True
    if between == b"=":
        in_call = hit.data.startswith((b",", b")"), value.end)
        return in_call or (not name.isupper() and value.text == name)
    names_a_secret = not value.text.isalpha() or not value.text.islower() or value.text == name
    if names_a_secret and field_kind(value.text.decode()) and not name.isupper():
        return True
    return len(value.text) < 4 or b":=" in between or re.compile(_LINE_END).match(hit.data, value.end) is None
