"""Templates: the calls that did a request's work, as one user's whole example or as the parts that several share."""

from warmstart_worker.kinds.template.examples import mine
from warmstart_worker.kinds.template.voting import offers

__all__ = ["mine", "offers"]
