"""A lock that the system releases when its holder dies, so none is ever left behind."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reviewgate.model.errors import ReviewgateError


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold the lock of this file. `on_wait` is called once if another process has it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise _refused(error, path) from None
    try:
        if not _take(handle, path):
            on_wait()
            while not _take(handle, path):
                time.sleep(0.05)
        yield
    finally:
        os.close(handle)


def _take(handle: int, path: Path) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise _refused(error, path) from None
    return True


def _refused(error: OSError, path: Path) -> ReviewgateError:
    return ReviewgateError(
        f"it cannot be locked: {error.strerror}",
        remedy="Check the folder's permissions and the free space.",
        where=str(path),
    )
