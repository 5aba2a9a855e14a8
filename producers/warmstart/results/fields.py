"""What the fields of a structured result say of its call."""

import re
from functools import lru_cache
from typing import Any, Final

from warmstart.results.wording import is_error_sentence
from warmstart_schemas.terms import Verdict

_STRING_START = re.compile(r'(?:^\{\s*)?"\w{1,40}": ?"')
_FIELD_END = re.compile(r'"?, ?(?=["\n])|"\}$')
_INTEGER = re.compile(r"-?[0-9]{1,10}")
_HTTP_ERROR = re.compile(r"[45][0-9][0-9]")
_LONGEST_KEY: Final = 40

# What a key is for, whatever its letter case and separators.
_ROLES = r"""(?x)(?P<exit>exit(?:code|status)|returncode) | (?P<flag>(?:is|has)error|failed)
      | (?P<success>(?:is)?(?:success(?:ful)?|succeeded|ok))
      | (?P<error>(?:err|errors?|exception|fault|failure)(?:msg|messages?|text|str(?:ing)?|desc(?:ription)?|details?
                                                             |info|reason)?)
      | (?P<errorcode>(?:err|error|fault)(?:code|type|name|no))
      | (?P<status>status(?:code)?|httpstatus) | (?P<printed>stdout|stderr|output)
      | (?P<message>message|msg|reason|details?|title)
      | (?P<payload>(?:tool)?(?:result|response|output)|(?:structured)?content|text|body|data|payload)
      | (?P<framing>type|code|hint|command|tool(?:name)?|object|jsonrpc|documentationurl|meta(?:data)?|headers
                    |(?:request|trace|correlation|log|call|toolcall|tooluse)id)"""
_REFUSED: Final = frozenset(
    ("blocked", "pending_approval", "approval_required", "disabled", "denied", "rejected", "cancelled", "interrupted")
)
_FAILED: Final = frozenset(
    ("failed", "failure", "fail", "timeout", "timed_out", "not_found", "invalid", "unauthorized", "forbidden")
)
_NO_ERROR: Final = frozenset(("", "none", "null", "false", "ok", "0", "(none)", "n/a", "success"))


class Fields:
    """The top level of a structured result, sorted by what each key is for."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named
        self._roles = [role_of(str(key)[:_LONGEST_KEY]) for key in named]
        self._own = [
            str(key) for key, role in zip(named, self._roles, strict=True) if not role and named[key] is not None
        ]
        """The keys of the tool's own data."""
        self._present = set(self._roles)
        self.are_all_its_own = not any(self._roles)
        self.are_a_hosts = self._has("printed", "flag", "success", "status", "exit")

    def exit_code(self) -> int | None:
        codes = self._all("exit")
        for holder in (self._named.get("metadata"), self._named.get("outcome")):
            codes += Fields(holder)._all("exit") if isinstance(holder, dict) else ()
        return next((int(code) for code in codes if type(code) in (int, str) and _INTEGER.fullmatch(str(code))), None)

    def verdict(self, code: int | None, error: str) -> Verdict | None:
        """From its exit code and error too. A record that is itself `cancelled` or `failed` was fetched well."""
        named, own = self._named, self._own
        status = next((value.lower() for value in self._all("status") if isinstance(value, str)), "")
        if code is not None:
            return self._process_verdict(code, status, error)
        if flags := [flag for flag in self._all("flag") if isinstance(flag, bool)]:
            return "failed" if flags[0] else "ok"
        success = next((value for value in self._all("success") if isinstance(value, bool)), None)
        if success:
            return "ok"
        has_id = any(key == "id" or key.endswith(("_id", "Id")) for key in own)
        is_record = has_id and (len(own) > 1 or (bool(status) and (len(named) > 3 or not error)))
        explained = not is_record and (len(named) == 1 or bool(error) or self._has("message", "printed"))
        # `cancelled` is also what a tool answers when it was asked to cancel something.
        if status in _REFUSED and explained and (error or not (own or status == "cancelled")):
            return "denied"
        if success is False:
            return "failed"
        if is_record:
            return None
        if status in ("success", "ok"):
            return "ok"
        if error or "error" in (status, named.get("type"), named.get("result")) or (status in _FAILED and explained):
            return "failed"
        if named.keys() in ({"detail"}, {"message"}) and _is_complaint(*named.values()):
            return "failed"
        # A bare `code` may as well be an area's or a product's.
        codes = [*self._all("status"), None if own else named.get("code")]
        return "failed" if any(_HTTP_ERROR.fullmatch(str(code)[:4]) for code in codes) else None

    def error(self) -> str:
        """What the error fields hold, or "" if they report none."""
        for error in (*self._all("error"), *self._all("errorcode")):
            if isinstance(error, str) and error.strip().lower() not in _NO_ERROR:
                return "" if self._all("errorcode") == [0] else error
            # Beside `data`, a list of errors means that part of it came. A number under `errors` is a count.
            if error and isinstance(error, list | dict) and not (isinstance(error, list) and self._named.get("data")):
                return self._words_in(error) or "error"
            if error is True or (error and isinstance(error, int) and "errors" not in self._named):
                return next(filter(None, map(self._words_in, self._all("message"))), "error")
        return ""

    def wrapped(self) -> dict[str, Any] | str | None:
        """What an object holds that is nothing but a wrapper, such as a content block or a gateway's reply."""
        named = self._named
        if len(self._own) > ("jsonrpc" in named or self._has("flag", "success", "status")):
            return None
        for inside in self._all("payload") or ([named["output"]] if named.keys() == {"output"} else []):
            inside = inside[0] if isinstance(inside, list) and inside and _is_part(inside[0]) else inside
            if inside and isinstance(inside, dict | str):
                return inside
        return None

    def text(self, whole: str, error: str, *, failed: bool) -> str:
        """The words that they hold. `whole` is their text, which is all there is of a string that was cut."""
        if failed and error not in ("", "error"):
            return error
        parts = [*self._all("printed"), *(self._all("message", "payload") if failed else ()), error]
        if None in parts and '": ' in whole:
            lines = _FIELD_END.sub("\n", _STRING_START.sub("\n", whole))
            return lines.replace("\\n", "\n").replace('\\"', '"').strip()
        text = "\n".join(filter(None, map(self._words_in, parts)))
        return text if text or self._has("printed") else whole

    def _process_verdict(self, code: int, status: str, error: str) -> Verdict:
        if status in _REFUSED:
            return "denied"
        if code:
            return "ok" if "not an error" in str(self._named.get("exit_code_meaning")) else "failed"
        if "session_id" in self._named and str(self._named.get("output")).startswith("Background process"):
            return "unknown"
        return "failed" if status == "error" or error else "ok"

    def _has(self, *roles: str) -> bool:
        return not self._present.isdisjoint(roles)

    def _all(self, *roles: str) -> list[Any]:
        if self._present.isdisjoint(roles):
            return []
        return [value for role, value in zip(self._roles, self._named.values(), strict=True) if role in roles]

    @classmethod
    def _words_in(cls, value: object, depth: int = 3) -> str:
        if isinstance(value, str):
            return value
        inside = value[:1] if isinstance(value, list) else []
        if isinstance(value, dict):
            fields = cls(value)
            inside = [*fields._all("message", "error", "payload"), *fields._all("errorcode"), value.get("code")]
        return next(filter(None, (cls._words_in(item, depth - 1) for item in inside if depth)), "")


@lru_cache(maxsize=4096)
def role_of(key: str) -> str:
    """What a key is for, or "" for one of the tool's own."""
    role = re.fullmatch(_ROLES, key.lower().replace("_", "").replace("-", ""))
    return (role and role.lastgroup) or ""


def _is_part(value: object) -> bool:
    return isinstance(value, dict) and "text" in value


def _is_complaint(detail: object) -> bool:
    return isinstance(detail, list) or is_error_sentence(str(detail))
