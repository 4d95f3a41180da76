"""Read files within the size limits."""

from pathlib import Path
from typing import BinaryIO, Literal

from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

MIB = 1 << 20


class LimitError(ReviewgateError):
    """An input is past one of the limits. No other way of reading it is tried."""


def check_size(
    size: int, name: str, limits: Limits, key: Literal["json_mib", "yaml_mib"] = "json_mib"
) -> None:
    """Refuse an input of `size` bytes if it is past the limit named `key`."""
    limit = getattr(limits, key)
    if size > limit * MIB:
        raise LimitError(
            f"it is larger than the limit of {limit:g} MiB",
            remedy=f"Split it, or raise `limits.{key}` in the config.",
            where=name,
        )


def too_deep(where: str, limits: Limits) -> LimitError:
    return LimitError(
        f"it is nested deeper than the limit of {limits.depth} levels",
        remedy="Check that it is a review, or raise `limits.depth` in the config.",
        where=where,
    )


def read_stream(stream: BinaryIO, name: str, limits: Limits) -> bytes:
    """Read all of a stream whose size is not known beforehand, such as stdin."""
    chunks, size = [], 0
    while chunk := stream.read(4 * MIB):
        size += len(chunk)
        check_size(size, name, limits)
        chunks.append(chunk)
    return b"".join(chunks)


def read_limited(path: Path | str, limits: Limits) -> bytes:
    """Return a file's content. A file that is too large is refused without being read."""
    path, name = Path(path), str(path)
    try:
        size = path.stat().st_size
        check_size(size, name, limits, "yaml_mib" if path.suffix in (".yaml", ".yml") else "json_mib")
        with path.open("rb") as stream:
            return stream.read() if size and path.is_file() else read_stream(stream, name, limits)
    except (OSError, ValueError) as error:
        raise ReviewgateError(
            f"it cannot be read: {getattr(error, 'strerror', None) or error}",
            remedy="Check the path and its permissions.",
            where=name,
        ) from None
