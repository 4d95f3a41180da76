"""The spelling of paths, and the files whose paths end alike."""

import posixpath
import re
import unicodedata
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


def undressed(path: str) -> str:
    """The path without what prose puts around it."""
    link = re.fullmatch(r"\[[^\]]*\]\(([^()]+)\)", path)
    return posixpath.normpath((link[1] if link else path).strip("@*'\"<>()[] ").rstrip(".,;"))


def names_no_single_file(path: str) -> bool:
    """The root, a pattern, a list, a shortened path or words: their absence as a file proves nothing."""
    name = path.rpartition("/")[2]
    return (
        path == "."
        or (" " in name and "." not in name)
        or bool(re.search(r"[*…]|(?:^|/)\.\.\./|\{[^{}]{0,200},|\.\w{1,8}[,; ]", path))
    )


class Tails:
    """Finds the files of a tree by the end of their paths."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_tail: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._tree.paths():
            index.setdefault(fold(path.rpartition("/")[2]), []).append(path)
        return index

    def ending_in(self, tail: str) -> list[str]:
        """In any letter case. A file whose whole path is the tail comes first."""
        folded = fold(tail)
        name = folded.rpartition("/")[2]
        if name not in self._by_tail:
            index = self._by_tail[name] = {}
            for file in sorted(self._by_name.get(name, ()), key=lambda each: (each.count("/"), each)):
                parts = fold(file).split("/")
                for skip in range(len(parts)):
                    index.setdefault("/".join(parts[skip:]), []).append(file)
        return self._by_tail[name].get(folded, [])


def fold(path: str) -> str:
    """Windows ignores letter case, and macOS spells accents its own way."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).lower()
