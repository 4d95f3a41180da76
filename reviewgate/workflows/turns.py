"""Let one process at a time change a repository's plans, or its decisions."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from reviewgate.project.project import Project
from reviewgate.store.files import locked


def turn(
    project: Project, job: str, on_wait: Callable[[], None] = lambda: None
) -> AbstractContextManager[None]:
    """The lock is one for all worktrees, since they see each other's drops."""
    if not project.repo:
        return locked(project.root / f".reviewgate/.{job}.lock", on_wait)
    return locked(project.repo.common_dir / f"reviewgate-{job}.lock", on_wait)
