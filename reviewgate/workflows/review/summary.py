"""The review's own lines in a report, which can only be written once the findings are judged."""

from collections.abc import Iterator

from msgspec.structs import replace

from reviewgate.model.member import Note
from reviewgate.model.report import Entry, Report, Step
from reviewgate.sarif.access import extra_of
from reviewgate.workflows.review.answers import UNCERTAIN
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.common.wording import listing

_ORDER = (
    "Scope",
    "Files",
    "Left out",
    "Not reviewed",
    "Intent",
    "Rules",
    "Reviewers",
    "Tests",
    "Linter",
    "Skipped",
)


def with_summary(report: Report, scope: Scope, *, saved: bool = True) -> Report:
    """The report, with its notes in reading order and the outcome of the review after them.

    The commands that it suggests find the findings only once they are `saved` in a drop.
    """
    if not saved and any(step.command for step in report.steps):
        first = Step("To use the commands below, run this review with --capture, which saves its findings.")
        report = replace(report, steps=(first, *report.steps))
    notes = sorted(
        report.typed_notes,
        key=lambda note: next((n for n, w in enumerate(_ORDER) if str(note).startswith(w)), len(_ORDER)),
    )
    return report.with_notes((*notes, *(Note("plain", each) for each in _outcome(report, scope))))


def _outcome(report: Report, scope: Scope) -> Iterator[str]:
    critical, important = (
        [finding.survivor for finding in report.findings if finding.severity == severity]
        for severity in ("critical", "high")
    )
    for title, entries in (("CRITICAL", critical), ("IMPORTANT", important)):
        if entries:
            yield f"{title}: {listing([_label(entry) for entry in entries], 6, '; ')}."
    uncertain = [
        row.entry
        for row in report.ledger
        if row.disposition == "below_threshold" and extra_of(row.entry.member.raw).get(UNCERTAIN)
    ]
    for entry in uncertain[:5]:
        yield f"UNCERTAIN: {_label(entry)}, not counted. {entry.member.claim}"
    if uncertain[5:]:
        yield f"UNCERTAIN: also {listing([_label(entry) for entry in uncertain[5:]], 6, '; ')}."
    entries = [*uncertain, *(entry for finding in report.findings for entry in finding.entries)]
    flagged = {entry.place.path for entry in entries}
    clean = [file.path for file in scope.files if file.path not in flagged]
    # After a failed step or a failing test, no file is known to be clean.
    if clean and report.complete and not any(entry.member.kind == "failing_test" for entry in entries):
        yield f"Clean areas: {listing(clean)}, as far as these reviewers see."
    if serious := len(critical) + len(important):
        needs = "finding needs" if serious == 1 else "findings need"
        yield f"In short: {serious:,} critical or important {needs} a look before this meets its intent."
    elif report.complete:
        yield "In short: nothing critical or important was found against the intent."
    else:
        yield "In short: the review is incomplete, so it cannot say whether the change meets its intent."


def _label(entry: Entry) -> str:
    member, place = entry.member, entry.place
    where = f" at {place.path}{f':{place.line_start}' if place.line_start else ''}" if place.path else ""
    sure = "" if member.confidence is None else f", confidence {member.confidence:g}"
    return f"{entry.id}{where} ({member.type or member.source.slug}{sure})"
