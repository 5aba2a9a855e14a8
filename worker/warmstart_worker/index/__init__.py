"""The edge between the pure code and Redis."""
