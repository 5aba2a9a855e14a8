"""Lets hook processes do a thing once, though each event has a process of its own and several may run side by side."""

import time
from contextlib import suppress
from pathlib import Path

from warmstart.home import home, private_folder
from warmstart_schemas.hashing import session_key

_MARK_SECONDS = 90 * 86_400


class Mark:
    def __init__(self, done: str, subject: str) -> None:
        key = session_key(subject)
        self._file: Path = home() / done / key[:2] / key

    def is_set(self) -> bool:
        return self._file.exists()

    def claim(self) -> bool:
        """Sets it, and says whether this process was the first to."""
        try:
            private_folder(self._file.parent)
            self._file.touch(exist_ok=False)
        except FileExistsError:
            return False
        with suppress(OSError):
            for other in self._file.parent.iterdir():
                if other.stat().st_mtime < time.time() - _MARK_SECONDS:
                    other.unlink()
        return True
