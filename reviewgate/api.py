"""The public names. The command line calls the same workflows."""

import os
from collections.abc import Sequence

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Report
from reviewgate.project.judge import judge
from reviewgate.project.load import load
from reviewgate.project.project import Options, Project
from reviewgate.workflows import check as _workflow
from reviewgate.workflows.check import to_sarif_log, write, write_files

__all__ = [
    "Options",
    "Project",
    "Report",
    "ReviewgateError",
    "check",
    "judge",
    "load",
    "to_sarif_log",
    "write",
    "write_files",
]


def check(
    inputs: Sequence[object] = (), *, path: str | os.PathLike[str] = ".", options: Options | None = None
) -> Report:
    """Load and judge in one call, as `reviewgate check` does in the folder `path`."""
    if isinstance(inputs, str) or not isinstance(inputs, Sequence):
        inputs = [inputs]
    with Project(path, options) as project:
        return _workflow.check(project, inputs)
