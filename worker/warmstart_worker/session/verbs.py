"""What the verb in the name of a tool, a subcommand or a script says that it does."""

from typing import Final

from warmstart_worker.session.shell.programs import words

READING: Final = words(
    """get list ls search read find view show describe lookup look fetch check checks count inspect retrieve recall
    resolve query status log logs diff info version help calculate compare preview snapshot screenshot plan explain
    summarize analyze browse scan ps top"""
)
PREPARING: Final = words(
    """build compile bundle test tests spec lint format fmt fix typecheck types vet clippy coverage bench benchmark
    validate verify ci docs doc generate gen codegen init initialize setup bootstrap configure install activate select
    use load open connect login signin sign auth authenticate dev serve start up tidy download clone venv lock migrate
    sync seed parse render convert unit integration"""
)
"""These get the workspace or the session ready, or try out the work. With READING, they are all that is safe."""

FAR_REACHING: Final = words(
    """push deploy publish release ship merge upload submit send post put notify reply comment create add insert book
    reserve order pay charge transfer refund return exchange cancel close update modify change edit set write save patch
    replace move rename assign mark apply scale restart stop approve reject archive run execute"""
)
"""These may reach beyond the workspace or be hard to undo, and so may any verb that is in none of the lists."""

DESTROYING: Final = words(
    """delete del remove rm drop destroy purge wipe erase kill terminate truncate revoke forget uninstall prune unlink
    discard trash flush shutdown reset clear empty drain disable revert rollback overwrite"""
)
