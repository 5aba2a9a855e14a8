"""Every threshold that decides what agents are told, with its reason.

They are judgements: `make quality` and `make simulate` show what changing one does. A number that only bounds the work
done stays beside the code that it bounds.
"""

from typing import Final

QUORUM: Final = 3
"""The witnesses that anything needs before it is shown to others. Two can be one accident and its copy."""

# Votes.
KEPT_PER_VOTE: Final = 0.75
"""What a vote keeps of its weight with each later one. Two against leave a long record standing; three overturn it."""
KEPT_PER_RECOVERY: Final = 0.85
"""The same among rival fixes. It is slower, since choosing another fix is no evidence that this one fails."""
LEAST_COMMAND_RATE: Final = 0.6
"""A command is given as working with no caveat, so a bare majority of its recent runs will not do."""
USUAL_COMMAND: Final = 0.25
"""Of a project's sessions. From here even a command that could be guessed, such as `go test ./...`, is given."""

# Fixes.
LEAST_FIX_RATE: Final = 0.5
"""Advice must work more often than not."""
RELIABLE_FIX_RATE: Final = 0.75
"""Below this, advice says that it is not always enough, so that an agent does not keep trying it."""
LEAST_FIX_SHARE: Final = 0.3
"""Of those who got past the error. A rarer fix belongs to a few tasks; this leaves room for three rival ones."""
NEARLY_AS_COMMON: Final = 0.6
"""Of the commonest fix's share. From here a more telling fix goes ahead: `add --json` says more than `change it`."""
MOST_USED: Final = 0.6
"""The share at which a fix names a value, or an error its action. Two that take turns each have about half."""
COMPANION_SHARE: Final = 0.75
"""A second change is advised with the first only if it nearly always came with it. Otherwise it was incidental."""

# Lessons.
LESSON_HALF_LIFE_DAYS: Final = 14
"""Errors follow the state of a project, which changes faster than its ways of working."""
FADED: Final = 0.1
"""The freshness at which a lesson goes: some six weeks in which sessions could have met its error, and did not."""
OUTAGE_SECONDS: Final = 6 * 3600
"""An error that is met only within this long may be an outage, which teaches nothing."""
SIDE_BY_SIDE_SECONDS: Final = 60
"""Sessions that settle this close together say nothing of which came first."""
GONE_BY_LUCK: Final = 0.02
"""A run of sessions without an error means that it is gone once it is this unlikely. Every refresh tests it anew."""
CONSTANT_SHARE: Final = 0.7
"""Of the sessions that could meet an error. Below this, a lesson must not speak as if it always happens."""
WARNED_SHARE: Final = 0.5
"""The same share, for a missing thing. Below this, a warning in advance would mislead more sessions than it helped."""

# Templates.
TEMPLATE_HALF_LIFE_DAYS: Final = 30
"""So that a way of working that nobody uses any more gives way within a few months."""
MOST_SOURCE_WEIGHT: Final = 6
"""Source sessions chose their own steps, so however many there are, a dozen readers can outweigh them."""
SCORE_Z: Final = 1.28
"""A score is a one-sided 90% bound, so that a long good record beats a short perfect one."""
MOST_EXPECTED: Final = 0.75
"""The highest success rate that a template's readers are held to. Above it, a stray failure would retire it."""
OWN_BAD_LUCK: Final = 0.1
SHARED_BAD_LUCK: Final = 0.02
"""A template is retired once its readers' failures are this unlikely. An own one is easily replaced."""
LIKE_WORK: Final = 0.55
"""The similarity at which two requests did the same sort of thing."""
LIKE_TASK: Final = 0.5
"""The similarity at which two prompts ask for the same sort of thing."""
LEAST_LIKE_TASK: Final = 0.4
LEEWAY: Final = 0.75
"""Shared words are only a part of any prompt, so a new one needs only this much of the usual similarity to them."""
USUAL_PART: Final = 0.5
"""Of like sessions, for a part or a word to be shared. Three in twenty who agree on a value show only a habit."""
LEAST_SHOWN: Final = 0.55
"""Of a line's words. With more slots than that, reading it costs more than it saves."""

# What a line is worth, in calls saved.
COMMAND_WORTH: Final = 1.0
"""The look at a Makefile or README, or the wrong guess, that a command replaces."""
RULE_WORTH: Final = 0.5
"""An agent that knows a rule does not always see that it applies."""
CHEAPEST_CALL_TOKENS: Final = 200
"""A call costs more than its own text: the model also has to think of it, and then about it."""

# Choosing for one session.
LEAST_CHANCE: Final = 0.1
"""Below this, a line distracts more sessions than it helps, however cheap it is."""
PROMPTS_SAY: Final = 0.6
"""In a line's chance. Errors and commands belong to the place nearly as much as to the task."""
USUAL_SAY: Final = 0.03
"""That of what sessions usually do: next to nothing beside a similar prompt, and everything when there is none."""
NEIGHBOURS: Final = 10
SHARPNESS: Final = 3
"""That many past prompts are heard, each by its similarity to this power, so that one close beats several vague."""
NEAR_BEST: Final = 0.9
"""Of the closest prompt's similarity. Among templates this close, outcome and cost choose."""

# Lift.
ALPHA: Final = 0.05
"""The chance of ever giving a false verdict, however often someone looks."""
OPEN_DAYS: Final = 7
"""After these, a session that has told no outcome counts as not having succeeded. Reviews and CI can take days."""
CLEAR_HARM: Final = 0.1
"""The least rise in a count, as a share of the holdout's, that is worth a pause. A large fleet can prove a trifle."""
STRAY_OUTCOMES: Final = 0.05
"""A fleet is judged as one with no outcomes up to this share, so that a few reports do not end its protection."""
