"""One reading of a session: its calls, commands, verdicts, effects and turns. Pure functions."""
