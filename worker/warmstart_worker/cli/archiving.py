"""The command that moves events to the archive."""

from typing import Annotated

import typer

from warmstart_worker.cli.options import NamespaceName, Url, open_existing, open_server
from warmstart_worker.cli.output import counted, say
from warmstart_worker.cli.panels import Panels
from warmstart_worker.operations.archiving import abandon_archive, archive_now


def archive(
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Have the whole server do without an archive that is lost.")
    ] = False,
    url: Url = None,
    namespace: NamespaceName = None,
) -> None:
    """Move a namespace's indexed events from Redis to the archive now."""
    if abandon:
        abandon_archive(open_server(url))
        say("The server no longer has an archive. The digests in Redis stay; delete any files that are left of it.")
    else:
        space = open_existing(url, namespace)
        say(f"Moved {counted(archive_now(space), 'event')} of namespace {space.name} to the archive.")


PANELS: Panels = {"Operate": [archive]}
