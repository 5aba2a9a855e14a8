"""The block that `warmstart sync` keeps in a file that agents read, such as AGENTS.md."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import Final, NamedTuple

from warmstart.hosts.repositories import checkout_root
from warmstart_schemas.limits import MEGABYTE

MAX_FILE_BYTES: Final = 4 * MEGABYTE
DEFAULT_FILE: Final = "AGENTS.md"

_CLAUDE_FILES: Final = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_BEGIN: Final = "<!-- warmstart:begin (`warmstart sync` rewrites this block; use `add`, `edit` or `delete`) -->"
# Not a briefing's label, which would tell adapters that the conversation has been briefed already.
_HEADING: Final = "From earlier agent sessions in this project, and the team's notes:"
_MARKER: Final = re.compile(
    rb"(?im)(?:^|(?<=\r)|(?<=\A\xef\xbb\xbf))[ \t]*(<!-- warmstart:(begin|end)\b([^\r\n]*)-->)[ \t]*(?=[\r\n]|\Z)"
)
_LINE_BREAK: Final = re.compile(rb"\r\n|\r|\n")
_ITEM_ID: Final = re.compile(r"\b[0-9a-f]{12}\b")
_IMPORT: Final = re.compile(rb"(?:^|\s)@([\w./-]+\.md)\b")


class Entry(NamedTuple):
    """Lines of a block, and the items that they say."""

    lines: tuple[str, ...]
    item_ids: frozenset[str]


def known_items(folder: str | os.PathLike[str], host: str) -> frozenset[str]:
    """The items that a host started here is sure to have read. Saying one twice is better than not at all."""
    known: set[str] = set()
    with suppress(OSError, ValueError):
        for file in _files_read(Path(os.path.realpath(folder)), host):
            with suppress(OSError, ValueError):
                known |= items_in(read_file(file))
    return frozenset(known)


def _files_read(start: Path, host: str) -> list[Path]:
    """Codex and Claude Code read from this folder up to the top of its checkout, and CLAUDE.md may import more."""
    above = [start, *start.parents]
    if host not in ("claude-code", "codex"):
        # Hermes reads AGENTS.md only where it has no file of its own.
        own_files = (place / name for place in above for name in (".hermes.md", "HERMES.md"))
        is_read = host == "opencode" or (host == "hermes" and not any(map(Path.exists, own_files)))
        return [start / DEFAULT_FILE] if is_read else []
    places = above[: above.index(checkout_root(start) or start) + 1]

    def existing(*names: str) -> list[Path]:
        return [place / name for place in places for name in names if (place / name).is_file()]

    claudes = existing(*_CLAUDE_FILES) if host == "claude-code" else []
    for file in tuple(claudes):
        with suppress(OSError, ValueError):
            claudes += [file.parent / name.decode() for name in _IMPORT.findall(read_file(file))]
    # Claude Code falls back on AGENTS.md only where it has no file of its own.
    return claudes or existing(DEFAULT_FILE)


def read_file(file: Path) -> bytes:
    """Empty if there is no such file. Raises ValueError for what could not hold a block."""
    if not file.exists():
        return b""
    if not file.is_file():
        raise ValueError("it is not a file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB")
    if b"\0" in (content := file.read_bytes()):
        raise ValueError("it is not UTF-8 text")
    return content


def items_in(content: bytes) -> frozenset[str]:
    return frozenset(item for entry in entries_in(content) for item in entry.item_ids)


def entries_in(content: bytes) -> list[Entry]:
    """The end marker lists each line's ids, with commas between lines. A line with none belongs to the one before."""
    if not (markers := _markers(content)):
        return []
    inside = _LINE_BREAK.split(content[markers[0].end() : markers[1].start()])
    filled = filter(None, (line.decode(errors="replace").strip() for line in inside))
    lines = list(dropwhile(lambda line: not line.startswith(("- ", "* ")), filled))  # less the heading
    listed = markers[1][3].decode(errors="replace")
    if len(of_lines := listed.split(",")) != len(lines):  # it was edited by hand, or written by 0.2.0
        return [Entry(tuple(lines), frozenset(_ITEM_ID.findall(listed)))]
    entries: list[Entry] = []
    for line, text in zip(lines, of_lines, strict=True):
        if (item_ids := frozenset(_ITEM_ID.findall(text))) or not entries:
            entries.append(Entry((), item_ids))
        entries[-1] = entries[-1]._replace(lines=(*entries[-1].lines, line))
    return entries


def with_block(content: bytes, entries: Sequence[Entry]) -> bytes:
    """The content with its block replaced, or one added at the end. No other byte changes."""
    markers, lines = _markers(content), [line for entry in entries for line in entry.lines]
    if not (markers or lines):
        return content
    found = _LINE_BREAK.search(content, markers[0].end() if markers else 0)
    newline = found[0] if found else b"\n"
    # A comment that opened inside the block would hide what follows it.
    said = [_HEADING, "", *(line.replace("<!--", "<! --") for line in lines), ""] if lines else []
    listed = ", ".join(" ".join(sorted(entry.item_ids)) + "," * (len(entry.lines) - 1) for entry in entries)
    end = " ".join(filter(None, ("<!-- warmstart:end", listed, "-->")))
    block = newline.join(line.encode() for line in (_BEGIN, *said, end))
    if markers:
        return content[: markers[0].start(1)] + block + content[markers[1].end(1) :]
    is_blank = not content.removeprefix(b"\xef\xbb\xbf") or content.endswith(2 * newline)
    return content + newline * (0 if is_blank else 1 if content.endswith(newline) else 2) + block + newline


def _markers(content: bytes) -> list[re.Match[bytes]]:
    """None, or the two that enclose the block. Anything else raises ValueError, as a guess could lose text."""
    markers = list(_MARKER.finditer(content))
    if [marker[2].lower() for marker in markers] not in ([], [b"begin", b"end"]):
        lines = ", ".join(str(content.count(b"\n", 0, marker.start()) + 1) for marker in markers[:6])
        raise ValueError(f"it needs one `warmstart:begin` line and then one `warmstart:end`, or neither (line {lines})")
    return markers
