"""Decide which members leave the count. No other module does.

A member leaves only with `Evidence`, which its ledger row then names. Whatever cannot be established leaves
it counted.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate

from msgspec.structs import replace

from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.dedupe import Group
from reviewgate.engine.orphans import orphaned
from reviewgate.engine.supersede import superseded
from reviewgate.model.config import Policy
from reviewgate.model.evidence import (
    DISCARDS,
    CodeEdited,
    Discarded,
    Evidence,
    LowConfidence,
    Malformed,
    OutsideChange,
    Suppressed,
)
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry, LedgerRow
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.model.snapshot import OWN_FOLDERS, Snapshot

MARGIN = 3
"""Findings within this many lines of a change count."""

_SLACK = 2
"""Some file systems keep times to within this many seconds."""
_UNREPEATED = "a later review does not repeat it, but nothing shows that it was fixed"
_AWAY = OutsideChange("not near anything changed since the base")


class ChangedLines:
    """The first and last line of each change, by path."""

    def __init__(self, ranges: Mapping[str, Sequence[tuple[int, int]]]) -> None:
        self._ranges = {path: sorted(each) for path, each in ranges.items()}
        self._reach = {
            path: list(accumulate((end for _, end in each), max)) for path, each in self._ranges.items()
        }

    def are_away_from(self, member: Member, place: Placement) -> bool:
        """Whether the file is known, and the member's lines are shown to be away from every change."""
        if member.kind == "failing_test" or not (place.path and place.exists):
            return False
        ranges = self._ranges.get(place.path)
        if place.converted:
            return ranges is None and not place.uncommitted
        if not place.located:
            return False
        if place.whole_file or not (ranges and place.line_start and place.line_end):
            return ranges is None
        first = bisect_left(self._reach[place.path], place.line_start - MARGIN)
        return first == len(ranges) or ranges[first][0] > place.line_end + MARGIN


def exclude_members(
    entries: Sequence[Entry],
    sources: Sequence[Source],
    snapshot: Snapshot,
    context: JudgeContext,
    matches: MatchCache,
) -> tuple[list[Entry], list[LedgerRow]]:
    """The entries that go on to dedupe, and a ledger row for each of the others."""
    changes = None if context.changes is None else ChangedLines(context.changes)
    own = {
        entry: found
        for entry in entries
        if (found := _from_input(entry.member, context.policy))
        or ((changes or entry.place.absence) and (found := _from_code(entry, changes)))
    }
    away = [each for each in own if own[each] is _AWAY]
    for entry in {*outdated(away, snapshot, context), *orphaned(away, snapshot, context)}:
        del own[entry]
    replaced = superseded(entries, sources, own, snapshot, matches)
    recheck = SEVERITY_RANK[context.policy.recheck] if context.policy.recheck else -1
    live, rows = [], []
    for entry in entries:
        if not (entry in own or entry in replaced or entry.place.rivals):
            live.append(entry)
            continue
        evidence = own.get(entry)
        if not isinstance(evidence, Malformed | Suppressed | Discarded):
            evidence = replaced.get(entry) or evidence
        if evidence is None and entry in replaced:
            live.append(replace(entry, place=replace(entry.place, unrepeated=True, reason=_UNREPEATED)))
        elif evidence is None:
            live.append(_at_counting_place(entry, changes) if entry.place.rivals else entry)
        elif isinstance(evidence, CodeEdited) and SEVERITY_RANK[entry.severity] <= recheck:
            reason = "changed, not confirmed fixed: review it again, or record it as fixed"
            reason += "; in this shallow clone, git fetch --unshallow may confirm it" * snapshot.is_shallow
            live.append(replace(entry, place=replace(entry.place, status="unanchored", reason=reason)))
        else:
            rows.append(_row(entry, evidence))
    return live, rows


def outdated(entries: Iterable[Entry], snapshot: Snapshot, context: JudgeContext) -> list[Entry]:
    """The entries whose report is older than their file, and gives nothing but a line to find them by."""
    if not (context.changes and context.written_at):
        return []
    is_older = cache(
        lambda name, path: snapshot.changed_after(path, context.written_at[name].on_disk + _SLACK)
    )
    return [
        entry
        for entry in entries
        if entry.place.path in context.changes
        and not (entry.place.content_checked or entry.member.commit)
        and entry.member.source.input in context.written_at
        and is_older(entry.member.source.input, entry.place.path)
    ]


def exclude_findings(
    groups: Sequence[Group], evidence: Mapping[Entry, Evidence]
) -> tuple[list[Group], list[LedgerRow]]:
    """The groups that go on, and ledger rows for the members of those whose survivor has evidence."""
    if not evidence:
        return list(groups), []
    rows = [_row(entry, evidence[group[0]]) for group in groups if group[0] in evidence for entry in group]
    return [group for group in groups if group[0] not in evidence], rows


def _row(entry: Entry, evidence: Evidence) -> LedgerRow:
    return LedgerRow(entry, evidence.disposition, None, evidence.reason, evidence)


def _from_input(member: Member, policy: Policy) -> Evidence | None:
    if member.malformed:
        return Malformed(member.malformed)
    if member.suppressed:
        kind = OutsideChange if member.outside_scope else DISCARDS.get(member.discard or "", Suppressed)
        return kind(member.suppressed)
    if member.confidence is None:
        return None
    least = policy.confidence
    floors = {"state-bug": least.state_bug, "compliance": least.compliance, "regression": least.regression}
    if member.confidence < (floor := floors.get(member.type or "", 0)):
        return LowConfidence(
            f"confidence {member.confidence:g} is under {floor:g}, the least for {member.type}"
        )
    return None


def _from_code(entry: Entry, changes: ChangedLines | None) -> Evidence | None:
    """Where the path may mean several files, each of them has to give evidence."""
    member, place = entry.member, entry.place
    found = _from_place(member, place, changes)
    if found is None or not place.rivals:
        return found
    every = [found, *(_from_place(member, rival, changes) for rival in place.rivals)]
    if not all(every):
        return None
    return next((each for each in every if isinstance(each, CodeEdited)), found)


def _at_counting_place(entry: Entry, changes: ChangedLines | None) -> Entry:
    """Show the finding in the file for which it counts."""
    places = (replace(entry.place, rivals=()), *entry.place.rivals)
    shown = next((each for each in places if not _from_place(entry.member, each, changes)), places[0])
    if shown is places[0] or entry.concealed:
        return entry
    return replace(entry, place=replace(shown, rivals=tuple(each for each in places if each is not shown)))


def _from_place(member: Member, place: Placement, changes: ChangedLines | None) -> Evidence | None:
    if place.absence:
        return place.absence
    if not changes or member.source.is_drop or member.source.compared or _is_saved_review(member):
        return None
    return _AWAY if changes.are_away_from(member, place) else None


def _is_saved_review(member: Member) -> bool:
    """A review that was saved for the branch is about its change, whatever lines a model cites."""
    source = member.source
    saved = source.captured_at or any(folder in source.input for folder in OWN_FOLDERS[1:])
    return bool(member.prose and saved and source.format != "review")
