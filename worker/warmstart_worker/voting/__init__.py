"""From a sample of digests to a view: witnesses, recency and outcomes. Pure functions."""
