"""Where a branch's drops and plans are, and how new ones get there."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from reviewgate.model.errors import ReviewgateError
from reviewgate.store.atomic import draft_in, write_atomically

DROPS = ".claude/review-drops"
NO_COMMIT = "0000000"
"""Stands for the commit in a file's name where there is none yet."""
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".sarif", ".xml", ".rdjson", ".rdjsonl")
_IGNORE = b"# Drops and plans stay local. To share them, delete the next line and commit this file.\n*\n"


def drop_folders(roots: Iterable[Path], branch: str) -> list[Path]:
    """The branch's folder under each root, whether or not it exists. New files go in the first."""
    if not branch or branch.startswith("/") or ".." in branch or "\0" in branch:
        raise ReviewgateError(f"`{branch}` is no branch name", remedy="Pass --branch NAME.")
    return [root / DROPS / branch for root in dict.fromkeys(roots)]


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


def make_folder(folder: Path, ignore: Path | None) -> None:
    """Create a branch's folder, and at `ignore` the file that keeps all drops out of git."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(error, folder) from None
    if ignore:
        write_atomically(ignore, [_IGNORE], durable=False)


def create_file(
    folder: Path, names: Iterable[str], content: bytes, check: Callable[[Path], None] | None = None
) -> Path:
    """Write a file under the first free name: whole or not at all, and never over another.

    `check` sees it on disk before it gets its name, and may raise.
    """
    try:
        with draft_in(folder) as draft:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if check:
                check(draft)
            path = next(folder / name for name in names if claim(draft, folder / name))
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


def remove_unchanged(path: Path, content: bytes) -> str | None:
    """Delete a drop if it still holds `content`. Else say why it stays."""
    # Moving it first takes it away from whoever may replace it between the comparison and the deletion.
    # Its new name is still a drop's, so a kill at this point hides nothing.
    aside = path.with_name(f"absorbed-{os.urandom(4).hex()}{path.suffix}")
    try:
        if path.read_bytes() == content:
            path.rename(aside)
            same = aside.read_bytes() == content
            if same or claim(aside, path):
                aside.unlink(missing_ok=True)
            if same:
                return None
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"cannot be removed: {error.strerror}"
    return "changed while it was merged"
