"""Read a review from one perspective, with a score and with its findings nested in dimensions."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, malformed, read_score, reported_failure
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, parse_cwes
from reviewgate.sarif.build import make_result, make_run


def recognises(doc: Document) -> bool:
    fields = Fields(doc.data)
    if fields.has("dimensions"):
        nested = any(Fields(each).has("findings") for each in _dimensions(fields))
        return nested or fields.has("perspective", "weighted_score")
    return fields.has("perspective") and fields.has("weighted_score")


def read(doc: Document) -> list[Json]:
    from reviewgate.adapters.reviewers.plain import findings_beside

    fields = Fields(doc.data)
    score, failures = read_score(fields, "weighted_score", "score")
    failures += reported_failure(fields)
    dimensions, loose = _dimensions(fields), fields.get("findings")
    results = [_result(entry, f"findings[{n}]", None) for n, entry in enumerate(array(loose))]
    scores, kept = [], []
    for index, entry in enumerate(dimensions):
        dimension, position = Fields(entry), f"dimensions[{index}]"
        if not dimension.has("findings", "issues", "score"):
            results.append(malformed(entry, position, "it has no `findings`", "Write `[]` for none."))
            continue
        for number, finding in enumerate(array(dimension.get("findings", "issues"))):
            results.append(_result(finding, f"{position}.findings[{number}]", Fields(entry).text("name")))
        kept.append(dimension.rest())
        own, unusable = read_score(dimension, "score")
        failures += unusable if score is None else []
        if own is not None:
            scores.append((own, min(max(dimension.number("weight") or 1.0, 1e-9), 1e9)))
    if not dimensions and loose is None and (score is None or fields.get("dimensions") != []):
        failures.append("It has no `dimensions`, so nothing was reviewed. Run the reviewer again.")
    if score is None and scores:
        score = round(sum(own * weight for own, weight in scores) / sum(w for _, w in scores), 2)
    name = fields.text("perspective") or (fields.text("reviewer") or "").removeprefix("review-")
    extra = fields.rest() | {"dimensions": kept}
    run = make_run(
        "perspective",
        name.lower() or "perspective",
        results + findings_beside(extra, results),
        slug=name.lower(),
        prose=True,
        score=score,
        commit=fields.text("head_sha", "commit"),
        failures=failures,
        extra=extra,
    )
    return [run]


def _dimensions(fields: Fields) -> list[object]:
    dimensions = fields.get("dimensions")
    if isinstance(dimensions, dict) and not Fields(dimensions).has("findings"):
        return [
            {"name": name, **each} if isinstance(each, dict) else each for name, each in dimensions.items()
        ]
    return array(dimensions)


def _result(entry: object, position: str, dimension: str | None) -> Json:
    fields = Fields(entry)
    parts = dict.fromkeys(
        filter(None, (fields.text("title"), fields.text("description", "claim", "message")))
    )
    if not parts:
        return malformed(entry, position, "it has no `title` or `description`", "Say what is wrong.")
    place = fields.place()
    return make_result(
        "\n\n".join(parts),
        path=place.path,
        region=place.region,
        section=place.section,
        id=fields.text("id"),
        severity=fields.severity(),
        category=fields.text("category"),
        category_hint=dimension,
        cwes=parse_cwes(fields.get("cwe")),
        fix=fields.text("recommendation", "suggested_fix"),
        mitigation=fields.text("mitigation"),
        extra=fields.rest(),
    )
