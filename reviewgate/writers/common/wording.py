"""Build the phrases that formats share. They hold text from inputs, which each format must still escape."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping

from reviewgate.model.decision import Decision
from reviewgate.model.placement import Placement
from reviewgate.model.report import Condition, Entry, Finding, Pair, Report, Step
from reviewgate.model.scales import SEVERITIES, SEVERITY_RANK, Severity, blocked_by
from reviewgate.writers.common.escape import clip

_SERIOUS = SEVERITIES[:2]
_LONGEST_TITLE = 200
_WITHHELD = "Apply the suggested replacement."


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def listing(items: Iterable[str], limit: int = 8, separator: str = ", ", last: str = " and ") -> str:
    """Return the first few items, and how many more there are."""
    listed = list(items)
    rest = f"{last}{len(listed) - limit:,} more" if len(listed) > limit else ""
    return separator.join(listed[:limit]) + rest


def some(names: Iterable[str], limit: int = 5) -> str:
    """Return a shorter listing, of names that may have any length."""
    return listing((clip(name, 100) for name in names), limit)


def concealed(entry: Entry) -> bool:
    """Tell whether its code, quotes and literal fixes must stay out of reports."""
    return entry.concealed or entry.member.secret


def advice(entry: Entry) -> str | None:
    member = entry.member
    return _WITHHELD if member.secret and member.edits and not member.fix else entry.advice


def fixes(finding: Finding) -> tuple[str, ...]:
    """Return its fixes, with no literal one if any member is at a secret."""
    if not finding.suggested_fix or not any(map(concealed, finding.entries)):
        return finding.suggested_fix
    literal = {entry.advice for entry in finding.entries if not entry.member.fix}
    return tuple(dict.fromkeys(_WITHHELD if fix in literal else fix for fix in finding.suggested_fix))


def title_and_description(claim: str) -> tuple[str, str]:
    """Split a claim after a short first paragraph. Where one part repeats the other, only one is kept."""
    title, _, description = (part.strip() for part in claim.strip().partition("\n\n"))
    if not description or len(title) > _LONGEST_TITLE:
        return claim.strip(), ""
    if _bare(description[: _LONGEST_TITLE * 2]).startswith(_bare(title)):
        return description, ""
    return title, "" if _bare(description[: _LONGEST_TITLE * 2]) in _bare(title) else description


def _bare(text: str) -> str:
    """Return the words without case and without the marks around them. An operator is a word."""
    words = (word.strip(".,:;…*`'\"") for word in text.casefold().split())
    return f" {' '.join(filter(None, words))} "


def claim(entry: Entry) -> str:
    """Return its title and description as running text."""
    title, description = title_and_description(entry.member.claim)
    return f"{title}{'' if title[-1:] in '.!?:。' else '.'} {description}" if description else title


def other_claims(finding: Finding) -> list[Entry]:
    """Return the members whose claim is not the survivor's over again."""
    return [each for each in finding.entries[1:] if _bare(each.member.claim) != _bare(finding.claim)]


def new_fixes(finding: Finding) -> list[str]:
    """Return its fixes, less any that is only its claim or a paragraph of that."""
    if not finding.suggested_fix:
        return []
    said = {_bare(part) for part in (finding.claim, *finding.claim.split("\n\n"))}
    return [fix for fix in fixes(finding) if _bare(fix) not in said]


def reporters(finding: Finding) -> str:
    return some(map(who, finding.entries))


def code(finding: Finding) -> str | None:
    return None if any(map(concealed, finding.entries)) else finding.place.code


def rule(finding: Finding) -> str:
    """Return its rule id, for formats that need one where a reviewer gave none."""
    return finding.rule_id or f"reviewgate/{finding.category}"


def where(entry: Entry) -> str:
    """Return `path:first-last`, `path:section`, a path alone, or "no file"."""
    place = entry.place
    if not place.path:
        return entry.member.section or "no file"
    if not place.line_start:
        return f"{place.path}:{entry.member.section}" if entry.member.section else place.path
    last = f"-{place.line_end}" if place.line_end and place.line_end != place.line_start else ""
    return f"{place.path}:{place.line_start}{last}"


def inside(path: str) -> bool:
    """Tell whether a path could name a file of the repository."""
    return not (path[:1] in "/\\" or ":/" in path or path[1:2] == ":" or ".." in path.split("/"))


def repository_path(place: Placement) -> str | None:
    """Return the path, unless a code host could not show a finding there."""
    if place.exists:
        return place.path
    return place.path.removeprefix("./") if place.path and inside(place.path) else None


def pinned(entry: Entry) -> str:
    """Say why a finding is shown on a file that it is not about."""
    if entry.place.path:
        return f"Reported at {clip(where(entry), 300)}, outside the repository, and pinned to this file."
    return "This finding has no place, and is pinned to this file."


def verification(entry: Entry) -> str | None:
    """Describe its place, or return None if the quoted code is where it was said to be."""
    place = entry.place
    if place.status != "verified":
        return f"{place.status}: {place.reason}" if place.reason else place.status
    said = [place.reason] if place.reason else []
    if place.drift and not said:
        said.append(f"moved {count(abs(place.drift), 'line')} {'down' if place.drift > 0 else 'up'}")
    if not place.content_checked and not any("content not" in words for words in said):
        said.append("place checked, content not")
    return "; ".join(said) or None


def outcome(report: Report) -> str:
    if report.exit_status == 2:
        return "could not judge everything"
    words = "blocked" if report.blocked else "let through"
    return words if report.complete else f"{words} on a partial run"


def caveats(report: Report) -> list[str]:
    """Return what the verdict's word and its reason do not tell, as sentences for a report's first line."""
    said = []
    counted = Counter(finding.severity for finding in report.findings if not finding.advisory)
    if barred := {each: counted[each] for each in SEVERITIES if blocked_by(each, report.blockers)}:
        said.append(f"Blocked by fail-on, for {_by_severity(barred)}.")
    elif report.verdict == "PASS" and (
        serious := {each: counted[each] for each in _SERIOUS if counted[each]}
    ):
        said.append(f"It holds {_by_severity(serious)}.")
    never_there = [
        row.entry
        for row in report.ledger
        if row.disposition == "stale" and row.entry.place.never_there and row.entry.severity in _SERIOUS
    ]
    for title, entries in (
        ("Changed, not confirmed fixed", report.unconfirmed),
        ("Not counted, as the code was never there", never_there),
    ):
        if entries:
            worst_first = sorted(entries, key=lambda entry: SEVERITY_RANK[entry.severity])
            said.append(f"{title}: {listing((f'{clip(e.id, 60)} ({e.severity})' for e in worst_first), 3)}.")
    return said


def _by_severity(counts: Mapping[Severity, int]) -> str:
    parts = " and ".join(f"{n:,} {severity}" for severity, n in counts.items() if n)
    return f"{parts} finding{'' if sum(counts.values()) == 1 else 's'}"


def why(report: Report) -> str:
    """Return the reason for the verdict, with its caveats."""
    return " ".join([report.why, *caveats(report)])


def own_mitigation(finding: Finding) -> str | None:
    """Return what a reviewer offers as a mitigation, where the gate did not take it for one."""
    if finding.mitigation:
        return None
    return next(filter(None, (entry.member.mitigation for entry in finding.entries)), None)


def risk(report: Report) -> str:
    """Name the risk level. Having read nothing is not the same as having found nothing."""
    return report.risk_level if report.complete or report.findings else "unknown"


def tally(report: Report) -> str:
    """Return the counted findings by severity: `3 findings (1 high, 2 low)`."""
    parts = [f"{n:,} {severity}" for severity, n in report.summary.by_severity.items() if n]
    return f"{count(len(report.findings), 'finding')} ({', '.join(parts)})" if parts else "no findings"


def limit(condition: Condition) -> str:
    return f"{condition.bound} {number(condition.limit)}"


def measured(condition: Condition) -> str:
    """Describe a condition: `high findings: 5 (at most 3)`."""
    actual = "skipped, no scores" if condition.actual is None else number(condition.actual)
    return f"{condition.label}: {actual} ({limit(condition)})"


def command(step: Step) -> str:
    return shlex.join(step.command)


def new_summary(pair: Pair) -> str | None:
    """Return why its sides clash, unless that only quotes the two fixes, which are shown anyway."""
    starts = ((side.advice or "").rstrip(".")[:30] for side in (pair.a, pair.b))
    return None if all(start and start in (pair.summary or "") for start in starts) else pair.summary


def standing(pair: Pair) -> str:
    """Say whether and how a pair was settled."""
    settled = pair.resolution
    if settled is None:
        return "advisory, does not block" if pair.advisory else "unresolved"
    return f"resolved by {settled.by or 'category order'}: keep {settled.keep}. {settled.reason}".strip()


def conflict_notes(report: Report) -> dict[str, str]:
    """Map the id of each finding in a conflict to sentences that name the other side."""
    notes: dict[str, list[str]] = {}
    owner = {row.entry.id: row.into for row in report.ledger if row.into} if report.conflicts else {}
    for pair in report.conflicts:
        for own, other in ((pair.a, pair.b), (pair.b, pair.a)):
            said = notes.setdefault(owner.get(own.id) or own.id, [])
            if len(said) < 3:
                side = f"{clip(other.id, 80)} from {clip(other.member.source.slug, 40)}"
                state = clip(standing(pair), 100).rstrip(".")
                said.append(f"Conflict {pair.id} ({clip(pair.nature or '', 40)}) with {side}: {state}.")
    return {name: " ".join(said) for name, said in notes.items()}


def describe(finding: Finding, conflict: str | None, size: int) -> str:
    """Return a finding as one plain message of about `size` characters: claims, fixes and conflicts."""
    claim = finding.entries[0].member.claim
    if len(finding.entries) == 1 and not finding.suggested_fix and not conflict:
        return clip(claim, size) or rule(finding)
    lines = [clip(claim, size * 2 // 3) or rule(finding)]
    if conflict:
        lines.append(conflict)
    for fix in fixes(finding)[:5]:
        lines.append(f"Fix: {clip(fix, size // 4)}")
    for entry in finding.entries[1:10]:
        lines.append(f"Also from {entry.member.source.slug}: {clip(entry.member.claim, size // 4)}")
    return clip("\n".join(lines), size)


def who(entry: Entry) -> str:
    """Return a member's id, with its source unless the id begins with that."""
    slug = entry.member.source.slug
    return entry.id if entry.id.startswith(slug) else f"{entry.id} ({slug})"


def decided(decision: Decision) -> str:
    members = some((f"{mark.id} ({mark.severity})" for mark in decision.members), 3)
    until = f" until {decision.until}" if decision.until else ""
    return f"{decision.action} {decision.undoes or members}{until}, by {decision.who}: {decision.reason}"
