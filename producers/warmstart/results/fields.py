"""Reads a structured result: JSON, even when it is cut in the middle or followed by text, or what Python prints."""

import json
import re
import warnings
from functools import lru_cache
from typing import Any, Final

from warmstart.results.wording import is_error_sentence
from warmstart_schemas.terms import Verdict

_DECODER = json.JSONDecoder(strict=False)
_KEY = re.compile(r'\s*+[{,]\s*+"([^"\\]{0,100})"\s*+:\s*+')
_LATE_KEY = re.compile(r',\s*+(?="(?:exit_?[cC]ode|return_?code|error|success|is_?[eE]rror|status|metadata)"\s*+:)')
_LIST_OF_PARTS = re.compile(r"""\[\s*+\{\s*+["'](?:type|text|stdout)["']""")
# An object as Python prints it, such as the MCP SDK's `meta=None content=[TextContent(...)] isError=True`.
_PRINTED_OBJECT = re.compile(r"\[?[A-Z]\w{0,40}(?:Result|Content|Response|Output)\(\w+=|(?:_?meta|content)=[N\[{]")
_PRINTED_TEXT = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_PRINTED_FIELD = re.compile(rf"\b(\w{{1,30}})(?:=|': )(True|False|-?\d{{1,10}}\b|{_PRINTED_TEXT})", re.DOTALL)
# How LangGraph, among others, reports what a tool raised: `Error: ValueError('No such order')`.
_PRINTED_EXCEPTION = re.compile(rf"Error: ([A-Z]\w{{0,60}})\(({_PRINTED_TEXT})\)")
_AGENTS_SDK_ERROR: Final = "An error occurred while running the tool. Please try again. Error: "
_STRING_START = re.compile(r'(?:^\{\s*)?"\w{1,40}": ?"')
_FIELD_END = re.compile(r'"?, ?(?=["\n])|"\}$')
_INTEGER = re.compile(r"-?[0-9]{1,10}")
_HTTP_ERROR = re.compile(r"[45][0-9][0-9]")
_MAX_FIELDS: Final = 60
_MAX_TAIL_ATTEMPTS: Final = 6
_TAIL_CHARS: Final = 2000

# What a key is for, whatever its letter case and separators.
_ROLES = re.compile(
    r"""(?P<exit>exit(?:code|status)|returncode) | (?P<flag>(?:is|has)error|failed)
      | (?P<success>(?:is)?(?:success(?:ful)?|succeeded|ok))
      | (?P<error>(?:err|errors?|exception|fault|failure)(?:msg|messages?|text|str(?:ing)?|desc(?:ription)?|details?
                                                             |info|reason)?)
      | (?P<errorcode>(?:err|error|fault)(?:code|type|name|no))
      | (?P<status>status(?:code)?|httpstatus) | (?P<printed>stdout|stderr|output)
      | (?P<message>message|msg|reason|details?|title)
      | (?P<payload>(?:tool)?(?:result|response|output)|(?:structured)?content|text|body|data|payload)
      | (?P<framing>type|code|hint|command|tool(?:name)?|object|jsonrpc|documentationurl|meta(?:data)?|headers
                    |(?:request|trace|correlation|log|call|toolcall|tooluse)id)""",
    re.VERBOSE,
)
_REFUSED: Final = frozenset(
    ("blocked", "pending_approval", "approval_required", "disabled", "denied", "rejected", "cancelled", "interrupted")
)
_FAILED: Final = frozenset(
    ("failed", "failure", "fail", "timeout", "timed_out", "not_found", "invalid", "unauthorized", "forbidden")
)
_NO_ERROR: Final = frozenset(("", "none", "null", "false", "ok", "0", "(none)", "n/a", "success"))


def decoded(text: str) -> dict[str, Any] | str | None:
    """The top-level fields of a structured result, or the text of one that is only a quoted string."""
    if text.startswith('"'):
        value, end = _decode(text, 0)
        return value if end == len(text) and isinstance(value, str) else None
    if parts := _LIST_OF_PARTS.match(text):
        value = _literal(text) if parts[0].endswith("'") else _decode(text, 0)[0]
        return value[0] if isinstance(value, list) else top_fields(text[1:])
    if text.startswith("{'") and isinstance(value := _literal(text), dict):
        return {str(key): item for key, item in value.items()}
    if text.startswith("{'") or _PRINTED_OBJECT.match(text):
        return {key: _literal(value) for key, value in reversed(_PRINTED_FIELD.findall(text)) if _role(key)}
    if text.startswith(_AGENTS_SDK_ERROR):
        return {"error": text.removeprefix(_AGENTS_SDK_ERROR)}
    if (raised := _PRINTED_EXCEPTION.match(text)) and (message := _literal(raised[2])):
        return {"error": message if " " in message else f"{raised[1]}: {message}"}
    return top_fields(text) if text.startswith("{") else None


def top_fields(text: str) -> dict[str, Any]:
    """The top-level fields of the JSON object that the text starts with: as many as survive at its two ends."""
    whole, _ = _decode(text, 0)
    if isinstance(whole, dict):
        return whole
    fields: dict[str, Any] = {}
    at = 0
    for _ in range(_MAX_FIELDS):
        if not (key := _KEY.match(text, at)):
            break
        fields[key[1]], at = _decode(text, key.end())
        if at < 0:
            break
    return fields | _last_fields(text[-_TAIL_CHARS:]) if fields else fields


def exit_code(fields: dict[str, Any]) -> int | None:
    holders = (fields, fields.get("metadata"), fields.get("outcome"))
    codes = (code for holder in holders if isinstance(holder, dict) for code in _all(holder, "exit"))
    return next((int(code) for code in codes if type(code) in (int, str) and _INTEGER.fullmatch(str(code))), None)


def verdict(fields: dict[str, Any]) -> Verdict | None:
    """What the fields say of the call. A record that is itself `cancelled` or `failed` was fetched well."""
    status = next((value.lower() for value in _all(fields, "status") if isinstance(value, str)), "")
    if (code := exit_code(fields)) is not None:
        return _process_verdict(fields, code, status)
    if flags := [flag for flag in _all(fields, "flag") if isinstance(flag, bool)]:
        return "failed" if flags[0] else "ok"
    success = next((value for value in _all(fields, "success") if isinstance(value, bool)), None)
    if success:
        return "ok"
    own, error = _own_keys(fields), error_of(fields)
    has_id = any(key == "id" or key.endswith(("_id", "Id")) for key in own)
    is_record = has_id and (len(own) > 1 or (bool(status) and (len(fields) > 3 or not error)))
    explained = not is_record and (len(fields) == 1 or bool(error or _all(fields, "message", "printed")))
    # `cancelled` is also what a tool answers when it was asked to cancel something.
    if status in _REFUSED and explained and (error or not (own or status == "cancelled")):
        return "denied"
    if success is False:
        return "failed"
    if is_record:
        return None
    if status in ("success", "ok"):
        return "ok"
    if error or "error" in (status, fields.get("type"), fields.get("result")) or (status in _FAILED and explained):
        return "failed"
    if fields.keys() in ({"detail"}, {"message"}) and _is_complaint(*fields.values()):
        return "failed"
    # A bare `code` may as well be an area's or a product's.
    codes = [*_all(fields, "status"), None if own else fields.get("code")]
    return "failed" if any(_HTTP_ERROR.fullmatch(str(code)[:4]) for code in codes) else None


def error_of(fields: dict[str, Any]) -> str:
    """What the error fields hold, or "" if they report none."""
    for error in (*_all(fields, "error"), *_all(fields, "errorcode")):
        if isinstance(error, str) and error.strip().lower() not in _NO_ERROR:
            return "" if _all(fields, "errorcode") == [0] else error
        # Beside `data`, a list of errors means that part of it came. A number under `errors` is a count.
        if error and isinstance(error, list | dict) and not (isinstance(error, list) and fields.get("data")):
            return _words_in(error) or "error"
        if error is True or (error and isinstance(error, int) and "errors" not in fields):
            return next(filter(None, map(_words_in, _all(fields, "message"))), "error")
    return ""


def wrapped(fields: dict[str, Any]) -> dict[str, Any] | str | None:
    """What an object holds that is nothing but a wrapper, such as a content block or a gateway's reply."""
    if len(_own_keys(fields)) > ("jsonrpc" in fields or bool(_all(fields, "flag", "success", "status"))):
        return None
    for inside in _all(fields, "payload") or ([fields["output"]] if len(fields) == 1 and "output" in fields else []):
        inside = inside[0] if isinstance(inside, list) and inside and _is_part(inside[0]) else inside
        if inside and isinstance(inside, dict | str):
            return inside
    return None


def text_of(fields: dict[str, Any], whole: str, *, failed: bool) -> str:
    """The words that the fields hold. `whole` is their text, which is all there is of a string that was cut."""
    if failed and (error := error_of(fields)) not in ("", "error"):
        return error
    parts = [*_all(fields, "printed"), *(_all(fields, "message", "payload") if failed else ()), error_of(fields)]
    if None in parts and '": ' in whole:
        return _FIELD_END.sub("\n", _STRING_START.sub("\n", whole)).replace("\\n", "\n").replace('\\"', '"').strip()
    text = "\n".join(filter(None, map(_words_in, parts)))
    return text if text or _all(fields, "printed") else whole


def are_a_hosts(fields: dict[str, Any]) -> bool:
    return bool(_all(fields, "printed", "flag", "success", "status", "exit"))


def _process_verdict(fields: dict[str, Any], code: int, status: str) -> Verdict:
    if status in _REFUSED:
        return "denied"
    if code:
        return "ok" if "not an error" in str(fields.get("exit_code_meaning")) else "failed"
    if "session_id" in fields and str(fields.get("output")).startswith("Background process"):
        return "unknown"
    return "failed" if status == "error" or error_of(fields) else "ok"


@lru_cache(maxsize=4096)
def _role(key: object) -> str:
    role = _ROLES.fullmatch(str(key)[:40].lower().replace("_", "").replace("-", ""))
    return (role and role.lastgroup) or ""


def _all(fields: dict[str, Any], *roles: str) -> list[Any]:
    return [value for key, value in fields.items() if _role(key) in roles]


def _own_keys(fields: dict[str, Any]) -> list[str]:
    return [str(key) for key, value in fields.items() if not _role(key) and value is not None]


def _is_part(value: object) -> bool:
    return isinstance(value, dict) and "text" in value


def _words_in(value: object, depth: int = 3) -> str:
    if isinstance(value, str):
        return value
    inside = value[:1] if isinstance(value, list) else []
    if isinstance(value, dict):
        inside = [*_all(value, "message", "error", "payload"), *_all(value, "errorcode"), value.get("code")]
    return next(filter(None, (_words_in(item, depth - 1) for item in inside if depth)), "")


def _is_complaint(detail: object) -> bool:
    return isinstance(detail, list) or is_error_sentence(str(detail))


def _last_fields(tail: str) -> dict[str, Any]:
    for key in list(_LATE_KEY.finditer(tail))[-_MAX_TAIL_ATTEMPTS:]:
        rest = "{" + tail[key.end() :]
        fields, end = _decode(rest, 0)
        # More brackets after the closing one would mean that these fields belong to a nested object.
        if isinstance(fields, dict) and not rest[end:].lstrip().startswith((",", "}", "]")):
            return fields
    return {}


def _decode(text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        return None, -1


def _literal(text: str) -> Any:
    from ast import literal_eval  # slow to import, and few results need it

    try:
        with warnings.catch_warnings(action="ignore"):  # a warning about an escape would quote the text
            return literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
