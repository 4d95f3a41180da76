"""What a program can reach through the public API, as plain data."""

import inspect

import reviewgate
from tests.support.reviews import drop, finding


def parameters(function):
    """Each parameter's name, kind, and whether it is required."""
    found = inspect.signature(function).parameters.values()
    return [f"{p.name} {p.kind.name} {'required' if p.default is p.empty else 'optional'}" for p in found]


def roots(repo, project):
    """Real objects, from which every public class can be reached."""
    repo.write("logic.yaml", drop("logic", finding("a", 5, severity="critical", fix="Check it")))
    repo.write("cut.sarif", "{")
    reviews = reviewgate.load(project, ["logic.yaml", "cut.sarif"])
    report = reviewgate.judge(project, reviews)
    return {"options": reviewgate.Options(), "project": project, "reviews": reviews, "report": report}


def config_keys(schema, node=None, prefix=""):
    """Every key of the config's JSON Schema, as a dotted path."""
    node = schema if node is None else node
    if "$ref" in node:
        yield from config_keys(schema, schema["$defs"][node["$ref"].rpartition("/")[2]], prefix)
    for inner in [*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")]:
        if isinstance(inner, dict):
            yield from config_keys(schema, inner, prefix)
    for key, inner in node.get("properties", {}).items():
        yield prefix + key
        yield from config_keys(schema, inner, f"{prefix}{key}.")


def follow(objects, path):
    first, *steps = path.split(".")
    value = objects[first]
    for step in steps:
        value = value[0] if step == "0" else getattr(value, step)
    return value
