"""Find the latest plan, select what it carries forward, and name the next one."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path, PurePath
from typing import TypeVar

from reviewgate.decoding.text import decode_text
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import parse_moment
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.record import Record
from reviewgate.store.drops import DROPS, NO_COMMIT

_Key = TypeVar("_Key")


def carry_forward(record: Record, fresh: Collection[str], *, merging: bool) -> Record:
    """Select the part of a plan that later runs read. `fresh` names the inputs that are read again anyway."""
    runs, placements = [], []
    for run, placed in zip(record.runs, record.sightings or (), strict=True):
        facts = facts_of(run)
        is_fresh = facts.get("input") in fresh
        if facts.get("carried") == "no" or (facts.get("carried") == "until_merge" and (merging or is_fresh)):
            continue
        # A tool that named no commit saw the code of that merge, so its lines are followed from there.
        if "merged_from_head" in facts and not is_fresh:
            facts["commit"] = facts["merged_from_head"]
        runs.append(run)
        placements.append(placed)
    unread = tuple(p for p in record.problems if not (merging or p.input in fresh or DROPS in p.input))
    return Record(runs=runs, problems=unread, rulings=record.rulings, sightings=placements)


def is_plan(path: str | PurePath) -> bool:
    return PurePath(path).name.startswith("_merged-")


def plan_sequence(plan: Path | bytes) -> int | None:
    """Return a plan's `sequence`, without the cost of parsing the plan."""
    try:
        text = decode_text(plan if isinstance(plan, bytes) else plan.read_bytes(), "")
    except (OSError, ReviewgateError):
        return None
    sequence = re.search(r"""^sequence: *['"]?(\d{1,18})""", text, re.MULTILINE)
    return int(sequence[1]) if sequence else None


def merged_moment(text: str) -> int | None:
    """Return a plan's `merged_at`, in seconds since 1970."""
    found = re.search(r"""^merged_at: *['"]?([^'"\r\n]+)""", text, re.MULTILINE)
    moment = parse_moment(found[1].strip() if found else None)
    return int(moment.timestamp()) if moment else None


def replaced_by(text: str) -> list[str]:
    """Return a plan's `replaces`, which lists the other branches' plans that it took in, as `branch/name`."""
    found = re.search(r"^replaces:\s*\n((?: *- .*\n)+)", text, re.MULTILINE)
    return [row.strip()[2:].strip("'\"") for row in found[1].splitlines()] if found else []


def newest(sequences: Mapping[_Key, int | None]) -> list[_Key]:
    """The plans with the highest sequence: one, unless two clones or worktrees each made the next.

    A plan whose sequence cannot be read may be the newest, so it is returned too, and reading it fails.
    """
    highest = next_sequence(sequences.values()) - 1
    return [plan for plan, sequence in sequences.items() if sequence in (None, highest)]


def next_sequence(sequences: Iterable[int | None]) -> int:
    return max((sequence or 0 for sequence in sequences), default=0) + 1


def plan_names(commit: str | None, moment: datetime) -> Iterator[str]:
    """Yield the name for this second, then those for the following ones."""
    while True:
        yield f"_merged-{(commit or NO_COMMIT)[:7]}-{moment:%Y%m%dT%H%M%SZ}.yaml"
        moment += timedelta(seconds=1)
