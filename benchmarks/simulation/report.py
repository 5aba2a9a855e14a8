"""Prints figures, and remembers the targets that they miss."""

from collections.abc import Sequence


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        print(f"\n{title}\n")
        for row in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(map(str, row))} |", flush=True)
        print()

    def target(self, claim: str, met: bool) -> None:
        print(f"{'met' if met else 'MISSED'}: {claim}", flush=True)
        if not met:
            self.missed.append(claim)
