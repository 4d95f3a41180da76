"""Where a member's code is now."""

from typing import Literal, NamedTuple

from msgspec import Struct

from reviewgate.model.evidence import Absence, CodeEdited, CodeNeverThere

Status = Literal["verified", "unanchored", "stale"]


class Root(NamedTuple):
    """Where a report's paths start."""

    prefix: str
    """What the report puts before them, such as a container's mount point. Empty, or it ends in a slash."""
    folder: str
    """The folder of the repository that this stands for. Empty for the top."""


TOP = Root("", "")


class Excerpt(NamedTuple):
    line: int
    code: str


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
    around: str | None = None
    """A digest of the code before it and after it. None unless it is verified at a line."""
    content_checked: bool = False
    """False for "place checked, content not"."""
    reason: str | None = None
    """Why it is stale or unanchored, or how it was relocated."""
    absence: Absence | None = None
    """What shows that its code is not there. A stale placement always has this."""
    renamed_from: str | None = None
    """The file's name when it was reviewed, if that was another."""
    moved_from: str | None = None
    """The file that held its code when it was reviewed, if the code has left that file."""
    removed_at: int | None = None
    """It quotes code that the reviewed change removed, and this line of the reviewed file is at the gap."""
    meant: Excerpt | None = None
    """For a quote that the reviewed file did not hold, the code there that is much like it."""
    whole_file: bool = False
    """Its rule concerns the whole file, wherever its tool pins it."""
    unrepeated: bool = False
    """A later review is silent on it, which alone is no evidence."""
    uncommitted: bool = False
    """Unanchored because its code is only in uncommitted changes."""
    converted: bool = False
    """The reviewer saw a notebook's cells or a filter's output, whose lines are not numbered as git's are."""
    root: Root | None = TOP
    """The root under which its path was read. None if the file is in doubt."""
    rivals: tuple["Placement", ...] = ()
    """Its placements under the other roots that fit the report's paths equally well."""
    redacted: bool = False
    """Unanchored only because the tool masked its snippet. Lines and code are those of a verified one."""

    @property
    def located(self) -> bool:
        """Whether its lines are known to be these."""
        return self.status == "verified" or self.redacted

    @property
    def edited(self) -> bool:
        """Whether its lines were rewritten, which is no proof of a fix."""
        return isinstance(self.absence, CodeEdited)

    @property
    def never_there(self) -> bool:
        """Whether history shows that the reviewed commit did not hold the code either."""
        return isinstance(self.absence, CodeNeverThere)
