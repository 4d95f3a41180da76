"""What people, and on request a model, have ruled."""

from typing import Literal

from msgspec import Struct

from reviewgate.model.scales import Severity


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Enough of a member to know it again after the code has moved or the review was reworded."""

    fingerprint: str
    id: str
    source: str
    severity: Severity
    claim: str
    rule: str | None = None
    tool: str | None = None
    """Set when a tool's rule made the claim; None for prose."""
    path: str | None = None
    section: str | None = None
    line: int | None = None
    commit: str | None = None
    """The commit that `line` refers to."""
    quote: str | None = None
    copies: int = 1
    """How often the quote stood in the file."""


class Decision(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One recorded ruling.

    `dismiss` and `mitigate` name the members of one finding. The others name the two sides of a pair:
    `resolve` settles it, and `conflict`, `compatible` and `duplicate` say what kind of pair it is.
    """

    id: str
    action: Literal["dismiss", "mitigate", "resolve", "conflict", "compatible", "duplicate"]
    who: str
    when: str
    reason: str
    members: tuple[Mark, ...]
    keep: Literal["first", "second", "both", "neither"] | None = None
    """For `resolve`: whose advice stands."""
    fix_only: bool = False
    """For `resolve`: the sides were one finding, so a rejected side loses its fix and still counts."""
    until: str | None = None
    """The day, as YYYY-MM-DD, on which it lapses."""
    by_model: bool = False
