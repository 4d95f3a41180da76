"""Schedule findings so that the fixes of one wave never touch the same lines."""

from collections.abc import Iterable
from heapq import heappop, heappush

from reviewgate.engine.neighbours import by_file
from reviewgate.model.report import Entry


def assign_waves(survivors: Iterable[Entry]) -> dict[Entry, int]:
    """Taken in order of file and line, each joins the first wave that has no overlap with it."""
    waves = {}
    for here in by_file(survivors):
        busy: list[tuple[int, int]] = []
        free: list[int] = []
        for entry in here:
            start, end = entry.place.line_start, entry.place.line_end
            if not (start and end):
                waves[entry] = 1
                continue
            while busy and busy[0][0] < start:
                heappush(free, heappop(busy)[1])
            waves[entry] = heappop(free) if free else len(busy) + 1
            heappush(busy, (end, waves[entry]))
    return waves
