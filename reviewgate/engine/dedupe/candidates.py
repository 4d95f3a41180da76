"""Find the pairs of members that may be duplicates, without comparing all pairs."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, groupby, islice
from operator import attrgetter

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.compare import REACH, is_open_ended
from reviewgate.model.member import Source
from reviewgate.model.report import Entry

CROWD = 48
"""With more neighbours than this, a member is compared only with those that share its rarer words."""

_WORDS = 4
_WINDOW = 4


def by_file(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Split entries, which are in canonical order, by file."""
    return (list(group) for _, group in groupby(entries, key=attrgetter("place.path")))


class Neighbourhood:
    """The pairs, among one file's entries in order of line, that lie within `reach` lines of each other."""

    def __init__(self, entries: Sequence[Entry], reach: int) -> None:
        self._entries = entries
        starts = [entry.place.line_start or -reach - 1 for entry in entries]
        self._ends = [
            bisect_right(starts, entry.place.line_end + reach if entry.place.line_end else start)
            for entry, start in zip(entries, starts, strict=True)
        ]
        # A few long ranges in a busy file are affordable. Thousands of findings on one line are not.
        busy = [index for index, end in enumerate(self._ends) if end - index > CROWD]
        affordable = sum(self._ends[index] - index for index in busy) <= 20_000 + 4 * len(entries)
        self.crowded: list[int] = [] if affordable else busy
        """The entries for which `pairs` leaves some pairs out."""

    def pairs(self, words: Callable[[Entry], Iterable[str]]) -> Iterator[tuple[Entry, Entry]]:
        """Each pair once, the earlier entry first."""
        entries, likely = self._entries, self._likely(words) if self.crowded else {}
        for index, end in enumerate(self._ends):
            for other in likely.get(index) or range(index + 1, end):
                yield entries[index], entries[other]

    def size(self, index: int) -> int:
        """How many later entries are within reach of this one."""
        return self._ends[index] - index - 1

    def _likely(self, words: Callable[[Entry], Iterable[str]]) -> dict[int, list[int]]:
        span = range(self.crowded[0], max(self._ends[index] for index in self.crowded))
        words_of = {index: set(words(self._entries[index])) for index in span}
        counts = Counter(word for each in words_of.values() for word in each)
        postings: dict[str, list[int]] = defaultdict(list)
        for index, each in words_of.items():
            for word in each:
                postings[word].append(index)
        likely = {}
        for index in self.crowded:
            shared = sorted((counts[word], word) for word in words_of[index] if counts[word] > 1)
            found = {index + 1}
            for _, word in islice(shared, _WORDS):
                start = bisect_right(postings[word], index)
                found.update(postings[word][start : start + _WINDOW])
            likely[index] = sorted(other for other in found if other < self._ends[index])
        return likely


def candidates(
    entries: Sequence[Entry], matches: MatchCache, *, across_runs: bool = False
) -> Iterator[tuple[Entry, Entry]]:
    """Pairs from different reviewers (or runs), perhaps repeated. Found by rule, and by line for prose."""
    side_of = attrgetter("member.source" if across_runs else "member.source.slug")
    buckets: dict[str, list[Entry]] = defaultdict(list)
    open_ended = set()
    for entry in entries:
        member = entry.member
        rule = matches.rule(member)
        if not entry.place.line_start or is_open_ended(member, rule):
            open_ended.add(entry)
        for key in rule.keys:
            buckets[key].append(entry)
        buckets[member.claim].append(entry)
        if rule.advisory and (advisory := matches.advisory(member)):
            for alias in advisory.ids:
                buckets[f"{alias} {advisory.package} {advisory.version}"].append(entry)
                buckets[f"{alias} {advisory.package}"].append(entry)
    # Equivalent rules often share several keys, which then hold the same members.
    for bucket in dict.fromkeys([tuple(each) for each in buckets.values() if len(each) > 1]):
        if len(set(map(side_of, bucket))) > 1:
            sides: dict[str | Source, list[Entry]] = defaultdict(list)
            for entry in bucket:
                sides[side_of(entry)].append(entry)
            for ours, theirs in combinations(sides.values(), 2):
                yield from _nearest(ours, theirs)
    if open_ended:
        for a, b in Neighbourhood(entries, REACH).pairs(lambda e: matches.outline(e.member.claim)):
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
