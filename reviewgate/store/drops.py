"""Find, create and remove the files of a branch's drops and plans."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from reviewgate.model.errors import ReviewgateError
from reviewgate.store.files import draft_in, write_atomically

# The hook imports this module on every push, and most pushes have no stamp to read.
if TYPE_CHECKING:
    from reviewgate.git.lineage import Stamp

DROPS = ".claude/review-drops"
NO_COMMIT = "0000000"
"""Stands for the commit in a file's name where there is none yet."""
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".sarif", ".xml", ".rdjson", ".rdjsonl")
PROSE_SUFFIXES = (".md", ".markdown", ".txt")
_VALUE = r"""[\\"']*\s*:[\s\\"']*([0-9a-fA-F]{7,64})\b"""
_COMMIT = f"(?:head_sha|head_short|merged_from_head|revisionId){_VALUE}"
_SEEN = f"seen{_VALUE}"
_STAMP_BYTES = 2**20
"""How much of each end of a file is searched for its stamp."""
_IGNORE = b"# Drops and plans stay local. To share them, delete the next line and commit this file.\n*\n"


def drop_folder(root: Path, branch: str) -> Path:
    """Return the branch's folder under a root, whether or not it exists."""
    if not branch or branch.startswith("/") or ".." in branch or "\0" in branch:
        raise ReviewgateError(f"`{branch}` is no branch name", remedy="Pass --branch NAME.")
    return root / DROPS / branch


def saved_files(roots: Iterable[Path], folders: Collection[str]) -> "dict[Path, Stamp]":
    """Find every branch's drops, plans and prose, under the worktrees' roots and these subfolders."""
    found = {}
    for root in dict.fromkeys(roots):
        for folder in ("", *sorted({*folders, *_names_in(root)})):
            # There may be many thousands of folders, and Path is slow.
            if not os.path.isdir(f"{root}/{folder}/{DROPS}"):  # noqa: PTH112
                continue
            if folder and os.path.lexists(root / folder / ".git"):  # It is another checkout.
                continue
            # Drops that are committed in a subfolder may be samples, so they apply only by their commits.
            named = not folder or f"{folder}/{DROPS}" not in folders
            for branch, path in _files(root / folder / DROPS, ""):
                found[path] = _stamp(path, branch if named else "")
    return found


def _names_in(root: Path) -> list[str]:
    """A folder at the top is searched even if git tracks nothing in it."""
    try:
        return [each.name for each in root.iterdir() if not each.is_symlink()]
    except OSError:  # A worktree may have been deleted by hand.
        return []


def _files(folder: Path, branch: str) -> Iterator[tuple[str, Path]]:
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        cause = f"it cannot be listed: {error.strerror}"
        raise ReviewgateError(cause, remedy="Check its permissions.", where=str(folder)) from None
    for path in paths:
        if path.is_dir():
            if not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
                yield from _files(path, f"{branch}/{path.name}".lstrip("/"))
        elif is_review(path.name):
            yield branch, path


def _stamp(path: Path, branch: str) -> "Stamp":
    """A file that cannot be read has no commits, so it applies by its folder alone."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                status, start = os.fstat(file.fileno()), file.read(_STAMP_BYTES)
                file.seek(max(len(start), status.st_size - _STAMP_BYTES))
                return stamp_of(start + file.read(), branch, int(status.st_mtime))
    return stamp_of(b"", branch, None)


def stamp_of(content: bytes, branch: str, written: int | None) -> "Stamp":
    from reviewgate.decoding.text import decode
    from reviewgate.git.lineage import Stamp

    text = decode(content).text
    commits, seen = (tuple(dict.fromkeys(re.findall(each, text))) for each in (_COMMIT, _SEEN))
    return Stamp(branch, written, commits, seen, text)


def is_review(name: str) -> bool:
    """Whether a file of this name in a drop folder is read."""
    return name.lower().endswith((*DATA_SUFFIXES, *PROSE_SUFFIXES)) and not name.startswith(".")


def need_not_be_review(name: str) -> bool:
    """Whether a file of this name in a drop folder is left out if it turns out to be no review."""
    return bool(re.fullmatch(r"(?i)(?:readme|notes?|todo|plan)\.(?:md|markdown)|.*\.txt", name))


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
