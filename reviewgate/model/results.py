"""What the workflows hand back, and how they say what they are doing."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from reviewgate.model.decision import Decision
from reviewgate.model.member import Problem
from reviewgate.model.report import Report

Progress = Callable[[str, str | None], None]
"""Called, from any thread, with a step's name and None when it starts, then with its outcome in words."""


def silent(step: str, outcome: str | None) -> None:
    """Show nothing."""


class Captured(Struct, frozen=True, kw_only=True):
    """What `capture` saved. It saves nothing if there are errors."""

    drops: Sequence[Path] = ()
    warnings: Sequence[str] = ()
    gaps: Sequence[Problem] = ()
    """Why the saved drops are incomplete."""
    registries: Sequence[str] = ()
    """The inputs that were left out because they are registries."""
    errors: Sequence[Problem] = ()


class Merged(Struct, frozen=True, kw_only=True):
    """What `merge` judged and wrote."""

    report: Report
    plan: Path
    removed: tuple[str, ...]
    left: tuple[str, ...]
    """Why each drop that is still there stays."""
    passing: tuple[str, ...]
    """The inputs that the next merge will not carry forward."""


class Recorded(Struct, frozen=True):
    """A decision that was added to the file at `path`."""

    decision: Decision
    path: str
    warnings: Sequence[str]


class SetupFile(Struct, frozen=True):
    """A file that `init` or `hook install` wrote, or kept because it exists."""

    path: Path
    written: bool = True
    advice: str | None = None
    """What the user has yet to do with the file."""
    warnings: Sequence[str] = ()


class BranchResult(Struct, frozen=True, kw_only=True):
    """What the hook found for one branch."""

    branch: str
    report: Report | None = None
    """None if the branch has no reviews."""
    own: bool = False
    """Whether any of the reviews was saved for this branch, and did not only come with its commits."""
    age: str = ""
    demand: tuple[str, ...] = ()
    """The command that saves a review, if the config requires one that is missing."""
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> int:
        return (self.report.exit_status if self.report else 0) or int(bool(self.demand))
