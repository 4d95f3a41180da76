"""Between plain SARIF data and sarif-om's objects.

`to_json` copies the whole tree at each level, which takes seconds for 10,000 results. So only the envelope
goes through it, and the rest is spliced in as plain data.
"""

import json
from typing import Any

import msgspec

from reviewgate.model.member import Json

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_CLASS_OF_FIELD = {
    "runs": "Run",
    "tool": "Tool",
    "driver": "ToolComponent",
    "rules": "ReportingDescriptor",
    "invocations": "Invocation",
    "results": "Result",
    "message": "Message",
    "locations": "Location",
    "relatedLocations": "Location",
    "physicalLocation": "PhysicalLocation",
    "artifactLocation": "ArtifactLocation",
    "region": "Region",
    "fixes": "Fix",
    "codeFlows": "CodeFlow",
}


def envelope(run: Json) -> tuple[bytes, bytes]:
    """The log of one run, split where further keys of the run go.

    `run` needs `tool` and has no `results`. Between head and tail, write `,"key":value` for each further key.
    """
    import sarif_om
    from jschema_to_python.to_json import to_json

    driver = run["tool"]["driver"]
    plain = {key: value for key, value in driver.items() if not isinstance(value, list | dict)}
    tool = sarif_om.Tool(driver=_build("ToolComponent", plain))
    log = json.loads(
        to_json(sarif_om.SarifLog(version="2.1.0", schema_uri=SCHEMA, runs=[sarif_om.Run(tool)]))
    )
    (made,) = log.pop("runs")
    made = run | {"tool": run["tool"] | {"driver": driver | made["tool"]["driver"]}}
    return msgspec.json.encode(log | {"runs": [made]})[:-3], b"}]}"


def to_objects(log: Json) -> Any:
    """A `sarif_om.SarifLog`. Property bags and rarely used parts stay plain data inside it."""
    return _build("SarifLog", log)


def _build(class_name: str, data: Json) -> Any:
    import sarif_om

    cls = getattr(sarif_om, class_name)
    names = {field.metadata["schema_property_name"]: field.name for field in cls.__attrs_attrs__}
    fields = {}
    for key, value in data.items():
        if child := _CLASS_OF_FIELD.get(key):
            value = (
                [_build(child, each) for each in value] if isinstance(value, list) else _build(child, value)
            )
        fields[names[key]] = value
    return cls(**fields)


def from_objects(log: object) -> bytes:
    """A `sarif_om.SarifLog` as JSON: what `to_json` gives, in a twentieth of the time."""

    def fields(value: Any) -> object:
        if not hasattr(value, "__attrs_attrs__"):
            return str(value)
        return {
            field.metadata["schema_property_name"]: held
            for field in value.__attrs_attrs__
            if (held := getattr(value, field.name)) is not None and held != field.default
        }

    return json.dumps(log, default=fields).encode()
