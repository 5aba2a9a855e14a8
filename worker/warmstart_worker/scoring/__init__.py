"""From many digests to the view that clients read. Pure functions: no Redis, no clock."""
