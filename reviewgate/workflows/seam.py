"""The agent that a project has configured."""

from reviewgate.api.project import Project
from reviewgate.services.agent import Agent


def open_agent(project: Project, command: str | None = None, *, cache: bool = True) -> Agent | None:
    """The agent of `--agent`, else the config's. None if there is neither, or it is `none`."""
    command = (command or project.config.agent or "").strip()
    if command in ("", "none"):
        return None
    return Agent(command, project.root, project.config.agent_timeout, cache=cache)
