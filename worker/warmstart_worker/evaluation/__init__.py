"""Replays transcripts in order, and measures what warmstart would have had to offer each one."""
