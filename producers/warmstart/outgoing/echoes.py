"""Follows a secret from the place that gave it away to where it is used or echoed with no label."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from warmstart.formats.values import strings_in
from warmstart.redaction import REDACTED
from warmstart.redaction.engine import secrets_in
from warmstart.redaction.values import looks_random

_MOST_SECRETS = 256
_MOST_FROM_ONE = 32  # so that one file of keys leaves room for what is typed later
_LONGEST_SECRET = 200


class KnownSecrets:
    """The secrets that one session has shown so far."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = list(dict.fromkeys(secrets))[:_MOST_SECRETS]

    def learn(self, before: Any, after: Any) -> None:
        """From a text or a call's arguments, before and after scrubbing."""
        for secret in islice(_removed(before, after), _MOST_FROM_ONE):
            # A weak password such as `postgres` is an ordinary word everywhere else.
            is_telling = len(secret) <= _LONGEST_SECRET and looks_random(secret.encode(errors="replace"))
            if is_telling and secret.isascii() and secret not in self.secrets and len(self.secrets) < _MOST_SECRETS:
                self.secrets.append(secret)

    def patterns_for(self, *values: Any) -> tuple[str, ...]:
        """A pattern for each known secret that these hold."""
        texts = [text for value in values for text in strings_in(value)] if self.secrets else []
        found = (secret for secret in self.secrets if any(secret in text for text in texts))
        return tuple(re.sub(r"\W", lambda mark: f"\\x{ord(mark[0]):02x}", secret) for secret in found)


def _removed(before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, str) and isinstance(after, str):
        if before != after and REDACTED in after:
            yield from [before] if after == REDACTED else secrets_in(before)
    elif isinstance(before, dict) and isinstance(after, dict):
        yield from _removed(list(before.values()), list(after.values()))
    elif isinstance(before, list | tuple) and isinstance(after, list):
        for one, other in zip(before, after, strict=False):
            yield from _removed(one, other)
