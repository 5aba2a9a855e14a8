"""warmstart's thin client: publish each settled session, and brief the next one."""

from warmstart.async_client import AsyncClient
from warmstart.briefing import Briefing
from warmstart.client import Client
from warmstart.transcript import TranscriptError
from warmstart_schemas.events import Usage
from warmstart_schemas.items import Lesson, Step, Template

__all__ = ["AsyncClient", "Briefing", "Client", "Lesson", "Step", "Template", "TranscriptError", "Usage"]
