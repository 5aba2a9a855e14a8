"""Each call's verdict, class and effect, and from them the session's task type."""
