"""One cited file in each state that a reviewer may have seen."""

from functools import cached_property

from reviewgate.engine.verify.search import Finder
from reviewgate.engine.verify.site import Site
from reviewgate.engine.verify.text import Text, decode
from reviewgate.engine.verify.trail import Trail
from reviewgate.model.snapshot import Snapshot


class Versions:
    """Each is read when first needed. Equal content gives the same object, so `is` tells unchanged."""

    def __init__(self, site: Site, snapshot: Snapshot) -> None:
        self._site = site
        self._snapshot = snapshot
        self._by_content: dict[bytes | None, Finder | None] = {}
        found = self._open(snapshot.tree.read(site.now)) if site.now else None
        self.unreadable = site.now is not None and found is None
        self.now = found or Finder(Text(""))

    @property
    def stored(self) -> str:
        """The stored text without white space, which for a notebook is more than its cells."""
        found = decode(self._snapshot.tree.read(self._site.path))
        return found.joined if found else ""

    @cached_property
    def then(self) -> Finder | None:
        """At the reviewed commit."""
        history, path = self._site.history, self._site.then
        if history is None or path is None:
            return None
        return self.now if history.tree is self._snapshot.tree else self._open(history.tree.read(path))

    @cached_property
    def dirty(self) -> Finder | None:
        """In the working tree, if it differs there and is to be consulted."""
        tree, path = self._snapshot.uncommitted, self._site.uncommitted
        found = self._open(tree.read(path)) if tree and path else None
        if found is None or found is self.now or found.text.keys == self.now.text.keys:
            return None
        return found

    @cached_property
    def between(self) -> list[Finder]:
        """In the commits since the review, one of which may hold what was uncommitted at the time."""
        history = self._site.history
        contents = history.versions(self._site.path) if history else ()
        return [found for found in map(self._open, contents) if found]

    @cached_property
    def since_review(self) -> Trail | None:
        """None if nothing changed, or nothing is known."""
        return Trail(self.then, self.now) if self.then and self.then is not self.now else None

    @cached_property
    def from_dirty(self) -> Trail | None:
        return Trail(self.dirty, self.now) if self.dirty else None

    @cached_property
    def to_dirty(self) -> Trail | None:
        return Trail(self.then, self.dirty) if self.then and self.dirty else None

    def _open(self, content: bytes | None) -> Finder | None:
        if content not in self._by_content:
            text = decode(content, self._site.path)
            self._by_content[content] = Finder(text) if text else None
        return self._by_content[content]
