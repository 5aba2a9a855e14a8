"""Words that the terminal, the dashboard and reports share."""

NAMING_ADVICE = (
    "Only a session that names its user gives that user examples, or can be erased by `forget --user`. "
    "Pass `user` to `start` and `settle`, or `--user` to `learn`."
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def command_in(namespace: str, command: str) -> str:
    """A command to print as advice. Without its namespace, it would act on another when pasted."""
    return f"`warmstart {command} --namespace {namespace}`"


def review_words(namespace: str, items: int, fixes: int, sessions: int) -> str | None:
    """What waits for a person's approval, and what that costs. `items` includes the `fixes`."""
    parts = []
    if fixes:
        parts.append(f"{fixes:,} {'fix' if fixes == 1 else 'fixes'}, for errors met in {counted(sessions, 'session')}")
    if others := items - fixes:
        parts.append(counted(others, "other item" if fixes else "item"))
    return f"{', and '.join(parts)}. See {command_in(namespace, 'review')}." if parts else None
