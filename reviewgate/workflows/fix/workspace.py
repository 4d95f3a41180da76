"""Change the files of a run. Each write is atomic, and none overwrites someone else's."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reviewgate.decoding.text import decode
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.snapshot import MAX_SOURCE_BYTES
from reviewgate.runners.process import uninterrupted
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.edit import NotFixedError, RefusedError, SourceFile, Splice, apply

Patch = Mapping[str, Sequence[Splice]]
"""One fix: splices of each file's accepted text."""

_PROTECTED = (
    r"(?i)(?:^|/)(?:\.reviewgate|\.claude/review-drops|\.github/(?:workflows|actions)|\.(?:gitea|forgejo)/workflows"
    r"|\.gitlab/ci|\.circleci|\.buildkite|\.woodpecker|\.ci|\.husky|\.githooks)/"
    r"|(?:^|/)(?:[^/]*\.gitlab-ci\.ya?ml|Jenkinsfile[^/]*|review-registry\.json"
    r"|\.?(?:travis|drone|woodpecker|appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|pre-commit-config"
    r"|lefthook(?:-local)?)\.ya?ml)$|^(?-i:REVIEW\.md)$|(?:^|/)(?-i:CLAUDE|AGENTS)\.md$"
)
"""The files of the gate, of hook managers and of CI. A fix could use them to switch a check off."""


class File:
    """One file: as the run found it, with the fixes accepted so far, and as it was last written."""

    def __init__(self, path: str, data: bytes | None, text: SourceFile, modified: float) -> None:
        self.path, self.modified = path, modified
        self.found = self.on_disk = data
        """None stands for a file that is not there."""
        self.executable = False
        """This is set only for a new file."""
        self.original = self.text = text
        self.history: list[frozenset[Splice]] = []

    def with_splices(self, splices: Iterable[Splice] = ()) -> bytes:
        return self.text.encode(apply(self.text.content, splices))

    @property
    def accepted(self) -> bytes | None:
        """The content with the fixes so far."""
        return self.with_splices() if self.history else self.found


class Workspace:
    """`inputs` are the reviews and the config that the run was given, which no fix may edit either."""

    def __init__(self, root: Path, journal: Journal, inputs: Collection[str] = ()) -> None:
        self.root, self._journal, self._inputs = root, journal, inputs
        self._made: list[Path] = []
        self.files: dict[str, File] = {}

    def open(self, path: str, *, create: bool = False) -> File:
        """Open a plain text file of the repository, or raise `NotFixedError`. `create` allows a new one."""
        if path not in self.files:
            place = self.root / path
            if self.is_protected(path):
                raise RefusedError(f"{path} belongs to the gate or to CI")
            try:
                inside = place.is_relative_to(self.root) and ".git" not in Path(path.lower()).parts
                inside = inside and place.resolve() == place
                if create and inside and not os.path.lexists(place):
                    self.files[path] = File(path, None, SourceFile("", decode(b"")), 0)
                    return self.files[path]
                if not (inside and place.is_file()):
                    raise NotFixedError(f"refused: {path} is no plain file of the repository")
                status = place.stat()
                data = place.read_bytes() if status.st_size <= MAX_SOURCE_BYTES else b"\0"
            except OSError as error:
                raise NotFixedError(f"{path} cannot be read: {error.strerror}") from None
            if not (text := SourceFile.decode(data)):
                raise NotFixedError(f"{path} is binary or too large")
            self.files[path] = File(path, data, text, status.st_mtime)
        return self.files[path]

    def is_protected(self, path: str) -> bool:
        return bool(re.search(_PROTECTED, path)) or path in self._inputs

    def accept(self, patches: Sequence[Patch]) -> None:
        for path, splices in join(patches).items():
            file = self.files[path]
            file.text = SourceFile(apply(file.text.content, splices), file.text.encoding)
            file.history.append(frozenset(splices))

    def write(self, patches: Sequence[Patch] = ()) -> None:
        """Make the disk hold the accepted fixes, and these on trial."""
        splices = join(patches)
        for path, file in self.files.items():
            self._put(file, file.with_splices(splices[path]) if path in splices else file.accepted)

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

    def changed(self) -> dict[str, tuple[bytes | None, bytes]]:
        """Return each changed file as it was found, and as it is with the accepted fixes."""
        both = {path: (f.found, f.with_splices()) for path, f in sorted(self.files.items()) if f.history}
        return {path: pair for path, pair in both.items() if pair[0] != pair[1]}

    def _put(self, file: File, data: bytes | None) -> None:
        if data == file.on_disk:
            return
        place, copy = self.root / file.path, self._journal.keep(file.path, file.found)
        try:
            if place.resolve() != place or content_of(place) != file.on_disk:
                trial = f"It may hold an untested fix: compare it with {copy}. " * (
                    file.on_disk != file.found
                )
                raise ReviewgateError(
                    "something else changed it while `fix` ran, so it is left as it is",
                    remedy=f"{trial}Then run `fix` again.",
                    where=file.path,
                )
            with uninterrupted():
                self._made += [folder for folder in reversed(place.parents) if not folder.exists()]
                put_content(place, data, executable=file.executable)
                for folder in reversed(self._made) if data is None else ():
                    with suppress(OSError):
                        folder.rmdir()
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


def content_of(place: Path) -> bytes | None:
    return place.read_bytes() if place.is_file() else None


def put_content(place: Path, data: bytes | None, *, executable: bool = False) -> None:
    """Replace or create a file, or with None remove it."""
    if data is None:
        place.unlink(missing_ok=True)
        return
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.touch(0o777 if executable else 0o666)
    replace_content(place, data)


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
