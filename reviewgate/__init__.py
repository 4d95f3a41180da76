"""One verdict from many code reviewers. The names here are the Python API; see `reviewgate.api`."""

from reviewgate.version import __version__

TYPE_CHECKING = False  # Importing `typing` for this would slow down every push.
if TYPE_CHECKING:
    from reviewgate.api import (
        Options,
        Project,
        Report,
        ReviewgateError,
        check,
        judge,
        load,
        to_sarif_log,
        write,
        write_files,
    )

__all__ = [
    "Options",
    "Project",
    "Report",
    "ReviewgateError",
    "__version__",
    "check",
    "judge",
    "load",
    "to_sarif_log",
    "write",
    "write_files",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reviewgate import api

    return getattr(api, name)
