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
