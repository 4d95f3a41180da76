"""Place a literal fix in today's code, or refuse it.

Lines and columns mean something only in the version of the file that the reviewer saw, and most tools do not
say which that was. So the likely versions are tried against all that the review says about the file. A fix
is read in the version that fits, and carried to today's code only over lines that are exactly as they were.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from msgspec import Struct

from reviewgate.engine.verify.text import squash
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.project.project import Project
from reviewgate.sarif.access import obj, text_of
from reviewgate.sarif.places import physical_location
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.edit import (
    NotFixedError,
    SourceFile,
    Splice,
    Unit,
    changed_blocks,
    replacements_of,
    to_span,
    to_splice,
    units_of,
)
from reviewgate.workflows.fix.workspace import File

CHANGED = "the code is not as it was reviewed; review it again"
ALREADY = "the fix is already in the code"
_UNCLEAR = "the file changed after the review, and nothing shows where the fix belongs; review it again"
_COLUMNS = "its columns can be read in two ways, and the input states no `columnKind`"
_EARLIER_VERSIONS = 8


class _Reading(Struct, frozen=True):
    """A fix in one version of the file, and how much speaks for that version."""

    splices: tuple[Splice, ...]
    cited: tuple[int, int] | None
    confirmed: bool
    """The quote, or a name from the claim, stands at the place."""
    tidy: bool
    """No range starts or ends inside a word."""


class FixLocator:
    """Places the fixes of the members that one run of one reviewer has in one file, at one commit."""

    def __init__(self, project: Project, journal: Journal, file: File, members: Sequence[Member]) -> None:
        self._project, self._journal, self._file, self._members = project, journal, file, members
        self._now = file.original
        self._units = units_of(members[0].source)
        self._blocks = cache(lambda version: changed_blocks(version.lines, self._now.lines))
        self._rewrites = cache(self._find_rewrites)

    def place(self, member: Member, place: Placement) -> tuple[Splice, ...]:
        """Return the fix as splices of the file as this run found it. Raises `NotFixedError`."""
        versions, known = self._reviewed
        readings = [(v, r) for v, unit in versions if (r := _read(member, v, unit))]
        if not readings:
            return self._by_quote(member, place)
        if self._misfits and not member.quote:
            raise NotFixedError(CHANGED)
        if not known and not all(reading.confirmed for _, reading in readings):
            raise NotFixedError(_UNCLEAR)
        placed = {self._carry(version, reading) for version, reading in readings}
        if len(placed) > 1:
            raise NotFixedError(_UNCLEAR if len({version for version, _ in readings}) > 1 else _COLUMNS)
        return placed.pop()

    def remember(self) -> None:
        """Record which version was reviewed, before the file changes."""
        versions, known = self._reviewed
        if known and not self._misfits and len({version for version, _ in versions}) == 1:
            self._journal.remember(self._members, versions[0][0].encode())

    @cached_property
    def _reviewed(self) -> tuple[list[tuple[SourceFile, Unit]], bool]:
        """Return the versions and units that fit best, and whether the reviewed one is surely among them."""
        member, file, repo = self._members[0], self._file, self._project.repo
        written = self._written(member)
        recalled = self._journal.recall(self._members)
        stated = [None if recalled is None else SourceFile.decode(recalled)]
        if repo and member.commit:
            paths = (file.path, member.path or "")
            data = next(filter(None, (repo.read(member.commit, path) for path in paths)), None)
            stated.append(SourceFile.decode(data) if data else None)
        if written is None or file.modified <= written:
            stated.append(self._now)
        named = [self._same(version) for version in stated if version]
        if named and (best := self._best(named[:1]))[0] == self._perfect:
            return best[1], True
        stored = [self._same(version) for version in self._stored(written)]
        score, fitting = self._best([*named, self._now, *stored])
        # A report that was copied or downloaded looks newer than it is.
        older = self._best([self._same(version) for version in self._committed()])
        if older[0] > score:
            return older[1], True
        for version in named:
            if own := [each for each in fitting if each[0] is version]:
                return own, True
        return fitting, not stored or any(version in stored for version, _ in fitting)

    @cached_property
    def _misfits(self) -> bool:
        """Whether so much of the review fits no version that the rest may fit by chance."""
        version, unit = self._reviewed[0][0]
        readings = [_read(member, version, unit) for member in self._members if not member.quote]
        astray = sum(not (reading and reading.tidy) for reading in readings)
        return astray > max(1, len(readings) // 4)

    @cached_property
    def _perfect(self) -> int:
        return sum(3 + bool(member.quote or _names(member)) for member in self._members)

    def _best(self, versions: Sequence[SourceFile]) -> tuple[int, list[tuple[SourceFile, Unit]]]:
        distinct = {version.content: version for version in reversed(versions)}.values()
        scores = {
            (version, unit): sum(
                2 + reading.confirmed + reading.tidy
                for member in self._members
                if (reading := _read(member, version, unit))
            )
            for version in distinct
            for unit in (self._units[:1] if version.content.isascii() else self._units)
        }
        top = max(scores.values(), default=0)
        return top, [each for each, score in scores.items() if score == top]

    def _same(self, version: SourceFile) -> SourceFile:
        """Git may store other line endings than the reviewer saw."""
        now = self._now
        return (
            now if (version.lines, version.is_unterminated) == (now.lines, now.is_unterminated) else version
        )

    def _written(self, member: Member) -> float | None:
        """When the review was saved, or None if it comes straight from its reviewer."""
        for folder in (self._project.cwd, self._project.root):
            try:
                if (folder / member.source.input).is_file():
                    return (folder / member.source.input).stat().st_mtime
            except (OSError, ValueError):
                continue
        return None

    def _stored(self, written: float | None) -> Iterator[SourceFile]:
        """Yield the file in the index, in HEAD, and in each commit that was HEAD since the review."""
        repo, path = self._project.repo, self._file.path
        if repo is None:
            return
        staged = repo.staged(path, check=False)
        if staged and (text := SourceFile.decode(staged)):
            yield text
        yield from self._versions(["HEAD"])
        if written is not None:
            yield from self._committed(f"--since=@{int(written)}")

    def _committed(self, *limits: str) -> Iterator[SourceFile]:
        """Yield the file as it was before each of the last few commits that changed it."""
        repo = self._project.repo
        if repo and repo.resolve("HEAD"):
            query = (f"-{_EARLIER_VERSIONS}", *limits, "HEAD", "--", f":(literal){self._file.path}")
            yield from self._versions([f"{commit}^" for commit in repo.run("rev-list", *query).split()])

    def _versions(self, revisions: Sequence[str]) -> Iterator[SourceFile]:
        for revision in revisions:
            data = self._project.repo.read(revision, self._file.path) if self._project.repo else None
            if data and (text := SourceFile.decode(data)):
                yield text

    def _by_quote(self, member: Member, place: Placement) -> tuple[Splice, ...]:
        """With no version to go by, a fix follows its quote if it stays within the quoted lines."""
        drift, now = place.drift or 0, self._now
        if not (drift and member.quote and place.content_checked and member.line_start):
            raise NotFixedError(CHANGED)
        moved = "\n" * -drift + now.content if drift < 0 else now.content[now.starts[drift] :]
        version = SourceFile(now.with_endings(moved, 0), now.encoding)
        cited = range(member.line_start - 1, member.line_end or member.line_start)
        placed = set()
        for reading in filter(None, (_read(member, version, unit) for unit in self._units)):
            rows = [_rows(version, each.start, each.end) for each in reading.splices]
            exact = member.quote.replace("\r\n", "\n").strip("\n")
            shown = "\n".join(version.lines[cited[0] : cited[-1] + 1])
            whole = exact == shown or (
                member.column_start and shown.startswith(exact, member.column_start - 1)
            )
            if whole and all(first in cited and last in cited for first, last in rows):
                pairs = zip(reading.splices, rows, strict=True)
                placed.add(tuple(self._moved(version, each, first, drift) for each, (first, _) in pairs))
        if len(placed) != 1:
            raise NotFixedError(CHANGED)
        return placed.pop()

    def _carry(self, version: SourceFile, reading: _Reading) -> tuple[Splice, ...]:
        if reading.cited:
            self._drift(version, *reading.cited)
        placed = []
        for splice in reading.splices:
            first, last = _rows(version, splice.start, splice.end)
            between = splice.start == splice.end == version.starts[first]
            ends_line = splice.text.endswith("\n") if splice.text else splice.start == version.starts[first]
            last = last if ends_line else version.line_at(splice.end)  # It joins the next line to its own.
            drift = self._drift(version, max(first - between, 0), last)
            if version is not self._now:
                self._check_setting(version, splice, first, drift)
            moved = self._moved(version, splice, first, drift)
            if _is_made(self._now, moved) and (len(moved.text.strip()) > 3 or not _is_made(version, splice)):
                raise NotFixedError(ALREADY)
            placed.append(moved)
        return tuple(placed)

    def _check_setting(self, version: SourceFile, splice: Splice, line: int, drift: int) -> None:
        """An unchanged line can mean something new: a comma after an argument makes a tuple of a value."""
        if _opener(version.lines, line) != _opener(self._now.lines, line + drift):
            raise NotFixedError(CHANGED)
        for other in self._rewrites(version):
            if other.start < splice.end and splice.start < other.end:
                self._drift(version, *_rows(version, other.start, other.end))

    def _find_rewrites(self, version: SourceFile) -> set[Splice]:
        """The review's fixes that replace several lines at once."""
        readings = filter(None, (_read(member, version, self._units[0]) for member in self._members))
        splices = (splice for reading in readings for splice in reading.splices)
        return {each for each in splices if len(set(_rows(version, each.start, each.end))) > 1}

    def _drift(self, version: SourceFile, first: int, last: int) -> int:
        """Return how far these lines have moved, provided that they are still the same and together."""
        if version is self._now:
            return 0
        blocks = self._blocks(version)
        if any(start <= last and first < end for start, end, _, _ in blocks):
            raise NotFixedError(CHANGED)
        run = version.lines[first : last + 1]
        # Where one of several equal lines came or went, a diff cannot tell which.
        beside = any(start <= last + len(run) and first - len(run) < end for start, end, _, _ in blocks)
        if beside and _count(run, version.lines) > _count(run, self._now.lines):
            raise NotFixedError(CHANGED)
        return sum((d - c) - (b - a) for a, b, c, d in blocks if b <= first)

    def _moved(self, version: SourceFile, splice: Splice, first: int, drift: int) -> Splice:
        now, ends = self._now, []
        for offset in (splice.start, splice.end):
            line = version.line_at(offset)
            if line + drift > len(now.lines):
                raise NotFixedError(CHANGED)
            ends.append(now.starts[line + drift] + offset - version.starts[line])
        return Splice(ends[0], ends[1], now.with_endings(splice.text, first + drift))


def _read(member: Member, text: SourceFile, unit: Unit) -> _Reading | None:
    """Weigh how well the member fits this text. Return None if it cannot be about this text."""
    splices = []
    for replacement in replacements_of(member):
        splice = to_splice(replacement, text, unit, member.source)
        snippet = text_of(replacement.region.get("snippet"))
        if splice is None or (snippet and squash(snippet) != squash(text.content[splice.start : splice.end])):
            return None
        splices.append(splice)
    region = obj(physical_location(member.raw), "region")
    span, cited = to_span(region, text, unit), None
    if member.line_start:
        cited = member.line_start - 1, (member.line_end or member.line_start) - 1
        cited = _rows(text, *span) if span else cited
        if cited[0] > len(text.lines):
            return None
    spans = [(each.start, each.end) for each in splices] + ([span] if span else [])
    rows = [_rows(text, *each) for each in spans] + ([cited] if cited else [])
    if member.quote and cited:
        if not _quote_fits(member.quote, text, cited):
            return None
        confirmed = True
    else:
        code = "\n".join("\n".join(text.lines[first : last + 1]) for first, last in rows)
        confirmed = not _names(member).isdisjoint(re.findall(r"\w+", code))
        # A tool that names what to delete is not to be followed where no such thing stands.
        names_it = _names(member) and not member.prose and " in `" not in member.claim
        if names_it and not confirmed and splices and _only_deletes(splices, text):
            return None
    tidy = not any(re.fullmatch(r"\w\w", text.content[at - 1 : at + 1]) for each in spans for at in each)
    return _Reading(tuple(splices), cited, confirmed, tidy and (span is not None or not region))


def _only_deletes(splices: Sequence[Splice], text: SourceFile) -> bool:
    deleted = "".join(text.content[each.start : each.end] for each in splices)
    return not any(each.text for each in splices) and (
        deleted.endswith("\n") or bool(re.search(r"\w", deleted))
    )


def _quote_fits(quote: str, text: SourceFile, cited: tuple[int, int]) -> bool:
    """A quote is part of the cited lines, or those lines with some around them."""
    first, last = cited
    own, wanted = squash("".join(text.lines[first : last + 1])), squash(quote)
    around = quote.count("\n")
    return wanted in own or (
        bool(own)
        and own in wanted
        and wanted in squash("".join(text.lines[max(first - around, 0) : last + around + 1]))
    )


def _names(member: Member) -> set[str]:
    """Return the words that the claim sets in backticks or quotation marks."""
    quoted = re.findall(r"`([^`\n]+)`|(?<!\w)['\"]([\w.]+)['\"]", member.claim[:1000])
    return set(re.findall(r"\w+", " ".join(map("".join, quoted))))


def _rows(text: SourceFile, start: int, end: int) -> tuple[int, int]:
    return text.line_at(start), text.line_at(max(start, end - 1))


def _opener(lines: list[str], line: int) -> str | None:
    """Find the line that opens the brackets around an indented one."""
    own = lines[line] if line < len(lines) else ""
    depth = len(own) - len(own.lstrip())
    above = (lines[n] for n in range(line - 1, -1, -1) if lines[n].strip()) if depth else ()
    parent = next((each for each in above if len(each) - len(each.lstrip()) < depth), "")
    return parent.strip() if parent.rstrip().endswith(("(", "[")) else None


def _count(run: list[str], lines: list[str]) -> int:
    return sum(lines[at : at + len(run)] == run for at, line in enumerate(lines) if run[:1] == [line])


def _is_made(text: SourceFile, splice: Splice) -> bool:
    """Whether a splice that adds to the old text finds its addition in place."""
    old, new = text.content[splice.start : splice.end], splice.text
    if len(new) <= len(old):
        return False
    return new in text.content[max(splice.end - len(new), 0) : splice.start + len(new)]
