"""Reads the JSON that a tool wraps its result in, even when it is cut in the middle or followed by text."""

import json
import re
from typing import Any, Final

from warmstart_schemas.terms import Verdict
from warmstart_worker.mining.shell.programs import words

_DECODER = json.JSONDecoder(strict=False)
_KEY = re.compile(r'\s*+[{,]\s*+"([^"\\]{0,100})"\s*+:\s*+')
_LATE_KEY = re.compile(r',\s*+(?="(?:exit_?[cC]ode|return_?code|error|success|is_?[eE]rror|status|metadata)"\s*+:)')
_MAX_FIELDS: Final = 60
_MAX_TAIL_ATTEMPTS: Final = 6
_TAIL_CHARS: Final = 2000

_EXIT_KEYS: Final = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
_SUCCESS_KEYS: Final = ("success", "ok", "successful", "succeeded")
_ERROR_KEYS: Final = ("error", "errors", "Error", "error_message", "errorMessage", "error_code", "exception")
_EXPLAINING_KEYS: Final = words("message reason detail details output stderr code") | frozenset(_ERROR_KEYS)
_ENVELOPE_KEYS: Final = _EXPLAINING_KEYS | words("status type title hint result data stdout command tool")
_REFUSED: Final = words("blocked pending_approval approval_required disabled denied rejected cancelled interrupted")
_FAILED: Final = words("failed failure fail timeout timed_out")
_NO_ERROR: Final = words("none null false ok 0 (none) success")


def top_fields(text: str) -> dict[str, Any]:
    """The top-level fields of the object that the text starts with: as many as survive at its two ends."""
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
    code = next((code for code in codes if type(code) is int), None)
    if code is None:
        return None
    if _status(fields) in _REFUSED:
        return "denied"
    if code:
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
    is_record = any(key == "id" or key.endswith(("_id", "Id")) for key in fields) and len(fields) > 3
    success = next((fields[key] for key in _SUCCESS_KEYS if isinstance(fields.get(key), bool)), None)
    if success:
        return "ok"
    about_the_call = not is_record and not _EXPLAINING_KEYS.isdisjoint(fields)
    if status in _REFUSED and about_the_call and (error_text(fields) or fields.keys() <= _ENVELOPE_KEYS):
        return "denied"
    if success is False:
        return "failed"
    if is_record:
        return None
    if status in ("success", "ok"):
        return "ok"
    if error_text(fields) or "error" in (status, fields.get("type")) or (status in _FAILED and about_the_call):
        return "failed"
    codes = (str(fields.get(key))[:4] for key in ("status", "status_code", "statusCode", "code"))
    return "failed" if any(len(code) == 3 and code.isdecimal() and "400" <= code < "600" for code in codes) else None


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
    return inner if isinstance(inner, str) else None


def _status(fields: dict[str, Any]) -> str:
    status = fields.get("status")
    return status.lower() if isinstance(status, str) else ""
