"""Grade each claim: by the agent, or else by whether its code is there and by its words."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.markdown.body import read_body
from reviewgate.decoding.text import decode
from reviewgate.engine.verify.text import squash
from reviewgate.git.diff import PATCH_OPTIONS
from reviewgate.matching.severity import (
    LEVEL_OF,
    LEVELS,
    CostLater,
    CostNow,
    Dimension,
    Grade,
    Harm,
    Level,
    Location,
    harm_of,
    level_of,
    presumed_harm,
    worst_harm,
)
from reviewgate.model.host import Comment
from reviewgate.model.report import Entry
from reviewgate.model.scales import Category, parse_severity
from reviewgate.runners.agent import Agent, AgentError
from reviewgate.workflows.agent import load_prompt, with_data
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.pr.claims import ReplyTarget
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import clip

_DIMENSION_OF: dict[Category, Dimension] = {
    "security": "security",
    "performance": "efficiency",
    "style": "deslop",
}


def estimate(entries: Sequence[Entry], origins: Sequence[ReplyTarget | None], stage: PullCheckout) -> Grade:
    """An entry with no origin is from a check or our own review. It keeps its severity, and grounds all."""
    pairs = list(zip(entries, origins, strict=True))
    dimension, level = max((_harm(*pair) for pair in pairs), key=lambda harm: LEVELS.index(harm[1]))
    reason = ""
    if level != "blocker" and (later := _said_later(origins)):
        (dimension, level), reason = later
    entry, origin = min(pairs, key=lambda pair: pair[1] is not None)
    if doubt := _doubt(entry, origin, stage):
        return Grade(standing="needs-investigation", dimension=dimension, level=level, reason=doubt)
    if entry.member.kind == "failing_test" or not entry.place.path:
        return Grade(standing="grounded", dimension=dimension, level=level, certain=True)
    named = {path for path in stage.changed if "." in path and path in entry.member.claim} | {
        entry.place.path
    }
    alone = len(named) == 1 or any(each.member.edits for each in entries)
    return Grade(
        standing="grounded",
        dimension=dimension,
        level=level,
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
        return topic, LEVEL_OF[entry.severity]
    is_approval = origin.review_state == "APPROVED"
    harm = harm_of(member.claim) or (None if is_approval else presumed_harm(member.claim))
    if harm and harm[1] == "blocker":
        return harm
    if member.hinted_category == "security":
        harm = "security", "high"
    dimension, level = harm or (topic, "low" if is_approval else "medium")
    if parse_severity(member.severity_word or "") or member.severity in ("low", "info"):
        level = min(level, LEVEL_OF[member.severity], key=LEVELS.index)
    return dimension, level


def _said_later(origins: Sequence[ReplyTarget | None]) -> tuple[Harm, str] | None:
    """A thread that opens with a question may come to an exploit or lost data."""
    for voice in (voice for origin in origins if origin for voice in origin.discussion):
        if harm := worst_harm(claim := read_body(voice.body).claim):
            return harm, f"Later in the thread, {voice.author} says: {claim}"
    return None


def _doubt(entry: Entry, origin: ReplyTarget | None, stage: PullCheckout) -> str | None:
    """Why the code does not bear the claim out."""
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


_AROUND = 60
_DIFF_SIZE = 40_000
_LEAST_EVIDENCE = 6
_MOST_FAILURES = 4
"""After these, the agent is taken to be down, and the other claims are not kept waiting for it."""


class Grading(Struct, frozen=True, kw_only=True):
    """The agent's answer. The prompt explains each field."""

    reason: str
    verdict: Literal["grounded", "needs-investigation", "wrong"]
    dimension: Dimension
    base: Level
    location: Location
    fix_cost_now: CostNow
    fix_cost_later: CostLater
    confidence: Literal["certain", "speculating"] = "speculating"
    evidence: str = ""
    evidence_file: str = ""
    recommendation: str = ""
    reply: str = ""


class Grader:
    """Only `ask` may run on a worker thread."""

    def __init__(self, stage: PullCheckout, agent: Agent) -> None:
        self._stage, self._agent = stage, agent
        self._instructions = load_prompt(stage.project, "grade")
        self.failures: list[str] = []

    def prompt(self, entries: Sequence[Entry], discussion: Sequence[Comment]) -> str:
        stage, place = self._stage, entries[0].place
        claims = (
            "\n".join(filter(None, [f"At {wording.where(e)}:", clip(e.member.claim, 6000), e.advice]))
            for e in entries
        )
        paths = [f":(literal){place.path}"] if place.exists else []
        diff = stage.repo.run("diff", *PATCH_OPTIONS, f"{stage.base}...{stage.head}", "--", *paths)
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
            return self._agent.ask(prompt, Grading, context=self._stage.head)
        except AgentError as error:
            self.failures.append(str(error))
            return None

    def grade(self, answer: Grading, entry: Entry, estimated: Grade) -> Grade:
        """The agent says what it saw. The severity, and whether that is enough to reject, follow here."""
        level = level_of(answer.base, answer.dimension, answer.location, answer.fix_cost_later)
        grade = Grade(
            standing=answer.verdict,
            dimension=answer.dimension,
            level=level,
            location=answer.location,
            cost_now=answer.fix_cost_now,
            cost_later=answer.fix_cost_later,
            reason=answer.reason,
            recommendation=answer.recommendation,
            certain=answer.confidence == "certain",
            by_agent=True,
        )
        if answer.verdict == "wrong":
            is_quoted = self._is_in_the_code(answer.evidence, answer.evidence_file or entry.place.path or "")
            if is_quoted and grade.certain:
                return replace(grade, reply=answer.reply.strip() or answer.reason)
            but = "is not certain" if is_quoted else "quotes no code that shows it"
            reason = f"The agent thinks it wrong, but {but}: {answer.reason}"
            level = estimated.level
            return replace(grade, standing="needs-investigation", level=level, reason=reason, certain=False)
        if answer.verdict == "grounded" and answer.fix_cost_now == "sprawling" and level != "blocker":
            reply = answer.reply.strip() or f"{answer.reason} The fix is too large for this pull request."
            return replace(grade, standing="too-large", reply=reply)
        return grade

    def _code(self, entry: Entry) -> str:
        place = entry.place
        content = self._stage.project.snapshot.tree.read(place.path) if place.path and place.exists else None
        lines = decode(content or b"").text.split("\n")
        first = max((place.line_start or 1) - _AROUND, 1)
        last = min(place.line_end or 200, first + 400) + _AROUND
        rows = (f"{n:>5} {line[:400]}" for n, line in enumerate(lines[first - 1 : last], first))
        return f"File: {place.path}\n" + "\n".join(rows) if content else ""

    def _is_in_the_code(self, quote: str, path: str) -> bool:
        tree = self._stage.project.snapshot.tree
        content = tree.read(found) if path and (found := tree.locate(path)) else None
        wanted = squash(quote.strip().strip("`"))
        code = squash(decode(content or b"").text)
        return len(wanted) >= _LEAST_EVIDENCE and wanted in code
