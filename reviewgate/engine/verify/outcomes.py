"""The placements that verifying can end in."""

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.engine.surroundings import surroundings
from reviewgate.engine.verify.text import Text, is_notebook
from reviewgate.engine.verify.trail import Clue
from reviewgate.model.evidence import Absence
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement, Status
from reviewgate.model.snapshot import History

UNCOMMITTED = "the code is only in uncommitted changes: commit it, or pass --against worktree"


class Lost(Struct, frozen=True, eq=False):
    """Code that is not in its file, and may have moved to another."""

    otherwise: Placement
    history: History | None
    clues: list[Clue] = []
    """Empty where no known version holds the code, so that only the quote can be sought."""
    margins: tuple[int, int] = (0, 0)
    """How many lines the finding starts after the code's first, and ends after its last."""
    deleted: Placement | None = None
    """The outcome if no file gained anything like it. It is set where nothing took the code's place."""


def verified(
    member: Member, path: str, text: Text, first: int, last: int, checked: bool, reason: str | None = None
) -> Placement:
    if is_notebook(path):
        return in_notebook(
            member, path, text.excerpt(first, last)[0] if 0 < first <= last <= len(text.lines) else None
        )
    size = len(text.lines)
    if not 0 < first <= last <= size:
        first = max(1, min(first, size))
        last = max(first, min(last, size))
    code, occurrence, copies = text.excerpt(first, last)
    return Placement(
        status="verified",
        path=path,
        exists=True,
        line_start=first,
        line_end=last,
        drift=first - member.line_start if member.line_start else None,
        code=code,
        occurrence=occurrence,
        copies=copies,
        around=surroundings(text.joined, text.starts[first - 1], text.starts[min(last, size)]),
        content_checked=checked,
        reason=reason,
    )


def in_notebook(member: Member, path: str, code: str | None = None) -> Placement:
    """Reviewers number a notebook's lines by cell, through all cells or as JSON, so no line is certain."""
    place = as_cited("unanchored", member, path, True, "it is in a notebook, whose lines are not checked")
    return replace(place, converted=True, code=code, content_checked=code is not None)


def as_cited(
    status: Status,
    member: Member,
    path: str | None,
    exists: bool,
    reason: str,
    absence: Absence | None = None,
) -> Placement:
    return Placement(
        status=status,
        path=path,
        exists=exists,
        line_start=member.line_start,
        line_end=member.line_end,
        reason=reason,
        absence=absence,
        uncommitted=reason is UNCOMMITTED,
    )
