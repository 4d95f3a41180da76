"""Draw what `review`, `fix`, `merge` and the hook print beside a report, or in its place."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from reviewgate.model.member import NOTE_KINDS, Note
from reviewgate.model.report import Entry, Finding, Fix, Report, Step
from reviewgate.model.results import BranchResult, Merged
from reviewgate.writers import RenderOptions, render
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import one_line, terminal
from reviewgate.writers.common.terminal import Screen

_STYLES = {"critical": "critical", "important": "high", "uncertain": "warn", "skipped": "warn"}


def with_review_summary(report: Report, paths: Sequence[str], *, saved: bool) -> Report:
    """Put the notes in reading order, and add the outcome of the review of these files after them.

    The commands that the report suggests find the findings only once they are `saved` in a drop.
    """
    if not saved:
        report = replace(report, arguments=None)
    if not saved and any(step.command for step in report.steps):
        first = Step("To use the commands below, run this review with --capture, which saves its findings.")
        report = replace(report, steps=(first, *report.steps))
    notes = sorted(report.typed_notes, key=lambda note: NOTE_KINDS.index(note.kind))
    return report.with_notes((*notes, *_review_outcome(report, paths)))


def _review_outcome(report: Report, paths: Sequence[str]) -> Iterator[Note]:
    critical = [finding.survivor for finding in report.findings if finding.severity == "critical"]
    important = [finding.survivor for finding in report.findings if finding.severity == "high"]
    if critical:
        yield Note("critical", f"{_labels(critical)}.")
    if important:
        yield Note("important", f"{_labels(important)}.")
    uncounted = (row.entry for row in report.ledger if row.disposition == "below_threshold")
    uncertain = [entry for entry in uncounted if entry.member.uncertain]
    for entry in uncertain[:5]:
        yield Note("uncertain", f"{_label(entry)}, not counted. {entry.member.claim}")
    if uncertain[5:]:
        yield Note("uncertain", f"also {_labels(uncertain[5:])}.")
    entries = [*uncertain, *(entry for finding in report.findings for entry in finding.entries)]
    flagged = {entry.place.path for entry in entries}
    clean = [path for path in paths if path not in flagged]
    # After a failed step or a failing test, no file is known to be clean.
    if clean and report.complete and not any(entry.member.kind == "failing_test" for entry in entries):
        yield Note("clean_areas", f"{wording.listing(clean)}, as far as these reviewers see.")
    if serious := len(critical) + len(important):
        needs = "finding needs" if serious == 1 else "findings need"
        outcome = f"{serious:,} critical or important {needs} a look before this meets its intent."
    elif report.complete:
        outcome = "nothing critical or important was found against the intent."
    else:
        outcome = "the review is incomplete, so it cannot say whether the change meets its intent."
    yield Note("in_short", outcome)


def _labels(entries: Sequence[Entry]) -> str:
    return wording.listing([_label(entry) for entry in entries], 6, "; ")


def _label(entry: Entry) -> str:
    member, place = entry.member, entry.place
    where = f" at {place.path}{f':{place.line_start}' if place.line_start else ''}" if place.path else ""
    sure = "" if member.confidence is None else f", confidence {member.confidence:g}"
    return f"{entry.id}{where} ({member.type or member.source.slug}{sure})"


def render_briefing(notes: Sequence[Note], options: RenderOptions) -> Iterator[bytes]:
    """Draw a review's notes, each beside its label."""
    screen = Screen(options.width, options.color)
    for note in notes:
        label = f"{note.label or 'Note'}: ".ljust(14)
        screen.prose((label, _STYLES.get(note.kind, "bold")), text=note.text, limit=2000)
    yield ("\n".join(screen.lines) + "\n\n").encode()


def fixes_sentence(fixes: Sequence[Fix], files: int, *, dry_run: bool) -> str:
    """Sum up a run of `fix` that changed this many files."""
    if not fixes:
        return "Nothing is selected, so nothing was changed."
    tally = Counter[str](fix.status for fix in fixes)
    words = {"applied": "to apply" if dry_run else "applied", "deferred": "deferred", "skipped": "skipped"}
    parts = ", ".join(f"{tally[status]:,} {words[status]}" for status in words if tally[status])
    changed = f"{wording.count(files, 'file')} changed" if files else "no file changed"
    return f"Dry run: {parts}; nothing was changed." if dry_run else f"Fixes: {parts}; {changed}."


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
                beyond = set(fix.files) - {fix.finding.place.path}
                files = f"its files: {', '.join(fix.files)}" if beyond else None
                by_reason.setdefault("; ".join(filter(None, [files, fix.reason])), []).append(fix.finding)
        for reason, findings in sorted(by_reason.items(), key=lambda group: -len(group[1])):
            yield from (f"{label:<8}  {_named(finding)}" for finding in findings)
            if reason:
                these = f"these {len(findings):,}: " * (len(findings) > 1)
                yield f"{'':<8}  {these}{one_line(reason, 10_000)}"


def verdict_lines(report: Report) -> Iterator[str]:
    if report.unconfirmed:
        yield f"Changed, not confirmed fixed: {wording.some(entry.id for entry in report.unconfirmed)}."
    yield f"{report.verdict}, {wording.outcome(report)}: {wording.tally(report)} left. {wording.why(report)}"


def _named(finding: Finding) -> str:
    place, claim = wording.where(finding.survivor), one_line(finding.claim, 100)
    return "  ".join([one_line(finding.id, 200), one_line(place, 200), claim])


def merge_lines(merged: Merged, plan: str) -> Iterator[str]:
    """`plan` is the path of the plan as the user would type it."""
    report = merged.report
    sources = Counter({source.slug: 0 for source in report.sources})
    sources.update(row.entry.member.source.slug for row in report.ledger)
    waves = Counter(finding.wave for finding in report.findings)
    yield f"Plan: {plan}"
    yield f"Sources: {_list(f'{slug} ({count:,})' for slug, count in sources.items())}"
    yield f"Merges: {_list(' + '.join(f.merged_from) for f in report.findings if len(f.entries) > 1)}"
    yield f"Conflicts: {_list(f'{p.id} at {p.region}' + ' (unresolved)' * p.open for p in report.conflicts)}"
    yield f"Waves: {_list(f'wave {wave} has {waves[wave]:,}' for wave in sorted(waves))}"
    yield f"Drops removed: {len(merged.removed):,}"
    yield from (f"Kept: {why}." for why in merged.left)
    if merged.not_carried:
        yield f"Not carried into the next merge: {_list(merged.not_carried)}. To keep one, capture it."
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


def render_branch(result: BranchResult, options: RenderOptions, *, under_pre_commit: bool) -> Iterator[bytes]:
    """Draw the hook's result for one branch: a line if the push goes through, or else the report."""
    report, start, command = result.report, f"reviewgate: {result.branch}:", f"  {shlex.join(result.demand)}"
    if report is None and result.demand:
        why = "it has no reviews, and the config has `require_review: true`"
        yield _lines(f"{start} blocked: {why}. Save one with:", command)
    elif report is None:
        yield _lines(f"{start} no reviews: not judged")
    elif result.only_lacks_review:
        yield _lines(
            f"{start} blocked: no review is of the pushed code, which `require_review` asks for under",
            f"`policy: strict`. {result.age} Review it again, and save that with:",
            command,
        )
    elif result.status:
        yield _lines(f"{start} blocked. {result.age}")
        yield from render(report, "text", replace(options, brief=True))
        if under_pre_commit:
            yield _lines(
                "pre-commit sets unstaged changes aside, so after deciding run: git add :/.reviewgate"
            )
    else:
        yield _lines(f"{start} {report.verdict}. {wording.why(report)} {result.age}")
        yield _lines(*(f"{start} {caution}" for caution in report.doubts))
    yield _lines(*(f"{start} {caution}" for caution in result.cautions))


def _lines(*lines: str) -> bytes:
    return "".join(f"{terminal(line)}\n" for line in lines).encode()
