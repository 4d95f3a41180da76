"""Gather every claim on a pull request, grade it against the code, and answer it.

This file holds only what the user asked and how `pr` asks back, so that importing it is cheap.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

Stake = Literal["blocker", "high", "medium+", "all"]


class Request(Struct, frozen=True, kw_only=True):
    """Each field means what the flag of the same name does."""

    pull: str | None = None
    report: str | None = None
    agent: str | None = None
    no_cache: bool = False
    no_review: bool = False
    tests: bool | None = None
    """None runs them only for one's own pull request."""
    full: bool = False
    post: bool = False
    auto: bool = False
    stake: Stake | None = None
    safe: bool = False
    comment: bool = False

    @property
    def fixes(self) -> bool:
        return self.auto or (self.safe and not self.post)

    @property
    def replies(self) -> bool:
        return self.post or self.fixes


class Dialog(Protocol):
    """The questions of `--safe`. No answer means no."""

    def show(self, lines: Sequence[str]) -> None: ...

    def confirm(self, question: str) -> bool: ...

    def ask(self, question: str) -> str | None:
        """Return one line, or None at the end of the input."""
