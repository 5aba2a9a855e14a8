"""Printing. Data goes to stdout and all else to stderr; users' text is never read as markup or terminal codes."""

import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

import msgspec
import typer
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from warmstart_worker.wording import counted as counted

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH, _NARROWEST_COLUMN = 160, 12
_GAP = "  "


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(
        file=stream, markup=False, emoji=False, highlight=False, width=None if stream.isatty() else _PIPED_WIDTH
    )


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: object = "", style: str = "") -> None:
    """Prose, wrapped at words on a terminal."""
    console().print(plain(text, style), soft_wrap=not sys.stdout.isatty())


def quote(text: object, style: str = "") -> None:
    """Text that someone may copy, so its lines stay whole."""
    console().print(plain(text, style), soft_wrap=True)


def note(text: object, style: str = "dim") -> None:
    console(stderr=True).print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    """On one line, so that several make JSONL."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> str:
    """A heading that starts with `>` is of a column of numbers; one that starts with `~` is of one that may wrap.

    Rich's own tables take a millisecond a row, and a namespace with many users has thousands of items.
    """
    titles = [heading.lstrip(">~") for heading in headings]
    cells = [[str(cell).expandtabs().split("\n") for cell in row] for row in (titles, *rows)]
    widths = [max(cell_len(line) for cell in column for line in cell) for column in zip(*cells, strict=True)]
    wrapping = [at for at, heading in enumerate(headings) if heading.startswith("~")]
    excess = indent + sum(widths) + len(_GAP) * (len(widths) - 1) - console().width
    while excess > 0 and wrapping and widths[widest := max(wrapping, key=widths.__getitem__)] > _NARROWEST_COLUMN:
        widths[widest], excess = widths[widest] - 1, excess - 1
    cells[:1] = [cells[0], [["\u2500" * width] for width in widths]] if any(titles) else []
    justify = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
    return "\n".join(
        (" " * indent + _GAP.join(map(_padded, parts, widths, justify))).rstrip()
        for row in cells
        for parts in zip_longest(*map(_wrapped, row, widths), fillvalue="")
    )


def _wrapped(lines: list[str], width: int) -> Iterator[str]:
    for line in lines:
        # Some characters take two cells.
        yield from textwrap.wrap(line, width * len(line) // taken) if (taken := cell_len(line)) > width else [line]


def _padded(text: str, width: int, justify: Callable[[str, int], str]) -> str:
    return justify(text, width + len(text) - cell_len(text))


def fields(pairs: Iterable[tuple[str, object]], indent: int = 0) -> str:
    """Names and values, leaving out those with nothing to say."""
    return table(["", "~"], (pair for pair in pairs if pair[1] not in (None, "")), indent)


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items(), key=lambda pair: -pair[1]))


@contextmanager
def progress(title: str, total: int = 0) -> Iterator[Callable[..., None]]:
    """A function that moves a bar by some `steps` or to `completed`. The bar is shown only on a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        task = bars.add_task(title, total=total or None)
        yield lambda steps=None, completed=None: bars.update(task, advance=steps, completed=completed)


class Problems(list[str]):
    """The parts of its input that a command skips. It does the rest of its work, and then exits with 1."""

    def tell(self, found: Iterable[object]) -> None:
        for problem in found:
            self.append(str(problem))
            note(problem, "yellow")

    def exit_if_any(self, remind: Callable[[str, str], None] | None = None) -> None:
        """`remind` prints a line for whoever reads only the end of the output."""
        if self:
            if remind:
                remind(f"Skipped {counted(len(self), 'part')} that could not be read, listed above.", "yellow")
            raise typer.Exit(1)
