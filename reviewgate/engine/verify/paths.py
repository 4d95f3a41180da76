"""Matches the path that an input gives to a file of the repository."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from reviewgate.model.snapshot import Tree


def relative_to(root: Path, cited: str) -> str:
    """The path tidied, and from the root if it lies under it."""
    path = posixpath.normpath(cited)
    prefix = root.as_posix().rstrip("/") + "/"
    return path.removeprefix(prefix) if path + "/" != prefix else "."


def is_absolute(path: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:/|[a-z+]{2,20}:/", path))


def is_inside(path: str) -> bool:
    """Whether a tidied path can only mean something under the root."""
    return not is_absolute(path) and path.partition("/")[0] not in ("..", "~")


def respellings(root: Path, path: str) -> Iterator[str]:
    """What a path that names no file may mean: it is dressed up as in prose, or starts above the root."""
    link = re.fullmatch(r"\[[^\]]*\]\(([^()]+)\)", path)
    bare = (link[1] if link else path).strip("@*'\"<>()[] ").rstrip(".,;")
    parts = bare.split("/")
    for skip in range(min(len(parts), len(root.parts))):
        if not skip or root.parts[-skip:] == tuple(parts[:skip]):
            rest = posixpath.normpath("/".join(parts[skip:]))
            if rest != path and is_inside(rest):
                yield rest


def names_no_single_file(path: str) -> bool:
    """The root, a pattern, a list, a shortened path or words: their absence as a file proves nothing."""
    name = path.rpartition("/")[2]
    return (
        path == "."
        or (" " in name and "." not in name)
        or bool(re.search(r"[*…]|(?:^|/)\.\.\./|\{[^{}]{0,200},|\.\w{1,8}[,; ]", path))
    )


class Tails:
    """Finds the files that a path may mean when it is not exact."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_tail: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._tree.paths():
            index.setdefault(_fold(path.rpartition("/")[2]), []).append(path)
        return index

    def candidates(self, path: str) -> list[str]:
        """One file if the path is unambiguous."""
        parts = [part for part in path.split("/")[-64:] if part]
        absolute, inside = is_absolute(path), is_inside(path)
        index = self._tails(_fold(parts[-1])) if parts else {}
        for skip in range(len(parts)):
            tail = "/".join(parts[skip:])
            folded = _fold(tail)
            files = index.get(folded, [])
            whole = [file for file in files if _fold(file) == folded]
            bare = skip == len(parts) - 1
            if inside and not skip:  # From a subfolder, a bare name, or in other letter case.
                found = whole or files
            elif bare and not absolute:  # `lib/util.py` is not the `util.py` at the root.
                found = whole if parts[:skip] in (["a"], ["b"]) else []
            elif whole:
                found = whole
            elif absolute:
                # A shorter tail that is a whole path is better evidence than a partial one.
                found = [] if bare or self._has_whole_tail(parts[skip + 1 :]) else files
            else:
                found = files if not inside and set(parts[:skip]) == {".."} else []
            if found:
                return [file for file in found if f"/{file}".endswith(f"/{tail}")] or found
        return []

    def _has_whole_tail(self, parts: list[str]) -> bool:
        return any(self._tree.locate("/".join(parts[skip:])) for skip in range(len(parts) - 1))

    def _tails(self, name: str) -> dict[str, list[str]]:
        if name not in self._by_tail:
            index = self._by_tail[name] = {}
            for file in self._by_name.get(name, ()):
                parts = _fold(file).split("/")
                for skip in range(len(parts)):
                    index.setdefault("/".join(parts[skip:]), []).append(file)
        return self._by_tail[name]


def _fold(path: str) -> str:
    """Windows ignores letter case, and macOS spells accents its own way."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).lower()
