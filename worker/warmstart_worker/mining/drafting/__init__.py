"""From a session's calls to a draft template with slots, and from a draft to served steps."""
