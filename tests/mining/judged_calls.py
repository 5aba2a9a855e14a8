"""Short ways to build calls, judge them and render them."""

from collections import Counter

from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.drafting.templates import candidate_literals, draft_steps, render_steps
from warmstart_worker.mining.judging.calls import judge_calls

DEFAULTS = Settings()


def tool(name, arguments=None, result="done", **fields):
    return Call(id="call", tool=name, arguments=arguments or {}, result=result, **fields)


def bash(command, result="done", **fields):
    return tool("bash", {"command": command}, result, **fields)


def judge(call, settings=DEFAULTS):
    return judge_calls([call], settings)[0]


def draft(*calls, personal=(), settings=DEFAULTS):
    return draft_steps(judge_calls(calls, settings), personal, settings)


def alone(*calls, **options):
    """The steps as a lone session would have them served."""
    return render_steps(draft(*calls, **options), set(), verbatim=False)


def shared_by_three(*drafts):
    counts = Counter(candidate for steps in drafts for candidate in candidate_literals(steps))
    return {candidate for candidate, count in counts.items() if count >= 3}


def thrice(*calls, **options):
    """The steps once three unrelated sessions have made the very same calls."""
    steps = draft(*calls, **options)
    return render_steps(steps, shared_by_three(steps, steps, steps), verbatim=False)
