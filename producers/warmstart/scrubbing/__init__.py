"""Makes a session fit to leave the agent's process: none of warmstart's own text, no secrets, bounded, encodable."""

from warmstart.scrubbing.conversion import to_event
from warmstart.scrubbing.events import scrub
from warmstart.scrubbing.text import CUT_MARKER, scrub_id, scrub_text

__all__ = ["CUT_MARKER", "scrub", "scrub_id", "scrub_text", "to_event"]
