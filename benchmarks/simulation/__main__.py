"""Simulates a fleet with planted effects, and exits with 1 if a target is missed.

Run from the repository's root: python -m benchmarks.simulation [null] [unfinished] [planted]
"""

import argparse
import sys

from benchmarks.simulation import null, planted, unfinished
from benchmarks.simulation.report import Report

_PARTS = {"null": null.simulate, "unfinished": unfinished.simulate, "planted": planted.simulate}
# Lower seeds are for tests and for trying changes, so that the published figures are not fitted ones.
_FIRST_SEED = 1000


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulation", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)}; by default, all")
    parser.add_argument("--first-seed", type=int, default=_FIRST_SEED)
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in _PARTS]:
        parser.error(f"unknown part {unknown[0]!r}; choose from {', '.join(_PARTS)}")
    report = Report()
    for part in options.parts or _PARTS:
        _PARTS[part](report, options.first_seed)
    print(f"\n{len(report.missed)} target(s) missed." if report.missed else "\nEvery target was met.")
    return 1 if report.missed else 0


if __name__ == "__main__":
    sys.exit(main())
