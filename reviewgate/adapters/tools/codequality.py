"""Read GitLab Code Quality reports, and the Code Climate issues that they are a subset of."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, listed, objects, read_each
from reviewgate.adapters.tools.attribution import attribute
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_category
from reviewgate.sarif.build import make_region, make_result, make_run


def _is_issue(entry: Json) -> bool:
    location = entry.get("location")
    return (
        isinstance(location, dict)
        and "path" in location
        and ("check_name" in entry or "fingerprint" in entry)
    )


def recognises(doc: Document) -> bool:
    return any(map(_is_issue, objects(doc.data)[:50]))


def read(doc: Document) -> list[Json]:
    issues = [entry for entry in listed(doc.data) if Fields(entry).text("type") != "measurement"]
    results = read_each(issues, "", _finding, "`description`")
    return [attribute(make_run("gitlab-codequality", "Code Quality", results), doc)]


def _region(location: Fields) -> Json:
    positions = Fields(location.get("positions"))
    begin, end = Fields(positions.get("begin")), Fields(positions.get("end"))
    return make_region(*location.lines("lines", "line")) or make_region(
        begin.integer("line"), end.integer("line"), begin.integer("column"), end.integer("column")
    )


def _finding(entry: Fields) -> Json | None:
    rule = entry.text("check_name")
    claim = entry.text("description", "message") or rule
    if not claim:
        return None
    location = Fields(entry.get("location"))
    labels = listed(entry.entry.get("categories"))
    return make_result(
        claim,
        path=location.text("path"),
        region=_region(location),
        rule_id=rule,
        severity=entry.text("severity"),
        category=next(filter(None, (parse_category(str(label)) for label in labels)), None),
        extra=entry.rest(),
    )
