"""Reviewers' scores, and their weighted mean."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal

from reviewgate.model.member import Source
from reviewgate.model.policy import Policy


def current_scores(sources: Sequence[Source], policy: Policy) -> dict[str, float]:
    """One score for each reviewer that is not advisory: the lowest of its latest review of each target."""
    advisory = {name.lower() for name in policy.advisory}
    scored = [s for s in sources if s.score is not None and s.slug.lower() not in advisory]
    latest: dict[tuple[str, str | None], str] = {}
    for source in scored:
        key = (source.slug, source.target)
        latest[key] = max(latest.get(key, ""), source.captured_at or "")
    scores: dict[str, float] = {}
    for source in scored:
        if source.score is not None and source.captured_at in (None, latest[source.slug, source.target]):
            scores[source.slug] = min(source.score, scores.get(source.slug, source.score))
    return dict(sorted(scores.items()))


def _weights(scores: Mapping[str, float], policy: Policy) -> dict[str, Decimal]:
    """A reviewer without a weight gets the mean of the others', so that its score is not lost."""
    given = {name.lower(): Decimal(str(weight)) for name, weight in policy.weights.items()}
    known = [given[slug.lower()] for slug in scores if slug.lower() in given]
    usual = sum(known, Decimal(0)) / len(known) if any(known) else Decimal(1)
    weights = {slug: given.get(slug.lower(), usual) for slug in scores}
    return weights if any(weights.values()) else dict.fromkeys(scores, Decimal(1))


def shares(scores: Mapping[str, float], policy: Policy) -> dict[str, float]:
    """The weights, normalised over the reviewers present."""
    weights = _weights(scores, policy)
    return {slug: round(float(weight / sum(weights.values())), 4) for slug, weight in weights.items()}


def aggregate(scores: Mapping[str, float], policy: Policy) -> float | None:
    """Decimal arithmetic, because a mean of exactly 3.495 must not round to either side by chance."""
    if not scores:
        return None
    weights = _weights(scores, policy)
    total = sum((Decimal(str(score)) * weights[slug] for slug, score in scores.items()), Decimal(0))
    return float((total / sum(weights.values())).quantize(Decimal("0.01"), ROUND_HALF_UP))
