"""Read `.reviewgate/config.yaml`, over the limits and weights of a `review-registry.json`."""

from typing import Any

import msgspec

from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Config
from reviewgate.model.limits import Limits
from reviewgate.model.member import Json
from reviewgate.model.policy import Gate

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
    """The settings that the file gives, checked and spelt canonically."""
    from reviewgate.decoding.yaml import parse_yaml
    from reviewgate.store.shapes import build, conform

    parsed = parse_yaml(decode_text(data, name), name, Limits())
    settings: Json = {} if parsed is None else conform(parsed, Config, name)
    build(settings, Config, name)
    return settings


def make_config(*layers: Json) -> Config:
    """The defaults of the chosen policy under checked settings, of which later layers win."""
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
