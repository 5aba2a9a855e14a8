"""`warmstart` with a fault planted in it: `python -m benchmarks.chaos.faulty FAULT COMMAND...`."""

import ctypes
import os
import resource
import signal
import sys
import time
from typing import Any

from warmstart_worker.cli.app import main
from warmstart_worker.index import cold
from warmstart_worker.pipeline import cooling, ingest, miner_check

_MEMORY_CAP = 1024**3


def plant(fault: str) -> None:
    mine_work = ingest.mine_work

    def faulty(events: Any, *rest: Any) -> Any:
        session_id = events[0].session_id
        if fault == "everything":
            raise RuntimeError("a bad deploy")
        if fault == "slow":
            time.sleep(0.02)
        if fault == "poison" and session_id == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "poison" and session_id == "hangs":
            time.sleep(3600)
        if fault == "poison" and session_id == "sticks":  # in C, holding the interpreter and deaf to RQ's alarm
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
            ctypes.PyDLL(None).sleep(3600)
        return mine_work(events, *rest)

    ingest.mine_work = miner_check.mine_work = faulty
    if fault == "all-cold":  # every session goes cold as soon as it can, and its row to a page
        cooling.kept_sessions, cooling.sessions_in_use, cold._FULL_BUCKET_BYTES = lambda: 0, lambda *_: set(), 0
    if fault == "memory-cap":
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))


if __name__ == "__main__":
    plant(sys.argv.pop(1))
    main()
