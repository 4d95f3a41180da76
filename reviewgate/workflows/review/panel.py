"""The agent's three reviewers, and the verification of what they find."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from reviewgate.model.member import Json
from reviewgate.services.agent import Agent, AgentError
from reviewgate.services.process import in_parallel
from reviewgate.workflows.prompts import with_data
from reviewgate.workflows.review.answers import (
    Breaches,
    Claim,
    Intent,
    Regressions,
    StateBugs,
    Verification,
)
from reviewgate.workflows.review.parts import Part
from reviewgate.workflows.review.regression import Past

REVIEWERS = ("state-bug", "compliance", "regression")
PROMPTS = ("intent", *REVIEWERS, "verify")
PART_SIZE = 60_000
"""Characters of diff in one prompt."""
WORKERS = 6

_SCHEMAS: dict[str, type[StateBugs | Breaches | Regressions]] = {
    "state-bug": StateBugs,
    "compliance": Breaches,
    "regression": Regressions,
}


class Lead(Struct, frozen=True):
    """A reviewer's claim, before verification."""

    type: str
    claim: Claim
    part: Part


class Panel:
    """Its methods run on worker threads. A failed step is recorded in `failures`, by reviewer."""

    def __init__(self, agent: Agent, prompts: Mapping[str, str], parts: Sequence[Part], state: str) -> None:
        self._agent, self._prompts, self._parts, self._state = agent, prompts, parts, state
        self._briefing: dict[str, str] = {}
        self._past: Past | None = None
        self.failures: dict[str, list[str]] = {}

    def infer_intent(self, message: str, paths: Sequence[str]) -> Intent:
        """Raises `AgentError`. The first part of a long change is enough to tell what it is for."""
        prompt = with_data(
            self._prompts["intent"], message=message, files="\n".join(paths), diff=self._parts[0].text
        )
        return self._agent.ask(prompt, Intent, context=self._state)

    def brief(self, intent: Intent, rules: Mapping[str, str], tests: str, past: Past) -> None:
        constraints = "".join(f"\nConstraint: {each}" for each in intent.constraints)
        self._past = past
        self._briefing = {
            "intent": f"({intent.clarity}) {intent.goal}{constraints}",
            "rules": "\n\n".join(f"Rule file: {name}\n{text}" for name, text in rules.items()),
            "tests": tests,
        }

    def tasks(self, name: str) -> list[Callable[[], list[Lead]]]:
        """One reviewer's work: a task for each part of the change."""
        return [partial(self._review, name, part) for part in self._parts]

    def verify(self, leads: Sequence[Lead], code: Sequence[str]) -> list[Verification | None]:
        """Each lead by itself, beside the code that it points at. None where the agent failed."""
        return in_parallel([partial(self._verify, *each) for each in zip(leads, code, strict=True)], WORKERS)

    def _review(self, name: str, part: Part) -> list[Lead]:
        prompt = with_data(self._prompts[name], **self._data(name, part))
        try:
            answer: StateBugs | Breaches | Regressions = self._agent.ask(
                prompt, _SCHEMAS[name], context=self._state
            )
        except AgentError as error:
            which = f" of the part with {part.paths[0]}" if len(self._parts) > 1 else ""
            self.failures.setdefault(name, []).append(f"No review{which}: {error}")
            return []
        claims: Sequence[Claim] = answer.findings
        return [Lead(name, claim, part) for claim in dict.fromkeys(claims)]

    def _verify(self, lead: Lead, code: str) -> Verification | None:
        claim = lead.claim
        finding: Json = {
            "Type": lead.type,
            "Place": f"{claim.file}:{claim.line}",
            "Quote": claim.quote,
            "Claim": claim.claim,
            "Evidence": claim.evidence(),
        }
        text = "\n".join(f"{label}: {value}" for label, value in finding.items())
        prompt = with_data(
            self._prompts["verify"], **self._data(lead.type, lead.part), code=code, finding=text
        )
        try:
            return self._agent.ask(prompt, Verification, context=self._state)
        except AgentError as error:
            self.failures.setdefault(lead.type, []).append(f"A finding was not verified: {error}")
            return None

    def _data(self, name: str, part: Part) -> dict[str, str]:
        data = {**self._briefing, "diff": part.text}
        if name == "regression" and self._past:
            data["history"] = self._past.describe(part.paths)
            data["comments"] = self._past.describe_comments(part.paths)
        return data
