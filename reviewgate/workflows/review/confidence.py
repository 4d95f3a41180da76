"""The caps, discards and penalty that hold whatever the model answers."""

import re
from collections.abc import Sequence

from msgspec import Struct

from reviewgate.model.scales import Severity
from reviewgate.workflows.review.answers import Discard, Doubt, Verification

CAP, IMPORTANT, LIKELY, CERTAIN_ENOUGH = 50, 65, 75, 90
NO_INTENT_PENALTY = 15
UNCERTAIN = "uncertain"
"""The key, in a result's `extra`, of a finding that rests only on the removal of a fix."""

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
    """`faults` are the reasons for the cap that code found. `corroborated`: history and a comment agree."""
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
