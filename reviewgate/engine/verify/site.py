"""Which file a cited path means, in the snapshot and when it was reviewed."""

from msgspec import Struct

from reviewgate.engine.verify.paths import is_inside, names_no_single_file, relative_to
from reviewgate.model.snapshot import History, Snapshot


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
