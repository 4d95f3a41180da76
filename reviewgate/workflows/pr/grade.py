"""Grade each claim by the agent, or else by its code and its words, and hand the grades to the engine."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, get_args

from msgspec.structs import replace

from reviewgate.adapters.fields import parse_confidence
from reviewgate.adapters.markdown import read_body
from reviewgate.decoding.text import decode
from reviewgate.engine.verify.text import squash
from reviewgate.git.diff import PATCH_OPTIONS
from reviewgate.git.snapshots import open_snapshot
from reviewgate.matching.severity import Harm, worst_harm
from reviewgate.matching.severity import grade as by_words
from reviewgate.model.evidence import Answered, Discarded, NoClaim, Refuted
from reviewgate.model.host import Comment
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.report import Entry, Finding, Report
from reviewgate.model.results import (
    CostLater,
    CostNow,
    FailedCheck,
    Grade,
    GradedClaim,
    Location,
    Progress,
    ReplyTarget,
)
from reviewgate.model.scales import SEVERITIES, SEVERITY_RANK, Category, Dimension, Severity, parse_severity
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent, AgentError, Answer
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.access import extra_of
from reviewgate.sarif.build import LEVEL_OF, make_uri
from reviewgate.workflows.agent import load_prompt, with_data
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.remarks import read_remark
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import clip
from reviewgate.writers.stored import with_facts
from reviewgate.writers.views.pr_page import severity_word

_DIMENSION_OF: dict[Category, Dimension] = {
    "security": "security",
    "performance": "efficiency",
    "style": "deslop",
}
_CATEGORY_OF: dict[Dimension, Category] = {
    "correctness": "correctness",
    "spec": "correctness",
    **{dimension: category for category, dimension in _DIMENSION_OF.items()},
}
_WORSE_AT_A_CONTRACT = get_args(Dimension)[:7]
_WORKERS = 6
_AROUND = 60
_DIFF_SIZE = 40_000
_LEAST_EVIDENCE = 6
_MOST_FAILURES = 4
"""After these, the agent is taken to be down, and the other claims are not kept waiting for it."""


class Triage:
    """The graded claims. The engine merges the claims, and judges them again once they are graded."""

    def __init__(
        self, stage: PullCheckout, reviews: Reviews, raised_by: Mapping[Member, ReplyTarget | FailedCheck]
    ) -> None:
        self._stage, self._reviews, self._raised_by = stage, reviews, raised_by
        self._graded: list[GradedClaim] = []
        self._answered: set[GradedClaim] = set()
        self._unsure: set[GradedClaim] = set()
        self._as_read: dict[GradedClaim, list[Member]] = {}
        self.report = judge(stage.project, reviews)
        for finding in self.report.findings:
            self._add(finding.entries)
        for row in self.report.ledger:
            if row.disposition == "stale" and isinstance(raised_by.get(row.entry.member), ReplyTarget):
                self._add([row.entry])

    @property
    def items(self) -> list[GradedClaim]:
        """A person's dismissal may match a claim only once that is graded."""
        gone = {row.entry for row in self.report.ledger if row.disposition == "dismissed"}
        claims = (each for each in self._graded if each.grade.standing != "no-claim")
        return [item for item in claims if not (item in self._answered or gone.issuperset(item.entries))]

    def set_answered_aside(self) -> list[ReplyTarget]:
        """A reply clears no blocker whose code is unchanged. Return the comments that it does clear."""
        blocking = ("critical", "high") if self._stage.project.config.policy == "strict" else ("critical",)
        self.judge(self._stage.project)
        for item in self._graded:
            if all(isinstance(by, ReplyTarget) and by.answered for by in item.raised_by):
                is_gone = item.stale and not (item.grade.by_agent and item.grade.standing == "grounded")
                is_open = item.grade.standing not in ("wrong", "no-claim") and not is_gone
                if not (is_open and item.severity in blocking):
                    self._answered.add(item)
        return [origin for item in self._graded if item in self._answered for origin in item.origins]

    def trusted(self, item: GradedClaim) -> list[Entry]:
        pairs = zip(item.entries, item.raised_by, strict=True)
        return [e for e, by in pairs if not isinstance(by, ReplyTarget) or self._stage.trust(by.comment)]

    def finding(self, item: GradedClaim) -> Finding | None:
        return next((each for each in self.report.findings if each.survivor in item.entries), None)

    def add(self, reviews: Reviews) -> None:
        """Add the problems, notes and findings that came up later."""
        self._reviews += reviews
        for row in judge(self._stage.project, reviews).ledger if reviews.members else ():
            self._add([row.entry])

    def grade(self, agent: Agent, progress: Progress) -> None:
        """A claim that a check or our own review confirms needs no second opinion."""
        unsure = [item for item in self._graded if item in self._unsure]
        items = [item for item in (*self.items, *unsure) if len(item.origins) == len(item.entries)]
        if not items:
            return
        progress("grading", None)
        grader = Grader(self._stage, agent)
        answers = self._ask(grader, items)
        for item, answer in zip(items, answers, strict=True):
            if answer:
                grade = grader.grade(answer, item.entries[0], item.grade)
                is_fault = answer.verdict == "grounded" and answer.base in ("high", "blocker")
                item.grade = grade if is_fault or item not in self._unsure else item.grade
        missing = sum(answer is None for answer in answers)
        progress("grading", f"{len(items) - missing} of {len(items)} graded")
        if missing:
            message = f"{missing} of {len(items)} claims are graded without it: {min(grader.failures)}"
            self.add(Reviews(problems=(Problem("agent", message),)))

    def settled_by(self, commit: str, items: Sequence[GradedClaim], agent: Agent) -> list[GradedClaim]:
        """Return the claims that the agent refutes by quoting code which is new in `commit`."""
        before, after = Grader(self._stage, agent), Grader(self._stage, agent, commit)
        return [
            item
            for item, answer in zip(items, self._ask(after, items), strict=True)
            if answer
            and after.grade(answer, item.entries[0], item.grade).standing == "wrong"
            and before.grade(answer, item.entries[0], item.grade).standing != "wrong"
        ]

    def _ask(self, grader: "Grader", items: Sequence[GradedClaim]) -> "list[Grading | None]":
        prompts = []
        for item in items:
            # The grade's advice goes to the agent that edits, so strangers get no say in an insider's claim.
            insiders = self.trusted(item)
            voices = [voice for origin in item.origins for voice in origin.discussion]
            heard = [voice for voice in voices if not insiders or self._stage.trust(voice)]
            prompts.append(grader.prompt(insiders or item.entries, heard))
        return in_parallel([partial(grader.ask, prompt) for prompt in prompts], _WORKERS)

    def lowered(self) -> list[str]:
        """Return the claims that a reviewer calls critical, and that were graded lower unchecked."""
        return [
            by.tag
            for item in self.items
            if not (item.grade.by_agent or item.fixed or item.severity == "critical")
            for member, by in zip(self._as_read[item], item.raised_by, strict=True)
            if member.severity == "critical" and isinstance(by, ReplyTarget)
        ]

    def judge(self, project: Project, inputs: Sequence[str] = ()) -> Report:
        """Judge the claims as they are graded now. `inputs` go into the commands that the report suggests."""
        graded = {m: self._overridden(m, item) for item, members in self._as_read.items() for m in members}
        members = tuple(graded.get(member, member) for member in self._reviews.members)
        self.report = judge(project, replace(self._reviews, members=members), inputs=inputs)
        entry_of = {row.entry.member: row.entry for row in self.report.ledger}
        for item in self._graded:
            item.entries = tuple(entry_of[graded[member]] for member in self._as_read[item])
        self._graded.sort(key=_order)
        return self.report

    def _add(self, entries: Sequence[Entry]) -> None:
        raised_by = tuple(self._raised_by.get(entry.member) for entry in entries)
        grade = _estimate(
            entries, [by if isinstance(by, ReplyTarget) else None for by in raised_by], self._stage
        )
        stale = entries[0].place.status == "stale"
        item = GradedClaim(entries=tuple(entries), raised_by=raised_by, grade=grade, stale=stale)
        stage = self._stage
        readings = {read_remark(origin, stage.changed, stage.pull.author) for origin in item.origins}
        if len(item.origins) == len(entries) and "claim" not in readings:
            item.grade = replace(grade, standing="no-claim")
            self._unsure |= {item} if "unsure" in readings else set()
        self._graded.append(item)
        self._as_read[item] = [entry.member for entry in entries]

    def _overridden(self, member: Member, item: GradedClaim) -> Member:
        """Return the member with its grade. With a commit, `fix` can follow it through a merge."""
        grade, is_comment = item.grade, isinstance(self._raised_by.get(member), ReplyTarget)
        new = replace(
            member, commit=member.commit or self._stage.head, fix_cost=grade.cost_now or member.fix_cost
        )
        if is_comment:
            new = replace(new, severity=grade.severity, hinted_category=_CATEGORY_OF.get(grade.dimension))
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
        if item in self._answered:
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


def _estimate(entries: Sequence[Entry], origins: Sequence[ReplyTarget | None], stage: PullCheckout) -> Grade:
    """An entry with no origin is from a check or our own review. It keeps its severity, and grounds all."""
    pairs = list(zip(entries, origins, strict=True))
    dimension, severity = min((_harm(*pair) for pair in pairs), key=lambda harm: SEVERITY_RANK[harm.severity])
    reason = ""
    if severity != "critical" and (later := _said_later(origins)):
        (dimension, severity), reason = later
    entry, origin = min(pairs, key=lambda pair: pair[1] is not None)
    if doubt := _doubt(entry, origin, stage):
        return Grade(standing="needs-investigation", dimension=dimension, severity=severity, reason=doubt)
    if entry.member.kind == "failing_test" or not entry.place.path:
        return Grade(standing="grounded", dimension=dimension, severity=severity, certain=True)
    named = {path for path in stage.changed if "." in path and path in entry.member.claim} | {
        entry.place.path
    }
    alone = len(named) == 1 or any(each.member.edits for each in entries)
    return Grade(
        standing="grounded",
        dimension=dimension,
        severity=severity,
        location="module" if alone else "cross-module",
        cost_now="contained" if alone or len(named) <= 2 else "moderate" if len(named) <= 10 else "sprawling",
        cost_later="contained" if alone else "spreading",
        reason=reason,
        certain=origin is None,
    )


def _harm(entry: Entry, origin: ReplyTarget | None) -> Harm:
    """A reviewer's word raises nothing. It lowers anything but an exploit or lost data."""
    member, topic = entry.member, _DIMENSION_OF.get(entry.category, "correctness")
    if not origin:
        return Harm(topic, _within(SEVERITY_RANK[entry.severity]))
    is_security, is_approval = member.hinted_category == "security", origin.review_state == "APPROVED"
    dimension, severity = by_words(
        member.claim, is_security=is_security, is_approval=is_approval, topic=topic
    )
    if severity == "critical":
        return Harm(dimension, severity)
    if parse_severity(member.severity_word or "") or member.severity in ("low", "info"):
        severity = _within(max(SEVERITY_RANK[severity], SEVERITY_RANK[member.severity]))
    return Harm(dimension, severity)


def _within(rank: int) -> Severity:
    """Return the severity of this rank, kept between critical and low."""
    return SEVERITIES[min(max(rank, 0), SEVERITY_RANK["low"])]


def _said_later(origins: Sequence[ReplyTarget | None]) -> tuple[Harm, str] | None:
    """A thread that opens with a question may come to an exploit or lost data."""
    for voice in (voice for origin in origins if origin for voice in origin.discussion):
        if harm := worst_harm(claim := read_body(voice.body).claim):
            return harm, f"Later in the thread, {voice.author} says: {claim}"
    return None


def _doubt(entry: Entry, origin: ReplyTarget | None, stage: PullCheckout) -> str | None:
    """Say why the code does not bear the claim out."""
    member, place = entry.member, entry.place
    if not origin and (member.kind == "failing_test" or not place.path):
        return None
    if not place.path:
        return "It names no place in the code."
    if place.status == "stale":
        return f"Its code is gone, which does not prove a fix: {place.reason}."
    if place.status == "unanchored":
        return f"Its code cannot be found: {place.reason}."
    if origin and origin.outdated and not (place.content_checked or stage.repo.resolve(member.commit or "")):
        return "It is outdated, and the code that it was written about is not in this clone."
    if origin and not origin.thread and place.path not in stage.changed:
        return "It is about a file that this pull request does not change."
    return None


class Grading(Answer, frozen=True, kw_only=True):
    """The agent's answer. The prompt explains each field."""

    reason: str
    verdict: Literal["grounded", "needs-investigation", "wrong", "no-claim"]
    dimension: Dimension
    base: Literal["low", "medium", "high", "blocker"]
    location: Location
    fix_cost_now: CostNow
    fix_cost_later: CostLater
    confidence: Literal["certain", "speculating"] = "speculating"
    evidence: str = ""
    evidence_file: str = ""
    recommendation: str = ""
    reply: str = ""

    @classmethod
    def respelled(cls, written: Json) -> Json:
        found = super().respelled(written)
        if (percent := parse_confidence(found.get("confidence"))) is not None:
            found["confidence"] = "certain" if percent >= 90 else "speculating"
        elif "confidence" in found and found["confidence"] != "certain":
            found["confidence"] = "speculating"
        if severity := parse_severity(str(found.get("base"))):
            found["base"] = severity_word(_within(SEVERITY_RANK[severity]))
        return found


class Grader:
    """Only `ask` may run on a worker thread."""

    def __init__(self, stage: PullCheckout, agent: Agent, commit: str | None = None) -> None:
        self._stage, self._agent, self._commit = stage, agent, commit or stage.head
        snapshot = open_snapshot(stage.repo, stage.repo.root, commit) if commit else stage.project.snapshot
        self._tree = snapshot.tree
        self._instructions = load_prompt(stage.project, "grade")
        self.failures: list[str] = []

    def prompt(self, entries: Sequence[Entry], discussion: Sequence[Comment]) -> str:
        stage, place = self._stage, entries[0].place
        claims = (
            "\n".join(filter(None, [f"At {wording.where(e)}:", clip(e.member.claim, 6000), e.advice]))
            for e in entries
        )
        paths = [f":(literal){place.path}"] if place.exists else []
        diff = stage.repo.run("diff", *PATCH_OPTIONS, f"{stage.base}...{self._commit}", "--", *paths)
        return with_data(
            self._instructions,
            pull_request=clip(stage.pull.message, 4000),
            changed_files=clip("\n".join(stage.changed), 4000),
            claim="\n\n".join(claims),
            discussion="\n\n".join(
                f"{v.author}: {clip(read_body(v.body).claim, 1500)}" for v in discussion[-10:]
            ),
            code=self._code(entries[0]),
            diff=clip(diff, _DIFF_SIZE),
        )

    def ask(self, prompt: str) -> Grading | None:
        if len(self.failures) >= _MOST_FAILURES:
            return None
        try:
            return self._agent.ask(prompt, Grading, step="grade", context=self._commit)
        except AgentError as error:
            self.failures.append(str(error))
            return None

    def grade(self, answer: Grading, entry: Entry, estimated: Grade) -> Grade:
        """The agent says what it saw. The severity, and whether that is enough to reject, follow here."""
        at_contract = answer.location == "contract" and answer.dimension in _WORSE_AT_A_CONTRACT
        steps = at_contract + (answer.fix_cost_later == "structural")
        severity = _within(SEVERITY_RANK[parse_severity(answer.base) or "critical"] - steps)
        grade = Grade(
            standing=answer.verdict,
            dimension=answer.dimension,
            severity=severity,
            location=answer.location,
            cost_now=answer.fix_cost_now,
            cost_later=answer.fix_cost_later,
            reason=answer.reason,
            recommendation=answer.recommendation,
            certain=answer.confidence == "certain",
            by_agent=True,
        )
        if answer.verdict == "no-claim" and estimated.severity == "critical":
            reason = f"The agent sees no claim in it, but it names an exploit or lost data: {answer.reason}"
            return replace(estimated, standing="needs-investigation", reason=reason)
        if answer.verdict == "wrong":
            is_quoted = self._is_in_the_code(answer.evidence, answer.evidence_file or entry.place.path or "")
            if is_quoted and grade.certain:
                return replace(grade, reply=answer.reply.strip() or answer.reason)
            but = "is not certain" if is_quoted else "quotes no code that shows it"
            reason = f"The agent thinks it wrong, but {but}: {answer.reason}"
            severity = estimated.severity
            return replace(
                grade, standing="needs-investigation", severity=severity, reason=reason, certain=False
            )
        if answer.verdict == "grounded" and answer.fix_cost_now != "contained" and severity != "critical":
            reply = answer.reply.strip() or f"{answer.reason} The fix is too large for this pull request."
            return replace(grade, standing="too-large", reply=reply)
        return grade

    def _code(self, entry: Entry) -> str:
        place = entry.place
        content = self._tree.read(place.path) if place.path and place.exists else None
        lines = decode(content or b"").text.split("\n")
        first = max((place.line_start or 1) - _AROUND, 1)
        last = min(place.line_end or 200, first + 400) + _AROUND
        rows = (f"{n:>5} {line[:400]}" for n, line in enumerate(lines[first - 1 : last], first))
        return f"File: {place.path}\n" + "\n".join(rows) if content else ""

    def _is_in_the_code(self, quote: str, path: str) -> bool:
        tree = self._tree
        content = tree.read(found) if path and (found := tree.locate(path)) else None
        wanted = squash(quote.strip().strip("`"))
        code = squash(decode(content or b"").text)
        return len(wanted) >= _LEAST_EVIDENCE and wanted in code
