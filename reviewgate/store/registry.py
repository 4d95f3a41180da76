"""Read the limits and weights of a `review-registry.json` as config settings."""

from reviewgate.decoding.json import parse_json
from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Config
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.limits import Limits
from reviewgate.model.member import Json
from reviewgate.store.shapes import conform, suggest

_VERDICTS = {"PASS": "pass", "CONDITIONAL_PASS": "conditional", "CONDITIONAL": "conditional"}
_LIMITS = {
    "min_aggregate": "min_aggregate",
    "max_critical": "max_critical",
    "max_major": "max_high",
    "max_minor": "max_medium",
    "all_perspectives_min": "min_perspective",
    "min_perspective_floor": "min_perspective",
}


def parse_registry(data: bytes, name: str) -> Json:
    registry = parse_json(decode_text(data, name), name, Limits())
    perspectives = registry.get("perspectives", []) if isinstance(registry, dict) else None
    gates = registry.get("quality_gates", {}) if isinstance(registry, dict) else None
    if not (isinstance(perspectives, list) and isinstance(gates, dict) and (perspectives or gates)):
        raise ReviewgateError(
            "it has no `perspectives` list and no `quality_gates`",
            remedy="Point `registry` at a review-registry.json.",
            where=name,
        )
    weights = {
        str(each["name"]): each["weight"]
        for each in perspectives
        if isinstance(each, dict) and "name" in each and "weight" in each
    }
    gate = {
        _VERDICTS[verdict.upper()]: _limits(limits, f"{name}, quality_gates.{verdict}")
        for verdict, limits in gates.items()
        if verdict.upper() in _VERDICTS and isinstance(limits, dict)
    }
    settings: Json = conform({"weights": weights, "gate": gate}, Config, name)
    return settings


def _limits(limits: Json, where: str) -> Json:
    for key in limits:
        if key.startswith(("min_", "max_", "all_")) and key not in _LIMITS:
            raise ReviewgateError(f"unknown limit `{key}`", remedy=suggest(key, _LIMITS), where=where)
    return {_LIMITS[key]: limit for key, limit in limits.items() if key in _LIMITS}
