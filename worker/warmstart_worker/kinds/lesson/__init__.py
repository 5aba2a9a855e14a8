"""The errors that a session met, and what got it past each. Pure functions."""
