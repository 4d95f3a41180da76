"""Which plan is the newest, and what the next one is called."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeVar

from reviewgate.model.errors import ReviewgateError
from reviewgate.store.drops import NO_COMMIT

if TYPE_CHECKING:
    from datetime import datetime

_Key = TypeVar("_Key")
Header = tuple[int | None, str | None]
"""A plan's `sequence` and `merged_at`."""


def is_plan(path: str | PurePath) -> bool:
    return PurePath(path).name.startswith("_merged-")


def plan_header(plan: Path | bytes) -> Header:
    """Found without the cost of parsing the plan."""
    from reviewgate.decoding.text import decode_text

    try:
        text = decode_text(plan if isinstance(plan, bytes) else plan.read_bytes(), "")
    except (OSError, ReviewgateError):
        return None, None
    sequence = re.search(r"""^sequence: *['"]?(\d{1,18})""", text, re.MULTILINE)
    merged_at = re.search(r"""^merged_at: *['"]?([^'"\r\n]+)""", text, re.MULTILINE)
    return int(sequence[1]) if sequence else None, merged_at[1].strip() if merged_at else None


def newest(headers: Mapping[_Key, Header]) -> list[_Key]:
    """The plans with the highest sequence: one, unless two clones or worktrees each made the next.

    A plan whose sequence cannot be read may be the newest, so it is returned too, and reading it fails.
    """
    highest = next_sequence(headers.values()) - 1
    return [plan for plan, (sequence, _) in headers.items() if sequence in (None, highest)]


def next_sequence(headers: Iterable[Header]) -> int:
    return max((sequence or 0 for sequence, _ in headers), default=0) + 1


def plan_names(commit: str | None, moment: "datetime") -> Iterator[str]:
    """The name for this second, then those for the following ones."""
    from datetime import timedelta

    while True:
        yield f"_merged-{(commit or NO_COMMIT)[:7]}-{moment:%Y%m%dT%H%M%SZ}.yaml"
        moment += timedelta(seconds=1)
