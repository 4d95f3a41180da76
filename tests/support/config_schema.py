"""Generates the config's JSON Schema. After a change to `Config`: python -m tests.support.config_schema"""

import json

import msgspec

from reviewgate.model.config import Config
from tests.support.shared import ROOT

PATH = ROOT / "reviewgate" / "schemas" / "config.schema.json"


def generate():
    definitions = msgspec.json.schema(Config)["$defs"]
    for definition in definitions.values():
        required = definition.pop("required")
        definition["properties"] = {
            key: shape if key in required else _lenient(shape)
            for key, shape in definition["properties"].items()
        }
        if required:
            definition["required"] = required
    # The two verdicts share these keys and not their defaults, which `Gate` gives.
    for shape in definitions["Thresholds"]["properties"].values():
        del shape["default"]
    definitions["Override"]["anyOf"] = [
        {"required": [key], "properties": {key: {"type": "string"}}} for key in ("severity", "category")
    ]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **definitions.pop("Config")}
    schema |= {"title": "reviewgate config", "type": ["object", "null"], "$defs": definitions}
    return json.dumps(schema, indent=2) + "\n"


def _lenient(shape):
    """As the reader is: a key may be left empty, and one item may stand for a list."""
    notes = {key: shape.pop(key) for key in ("description", "default") if key in shape}
    forms = shape.get("anyOf") or [*_forms(shape), {"type": "null"}]
    return notes | {"anyOf": forms}


def _forms(shape):
    if shape.get("type") != "array":
        return [shape]
    item = shape["items"]
    if "enum" not in item:
        return [shape, item]
    word = f"({'|'.join(item['enum'])})"
    return [shape, item, {"type": "string", "pattern": f"^{word}( *, *{word})+$"}]


if __name__ == "__main__":
    PATH.write_text(generate())
