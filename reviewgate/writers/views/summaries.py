"""What `review`, `fix`, `merge` and the hook print beside a report."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from reviewgate.model.report import Finding, Fix, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.terminal import Screen

_STYLES = {"CRITICAL": "critical", "IMPORTANT": "high", "UNCERTAIN": "warn", "Skipped": "warn"}
_LONGEST_LABEL = 20


def render_briefing(notes: Sequence[str], options: RenderOptions) -> Iterator[bytes]:
    """Each note is `Label: text`, or plain text."""
    screen = Screen(options.width, options.color)
    for note in notes:
        label, _, text = note.partition(": ")
        if not text or len(label) > _LONGEST_LABEL:
            label, text = "Note", note
        screen.prose((f"{label}: ".ljust(14), _STYLES.get(label, "bold")), text=text, limit=2000)
    yield ("\n".join(screen.lines) + "\n\n").encode()


def selection_lines(report: Report, chosen: Collection[Finding], cheap: Collection[Finding]) -> Iterator[str]:
    """The list whose numbers a selection may use."""
    marked, width = set(chosen).intersection(report.findings), len(str(len(report.findings)))
    for number, finding in enumerate(report.findings, 1):
        traits = f"{finding.severity}, cheap" if finding in cheap else finding.severity
        yield f"{'*' if finding in marked else ' '} {number:>{width}}  [{traits}] {_named(finding)}"
    yield f"{len(marked):,} of {wording.tally(report)} selected (*)."


def outcome_lines(fixes: Sequence[Fix], *, dry_run: bool) -> Iterator[str]:
    """A line for each finding, then the reason that they share. Those that still need a person come last."""
    for status in ("applied", "skipped", "deferred"):
        label = "to apply" if dry_run and status == "applied" else status
        by_reason: dict[str | None, list[Finding]] = {}
        for fix in fixes:
            if fix.status == status:
                by_reason.setdefault(fix.reason, []).append(fix.finding)
        for reason, findings in sorted(by_reason.items(), key=lambda group: -len(group[1])):
            yield from (f"{label:<8}  {_named(finding)}" for finding in findings)
            if reason:
                these = f"these {len(findings):,}: " * (len(findings) > 1)
                yield f"{'':<8}  {these}{one_line(reason, 1000)}"


def verdict_lines(report: Report) -> Iterator[str]:
    if report.unconfirmed:
        yield f"Changed, not confirmed fixed: {wording.some(entry.id for entry in report.unconfirmed)}."
    yield f"{report.verdict}, {wording.outcome(report)}: {wording.tally(report)} left. {wording.why(report)}"


def _named(finding: Finding) -> str:
    place, claim = wording.where(finding.survivor), one_line(finding.claim, 100)
    return "  ".join([one_line(finding.id, 200), one_line(place, 200), claim])


def merge_lines(
    report: Report, plan: str, removed: Sequence[str], left: Sequence[str], passing: Sequence[str]
) -> Iterator[str]:
    """`left` says why each drop stays, and `passing` names the inputs that the next merge will not carry."""
    sources = Counter({source.slug: 0 for source in report.sources})
    sources.update(row.entry.member.source.slug for row in report.ledger)
    waves = Counter(finding.wave for finding in report.findings)
    yield f"Plan: {plan}"
    yield f"Sources: {_list(f'{slug} ({count:,})' for slug, count in sources.items())}"
    yield f"Merges: {_list(' + '.join(f.merged_from) for f in report.findings if len(f.entries) > 1)}"
    yield f"Conflicts: {_list(f'{p.id} at {p.region}' + ' (unresolved)' * p.open for p in report.conflicts)}"
    yield f"Waves: {_list(f'wave {wave} has {waves[wave]:,}' for wave in sorted(waves))}"
    yield f"Drops removed: {len(removed):,}"
    yield from (f"Kept: {why}." for why in left)
    if passing:
        yield f"Not carried into the next merge: {_list(passing)}. To keep one, capture it."
    yield f"Next: {_next_step(report)}"


def _list(items: Iterable[str]) -> str:
    return wording.listing(items, last=", and ") or "none"


def _next_step(report: Report) -> str:
    if report.exit_status == 2:
        return "mend or remove the inputs that are listed as problems, and merge again."
    if step := next((each for each in report.steps if each.command[1:2] == ("resolve",)), None):
        return f"fill in `resolution:` in the plan, or run: {wording.command(step)}"
    if report.blocked:
        return "fix the findings wave by wave, commit, and run `reviewgate check`."
    return "push, or fix the findings wave by wave first." if report.findings else "push."
