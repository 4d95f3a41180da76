"""Inputs as members, without the engine."""

import json

from msgspec.structs import asdict

from reviewgate.adapters.registry import read_input
from reviewgate.model.config import Limits
from reviewgate.model.member import Reviews
from reviewgate.sarif.read import read_run


def runs_of(content, name="review.json", slug=None):
    """The SARIF runs in bytes, in text, or in data that is saved as JSON."""
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    return read_input(content, name, Limits(), slug).runs


def read(content, name="review.json", slug=None):
    return sum(map(read_run, runs_of(content, name, slug)), Reviews())


def troubles(reviews):
    """Everything that makes a run incomplete."""
    failures = [failure for source in reviews.sources for failure in source.failures]
    return failures + [member.malformed for member in reviews.members if member.malformed]


def is_whole(reviews):
    return not troubles(reviews)


def said(reviews):
    """What the members say, in a form that can be compared."""
    return [{**asdict(member), "source": member.source.slug, "raw": None} for member in reviews.members]


def slots(value):
    """Every place in the data that holds a value, as its holder and its key."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])
