"""Notes on findings that left the count in a way that may be a mistake of the run, not a fact of the code."""

from collections.abc import Iterator, Sequence

from reviewgate.engine.case import Case
from reviewgate.engine.exclusion import outdated
from reviewgate.model.report import Entry, LedgerRow
from reviewgate.model.snapshot import Snapshot

_NAMED = 10


def doubts(
    entries: Sequence[Entry], rows: Sequence[LedgerRow], case: Case, snapshot: Snapshot
) -> Iterator[str]:
    """`rows` are those of the entries that the filter set aside."""
    stale = [row.entry for row in rows if row.disposition == "stale"]
    invented = [e.id for e in stale if e.place.never_there and e.severity in ("critical", "high")]
    if invented:
        names = ", ".join(invented[:_NAMED]) + (" and more" if len(invented) > _NAMED else "")
        yield f"Serious findings are not counted, as their code was never there: {names}. Misquoted?"
    if stale and not any(entry.place.exists for entry in entries):
        yield f"No file that the findings name is in {snapshot.label}. Check the folder and the branch."
    if case.changes is not None and not case.changes and any(r.disposition == "pre_existing" for r in rows):
        yield "Nothing has changed since the base, so findings are taken as pre-existing. Check the base."
    for name in sorted({entry.member.source.input for entry in outdated(entries, snapshot, case)}):
        yield f"{name} is older than the code, so its findings in files changed since count. Write it again."
