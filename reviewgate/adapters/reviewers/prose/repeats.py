"""Join the places where a review says one finding again, as in an overview or a list of actions."""

import re
from collections import Counter
from math import fsum, log

from reviewgate.adapters.reviewers.prose import tone
from reviewgate.adapters.reviewers.prose.finding import Finding
from reviewgate.matching.severity import classify
from reviewgate.model.scales import SEVERITY_RANK

_MOST_COMPARED = 400
_COMMON_WORDS = (
    "the and for with from that this into not are all any when instead also should consider ensure add"
    " use fix implement make update create replace remove improve optional done proper issue could"
    " would new more some missing potential better need but has have can may its code line lines"
)
_ALIKE = 0.62
"""The likeness that makes a repeat. An action needs less, and what is set out as a finding more."""


def joined(findings: list[Finding], overview: list[Finding]) -> list[Finding]:
    """Return each finding once. A row of the `overview` only lends its severity to the one it repeats."""
    if len(findings) + len(overview) > _MOST_COMPARED:
        return findings
    words = _Words([*findings, *overview])
    worst = min((each.rank for each in findings if not _is_action(each)), default=len(SEVERITY_RANK))
    ranked = sorted(
        findings,
        key=lambda each: (_is_action(each), not each.is_sure, each.node.kind == "row", not each.is_marked),
    )
    best: dict[Finding, tuple[float, Finding]] = {}
    for n, each in enumerate([*ranked, *overview]):
        scores = [
            (words.likeness(each, other), other) for other in ranked[:n] if _may_repeat(each, other, worst)
        ]
        if scores:
            best[each] = max(scores, key=lambda pair: pair[0])
    sizes = Counter(each.parent for each in findings)
    hits = Counter(each.parent for each in findings if best.get(each, (0,))[0] >= _ALIKE)
    into: dict[Finding, Finding] = {}
    for each, (score, other) in best.items():
        if score >= _bar(each, other, is_in_plan=hits[each.parent] * 3 >= sizes[each.parent] > 0):
            into[each] = into.get(other, other)
            into[each].repeats.append(each)
    return [each for each in findings if each not in into]


def _bar(short: Finding, full: Finding, *, is_in_plan: bool) -> float:
    """With `is_in_plan`, much of its list repeats findings. A join that could hide a fault needs more."""
    if bool(short.settled) != bool(full.settled):
        return 0.8
    if short.node.kind == "row":
        bar = _ALIKE
    elif _is_action(short) and short.node.rank and not short.context.is_recap:
        bar = 0.42 if is_in_plan else _ALIKE
    elif _is_action(short):
        bar = 0.3 if is_in_plan or len(short.claim.split()) < 6 else 0.42
    elif short.is_sure:
        bar = _ALIKE if short.node.kind != full.node.kind else 0.8
    else:
        bar = 0.4 if is_in_plan else 0.5
    bar -= 0.2 * bool(short.place.line_start and short.place[:2] == full.place[:2])
    harm = classify(short.claim, presume=False) if full.grade[1] and not short.grade[1] else None
    return bar + 0.2 * bool(harm and SEVERITY_RANK[harm.severity] < min(full.rank, SEVERITY_RANK["medium"]))


def _is_action(each: Finding) -> bool:
    if each.context.is_remedy:
        return not (each.is_marked and each.place.line_start)
    is_bare = each.node.kind == "item" and not (each.is_marked or each.parts or each.place.line_start)
    return each.context.is_recap or (is_bare and tone.is_command(each.title))


def _may_repeat(short: Finding, full: Finding, worst: int) -> bool:
    """One that is in the same list, names another place, or may be worse than all findings stays apart."""
    if short.parent is full.parent and short.node.kind == full.node.kind:
        return False
    is_overview = short.node.kind == "row" and full.node.kind != "row"
    if bool(short.settled) != bool(full.settled) and (not is_overview or short.is_still_open):
        return False
    (path, line, _), (own_path, own_line, own_end) = short.place[:3], full.place[:3]
    if path and own_path and path.rpartition("/")[2] != own_path.rpartition("/")[2]:
        return False
    is_within = line and own_line and own_line <= line <= (own_end or own_line)
    if line and not is_within and (own_line or not is_overview):
        return False
    if is_overview:
        return True
    is_twin = short.is_marked and not _is_action(short) and short.node.kind == full.node.kind
    if is_twin and (not line or short.node.title.number != full.node.title.number):
        return False
    is_listed = short.grade[1] and not (short.context.is_recap or short.context.is_remedy)
    if is_listed and not full.grade[1] and short.node.kind == full.node.kind:
        return False
    if short.harm not in (None, full.harm) and full.rank:
        return False
    is_priority = (
        _is_action(short) and full.is_marked and not short.is_marked and tone.is_command(short.title)
    )
    return is_priority or not (short.rank < min(worst, SEVERITY_RANK["medium"]) and full.grade[1])


class _Words:
    """The words of each finding. One that few findings use weighs more."""

    def __init__(self, findings: list[Finding]) -> None:
        common = _stems(_COMMON_WORDS)
        self._openings = {each: _stems(each.claim[:240]) - common for each in findings}
        titles = {each: _stems(_headline(each.title)) - common for each in findings}
        self._titles = {each: own if len(own) > 1 else self._openings[each] for each, own in titles.items()}
        self._bodies = {
            each: _stems(f"{each.claim[:1500]} {each.fix[:1000]} {each.place.path}") - common
            for each in findings
        }
        uses = Counter(stem for body in self._bodies.values() for stem in body)
        self._weights = {stem: log(1 + (len(findings) + 2) / count) for stem, count in uses.items()}

    def likeness(self, short: Finding, full: Finding) -> float:
        shared = self._openings[short] & self._bodies[full]
        is_id = (short.node.number or "")[:1].isalpha()
        if (is_id or len(shared) > 1 - short.context.is_recap) and _refers(short, full):
            return 1 + len(shared) / 100
        title, opening, body = self._titles[short], self._openings[short], self._bodies[full]
        if not shared or len(shared) < min(2, len(opening) / 2):
            return 0
        titles = max(self._share(title, self._titles[full]), self._share(self._titles[full], opening))
        return 0.4 * (titles + self._share(title, body) + self._share(opening, body))

    def _share(self, part: set[str], whole: set[str]) -> float:
        total = fsum(self._weights.get(each, 0) for each in part)
        return fsum(self._weights.get(each, 0) for each in part & whole) / total if total else 0


def _refers(short: Finding, full: Finding) -> bool:
    """Tell whether it names the finding by its number, as a row of an overview or `(Issue #3)` does."""
    own, number = (each.node.title.number or each.node.number for each in (short, full))
    if not number:
        return False
    if own == number and short.node.kind == "row":
        return full.node.kind != "row"
    if own == number and not number[0].isdecimal():
        return not short.is_marked
    lead = r"(?:#|\b[Ii]ssue |\b[Ff]inding )" if number[0].isdecimal() else r"\b"
    return not short.is_marked and bool(re.search(rf"{lead}{re.escape(number)}\b(?!\.\d)", short.title[:300]))


def _headline(title: str) -> str:
    return re.split(r"(?<=\w\w)[.:] | [—–-] ", title[:160])[0]


def _stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:5] for word in words}
