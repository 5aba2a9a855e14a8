"""The closed sets of words that every other schema uses."""

from typing import Final, Literal

FORMAT_VERSION: Final = 1
Version = Literal[1]

# Of the digests and the index. Events keep their own version, which is also the one in the keys.
STORE_FORMAT: Final = 3

TASK_TYPE: Final = "[A-Za-z][A-Za-z0-9_.-]{0,63}"
MINED_TASK_TYPES: Final = ("code", "file", "research", "mixed")

Verdict = Literal["ok", "failed", "denied", "unknown"]
Outcome = Literal["success", "failure", "unknown"]
Status = Literal["completed", "faulted", "aborted"]
Effect = Literal["read_only", "write", "network", "destructive"]
Reason = Literal["served", "empty", "holdout", "paused", "unavailable"]
Arm = Literal["served", "holdout"]
# Who vouches for the `user` that an event names. `trusted` is a direct Redis client, an admin, or a server that speaks
# for its users. `user` is that user's own token. `team` is a shared token, whose holder could have named anyone.
Sender = Literal["trusted", "user", "team"]
# How far a step goes: it stays in the `workspace`, is `unknown`, goes `beyond` it or is hard to undo, or does harm.
Reach = Literal["workspace", "unknown", "beyond", "never"]
LessonKind = Literal["changed_arguments", "step_first", "avoid"]

# A `shell` tool is classed by what its command runs. `bookkeeping` (notes, to-do lists) never enters a template.
# `other` may enter one, but has no say in the task type.
ToolClass = Literal["code", "file", "research", "shell", "bookkeeping", "other"]
