"""Keep the claims on a request with their grades, and judge them as they are graded."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from reviewgate.model.evidence import Answered, Discarded, NoClaim, Refuted
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.results import (
    FailedCheck,
    GradedClaim,
    Progress,
    ReplyTarget,
)
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.access import extra_of, with_facts
from reviewgate.sarif.build import LEVEL_OF, make_uri
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.grade import CATEGORY_OF, Grader, Grading, estimate
from reviewgate.workflows.pr.remarks import read_remark
from reviewgate.writers.views.pr_page import severity_word

_WORKERS = 6
_Key = tuple[Member, ...]
"""A claim's `members`."""


class Triage:
    """The graded claims. The engine merges the claims, and judges them again once they are graded.

    A claim that it hands out is a frozen copy. Only this class replaces one.
    """

    def __init__(
        self, checkout: PullCheckout, reviews: Reviews, raised_by: Mapping[Member, ReplyTarget | FailedCheck]
    ) -> None:
        self._checkout, self._reviews, self._raised_by = checkout, reviews, raised_by
        self._claims: dict[_Key, GradedClaim] = {}
        self._answered: set[_Key] = set()
        self._unsure: set[_Key] = set()
        self.report = judge(checkout.project, reviews)
        for finding in self.report.findings:
            self._add(finding.entries)
        for row in self.report.ledger:
            if row.disposition == "stale" and isinstance(raised_by.get(row.entry.member), ReplyTarget):
                self._add([row.entry])

    @property
    def items(self) -> list[GradedClaim]:
        """A person's dismissal may match a claim only once that is graded."""
        gone = {row.entry for row in self.report.ledger if row.disposition == "dismissed"}
        claims = (each for key, each in self._claims.items() if key not in self._answered)
        return [
            each for each in claims if each.grade.standing != "no-claim" and not gone.issuperset(each.entries)
        ]

    def record(self, item: GradedClaim, outcome: str, *, fixed: str | None = None) -> None:
        """Note what was done about a claim. `fixed` is the pushed commit that takes it out of the count."""
        now = self._claims[item.members]
        self._claims[item.members] = replace(now, outcome=outcome, fixed=fixed or now.fixed)

    def record_reply(self, item: GradedClaim) -> None:
        """Note a reply, unless more than that was done about the claim."""
        self.record(item, self._claims[item.members].outcome or "The reply is posted.")

    def apply_grades(self) -> list[ReplyTarget]:
        """Judge the graded claims, and return the comments that our earlier replies take out of the count.

        A reply clears no blocker whose code is unchanged, and only judging tells which claims are blockers.
        """
        blocking = ("critical", "high") if self._checkout.project.config.policy == "strict" else ("critical",)
        self.judge(self._checkout.project)
        stale = {row.entry for row in self.report.ledger if row.disposition == "stale"}
        for item in self._claims.values():
            if all(isinstance(by, ReplyTarget) and by.answered for by in item.raised_by):
                is_gone = stale.issuperset(item.entries)
                is_open = item.grade.standing not in ("wrong", "no-claim") and not is_gone
                if not (is_open and item.severity in blocking):
                    self._answered.add(item.members)
        if self._answered:
            self.judge(self._checkout.project)
        return [by for key, item in self._claims.items() if key in self._answered for by in item.origins]

    def trusted(self, item: GradedClaim) -> list[Entry]:
        pairs = zip(item.entries, item.raised_by, strict=True)
        return [e for e, by in pairs if not isinstance(by, ReplyTarget) or self._checkout.trust(by.comment)]

    def finding(self, item: GradedClaim) -> Finding | None:
        return next((each for each in self.report.findings if each.survivor in item.entries), None)

    def add(self, reviews: Reviews) -> None:
        """Add the problems, notes and findings that came up later."""
        self._reviews += reviews
        for row in judge(self._checkout.project, reviews).ledger if reviews.members else ():
            self._add([row.entry])

    def grade(self, agent: Agent, progress: Progress) -> None:
        """A claim that a check or our own review confirms needs no second opinion."""
        unsure = [item for key, item in self._claims.items() if key in self._unsure]
        items = [item for item in (*self.items, *unsure) if len(item.origins) == len(item.entries)]
        if not items:
            return
        progress("grading", None)
        grader = Grader(self._checkout, agent)
        answers = self._ask(grader, items)
        for item, answer in zip(items, answers, strict=True):
            if answer:
                grade = grader.grade(answer, item.entries[0], item.grade)
                is_fault = answer.verdict == "grounded" and answer.base in ("high", "blocker")
                if is_fault or item.members not in self._unsure:
                    self._claims[item.members] = replace(item, grade=grade)
        missing = sum(answer is None for answer in answers)
        progress("grading", f"{len(items) - missing} of {len(items)} graded")
        if missing:
            message = f"{missing} of {len(items)} claims are graded without it: {min(grader.failures)}"
            self.add(Reviews(problems=(Problem("agent", message),)))

    def settled_by(self, commit: str, items: Sequence[GradedClaim], agent: Agent) -> list[GradedClaim]:
        """Return the claims that the agent refutes by quoting code which is new in `commit`."""
        before, after = Grader(self._checkout, agent), Grader(self._checkout, agent, commit)
        return [
            item
            for item, answer in zip(items, self._ask(after, items), strict=True)
            if answer
            and after.grade(answer, item.entries[0], item.grade).standing == "wrong"
            and before.grade(answer, item.entries[0], item.grade).standing != "wrong"
        ]

    def _ask(self, grader: Grader, items: Sequence[GradedClaim]) -> list[Grading | None]:
        prompts = []
        for item in items:
            # The grade's advice goes to the agent that edits, so strangers get no say in an insider's claim.
            insiders = self.trusted(item)
            replies = [reply for origin in item.origins for reply in origin.discussion]
            heard = [reply for reply in replies if not insiders or self._checkout.trust(reply)]
            prompts.append(grader.prompt(insiders or item.entries, heard))
        return in_parallel([partial(grader.ask, prompt) for prompt in prompts], _WORKERS)

    def lowered(self) -> list[str]:
        """Return the claims that a reviewer calls critical, and that were graded lower unchecked."""
        return [
            by.tag
            for item in self.items
            if not (item.grade.by_agent or item.fixed or item.severity == "critical")
            for member, by in zip(item.members, item.raised_by, strict=True)
            if member.severity == "critical" and isinstance(by, ReplyTarget)
        ]

    def judge(self, project: Project, inputs: Sequence[str] = ()) -> Report:
        """Judge the claims as they are graded now. `inputs` go into the commands that the report suggests."""
        graded = {m: self._overridden(m, item) for item in self._claims.values() for m in item.members}
        members = tuple(graded.get(member, member) for member in self._reviews.members)
        self.report = judge(project, replace(self._reviews, members=members), inputs=inputs)
        entry_of = {row.entry.member: row.entry for row in self.report.ledger}
        judged = (
            replace(item, entries=tuple(entry_of[graded[member]] for member in item.members))
            for item in self._claims.values()
        )
        self._claims = {item.members: item for item in sorted(judged, key=_order)}
        return self.report

    def _add(self, entries: Sequence[Entry]) -> None:
        checkout, members = self._checkout, tuple(entry.member for entry in entries)
        raised_by = tuple(map(self._raised_by.get, members))
        origins = [by if isinstance(by, ReplyTarget) else None for by in raised_by]
        grade = estimate(entries, origins, checkout)
        readings = {
            read_remark(by, checkout.changed, checkout.pull.author) if by else "claim" for by in origins
        }
        if "claim" not in readings:
            grade = replace(grade, standing="no-claim")
            if "unsure" in readings:
                self._unsure.add(members)
        stale = entries[0].place.status == "stale"
        self._claims[members] = GradedClaim(
            members=members, entries=tuple(entries), raised_by=raised_by, grade=grade, stale=stale
        )

    def _overridden(self, member: Member, item: GradedClaim) -> Member:
        """Return the member with its grade. With a commit, `fix` can follow it through a merge."""
        grade, is_comment = item.grade, isinstance(self._raised_by.get(member), ReplyTarget)
        new = replace(
            member, commit=member.commit or self._checkout.head, fix_cost=grade.cost_now or member.fix_cost
        )
        if is_comment:
            new = replace(new, severity=grade.severity, hinted_category=CATEGORY_OF.get(grade.dimension))
            if not (member.fix or member.edits):
                new = replace(new, fix=grade.recommendation.strip() or None)
            if evidence := self._evidence(item):
                new = replace(new, suppressed=evidence.reason, discard=evidence.name)
            elif item.stale and grade.by_agent and grade.standing != "needs-investigation":
                # Its lines were rewritten and the problem was not, so it is about the file from here on.
                new = replace(new, line_start=None, line_end=None, quote=None, commit=None, edits=())
        if item.fixed:
            new = replace(new, suppressed=f"fixed in {item.fixed[:7]}")
        return replace(new, raw=_stored(member, new, is_comment))

    def _evidence(self, item: GradedClaim) -> Discarded | None:
        if item.members in self._answered:
            return Answered("the last word on it is yours")
        if item.grade.standing == "wrong":
            return Refuted(f"rejected by the agent: {item.grade.reason}".strip())
        return NoClaim("praise, a question or a note") if item.grade.standing == "no-claim" else None


def _stored(old: Member, new: Member, is_comment: bool) -> Json:
    """Write the overrides into the result too, because `dismiss` and `fix` read the saved report."""
    raw = old.raw
    names = ("commit", "fix", "quote", "suppressed", "discard")
    facts = {name: getattr(new, name) for name in names if getattr(new, name) != getattr(old, name)}
    facts["extra"] = extra_of(raw) | ({"fix-cost-now": new.fix_cost} if new.fix_cost != old.fix_cost else {})
    if is_comment:
        raw = raw | {"level": LEVEL_OF[new.severity]}
        facts |= {"means": severity_word(new.severity), "category_hint": new.hinted_category or "other"}
        if not new.commit:
            place = {"physicalLocation": {"artifactLocation": {"uri": make_uri(new.path or "")}}}
            raw = {key: value for key, value in raw.items() if key != "fixes"} | {"locations": [place]}
    return with_facts(raw, facts)


def _order(item: GradedClaim) -> tuple[int, bool, str, int, str]:
    first = item.entries[0]
    place = first.place
    return (
        SEVERITY_RANK[item.severity],
        not item.check,
        place.path or "",
        place.line_start or 0,
        first.id,
    )
