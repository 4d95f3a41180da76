"""Where a branch's drops and plans are, and how new ones get there."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from reviewgate.model.errors import ReviewgateError

DROPS = ".claude/review-drops"
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".sarif", ".xml", ".rdjson", ".rdjsonl")


def drop_folders(roots: Iterable[Path], branch: str) -> list[Path]:
    """The branch's folder under each root, whether or not it exists. New files go in the first."""
    if not branch or branch.startswith("/") or ".." in branch or "\0" in branch:
        raise ReviewgateError(f"`{branch}` is no branch name", remedy="Pass --branch NAME.")
    return [root / DROPS / branch for root in dict.fromkeys(roots)]


def is_plan(path: Path) -> bool:
    return path.name.startswith("_merged-")


def files_in(folders: Iterable[Path]) -> list[Path]:
    """The drops and plans directly in the folders. Subfolders belong to other branches."""
    found = []
    for folder in folders:
        try:
            found += sorted(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            remedy = "Check its permissions."
            raise ReviewgateError(
                f"it cannot be listed: {error.strerror}", remedy=remedy, where=str(folder)
            ) from None
    return [path for path in found if is_review(path.name) and not path.is_dir()]


def is_review(name: str) -> bool:
    """Whether a file of this name in a drop folder is read."""
    return name.lower().endswith(DATA_SUFFIXES) and not name.startswith(".")


def make_folder(root: Path, folder: Path) -> None:
    """Create a branch's folder. Whoever creates the folder of all drops has git ignore it."""
    ignore = root / DROPS / ".gitignore"
    first = not ignore.parent.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if first:
            ignore.write_text("# Drops and plans stay local. To commit them, delete this file.\n*\n")
    except OSError as error:
        raise _unwritable(error, folder) from None


def create_file(
    folder: Path, names: Iterable[str], content: bytes, check: Callable[[Path], None] | None = None
) -> Path:
    """Write a file under the first free name: whole or not at all, and never over another.

    `check` sees it on disk before it gets its name, and may raise.
    """
    draft = folder / f".draft-{os.urandom(6).hex()}.tmp"
    try:
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if check:
                check(draft)
            path = next(folder / name for name in names if claim(draft, folder / name))
        finally:
            draft.unlink(missing_ok=True)
        _sync(folder)
    except OSError as error:
        raise _unwritable(error, folder) from None
    return path


def claim(old: Path, new: Path) -> bool:
    """Give a file a new name, unless that is taken. The old name may remain."""
    try:
        os.link(old, new)
    except FileExistsError:
        return False
    except OSError:  # This file system has no hard links.
        if os.path.lexists(new):
            return False
        old.rename(new)
    return True


def _sync(folder: Path) -> None:
    """Make the new name outlast a power cut. Windows and some network drives cannot."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _unwritable(error: OSError, folder: Path) -> ReviewgateError:
    return ReviewgateError(
        f"nothing can be written there: {error.strerror}",
        remedy="Check the folder, its permissions and the free space.",
        where=str(folder),
    )


def plan_header(path: Path) -> tuple[int | None, str | None]:
    """A plan's `sequence` and `merged_at`, without the cost of parsing it."""
    from reviewgate.decoding.text import decode_text

    try:
        text = decode_text(path.read_bytes(), str(path))
    except (OSError, ReviewgateError):
        return None, None
    sequence = re.search(r"""^sequence: *['"]?(\d{1,18})""", text, re.MULTILINE)
    merged_at = re.search(r"""^merged_at: *['"]?([^'"\r\n]+)""", text, re.MULTILINE)
    return int(sequence[1]) if sequence else None, merged_at[1].strip() if merged_at else None


def newest_plans(files: Iterable[Path]) -> list[Path]:
    """The plans with the highest sequence: one, unless two clones or worktrees each made the next.

    A plan whose sequence cannot be read may be the newest, so it is returned too, and reading it fails.
    """
    sequences = {path: plan_header(path)[0] for path in files if is_plan(path)}
    highest = max(filter(None, sequences.values()), default=None)
    return [path for path, sequence in sequences.items() if sequence in (None, highest)]
