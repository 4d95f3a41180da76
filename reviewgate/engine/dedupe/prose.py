"""Further evidence that two findings in prose are one problem: a shared fix, or much alike further apart.

Only dedupe uses it. A decision, a baseline and a later review keep to the narrower test in `compare`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from math import exp, log1p
from operator import mul

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.candidates import CROWD, Neighbourhood
from reviewgate.engine.dedupe.compare import (
    LEAST_OVERLAP,
    REACH,
    Sameness,
    gap,
    is_paragraph,
    name_other_advisories,
    sameness,
)
from reviewgate.model.report import Entry
from reviewgate.sarif.access import array, at, obj

FAR = 100
"""Two paragraphs may be this many lines apart."""
_NOT_FAR_OFF = 30
_FAR_OVERLAP = 0.25
"""Paragraphs beyond `REACH` must share this much of their terms."""

WEIGHTS = (-1.23, 0.52, 0.92, 0.48, -1.33, -0.19, 5.32, 6.94, -0.43)
"""These weigh the values of `evidence`. `python -m benchmarks.quality.field --learn` finds them."""
_LIKELY = 0.7
_DOUBTFUL = 0.2
"""From this chance up, two paragraphs are a near miss."""
_WITH_ONE_FIX = 0.3
_ONE_PATCH = 0.15
_COPY = 0.6
"""Two places that share this much of their words are copies of one piece of code."""
_LINES = r"\b(?:[Ll]ines? |L)(\d{1,7})(?: ?(?:[-‑–]|to) ?L?(\d{1,7}))?\b"
_MOST_PLACES = 10


def likeness(a: Entry, b: Entry, matches: MatchCache) -> Sameness | None:
    """Return the evidence that two entries of one file are one problem, or None."""
    found = sameness(a.member, a.place, b.member, b.place, matches)
    is_prose = a.member.prose and b.member.prose
    weighed = _as_paragraphs(a, b, matches) if is_prose else None
    if found and (found.sure or found.in_part):
        # All pairs of paragraphs are ranked on one scale.
        return Sameness(max(weighed.score, _LIKELY) if weighed else found.score, found.reason)
    if not is_prose:
        return found
    if weighed and weighed.sure:
        return weighed
    if found and not gap(a.place, b.place) and found.score >= _WITH_ONE_FIX and _same_remedy(a, b, matches):
        return Sameness(found.score, "the claims are alike, and both ask for one change")
    return weighed or found


def _as_paragraphs(a: Entry, b: Entry, matches: MatchCache) -> Sameness | None:
    """Long comments each bring words of their own, so the nearer they are, the less they need in common."""
    if not (values := evidence(a, b, matches)):
        return None
    chance = 1 / (1 + exp(-sum(map(mul, WEIGHTS, values))))
    if chance < _DOUBTFUL:
        return None
    return Sameness(chance, "both explain one place, in much the same words", chance >= _LIKELY)


def evidence(a: Entry, b: Entry, matches: MatchCache) -> tuple[float, ...] | None:
    """Return 1, the `Resemblance` of two paragraphs, and how near their fixes and lines are, or None."""
    if not (is_paragraph(a.member) and is_paragraph(b.member) and a.place.line_start and b.place.line_start):
        return None
    if matches.overlap(a.member.claim, b.member.claim) < LEAST_OVERLAP:
        return None
    from reviewgate.matching.claims import name_own_lines, paragraphs, share_mostly_code

    distance = gap(a.place, b.place) or 0
    ours, theirs = paragraphs.in_one_script(matches.claim(a.member.claim), matches.claim(b.member.claim))
    alike = paragraphs.resemblance(ours, theirs, None if distance else a.place.code, distance <= REACH)
    if not alike or name_other_advisories(a.member, b.member):
        return None
    if 0 < distance <= _NOT_FAR_OFF and name_own_lines(ours, a.place.code, theirs, b.place.code):
        return None
    if distance > REACH:
        if _points_at(a, b) or _points_at(b, a):
            distance = REACH
        far_off = distance > _NOT_FAR_OFF
        if distance > FAR or _are_copies(a, b) or (far_off and paragraphs.may_be_copies(ours, theirs)):
            return None
    code = f"{a.place.code or ''}\n{b.place.code or ''}"
    # A comment hangs on the last line of its range.
    ends = min(abs((a.place.line_end or 0) - (b.place.line_end or 0)), distance + 2 * REACH)
    patches = paragraphs.fix_agreement(ours, theirs, (_patch(a), _patch(b)), code)
    if patches < _ONE_PATCH and share_mostly_code(ours, theirs):
        return None
    remedies = paragraphs.in_one_script(
        *(paragraphs.read_remedy(x.member.claim, x.member.fix) for x in (a, b))
    )
    return 1, *alike, paragraphs.remedy_agreement(ours, theirs, *remedies), patches, log1p(ends)


def _patch(entry: Entry) -> str:
    """Return the code that a finding's suggestion or diff puts in."""
    member = entry.member
    return "\n".join([edit.text for edit in member.edits] or re.findall(r"(?m)^\+(.*)", member.fix or ""))


def _are_copies(a: Entry, b: Entry) -> bool:
    """The same words, or much the same code, in another place are another copy of the mistake."""
    ours, theirs = (set(re.findall(r"\w+", each.place.code or "")) for each in (a, b))
    return a.member.claim == b.member.claim or len(ours & theirs) > _COPY * max(len(ours), len(theirs))


def _same_remedy(a: Entry, b: Entry, matches: MatchCache) -> bool:
    """Return whether both give a fix, and these are the same code or mean the same."""
    from reviewgate.matching.claims import compare_claims

    if a.member.edits or b.member.edits:
        ours, theirs = ([edit.text.split() for edit in each.member.edits] for each in (a, b))
        return ours == theirs
    if not (a.member.fix and b.member.fix) or "\n" in a.member.fix + b.member.fix.strip():
        return False  # Two patches share the lines around them, whatever they change.
    return compare_claims(matches.claim(a.member.fix), matches.claim(b.member.fix)).same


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
    return REACH < (gap(a.place, b.place) or 0) <= _NOT_FAR_OFF and (_points_at(a, b) or _points_at(b, a))


def _points_at(a: Entry, b: Entry) -> bool:
    start, end = b.place.line_start or 0, b.place.line_end or 0
    return any(first - REACH <= end and start <= last + REACH for first, last in _stated_places(a))


def far_candidates(entries: Sequence[Entry], matches: MatchCache) -> Iterator[tuple[Entry, Entry]]:
    """Yield the pairs of paragraphs by different reviewers that only the longer reach brings together."""
    long = [entry for entry in entries if entry.place.line_start and is_paragraph(entry.member)]
    starts = [entry.place.line_start or 0 for entry in long]

    def pairs() -> Iterator[tuple[Entry, Entry]]:
        yield from Neighbourhood(long, FAR).pairs(lambda entry: matches.outline(entry.member.claim))
        for entry in long:
            for first, last in _stated_places(entry):
                low = bisect_left(starts, first - _NOT_FAR_OFF)
                high = min(bisect_left(starts, last + REACH + 1), low + CROWD)
                yield from ((entry, other) for other in long[low:high])

    for a, b in pairs():
        ours, theirs = a.member, b.member
        if (
            ours.source.slug != theirs.source.slug
            and matches.overlap(ours.claim, theirs.claim) >= _FAR_OVERLAP
            and (gap(a.place, b.place) or 0) > REACH
        ):
            yield a, b
