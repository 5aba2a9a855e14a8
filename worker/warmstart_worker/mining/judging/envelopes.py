"""Reads the JSON that a tool wraps its result in, even when it is cut in the middle or followed by text."""

import json
import re
from typing import Any, Final

from warmstart_schemas.terms import Verdict
from warmstart_worker.mining.judging.error_markers import is_error_sentence
from warmstart_worker.mining.shell.programs import words

_DECODER = json.JSONDecoder(strict=False)
_KEY = re.compile(r'\s*+[{,]\s*+"([^"\\]{0,100})"\s*+:\s*+')
_LATE_KEY = re.compile(r',\s*+(?="(?:exit_?[cC]ode|return_?code|error|success|is_?[eE]rror|status|metadata)"\s*+:)')
# As Python prints a dict.
_PRINTED_EXIT_CODE = re.compile(r"(?:\A\{|, )'(?:exit_?code|return_?code)': (-?[0-9]{1,10})[,}]")
_INTEGER = re.compile(r"-?[0-9]{1,10}")
_HTTP_ERROR = re.compile(r"[45][0-9][0-9]")
_MAX_FIELDS: Final = 60
_MAX_TAIL_ATTEMPTS: Final = 6
_TAIL_CHARS: Final = 2000

_EXIT_KEYS: Final = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
_SUCCESS_KEYS: Final = ("success", "ok", "successful", "succeeded")
_ERROR_KEYS: Final = (
    "error",
    "errors",
    "Error",
    "error_message",
    "errorMessage",
    "error_code",
    "errorCode",
    "errmsg",
    "exception",
)
_EXPLAINING_KEYS: Final = words("message reason detail details output stderr code") | frozenset(_ERROR_KEYS)
_ENVELOPE_KEYS: Final = _EXPLAINING_KEYS | words("status type title hint result data stdout command tool")
_TRACING_KEYS: Final = words("request_id requestId trace_id traceId correlation_id object documentation_url jsonrpc")
_REFUSED: Final = words("blocked pending_approval approval_required disabled denied rejected cancelled interrupted")
_FAILED: Final = words("failed failure fail timeout timed_out not_found invalid unauthorized forbidden")
_NO_ERROR: Final = words("none null false ok 0 (none) n/a success")


def top_fields(text: str) -> dict[str, Any]:
    """The top-level fields of the object that the text starts with: as many as survive at its two ends."""
    if text.startswith("{'"):
        code = _PRINTED_EXIT_CODE.search(text[-_TAIL_CHARS:]) or _PRINTED_EXIT_CODE.match(text)
        return {"exit_code": code[1]} if code else {}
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


def exit_verdict(fields: dict[str, Any]) -> Verdict | None:
    """What the fields of a finished process say, if they are that."""
    holders = (fields, fields.get("metadata"), fields.get("outcome"))
    codes = (holder.get(key) for holder in holders if isinstance(holder, dict) for key in _EXIT_KEYS)
    code = next((str(code) for code in codes if type(code) in (int, str) and _INTEGER.fullmatch(str(code))), None)
    if code is None:
        return None
    if _status(fields) in _REFUSED:
        return "denied"
    if int(code):
        return "ok" if "not an error" in str(fields.get("exit_code_meaning")) else "failed"
    if "session_id" in fields and str(fields.get("output")).startswith("Background process"):
        return "unknown"
    return "failed" if _status(fields) == "error" or error_text(fields) else "ok"


def field_verdict(fields: dict[str, Any]) -> Verdict | None:
    """What the error and status fields say. A record that is itself `cancelled` or `failed` was fetched well."""
    for key in ("isError", "is_error"):
        if isinstance(flag := fields.get(key), bool):
            return "failed" if flag else "ok"
    status = _status(fields)
    success = next((fields[key] for key in _SUCCESS_KEYS if isinstance(fields.get(key), bool)), None)
    if success:
        return "ok"
    own = [key for key in fields if key not in _ENVELOPE_KEYS and key not in _TRACING_KEYS]
    has_id = any(key == "id" or key.endswith(("_id", "Id")) for key in own)
    is_record = has_id and (len(own) > 1 or (bool(status) and (len(fields) > 3 or not error_text(fields))))
    explained = not is_record and (len(fields) == 1 or not _EXPLAINING_KEYS.isdisjoint(fields))
    # `cancelled` is also what a tool answers when it was asked to cancel something.
    if status in _REFUSED and explained and (error_text(fields) or not (own or status == "cancelled")):
        return "denied"
    if success is False:
        return "failed"
    if is_record:
        return None
    if status in ("success", "ok"):
        return "ok"
    if error_text(fields) or "error" in (status, fields.get("type"), fields.get("result")):
        return "failed"
    if (status in _FAILED and explained) or (fields.keys() == {"detail"} and _is_complaint(fields["detail"])):
        return "failed"
    # A bare `code` may as well be an area's or a product's.
    keys = ("status", "status_code", "statusCode", *(() if own else ("code",)))
    return "failed" if any(_HTTP_ERROR.fullmatch(str(fields.get(key))[:4]) for key in keys) else None


def _is_complaint(detail: object) -> bool:
    return isinstance(detail, list) or is_error_sentence(str(detail))


def error_text(fields: dict[str, Any]) -> str:
    for key in _ERROR_KEYS:
        error = fields.get(key)
        if isinstance(error, str):
            if error.strip() and error.lower() not in _NO_ERROR:
                return error
        elif error and not (key == "errors" and (fields.get("data") or not isinstance(error, list | dict))):
            return key
    return ""


def inner_text(fields: dict[str, Any]) -> str | None:
    """The text inside an object that is nothing but a wrapper for it, such as a content block."""
    content = fields.get("content")
    if isinstance(content, list) and content and isinstance(content[0], dict):
        fields = content[0]
    if fields.get("type") == "text":
        inner = fields.get("text")
    else:
        inner = fields.get("result", fields.get("output")) if len(fields) == 1 else None
        if isinstance(inner, dict) and len(inner) == 1:
            return json.dumps(inner)
    return inner if isinstance(inner, str) else None


def _status(fields: dict[str, Any]) -> str:
    status = fields.get("status")
    return status.lower() if isinstance(status, str) else ""
