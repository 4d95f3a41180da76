"""Place the members that cite one file."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import is_garbled
from reviewgate.engine.verify.paths import Site
from reviewgate.engine.verify.search import Hits, Match, Pattern, around, literal, nearest, says_something
from reviewgate.engine.verify.text import Text, is_notebook, squash, surroundings
from reviewgate.engine.verify.tokens import same_language
from reviewgate.engine.verify.trail import Clue, Trail, Versions
from reviewgate.model.evidence import Absence, CodeDeleted, CodeEdited, CodeNeverThere
from reviewgate.model.member import REDACTED, Member
from reviewgate.model.placement import Placement, Status
from reviewgate.model.snapshot import History, Snapshot

UNCOMMITTED = "the code is only in uncommitted changes: commit it, or pass --against worktree"


class Lost(Struct, frozen=True, eq=False):
    """Code that is not in its file, and may have moved to another."""

    otherwise: Placement
    history: History | None
    clues: list[Clue] = []
    """Empty where no known version holds the code, so that only the quote can be sought."""
    margins: tuple[int, int] = (0, 0)
    """How many lines the finding starts after the code's first, and ends after its last."""
    certain: Placement | None = None
    """The outcome if no file gained anything like it. The code was then deleted, or was never there."""


def verified(
    member: Member, path: str, text: Text, first: int, last: int, checked: bool, reason: str | None = None
) -> Placement:
    if is_notebook(path):
        return in_notebook(
            member, path, text.excerpt(first, last)[0] if 0 < first <= last <= len(text.lines) else None
        )
    size = len(text.lines)
    if not 0 < first <= last <= size:
        first = max(1, min(first, size))
        last = max(first, min(last, size))
    code, occurrence, copies = text.excerpt(first, last)
    return Placement(
        status="verified",
        path=path,
        exists=True,
        line_start=first,
        line_end=last,
        drift=first - member.line_start if member.line_start else None,
        code=code,
        occurrence=occurrence,
        copies=copies,
        around=surroundings(text.joined, text.starts[first - 1], text.starts[min(last, size)]),
        content_checked=checked,
        reason=reason,
    )


def in_notebook(member: Member, path: str, code: str | None = None) -> Placement:
    """Reviewers number a notebook's lines by cell, through all cells or as JSON, so no line is certain."""
    place = as_cited("unanchored", member, path, True, "it is in a notebook, whose lines are not checked")
    return replace(place, converted=True, code=code, content_checked=code is not None)


def as_cited(
    status: Status,
    member: Member,
    path: str | None,
    exists: bool,
    reason: str,
    absence: Absence | None = None,
) -> Placement:
    return Placement(
        status=status,
        path=path,
        exists=exists,
        line_start=member.line_start,
        line_end=member.line_end,
        reason=reason,
        absence=absence,
        uncommitted=reason is UNCOMMITTED,
    )


NEAR = 20
_UNKNOWN_FATE = "no history tells if the code changed or was never there"
_VERY_COMMON = 8
_FOLLOWED_LINES = 200


class Placer:
    """For members with the same path and reviewed commit."""

    def __init__(self, site: Site, snapshot: Snapshot, has_commit: bool) -> None:
        self._site = site
        self._snapshot = snapshot
        self._file = file = Versions(site, snapshot)
        self._text = file.now.text
        self._notebook = is_notebook(site.path)
        self._renamed = site.then if site.then != site.path else None
        self._converted = bool(site.now) and snapshot.tree.is_filtered(site.path)
        # A tool that names no commit ran on the working tree.
        self._trail = file.since_review if has_commit else file.from_dirty
        self._as_reviewed = not (self._trail or self._notebook or (site.history and not site.then))

    def place(self, member: Member) -> Placement | Lost:
        outcome = (self._as_reviewed and self._in_place(member)) or self._place(member)
        if isinstance(outcome, Lost) or not (self._renamed or self._converted):
            return outcome
        if self._renamed and outcome.status == "verified":
            outcome = replace(outcome, renamed_from=self._renamed, reason=f"renamed from {self._renamed}")
        return replace(outcome, converted=outcome.converted or self._converted)

    def _place(self, member: Member) -> Placement | Lost:
        if member.quote == REDACTED and not member.quote_is_own:
            return self._redacted(member)
        quote = member.quote if member.quote and says_something(member.quote) else None
        if self._site.doubt:
            return self._unanchored(member, self._site.doubt)
        if self._file.unreadable and (member.line_start or quote):
            why = "stored through a git filter" if self._converted else "binary, too large or unreadable"
            outcome: Placement | Lost = self._unanchored(member, f"the file is {why}")
        elif self._notebook and self._site.now and member.line_start and not (quote and member.quote_is_own):
            outcome = in_notebook(member, self._site.path)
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
            elif member.quote_is_own and not _stands_whole(bare, line):
                return None
        return verified(member, self._site.path, text, first, last, bool(quote))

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
        hits = file.now.quote(quote) or file.now.tokens(quote)
        if (hits is None or file.then is not file.now) and (removed := self._removed(member, quote)):
            return removed
        if hits is None:
            return self._absent(member, quote)
        if hits.cut and not file.now.find(hits.pattern) and (found := self._from_earlier(member, quote)):
            return found  # The quote may be whole, and a name at its edge has grown since.
        match = nearest(hits.matches, first, last)
        if (match.distance(first, last) > NEAR or not member.line_start) and self._is_vague(hits, match):
            if not member.line_start:
                return self._whole_file()
            return self._unanchored(member, "the quote is not near the cited line, and too common to place")
        return self._verified(member, *_span(member, match, hits.pattern), checked=True)

    def _removed(self, member: Member, quote: str) -> Placement | None:
        """A reviewer who faults a removal quotes the lines that are gone, so their absence is no fix."""
        file = self._file
        if not member.quote_is_own or (self._site.then and not (self._site.now and file.then)):
            return None
        if (file.then and file.then.holds(quote)) or not file.before:
            return None
        hits = file.before.quote(quote)
        if hits is None or hits.cut:
            return None
        match = nearest(hits.matches, member.line_start or 1, member.line_end or member.line_start or 1)
        gap = Trail(file.before, file.then).lines.estimate(match.first) if file.then else 1
        return replace(self._unanchored(member, "it quotes code that the change removed"), removed_at=gap)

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
        if span := trail.carry(origin):
            start = lines.now(first) or span[0] + margins[0]
            return self._verified(member, start, _end(trail, start, cited), checked=checked)
        clues = [trail.clue(origin, pattern, cut)] if pattern else []
        if span := _relocate(trail, origin, clues):
            return self._verified(member, span[0] + margins[0], span[1] + margins[1], checked=checked)
        if not (checked and member.quote_is_own) and _partly_lives(trail, first, last):
            start = lines.estimate(first)
            return self._verified(member, start, _end(trail, start, cited), checked=False)
        history, dirty = self._site.history, self._file.to_dirty
        if history is None or trail is self._file.from_dirty:
            return self._unanchored(member, UNCOMMITTED)
        if dirty and (dirty.carry(origin) or _relocate(dirty, origin, clues[:1])):
            return self._unanchored(member, UNCOMMITTED)
        edited = self._changed(member, CodeEdited)
        deleted = self._changed(member, CodeDeleted) if trail.vacated(origin) else None
        if not clues or trail.rewritten_in_place(origin, clues[0]):
            return deleted or edited
        return Lost(edited, history, clues, margins, deleted)

    def _absent(self, member: Member, quote: str) -> Placement | Lost:
        """The quote is not in the snapshot, and not to the letter in the reviewed commit."""
        file, history = self._file, self._site.history
        if file.dirty and file.dirty.holds(quote):
            return self._unanchored(member, UNCOMMITTED)
        if not self._site.now and not self._site.then:
            return self._no_file(member, quote)
        if not member.quote_is_own:
            return self._unanchored(member, "the snippet does not match the code")
        if is_garbled(quote) or (self._text.guessed and not quote.isascii()):
            return self._unanchored(
                member, "the quote and the file differ in encoding, and cannot be compared"
            )
        if self._notebook and squash(quote) in file.stored:
            return in_notebook(member, self._site.path)
        if history is None or (self._site.then and not file.then):
            reason = f"the quote is not in {self._snapshot.label}; {_UNKNOWN_FATE}"
            return self._from_earlier(member, quote) or Lost(self._stale(member, CodeEdited(reason)), None)
        if any(version and version.holds(quote) for version in (file.then, *file.between)):
            return Lost(self._changed(member, CodeEdited), history)
        if file.then and member.line_start and (code := file.then.unabridged(quote, member.line_start)):
            return self._by_quote(member, code)
        reason = f"the code was never there: not at {history.commit[:7]}"
        meant = file.then.resembling(quote, member.line_start or 1) if file.then else None
        # The reviewer may have seen uncommitted code, which was edited before it was committed.
        never = replace(self._stale(member, CodeNeverThere(reason)), meant=meant)
        return Lost(replace(self._changed(member, CodeEdited), meant=meant), history, certain=never)

    def _no_file(self, member: Member, quote: str | None = None, *, gone: bool = True) -> Placement | Lost:
        site, missing = self._site, f"no such file in {self._snapshot.label}"
        if site.uncommitted:
            return self._unanchored(member, UNCOMMITTED)
        if site.history and site.then and (gone or member.source.is_drop):
            added = (new for new, old in site.history.touched().items() if old is None)
            rewritten = any(same_language(new, site.then) for new in added)
            return self._changed(member, CodeEdited if rewritten else CodeDeleted)
        if not (member.source.is_drop or member.quote_is_own):
            return self._unanchored(member, missing)
        if site.history is None:
            if found := self._from_earlier(member, quote):
                return found
            if not quote and (member.commit or self._snapshot.is_shallow):
                return self._unanchored(member, f"{missing}, and no history tells if it was renamed")
            place = self._stale(member, CodeEdited(missing))
        elif self._file.between:
            place = self._changed(member, CodeEdited)
        else:
            place = self._stale(
                member, CodeNeverThere(f"the file was never there: not at {site.history.commit[:7]}")
            )
        return Lost(place, site.history) if quote else place

    def _from_earlier(self, member: Member, quote: str | None) -> Placement | Lost | None:
        """With the reviewed commit unknown, follow the code from the last commit that held it."""
        for placer in self._earlier:
            then = placer._file.then
            if then and (quote is None or ((hits := then.quote(quote)) and not hits.cut)):
                return placer.place(member)
        return None

    @cached_property
    def _earlier(self) -> list["Placer"]:
        site = self._site

        def placer(history: History) -> Placer:
            now = site.now or history.renamed(site.path)
            earlier = replace(site, path=now or site.path, now=now, then=site.path, history=history)
            return Placer(earlier, self._snapshot, has_commit=True)

        return [] if site.history else [placer(each) for each in self._snapshot.earlier(site.path)]

    def _changed(self, member: Member, kind: type[CodeEdited | CodeDeleted]) -> Placement:
        assert self._site.history
        how = (
            ": the file was deleted"
            if not self._site.now
            else ": it was deleted"
            if kind is CodeDeleted
            else ""
        )
        return self._stale(member, kind(f"the code changed since {self._site.history.commit[:7]}{how}"))

    def _verified(self, member: Member, first: int, last: int, *, checked: bool) -> Placement:
        return verified(member, self._site.path, self._text, first, last, checked)

    def _whole_file(self) -> Placement:
        return Placement(status="verified", path=self._site.path, exists=True)

    def _unanchored(self, member: Member, reason: str) -> Placement:
        return as_cited("unanchored", member, self._site.path, bool(self._site.now), reason)

    def _stale(self, member: Member, absence: Absence) -> Placement:
        place = as_cited("stale", member, self._site.path, bool(self._site.now), absence.reason, absence)
        return replace(place, renamed_from=self._renamed)


def _stands_whole(code: str, line: str) -> bool:
    """`load(text)` does not stand whole in `safe_load(text)`."""
    before, _, after = line.partition(code)
    return not any(
        len(edge) == 2 and edge.replace("_", "a").isalnum()
        for edge in (before[-1:] + code[0], code[-1] + after[:1])
    )


def _relocate(trail: Trail, origin: Match, clues: list[Clue]) -> tuple[int, int] | None:
    """The new lines of code that was re-wrapped or moved within its file. It adds the clues that it tries."""
    if not clues:
        return None
    if match := trail.relocate(origin, clues[0]):
        return match.first, match.last
    for clue in trail.token_clues(origin, clues[0]):
        clues.append(clue)
        if match := trail.reformatted(origin, clue):
            return match.first, match.last
    start = trail.scattered(origin)
    return (start, start + origin.last - origin.first) if start else None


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
    kept = [old.lines[number - 1] for number in numbers if trail.lines.forward[number]]
    return bool(kept) and (len(kept) == len(numbers) or not literal("\n".join(kept)).is_weak)
