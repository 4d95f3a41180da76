"""Grade a claim by the agent, or else by its code and its words."""

from collections.abc import Sequence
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
from reviewgate.model.host import Comment
from reviewgate.model.member import Json
from reviewgate.model.report import Entry
from reviewgate.model.results import (
    CostLater,
    CostNow,
    Grade,
    Location,
    ReplyTarget,
)
from reviewgate.model.scales import SEVERITIES, SEVERITY_RANK, Category, Dimension, Severity, parse_severity
from reviewgate.runners.agent import Agent, AgentError, Answer
from reviewgate.workflows.agent import load_prompt, with_data
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import clip
from reviewgate.writers.views.pr_page import severity_word

_DIMENSION_OF: dict[Category, Dimension] = {
    "security": "security",
    "performance": "efficiency",
    "style": "deslop",
}
CATEGORY_OF: dict[Dimension, Category] = {
    "correctness": "correctness",
    "spec": "correctness",
    **{dimension: category for category, dimension in _DIMENSION_OF.items()},
}
_WORSE_AT_A_CONTRACT = get_args(Dimension)[:7]
_AROUND = 60
_DIFF_SIZE = 40_000
_LEAST_EVIDENCE = 6
_MOST_FAILURES = 4
"""After these, the agent is taken to be down, and the other claims are not kept waiting for it."""


def estimate(
    entries: Sequence[Entry], origins: Sequence[ReplyTarget | None], checkout: PullCheckout
) -> Grade:
    """An entry with no origin is from a check or our own review. It keeps its severity, and grounds all."""
    pairs = list(zip(entries, origins, strict=True))
    dimension, severity = min((_harm(*pair) for pair in pairs), key=lambda harm: SEVERITY_RANK[harm.severity])
    reason = ""
    if severity != "critical" and (later := _said_later(origins)):
        (dimension, severity), reason = later
    entry, origin = min(pairs, key=lambda pair: pair[1] is not None)
    if doubt := _doubt(entry, origin, checkout):
        return Grade(standing="needs-investigation", dimension=dimension, severity=severity, reason=doubt)
    if entry.member.kind == "failing_test" or not entry.place.path:
        return Grade(standing="grounded", dimension=dimension, severity=severity, certain=True)
    named = {path for path in checkout.changed if "." in path and path in entry.member.claim} | {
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
    for reply in (reply for origin in origins if origin for reply in origin.discussion):
        if harm := worst_harm(claim := read_body(reply.body).claim):
            return harm, f"Later in the thread, {reply.author} says: {claim}"
    return None


def _doubt(entry: Entry, origin: ReplyTarget | None, checkout: PullCheckout) -> str | None:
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
    if (
        origin
        and origin.outdated
        and not (place.content_checked or checkout.repo.resolve(member.commit or ""))
    ):
        return "It is outdated, and the code that it was written about is not in this clone."
    if origin and not origin.thread and place.path not in checkout.changed:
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

    def __init__(self, checkout: PullCheckout, agent: Agent, commit: str | None = None) -> None:
        self._checkout, self._agent, self._commit = checkout, agent, commit or checkout.head
        snapshot = (
            open_snapshot(checkout.repo, checkout.repo.root, commit) if commit else checkout.project.snapshot
        )
        self._tree = snapshot.tree
        self._instructions = load_prompt(checkout.project, "grade")
        self.failures: list[str] = []

    def prompt(self, entries: Sequence[Entry], discussion: Sequence[Comment]) -> str:
        checkout, place = self._checkout, entries[0].place
        claims = (
            "\n".join(filter(None, [f"At {wording.where(e)}:", clip(e.member.claim, 6000), e.advice]))
            for e in entries
        )
        paths = [f":(literal){place.path}"] if place.exists else []
        diff = checkout.repo.run("diff", *PATCH_OPTIONS, f"{checkout.base}...{self._commit}", "--", *paths)
        return with_data(
            self._instructions,
            pull_request=clip(checkout.pull.message, 4000),
            changed_files=clip("\n".join(checkout.changed), 4000),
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
