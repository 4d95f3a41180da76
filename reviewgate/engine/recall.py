"""Find again the members that a decision or a baseline remembers."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.neighbours import CROWD, by_file
from reviewgate.engine.sameness import sameness
from reviewgate.engine.verify import verify
from reviewgate.matching.rules import distinct_subjects
from reviewgate.model.decision import Mark
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot


def recall(
    marks: Iterable[Mark], entries: Sequence[Entry], snapshot: Snapshot, knowledge: Knowledge
) -> dict[Mark, Entry]:
    """For each mark, the one entry that is the same problem, if there is one.

    The fingerprint decides first. Failing that, the mark's code is relocated, and the members there face
    the test that dedupe uses.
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

    found: dict[Mark, Entry] = {}
    lost = []
    for mark in marks:
        hits = by_fingerprint.get(mark.fingerprint)
        hit = min(hits, key=lambda entry: entry.member.source.slug != mark.source) if hits else None
        if hit and _is_another_problem(mark, hit, knowledge):
            hit = by_words().get((hit.place.path, hit.place.line_start, mark.source, mark.rule, mark.claim))
        # Repeated code is told apart by counting, which goes wrong once a copy comes or goes. History knows.
        repeated = hit is not None and mark.quote and max(mark.copies, hit.place.copies) > 1
        if hit is None or (repeated and changed(mark.path, mark.commit) is not None):
            lost.append(mark)
        else:
            found[mark] = hit
    if lost:
        _relocate(lost, entries, snapshot, knowledge, found)
    return found


def _is_another_problem(mark: Mark, entry: Entry, knowledge: Knowledge) -> bool:
    """A tool's fingerprint leaves out the message, which may name another package, variable or check."""
    member = entry.member
    if member.prose or member.claim == mark.claim:
        return False
    rule_then = knowledge.rule(_ghost(mark, member.source))
    return rule_then.id != knowledge.rule(member).id or distinct_subjects(mark.claim, member.claim)


def _relocate(
    marks: list[Mark],
    entries: Sequence[Entry],
    snapshot: Snapshot,
    knowledge: Knowledge,
    found: dict[Mark, Entry],
) -> None:
    source = cache(lambda slug, tool: Source(slug=slug, input="", format="drop", tool=tool or slug, run={}))
    ghosts = [_ghost(mark, source(mark.source, mark.tool)) for mark in marks]
    files = {here[0].place.path: (here, [e.place.line_start or 0 for e in here]) for here in by_file(entries)}
    taken = set(found.values())
    for mark, ghost, place in zip(marks, ghosts, verify(ghosts, snapshot), strict=True):
        here, lines = files.get(place.path, ([], []))
        if place.status == "stale" and place.exists:
            continue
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


def _could_be(mark: Mark, place: Placement, entry: Entry) -> bool:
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


def _ghost(mark: Mark, source: Source) -> Member:
    return Member(
        source=source,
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
