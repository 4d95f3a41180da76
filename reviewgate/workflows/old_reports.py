"""Remove an earlier run's reports when a run fails, so that none passes for its verdict."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from reviewgate.runners.process import interruptible
from reviewgate.writers import OUT_FILES


@contextmanager
def removed_on_failure(folder: str | Path | None, words: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Remove the reports that are there now, on an exception, a signal or a call of what this yields.

    They are not removed sooner, because the run may read one as an input or as its baseline.
    One that `words` name may be the user's only copy, so it is renamed instead.
    """
    paths = [Path(folder, name) for name in OUT_FILES.values()] if folder else []
    old = {path: stamp for path in paths if (stamp := _stamp(path))}

    def remove() -> None:
        named = {os.path.realpath(form) for word in words for form in (word, word.partition("=")[2])}
        for path in (path for path, stamp in old.items() if _stamp(path) == stamp):
            with suppress(OSError):  # The run's own error is the one to tell.
                if os.path.realpath(path) in named:
                    path.replace(f"{path}.old")
                else:
                    path.unlink()

    try:
        with interruptible() if old else nullcontext():
            yield remove
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):  # That is `--help`.
            remove()
        raise


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
