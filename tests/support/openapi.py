"""Validate REST traffic against GitHub's published OpenAPI description."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator

from tests.support.shared import TOOLS


@cache
def _description():
    return json.loads((TOOLS / "node_modules/@octokit/openapi/generated/api.github.com.json").read_bytes())


def _resolved(node):
    while "$ref" in node:
        _, *keys = node["$ref"].split("/")
        node = _description()
        for key in keys:
            node = node[key]
    return node


def _errors(schema, data, *, whole):
    """No key may be unknown. A request must be `whole`, while our answers leave out what we ignore."""
    schema = _resolved(schema)
    if data is None and schema.get("nullable"):
        return
    if options := schema.get("anyOf") or schema.get("oneOf"):
        yield from min((list(_errors(each, data, whole=whole)) for each in options), key=len)
        return
    keys = ("type", "enum", "minimum", "maxLength", *["required"] * whole)
    for error in Draft4Validator({key: schema[key] for key in keys if key in schema}).iter_errors(data):
        yield error.message
    for item in data if isinstance(data, list) and "items" in schema else ():
        yield from _errors(schema["items"], item, whole=whole)
    for key, value in data.items() if isinstance(data, dict) and "properties" in schema else ():
        known = schema["properties"].get(key)
        yield from _errors(known, value, whole=whole) if known else [f"unknown key {key}"]


def violations(request, status, answer):
    paths, method = _description()["paths"], request.method.lower()
    fitting = [
        path
        for path in paths
        if method in paths[path] and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), request.path)
    ]
    if not fitting:
        return [f"{request.label}: no such operation"]
    operation = paths[min(fitting, key=lambda path: path.count("{"))][method]
    known = {_resolved(each)["name"] for each in operation.get("parameters", ())}
    found = [f"unknown parameter {name}" for name in request.query if name not in known]
    if "requestBody" in operation:
        found += _errors(
            operation["requestBody"]["content"]["application/json"]["schema"], request.body, whole=True
        )
    if status < 300:
        response = operation["responses"].get(str(status))
        schema = response and _resolved(response)["content"]["application/json"]["schema"]
        found += _errors(schema, answer, whole=False) if schema else [f"unknown status {status}"]
    return [f"{request.label}: {each}" for each in found]
