"""Write and lock files so that a kill or a full disk leaves nothing half done."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewgate.model.errors import ReviewgateError
from reviewgate.runners.process import has_ended

_PREFIX = ".reviewgate-draft-"
_DRAFT = ".git"
"""Git lists and adds no file of this name, so one that a kill leaves behind cannot be committed."""


def write_atomically(path: Path, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """Replace a file in one step. `durable` waits for the disk, which a mere report does not need."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_in(path.parent) as draft:
            with draft.open("wb") as stream:
                stream.writelines(chunks)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            draft.replace(path)
    except OSError as error:
        raise ReviewgateError(
            f"it cannot be written: {error.strerror}",
            remedy="Check the folder, its permissions and the free space.",
            where=str(path),
        ) from None


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield a free path from which a file can be moved into `folder`, and remove drafts of killed runs."""
    for left in folder.glob(f"{_PREFIX}*"):
        if has_ended(left.name.removeprefix(_PREFIX).partition("-")[0]):
            _remove(left)
    holder = folder / f"{_PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
    holder.mkdir()
    try:
        yield holder / _DRAFT
    finally:
        _remove(holder)


def _remove(holder: Path) -> None:
    with suppress(OSError):
        if not holder.is_symlink():
            (holder / _DRAFT).unlink(missing_ok=True)
            holder.rmdir()


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock of this file. `on_wait` is called once if another process has it."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
    except OSError as error:
        raise ReviewgateError(
            f"it cannot be locked: {error.strerror}",
            remedy="Check the folder's permissions and the free space.",
            where=str(path),
        ) from None
    try:
        yield
    finally:
        lock.release()


def read_text(path: Path) -> str:
    """Return the text of another tool's settings, or nothing if there is no such file."""
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
