"""Commands: how a project is built, tested, linted and run."""

from warmstart_worker.kinds.command.claims import mine
from warmstart_worker.kinds.command.voting import offers

__all__ = ["mine", "offers"]
