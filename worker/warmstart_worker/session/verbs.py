"""What the verb in the name of a tool, a subcommand or a script says that it does."""

from typing import Final

from warmstart_worker.session.shell.programs import words

READING: Final = words(
    """get list ls search read find view show describe lookup look fetch check checks count inspect retrieve recall
    resolve query status log logs diff info version help calculate compare preview snapshot screenshot plan explain
    summarize analyze browse scan ps top"""
)
BUILDING: Final = words(
    """build compile bundle test tests spec lint format fmt fix typecheck types vet clippy coverage bench benchmark
    validate verify ci docs doc generate gen codegen tidy parse render convert unit integration"""
)
PREPARING: Final = BUILDING | words(
    """init initialize setup bootstrap configure install activate select use load open connect login signin sign auth
    authenticate dev serve start up download clone venv lock migrate sync seed"""
)

PUBLISHING: Final = words("push deploy publish release ship upload submit send notify pay charge refund")
"""These reach beyond the workspace, even in the name of one of the project's scripts."""
FAR_REACHING: Final = PUBLISHING | words(
    """merge post put reply comment create add insert book reserve order transfer return exchange cancel close update
    modify change edit set write save patch replace move rename assign mark apply scale restart stop approve reject
    archive run execute"""
)
"""In the name of another system's tool, these are hard to undo."""

DESTROYING: Final = words(
    """delete del remove rm drop destroy purge wipe erase kill terminate truncate revoke forget uninstall prune unlink
    discard trash flush shutdown reset clear empty drain disable revert rollback overwrite undo"""
)
