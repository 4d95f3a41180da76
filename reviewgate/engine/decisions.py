"""Apply recorded decisions and the baseline to the findings of this run."""

from collections.abc import Mapping, Sequence

from reviewgate.engine.dedupe import Group, Ruled
from reviewgate.model.decision import Decision, Mark
from reviewgate.model.evidence import Decided, InBaseline
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK

Recalled = Mapping[Mark, Entry]
_PAST = {"dismiss": "dismissed", "mitigate": "mitigated", "resolve": "rejected"}


def in_force(decisions: Sequence[Decision], today: str) -> tuple[list[Decision], list[Decision]]:
    """Those that hold, oldest first so that a later one wins; and those that have lapsed."""
    ordered = sorted(dict.fromkeys(decisions), key=lambda each: (not each.by_model, each.when, each.id))
    lapsed = [each for each in ordered if each.until and each.until <= today]
    return [each for each in ordered if not (each.until and each.until <= today)], lapsed


def ruled_duplicates(decisions: Sequence[Decision], recalled: Recalled) -> Ruled:
    return {
        frozenset(recalled[mark] for mark in each.members if mark in recalled): f"{each.who}: {each.reason}"
        for each in decisions
        if each.action == "duplicate"
    }


class Docket:
    """The decisions in force, matched to this run's findings."""

    def __init__(self, decisions: Sequence[Decision], recalled: Recalled, groups: Sequence[Group]) -> None:
        self.dismissed: dict[Entry, Decided] = {}
        """By survivor, like `mitigated`."""
        self.mitigated: dict[Entry, str] = {}
        self.notes: list[str] = []
        self._recalled = recalled
        self._survivor = {entry: group[0] for group in groups for entry in group} if decisions else {}
        self._pairs: dict[tuple[bool, frozenset[Entry]], tuple[Decision, Entry]] = {}
        self._outgrown: set[Decision] = set()
        for decision in self._latest(decisions):
            if decision.action in ("dismiss", "mitigate"):
                self._cover(decision, decision.members)
            elif decision.action == "resolve" and not decision.fix_only:
                sides = [self._finding(mark) for mark in decision.members]
                if sides[0] is not sides[1]:
                    for mark in decision.rejected:
                        if not mark.fix_only:
                            self._cover(decision, (mark,))

    def ruling(self, a: Entry, b: Entry, *, settles: bool) -> tuple[Decision, Entry] | None:
        """The decision that settles, or classifies, this pair; with the side that it lists first."""
        if not (found := self._pairs.get((settles, self._key(a, b)))) or found[0] in self._outgrown:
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
                key = (settles, frozenset(mark.fingerprint for mark in decision.members))
                a, b = (self._recalled.get(mark) for mark in decision.members)
                if a in self._survivor and b in self._survivor and a and b and a is not b:
                    key = pair = (settles, self._key(a, b))
                    self._pairs[pair] = (decision, a)
            latest[key] = decision
        return list(latest.values())

    def _finding(self, mark: Mark) -> Entry | None:
        entry = self._recalled.get(mark)
        return self._survivor.get(entry) if entry else None

    def _cover(self, decision: Decision, marks: Sequence[Mark]) -> None:
        judged = min((mark.severity for mark in marks), key=SEVERITY_RANK.__getitem__)
        reason = f"{_PAST[decision.action]} by {decision.who}: {decision.reason}"
        for survivor in dict.fromkeys(filter(None, map(self._finding, marks))):
            if SEVERITY_RANK[survivor.severity] < SEVERITY_RANK[judged]:
                self._outgrown.add(decision)
                self.notes.append(
                    f"Decision {decision.id} has lapsed: {survivor.id} was {judged} then, "
                    f"and is {survivor.severity} now."
                )
            elif decision.action == "mitigate":
                self.mitigated[survivor] = reason
            else:
                self.dismissed[survivor] = Decided(reason)


def in_baseline(groups: list[Group], baseline: Sequence[Mark], recalled: Recalled) -> dict[Entry, InBaseline]:
    """The survivors of the findings that the baseline holds at the same severity or a worse one."""
    known: dict[Entry, int] = {}
    for mark in baseline:
        if (entry := recalled.get(mark)) and not entry.place.rivals:
            known[entry] = min(known.get(entry, len(SEVERITY_RANK)), SEVERITY_RANK[mark.severity])
    return {
        group[0]: InBaseline("in the baseline")
        for group in (groups if known else ())
        if any(known[entry] <= SEVERITY_RANK[group[0].severity] for entry in group if entry in known)
    }
