"""Which file a cited path means, in the snapshot and when it was reviewed."""

from msgspec import Struct

from reviewgate.engine.verify.paths import Tails, is_inside, names_no_single_file, relative_to, respellings
from reviewgate.model.snapshot import History, Snapshot, Tree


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


class Sites:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._tails: dict[Tree, Tails] = {}

    def find(self, cited: str, commit: str | None) -> Site:
        snapshot = self._snapshot
        history = snapshot.history(commit) if commit else None
        path = relative_to(snapshot.root, cited)
        if is_inside(path):
            site = self._exact(path, history)
            if site.now or site.then or site.uncommitted:
                return site
            if snapshot.tree.is_opaque(path):
                return Site(path, doubt="the path is a folder, or leads into a submodule or through a link")
            if cited.startswith("/"):  # Under our own root, so there is nothing to guess.
                return site
        for tree in (history and history.tree, snapshot.tree, snapshot.uncommitted):
            files = self._tails.setdefault(tree, Tails(tree)).candidates(path) if tree else []
            if len(files) > 1:
                return Site(cited, doubt=f"the path could mean any of {len(files)} files")
            if files:
                return self._exact(files[0], history)
        if is_inside(path):
            for other in respellings(snapshot.root, path):
                site = self._exact(other, history)
                if site.now or site.then or site.uncommitted:
                    return site
            if names_no_single_file(path):
                return Site(cited, doubt="the path names no single file")
            return Site(path, history=history)
        return Site(cited, doubt="the path is outside the repository")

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
