"""The workers, the index and the command line."""
