"""Find the files that a cited path may mean, in the snapshot and when it was reviewed."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from reviewgate.decoding.text import is_garbled
from reviewgate.model.placement import TOP, Root
from reviewgate.model.snapshot import History, Snapshot, Tree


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
    """The absence of the root, a pattern, a list, words, or a shortened or garbled path proves nothing."""
    name = path.rpartition("/")[2]
    return (
        path == "."
        or is_garbled(path)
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


class Site(Struct, frozen=True):
    """A cited file's names."""

    path: str
    """The best name for it."""
    now: str | None = None
    then: str | None = None
    history: History | None = None
    uncommitted: str | None = None
    """Its name in the working tree, if that is to be consulted."""
    doubt: str | None = None
    """Why the file's absence proves nothing."""

    @property
    def is_known(self) -> bool:
        """Whether there is such a file, or was when it was reviewed."""
        return bool(self.now or self.then or self.uncommitted)


class Sites:
    """The sites of paths that are given from the repository's root."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._known: dict[tuple[str, str | None], Site] = {}

    def at(self, path: str, commit: str | None) -> Site:
        """The file may be absent."""
        if (path, commit) not in self._known:
            site = self._exact(path, self._snapshot.history(commit) if commit else None)
            if not site.is_known and self._snapshot.tree.is_opaque(path):
                site = Site(path, doubt="the path is a folder, or leads into a submodule or through a link")
            self._known[path, commit] = site
        return self._known[path, commit]

    def as_written(self, cited: str, commit: str | None) -> Site:
        """With no search for another root."""
        path = relative_to(self._snapshot.root, cited)
        if not is_inside(path):
            return Site(cited, doubt="the path is outside the repository")
        site = self.at(path, commit)
        if not (site.is_known or site.doubt) and names_no_single_file(path):
            return Site(cited, doubt="the path names no single file")
        return site

    def _exact(self, path: str, history: History | None) -> Site:
        snapshot = self._snapshot
        now = snapshot.tree.locate(path)
        then = history.tree.locate(path) if history else None
        if history and now is None:
            now = history.renamed(then or path)
        if history and now and then is None:  # The reviewer saw a rename that was not yet committed.
            then = history.touched().get(now)
        disk = snapshot.uncommitted.locate(now or path) if snapshot.uncommitted else None
        return Site(now or then or path, now, then, history, disk)


MOST_NAMESAKES = 50
"""With more files than this that end alike, the end of a path says nothing."""
_LONGEST_TAIL = 64
_INSTALLED = (
    r"(?:^|/)(?:node_modules|(?:site|dist)-packages|\.cargo|\.rustup|\.m2|\.gradle|\.nuget|pkg/mod|gems)/"
    r"|^/(?:usr/(?:local/)?)?(?:lib|lib64|include|share)/|/lib/python\d"
)


class Candidates:
    def __init__(self, snapshot: Snapshot, sites: Sites) -> None:
        self._snapshot, self._sites = snapshot, sites
        self._tails: dict[Tree, Tails] = {}

    def under(self, root: Root, path: str, commit: str | None) -> Site | None:
        """The file that the path names under that root, if there is one."""
        if not path.startswith(root.prefix) or not is_inside(rest := path.removeprefix(root.prefix)):
            return None
        site = self._sites.at(posixpath.normpath(posixpath.join(root.folder, rest)), commit)
        return site if site.is_known or (site.doubt and root == TOP) else None

    def of(self, path: str, commit: str | None, folders: list[str]) -> dict[Root, Site]:
        """`path` is tidied. `folders` are tried by name, since no tree lists ignored files or links."""
        history = self._snapshot.history(commit) if commit else None
        listed = [self._snapshot.tree, *([history.tree] if history else [])]
        unlisted = [self._snapshot.uncommitted] if self._snapshot.uncommitted else []
        for spelling in dict.fromkeys((path, undressed(path))):
            for trees in (listed, unlisted):
                if found := self._search(spelling, commit, folders, trees):
                    return found
        return {}

    def _search(
        self, path: str, commit: str | None, folders: list[str], trees: list[Tree]
    ) -> dict[Root, Site]:
        found: dict[Root, Site] = {}
        parts, matched = path.split("/"), False
        for skip in range(max(len(parts) - _LONGEST_TAIL, 0), len(parts)):
            prefix, tail = "".join(f"{part}/" for part in parts[:skip]), "/".join(parts[skip:])
            if re.search(_INSTALLED, prefix):
                break
            if not (parts[skip] and is_inside(tail)):
                continue
            # Only a mount point or a step upwards can stand for a subfolder: `lib/` is not `src/`.
            anywhere = not prefix or is_absolute(path) or set(parts[:skip]) <= {"..", "a", "b"}
            # Once two folders and a name match from the top, a shorter one is not sought in every subfolder.
            listed = [] if matched else trees
            for folder in folders if anywhere else [""]:
                if site := self.under(Root(prefix, folder), path, commit):
                    found.setdefault(_shortest(prefix, folder), site)
            for folder, file in self._ending_in(tail, listed, every=not prefix):
                if anywhere or not folder:
                    found.setdefault(_shortest(prefix, folder), self._sites.at(file, commit))
            matched |= tail.count("/") > 1 and Root(prefix, "") in found
            if found and not is_absolute(path):
                break
        return found

    def _ending_in(self, tail: str, trees: list[Tree], *, every: bool) -> Iterator[tuple[str, str]]:
        """Folders and files. Of very many, only enough to show that they are many, or the one at the top."""
        for tree in trees:
            files = self._tails.setdefault(tree, Tails(tree)).ending_in(tail)
            if len(files) > MOST_NAMESAKES:
                files = (
                    files[: MOST_NAMESAKES + 1] if every else [f for f in files[:1] if fold(f) == fold(tail)]
                )
            for file in [file for file in files if f"/{file}".endswith(f"/{tail}")] or files:
                yield "/".join(file.split("/")[: -tail.count("/") - 1]), file


def _shortest(prefix: str, folder: str) -> Root:
    """That `/ci/src/` stands for `src` is the same as that `/ci/` stands for the top."""
    theirs, ours = prefix.split("/")[:-1], folder.split("/") if folder else []
    while theirs and ours and fold(theirs[-1]) == fold(ours[-1]):
        del theirs[-1], ours[-1]
    return Root("".join(f"{part}/" for part in theirs), "/".join(ours))
