"""Carry parts of other tools' SARIF into a log of ours, keeping only what has the right shape.

A cleaner takes any value and returns a valid one, or None. No index into the input's run is kept.
"""

import math
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlsplit

from reviewgate.model.member import Json

Cleaner = Callable[[Any], Any]


def string(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def words(value: Any) -> str | None:
    return value if isinstance(value, str) and value.strip() else None


def flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def integer(least: int) -> Cleaner:
    return lambda value: value if type(value) is int and least <= value < 2**31 else None


def rank(value: Any) -> float | None:
    return value if type(value) in (int, float) and math.isfinite(value) and 0 <= value <= 100 else None


def one_of(*allowed: str) -> Cleaner:
    return lambda value: value if value in allowed else None


def web_address(value: Any) -> str | None:
    """Return an http or https URL. A code host shows it as a link, so no other scheme is kept."""
    if not isinstance(value, str):
        return None
    try:
        parts = urlsplit(value.strip())
        host = parts.hostname if parts.port != 0 else None
    except ValueError:
        return None
    if (
        parts.scheme not in ("http", "https")
        or not host
        or not host.replace(".", "").replace("-", "").isalnum()
    ):
        return None
    address, mark, fragment = parts.geturl().partition("#")
    safe = "%/:?@!$&'()*+,;="
    first, *rest = (
        quote(address, safe, errors="replace") + mark + quote(fragment, safe, errors="replace")
    ).split("%")
    hexadecimal = set("0123456789abcdefABCDEF")
    return first + "".join(("%" if len(p) > 1 and set(p[:2]) <= hexadecimal else "%25") + p for p in rest)


def many(cleaner: Cleaner, unique: bool = False) -> Cleaner:
    """Make a cleaner for a list that is not empty."""

    def clean(value: Any) -> list[Any] | None:
        if not isinstance(value, list):
            return None
        kept = [item for item in map(cleaner, value) if item is not None]
        return (distinct(kept) if unique else kept) or None

    return clean


def distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values()) if len(values) > 1 else values


def mapping(cleaner: Cleaner) -> Cleaner:
    def clean(value: Any) -> Json | None:
        if not isinstance(value, dict):
            return None
        return {key: kept for key, item in value.items() if (kept := cleaner(item)) is not None} or None

    return clean


def shape(*required: str, **fields: Cleaner) -> Cleaner:
    """Make a cleaner for an object with these fields and no others, in the order given here."""
    cleaners = tuple(fields.items())

    def clean(value: Any) -> Json | None:
        if not isinstance(value, dict):
            return None
        kept = {}
        for key, cleaner in cleaners:
            if key in value and (item := cleaner(value[key])) is not None:
                kept[key] = item
        for key in required:
            if key not in kept:
                return None
        return kept or None

    return clean


strings = many(string, unique=True)


def bag(value: Any) -> Json | None:
    """Clean a property bag, in which only `tags` has a shape."""
    if not isinstance(value, dict):
        return None
    if "tags" not in value:
        return value or None
    tags = strings([value["tags"]] if isinstance(value["tags"], str) else value["tags"])
    return value | {"tags": tags or []}


level = one_of("none", "note", "warning", "error")
text = shape("text", text=words, markdown=words)
_CORNERS = {"startLine", "startColumn", "endLine", "endColumn"}
_content = shape(text=string)
_region = shape(
    startLine=integer(1),
    startColumn=integer(1),
    endLine=integer(1),
    endColumn=integer(1),
    charOffset=integer(0),
    charLength=integer(0),
    byteOffset=integer(0),
    byteLength=integer(0),
    snippet=_content,
)


def region(value: Any) -> Json | None:
    """Return a region that starts somewhere and does not end before that."""
    if type(value) is dict and value.keys() == _CORNERS:  # Nearly every fix of a linter, so worth a shortcut.
        a, b, c, d = value["startLine"], value["startColumn"], value["endLine"], value["endColumn"]
        plain = type(a) is type(b) is type(c) is type(d) is int
        if plain and 0 < a <= c < 2**31 and 0 < b < 2**31 and (b if a == c else 1) <= d < 2**31:
            return {"startLine": a, "startColumn": b, "endLine": c, "endColumn": d}
    kept: Json = _region(value) or {}
    first = kept.get("startLine")
    if first is None:
        kept = {key: item for key, item in kept.items() if key not in ("endLine", "startColumn", "endColumn")}
        return kept if "charOffset" in kept or "byteOffset" in kept else None
    if kept.get("endLine", first) < first:
        kept["startLine"], kept["endLine"] = kept["endLine"], first
    elif kept.get("endLine", first) == first and kept.get("endColumn", 2**31) < kept.get("startColumn", 1):
        del kept["endColumn"]
    return kept


logical_locations = many(
    shape(name=string, fullyQualifiedName=string, decoratedName=string, kind=string), unique=True
)
_inserted = shape(text=string, binary=string)
flow_step = shape(
    kinds=strings,
    module=string,
    nestingLevel=integer(0),
    executionOrder=integer(0),
    importance=one_of("important", "essential", "unimportant"),
)
rule = shape(
    name=words,
    shortDescription=text,
    fullDescription=text,
    help=text,
    helpUri=web_address,
    defaultConfiguration=shape(level=level, enabled=flag, rank=rank),
    properties=bag,
)
driver = shape(
    name=words,
    fullName=words,
    version=words,
    semanticVersion=words,
    organization=words,
    informationUri=web_address,
    properties=bag,
)
result = shape(
    kind=one_of("notApplicable", "pass", "fail", "review", "open", "informational"),
    level=level,
    rank=rank,
    baselineState=one_of("new", "unchanged", "updated", "absent"),
    fingerprints=mapping(string),
    partialFingerprints=mapping(string),
    suppressions=many(
        shape(
            "kind",
            kind=one_of("inSource", "external"),
            status=one_of("accepted", "underReview", "rejected"),
            justification=string,
        ),
        unique=True,
    ),
    properties=bag,
)
run = shape(
    automationDetails=shape(id=words),
    columnKind=one_of("utf16CodeUnits", "unicodeCodePoints"),
    versionControlProvenance=many(
        shape("repositoryUri", repositoryUri=web_address, revisionId=words, branch=words), unique=True
    ),
    properties=bag,
)


Locate = Callable[[Any], tuple[str, int] | None]
"""From an input's `artifactLocation` to our URI for it and how far its lines moved. None leaves it out."""

CARRIED = frozenset({"fixes", "codeFlows", "relatedLocations", "stacks"})
_MOST_LOCATIONS = 1000
_MOST_STEPS = 10_000
"""GitHub refuses a result with more of either."""
_OFFSETS = ("charOffset", "charLength", "byteOffset", "byteLength")
_identifier = integer(0)


def objects(holder: Any, key: str) -> list[Json]:
    """Return the objects in a list that may be missing or hold other things."""
    listed = holder.get(key) if isinstance(holder, dict) else None
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _shift(region: Json | None, drift: int) -> Json | None:
    if region is None or not drift:
        return region
    if region.get("startLine", -drift) + drift < 1:
        return None
    moved = {key: value for key, value in region.items() if key not in _OFFSETS}
    return moved | {key: moved[key] + drift for key in ("startLine", "endLine") if key in moved}


def _with_message(made: Json, original: Json, key: str = "message") -> Json:
    if message := text(original.get(key)):
        made[key] = {"text": message["text"]}
    return made


class Carrier:
    """Copies what is valid and can be placed, and leaves out the rest."""

    def __init__(self, run: Json, locate: Locate, *, for_host: bool) -> None:
        """`for_host` adds GitHub's demands, a file and a line for every location, and leaves out snippets."""
        self.run, self.locate, self.for_host = run, locate, for_host

    def location(self, original: Any) -> Json | None:
        if not isinstance(original, dict):
            return None
        made: Json = {}
        physical = original.get("physicalLocation")
        if isinstance(physical, dict) and (found := self.locate(physical.get("artifactLocation"))):
            span = _shift(region(physical.get("region")), found[1])
            if self.for_host:
                span = span if span and "startLine" in span else {"startLine": 1}
                span.pop("snippet", None)
            made["physicalLocation"] = {"artifactLocation": {"uri": found[0]}}
            if span:
                made["physicalLocation"]["region"] = span
        elif self.for_host:
            return None
        if logical := logical_locations(original.get("logicalLocations")):
            made["logicalLocations"] = logical
        return _with_message(made, original) or None

    def related(self, originals: list[Json]) -> list[Json]:
        """Copy related locations with their ids, to which the message may link."""
        kept, taken = [], set()
        for original in originals[:_MOST_LOCATIONS] if self.for_host else originals:
            if made := self.location(original):
                number = _identifier(original.get("id"))
                if number is not None and number not in taken:
                    taken.add(number)
                    made["id"] = number
                kept.append(made)
        return distinct(kept)

    def code_flows(self, result: Json) -> list[Json]:
        flows, room = [], _MOST_STEPS
        for flow in objects(result, "codeFlows"):
            threads = []
            for thread in objects(flow, "threadFlows"):
                steps = [step for step in map(self._step, objects(thread, "locations")) if step]
                if self.for_host:
                    steps = steps[:room]
                    room -= len(steps)
                if steps:
                    threads.append(_with_message({"locations": steps}, thread))
            if threads:
                flows.append(_with_message({"threadFlows": threads}, flow))
        return flows

    def _step(self, step: Json) -> Json | None:
        shared, index = self.run.get("threadFlowLocations"), _identifier(step.get("index"))
        if index is not None and isinstance(shared, list) and index < len(shared):
            step = (shared[index] if isinstance(shared[index], dict) else {}) | step
        location = self.location(step.get("location"))
        return {"location": location} | (flow_step(step) or {}) if location else None

    def stacks(self, result: Json) -> list[Json]:
        stacks = []
        for stack in objects(result, "stacks"):
            places = (self.location(frame.get("location")) for frame in objects(stack, "frames"))
            if frames := [{"location": place} for place in places if place]:
                stacks.append(_with_message({"frames": frames}, stack))
        return distinct(stacks)

    def fixes(self, result: Json) -> list[Json]:
        return list(filter(None, map(self._fix, objects(result, "fixes"))))

    def _fix(self, fix: Json) -> Json | None:
        """Copy a fix whole or not at all, since half of one would break the code."""
        changes = []
        for change in objects(fix, "artifactChanges"):
            if not (found := self.locate(change.get("artifactLocation"))):
                return None
            edits = []
            for each in objects(change, "replacements"):
                if not (deleted := _shift(region(each.get("deletedRegion")), found[1])):
                    return None
                deleted.pop("snippet", None)
                edit = {"deletedRegion": deleted}
                if inserted := _inserted(each.get("insertedContent")):
                    edit["insertedContent"] = inserted
                edits.append(edit)
            if not edits:
                return None
            changes.append({"artifactLocation": {"uri": found[0]}, "replacements": edits})
        return _with_message({"artifactChanges": distinct(changes)}, fix, "description") if changes else None
