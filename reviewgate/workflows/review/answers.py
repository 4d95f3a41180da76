"""What the agent has to answer in each step, and the limits that hold whatever it answers."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reviewgate.model.scales import Severity

Text = Annotated[str, Meta(min_length=1)]


class Intent(Struct, frozen=True, kw_only=True):
    goal: str
    clarity: Literal["clear", "ambiguous", "missing"]
    files: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()


class _Claim(Struct, frozen=True, kw_only=True):
    file: Text
    line: Annotated[int, Meta(ge=0, le=10**9)]
    quote: str
    claim: Text
    fix: str


class StateBug(_Claim, frozen=True, kw_only=True):
    variable: Text
    path: Text
    invariant: Text

    def evidence(self) -> str:
        return f"variable {self.variable}; path: {self.path.rstrip('.')}; invariant: {self.invariant}"


class Breach(_Claim, frozen=True, kw_only=True):
    rule: Text
    rule_file: Text

    def evidence(self) -> str:
        return f'{self.rule_file} says "{self.rule}"'


class Regression(_Claim, frozen=True, kw_only=True):
    history: Text
    commit: str | None = None
    comment: str | None = None

    def evidence(self) -> str:
        cited = ", ".join(filter(None, [self.commit, self.comment]))
        return f"{self.history} ({cited})" if cited else self.history


Claim = StateBug | Breach | Regression


class StateBugs(Struct, frozen=True):
    findings: tuple[StateBug, ...]


class Breaches(Struct, frozen=True):
    findings: tuple[Breach, ...]


class Regressions(Struct, frozen=True):
    findings: tuple[Regression, ...]


Doubt = Literal["irrelevant", "untraceable", "unread-definition", "parent-owns-cleanup", "only-removes-fix"]
Discard = Literal["linter", "nit", "style", "wish", "silenced"]


class Verification(Struct, frozen=True, kw_only=True):
    reason: Text
    confidence: Annotated[float, Meta(ge=0, le=100)]
    doubts: tuple[Doubt, ...] = ()
    discard: Discard | None = None


CAP, IMPORTANT, LIKELY, CERTAIN_ENOUGH = 50, 65, 75, 90
NO_INTENT_PENALTY = 15

_DOUBTS: dict[Doubt, str] = {
    "irrelevant": "it is irrelevant to the intent",
    "untraceable": "it cannot be traced in the code",
    "unread-definition": "it depends on a definition that nobody read",
    "parent-owns-cleanup": "a parent object owns the clean-up",
    "only-removes-fix": "it rests only on the removal of an earlier fix",
}
_DISCARDS: dict[Discard, str] = {
    "linter": "a linter or compiler reports it",
    "nit": "it is a nit",
    "style": "it is about style",
    "wish": "no rule demands these tests or docs",
    "silenced": "an ignore comment silences the line",
}
SILENCED = f"discarded: {_DISCARDS['silenced']}"
_COMMENT = r"(#|//|/\*|--)\s*"
_IGNORE = (
    r"noqa|nosec|nosemgrep|nolint|NOLINT|NOSONAR|(type|pyright|reviewgate): ?ignore|pylint: ?disable"
    r"|eslint-disable-line|rubocop:disable|ignore:"
)
_IGNORE_NEXT = r"eslint-disable-next-line|@ts-(ignore|expect-error)|NOLINTNEXTLINE|nosemgrep|ignore:"


class Score(Struct, frozen=True):
    confidence: float
    remarks: tuple[str, ...]
    """Why it is lower than the verifier said."""
    discarded: str | None
    uncertain: bool


def severity_of(confidence: float) -> Severity:
    return "critical" if confidence >= CERTAIN_ENOUGH else "high" if confidence >= IMPORTANT else "medium"


def score(
    verification: Verification, *, faults: Sequence[str], silenced: bool, corroborated: bool, no_intent: bool
) -> Score:
    """Apply the caps. `faults` were found by code, and `corroborated` means history and a comment agree."""
    doubts = {doubt for doubt in verification.doubts if not (corroborated and doubt == "only-removes-fix")}
    caps = [*faults, *(_DOUBTS[doubt] for doubt in sorted(doubts))]
    confidence = verification.confidence
    if corroborated and confidence >= CAP:
        confidence = max(confidence, CERTAIN_ENOUGH)
    remarks = []
    if caps:
        confidence = min(confidence, CAP)
        remarks.append(f"Capped at {CAP}: {'; '.join(caps)}.")
    if no_intent:
        confidence = max(confidence - NO_INTENT_PENALTY, 0)
    discard = "silenced" if silenced else verification.discard
    discarded = f"discarded: {_DISCARDS[discard]}" if discard else None
    return Score(confidence, tuple(remarks), discarded, "only-removes-fix" in doubts and not discarded)


def is_silenced(line: str, line_above: str) -> bool:
    return bool(
        re.search(rf"{_COMMENT}({_IGNORE})", line[:2000])
        or re.match(rf"\s*{_COMMENT}({_IGNORE_NEXT})", line_above[:2000])
    )
