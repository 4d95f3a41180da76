"""The index by file and line, which keeps every stage from comparing all pairs."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice

from reviewgate.model.report import Entry

CROWD = 48
"""With more neighbours than this, a member is compared only with those that share its rarer words."""

_WORDS = 4
_WINDOW = 4


def by_file(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Split entries, which are in canonical order, by file."""
    return (list(group) for _, group in groupby(entries, key=lambda entry: entry.place.path or ""))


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
