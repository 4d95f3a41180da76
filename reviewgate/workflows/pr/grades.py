"""What a grade is, and how a severity follows from it."""

from typing import Literal, get_args

from msgspec import Struct

from reviewgate.model.scales import Category, Severity

Dimension = Literal[
    "correctness",
    "security",
    "encapsulation",
    "spec",
    "nih",
    "efficiency",
    "telemetry",
    "complexity",
    "deslop",
    "assertions",
]
Level = Literal["low", "medium", "high", "blocker"]
Location = Literal["class", "module", "cross-module", "contract"]
CostNow = Literal["contained", "moderate", "sprawling"]
CostLater = Literal["contained", "spreading", "structural"]
Standing = Literal["grounded", "needs-investigation", "wrong", "too-large"]

LEVELS: tuple[Level, ...] = get_args(Level)
LEVEL_OF: dict[Severity, Level] = {
    "critical": "blocker",
    "high": "high",
    "medium": "medium",
    "low": "low",
    "info": "low",
}
CATEGORY_OF: dict[Dimension, Category] = {
    "correctness": "correctness",
    "spec": "correctness",
    "security": "security",
    "efficiency": "performance",
    "deslop": "style",
}
_WORSE_AT_A_CONTRACT = get_args(Dimension)[:7]


class Grade(Struct, frozen=True, kw_only=True):
    standing: Standing
    dimension: Dimension
    level: Level
    location: Location | None = None
    cost_now: CostNow | None = None
    cost_later: CostLater | None = None
    reason: str = ""
    recommendation: str = ""
    reply: str = ""
    """The draft for a claim that is rejected."""
    certain: bool = False
    by_agent: bool = False

    @property
    def rejected(self) -> bool:
        return self.standing in ("wrong", "too-large")


def level_of(base: Level, dimension: Dimension, location: Location, cost_later: CostLater) -> Level:
    """One step up at a contract, and one if waiting makes it structural."""
    steps = (location == "contract" and dimension in _WORSE_AT_A_CONTRACT) + (cost_later == "structural")
    return LEVELS[min(LEVELS.index(base) + steps, len(LEVELS) - 1)]
