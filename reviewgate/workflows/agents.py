"""The agent that a project has configured."""

from reviewgate.api.project import Project
from reviewgate.services.agent import Agent


def agent_command(project: Project, given: str | None) -> str | None:
    """That of `--agent`, else the config's. None if there is neither, or it is `none`."""
    command = (given or project.config.agent or "").strip()
    return None if command in ("", "none") else command


def open_agent(project: Project, given: str | None = None, *, cache: bool = True) -> Agent | None:
    command = agent_command(project, given)
    return Agent(command, project.root, project.config.agent_timeout, cache=cache) if command else None
