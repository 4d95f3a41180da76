"""Find the findings that a selection such as `all-high,cheap,skip 3` means."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.scales import SEVERITY_RANK, Severity
from reviewgate.workflows.fix.edit import replacements_of

DEFAULT = "all-medium,cheap"

_FLOORS: dict[str, Severity] = {
    "all-blocker": "critical",
    "all-critical": "critical",
    "all-high": "high",
    "all-medium": "medium",
    "all-low": "low",
    "all": "info",
}
_WORDS = "Join ids, list numbers, ranges, all-blocker, all-high, all-medium, cheap and `skip N` with commas."


def select(
    report: Report, selection: str = DEFAULT, earlier: Callable[[], Report] | None = None
) -> list[Finding]:
    """Return the chosen findings in the report's order, then stale or dismissed ones, which `fix` skips.

    An id depends on the code that was judged. `earlier` gives another report of the same reviews, and is
    asked only about an id that this one lacks.
    """
    terms = [" ".join(term.split()) for term in selection.split(",") if term.strip()]
    skipped = [term[5:] for term in terms if term.lower().startswith("skip ")]
    wanted = [term for term in terms if not term.lower().startswith("skip ")]
    for word, company in (("none", terms), ("all", wanted)):
        if word in map(str.lower, company) and len(set(map(str.lower, company))) > 1:
            raise ReviewgateError(
                f"`{word}` cannot be joined with other words", remedy=_WORDS, where="--select"
            )
    names = _Names(report, earlier)
    chosen = {each for term in wanted or ["all"] * bool(skipped) for each in names.matching(term)}
    chosen -= {each for term in skipped for each in names.matching(term)}
    return [finding for finding in names.listed if finding in chosen]


def is_cheap(finding: Finding) -> bool:
    """Whether it has a literal fix, or one that its reviewer calls contained."""
    members = (entry.member for entry in finding.entries)
    return any(replacements_of(each) or (each.fix_cost or "").lower() == "contained" for each in members)


class _Names:
    def __init__(self, report: Report, earlier: Callable[[], Report] | None) -> None:
        self._counted, self._earlier = report.findings, earlier
        aside = {
            _alone(row.entry): row.disposition
            for row in report.ledger
            if row.disposition not in ("kept", "merged")
        }
        self.listed = [*report.findings, *aside]
        self._in_sight = [each for each in self.listed if aside.get(each) in (None, "stale", "dismissed")]
        self._by_id = {entry.id: finding for finding in self.listed for entry in finding.entries}
        self._by_folded_id = {name.lower(): finding for name, finding in self._by_id.items()}

    def matching(self, term: str) -> Iterator[Finding]:
        word = term.lower()
        if floor := _FLOORS.get(word):
            yield from (f for f in self._in_sight if SEVERITY_RANK[f.severity] <= SEVERITY_RANK[floor])
        elif word == "cheap":
            yield from filter(is_cheap, self._in_sight)
        elif word not in self._by_folded_id and (span := re.fullmatch(r"(\d{1,15}) ?[-–] ?(\d{1,15})", word)):
            first, last = sorted(map(int, span.groups()))
            yield from (self._named(str(number)) for number in range(first, last + 1))
        elif word != "none":
            yield self._named(term)

    def _named(self, name: str) -> Finding:
        """An id outranks a list number, since some reviewers number their own findings."""
        if finding := self._by_id.get(name) or self._by_folded_id.get(name.lower()):
            return finding
        if re.fullmatch(r"\d{1,15}", name) and 0 < int(name) <= len(self._counted):
            return self._counted[int(name) - 1]
        if finding := self._by_earlier_id.get(name.lower()):
            return finding
        from difflib import get_close_matches

        close = get_close_matches(name.lower(), [*_FLOORS, "cheap", "none", *self._by_id], 1, 0.75)
        hint = f"Did you mean `{close[0]}`?" if close and not name.isdecimal() else _WORDS
        raise ReviewgateError(
            f"`{name}` is none of the {len(self._counted):,} findings",
            where="--select",
            remedy=f"{hint} `reviewgate fix --list` shows them.",
        )

    @cached_property
    def _by_earlier_id(self) -> dict[str, Finding]:
        now = {entry.member: finding for finding in self.listed for entry in finding.entries}
        rows = self._earlier().ledger if self._earlier else ()
        return {row.entry.id.lower(): now[row.entry.member] for row in rows if row.entry.member in now}


def _alone(entry: Entry) -> Finding:
    """Wrap a member that does not count as a finding, so that it can be selected."""
    return Finding(
        entries=(entry,),
        category=entry.category,
        priority="P3",
        sources=(entry.member.source.slug,),
        rule_id=entry.member.rule_id,
        related_rule_ids=(),
        suggested_fix=(),
        wave=1,
    )
