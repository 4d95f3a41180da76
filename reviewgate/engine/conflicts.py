"""Find advice that cannot all be followed, and advice that merely meets on the same lines."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby, starmap
from operator import itemgetter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reviewgate.engine.context import MatchCache
from reviewgate.engine.decisions import AppliedDecisions
from reviewgate.engine.dedupe import Group
from reviewgate.engine.dedupe.candidates import Neighbourhood, by_file
from reviewgate.engine.dedupe.compare import gap, is_paragraph, sameness
from reviewgate.engine.identify import digest
from reviewgate.model.member import Edit
from reviewgate.model.report import Entry, Pair, Resolution
from reviewgate.model.scales import CATEGORIES

if TYPE_CHECKING:
    from reviewgate.matching.advice import Advice

_TOKEN = r"\w+|\S"
_NAME = r"[^\W\d]\w{2,}"
_LONGEST = 4000
_FEW_LINES = 5
"""A longer suggestion restates the code around its change, so that a collision shows little."""
_MAYBE_ONE_PROBLEM, _IN_ONE_LINERS = 0.2, 0.5
"""Claims this much alike may be one problem. One-liners score that much by naming one thing."""
_ONE_REMEDY = 0.45
"""Within one finding, fixes whose words are this much alike say the same."""
_WORDY = 20
"""Advice in a comment's prose is wordy past this many words. The scorer learned on shorter fixes."""

Change = tuple[int, int, tuple[str, ...]]
"""The first and past-the-last token that go, and what comes in their place."""


def rewrites_differ(a: Entry, b: Entry) -> bool:
    """A suggestion replaces whole lines to change one word, so compare what each really changes."""
    lines = _lines(a) | _lines(b)
    prose = a.member.prose and b.member.prose
    for ours in _edits(a):
        for theirs in _edits(b):
            first, last = min(ours[0], theirs[0]), max(ours[1], theirs[1])
            if ours[0] > theirs[1] or theirs[0] > ours[1]:
                continue
            if (
                prose
                and max(ours[2].text.count("\n"), theirs[2].text.count("\n"), last - first) >= _FEW_LINES
            ):
                continue
            # Lines that neither finding points at are unknown, and then nothing can be shown.
            if last - first < len(lines) and all(number in lines for number in range(first, last + 1)):
                text = [lines[number] + "\n" for number in range(first, last + 1)]
                one, other = (_changes(text, each[0] - first, each[2]) for each in (ours, theirs))
                if _collide(one, other):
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


def _new_names(entry: Entry, code: str) -> set[str]:
    """Return the names that its edits bring in."""
    return set(re.findall(_NAME, " ".join(edit.text for edit in entry.member.edits))).difference(
        re.findall(_NAME, code)
    )


def _collide(ours: list[Change], theirs: list[Change]) -> bool:
    """Two insertions at one point can both be made; an insertion into deleted code cannot."""
    return any(a != b and a[0] < b[1] and b[0] < a[1] for a in ours for b in theirs)


LISTED = 50
"""The most overlaps that are listed for one stretch of overlapping lines. The last says how many follow."""


def find_pairs(
    entries: Sequence[Entry], groups: Sequence[Group], applied: AppliedDecisions, matches: MatchCache
) -> tuple[list[Pair], list[Pair]]:
    """Find the conflicts and the overlaps among the members of `groups`. `entries` gives their order."""
    survivor = {
        e: group[0] for group in groups for e in group if e.member.fix or e.member.edits or e.member.prose
    }
    conflicts: list[Pair] = []
    overlaps: list[Pair] = []
    for here in by_file(e for e in entries if e in survivor and e.place.line_start):
        if not any(e.member.prose or e.member.source.slug != here[0].member.source.slug for e in here):
            continue
        judge = _Judge(survivor, applied, matches)
        for run in _stretches(here):
            if len(stretch := list(filter(judge.advice, run))) < 2:
                continue
            near = Neighbourhood(stretch, 0)
            found = list(judge.pairs(near))
            conflicts += [pair for pair in found if pair.nature]
            plain = [pair for pair in found if not pair.nature]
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
        if len(own) > 1:
            yield from ((a, b) for a, b in combinations(own.values(), 2) if gap(a.place, b.place))


class _Judge:
    def __init__(self, survivor: dict[Entry, Entry], applied: AppliedDecisions, matches: MatchCache) -> None:
        self._matches = matches
        self._texts: dict[Entry, str] = {}
        self._described: dict[Entry, str] = {}
        self._words: dict[Entry, str] = {}
        self._topics_of: dict[Entry, frozenset[str] | None] = {}
        self._survivor = survivor
        self._applied = applied
        self._advice: dict[Entry, Advice] = {}

    def advice(self, entry: Entry) -> str:
        """Return its fix. Where that is absent or only code, the advice in the claim's prose comes first."""
        if (text := self._texts.get(entry)) is None:
            text = entry.advice or ""
            if entry.member.prose and (not entry.member.fix or "\n" in text.strip()):
                from reviewgate.matching.advice import split_advice

                advised, self._described[entry] = split_advice(entry.member.claim)
                if advised and "\n" in text.strip():
                    self._words[entry] = advised
                text = f"{advised}\n{text}".strip()
            self._texts[entry] = text
        return text

    def pairs(self, near: Neighbourhood) -> Iterator[Pair]:
        """Yield the conflicts and overlaps of one stretch. A crowd's readings are too many to keep."""
        for a, own in groupby(near.pairs(lambda entry: _keys(self.advice(entry))), itemgetter(0)):
            yield from filter(None, starmap(self.pair, own))
            if near.crowded:
                self._advice.pop(a, None)

    def pair(self, a: Entry, b: Entry) -> Pair | None:
        if not (self.advice(a) and self.advice(b)):
            return None
        one_source = a.member.source.slug == b.member.source.slug
        if one_source and (a in self._described or b in self._described):
            return None  # A reviewer seldom contradicts itself, and advice read from prose is weak evidence.
        if (one_source and not (a.member.prose or b.member.prose)) or self._same_fix(a, b):
            return None
        clash = self._clash(a, b, one_source)
        if not clash and (one_source or self._repeats(a, b)):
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
        literal = a.member.edits and b.member.edits
        one_problem = self._survivor[a] is self._survivor[b]
        if literal and not one_source and rewrites_differ(a, b):
            if self._two_problems(a, b):
                summary = "Both rewrite the same code, in different ways, for different problems."
                return "rewrite-vs-rewrite", summary
            one_problem = True
        if literal and not (a.member.prose or b.member.prose):
            return None  # Two tools' edits say exactly what they do, and these can both be made.
        from reviewgate.matching.advice.topics import may_clash

        if not may_clash(self._topics(a), self._topics(b)):
            return None
        from reviewgate.matching import advice

        ours, theirs = self._read(a), self._read(b)
        picked = [self.advice(each) for each in (a, b) if each in self._described]
        wordy = any(len(text.split()) > _WORDY for text in picked)
        clash = advice.find_clash(ours, theirs, same_problem=one_problem, in_prose=bool(picked), wordy=wordy)
        if clash and not one_problem and self._one_problem(a, b):
            clash = advice.find_clash(ours, theirs, same_problem=True, wordy=wordy)
        return (clash.nature, clash.summary) if clash else None

    def _two_problems(self, a: Entry, b: Entry) -> bool:
        """Reviewers who rewrite the very same tokens mostly see one problem, so the claims must show two."""
        if self._one_problem(a, b):
            return False
        from reviewgate.matching.advice import may_be_one_complaint

        return not (a.member.prose and b.member.prose and may_be_one_complaint(self._read(a), self._read(b)))

    def _one_problem(self, a: Entry, b: Entry) -> bool:
        """A conflict blocks a push, so a doubt that keeps two findings apart must not set them at odds."""
        if self._survivor[a] is self._survivor[b]:
            return True
        code = f"{a.place.code} {b.place.code}"
        if a.member.prose and b.member.prose and _new_names(a, code) & _new_names(b, code):
            return True  # Reviewers who bring in the same name are after the same thing.
        if a.member.prose and b.member.prose and self._one_failure(a, b):
            return True
        found = sameness(a.member, a.place, b.member, b.place, self._matches)
        full = any(is_paragraph(each.member) or each.member.edits for each in (a, b))
        return bool(found and found.score >= (_MAYBE_ONE_PROBLEM if full else _IN_ONE_LINERS))

    def _one_failure(self, a: Entry, b: Entry) -> bool:
        from reviewgate.matching.claims import fail_alike

        return fail_alike(self._matches.claim(a.member.claim), self._matches.claim(b.member.claim))

    def _repeats(self, a: Entry, b: Entry) -> bool:
        """Whether two members of one finding give no sign of asking for different changes."""
        if self._survivor[a] is not self._survivor[b] or not (a.member.prose or b.member.prose):
            return False
        from reviewgate.matching.advice import are_rivals
        from reviewgate.matching.claims import cosine

        if a.member.edits and b.member.edits:
            return not rewrites_differ(a, b)
        in_words = all(e.member.fix == self.advice(e) and "\n" not in self.advice(e) for e in (a, b))
        if in_words and cosine(*(self._matches.claim(self.advice(e)) for e in (a, b))) < _ONE_REMEDY:
            return False
        return not are_rivals(self._read(a), self._read(b))

    def _same_fix(self, a: Entry, b: Entry) -> bool:
        if a.member.edits and b.member.edits:
            ours, theirs = (
                [(e.column_start, e.column_end, e.text.split()) for e in x.member.edits] for x in (a, b)
            )
            return ours == theirs
        return _plain(self.advice(a)) == _plain(self.advice(b))

    def _fix_and_claim(self, entry: Entry) -> tuple[str, str]:
        """Words say what a patch of several lines is for, so they are read without it."""
        fix = self.advice(entry)
        return self._words.get(entry, fix), self._described.get(entry, entry.member.claim)

    def _topics(self, entry: Entry) -> frozenset[str] | None:
        if entry not in self._topics_of:
            from reviewgate.matching.advice.topics import read_topics

            self._topics_of[entry] = read_topics(*self._fix_and_claim(entry))
        return self._topics_of[entry]

    def _read(self, entry: Entry) -> "Advice":
        if entry not in self._advice:
            from reviewgate.matching.advice import parse_advice

            self._advice[entry] = parse_advice(*self._fix_and_claim(entry), entry.place.code)
        return self._advice[entry]

    def _settled(self, a: Entry, b: Entry) -> Resolution | None:
        if not (ruling := self._applied.ruling(a, b, settles=True)):
            return None
        decision, first = ruling
        second = b if first is a else a
        kept = {"first": first.id, "second": second.id}.get(decision.keep or "", decision.keep or "both")
        return Resolution(keep=kept, reason=decision.reason, by=decision.who)


@lru_cache(maxsize=4096)
def _keys(fix: str) -> tuple[str, ...]:
    from reviewgate.matching.claims import parse_claim

    return parse_claim(fix).keys


def _plain(fix: str) -> list[str]:
    return fix.casefold().rstrip(". \n").split()


def _by_category(a: Entry, b: Entry) -> Resolution | None:
    ours, theirs = a.member.stated_category, b.member.stated_category
    if not ours or not theirs or ours == theirs or "other" in (ours, theirs):
        return None
    winner, higher, lower = (
        (a, ours, theirs) if CATEGORIES.index(ours) < CATEGORIES.index(theirs) else (b, theirs, ours)
    )
    return Resolution(keep=winner.id, reason=f"{higher} comes before {lower}")
