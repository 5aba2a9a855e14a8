"""Lessons: the errors that recur, and what gets past each."""

from warmstart_worker.kinds.lesson.episodes import mine
from warmstart_worker.kinds.lesson.voting import offers

__all__ = ["mine", "offers"]
