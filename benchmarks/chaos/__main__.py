import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.chaos.rig import rig_in
from benchmarks.chaos.scenarios import SCENARIOS
from warmstart_worker.logs import configure_logs


def main() -> int:
    names = [scenario.__name__ for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description="Run seeded faults.")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(names):
        parser.error(f"no scenario named {', '.join(unknown)}")
    configure_logs("ERROR")
    failed = 0
    for scenario, size in SCENARIOS.items():
        if scenario.__name__ not in (options.scenarios or names):
            continue
        folder, started = Path(tempfile.mkdtemp(prefix="chaos-")), time.monotonic()
        try:
            with rig_in(folder, options.seed) as rig:
                verdict = f"holds: {scenario(rig, size)}"
            shutil.rmtree(folder)
        except AssertionError as error:
            failed += 1
            verdict = f"FAILS: {error} (logs are in {folder})"
        print(f"{scenario.__name__} ({time.monotonic() - started:.0f} s) {verdict}", flush=True)
    return int(failed > 0)


sys.exit(main())
