"""Grading by the agent, one finding to a prompt, so that no comment has a say in another's grade."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.adapters.github.body import read_body
from reviewgate.engine.verify.text import squash
from reviewgate.model.report import Entry
from reviewgate.services.agent import Agent, AgentError
from reviewgate.services.patches import PATCH_OPTIONS
from reviewgate.workflows.pr.grades import CostLater, CostNow, Dimension, Grade, Level, Location, level_of
from reviewgate.workflows.pr.identity import Voice
from reviewgate.workflows.pr.stage import Stage
from reviewgate.workflows.prompts import load_prompt, with_data
from reviewgate.writers import wording
from reviewgate.writers.escape import clip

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

    def __init__(self, stage: Stage, agent: Agent) -> None:
        self._stage, self._agent = stage, agent
        self._instructions = load_prompt(stage.project, "grade")
        self.failures: list[str] = []

    def prompt(self, entries: Sequence[Entry], discussion: Sequence[Voice]) -> str:
        stage, place = self._stage, entries[0].place
        claims = (
            "\n".join(filter(None, [f"At {wording.where(e)}:", clip(e.member.claim, 6000), e.advice]))
            for e in entries
        )
        paths = [f":(literal){place.path}"] if place.exists else []
        diff = stage.repo.run("diff", *PATCH_OPTIONS, f"{stage.base}...{stage.head}", "--", *paths)
        return with_data(
            self._instructions,
            pull_request=clip(f"{stage.pull.title or ''}\n\n{stage.pull.body or ''}".strip(), 4000),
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
        lines = (content or b"").decode("utf-8", "replace").split("\n")
        first = max((place.line_start or 1) - _AROUND, 1)
        last = min(place.line_end or 200, first + 400) + _AROUND
        rows = (f"{n:>5} {line[:400]}" for n, line in enumerate(lines[first - 1 : last], first))
        return f"File: {place.path}\n" + "\n".join(rows) if content else ""

    def _is_in_the_code(self, quote: str, path: str) -> bool:
        tree = self._stage.project.snapshot.tree
        content = tree.read(found) if path and (found := tree.locate(path)) else None
        wanted = squash(quote.strip().strip("`"))
        code = squash((content or b"").decode("utf-8", "replace"))
        return len(wanted) >= _LEAST_EVIDENCE and wanted in code
