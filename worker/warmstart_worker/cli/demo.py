"""The command that shows the whole pipeline at work."""

import sys
from functools import partial
from typing import Annotated

import typer

from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_worker.cli.demo_output import tell
from warmstart_worker.cli.options import DEFAULT_PORT, Json, Paths
from warmstart_worker.cli.output import Problems, note, print_json, progress
from warmstart_worker.cli.place import address_of
from warmstart_worker.demo.in_one_process import Crew
from warmstart_worker.demo.secret import PlantedSecret
from warmstart_worker.demo.story import Demo
from warmstart_worker.demo.traffic import replay_samples
from warmstart_worker.operations.sources import Sources
from warmstart_worker.sandbox import Sandbox, sandbox


def demo(
    paths: Paths = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve the dashboard on its data, until Ctrl-C.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The dashboard's port, on loopback.")] = DEFAULT_PORT,
    as_json: Json = False,
) -> None:
    """Watch warmstart learn from the samples, or from your transcripts, and brief a new session.

    Your own server and spool are not touched. Exits with 1 if anything had to be skipped.
    """
    with sandbox(DEFAULT_NAMESPACE) as box:
        secret = None if paths else PlantedSecret(box.folder)
        sources, run = Sources([secret.file] if secret else paths or []), Demo(box)
        with progress("Learning", sources.total_bytes()) as advance:
            (problems := Problems()).tell(run.publish(sources, advance))
        story = run.story(secret.look_in_log(box.space) if secret else None, problems)
        (print_json if as_json else tell)(story)
        sys.stdout.flush()
        if serve:
            _serve(box, run.crew, port, samples=story.samples)
        elif not as_json:
            note("\nNext: `warmstart demo --serve` for the dashboard, `warmstart evaluate PATH` on your transcripts.")
    problems.exit_if_any(note)


def _serve(box: Sandbox, crew: Crew, port: int, *, samples: bool) -> None:
    from warmstart_worker.web.server import serve  # slow to import

    if samples:
        note("\nReplaying the samples with a holdout. Their outcomes are recorded, so any lift shown is chance.")
        replay_samples(box)
        crew.work_off()
    note(f"The dashboard is at http://127.0.0.1:{port}. Ctrl-C stops it and discards the data.", "bold")
    crew.run_beside(partial(serve, address_of(box.url), box.url, "127.0.0.1", port))
