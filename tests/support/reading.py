"""Inputs as members, without the engine."""

import json

from msgspec.structs import asdict

from reviewgate.adapters.detect import read_input
from reviewgate.model.limits import Limits
from reviewgate.model.member import Reviews
from reviewgate.sarif.members import read_run


def read(content, name="review.json", slug=None):
    """The reviews in bytes, in text, or in data that is saved as JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    data = content.encode() if isinstance(content, str) else content
    return sum(map(read_run, read_input(data, name, Limits(), slug).runs), Reviews())


def said(reviews):
    """What the members say, in a form that can be compared."""
    return [{**asdict(member), "source": member.source.slug, "raw": None} for member in reviews.members]


def is_whole(reviews):
    return not any(s.failures for s in reviews.sources) and not any(m.malformed for m in reviews.members)


def sarif_log(*results, name="lint", rules=(), **run):
    tool = {"driver": {"name": name, "rules": list(rules)}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": list(results), **run}]}


def sarif_result(text="Wrong", uri="a.py", region=None, **keys):
    physical = {"artifactLocation": {"uri": uri}, "region": region or {"startLine": 3}}
    return {"message": {"text": text}, "locations": [{"physicalLocation": physical}], **keys}
