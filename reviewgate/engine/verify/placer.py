"""Places the members that cite one file."""

from msgspec.structs import replace

from reviewgate.engine.verify.outcomes import UNCOMMITTED, Lost, as_cited, verified
from reviewgate.engine.verify.quotes import Pattern, literal, says_something
from reviewgate.engine.verify.search import Hits, Match, around, nearest
from reviewgate.engine.verify.site import Site
from reviewgate.engine.verify.text import squash
from reviewgate.engine.verify.trail import Trail
from reviewgate.engine.verify.versions import Versions
from reviewgate.model.evidence import CodeDeleted, CodeEdited, CodeNeverThere
from reviewgate.model.member import REDACTED, Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import Snapshot

NEAR = 20
_VERY_COMMON = 8
_FOLLOWED_LINES = 200


class Placer:
    """For members with the same path and reviewed commit."""

    def __init__(self, site: Site, snapshot: Snapshot, has_commit: bool) -> None:
        self._site = site
        self._label = snapshot.label
        self._file = file = Versions(site, snapshot)
        self._text = file.now.text
        self._renamed = f"renamed from {site.then}" if site.then and site.then != site.path else None
        # A tool that names no commit ran on the working tree.
        self._trail = file.since_review if has_commit else file.from_dirty

    def place(self, member: Member) -> Placement | Lost:
        if self._trail is None and (place := self._in_place(member)):
            return place
        if member.quote == REDACTED and not member.quote_is_own:
            return self._redacted(member)
        quote = member.quote if member.quote and says_something(member.quote) else None
        if self._site.doubt:
            return self._unanchored(member, self._site.doubt)
        if self._file.unreadable and (member.line_start or quote):
            outcome: Placement | Lost = self._unanchored(
                member, "the file is binary, too large or unreadable"
            )
        elif quote:
            outcome = self._by_quote(member, quote)
        elif member.line_start:
            outcome = self._by_lines(member, member.line_start, member.line_end or member.line_start)
        else:
            outcome = self._whole_file() if self._site.now else self._no_file(member)
        about_file = member.kind == "test_gap" or (member.section and not member.line_start)
        if about_file and self._site.now and (isinstance(outcome, Lost) or outcome.status != "verified"):
            return self._whole_file()
        return outcome

    def _in_place(self, member: Member) -> Placement | None:
        """The usual case, quickly: the file is as it was reviewed, and the finding is where it says."""
        first, quote, text = member.line_start, member.quote, self._text
        if not first or first > len(text.lines):
            return None
        last = member.line_end or first
        if quote:
            line, bare = text.lines[first - 1], quote.strip()
            if not bare:
                return None
            if not line.startswith(bare, (member.column_start or 1) - 1) and bare not in line:
                lines = text.keys[first - 1 : min(last, first + _FOLLOWED_LINES)]
                if squash(quote) != "".join(lines):
                    return None
        return verified(member, self._site.path, text, first, last, bool(quote), self._renamed)

    def _redacted(self, member: Member) -> Placement | Lost:
        """Its lines are followed like any others, but the snippet cannot confirm them."""
        outcome = self.place(replace(member, quote=None))
        if isinstance(outcome, Lost) or outcome.status != "verified":
            return outcome
        return replace(outcome, status="unanchored", redacted=True, reason="the snippet is redacted")

    def _by_lines(self, member: Member, first: int, last: int) -> Placement | Lost:
        trail, dirty = self._trail, self._file.dirty
        if trail and first <= len(trail.old.text.lines):
            return self._follow_lines(member, trail, first, last)
        if not self._site.now:
            return self._no_file(member, gone=False)
        if first <= len(self._text.lines):
            return self._verified(member, first, last, checked=False)
        if dirty and first <= len(dirty.text.lines):
            return self._unanchored(member, UNCOMMITTED)
        if first == 1:  # Tools put what they say about an empty file on line 1.
            return self._whole_file()
        return self._unanchored(member, f"the file ends at line {len(self._text.lines)}")

    def _follow_lines(self, member: Member, trail: Trail, first: int, last: int) -> Placement | Lost:
        """Carry lines through history, with their old content standing in for a quote."""
        old = trail.old.text
        filled = old.filled_between(first, last, _FOLLOWED_LINES)
        if not filled:
            if not self._text.lines:
                return self._no_file(member) if not self._site.now else self._whole_file()
            start = trail.lines.estimate(first)
            return self._verified(member, start, start + last - first, checked=False)
        origin = Match(filled[0], filled[-1], old.starts[filled[0] - 1], old.starts[filled[-1]])
        pattern = None if trail.carry(origin) else literal("\n".join(old.lines[filled[0] - 1 : filled[-1]]))
        return self._follow(member, trail, origin, pattern, (first, last), checked=False)

    def _by_quote(self, member: Member, quote: str) -> Placement | Lost:
        file = self._file
        first = member.line_start or 1
        last = member.line_end or first
        for trail in (self._trail, file.from_dirty):
            hits = trail.old.quote(quote) if trail else None
            if trail is None or hits is None:
                continue
            origin = nearest(hits.matches, first, last)
            away = origin.distance(first, last)
            if trail is file.from_dirty and (away or not member.line_start):
                continue
            if away and member.line_start and self._has_nearer_copy(trail, hits, away, first, last):
                break
            cited = _span(member, origin, hits.pattern)
            outcome = self._follow(member, trail, origin, hits.pattern, cited, checked=True, cut=hits.cut)
            sure = len(hits.matches) == 1 or (member.line_start and away <= NEAR)
            if sure or (isinstance(outcome, Placement) and outcome.status == "verified"):
                return outcome
            if not file.now.find(hits.pattern, hits.cut):
                return outcome
        hits = file.now.quote(quote)
        if hits is None:
            return self._absent(member, quote)
        match = nearest(hits.matches, first, last)
        if (match.distance(first, last) > NEAR or not member.line_start) and self._is_vague(hits, match):
            if not member.line_start:
                return self._whole_file()
            return self._unanchored(member, "the quote is not near the cited line, and too common to place")
        return self._verified(member, *_span(member, match, hits.pattern), checked=True)

    def _has_nearer_copy(self, trail: Trail, hits: Hits, away: int, first: int, last: int) -> bool:
        """Whether the reviewer more likely meant a copy that was uncommitted at the time."""
        copies = around(trail.new.find(hits.pattern, hits.cut), first, 2)
        return any(copy.distance(first, last) < away and trail.is_new(copy) for copy in copies)

    def _is_vague(self, hits: Hits, match: Match) -> bool:
        count, pattern = len(hits.matches), hits.pattern
        if not pattern.is_weak:
            return count >= _VERY_COMMON
        if hits.cut:
            return True
        if len(pattern.words) > 1:
            return count > 3
        return count > 1 or (len(pattern.pieces[0]) < 12 and not match.is_whole_lines(self._text))

    def _follow(
        self,
        member: Member,
        trail: Trail,
        origin: Match,
        pattern: Pattern | None,
        cited: tuple[int, int],
        *,
        checked: bool,
        cut: bool = False,
    ) -> Placement | Lost:
        """Place a member whose code stood at `origin` in the version that the reviewer saw."""
        first, last = cited
        lines, margins = trail.lines, (first - origin.first, last - origin.last)
        span, clues = trail.carry(origin), []
        if span:
            start = lines.forward.get(first, span[0] + margins[0])
            return self._verified(member, start, _end(trail, start, cited), checked=checked)
        if pattern:
            clues = trail.clues(origin, pattern, cut)
            if match := trail.relocate(origin, clues):
                return self._verified(
                    member, match.first + margins[0], match.last + margins[1], checked=checked
                )
        if not (checked and member.quote_is_own) and _partly_lives(trail, first, last):
            start = lines.estimate(first)
            return self._verified(member, start, _end(trail, start, cited), checked=False)
        history, dirty = self._site.history, self._file.to_dirty
        if history is None or trail is self._file.from_dirty:
            return self._unanchored(member, UNCOMMITTED)
        if dirty and (dirty.carry(origin) or dirty.relocate(origin, clues)):
            return self._unanchored(member, UNCOMMITTED)
        if not clues or trail.rewritten_in_place(origin, clues[0]):
            return self._changed(member)
        return Lost(self._changed(member), history, clues, margins)

    def _absent(self, member: Member, quote: str) -> Placement:
        """The quote is neither in the snapshot nor in the reviewed commit."""
        file, history = self._file, self._site.history
        if file.dirty and file.dirty.quote(quote):
            return self._unanchored(member, UNCOMMITTED)
        if not self._site.now and not self._site.then:
            return self._no_file(member)
        if not member.quote_is_own:
            return self._unanchored(member, "the snippet does not match the code")
        if "\ufffd" in quote or (self._text.guessed and not quote.isascii()):
            return self._unanchored(
                member, "the quote and the file differ in encoding, and cannot be compared"
            )
        if history is None:
            reason = (
                f"the quote is not in {self._label}; no history tells if the code changed or was never there"
            )
            return self._stale(member, reason, edited=True)
        if any(version.quote(quote) for version in file.between):
            return self._changed(member)
        return self._stale(member, f"the code was never there: not at {history.commit[:7]}", never_there=True)

    def _no_file(self, member: Member, gone: bool = True) -> Placement:
        site = self._site
        if site.uncommitted:
            return self._unanchored(member, UNCOMMITTED)
        if site.then and (gone or member.source.is_drop):
            return self._changed(member)
        if not (member.source.is_drop or member.quote_is_own):
            return self._unanchored(member, f"no such file in {self._label}")
        if site.history is None:
            return self._stale(member, f"no such file in {self._label}", edited=True)
        if self._file.between:
            return self._changed(member)
        return self._stale(
            member, f"the file was never there: not at {site.history.commit[:7]}", never_there=True
        )

    def _changed(self, member: Member) -> Placement:
        history = self._site.history
        assert history
        if self._site.now:
            return self._stale(member, f"the code changed since {history.commit[:7]}", edited=True)
        # A deleted file may live on, rewritten, in a new one.
        reason = f"the code changed since {history.commit[:7]}: the file was deleted"
        return self._stale(member, reason, edited=None in history.touched().values())

    def _verified(self, member: Member, first: int, last: int, *, checked: bool) -> Placement:
        return verified(member, self._site.path, self._text, first, last, checked, self._renamed)

    def _whole_file(self) -> Placement:
        return Placement(status="verified", path=self._site.path, exists=True, reason=self._renamed)

    def _unanchored(self, member: Member, reason: str) -> Placement:
        return as_cited("unanchored", member, self._site.path, bool(self._site.now), reason)

    def _stale(
        self, member: Member, reason: str, edited: bool = False, never_there: bool = False
    ) -> Placement:
        path, exists = self._site.path, bool(self._site.now)
        kind = CodeEdited if edited else CodeNeverThere if never_there else CodeDeleted
        return as_cited("stale", member, path, exists, reason, kind(reason))


def _span(member: Member, match: Match, pattern: Pattern) -> tuple[int, int]:
    """The lines that a member means, in the version where its quote was matched."""
    first = member.line_start
    if not first:
        return match.first, match.last
    last = member.line_end or first
    if first <= match.first and match.last <= last:
        return first, last
    if not member.quote_is_own and match.first <= first and last <= match.last:
        return first, last  # A snippet with lines of context.
    context = first - (pattern.first_number or first)
    if 0 < context <= match.last - match.first:
        return match.first + context, match.first + context + last - first
    return match.first, max(match.last, match.first + last - first)


def _end(trail: Trail, start: int, cited: tuple[int, int]) -> int:
    """The new last line, unless it moved off on its own."""
    first, last = cited
    end = trail.lines.estimate(last)
    return end if start <= end <= start + 2 * (last - first) + NEAR * (last > first) else start + last - first


def _partly_lives(trail: Trail, first: int, last: int) -> bool:
    """Whether enough of the lines is untouched that the problem may be too."""
    old = trail.old.text
    numbers = old.filled_between(first, last, _FOLLOWED_LINES)
    kept = [old.lines[number - 1] for number in numbers if number in trail.lines.forward]
    return bool(kept) and (len(kept) == len(numbers) or not literal("\n".join(kept)).is_weak)
