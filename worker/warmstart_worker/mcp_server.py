"""Briefings and hints as MCP tools, for hosts that have no hooks."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from warmstart import Client
from warmstart.hosts.projects import remember_project
from warmstart.hosts.user_name import person
from warmstart.rendering import hint_text

_INSTRUCTIONS = (
    "warmstart knows what earlier agent sessions in this project learnt. Call `briefing` once, before you start a "
    "task. When a tool call fails, call `hint` before you try again."
)
_NO_BRIEFING = "Earlier sessions have nothing to add."
_NO_HINT = "No hint is available for this error."
_AWAY = "warmstart's server does not answer, so there is no briefing. Go on without one."


def mcp_server(client: Client, project: Path) -> MCPServer:
    server = MCPServer("warmstart", instructions=_INSTRUCTIONS, version=version("warmstart"), log_level="WARNING")
    reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    remember_project(project)
    user = person(project)

    @server.tool(annotations=reading, structured_output=False)
    def briefing(prompt: Annotated[str | None, Field(description="The task, in the user's words.")] = None) -> str:
        """What earlier sessions here learnt: commands that work, and errors to avoid. Call it before you start."""
        # A host tells a server nothing of its sessions, so each request stands for a new one.
        found = client.start(f"mcp-{uuid4()}", prompt=prompt, project=project, user=user)
        return found.text or (_AWAY if found.reason == "unavailable" else _NO_BRIEFING)

    @server.tool(annotations=reading, structured_output=False)
    def hint(
        tool: Annotated[str, Field(description="The exact name of the tool whose call failed.")],
        error_text: Annotated[str, Field(description="The call's whole output, unchanged.")],
    ) -> str:
        """What got earlier sessions past this error. Call it when a tool call fails, before you try again."""
        return hint_text(client.hint(tool, error_text, user=user, project=project)) or _NO_HINT

    return server
