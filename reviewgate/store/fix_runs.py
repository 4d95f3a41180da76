"""What `fix` keeps between runs: reviewed versions, and a copy of everything that it overwrote."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from reviewgate.git.repository import Repository
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Member
from reviewgate.store.files import write_atomically

_KEPT_SECONDS = 30 * 24 * 3600
_UNFINISHED = "unfinished.json"
VERSION = 1


class Journal:
    """The files of a project's runs. They lie in the git folder, or outside git in the user's cache."""

    def __init__(self, root: Path, repo: Repository | None) -> None:
        self.state: dict[str, Any] = {"version": VERSION, "written": [], "watched": None}
        if repo:
            self.folder = Path(repo.run("rev-parse", "--absolute-git-dir"), "reviewgate", "fix")
        else:
            from platformdirs import user_cache_path

            cache = user_cache_path("reviewgate", appauthor=False).expanduser()
            self.folder = cache / "fix" / _digest(os.fsencode(root))

    @cached_property
    def run_folder(self) -> Path:
        """The folder of this run, which is made on first use."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("run-%Y%m%dT%H%M%S-"), dir=self.folder))

    def keep(self, path: str, content: bytes | None) -> Path:
        """Save a file as it was before this run. None stands for one that the run creates."""
        copy = self.run_folder / "before" / path
        if path not in self.state["written"]:
            if content is not None:
                write_atomically(copy, [content])
            self.note(written=[*self.state["written"], path])
        return copy

    def note(self, **facts: object) -> None:
        """Record what it takes to undo this run, before the step that a kill would leave half done."""
        self.state |= facts
        write_atomically(self.run_folder / _UNFINISHED, [json.dumps(self.state).encode()])

    def finish(self) -> None:
        if "run_folder" in vars(self):
            (self.run_folder / _UNFINISHED).unlink(missing_ok=True)

    def unfinished(self) -> Path | None:
        """Return the record of a run that is still at work, or was killed."""
        return min(self.folder.glob(f"run-*/{_UNFINISHED}"), default=None)

    def resume(self, record: Path) -> None:
        """Take a killed run's folder and state as this one's."""
        with suppress(ValueError, OSError, AttributeError):
            if (state := json.loads(record.read_bytes())).get("version") == VERSION:
                self.run_folder, self.state = record.parent, state
                return
        raise ReviewgateError(
            "this record of a killed run of `fix` is damaged, or from a newer version",
            remedy="Your files are in `before` and `checkout` beside it. Copy them back, and delete it.",
            where=str(record),
        )

    def remember(self, members: Sequence[Member], reviewed: bytes) -> None:
        """Note the version that these members are about, so that their fixes are never made twice."""
        write_atomically(self._entry(members), [reviewed], durable=False)

    def recall(self, members: Sequence[Member]) -> bytes | None:
        try:
            return self._entry(members).read_bytes()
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
