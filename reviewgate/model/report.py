"""The outcome of judging. Writers render it and decide nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.evidence import Disposition, Evidence
from reviewgate.model.member import Advice, Member, Note, Problem, Source
from reviewgate.model.placement import Placement
from reviewgate.model.scales import Category, Priority, RiskLevel, Severity, Verdict


class Entry(Struct, frozen=True, kw_only=True, eq=False, gc=False):
    """A member once it is verified, calibrated and named."""

    id: str
    fingerprint: str
    member: Member
    place: Placement
    severity: Severity
    category: Category
    calibration: str | None = None
    """What calibration changed, and why."""
    advisory: bool = False
    concealed: bool = False
    """It is at or beside a secret: `place.code` is withheld, and its quote and snippets must be too."""

    @property
    def advice(self) -> str | None:
        """Its fix as people read it: the words, else the literal replacement."""
        if self.member.fix or not self.member.edits:
            return self.member.fix
        text = "\n".join(edit.text.rstrip("\n") for edit in self.member.edits if edit.text.strip())
        if self.concealed:
            return "Apply the suggested replacement."
        return Advice.literal(text).text if text else "Delete this code."

    def mark(self, commit: str | None) -> FindingRef:
        """How a decision or a baseline remembers it, when the code judged was `commit`."""
        member, place = self.member, self.place
        return FindingRef(
            fingerprint=self.fingerprint,
            id=self.id,
            source=member.source.slug,
            severity=self.severity,
            claim=member.claim,
            rule=member.rule_id,
            tool=None if member.prose else member.source.tool,
            path=place.path,
            section=member.section,
            line=place.line_start,
            commit=commit,
            quote=place.code,
            copies=place.copies,
            around=place.around,
        )


class LedgerRow(Struct, frozen=True, gc=False):
    """What became of one member."""

    entry: Entry
    disposition: Disposition
    into: str | None = None
    """The id of the finding that it was merged into."""
    reason: str | None = None
    """For `merged`, the evidence that the two are one problem."""
    evidence: Evidence | None = None
    """What took it out of the count."""


class Finding(Struct, frozen=True, kw_only=True, eq=False, gc=False):
    """One problem, as one or more members reported it. It shows its survivor's id, place and claim."""

    entries: tuple[Entry, ...]
    """The survivor first."""
    category: Category
    priority: Priority
    sources: tuple[str, ...]
    rule_id: str | None
    related_rule_ids: tuple[str, ...]
    suggested_fix: tuple[str, ...]
    """Every distinct fix, less those that a person or the category order rejected within the finding."""
    wave: int
    related_to: tuple[str, ...] = ()
    mitigation: str | None = None
    advisory: bool = False
    """Only advisory sources reported it, so the gate ignores it."""
    blocks: bool = False
    """It counts towards a limit that blocks the change, or `fail_on` names its severity."""

    @property
    def advice(self) -> tuple[Advice, ...]:
        """Return `suggested_fix`, with literal code told apart from words."""
        return tuple(map(Advice.from_stored, self.suggested_fix))

    @property
    def survivor(self) -> Entry:
        return self.entries[0]

    @property
    def id(self) -> str:
        return self.entries[0].id

    @property
    def fingerprint(self) -> str:
        return self.entries[0].fingerprint

    @property
    def severity(self) -> Severity:
        return self.entries[0].severity

    @property
    def place(self) -> Placement:
        """Verified or unanchored, never stale."""
        return self.entries[0].place

    @property
    def claim(self) -> str:
        return self.entries[0].member.claim

    @property
    def merged_from(self) -> tuple[str, ...]:
        return tuple(entry.id for entry in self.entries)


class Fix(Struct, frozen=True):
    """What `fix` did about one finding. A deferred fix was tried and undone; a skipped one was not tried."""

    finding: Finding
    status: Literal["applied", "deferred", "skipped"]
    reason: str | None = None
    """Why it is deferred, skipped or still counted, and what else of the agent's was undone."""
    files: tuple[str, ...] = ()
    """The files that an applied fix changed."""
    by_agent: bool = False


class Resolution(Struct, frozen=True, kw_only=True):
    """How a conflict or an overlap was settled."""

    keep: str
    """A side's id, `both` or `neither`."""
    reason: str
    by: str | None = None
    """The person who decided; None when the category order did."""


class Pair(Struct, frozen=True, kw_only=True, eq=False):
    """Two members with fixes for overlapping lines: a conflict if it has a `nature`, else an overlap."""

    id: str
    region: str
    """`path:first-last`."""
    a: Entry
    b: Entry
    nature: str | None = None
    summary: str | None = None
    resolution: Resolution | None = None
    advisory: bool = False
    """A side comes from an advisory source, so the pair never blocks."""
    more: int = 0
    """For a crowded place: how many further members have fixes there, whose pairs are not listed."""

    @property
    def open(self) -> bool:
        """Whether it still waits for a person."""
        return self.resolution is None and not self.advisory


class Standing(Struct, frozen=True):
    """What became of one recorded decision."""

    decision: Decision
    state: Literal["in force", "lapsed", "undone"]
    entries: tuple[Entry, ...]
    """The members of this run that it was matched to."""
    undo: Decision | None = None

    def concerns(self, entries: Collection[Entry]) -> bool:
        """Whether it is about one of these members. Those that do not count are known by fingerprint."""
        known = {ref.fingerprint for ref in self.decision.members}
        return any(entry in self.entries or entry.fingerprint in known for entry in entries)


class Condition(Struct, frozen=True, kw_only=True):
    """One requirement of one verdict."""

    verdict: Verdict
    name: str
    """A stable key, such as `max_high` or `security.max_high`."""
    label: str
    """The same in words, such as `high findings`."""
    bound: Literal["at most", "at least"]
    limit: float
    actual: float | None
    """None when there is no score to test; the condition is then skipped, and met."""
    met: bool

    def blocks(self, blockers: Collection[str]) -> bool:
        """Whether it is unmet, and leads to one of the `fail_on` words that are triggered."""
        return not self.met and ("conditional" in blockers or ("fail" in blockers and self.verdict != "PASS"))


class Step(Struct, frozen=True):
    """One thing to do on the shortest way to a better verdict."""

    text: str
    command: tuple[str, ...] = ()
    """The arguments, not yet quoted for a shell, of a command that clears it."""
    kind: Literal["inputs", "score", "finding", "pair", "other"] = "other"
    """What it asks the reader to work on."""


class SourceSummary(Struct, frozen=True, kw_only=True):
    """The scorecard of one reviewer at one commit."""

    slug: str
    commit: str | None
    score: float | None
    weight: float | None
    """Its normalised share of the aggregate score."""
    total: int
    verified: int
    stale: int
    never_there: int
    confirmed: int
    """Counted members whose finding another reviewer reported too."""
    unique: int
    advisory: bool = False
    roots: tuple[str, ...] = ()
    """The folders at which its paths were taken to start. The repository's root is `.`."""


class Summary(Struct, frozen=True, kw_only=True):
    """The totals. The maps hold every key, zeros too."""

    total_raw_findings: int
    verified: int
    stale: int
    unanchored: int
    after_dedup: int
    conflicts: int
    unresolved_conflicts: int
    waves: int
    by_severity: Mapping[Severity, int]
    by_priority: Mapping[Priority, int]
    by_category: Mapping[Category, int]


def _no_address() -> None:
    return None


class Report(Struct, frozen=True, kw_only=True, eq=False):
    """The verdict, with everything that it rests on. Every sequence is in a canonical order."""

    verdict: Verdict
    why: str
    """The reason for the verdict, in one sentence."""
    complete: bool
    partial_allowed: bool
    blockers: tuple[str, ...]
    """The `fail_on` words that are triggered: `fail`, `conditional`, `conflicts`, `overlaps`."""
    risk_level: RiskLevel
    aggregate_score: float | None
    scores: Mapping[str, float]
    conditions: tuple[Condition, ...]
    steps: tuple[Step, ...]
    summary: Summary
    scorecards: tuple[SourceSummary, ...]
    findings: tuple[Finding, ...]
    """The counted ones, worst first."""
    conflicts: tuple[Pair, ...]
    overlaps: tuple[Pair, ...]
    ledger: tuple[LedgerRow, ...]
    """One row for each member."""
    unconfirmed: tuple[Entry, ...]
    """Critical and high members that left the count as "changed, not confirmed fixed"."""
    doubts: tuple[str, ...] = ()
    """Why findings may have left the count by mistake. They belong beside the verdict."""
    problems: tuple[Problem, ...]
    unread: tuple[Problem, ...]
    """Those of `problems` that no source or member accounts for, so the record has to carry them."""
    sources: tuple[Source, ...]
    against: str
    """The code that was judged, in words: `HEAD (1a2b3c4)`, `the index`."""
    commit: str | None
    """That code's commit, or the commit that it builds on."""
    anchor: str
    """A file of the repository, for formats that need one where a finding has none."""
    arguments: tuple[str, ...] | None = ()
    """The inputs and flags with which another command finds these findings. None if none could."""
    code_url: Callable[[], str | None] = _no_address
    """Looks up the web address under which that code's files lie, which few formats need."""
    uncounted: tuple[tuple[Entry, ...], ...] = ()
    """The merged findings that a decision or the baseline took out of the count, each survivor first."""
    decisions: tuple[Standing, ...] = ()
    """Every decision of the decisions file, oldest first."""
    new_decisions: tuple[Decision, ...] = ()
    """The decisions that the change under review adds."""
    rulings: tuple[Decision, ...] = ()
    """The rulings that came with the inputs, which the record carries on."""
    near_misses: tuple[tuple[Entry, Entry], ...] = ()
    """Neighbours that were almost merged."""
    notes: tuple[str, ...] = ()
    """The sentences of `typed_notes`. `with_notes` sets both."""
    typed_notes: tuple[Note, ...] = ()
    """Context that belongs in a report: an old review, a lapsed decision, a skipped step."""
    warnings: tuple[str, ...] = ()
    """For stderr."""
    fixes: tuple[Fix, ...] | None = None
    """None unless the run was asked to fix."""
    diff: bytes = b""
    """What those fixes would change, in a dry run."""

    def with_notes(self, notes: Sequence[Note]) -> Self:
        """Return the report with these notes in place of its own."""
        return replace(self, typed_notes=tuple(notes), notes=tuple(map(str, notes)))

    @property
    def blocked(self) -> bool:
        return bool(self.blockers)

    @property
    def exit_status(self) -> int:
        """0 let through, 1 blocked, 2 could not judge."""
        if not self.complete and not self.partial_allowed:
            return 2
        return 1 if self.blockers else 0
