"""Change the files of a run. Each write is atomic, and none overwrites someone else's."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.snapshot import MAX_SOURCE_BYTES
from reviewgate.runners.process import uninterrupted
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.edit import NotFixedError, SourceFile, Splice, apply

Patch = Mapping[str, Sequence[Splice]]
"""One fix: splices of each file's accepted text."""


class File:
    """One file: as the run found it, with the fixes accepted so far, and as it was last written."""

    def __init__(self, path: str, data: bytes, text: SourceFile, modified: float) -> None:
        self.path, self.modified = path, modified
        self.found = self.on_disk = data
        self.original = self.text = text
        self.history: list[frozenset[Splice]] = []

    def with_splices(self, splices: Iterable[Splice] = ()) -> bytes:
        return self.text.encode(apply(self.text.content, splices))


class Workspace:
    def __init__(self, root: Path, journal: Journal) -> None:
        self.root, self._journal = root, journal
        self.files: dict[str, File] = {}

    def open(self, path: str) -> File:
        """Open a plain text file of the repository, or raise `NotFixedError`."""
        if path not in self.files:
            place = self.root / path
            try:
                inside = place.is_relative_to(self.root) and ".git" not in Path(path).parts
                if not (inside and place.resolve() == place and place.is_file()):
                    raise NotFixedError(f"refused: {path} is no plain file of the repository")
                status = place.stat()
                data = place.read_bytes() if status.st_size <= MAX_SOURCE_BYTES else b"\0"
            except OSError as error:
                raise NotFixedError(f"{path} cannot be read: {error.strerror}") from None
            if not (text := SourceFile.decode(data)):
                raise NotFixedError(f"{path} is binary or too large")
            self.files[path] = File(path, data, text, status.st_mtime)
        return self.files[path]

    def accept(self, patches: Sequence[Patch]) -> None:
        for path, splices in join(patches).items():
            file = self.files[path]
            file.text = SourceFile(apply(file.text.content, splices), file.text.encoding)
            file.history.append(frozenset(splices))

    def write(self, patches: Sequence[Patch] = ()) -> None:
        """Make the disk hold the accepted fixes, and these on trial."""
        splices = join(patches)
        for path, file in self.files.items():
            if path in splices or file.history or file.on_disk != file.found:
                self._put(file, file.with_splices(splices.get(path, ())))

    def roll_back(self) -> None:
        """Put every file back as the run found it."""
        errors = []
        with uninterrupted():
            for file in self.files.values():
                try:
                    self._put(file, file.found)
                except ReviewgateError as error:
                    errors.append(error)
        if errors:
            raise errors[0]

    def changed(self) -> dict[str, tuple[bytes, bytes]]:
        """Return each changed file as it was found, and as it is with the accepted fixes."""
        both = {path: (f.found, f.with_splices()) for path, f in sorted(self.files.items()) if f.history}
        return {path: pair for path, pair in both.items() if pair[0] != pair[1]}

    def _put(self, file: File, data: bytes) -> None:
        if data == file.on_disk:
            return
        place, copy = self.root / file.path, self._journal.keep(file.path, file.found)
        try:
            if place.resolve() != place or not place.is_file() or place.read_bytes() != file.on_disk:
                trial = f"It may hold an untested fix: compare it with {copy}. " * (
                    file.on_disk != file.found
                )
                raise ReviewgateError(
                    "something else changed it while `fix` ran, so it is left as it is",
                    remedy=f"{trial}Then run `fix` again.",
                    where=file.path,
                )
            with uninterrupted():
                replace_content(place, data)
                file.on_disk = data
        except OSError as error:
            raise ReviewgateError(
                f"it cannot be written: {error.strerror}",
                remedy="Check the folder's permissions and the free space.",
                where=file.path,
            ) from None


def join(patches: Iterable[Patch]) -> dict[str, list[Splice]]:
    joined: dict[str, list[Splice]] = {}
    for patch in patches:
        for path, splices in patch.items():
            joined.setdefault(path, []).extend(splices)
    return joined


def replace_content(place: Path, data: bytes) -> None:
    """Swap a file's content in one step, keeping its mode, owner and extended attributes."""
    before = place.stat()
    handle, name = tempfile.mkstemp(prefix=".reviewgate-", dir=place.parent)
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(handle)
        written = draft.stat().st_mtime
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(draft, before.st_uid, before.st_gid)
        shutil.copystat(place, draft)
        # Python keeps the bytecode of a file that has its old size and was changed in the same second.
        unnoticed = len(data) == before.st_size and int(written) == int(before.st_mtime)
        os.utime(draft, (written, int(written) + 1 if unnoticed else written))
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
