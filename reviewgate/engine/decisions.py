"""Match the recorded decisions and the baseline to the findings of this run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.dedupe import Group, Ruled
from reviewgate.engine.identify import digest
from reviewgate.engine.rematch import rematch
from reviewgate.model.decision import Decision, FindingRef, undone
from reviewgate.model.evidence import Decided, InBaseline
from reviewgate.model.member import Member, Source, parse_moment
from reviewgate.model.report import Entry, Standing
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.model.snapshot import Snapshot
from reviewgate.sarif.access import extra_of

if TYPE_CHECKING:
    from reviewgate.engine.changes import Changes

Rematched = Mapping[FindingRef, Entry]
_PAST = {"dismiss": "dismissed", "mitigate": "mitigated", "resolve": "rejected"}


def in_force(decisions: Sequence[Decision], today: str) -> tuple[list[Decision], list[Decision]]:
    """Return the decisions that hold, oldest first so that a later one wins, and those that have lapsed."""
    taken_back = undone(decisions)
    standing = (each for each in decisions if each.action != "undo" and each.id not in taken_back)
    ordered = sorted(dict.fromkeys(standing), key=lambda each: (not each.by_model, each.when, each.id))
    lapsed = [each for each in ordered if each.until and each.until <= today]
    return [each for each in ordered if not (each.until and each.until <= today)], lapsed


def standings(
    recorded: Sequence[Decision], holding: Iterable[Decision], rematched: Rematched, fixed: "Fixed"
) -> tuple[Standing, ...]:
    """Say of each recorded decision whether it holds, and which members it is about."""
    taken_back, held, found = undone(recorded), set(holding) - fixed.lapsed, []
    for each in sorted({d for d in recorded if d.action != "undo"}, key=lambda d: (d.when, d.id)):
        matched = (rematched[ref] for ref in each.members if ref in rematched)
        entries = tuple(dict.fromkeys((*matched, *fixed.named.get(each, ()))))
        undo = taken_back.get(each.id)
        found.append(
            Standing(each, "undone" if undo else "in force" if each in held else "lapsed", entries, undo)
        )
    return tuple(found)


def ruled_duplicates(decisions: Sequence[Decision], rematched: Rematched) -> Ruled:
    return {
        frozenset(rematched[ref] for ref in each.members if ref in rematched): f"{each.who}: {each.reason}"
        for each in decisions
        if each.action == "duplicate"
    }


class AppliedDecisions:
    """The decisions in force, matched to this run's findings."""

    def __init__(self, decisions: Sequence[Decision], rematched: Rematched, groups: Sequence[Group]) -> None:
        self.dismissed: dict[Entry, Decided] = {}
        """Like `mitigated`, it is keyed by survivor."""
        self.mitigated: dict[Entry, str] = {}
        self.notes: list[str] = []
        self._rematched = rematched
        self._survivor = {entry: group[0] for group in groups for entry in group} if decisions else {}
        self._pairs: dict[tuple[bool, frozenset[Entry]], tuple[Decision, Entry]] = {}
        self.outgrown: set[Decision] = set()
        for decision in self._latest(decisions):
            if decision.action in ("dismiss", "mitigate"):
                self._cover(decision, decision.members)
            elif decision.action == "resolve" and not decision.fix_only:
                sides = [self._finding(ref) for ref in decision.members]
                if sides[0] is not sides[1]:
                    for ref in decision.rejected:
                        if not ref.fix_only:
                            self._cover(decision, (ref,))

    def ruling(self, a: Entry, b: Entry, *, settles: bool) -> tuple[Decision, Entry] | None:
        """Return the decision that settles or classifies this pair, and the side that it lists first."""
        if not (found := self._pairs.get((settles, self._key(a, b)))) or found[0] in self.outgrown:
            return None
        decision, first = found
        apart = self._survivor[a] is not self._survivor[b]
        return decision, a if first is a or (apart and self._survivor[first] is self._survivor[a]) else b

    def _key(self, a: Entry, b: Entry) -> frozenset[Entry]:
        """A decision covers whole findings, unless both sides are in one."""
        findings = frozenset((self._survivor.get(a, a), self._survivor.get(b, b)))
        return findings if len(findings) == 2 else frozenset((a, b))

    def _latest(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Index the decisions on pairs, and drop those that a later one on the same pair overrules."""
        latest: dict[object, Decision] = {}
        for decision in decisions:
            key: object = decision
            if decision.action in ("resolve", "conflict", "compatible"):
                settles = decision.action == "resolve"
                key = (settles, frozenset(ref.fingerprint for ref in decision.members))
                a, b = (self._rematched.get(ref) for ref in decision.members)
                if a in self._survivor and b in self._survivor and a and b and a is not b:
                    key = pair = (settles, self._key(a, b))
                    self._pairs[pair] = (decision, a)
            latest[key] = decision
        return list(latest.values())

    def _finding(self, ref: FindingRef) -> Entry | None:
        entry = self._rematched.get(ref)
        return self._survivor.get(entry) if entry else None

    def _cover(self, decision: Decision, refs: Sequence[FindingRef]) -> None:
        judged = min((ref.severity for ref in refs), key=SEVERITY_RANK.__getitem__)
        reason = f"{_PAST[decision.action]} by {decision.who}: {decision.reason}"
        for survivor in dict.fromkeys(filter(None, map(self._finding, refs))):
            if SEVERITY_RANK[survivor.severity] < SEVERITY_RANK[judged]:
                self.outgrown.add(decision)
                self.notes.append(
                    f"Decision {decision.id} has lapsed: {survivor.id} was {judged} then, "
                    f"and is {survivor.severity} now."
                )
            elif decision.action == "mitigate":
                self.mitigated[survivor] = reason
            else:
                self.dismissed[survivor] = Decided(reason)


def in_baseline(
    groups: list[Group], baseline: Sequence[FindingRef], rematched: Rematched
) -> dict[Entry, InBaseline]:
    """Return the survivors of the findings that the baseline holds at the same severity or a worse one."""
    known: dict[Entry, int] = {}
    for ref in baseline:
        if (entry := rematched.get(ref)) and not entry.place.rivals:
            known[entry] = min(known.get(entry, len(SEVERITY_RANK)), SEVERITY_RANK[ref.severity])
    return {
        group[0]: InBaseline("in the baseline")
        for group in (groups if known else ())
        if any(known[entry] <= SEVERITY_RANK[group[0].severity] for entry in group if entry in known)
    }


def outgrown_baseline(counted: Sequence[Group], rematched: Rematched) -> list[str]:
    """Say why findings count although the baseline holds them."""
    held = {entry for entry in rematched.values() if not entry.place.rivals}
    ids = [group[0].id for group in (counted if held else ()) if not held.isdisjoint(group)]
    if not ids:
        return []
    names = ", ".join(ids[:3]) + " and more" * (len(ids) > 3)
    return [f"These count, as the baseline has them at a lower severity: {names}. Fix them, or refresh it."]


class Fixed:
    """The `fixed` decisions that no later review has overtaken."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        entries: Sequence[Entry],
        live: Sequence[Entry],
        snapshot: Snapshot,
        context: JudgeContext,
        matches: MatchCache,
    ) -> None:
        self.notes: list[str] = []
        self.lapsed: set[Decision] = set()
        self.named: dict[Decision, list[Entry]] = {}
        self._reports = reports = Reports(entries)
        self._written_at, self._precedes, self._snapshot = context.written_at, context.precedes, snapshot
        self._holding: dict[Member, Decision] = {}
        for decision in (each for each in decisions if each.action == "fixed"):
            named = self.named[decision] = reports.named_by(decision)
            paths = {entry.place.path for entry in named} | {ref.path for ref in decision.members}
            later = [e for e in live if e.place.path in paths and self._is_later(e, decision)]
            repeats = rematch(decision.members, later, snapshot, matches) if later else {}
            if repeats:
                self._lapse(decision, next(iter(repeats.values())))
            elif back := self._as_reviewed(decision, live):
                self.lapsed.add(decision)
                self.notes.append(
                    f"Decision {decision.id} does not apply: the code of {back.id} is as it was reviewed, "
                    "so the fix is not committed or was taken back."
                )
            elif back := self._taken_back(decision, live):
                self.lapsed.add(decision)
                self.notes.append(
                    f"Decision {decision.id} does not apply: an edit that may be the fix of {back.id} is not "
                    "committed or was taken back. If the fix is there, run `fixed` again with --against HEAD."
                )
            else:
                self._holding |= {entry.member: decision for entry in named}

    def among(self, groups: Sequence[Group]) -> dict[Entry, Decided]:
        """Return the survivors of the findings that are fixed."""
        found = {}
        for group in groups if self._holding else ():
            held = [self._holding[entry.member] for entry in group if entry.member in self._holding]
            if not held:
                continue
            decision = max(held, key=lambda each: each.when)
            judged = min(SEVERITY_RANK[ref.severity] for ref in decision.members)
            if repeat := next((entry for entry in group if self._is_later(entry, decision)), None):
                self._lapse(decision, repeat)
            elif SEVERITY_RANK[group[0].severity] < judged:
                self.lapsed.add(decision)
                self.notes.append(f"Decision {decision.id} has lapsed: {group[0].id} is more severe now.")
            else:
                found[group[0]] = Decided(f"marked as fixed by {decision.who}: {decision.reason}")
        return found

    def _as_reviewed(self, decision: Decision, live: Sequence[Entry]) -> Entry | None:
        """Return a member whose code was changed when it was marked as fixed, and is there again."""
        edited = {ref.report for ref in decision.members if ref.edited}
        named = (entry for entry in self.named[decision] if self._reports.of(entry) in edited)
        there = {e.member for e in named if e.place.status != "stale" and self._is_followed(e)}
        # A live entry may be an annotated copy, as after a silent review, so only its member is the same.
        return next((entry for entry in live if entry.member in there), None) if there else None

    def _is_followed(self, entry: Entry) -> bool:
        """Whether its code was found, by a quote or from the reviewed commit, and not just its lines."""
        place, commit = entry.place, entry.member.commit
        return place.content_checked or bool(place.located and commit and self._snapshot.history(commit))

    def _taken_back(self, decision: Decision, live: Sequence[Entry]) -> Entry | None:
        """Return a member whose fix left its code in place, and may have been undone since."""
        commits = {ref.report: ref.commit for ref in decision.members if not ref.edited}
        # A host moves a comment to the commit of each push, so it has to say where it was written.
        members = (entry.member for entry in self.named[decision])
        named = {each for each in members if not _comment(each) or extra_of(each.raw).get("opened_on")}
        for entry in (each for each in live if each.member in named):
            commit = commits.get(self._reports.of(entry))
            if commit and self._changes.taken_back(entry, commit, self._precedes):
                return entry
        return None

    @cached_property
    def _changes(self) -> "Changes":
        from reviewgate.engine.changes import Changes

        return Changes(self._snapshot)

    def _lapse(self, decision: Decision, repeat: Entry) -> None:
        self.lapsed.add(decision)
        self.notes.append(f"Decision {decision.id} has lapsed: a later review repeats it as {repeat.id}.")

    def _is_later(self, entry: Entry, decision: Decision) -> bool:
        """Whether the member may come from a later review than those that were decided on."""
        member, source = entry.member, entry.member.source
        decided, review = parse_moment(decision.when), self._reports.review(member)
        if any((ref.report or "").startswith(review) for ref in decision.members):
            if member.prose or member.commit or source.captured_at:
                return False
            # A tool that runs again writes the very same report, so only the file's age tells the two apart.
            written = self._written_at.get(source.input)
            return not (written and decided and (written.committed or written.on_disk <= decided.timestamp()))
        # A reviewer's clock need not agree with ours, so it has to be earlier by the reviews' clocks too.
        stated = parse_moment(source.captured_at)
        known = list(filter(None, (parse_moment(ref.reviewed_at) for ref in decision.members)))
        return not (stated and decided and known and stated < min(decided, max(known)))


class Reports:
    """Recognises a member of one review, whether it is read from its own file, a plan or a report."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._reviews: dict[Source, str] = {}

    def of(self, entry: Entry) -> str:
        """Return a digest of the review, and then of what the member says."""
        return self.review(entry.member) + digest(_said(entry.member), 6)

    def named_by(self, decision: Decision) -> list[Entry]:
        """Return the members that the decision was made on, and any that read the same."""
        return [entry for ref in decision.members for entry in self._by_report.get(ref.report or "", ())]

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

    def review(self, member: Member) -> str:
        """Return a digest of its review. For one that states no time, it covers all that the review says."""
        source = member.source
        if comment := _comment(member):  # Its author's other comments come and go.
            return digest(repr((source.slug, comment)), 6)
        if source not in self._reviews:
            known_by = source.captured_at or digest("\n".join(sorted(map(_said, self._members[source]))))
            self._reviews[source] = digest(repr((source.slug, source.commit, source.target, known_by)), 6)
        return self._reviews[source]


def _comment(member: Member) -> object:
    """Return the id that a code host gave to the member's comment, if it came from one."""
    return extra_of(member.raw).get("comment_id")


def _said(member: Member) -> str:
    if _comment(member):  # A host moves a comment to the lines and the commit of each push.
        return repr((member.own_id, member.claim))
    place = (member.path, member.section, member.line_start, member.column_start, member.commit)
    return repr((member.own_id, member.rule_id, member.claim, member.severity, *place))
