"""What people, and on request a model, have ruled."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.model.scales import Severity

PAIR_ACTIONS = ("resolve", "conflict", "compatible", "duplicate")


class FindingRef(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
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
    around: str | None = None
    """The placement's `around`, which knows the code again where history is missing."""
    fix_only: bool = False
    """For a side of `resolve`: it is critical or high, so if rejected it loses its fix and still counts."""
    report: str | None = None
    """For `fixed`: a digest of what the member said, and of the review that said it."""
    reviewed_at: str | None = None
    """For `fixed`: the time that the review states."""
    edited: bool = False
    """For `fixed`: the code that the member quotes had been changed or deleted."""

    def as_side(self, severity: Severity) -> "FindingRef":
        """As a side of `resolve`. A rejection covers the whole finding, whose severity this is."""
        return replace(self, severity=severity, fix_only=severity in ("critical", "high"))


class Decision(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One recorded ruling.

    `dismiss`, `fixed` and `mitigate` name the members of one finding. The others name the sides of a pair:
    `resolve` settles it, and `conflict`, `compatible` and `duplicate` say what kind of pair it is.
    `undo` names no member. It takes back the decision in `undoes`.
    """

    id: str
    action: Literal["dismiss", "fixed", "mitigate", "resolve", "conflict", "compatible", "duplicate", "undo"]
    who: str
    when: str
    reason: str
    members: tuple[FindingRef, ...] = ()
    keep: Literal["first", "second", "both", "neither"] | None = None
    """For `resolve`: whose advice stands."""
    fix_only: bool = False
    """For `resolve`: whichever side is rejected loses only its fix, and still counts."""
    until: str | None = None
    """The day, as YYYY-MM-DD, on which it lapses."""
    by_model: bool = False
    undoes: str | None = None

    @property
    def is_on_pair(self) -> bool:
        """Whether it rules on two sides. An input may carry no other kind of decision."""
        return self.action in PAIR_ACTIONS and len(self.members) == 2

    @property
    def rejected(self) -> tuple[FindingRef, ...]:
        """For `resolve`: the sides whose advice does not stand."""
        sides = {"first": self.members[1:], "second": self.members[:1], "neither": self.members}
        return sides.get(self.keep or "", ())


def undone(decisions: Iterable[Decision]) -> dict[str, Decision]:
    """Map the id of each decision that was taken back to its `undo`."""
    return {each.undoes: each for each in decisions if each.action == "undo" and each.undoes}
