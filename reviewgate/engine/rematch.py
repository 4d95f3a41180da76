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
    marks: Iterable[FindingRef], entries: Sequence[Entry], snapshot: Snapshot, knowledge: MatchCache
) -> dict[FindingRef, Entry]:
    """For each mark, the one entry that is the same problem, if there is one.

    The fingerprint decides first. Failing that, the mark's code is relocated, by history or else by the code
    around it, and the members there face the test that dedupe uses.
    """
    marks = list(dict.fromkeys(marks))
    if not marks:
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

    blind = {mark for mark in marks if mark.quote and not (mark.commit and snapshot.history(mark.commit))}
    copies = _Copies(blind, entries, snapshot)
    found: dict[FindingRef, Entry] = {}
    placed: dict[FindingRef, Placement] = {}
    lost = []
    for mark in marks:
        hits = by_fingerprint.get(mark.fingerprint)
        hit = min(hits, key=lambda entry: entry.member.source.slug != mark.source) if hits else None
        if hit and _is_another_problem(mark, hit, knowledge):
            hit = by_words().get((hit.place.path, hit.place.line_start, mark.source, mark.rule, mark.claim))
        # Repeated code is told apart by counting, which goes wrong once a copy comes or goes. History knows.
        repeated = hit is not None and mark.quote and max(mark.copies, hit.place.copies) > 1
        if mark in blind and (repeated or hit is None) and (place := copies.by_surroundings(mark, hit)):
            if hit and place is hit.place:
                found[mark] = hit
            else:
                placed[mark] = place
        elif hit is None or (repeated and changed(mark.path, mark.commit) is not None):
            lost.append(mark)
        elif mark not in blind or copies.can_be_counted(mark, hit.place):
            found[mark] = hit
    ghosts = [_member_from(mark) for mark in lost]
    for mark, place in zip(lost, verify(ghosts, snapshot, from_top=True), strict=True):
        if mark not in blind or (place.path == mark.path and copies.can_be_counted(mark, place)):
            placed[mark] = place
    if placed:
        _match(placed, entries, knowledge, found)
    return found


class _Copies:
    """Tells the copies of some code apart, and follows a renamed file, without history."""

    def __init__(self, marks: Collection[FindingRef], entries: Sequence[Entry], snapshot: Snapshot) -> None:
        self._entries = entries
        self._locate = cache(snapshot.tree.locate)
        self._remembered = Counter(each[:2] for each in {(m.path, _bare(m.quote), m.line) for m in marks})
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

    def by_surroundings(self, mark: FindingRef, hit: Entry | None) -> Placement | None:
        """The reported copy among the same code: in the mark's file, or in any if that is gone."""
        if not (mark.around and mark.path):
            return None
        problem = (mark.source, mark.rule, mark.claim)
        options = [hit.place] if hit and hit.place.around == mark.around else self._options(mark)
        free = [place for place in options if (place.path, place.line_start, problem) not in self._taken]
        name = mark.path.rpartition("/")[2]
        best = min(
            free or options,
            key=lambda place: (
                place.around != mark.around,
                (place.path or "").rpartition("/")[2] != name,
                abs((place.line_start or 0) - (mark.line or 0)),
            ),
            default=None,
        )
        if best:
            self._taken.add((best.path, best.line_start, problem))
        return best

    def _options(self, mark: FindingRef) -> list[Placement]:
        gone = not self._locate(mark.path or "")
        return [
            place
            for number, side in enumerate((mark.around or "").split(":"))
            for place in self._by_side.get((_bare(mark.quote), number, side), ())[:_MOST_COPIES]
            if (gone or place.path == mark.path) and (place.around == mark.around or not is_short(side))
        ]

    def can_be_counted(self, mark: FindingRef, place: Placement) -> bool:
        """Whether counting may pair the copies: none came or went, or any that is new is left over."""
        if place.copies == mark.copies or not place.code:
            return True
        key = (mark.path, _bare(mark.quote))
        if self._remembered[key] < mark.copies:
            return False
        return place.copies < mark.copies or len(self._places.get(key, ())) >= place.copies


def _bare(code: str | None) -> str:
    return "".join((code or "").split())


def _is_another_problem(mark: FindingRef, entry: Entry, knowledge: MatchCache) -> bool:
    """A tool's fingerprint leaves out the message, which may name another package, variable or check."""
    member = entry.member
    if member.prose or member.claim == mark.claim:
        return False
    rule_then = knowledge.rule(_member_from(mark, member.source))
    return rule_then.id != knowledge.rule(member).id or distinct_subjects(mark.claim, member.claim)


def _match(
    places: Mapping[FindingRef, Placement],
    entries: Sequence[Entry],
    knowledge: MatchCache,
    found: dict[FindingRef, Entry],
) -> None:
    files = {here[0].place.path: (here, [e.place.line_start or 0 for e in here]) for here in by_file(entries)}
    taken = set(found.values())
    for mark, place in places.items():
        here, lines = files.get(place.path, ([], []))
        changed = mark.quote and not (place.located or place.uncommitted)
        if place.exists and (changed or place.status == "stale"):
            continue
        ghost = _member_from(mark)
        middle = bisect_left(lines, place.line_start or 0)
        ranked = [
            (entry in taken, -match.score, abs(index - middle), index)
            for index, entry in enumerate(
                here[max(0, middle - CROWD) : middle + CROWD], max(0, middle - CROWD)
            )
            if _could_be(mark, place, entry)
            and (match := sameness(ghost, place, entry.member, entry.place, knowledge))
            and match.sure
        ]
        if ranked:
            found[mark] = here[min(ranked)[3]]
            taken.add(found[mark])


def _could_be(mark: FindingRef, place: Placement, entry: Entry) -> bool:
    """Stricter than dedupe: a decision on one line must not reach its neighbour."""
    if not (mark.line and place.line_start and entry.place.line_start):
        return not mark.line and not entry.place.line_start
    if not mark.quote and entry.place.located and not (mark.commit and place.located):
        return False  # Nothing shows that the line still holds the code that was judged.
    if place.located and entry.place.uncommitted:
        return False  # The code that was judged is committed, and this is what replaces it.
    if mark.tool and not entry.member.prose:
        return entry.place.line_start == place.line_start and (
            bool(mark.quote) or entry.member.claim == mark.claim or entry.member.source.slug != mark.source
        )
    return True


@cache
def _source(slug: str, tool: str | None) -> Source:
    return Source(slug=slug, input="", format="drop", tool=tool or slug, run={})


def _member_from(mark: FindingRef, source: Source | None = None) -> Member:
    return Member(
        source=source or _source(mark.source, mark.tool),
        raw={},
        claim=mark.claim,
        severity=mark.severity,
        rule_id=mark.rule,
        prose=mark.tool is None,
        path=mark.path,
        section=mark.section,
        line_start=mark.line,
        line_end=mark.line and mark.line + (mark.quote or "").rstrip("\n").count("\n"),
        quote=mark.quote,
        quote_is_own=True,
        commit=mark.commit,
    )
