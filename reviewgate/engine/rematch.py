"""Find again the members that a decision or a baseline remembers."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.candidates import CROWD, by_file
from reviewgate.engine.dedupe.compare import sameness
from reviewgate.engine.verify import verify
from reviewgate.engine.verify.text import is_short
from reviewgate.matching.rules import distinct_subjects
from reviewgate.model.decision import FindingRef
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot

_MOST_COPIES = 200


def rematch(
    refs: Iterable[FindingRef], entries: Sequence[Entry], snapshot: Snapshot, matches: MatchCache
) -> dict[FindingRef, Entry]:
    """Find for each reference the one entry that is the same problem, if there is one.

    The fingerprint decides first. Failing that, the code is relocated, by history or else by the code around
    it, and the members there are compared as they are for duplicates.
    """
    refs = list(dict.fromkeys(refs))
    if not refs:
        return {}
    by_fingerprint: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_fingerprint[entry.fingerprint].append(entry)

    @cache
    def changed(path: str | None, commit: str | None) -> bool | None:
        return (
            snapshot.file_changed(path, commit, snapshot.commit)
            if path and commit and snapshot.commit
            else None
        )

    @cache
    def by_words() -> dict[tuple[object, ...], Entry]:
        return {
            (e.place.path, e.place.line_start, e.member.source.slug, e.member.rule_id, e.member.claim): e
            for e in entries
        }

    undated = {ref for ref in refs if ref.quote and not (ref.commit and snapshot.history(ref.commit))}
    copies = _Copies(undated, entries, snapshot)
    found: dict[FindingRef, Entry] = {}
    placed: dict[FindingRef, Placement] = {}
    lost = []
    for ref in refs:
        hits = by_fingerprint.get(ref.fingerprint)
        hit = min(hits, key=lambda entry: entry.member.source.slug != ref.source) if hits else None
        if hit and _is_another_problem(ref, hit, matches):
            hit = by_words().get((hit.place.path, hit.place.line_start, ref.source, ref.rule, ref.claim))
        # Counting the copies of repeated code goes wrong once one comes or goes, so history is preferred.
        repeated = hit is not None and ref.quote and max(ref.copies, hit.place.copies) > 1
        if ref in undated and (repeated or hit is None) and (place := copies.by_surroundings(ref, hit)):
            if hit and place is hit.place:
                found[ref] = hit
            else:
                placed[ref] = place
        elif hit is None or (repeated and changed(ref.path, ref.commit) is not None):
            lost.append(ref)
        elif ref not in undated or copies.can_be_counted(ref, hit.place):
            found[ref] = hit
    members = [_member_from(ref) for ref in lost]
    for ref, place in zip(lost, verify(members, snapshot, from_top=True), strict=True):
        if ref not in undated or (place.path == ref.path and copies.can_be_counted(ref, place)):
            placed[ref] = place
    if placed:
        _match(placed, entries, matches, found)
    return found


class _Copies:
    """Tells the copies of some code apart, and follows a renamed file, without history."""

    def __init__(self, refs: Collection[FindingRef], entries: Sequence[Entry], snapshot: Snapshot) -> None:
        self._entries = entries
        self._locate = cache(snapshot.tree.locate)
        self._remembered = Counter(each[:2] for each in {(m.path, _bare(m.quote), m.line) for m in refs})
        self._taken: set[tuple[object, ...]] = set()

    @cached_property
    def _places(self) -> dict[tuple[str | None, str], dict[int | None, Placement]]:
        """The reported places, by file and code."""
        places: dict[tuple[str | None, str], dict[int | None, Placement]] = defaultdict(dict)
        for place in (entry.place for entry in self._entries if entry.place.code):
            places[place.path, _bare(place.code)].setdefault(place.line_start, place)
        return dict(places)

    @cached_property
    def _by_side(self) -> dict[tuple[str, int, str], list[Placement]]:
        index = defaultdict(list)
        for (_, code), places in self._places.items():
            for place in places.values():
                for number, side in enumerate(place.around.split(":") if place.around else ()):
                    index[code, number, side].append(place)
        return dict(index)

    def by_surroundings(self, ref: FindingRef, hit: Entry | None) -> Placement | None:
        """Find the reported copy with the same surroundings, in the same file or, if that is gone, in any."""
        if not (ref.around and ref.path):
            return None
        problem = (ref.source, ref.rule, ref.claim)
        options = [hit.place] if hit and hit.place.around == ref.around else self._options(ref)
        free = [place for place in options if (place.path, place.line_start, problem) not in self._taken]
        name = ref.path.rpartition("/")[2]
        best = min(
            free or options,
            key=lambda place: (
                place.around != ref.around,
                (place.path or "").rpartition("/")[2] != name,
                abs((place.line_start or 0) - (ref.line or 0)),
            ),
            default=None,
        )
        if best:
            self._taken.add((best.path, best.line_start, problem))
        return best

    def _options(self, ref: FindingRef) -> list[Placement]:
        gone = not self._locate(ref.path or "")
        return [
            place
            for number, side in enumerate((ref.around or "").split(":"))
            for place in self._by_side.get((_bare(ref.quote), number, side), ())[:_MOST_COPIES]
            if (gone or place.path == ref.path) and (place.around == ref.around or not is_short(side))
        ]

    def can_be_counted(self, ref: FindingRef, place: Placement) -> bool:
        """Whether counting may pair the copies: none came or went, or any that is new is left over."""
        if place.copies == ref.copies or not place.code:
            return True
        key = (ref.path, _bare(ref.quote))
        if self._remembered[key] < ref.copies:
            return False
        return place.copies < ref.copies or len(self._places.get(key, ())) >= place.copies


def _bare(code: str | None) -> str:
    return "".join((code or "").split())


def _is_another_problem(ref: FindingRef, entry: Entry, matches: MatchCache) -> bool:
    """A tool's fingerprint leaves out the message, which may name another package, variable or check."""
    member = entry.member
    if member.prose or member.claim == ref.claim:
        return False
    rule_then = matches.rule(_member_from(ref, member.source))
    return rule_then.id != matches.rule(member).id or distinct_subjects(ref.claim, member.claim)


def _match(
    places: Mapping[FindingRef, Placement],
    entries: Sequence[Entry],
    matches: MatchCache,
    found: dict[FindingRef, Entry],
) -> None:
    files = {here[0].place.path: (here, [e.place.line_start or 0 for e in here]) for here in by_file(entries)}
    taken = set(found.values())
    for ref, place in places.items():
        here, lines = files.get(place.path, ([], []))
        changed = ref.quote and not (place.located or place.uncommitted)
        if place.exists and (changed or place.status == "stale"):
            continue
        member = _member_from(ref)
        middle = bisect_left(lines, place.line_start or 0)
        ranked = [
            (entry in taken, -match.score, abs(index - middle), index)
            for index, entry in enumerate(
                here[max(0, middle - CROWD) : middle + CROWD], max(0, middle - CROWD)
            )
            if _could_be(ref, place, entry)
            and (match := sameness(member, place, entry.member, entry.place, matches))
            and match.sure
        ]
        if ranked:
            found[ref] = here[min(ranked)[3]]
            taken.add(found[ref])


def _could_be(ref: FindingRef, place: Placement, entry: Entry) -> bool:
    """This is stricter than the test for duplicates, so that a decision does not reach the next line."""
    if not (ref.line and place.line_start and entry.place.line_start):
        return not ref.line and not entry.place.line_start
    if not ref.quote and entry.place.located and not (ref.commit and place.located):
        return False  # Nothing shows that the line still holds the code that was judged.
    if place.located and entry.place.uncommitted:
        return False  # The code that was judged is committed, and this is what replaces it.
    if ref.tool and not entry.member.prose:
        # A formatter may have wrapped the one line that was judged.
        is_wrapped = ref.quote and "\n" not in ref.quote.strip() and entry.member.claim == ref.claim
        last = place.line_end if is_wrapped and place.line_end else place.line_start
        return place.line_start <= entry.place.line_start <= last and (
            bool(ref.quote) or entry.member.claim == ref.claim or entry.member.source.slug != ref.source
        )
    return True


@cache
def _source(slug: str, tool: str | None) -> Source:
    return Source(slug=slug, input="", format="drop", tool=tool or slug, run={})


def _member_from(ref: FindingRef, source: Source | None = None) -> Member:
    return Member(
        source=source or _source(ref.source, ref.tool),
        raw={},
        claim=ref.claim,
        severity=ref.severity,
        rule_id=ref.rule,
        prose=ref.tool is None,
        path=ref.path,
        section=ref.section,
        line_start=ref.line,
        line_end=ref.line and ref.line + (ref.quote or "").rstrip("\n").count("\n"),
        quote=ref.quote,
        quote_is_own=True,
        commit=ref.commit,
    )
