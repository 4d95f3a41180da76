"""What a captured drop keeps, beside its readable fields, of the input that it was made from.

Each finding and the drop itself have an `origin`: one line of JSON, which YAML readers pass over quickly.
"""

from zlib import crc32

import msgspec
from msgspec import Struct

from reviewgate.model.decision import Decision
from reviewgate.model.member import Json

ORIGIN_VERSION = 1


class FindingOrigin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    run: int = 0
    result: Json
    seals: dict[str, int]


class DropOrigin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    runs: list[Json]
    """With their results taken out."""
    seals: dict[str, int]
    rulings: tuple[Decision, ...] = ()
    """Those of a captured plan or report."""


def seal(fields: Json) -> dict[str, int]:
    """A checksum of each field, by which a later edit shows."""
    return {
        key: crc32(msgspec.json.encode(value))
        for key, value in fields.items()
        if value is not None and key not in ("origin", "findings")
    }


def edited(fields: Json, seals: dict[str, int]) -> set[str]:
    """The keys that were changed, added or removed since they were sealed."""
    now = seal(fields)
    return {key for key in now.keys() | seals.keys() if now.get(key) != seals.get(key)}
