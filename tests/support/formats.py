"""The samples of other reviewers' formats, and inputs whose name says nothing."""

from tests.support.reading import read
from tests.support.shared import ROOT

FORMATS = ROOT / "fixtures" / "formats"


def reviews_of(content, name="input"):
    return read(content, name)


def sample(name):
    return reviews_of((FORMATS / name).read_bytes(), name)


def row(member):
    return member.path, member.line_start, member.line_end, member.severity
