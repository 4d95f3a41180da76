"""Where a member's code is now."""

from typing import Literal

from msgspec import Struct

Status = Literal["verified", "unanchored", "stale"]


class Placement(Struct, frozen=True, kw_only=True, gc=False):
    """The outcome of verifying one member against a snapshot."""

    status: Status
    path: str | None = None
    """Relative to the repository root where it could be matched, else as the input gave it."""
    exists: bool = False
    """`path` is a file of the snapshot."""
    line_start: int | None = None
    line_end: int | None = None
    """The lines now if verified, else as cited."""
    drift: int | None = None
    """New line minus cited line, for a verified member with lines."""
    code: str | None = None
    """The first lines, 12 at most, that it points at now. None unless it is verified at a line."""
    occurrence: int = 0
    """How often the same code, whitespace aside, stands earlier in the file."""
    copies: int = 1
    """How often it stands in the file in all."""
    content_checked: bool = False
    """False for "place checked, content not"."""
    reason: str | None = None
    """Why it is stale or unanchored, or how it was relocated."""
    edited: bool = False
    """Stale because its lines were rewritten, which is no proof of a fix."""
    never_there: bool = False
    """Stale, and history shows that the reviewed commit did not hold the code either."""
    redacted: bool = False
    """Unanchored only because the tool masked its snippet. Lines and code are those of a verified one."""

    @property
    def located(self) -> bool:
        """Whether its lines are known to be these."""
        return self.status == "verified" or self.redacted
