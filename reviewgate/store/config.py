"""Read `.reviewgate/config.yaml`, over the limits and weights of a `review-registry.json`."""

from typing import Any

import msgspec

from reviewgate.decoding.json import parse_json
from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Config, Gate, Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.store.validate import build, conform, suggest

CONFIG_PATHS = (".reviewgate/config.yaml", ".reviewgate/config.yml")

_POLICY_DEFAULTS: dict[str, Json] = {
    "standard": {},
    "strict": {
        "recheck": "high",
        "reviewer_mitigation": False,
        "gate": {"pass": {"max_high": 0}, "conditional": {"max_high": 0}},
    },
}


def parse_config(data: bytes, name: str) -> Json:
    """Return the settings that the file gives, checked and spelt canonically."""
    from reviewgate.decoding.yaml import parse_yaml

    parsed = parse_yaml(decode_text(data, name), name, Limits())
    settings: Json = {} if parsed is None else conform(parsed, Config, name)
    build(settings, Config, name)
    return settings


def make_config(*layers: Json) -> Config:
    """Lay checked settings over the defaults of the chosen policy. A later layer wins."""
    given: Json = {}
    for layer in layers:
        given = _overlay(given, layer)
    if not given:
        return Config()
    defaults = _POLICY_DEFAULTS[given.get("policy", "standard")]
    gate = _whole_gate(defaults.get("gate", {}), given.get("gate", {}))
    return msgspec.convert(defaults | given | {"gate": gate}, Config)


def _overlay(below: Json, above: Json) -> Json:
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _overlay(below[key], value) if both else value
    return merged


def _whole_gate(defaults: Json, given: Json) -> Json:
    """Fill in the defaults, so that none makes CONDITIONAL harder to reach than PASS."""
    gate = _overlay(_overlay(msgspec.to_builtins(Gate()), defaults), given)
    passing, conditional = given.get("pass", {}), given.get("conditional", {})
    for key, limit in passing.items():
        if key != "categories" and key not in conditional and _stricter(key, gate["conditional"][key], limit):
            gate["conditional"][key] = limit
    _tighten(gate["pass"], passing, conditional)
    for category, limits in conditional.get("categories", {}).items():
        own = passing.get("categories", {}).get(category, {})
        gate["pass"]["categories"] = gate["pass"]["categories"] | {category: limits | own}
    if gate["pass"]["max_critical"] != 0 and "max_unmitigated_critical" not in conditional:
        gate["conditional"]["max_unmitigated_critical"] = gate["pass"]["max_critical"]
    return gate


def _tighten(passing: Json, given: Json, conditional: Json) -> None:
    for key, limit in conditional.items():
        if key != "categories" and key not in given and _stricter(key, limit, passing[key]):
            passing[key] = limit


def _stricter(key: str, limit: Any, other: Any) -> bool:
    if limit is None or other is None:
        return limit is not None
    return bool(limit < other if key.startswith("max_") else limit > other)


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
