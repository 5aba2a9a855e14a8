"""What is likely to come up in a session, going by the sessions whose prompts were most like its own."""

from warmstart.choosing.prompts import similarities
from warmstart.choosing.request import Request
from warmstart_schemas.thresholds import NEIGHBOURS, SHARPNESS, USUAL_SAY
from warmstart_schemas.view import Forecasts


def forecast(forecasts: Forecasts, request: Request) -> list[float]:
    """For each topic, its chance of coming up."""
    similar = similarities(forecasts.index, request.words)
    nearest = sorted(similar, key=similar.__getitem__, reverse=True)[:NEIGHBOURS]
    says = [(USUAL_SAY, forecasts.of_type.get(request.type_key, forecasts.usual))]
    says += [(min(1.0, similar[entry]) ** SHARPNESS, forecasts.of_entry[entry]) for entry in nearest]
    total, chances = sum(say for say, _ in says), [0.0] * forecasts.topics
    for say, shares in says:
        part = say / total
        for topic, share in shares.items():
            chances[topic] += part * share
    return chances
