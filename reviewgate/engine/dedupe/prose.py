"""Further evidence that two findings in prose are one problem: a shared fix, or much alike further apart.

Only dedupe uses it. A decision, a baseline and a later review keep to the narrower test in `compare`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.candidates import CROWD, Neighbourhood
from reviewgate.engine.dedupe.compare import REACH, Sameness, gap, name_other_advisories, sameness
from reviewgate.model.report import Entry
from reviewgate.sarif.access import array, at, obj

FAR = 30
"""Two paragraphs may be this many lines apart."""

_PARAGRAPH = 100
"""A claim of fewer bytes than this could as well describe the next copy of the same mistake."""
_BAR, _PER_LINE, _HIGHEST_BAR = 0.85, 0.01, 0.97
_WITH_ONE_FIX = 0.3
_ON_ONE_LINE = 0.6
_LINES = r"\b(?:[Ll]ines? |L)(\d{1,7})(?: ?(?:[-‑–]|to) ?L?(\d{1,7}))?\b"
_MOST_PLACES = 10


def likeness(a: Entry, b: Entry, matches: MatchCache) -> Sameness | None:
    """Return the evidence that two entries of one file are one problem, or None."""
    found = sameness(a.member, a.place, b.member, b.place, matches)
    if found and found.in_part:
        return Sameness(found.score, found.reason)
    if (found and found.sure) or not (a.member.prose and b.member.prose):
        return found
    distance = gap(a.place, b.place) or 0
    if distance > REACH:
        return _from_afar(a, b, distance, matches)
    if found and not distance and found.score >= _WITH_ONE_FIX and _same_remedy(a, b, matches):
        return Sameness(found.score, "the claims are alike, and both ask for one change")
    if found and found.score >= _ON_ONE_LINE and _explain_one_line(a, b, matches):
        return Sameness(found.score, "both explain one line, in much the same words")
    return found


def _explain_one_line(a: Entry, b: Entry, matches: MatchCache) -> bool:
    """Long comments each bring words of their own, so they need less in common if they end on one line."""
    from reviewgate.matching.claims import alike_as_wholes

    ours, theirs = a.place.line_end, b.place.line_end
    together = ours and theirs and abs(ours - theirs) <= 1
    return bool(together and alike_as_wholes(matches.claim(a.member.claim), matches.claim(b.member.claim)))


def _same_remedy(a: Entry, b: Entry, matches: MatchCache) -> bool:
    """Return whether both give a fix, and these are the same code or mean the same."""
    from reviewgate.matching.claims import compare_claims

    if a.member.edits or b.member.edits:
        ours, theirs = ([edit.text.split() for edit in each.member.edits] for each in (a, b))
        return ours == theirs
    if not (a.member.fix and b.member.fix) or "\n" in a.member.fix + b.member.fix.strip():
        return False  # Two patches share the lines around them, whatever they change.
    return compare_claims(matches.claim(a.member.fix), matches.claim(b.member.fix)).same


def is_paragraph(entry: Entry) -> bool:
    member = entry.member
    return member.prose and len(member.claim.encode(errors="replace")) >= _PARAGRAPH


def _from_afar(a: Entry, b: Entry, distance: int, matches: MatchCache) -> Sameness | None:
    from reviewgate.matching.claims import compare_claims

    if not (is_paragraph(a) and is_paragraph(b)) or name_other_advisories(a.member, b.member):
        return None
    if _points_at(a, b) or _points_at(b, a):
        distance = REACH
    ours, theirs = (each.place.code and each.place.code.split() for each in (a, b))
    if distance > FAR or a.member.claim == b.member.claim or (ours and ours == theirs):
        return None  # The same words or the same code elsewhere are another copy of the mistake.
    found = compare_claims(matches.claim(a.member.claim), matches.claim(b.member.claim))
    bar = min(_BAR + _PER_LINE * (distance - REACH), _HIGHEST_BAR)
    return Sameness(found.score, found.reason, found.same and found.score >= bar)


def _stated_places(entry: Entry) -> list[tuple[int, int]]:
    """Return the other lines of its file that a finding names, in its words or as related locations."""
    member, drift = entry.member, entry.place.drift or 0
    spans = [(int(first), int(last or first)) for first, last in re.findall(_LINES, member.claim[:2000])]
    own = obj(at(array(member.raw.get("locations")), 0), "physicalLocation", "artifactLocation")
    for location in array(member.raw.get("relatedLocations"))[:_MOST_PLACES]:
        region = obj(location, "physicalLocation", "region")
        first = region.get("startLine")
        last = region.get("endLine", first)
        same_file = obj(location, "physicalLocation", "artifactLocation") == own
        if same_file and isinstance(first, int) and isinstance(last, int):
            spans.append((first, last))
    return [(first + drift, last + drift) for first, last in spans[-_MOST_PLACES:]]


def is_stated_neighbour(a: Entry, b: Entry) -> bool:
    """Return whether one names the other's lines, not far off. A distant place is mostly another copy."""
    return REACH < (gap(a.place, b.place) or 0) <= FAR and (_points_at(a, b) or _points_at(b, a))


def _points_at(a: Entry, b: Entry) -> bool:
    start, end = b.place.line_start or 0, b.place.line_end or 0
    return any(first - REACH <= end and start <= last + REACH for first, last in _stated_places(a))


def far_candidates(entries: Sequence[Entry], matches: MatchCache) -> Iterator[tuple[Entry, Entry]]:
    """Yield the pairs of paragraphs by different reviewers that only the longer reach brings together."""
    long = [entry for entry in entries if entry.place.line_start and is_paragraph(entry)]
    starts = [entry.place.line_start or 0 for entry in long]

    def pairs() -> Iterator[tuple[Entry, Entry]]:
        yield from Neighbourhood(long, FAR).pairs(lambda entry: matches.claim(entry.member.claim).keys)
        for entry in long:
            for first, last in _stated_places(entry):
                low = bisect_left(starts, first - FAR)
                high = min(bisect_left(starts, last + REACH + 1), low + CROWD)
                yield from ((entry, other) for other in long[low:high])

    for a, b in pairs():
        if a.member.source.slug != b.member.source.slug and (gap(a.place, b.place) or 0) > REACH:
            yield a, b
