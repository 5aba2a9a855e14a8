"""From one session to its digest. Pure functions: no Redis, no clock."""
