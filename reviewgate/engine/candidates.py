"""The pairs of one file's members that may be duplicates."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.neighbours import Neighbourhood
from reviewgate.engine.sameness import REACH, is_open_ended
from reviewgate.model.member import Source
from reviewgate.model.report import Entry

_WINDOW = 4


def candidates(
    entries: Sequence[Entry], knowledge: Knowledge, *, across_runs: bool = False
) -> Iterator[tuple[Entry, Entry]]:
    """Pairs from different reviewers (or runs), perhaps repeated. Found by rule, and by line for prose."""
    buckets: dict[str, dict[str | Source, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    open_ended = set()
    for entry in entries:
        member = entry.member
        rule = knowledge.rule(member)
        if not entry.place.line_start or is_open_ended(member, rule):
            open_ended.add(entry)
        side = member.source if across_runs else member.source.slug
        for key in (*rule.keys, member.claim):
            buckets[key][side].append(entry)
    for sides in buckets.values():
        if len(sides) > 1:
            for ours, theirs in combinations(sides.values(), 2):
                yield from _nearest(ours, theirs)
    if open_ended:
        for a, b in Neighbourhood(entries, REACH).pairs(lambda e: knowledge.claim(e.member.claim).keys):
            one, two = a.member.source, b.member.source
            if (a in open_ended or b in open_ended) and (
                one is not two if across_runs else one.slug != two.slug
            ):
                yield a, b


def _by_line(entries: list[Entry]) -> dict[int, list[Entry]]:
    lines: dict[int, list[Entry]] = {}
    for entry in entries:
        lines.setdefault(entry.place.line_start or 0, []).append(entry)
    return lines


def _nearest(ours: list[Entry], theirs: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Pairs under one rule. Members that face each other alone on a line need no other candidates."""
    our_lines, their_lines = _by_line(ours), _by_line(theirs)
    our_rest, their_rest = [], []
    for line, here in our_lines.items():
        there = their_lines.get(line, [])
        for rank, entry in enumerate(here):
            for other in there[max(0, rank - _WINDOW) : rank + _WINDOW + 1]:
                yield entry, other
        if len(here) != len(there):
            our_rest += here
    for line, there in their_lines.items():
        if len(there) != len(our_lines.get(line, ())):
            their_rest += there
    if not (our_rest and their_rest):
        return
    for some, others in ((our_rest, their_rest), (their_rest, our_rest)):
        positions = [_position(other) for other in others]
        for entry in some:
            middle = bisect_left(positions, _position(entry))
            for other in others[max(0, middle - _WINDOW) : middle + _WINDOW]:
                yield entry, other


def _position(entry: Entry) -> tuple[int, int]:
    return entry.place.line_start or 0, entry.member.column_start or 0
