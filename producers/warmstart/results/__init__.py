"""The one reader of a call's result: its wrapping, and the errors that it reports.

A hint needs that much, so it is in the client. The worker reads a result with it once, and draws the verdict itself.
"""

from warmstart.results.envelopes import Result, read_result
from warmstart.results.error_lines import ErrorLine

__all__ = ["ErrorLine", "Result", "read_result"]
