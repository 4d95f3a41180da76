"""The claims as one graded list. The engine verifies and merges them, and judges them again once graded."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.comments import format_of
from reviewgate.matching import severity
from reviewgate.matching.severity import Grade
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.results import Progress
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs
from reviewgate.runners.agent import Agent
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.access import extra_of, facts_of, obj
from reviewgate.sarif.build import KEY, LEVEL_OF, make_uri
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.claims import ReplyTarget
from reviewgate.workflows.pr.grade import Grader, estimate

_WORKERS = 6


class Item(Struct, kw_only=True, eq=False):
    """One problem, with everyone who raised it."""

    members: tuple[Member, ...]
    """As they were read, before grading."""
    entries: tuple[Entry, ...]
    """As they were last judged, in the same order."""
    origins: tuple[ReplyTarget, ...]
    grade: Grade
    stale: bool
    """The lines that it was written about are gone."""
    fixed: str | None = None
    """The commit with its fix, once that is on the remote."""
    unproven: bool = False
    """The agent's fix left the cited code as it was, so it still counts."""
    outcome: str | None = None
    """What this run did about it."""

    @property
    def level(self) -> severity.Level:
        """The config may have overridden the grade."""
        return max((severity.LEVEL_OF[entry.severity] for entry in self.entries), key=severity.LEVELS.index)

    @property
    def is_failure(self) -> bool:
        """Whether a check or the tests fail, which only running them again can clear."""
        return any(member.kind == "failing_test" for member in self.members)

    @property
    def check(self) -> Json:
        """What is known of the failing check or the merge conflict that is among its members."""
        return next((extra_of(m.raw) for m in self.members if "check" in extra_of(m.raw)), {})


class Triage:
    def __init__(self, stage: PullCheckout, reviews: Reviews, origins: Mapping[str, ReplyTarget]) -> None:
        self._stage, self._reviews, self._origins = stage, reviews, origins
        self.report = judge(stage.project, reviews)
        stale = [(row.entry,) for row in self.report.ledger if row.disposition == "stale"]
        groups = [finding.entries for finding in self.report.findings]
        self._graded = [
            self._item(group) for group in groups + [g for g in stale if self.origin(g[0].member)]
        ]

    @property
    def items(self) -> list[Item]:
        """A person's dismissal may match a claim only once that is graded."""
        gone = {row.entry for row in self.report.ledger if row.disposition == "dismissed"}
        return [item for item in self._graded if not gone.issuperset(item.entries)]

    def origin(self, member: Member) -> ReplyTarget | None:
        """None for what a check or our own review found."""
        return (
            self._origins.get(member.own_id or "")
            if member.source.format == format_of(self._stage.host.name)
            else None
        )

    def trusted(self, item: Item) -> list[Entry]:
        return [
            e
            for e in item.entries
            if not (origin := self.origin(e.member)) or self._stage.trust(origin.comment)
        ]

    def finding(self, item: Item) -> Finding | None:
        return next((each for each in self.report.findings if each.survivor in item.entries), None)

    def add(self, reviews: Reviews) -> None:
        """Problems, notes and findings that came up later."""
        self._reviews += reviews
        for row in judge(self._stage.project, reviews).ledger if reviews.members else ():
            self._graded.append(self._item((row.entry,)))

    def grade(self, agent: Agent, progress: Progress) -> None:
        """A claim that a check or our own review confirms needs no second opinion."""
        items = [item for item in self.items if len(item.origins) == len(item.members)]
        if not items:
            return
        progress("grading", None)
        grader = Grader(self._stage, agent)
        prompts = []
        for item in items:
            # The grade's advice goes to the agent that edits, so strangers get no say in an insider's claim.
            insiders = self.trusted(item)
            voices = [voice for origin in item.origins for voice in origin.discussion]
            heard = [voice for voice in voices if not insiders or self._stage.trust(voice)]
            prompts.append(grader.prompt(insiders or item.entries, heard))
        answers = in_parallel([partial(grader.ask, prompt) for prompt in prompts], _WORKERS)
        for item, answer in zip(items, answers, strict=True):
            if answer:
                item.grade = grader.grade(answer, item.entries[0], item.grade)
        missing = sum(answer is None for answer in answers)
        progress("grading", f"{len(items) - missing} of {len(items)} graded")
        if missing:
            message = f"{missing} of {len(items)} claims are graded without it: {min(grader.failures)}"
            self.add(Reviews(problems=(Problem("agent", message),)))

    def lowered(self) -> list[str]:
        """The claims that a reviewer calls critical, and that were graded lower without being checked."""
        unchecked = (
            item for item in self.items if not (item.grade.by_agent or item.fixed or item.level == "blocker")
        )
        members = (m for item in unchecked for m in item.members if m.severity == "critical")
        return [origin.tag for origin in map(self.origin, members) if origin]

    def judge(self, inputs: Sequence[str] = ()) -> Report:
        """Judge the claims as they are graded now. `inputs` go into the commands that the report suggests."""
        items = {member: item for item in self._graded for member in item.members}
        results: dict[object, list[Json]] = {source: [] for source in self._reviews.sources}
        for member in self._reviews.members:
            item = items.get(member)
            results[member.source].append(self._amended(member, item) if item else member.raw)
        graded = from_runs(
            source.run | {"results": results[source]} if results[source] else source.run
            for source in self._reviews.sources
        )
        self.report = judge(
            self._stage.project, replace(self._reviews, sources=(), members=()) + graded, inputs=inputs
        )
        entry_of = {row.entry.member: row.entry for row in self.report.ledger}
        now = dict(zip(self._reviews.members, graded.members, strict=True))
        for item in self._graded:
            item.entries = tuple(entry_of[now[member]] for member in item.members)
        self._graded.sort(key=_order)
        return self.report

    def _item(self, entries: Sequence[Entry]) -> Item:
        origins = [self.origin(entry.member) for entry in entries]
        return Item(
            members=tuple(entry.member for entry in entries),
            entries=tuple(entries),
            origins=tuple(filter(None, origins)),
            grade=estimate(entries, origins, self._stage),
            stale=entries[0].place.status == "stale",
        )

    def _amended(self, member: Member, item: Item) -> Json:
        grade, raw = item.grade, member.raw
        # With its commit, `fix` can follow a finding through a merge.
        facts = {"commit": self._stage.head} | facts_of(raw) if not member.commit else dict(facts_of(raw))
        facts["extra"] = extra_of(member.raw) | ({"fix-cost-now": grade.cost_now} if grade.cost_now else {})
        if self.origin(member):
            raw = raw | {"level": LEVEL_OF["critical" if grade.level == "blocker" else grade.level]}
            facts |= {
                "means": grade.level,
                "category_hint": severity.CATEGORY_OF.get(grade.dimension, "other"),
            }
            if grade.recommendation and not (member.fix or member.edits):
                facts["fix"] = grade.recommendation
            if grade.standing == "wrong":
                facts["suppressed"] = f"rejected by the agent: {grade.reason}"
            elif item.stale and grade.by_agent and grade.standing != "needs-investigation":
                # Its lines were rewritten and the problem was not, so it is about the file from here on.
                place = {"artifactLocation": {"uri": make_uri(member.path or "")}}
                raw = {k: v for k, v in raw.items() if k != "fixes"} | {
                    "locations": [{"physicalLocation": place}]
                }
                facts = {k: v for k, v in facts.items() if k not in ("quote", "commit")}
        if item.fixed:
            facts["suppressed"] = f"fixed in {item.fixed[:7]}"
        return raw | {"properties": {**obj(raw, "properties"), KEY: facts}}


def _order(item: Item) -> tuple[int, bool, str, int, str]:
    first = item.entries[0]
    place = first.place
    return (
        -severity.LEVELS.index(item.level),
        not item.check,
        place.path or "",
        place.line_start or 0,
        first.id,
    )
