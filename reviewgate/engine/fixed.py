"""Which members a `fixed` decision was made on, and which come from a later review."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from reviewgate.engine.case import Case
from reviewgate.engine.dedupe import Group
from reviewgate.engine.identify import digest
from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.recall import recall
from reviewgate.model.decision import Decision
from reviewgate.model.evidence import Decided
from reviewgate.model.member import Member, Source, parse_moment
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.model.snapshot import Snapshot


class Fixed:
    """The `fixed` decisions that no later review has overtaken."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        entries: Sequence[Entry],
        live: Sequence[Entry],
        snapshot: Snapshot,
        case: Case,
        knowledge: Knowledge,
    ) -> None:
        self.notes: list[str] = []
        self._reports = reports = Reports(entries)
        self._written_at = case.written_at
        self._holding: dict[Member, Decision] = {}
        for decision in (each for each in decisions if each.action == "fixed"):
            named = reports.named_by(decision)
            paths = {entry.place.path for entry in named} | {mark.path for mark in decision.members}
            later = [e for e in live if e.place.path in paths and self._is_later(e, decision)]
            repeats = recall(decision.members, later, snapshot, knowledge) if later else {}
            if repeats:
                self._lapse(decision, next(iter(repeats.values())))
            else:
                self._holding |= {entry.member: decision for entry in named}

    def among(self, groups: Sequence[Group]) -> dict[Entry, Decided]:
        """The survivors of the findings that are fixed."""
        found = {}
        for group in groups if self._holding else ():
            held = [self._holding[entry.member] for entry in group if entry.member in self._holding]
            if not held:
                continue
            decision = max(held, key=lambda each: each.when)
            judged = min(SEVERITY_RANK[mark.severity] for mark in decision.members)
            if repeat := next((entry for entry in group if self._is_later(entry, decision)), None):
                self._lapse(decision, repeat)
            elif SEVERITY_RANK[group[0].severity] < judged:
                self.notes.append(f"Decision {decision.id} has lapsed: {group[0].id} is more severe now.")
            else:
                found[group[0]] = Decided(f"marked as fixed by {decision.who}: {decision.reason}")
        return found

    def _lapse(self, decision: Decision, repeat: Entry) -> None:
        self.notes.append(f"Decision {decision.id} has lapsed: a later review repeats it as {repeat.id}.")

    def _is_later(self, entry: Entry, decision: Decision) -> bool:
        """Whether the member comes from a later review than those that were decided on. In doubt it does."""
        member, source = entry.member, entry.member.source
        decided, review = parse_moment(decision.when), self._reports.review(source)
        if any((mark.report or "").startswith(review) for mark in decision.members):
            if member.prose or member.commit or source.captured_at:
                return False
            # A tool that runs again writes the very same report, so only the file's age tells the two apart.
            written = self._written_at.get(source.input)
            return not (written and decided and (written.committed or written.on_disk <= decided.timestamp()))
        # A reviewer's clock need not agree with ours, so it has to be earlier by the reviews' clocks too.
        stated = parse_moment(source.captured_at)
        known = list(filter(None, (parse_moment(mark.reviewed_at) for mark in decision.members)))
        return not (stated and decided and known and stated < min(decided, max(known)))


class Reports:
    """Knows a member of one review again, in the same file, in a plan or in a report that is read back."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._reviews: dict[Source, str] = {}

    def of(self, entry: Entry) -> str:
        """A digest of the review, and then of what the member says."""
        return self.review(entry.member.source) + digest(_said(entry.member), 6)

    def named_by(self, decision: Decision) -> list[Entry]:
        """The very members that the decision was made on, or ones that read the same."""
        return [entry for mark in decision.members for entry in self._by_report.get(mark.report or "", ())]

    @cached_property
    def _members(self) -> dict[Source, list[Member]]:
        members = defaultdict(list)
        for entry in self._entries:
            members[entry.member.source].append(entry.member)
        return members

    @cached_property
    def _by_report(self) -> dict[str, list[Entry]]:
        entries = defaultdict(list)
        for entry in self._entries:
            entries[self.of(entry)].append(entry)
        return entries

    def review(self, source: Source) -> str:
        """A review that states no time is known by all that it says."""
        if source not in self._reviews:
            known_by = source.captured_at or digest("\n".join(sorted(map(_said, self._members[source]))))
            self._reviews[source] = digest(repr((source.slug, source.commit, source.target, known_by)), 6)
        return self._reviews[source]


def _said(member: Member) -> str:
    place = (member.path, member.section, member.line_start, member.column_start, member.commit)
    return repr((member.own_id, member.rule_id, member.claim, member.severity, *place))
