"""From a view and a prompt to a briefing. Pure functions."""
