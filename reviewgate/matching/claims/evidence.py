"""Measures what two claims have in common, and weighs it with the learned model."""

from functools import cache
from math import exp, sqrt
from typing import NamedTuple

import msgspec

from reviewgate.matching.claims.claim import Claim
from reviewgate.matching.claims.vocabulary import DATA

MODEL_FILE = DATA / "model.json"


class Evidence(NamedTuple):
    """The model's features. None depends on the order of the claims or on a project's words."""

    overlap: float
    """Shared weight against the geometric mean of both claims' weights."""
    containment: float
    """Shared weight against the shorter claim's."""
    amount: float
    """Shared weight in itself: much in common is rarely chance."""
    prose_overlap: float
    """Overlap without the names, which mostly tell where a problem is."""
    only_place: float
    """The claims share little but names."""
    phrases: float
    same_kind: float
    other_kind: float
    lone_kind: float
    lone_upkeep: float
    same_subject: float
    other_subject: float
    other_names: float


class Model(msgspec.Struct, frozen=True):
    """A logistic model over `Evidence`."""

    credit: str
    bias: float
    weights: dict[str, float]
    threshold: float

    def score(self, evidence: Evidence) -> float:
        """From 0 to 1; claims are the same from `threshold` up."""
        logit = self.bias
        for weight, value in zip(self.weights.values(), evidence, strict=True):
            logit += weight * value
        return 1 / (1 + exp(-logit))


@cache
def learned_model() -> Model:
    """The model that `benchmarks.quality.learn_duplicates` wrote."""
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def gather(a: Claim, b: Claim, shared: list[str]) -> Evidence:
    """Measure two claims that share these terms, given in sorted order so that sums are repeatable."""
    both = prose = 0.0
    for term in shared:
        weight = (a.weights[term] + b.weights[term]) / 2
        both += weight
        if term not in a.place and term not in b.place:
            prose += weight
    named = both - prose
    kinds = len(a.kinds & b.kinds)
    subjects = len((a.subjects | b.subjects).intersection(shared))
    return Evidence(
        overlap=sqrt(both / sqrt(a.total * b.total)),
        containment=min(both / min(a.total, b.total), 1.0),
        amount=sqrt(min(both, 9.0) / 9),
        prose_overlap=sqrt(min(prose / sqrt(max(a.total - named, 1.0) * max(b.total - named, 1.0)), 1.0)),
        only_place=max(1 - prose / 1.5, 0.0),
        phrases=sqrt(len(a.pairs & b.pairs) / (min(len(a.pairs), len(b.pairs)) + 2)),
        same_kind=kinds / sqrt(len(a.kinds) * len(b.kinds)) if kinds else 0.0,
        other_kind=float(bool(a.kinds and b.kinds and not kinds)),
        lone_kind=float(bool(a.kinds) != bool(b.kinds)),
        lone_upkeep=float(bool(a.upkeep) != bool(b.upkeep)),
        same_subject=subjects / (min(len(a.subjects), len(b.subjects)) + 1),
        other_subject=float(bool(a.subjects and b.subjects and not subjects)),
        other_names=_foreign_names(a, b) * _foreign_names(b, a),
    )


def _foreign_names(claim: Claim, other: Claim) -> float:
    """The share of a claim's names that the other does not mention."""
    return len(claim.names.difference(other.weights)) / len(claim.names) if claim.names else 0.0
