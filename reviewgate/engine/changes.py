"""Establish whether code changed between two reviews, in a way that the judged code shares.

A change counts only if a formatter or a comment cannot explain it. It must also be in the judged code, since
what the later review saw may be uncommitted, left out of this push, or reverted.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache

from msgspec.structs import replace

from reviewgate.engine.edits import (
    NEAR,
    PRINT,
    differ,
    function_lines,
    halfway,
    restores,
    surrounding_lines,
    undone_edits,
)
from reviewgate.engine.verify.search import Finder, nearest
from reviewgate.engine.verify.text import Text, decode, words
from reviewgate.engine.verify.tokens import is_prose, same_language
from reviewgate.model.member import Source
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import OWN_FOLDERS, History, Snapshot, Tree
from reviewgate.sarif.access import extra_of

_KEYWORDS = {"if", "for", "while", "catch", "return", "await", "function", "const", "self", "this", "null"}


class Changes:
    """Compares what an earlier review saw, what a later one saw, and what is judged."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read = lru_cache(256)(lambda tree, path: tree.read(path))
        self._open = lru_cache(16)(_open)
        self._anywhere = cache(self._changed_anywhere)
        self._undone = cache(self._is_undone)
        self._undone_files = cache(
            lambda before, after: [path for path in _code_files(after) if self._undone(before, after, path)]
        )

    def in_file(self, entry: Entry, review: Source) -> bool:
        """Whether the later review saw any change to the entry's file."""
        versions = self._versions(entry, review)
        if versions is None:
            return False
        before, after, now = versions
        if before == after or entry.place.status == "stale":
            return before != after
        if after is None or before == now or after == self._at_head_of(entry):
            return False
        old, new = (self._open(content, entry.place.path) for content in (before, after))
        code = entry.place.code
        return not (code and old and new and old.quote(code) and not new.quote(code))

    def near(
        self, entry: Entry, review: Source, neighbours: Iterable[Entry] = (), *, own: bool = False
    ) -> bool:
        """Whether the later review saw code change in the entry's function, or within 20 lines of it.

        An edit that was undone spoils that, unless it is nearer to one of the `neighbours`, which counts.
        With `own`, no edit that is nearer to a neighbour will do.
        """
        member, place = entry.member, entry.place
        versions = self._versions(entry, review)
        if versions is None:
            # Where the later commit is not in this clone, the judged code has to show the change by itself.
            other = review.commit and (review.seen or review.commit != member.source.commit)
            return bool(other and place.status == "stale" and not place.rivals and not self._seen_by(review))
        old, new, now = (self._open(content, place.path) for content in versions)
        if place.removed_at and not old:  # The change had deleted the file.
            return bool(new and now)
        quote = _own_quote(entry)
        lines = _lines_in(old, entry) if old else None
        if place.status == "stale" and quote and (new is None or not new.holds(quote)):
            return versions[1] is None or new is not None
        if not (old and lines) or versions[0] == versions[1] or versions[1] == self._at_head_of(entry):
            return False
        if place.status == "stale":
            return versions[1] is None or bool(
                new and differ(old, new, now or new, *surrounding_lines(old.text, *lines))
            )
        if not (new and now) or (place.code and old.quote(place.code) and not new.holds(place.code)):
            return False
        # Code that moved to another file has new neighbours, which say nothing about it.
        moved = self._reviewed_path(entry) not in (place.path, place.renamed_from)
        if moved and (seen := self._seen_by(review)) and not seen.tree.locate(place.path or ""):
            moved = self.undone(member.source, review, place.moved_from)  # It moved after that review.
        first, last = lines if moved else surrounding_lines(old.text, *lines)
        changed = differ(old, new, now, first, last, margin=not moved)
        if changed and not own:
            return True
        if not changed and versions[1] == versions[2]:  # Nothing was undone.
            return False
        others = [at for each in (() if moved else neighbours) if (at := _lines_in(old, each))]
        first = max([first, *(halfway(old.text, at[1], lines[0]) for at in others if at[1] < lines[0])])
        last = min([last, *(halfway(old.text, lines[1], at[0]) for at in others if at[0] > lines[1])])
        return differ(old, new, now, first, last) if others else changed

    def anywhere(self, old: Source, review: Source) -> bool:
        """Whether the later review saw code change in any file."""
        before, after = self._seen_by(old), self._seen_by(review)
        return bool(before and after and self._anywhere(before, after))

    def undone(self, old: Source, review: Source, path: str | None = None) -> bool:
        """Whether a change that the later review saw, to this file or to any, is not in the judged code."""
        before, after = self._seen_by(old), self._seen_by(review)
        if not (before and after) or before is after:
            return False
        return self._undone(before, after, path) if path else bool(self._undone_files(before, after))

    def taken_back(self, entry: Entry, commit: str, precedes: Callable[[str, str], bool]) -> bool:
        """Whether the judged code has undone an edit that `commit` had made since the entry's review.

        If that commit does not build on the reviewed one, the two also differ in work that is no fix, as in
        a stack. Only the edits near the entry then count. Otherwise, such an edit rules out unrelated ones.
        """
        entry = _as_written(entry)
        member, place, after = entry.member, entry.place, self._snapshot.history(commit)
        before = self._seen_by(member.source) or self._reviewed(entry)
        if not (before and after) or before is after:
            return False
        undone = self._undone_files(before, after)
        if place.path:
            judged = self._read(self._snapshot.tree, place.path)
            contents = (*(self._in(each, entry) for each in (before, after)), judged)
            old, new, now = (self._open(content, place.path) for content in contents)
            if old and new and now and (lines := _lines_in(old, entry)):
                near = list(undone_edits(old, new, now, *surrounding_lines(old.text, *lines), margin=True))
                if all(map(any, near)):
                    return True
                if all(near):
                    undone = [path for path in undone if self._may_fix(path, before, after, old.text, lines)]
        return bool(undone) and precedes(member.source.commit or before.commit, commit)

    def came_back(self, entry: Entry, commits: Iterable[str]) -> str | None:
        """The first of these commits to have changed code that is now as the entry's review saw it.

        That code is the entry's lines, its function as far as the line after them, or all of its function.
        """
        entry = _as_written(entry)
        before, path = self._reviewed(entry), entry.place.path
        if not (before and path and entry.place.located):
            return None
        seen = self._in(before, entry) or b""
        old, now = self._open(seen, path), self._open(self._read(self._snapshot.tree, path), path)
        if not (old and now and (lines := _lines_in(old, entry))):
            return None
        (first, last), known = lines, set(seen.splitlines())
        start, end = function_lines(old.text, first) or (first - NEAR, last + NEAR)
        below = next(iter(old.text.filled_between(last + 1, len(old.text.lines), 1)), last)
        spans = (lines, (start, below if below <= end else last), (start, max(end, last)))
        back = [span for span in spans if not differ(old, now, now, *span)]
        own = set(old.text.keys[first - 1 : last])
        for commit in commits if back else ():
            rows = (self._in(self._snapshot.history(commit), entry) or b"").splitlines()
            kept = (each for each in rows if each in known or not re.match(PRINT.encode(), each))
            if new := self._open(b"\n".join(kept), path):
                # What was appended to a line shows only where it meets the next.
                grown = [(first, below)] * (set(new.text.keys) & own < own <= set(now.text.keys))
                if any(differ(old, new, new, *span) for span in (*back, *grown)):
                    return commit
        return None

    def _may_fix(
        self, path: str, before: History, after: History, text: Text, lines: tuple[int, int]
    ) -> bool:
        """Whether the edit of a file may be part of the fix for these lines, beside an edit near them."""
        old, new = (self._read(each.tree, path) for each in (before, after))
        forks = [self._snapshot.fork(each.commit) for each in (before, after)]
        if [self._read(fork.tree, path) for fork in forks if fork] == [old, new]:  # The main branch made it.
            return False
        if path == text.path or not same_language(path, text.path):
            return True
        code, function = "\n".join(text.lines[lines[0] - 1 : lines[1]]), function_lines(text, lines[0])
        header = " ".join(text.lines[max(0, function[0] - 2) : function[0]]) if function else ""
        called = set(re.findall(r"(\w+)\s*(?:\(|= *(?:async|function|\())", f"{header}\n{code}")) - _KEYWORDS
        used = {word for word in words(code) if len(word) > 3 or word.isupper()} - _KEYWORDS
        was, became = (set((each or b"").decode(errors="replace").splitlines()) for each in (old, new))
        everywhere, edited = (words(" ".join(each)) for each in (was | became, was ^ became))
        return not (function and called and called.isdisjoint(everywhere) and used.isdisjoint(edited))

    def is_written(self, pattern: str, entry: Entry, stems: Collection[str]) -> bool:
        """Whether the judged code matches the pattern, in the entry's file or in one of these names."""
        tree = self._snapshot.tree
        paths = {entry.place.path, *(path for stem in stems for path in self._by_stem.get(stem, ()))}
        contents = (self._read(tree, path) or b"" for path in paths if path and tree.locate(path))
        return any(re.search(pattern, content.decode(errors="replace")) for content in contents)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._snapshot.tree.paths():
            found.setdefault(path.rpartition("/")[2].partition(".")[0], []).append(path)
        return found

    def _is_undone(self, before: History, after: History, path: str) -> bool:
        old, new, now = (self._read(tree, path) for tree in (before.tree, after.tree, self._snapshot.tree))
        if new in (old, now) or old == now:
            return bool(old == now != new)
        first, second, third = (self._open(content, path) for content in (old, new, now))
        return bool(first and second and third and restores(first, second, third))

    def _changed_anywhere(self, before: History, after: History) -> bool:
        for path in _code_files(before):
            old_path = before.touched().get(path, path)
            if old_path is None or self._snapshot.tree.locate(path) is None:  # It was added or deleted.
                if bool(after.tree.locate(path)) != bool(before.tree.locate(path)):
                    return True
                continue
            seen = self._read(after.tree, path) or self._read(after.tree, old_path)
            contents = self._read(before.tree, old_path), seen, self._read(self._snapshot.tree, path)
            if contents[0] not in contents[1:]:
                old, new, now = (self._open(content, path) for content in contents)
                if old and new and now and differ(old, new, now, 1, len(old.text.lines)):
                    return True
        return False

    def _seen_by(self, source: Source) -> History | None:
        """The code that a run saw, with what was uncommitted then if this clone has that."""
        commits = filter(None, (source.seen, source.commit))
        return next(filter(None, map(self._snapshot.history, commits)), None)

    def _reviewed(self, entry: Entry) -> History | None:
        return self._snapshot.history(entry.member.commit) if entry.member.commit else None

    def _reviewed_path(self, entry: Entry) -> str | None:
        return entry.place.moved_from or entry.place.renamed_from or entry.place.path

    def _at_head_of(self, entry: Entry) -> bytes | bool | None:
        """A later drop that names only HEAD says nothing about the edits on top of it, which this one saw."""
        commit = entry.member.source.commit
        head = self._snapshot.history(commit) if commit and commit != entry.member.commit else None
        return bool(head) and self._in(head, entry)

    def _versions(
        self, entry: Entry, review: Source
    ) -> tuple[bytes | None, bytes | None, bytes | None] | None:
        """The entry's file as it was reviewed, as `review` saw it, and as it is judged."""
        place, before, after = entry.place, self._reviewed(entry), self._seen_by(review)
        if not (place.path and after) or place.rivals or not (before or place.status == "stale"):
            return None
        old = self._read(before.tree, self._reviewed_path(entry)) if before else b""
        return old, self._in(after, entry), self._read(self._snapshot.tree, place.path)

    def _in(self, history: History | None, entry: Entry) -> bytes | None:
        """The entry's file under whichever name it had then, since a rename alone is no change."""
        assert history and entry.place.path
        tree: Tree = history.tree
        names = (entry.place.path, self._reviewed_path(entry))
        name = next((each for each in names if each and tree.locate(each)), None)
        content: bytes | None = self._read(tree, name or history.touched().get(entry.place.path) or "")
        return content


def _open(content: bytes | None, path: str) -> Finder | None:
    text = decode(content, path)
    return Finder(text) if text else None


def _code_files(history: History) -> Iterator[str]:
    """The files that were added, changed or deleted since, less prose and our own."""
    paths = (*history.touched(), *history.deleted())
    return (path for path in paths if not (is_prose(path) or path.startswith(OWN_FOLDERS)))


def _as_written(entry: Entry) -> Entry:
    """A host moves a comment to the lines and the commit of each push. Its code finds the first place."""
    member, opened = entry.member, extra_of(entry.member.raw).get("opened_on")
    if not isinstance(opened, str) or opened == member.commit:
        return entry
    quote = member.quote or entry.place.code
    return replace(entry, member=replace(member, commit=opened, quote=quote, quote_is_own=True))


def _own_quote(entry: Entry) -> str | None:
    """The code that the reviewer chose to quote, or the code that a misquote means."""
    member, meant = entry.member, entry.place.meant
    return meant.code if meant else member.quote if member.quote_is_own else None


def _lines_in(old: Finder, entry: Entry) -> tuple[int, int] | None:
    """The entry's lines as they were reviewed. None if that version lacks its code."""
    member, size = entry.member, len(old.text.lines)
    if gap := entry.place.removed_at:
        return gap, gap
    first, last = member.line_start or 1, member.line_end or member.line_start or size
    if quote := _own_quote(entry):
        hits = old.quote(quote) or old.tokens(quote)
        if hits is None:
            return None
        match = nearest(hits.matches, first, last)
        return (
            (first, last)
            if member.line_start and not match.distance(first, last)
            else (match.first, match.last)
        )
    return (1, size) if entry.place.converted else (first, min(last, size)) if first <= size else None
