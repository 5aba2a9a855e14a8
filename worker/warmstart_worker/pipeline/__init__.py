"""The processes and jobs that move events into the index."""
