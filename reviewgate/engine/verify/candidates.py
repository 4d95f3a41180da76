"""The roots under which one cited path names a file."""

import posixpath
import re
from collections.abc import Iterator

from reviewgate.engine.verify.paths import Tails, fold, is_absolute, is_inside, undressed
from reviewgate.engine.verify.site import Site, Sites
from reviewgate.model.placement import TOP, Root
from reviewgate.model.snapshot import Snapshot, Tree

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
