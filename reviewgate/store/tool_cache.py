"""Keep what the config's reviewers printed, so that the same code is not examined twice."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from reviewgate.model.errors import ReviewgateError
from reviewgate.runners.cache_folder import cache_folder
from reviewgate.store.files import write_atomically

_VERSION = 1
_LIFETIME = 24 * 3600
"""A version manager's shim can start another version without any change that shows in a stamp."""
_MOST_STAMPED = 2000
_SCRATCH = re.compile(r"^[._]\w*cache_*$|\.(?:log|tsbuildinfo|sw[op])$|^\.(?:tmp|DS_Store|claude|idea)$")
"""The names of what tools and editors write for themselves."""


class Output(NamedTuple):
    """What one command printed."""

    status: int
    stdout: bytes
    stderr: bytes


class ToolRun(Struct, frozen=True):
    """One reviewer's run on one state of the code."""

    outputs: list[Output]
    folder: str
    """The root of the files that it ran on, with which its absolute paths start."""
    when: str
    stamps: dict[str, str | None] = {}
    """What it may have read besides the code. None marks a file that the run itself wrote."""


class ToolCache:
    """An entry that cannot be read or written only costs time."""

    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, cache_folder("tools", root)

    def _file(self, key: object) -> Path | None:
        name = sha256(ascii((_VERSION, str(self._root), key)).encode()).hexdigest()
        return self._folder and self._folder / name

    def get(self, key: object, stamps: Mapping[str, str]) -> ToolRun | None:
        with suppress(OSError, msgspec.DecodeError):
            if (file := self._file(key)) and not _is_expired(file):
                run = msgspec.msgpack.decode(file.read_bytes(), type=ToolRun)
                kept = {path: run.stamps.get(path, "") for path in {*stamps, *run.stamps}}
                if all(stamp in (None, stamps.get(path)) for path, stamp in kept.items()):
                    return run
        return None

    def put(self, key: object, run: ToolRun) -> None:
        with suppress(OSError, ReviewgateError, UnicodeError):
            if file := self._file(key):
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(file, [msgspec.msgpack.encode(run)], durable=False)
                for old in filter(_is_expired, file.parent.glob("[!.]*")):
                    old.unlink()


def _is_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > _LIFETIME


def stamps_of(paths: Iterable[Path]) -> dict[str, str]:
    """Sum up the sizes and times of each file or folder that exists."""
    return {
        str(path): sha256(ascii(list(islice(_states(path), _MOST_STAMPED))).encode()).hexdigest()
        for path in paths
        if (path.is_file() or path.is_dir()) and not _SCRATCH.search(path.name)
    }


def _states(path: Path) -> Iterator[tuple[str, int, int]]:
    """Walk a folder breadth first. Installing a package replaces its entry, so packages are not entered."""
    pending = [str(path)]
    if (path / "pyvenv.cfg").exists():
        pending = [str(each) for each in (*path.glob("lib/*/site-packages"), path / "Lib/site-packages")]
    for name in pending:
        with suppress(OSError):
            if not Path(name).is_dir():
                status = Path(name).stat()
                yield name, status.st_size, status.st_mtime_ns
                continue
            packages = bool(re.search(r"(?:node_modules(?:/@[^/]+)?|site-packages)$", name))
            for entry in sorted(os.scandir(name), key=lambda each: each.name):
                folder = entry.is_dir(follow_symlinks=False)
                if _SCRATCH.search(entry.name):
                    continue
                if folder and (not packages or entry.name.startswith("@")):
                    pending.append(entry.path)
                else:
                    status = entry.stat(follow_symlinks=False)
                    yield entry.path, status.st_size, status.st_mtime_ns
