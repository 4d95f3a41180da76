"""Ask the agent for the intent, for its three reviews, and for the verification of a claim."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from reviewgate.adapters.fields import malformed
from reviewgate.model.member import Json
from reviewgate.runners.agent import Agent, AgentError, Step
from reviewgate.runners.process import in_parallel
from reviewgate.workflows.agent import with_data
from reviewgate.workflows.review.answers import (
    Breaches,
    Claim,
    Intent,
    Regressions,
    StateBugs,
    Verification,
)
from reviewgate.workflows.review.parts import Part
from reviewgate.workflows.review.regression import FileHistories

REVIEWERS: tuple[Step, ...] = ("state-bug", "compliance", "regression")
PROMPTS = ("intent", *REVIEWERS, "verify")
WORKERS = 6

_SCHEMAS: dict[str, type[StateBugs | Breaches | Regressions]] = {
    "state-bug": StateBugs,
    "compliance": Breaches,
    "regression": Regressions,
}


class Candidate(Struct, frozen=True):
    """A reviewer's claim, before verification."""

    type: str
    claim: Claim


class AgentReviewers:
    """Asks the agent, on worker threads. A failed step is recorded in `failures`, by reviewer."""

    def __init__(self, agent: Agent, prompts: Mapping[str, str], parts: Sequence[Part], state: str) -> None:
        self._agent, self._prompts, self._parts, self._state = agent, prompts, parts, state
        self._briefing: dict[str, str] = {}
        self._histories: FileHistories | None = None
        self.failures: dict[str, list[str]] = {}
        self.unread: dict[str, list[Json]] = {}
        """A malformed result for each finding that could not be read, by reviewer."""

    def infer_intent(self, message: str, paths: Sequence[str]) -> Intent:
        """Ask what the change is for, which its first part is enough to tell. Raises `AgentError`."""
        prompt = with_data(
            self._prompts["intent"], message=message, files="\n".join(paths), diff=self._parts[0].text
        )
        return self._agent.ask(prompt, Intent, step="intent", context=self._state)

    def brief(self, intent: Intent, rules: Mapping[str, str], tests: str, histories: FileHistories) -> None:
        constraints = "".join(f"\nConstraint: {each}" for each in intent.constraints)
        self._histories = histories
        self._briefing = {
            "intent": f"({intent.clarity}) {intent.goal}{constraints}",
            "rules": "\n\n".join(f"Rule file: {name}\n{text}" for name, text in rules.items()),
            "tests": tests,
        }

    def tasks(self, name: Step) -> list[Callable[[], list[Candidate]]]:
        """Return one reviewer's work, as a task for each part of the change."""
        return [partial(self._review, name, part) for part in self._parts]

    def verify(
        self, candidates: Sequence[Candidate], views: Sequence[Mapping[str, str]]
    ) -> list[Verification | None]:
        """Verify each candidate by itself, beside the code that it cites. A failure gives None."""
        return in_parallel(
            [partial(self._verify, *each) for each in zip(candidates, views, strict=True)], WORKERS
        )

    def _review(self, name: Step, part: Part) -> list[Candidate]:
        prompt = with_data(self._prompts[name], **self._data(name, part))
        try:
            answer: StateBugs | Breaches | Regressions = self._agent.ask(
                prompt, _SCHEMAS[name], step=name, context=self._state
            )
        except AgentError as error:
            which = f" of the part with {part.paths[0]}" if len(self._parts) > 1 else ""
            self.failures.setdefault(name, []).append(f"No review{which}: {error}")
            return []
        if answer.refusal:
            self.failures.setdefault(name, []).append(f"The agent says: {answer.refusal}. Run it again.")
        for entry in answer.unread:
            cause = f"a finding names no file or says nothing: {str(entry)[:200]}"
            self.unread.setdefault(name, []).append(malformed(entry, "the answer", cause, "Run it again."))
        claims: Sequence[Claim] = answer.findings
        return [Candidate(name, claim) for claim in dict.fromkeys(claims)]

    def _verify(self, candidate: Candidate, view: Mapping[str, str]) -> Verification | None:
        claim = candidate.claim
        finding: Json = {
            "Type": candidate.type,
            "Place": f"{claim.file}:{claim.line}",
            "Quote": claim.quote,
            "Claim": claim.claim,
            "Evidence": claim.evidence(),
        }
        text = "\n".join(f"{label}: {value}" for label, value in finding.items())
        data = self._data(candidate.type, Part((claim.file,), "")) | dict(view)
        prompt = with_data(self._prompts["verify"], **data, finding=text)
        try:
            return self._agent.ask(prompt, Verification, step="verify", context=self._state)
        except AgentError as error:
            self.failures.setdefault(candidate.type, []).append(f"A finding was not verified: {error}")
            return None

    def _data(self, name: str, part: Part) -> dict[str, str]:
        data = {**self._briefing, "diff": part.text}
        if name == "regression" and self._histories:
            data["history"] = self._histories.describe(part.paths)
            data["comments"] = self._histories.describe_comments(part.paths)
        return data
