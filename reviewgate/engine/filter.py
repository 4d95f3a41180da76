"""Set aside the members that do not count, each with its reason."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from reviewgate.engine.case import Case
from reviewgate.model.report import Entry, LedgerRow
from reviewgate.model.scales import SEVERITY_RANK

MARGIN = 3
"""With a base, findings within this many lines of a change count."""
OUTSIDE_SCOPE = "outside the reviewed change"
"""How `review` marks a result as pre-existing, so that it stays so in a drop."""


class _Changes:
    def __init__(self, ranges: Mapping[str, Sequence[tuple[int, int]]]) -> None:
        self._starts = {path: sorted(each) for path, each in ranges.items()}
        self._reach = {
            path: list(accumulate((e for _, e in each), max)) for path, each in self._starts.items()
        }

    def may_touch(self, entry: Entry) -> bool:
        member, place = entry.member, entry.place
        if member.source.is_drop or member.kind == "failing_test" or not (place.path and place.exists):
            return True
        ranges = self._starts.get(place.path)
        if not place.located:  # Its line is in doubt, so no distance from a change can be measured.
            return True
        if not (ranges and place.line_start and place.line_end):
            return ranges is not None  # The file changed, and one side has no lines to compare.
        first = bisect_left(self._reach[place.path], place.line_start - MARGIN)
        return first < len(ranges) and ranges[first][0] <= place.line_end + MARGIN


def filter_entries(
    entries: Sequence[Entry], superseded: Mapping[Entry, str], case: Case
) -> tuple[list[Entry], list[LedgerRow]]:
    """The entries that go on, and a ledger row for each of the others."""
    confidence = case.policy.confidence
    floors = {
        "state-bug": confidence.state_bug,
        "compliance": confidence.compliance,
        "regression": confidence.regression,
    }
    recheck = SEVERITY_RANK[case.policy.recheck] if case.policy.recheck else -1
    changes = None if case.changes is None else _Changes(case.changes)
    live, rows = [], []
    for entry in entries:
        member, place = entry.member, entry.place
        if member.malformed:
            rows.append(LedgerRow(entry, "malformed", reason=member.malformed))
        elif member.suppressed:
            outside = member.suppressed == OUTSIDE_SCOPE
            rows.append(
                LedgerRow(entry, "pre_existing" if outside else "suppressed", reason=member.suppressed)
            )
        elif entry in superseded:
            rows.append(LedgerRow(entry, "superseded", reason=superseded[entry]))
        elif member.confidence is not None and member.confidence < (
            floor := floors.get(member.type or "", 0)
        ):
            reason = f"confidence {member.confidence:g} is under {floor:g}, the least for {member.type}"
            rows.append(LedgerRow(entry, "below_threshold", reason=reason))
        elif place.status == "stale" and place.edited and SEVERITY_RANK[entry.severity] <= recheck:
            reason = "changed, not confirmed fixed: review it again, or dismiss it"
            live.append(replace(entry, place=replace(place, status="unanchored", reason=reason)))
        elif place.status == "stale":
            rows.append(LedgerRow(entry, "stale", reason=place.reason))
        elif changes and not changes.may_touch(entry):
            rows.append(LedgerRow(entry, "pre_existing", reason="not near anything changed since the base"))
        else:
            live.append(entry)
    return live, rows
