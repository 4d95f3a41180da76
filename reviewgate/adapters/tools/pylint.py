"""Pylint's `json` and `json2` reports. It writes no SARIF."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, failed, listed, objects, read_each
from reviewgate.model.member import Json
from reviewgate.model.scales import Severity
from reviewgate.sarif.build import make_region, make_result, make_run

_MEANS: dict[str, Severity] = {"convention": "low", "refactor": "low"}


def _messages(doc: Document) -> list[object]:
    return listed(doc.data.get("messages", doc.data) if isinstance(doc.data, dict) else doc.data)


def recognises(doc: Document) -> bool:
    if isinstance(doc.data, dict) and Fields(doc.data.get("statistics")).has("messageTypeCount"):
        return "messages" in doc.data
    return any("symbol" in entry and Fields(entry).has("message-id") for entry in objects(_messages(doc))[:5])


def read(doc: Document) -> list[Json]:
    messages = _messages(doc)
    failures = [failed("Pylint", entry) for entry in objects(messages) if entry.get("type") == "fatal"]
    if not messages and Fields(Fields(doc.data).get("statistics")).integer("modulesLinted") == 0:
        failures.append("Pylint read no file. Check the paths that it is given, and run it again.")
    results = read_each(messages, "messages", _finding, "`message`")
    return [make_run("pylint", "Pylint", results, slug="pylint", failures=failures)]


def _finding(entry: Fields) -> Json | None:
    claim, word = entry.text("message"), entry.text("type") or ""
    if not claim:
        return None
    # Pylint counts columns from 0.
    left, right = (
        None if n is None else n + 1 for n in (entry.integer("column"), entry.integer("endColumn"))
    )
    return make_result(
        claim,
        path=entry.text("path"),
        region=make_region(entry.integer("line"), entry.integer("endLine"), left, right),
        rule_id=entry.text("message-id"),
        severity=word,
        means=_MEANS.get(word.lower()),
        category_hint={"convention": "style", "refactor": "style", "error": "correctness"}.get(word),
        extra=entry.rest(),
    )
