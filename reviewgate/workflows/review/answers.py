"""What the agent has to answer in each step. The prompts explain the fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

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
