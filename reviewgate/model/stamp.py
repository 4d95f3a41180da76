"""What can be told of a drop or plan without parsing it. The hook needs this before it loads a library."""

from typing import NamedTuple


class Stamp(NamedTuple):
    branch: str
    """The name of its folder."""
    written: int | None
    """In seconds since 1970. None for a committed file, whose age on disk says nothing."""
    commits: tuple[str, ...]
    """Those that it says were reviewed, perhaps abbreviated."""
    seen: tuple[str, ...]
    """The commits in which `capture` kept the uncommitted code that was reviewed."""
    text: str
    is_plan: bool = False
