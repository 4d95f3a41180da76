"""Reading an input as the product does, for the adapters' tests."""

import json

from reviewgate.adapters.detect import read_input
from reviewgate.model.limits import Limits
from reviewgate.model.member import Reviews
from reviewgate.sarif.members import read_run
from tests.support.shared import ROOT

FORMATS = ROOT / "fixtures" / "formats"


def runs_of(content, name="input"):
    """The SARIF runs of bytes, of text, or of data written as JSON."""
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    return read_input(content, name, Limits()).runs


def reviews_of(content, name="input"):
    return sum(map(read_run, runs_of(content, name)), Reviews())


def sample(name):
    return reviews_of((FORMATS / name).read_bytes(), name)


def row(member):
    return member.path, member.line_start, member.line_end, member.severity


def troubles(reviews):
    """Everything that makes a run incomplete."""
    failures = [failure for source in reviews.sources for failure in source.failures]
    return failures + [member.malformed for member in reviews.members if member.malformed]
