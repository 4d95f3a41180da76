"""What `fix` keeps between runs: reviewed versions, and a copy of everything that it overwrote."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from reviewgate.model.member import Member
from reviewgate.project.project import Project
from reviewgate.store.files import write_atomically
from reviewgate.workflows.fix.edit import SourceFile

_KEPT_SECONDS = 30 * 24 * 3600


class Journal:
    """It lies in the git folder; outside git, in the user's cache."""

    def __init__(self, project: Project) -> None:
        if project.repo:
            self.folder = Path(project.repo.run("rev-parse", "--absolute-git-dir"), "reviewgate", "fix")
        else:
            cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
            self.folder = cache / "reviewgate" / "fix" / _digest(os.fsencode(project.root))

    @cached_property
    def run_folder(self) -> Path:
        """This run's own, made on first use."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("run-%Y%m%dT%H%M%S-"), dir=self.folder))

    def keep(self, path: str, content: bytes) -> Path:
        """Save a file as it was before this run."""
        copy = self.run_folder / "before" / path
        if not copy.exists():
            write_atomically(copy, [content])
        return copy

    def remember(self, members: Sequence[Member], reviewed: SourceFile) -> None:
        """Note the version that these members are about, so that their fixes are never made twice."""
        write_atomically(self._entry(members), [reviewed.encoding.encode(reviewed.content)], durable=False)

    def recall(self, members: Sequence[Member]) -> SourceFile | None:
        try:
            return SourceFile.decode(self._entry(members).read_bytes())
        except OSError:
            return None

    def prune(self) -> None:
        for entry in (*self.folder.glob("run-*"), *self.folder.glob("reviewed/*")):
            with suppress(OSError):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _entry(self, members: Sequence[Member]) -> Path:
        said = sorted(
            msgspec.json.encode(
                [m.path, m.commit, m.rule_id, m.claim, m.line_start, m.column_start, m.raw.get("fixes")],
                order="sorted",
            )
            for m in members
        )
        return self.folder / "reviewed" / _digest(b"\n".join(said))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
