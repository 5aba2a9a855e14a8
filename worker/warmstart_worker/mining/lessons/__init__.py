"""Lessons, as pure functions: episodes from one session, a lesson from many episodes, and a consistent set."""

from warmstart_worker.mining.lessons.conflicts import without_contradictions
from warmstart_worker.mining.lessons.episodes import find_episodes
from warmstart_worker.mining.lessons.merging import Witness, merge_lesson

__all__ = ["Witness", "find_episodes", "merge_lesson", "without_contradictions"]
