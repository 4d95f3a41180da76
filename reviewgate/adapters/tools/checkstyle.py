"""Read Checkstyle XML, which many other linters write too."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import failed, malformed
from reviewgate.decoding.values import as_int
from reviewgate.decoding.xml import tag
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_region, make_result, make_run


def recognises(doc: Document) -> bool:
    return tag(doc.xml) == "checkstyle"


def read(doc: Document) -> list[Json]:
    from reviewgate.adapters.tools.attribution import attribute

    results: list[Json] = []
    failures = []
    for parent in doc.xml.iter() if doc.xml is not None else ():
        path = parent.get("name") if tag(parent) == "file" else None
        for child in parent:
            if tag(child) == "exception":
                failures.append(failed(f"checking {path or 'a file'}", (child.text or "").strip()))
            elif tag(child) == "error" or (path and "message" in child.attrib):
                results.append(_finding(child.attrib, child.text, path, len(results) + 1))
    return [attribute(make_run("checkstyle", "Checkstyle", results, failures=failures), doc)]


def _finding(attributes: dict[str, str], text: str | None, path: str | None, number: int) -> Json:
    rule, word = attributes.get("source"), attributes.get("severity", "")
    claim = attributes.get("message", "").strip() or (text or "").strip() or rule
    if not claim:
        return malformed(dict(attributes), f"error {number}", "it has no `message`", "Run the linter again.")
    ignored = word.lower() == "ignore"
    return make_result(
        claim,
        path=path,
        region=make_region(as_int(attributes.get("line")), None, as_int(attributes.get("column"))),
        rule_id=rule,
        severity=word,
        means="info" if ignored else None,
        suppressed="its severity is `ignore`" if ignored else None,
    )
