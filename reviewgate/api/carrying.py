"""What a branch's newest plan hands on when nobody names it.

Its drops and rulings always go on. Its other inputs hold until the next merge, so that the hook blocks on
what `merge` blocked on, unless the same file is read afresh.
"""

from collections.abc import Collection
from typing import Literal

import msgspec

from reviewgate.model.limits import Limits
from reviewgate.model.member import Json
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.record import FORMAT_VERSION
from reviewgate.store.drops import DROPS

Lasts = Literal["always", "until_merge", "no"]
"""A run's fact `carried`. It is `no` for an incomplete drop, which stays on disk and speaks for itself."""


def carried(plan: bytes, name: str, limits: Limits, fresh: Collection[str], *, merging: bool) -> bytes:
    """The part that goes on, as a JSON report. `fresh` names the inputs that are read anyway."""
    from reviewgate.adapters.detect import read_input

    record = read_input(plan, name, limits)
    if record.sightings is None:  # Only its name is a plan's.
        return plan
    kept = [
        (run, seen)
        for run, seen in zip(record.runs, record.sightings, strict=True)
        if _goes_on(facts_of(run), fresh, merging)
    ]
    for run, _ in kept:
        facts = facts_of(run)
        # A tool that named no commit saw the code of that merge, which history can lead on from.
        if "merged_from_head" in facts and facts.get("input") not in fresh:
            facts["commit"] = facts["merged_from_head"]
    unread = [p for p in record.problems if not (merging or p.input in fresh or DROPS in p.input)]
    part = {
        "format_version": FORMAT_VERSION,
        "problems": unread,
        "rulings": record.rulings,
        "runs": [run for run, _ in kept],
        "sightings": [seen for _, seen in kept],
    }
    return msgspec.json.encode({"schema_version": 1, "verdict": None, "record": part})


def _goes_on(facts: Json, fresh: Collection[str], merging: bool) -> bool:
    if facts.get("carried") == "until_merge":
        return not merging and facts.get("input") not in fresh
    return facts.get("carried") != "no"
