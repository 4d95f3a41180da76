"""Find advice that cannot all be followed, and advice that merely meets on the same lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reviewgate.engine.context import MatchCache
from reviewgate.engine.decisions import AppliedDecisions
from reviewgate.engine.dedupe import Group
from reviewgate.engine.dedupe.candidates import Neighbourhood, by_file
from reviewgate.engine.dedupe.compare import gap
from reviewgate.engine.identify import digest
from reviewgate.model.member import Edit
from reviewgate.model.report import Entry, Pair, Resolution
from reviewgate.model.scales import CATEGORIES

if TYPE_CHECKING:
    from reviewgate.matching.advice import Advice

_TOKEN = r"\w+|\S"
_LONGEST = 4000

Change = tuple[int, int, tuple[str, ...]]
"""The first and past-the-last token that go, and what comes in their place."""


def rewrites_differ(a: Entry, b: Entry) -> bool:
    """A suggestion replaces whole lines to change one word, so compare what each really changes."""
    lines = _lines(a) | _lines(b)
    for ours in _edits(a):
        for theirs in _edits(b):
            first, last = min(ours[0], theirs[0]), max(ours[1], theirs[1])
            if ours[0] > theirs[1] or theirs[0] > ours[1]:
                continue
            # Lines that neither finding points at are unknown, and then nothing can be shown.
            if last - first < len(lines) and all(number in lines for number in range(first, last + 1)):
                text = [lines[number] + "\n" for number in range(first, last + 1)]
                if _collide(
                    _changes(text, ours[0] - first, ours[2]), _changes(text, theirs[0] - first, theirs[2])
                ):
                    return True
    return False


def _lines(entry: Entry) -> dict[int, str]:
    code = entry.place.code
    return dict(enumerate(code.split("\n"), entry.place.line_start or 1)) if code else {}


def _edits(entry: Entry) -> list[tuple[int, int, Edit]]:
    """Return its edits to its own file, with the lines that they touch now."""
    drift = entry.place.drift or 0
    found = []
    for edit in entry.member.edits[:20]:
        last = edit.line_end - (edit.column_end == 1 and edit.line_end > edit.line_start)
        if edit.path == entry.member.path:
            found.append((edit.line_start + drift, last + drift, edit))
    return found


def _changes(lines: list[str], row: int, edit: Edit) -> list[Change]:
    from difflib import SequenceMatcher

    before = "".join(lines)
    last = row + edit.line_end - edit.line_start
    start = sum(map(len, lines[:row])) + (edit.column_start or 1) - 1
    end = (
        sum(map(len, lines[:last])) + edit.column_end - 1
        if edit.column_end
        else sum(map(len, lines[: last + 1])) - 1
    )
    old, new = re.findall(_TOKEN, before), re.findall(_TOKEN, before[:start] + edit.text + before[end:])
    if len(old) + len(new) > _LONGEST:
        return []
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(i, j, tuple(new[k:m])) for step, i, j, k, m in steps if step != "equal"]


def _collide(ours: list[Change], theirs: list[Change]) -> bool:
    """Two insertions at one point can both be made; an insertion into deleted code cannot."""
    return any(a != b and a[0] < b[1] and b[0] < a[1] for a in ours for b in theirs)


LISTED = 50
"""The most overlaps that are listed for one stretch of overlapping lines. The last says how many follow."""


def find_pairs(
    entries: Sequence[Entry], groups: Sequence[Group], applied: AppliedDecisions, matches: MatchCache
) -> tuple[list[Pair], list[Pair]]:
    """Find the conflicts and the overlaps among the members of `groups`. `entries` gives their order."""
    survivor = {e: group[0] for group in groups for e in group if e.member.fix or e.member.edits}
    conflicts: list[Pair] = []
    overlaps: list[Pair] = []
    for here in by_file(e for e in entries if e in survivor and e.place.line_start):
        if not any(e.member.prose or e.member.source.slug != here[0].member.source.slug for e in here):
            continue
        judge = _Judge(survivor, applied)
        for stretch in _stretches(here):
            near = Neighbourhood(stretch, 0)
            found = [judge.pair(a, b) for a, b in near.pairs(lambda e: matches.claim(e.advice or "").keys)]
            conflicts += [pair for pair in found if pair and pair.nature]
            plain = [pair for pair in found if pair and not pair.nature]
            if plain and (len(plain) > LISTED or near.crowded):
                plain = sorted(plain, key=lambda pair: not pair.open)[:LISTED]
                listed = {entry for pair in plain for entry in (pair.a, pair.b)}
                plain[-1] = replace(plain[-1], more=max(1, len(stretch) - len(listed)))
            overlaps += plain
        conflicts += (
            pair for a, b in _merged_but_apart(here, survivor) if (pair := judge.pair(a, b)) and pair.nature
        )
    return conflicts, overlaps


def _stretches(entries: list[Entry]) -> list[list[Entry]]:
    """Yield the runs of two or more entries whose lines are joined by overlapping."""
    runs: list[list[Entry]] = []
    end = 0
    for entry in entries:
        if (entry.place.line_start or 0) > end:
            runs.append([])
        runs[-1].append(entry)
        end = max(end, entry.place.line_end or 0)
    return [run for run in runs if len(run) > 1]


def _merged_but_apart(entries: list[Entry], survivor: dict[Entry, Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Members of one finding speak of one thing, even if they cite neighbouring lines."""
    members: dict[Entry, dict[str, Entry]] = {}
    for entry in entries:
        members.setdefault(survivor[entry], {}).setdefault(entry.member.source.slug, entry)
    for own in members.values():
        yield from ((a, b) for a, b in combinations(own.values(), 2) if gap(a.place, b.place))


class _Judge:
    def __init__(self, survivor: dict[Entry, Entry], applied: AppliedDecisions) -> None:
        self._survivor = survivor
        self._applied = applied
        self._advice: dict[Entry, Advice] = {}

    def pair(self, a: Entry, b: Entry) -> Pair | None:
        one_source = a.member.source.slug == b.member.source.slug
        if (one_source and not (a.member.prose or b.member.prose)) or _same_fix(a, b):
            return None
        clash = self._clash(a, b, one_source)
        if one_source and not clash:
            return None
        nature, summary = clash or (None, None)
        resolution = self._settled(a, b) or (_by_category(a, b) if clash else None)
        if not clash and (ruling := self._applied.ruling(a, b, settles=False)):
            decision = ruling[0]
            summary = f"{decision.who} ruled: {decision.reason}"
            if decision.action == "conflict":
                nature, resolution = "ruled-by-model", resolution or _by_category(a, b)
            elif not resolution:
                resolution = Resolution(keep="both", reason=decision.reason, by=decision.who)
        sides = sorted(
            f"{e.member.source.slug} {e.fingerprint} {e.member.source.captured_at}" for e in (a, b)
        )
        first, last = (
            max(a.place.line_start or 0, b.place.line_start or 0),
            min(a.place.line_end or 0, b.place.line_end or 0),
        )
        return Pair(
            id=f"{'C' if nature else 'O'}-{digest(' '.join(sides), 4)}",
            region=f"{a.place.path}:{min(first, last)}-{max(first, last)}",
            a=a,
            b=b,
            nature=nature,
            summary=summary,
            resolution=resolution,
            advisory=a.advisory or b.advisory,
        )

    def _clash(self, a: Entry, b: Entry, one_source: bool) -> tuple[str, str] | None:
        from reviewgate.matching.advice import find_clash

        merged = self._survivor[a] is self._survivor[b]
        literal = a.member.edits and b.member.edits
        if literal and not merged and not one_source and rewrites_differ(a, b):
            return (
                "rewrite-vs-rewrite",
                "Both rewrite the same code, in different ways, for different problems.",
            )
        if literal and not (a.member.prose or b.member.prose):
            return None  # Two tools' edits say exactly what they do, and these can both be made.
        clash = find_clash(self._read(a), self._read(b), same_problem=merged)
        return (clash.nature, clash.summary) if clash else None

    def _read(self, entry: Entry) -> "Advice":
        if entry not in self._advice:
            from reviewgate.matching.advice import parse_advice

            self._advice[entry] = parse_advice(entry.advice or "", entry.member.claim, entry.place.code)
        return self._advice[entry]

    def _settled(self, a: Entry, b: Entry) -> Resolution | None:
        if not (ruling := self._applied.ruling(a, b, settles=True)):
            return None
        decision, first = ruling
        second = b if first is a else a
        kept = {"first": first.id, "second": second.id}.get(decision.keep or "", decision.keep or "both")
        return Resolution(keep=kept, reason=decision.reason, by=decision.who)


def _same_fix(a: Entry, b: Entry) -> bool:
    if a.member.edits and b.member.edits:
        ours, theirs = (
            [(e.column_start, e.column_end, e.text.split()) for e in x.member.edits] for x in (a, b)
        )
        return ours == theirs
    ours_text, theirs_text = ((x.advice or "").casefold().rstrip(". \n").split() for x in (a, b))
    return ours_text == theirs_text


def _by_category(a: Entry, b: Entry) -> Resolution | None:
    ours, theirs = a.member.stated_category, b.member.stated_category
    if not ours or not theirs or ours == theirs or "other" in (ours, theirs):
        return None
    winner, higher, lower = (
        (a, ours, theirs) if CATEGORIES.index(ours) < CATEGORIES.index(theirs) else (b, theirs, ours)
    )
    return Resolution(keep=winner.id, reason=f"{higher} comes before {lower}")
