"""Look into SARIF that may have the wrong type anywhere."""

import re
from typing import Any

from reviewgate.decoding.values import as_int, as_text
from reviewgate.model.member import Json
from reviewgate.sarif.build import KEY

NOTHING: Json = {}
"""Stands for every absent object, so it is never written to."""


def obj(value: object, *keys: str) -> Json:
    """Return the object under `keys`, else an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else NOTHING


def array(value: object) -> list[Any]:
    """Return the items of an array. A lone value counts as one item, as PowerShell and models write it."""
    if isinstance(value, list):
        return value
    return [] if value is None else list(value) if isinstance(value, tuple) else [value]


def at(items: list[Any], index: object) -> Json:
    """Return the object at a SARIF index, where -1 means none."""
    number = as_int(index)
    return obj(items[number]) if number is not None and 0 <= number < len(items) else NOTHING


def word(value: object) -> str | None:
    """Return a scalar as trimmed text."""
    text = as_text(value)
    return text.strip() if text else None


def text_of(message: object) -> str | None:
    """Return the text of a message or of some content, also where a bare string stands for it."""
    if isinstance(message, dict):
        return as_text(message.get("text")) or as_text(message.get("markdown"))
    return as_text(message)


def facts_of(owner: object) -> Json:
    """Return what an adapter recorded about a run or a result."""
    return obj(owner, "properties", KEY)


def extra_of(owner: object) -> Json:
    """Return the keys of the input that an adapter kept without reading them."""
    return obj(owner, "properties", KEY, "extra")


def with_facts(owner: Json, facts: Json) -> Json:
    """Return a copy of a run or a result with these facts. None removes one."""
    kept = {key: value for key, value in (facts_of(owner) | facts).items() if value is not None}
    return {**owner, "properties": {**obj(owner, "properties"), KEY: kept}}


def parse_cwes(value: object) -> list[int]:
    """Return the numbers in `79`, `"CWE-79: ..."` or a list of such."""
    found: list[int] = []
    for item in array(value):
        if (number := as_int(item)) is not None:
            found.append(number)
        elif isinstance(item, str):
            found += map(int, re.findall(r"(?i)\bcwe[-_ :/]?(\d{1,5})\b", item))
    return [number for number in dict.fromkeys(found) if number > 0]
