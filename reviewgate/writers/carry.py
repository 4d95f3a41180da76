"""Carry a result's fixes, code flows and further locations into a log of ours."""

from collections.abc import Callable
from typing import Any

from reviewgate.model.member import Json
from reviewgate.writers import shapes

Locate = Callable[[Any], tuple[str, int] | None]
"""From an input's `artifactLocation` to our URI for it and how far its lines moved. None leaves it out."""

CARRIED = frozenset({"fixes", "codeFlows", "relatedLocations", "stacks"})
_MOST_LOCATIONS = 1000
_MOST_STEPS = 10_000
"""GitHub refuses a result with more of either."""
_OFFSETS = ("charOffset", "charLength", "byteOffset", "byteLength")
_identifier = shapes.integer(0)


def objects(holder: Any, key: str) -> list[Json]:
    """The objects in a list that may be missing or hold other things."""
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
    if message := shapes.text(original.get(key)):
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
            region = _shift(shapes.region(physical.get("region")), found[1])
            if self.for_host:
                region = region if region and "startLine" in region else {"startLine": 1}
                region.pop("snippet", None)
            made["physicalLocation"] = {"artifactLocation": {"uri": found[0]}}
            if region:
                made["physicalLocation"]["region"] = region
        elif self.for_host:
            return None
        if logical := shapes.logical_locations(original.get("logicalLocations")):
            made["logicalLocations"] = logical
        return _with_message(made, original) or None

    def related(self, originals: list[Json]) -> list[Json]:
        """They keep their ids, to which the message may link."""
        kept, taken = [], set()
        for original in originals[:_MOST_LOCATIONS] if self.for_host else originals:
            if made := self.location(original):
                number = _identifier(original.get("id"))
                if number is not None and number not in taken:
                    taken.add(number)
                    made["id"] = number
                kept.append(made)
        return shapes.distinct(kept)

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
        return {"location": location} | (shapes.flow_step(step) or {}) if location else None

    def stacks(self, result: Json) -> list[Json]:
        stacks = []
        for stack in objects(result, "stacks"):
            places = (self.location(frame.get("location")) for frame in objects(stack, "frames"))
            if frames := [{"location": place} for place in places if place]:
                stacks.append(_with_message({"frames": frames}, stack))
        return shapes.distinct(stacks)

    def fixes(self, result: Json) -> list[Json]:
        return [fix for fix in map(self._fix, objects(result, "fixes")) if fix]

    def _fix(self, fix: Json) -> Json | None:
        """Whole or not at all: half of a fix would break the code."""
        changes = []
        for change in objects(fix, "artifactChanges"):
            found = self.locate(change.get("artifactLocation"))
            edits = [shapes.replacements(each) for each in objects(change, "replacements")]
            if not found or not edits or None in edits:
                return None
            for edit in edits:
                edit["deletedRegion"] = region = _shift(edit["deletedRegion"], found[1])
                if region is None:
                    return None
                region.pop("snippet", None)
            changes.append({"artifactLocation": {"uri": found[0]}, "replacements": edits})
        if not changes:
            return None
        return _with_message({"artifactChanges": shapes.distinct(changes)}, fix, "description")
