"""The pipeline's limits, which the environment can change."""

import math
import os

from warmstart_worker.errors import RefusedError


def lease_seconds() -> float:
    """After this, a delivered entry that is still unacknowledged is dispatched again."""
    return _number("WARMSTART_LEASE_SECONDS", 30)


def job_seconds() -> int:
    """How long a batch may take before its worker gives up on it."""
    return math.ceil(_number("WARMSTART_JOB_SECONDS", 60))


def tail_seconds() -> float:
    """How long an indexed event stays in Redis before it may be moved to the archive."""
    return _number("WARMSTART_TAIL_SECONDS", 1800)


def kept_sessions() -> int:
    """How many of a namespace's latest sessions keep their digests in Redis, where there is an archive."""
    return math.ceil(_number("WARMSTART_KEPT_SESSIONS", 100_000, "sessions"))


def _number(variable: str, default: float, unit: str = "seconds") -> float:
    try:
        if 0 < (number := float(os.environ.get(variable) or default)) < math.inf:
            return number
    except ValueError:
        pass
    raise RefusedError(f"{variable} must be a number of {unit} above 0")
