"""Write a file so that a kill or a full disk leaves the old content or the new, never a part."""

import os
from collections.abc import Iterable
from pathlib import Path

from reviewgate.model.errors import ReviewgateError


def write_atomically(path: Path, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """`durable` waits for the disk, which a report that can be made again does not need."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.writelines(chunks)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ReviewgateError(
            f"it cannot be written: {error.strerror}",
            remedy="Check the folder, its permissions and the free space.",
            where=str(path),
        ) from None
