"""Convert between plain SARIF data and sarif-om's objects. Both libraries are imported only when used."""

import json
import re
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_KEY_ORDER = (
    *("id", "name", "version", "semanticVersion", "shortDescription", "fullDescription", "help"),
    *("defaultConfiguration", "helpUri"),
)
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


class Uncopied(list[Any]):
    """A list that `to_json` shares. It would otherwise copy all of it once for each object above it."""

    def __deepcopy__(self, memo: object) -> "Uncopied":
        return self


@cache
def _alone(name: str) -> ModuleType:
    """Load one module of a library without its package, where the module needs nothing from there.

    `sarif_om` would build 52 classes where a report needs six, and `jschema_to_python` would search the
    installed packages for its own version. Together that takes longer than judging 1,000 findings.
    """
    parent = name.partition(".")[0]
    package = None if parent in sys.modules else find_spec(parent)
    spec = package and PathFinder.find_spec(name, package.submodule_search_locations)
    if not (spec and spec.loader):
        return import_module(name)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def model(name: str) -> Any:
    """Return a class of sarif-om for objects that go straight to `to_data`, and never to a caller."""
    return getattr(_alone("sarif_om." + re.sub("[A-Z]", r"_\g<0>", name).lower()), name)


def to_objects(log: Json) -> Any:
    """Build a `sarif_om.SarifLog`. Property bags and rarely used parts stay plain data inside it."""
    return _build("SarifLog", log)


def _build(class_name: str, data: Json) -> Any:
    import sarif_om

    fields = dict(data)
    for key, value in data.items():
        if child := _CLASS_OF_FIELD.get(key):
            many = isinstance(value, list)
            fields[key] = [_build(child, each) for each in value] if many else _build(child, value)
    return _filled(getattr(sarif_om, class_name), fields)


def _filled(cls: Any, fields: Json) -> Any:
    names = {field.metadata["schema_property_name"]: field.name for field in cls.__attrs_attrs__}
    return cls(**{names[key]: value for key, value in fields.items()})


def from_objects(log: object) -> bytes:
    """Serialise a `sarif_om.SarifLog`, or the same log as plain data, which is faster if it is large."""
    try:
        text: str = _alone("jschema_to_python.to_json").to_json(log)
    except ValueError as error:
        remedy = "Pass a `sarif_om.SarifLog` that holds only its own objects and plain data."
        raise ReviewgateError(f"the log cannot be written as JSON: {error}", remedy=remedy) from None
    return text.encode()


def to_data(log: object) -> Json:
    """Serialise a `sarif_om.SarifLog` as plain data, with the keys of its tools in reading order."""
    data: Json = json.loads(from_objects(log))
    data["runs"] = data.pop("runs")
    for run in data["runs"]:
        driver = run["tool"]["driver"]
        driver["rules"] = [_ordered(rule) for rule in driver["rules"]]
        run["tool"]["driver"] = _ordered(driver)
    return data


def rule_object(rule: Json) -> Any:
    """Build the `sarif_om.ReportingDescriptor` that `to_data` turns into this rule again."""
    return _filled(model("ReportingDescriptor"), rule)


def _ordered(data: Json) -> Json:
    return {key: data[key] for key in _KEY_ORDER if key in data} | data
