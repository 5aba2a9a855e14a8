"""Finds secrets in text and replaces them with a mark."""

from warmstart.redaction.engine import check_patterns, may_hold_secret, redact, redact_argv
from warmstart.redaction.names import field_kind
from warmstart.redaction.values import REDACTED, is_secret_literal

__all__ = ["REDACTED", "check_patterns", "field_kind", "is_secret_literal", "may_hold_secret", "redact", "redact_argv"]
