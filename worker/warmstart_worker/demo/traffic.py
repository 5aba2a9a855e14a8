"""Gives the dashboard some served and held-out sessions to show."""

from warmstart import Client
from warmstart.formats import read_file
from warmstart.transcript import Transcript
from warmstart_worker.demo import SAMPLES
from warmstart_worker.sandbox import PATIENT_DEADLINE, Sandbox

_PASSES = 3
_HOLDOUT = 0.3


def replay_samples(box: Sandbox) -> None:
    """Starts and settles the samples again under new ids. They are recordings, so no briefing changes an outcome."""
    samples = [found for found in read_file(SAMPLES) if isinstance(found, Transcript)]
    with Client(box.url, box.space.name, deadline=PATIENT_DEADLINE, holdout=_HOLDOUT) as client:
        for number in range(1, _PASSES + 1):
            for sample in samples:
                session_id = f"{sample.session_id}-replay-{number}"
                client.start(session_id, prompt=sample.user_turns[0])
                # As its child, a replay cannot pass for a second witness to what the sample did.
                client.settle(session_id, sample, parent_id=sample.session_id)
