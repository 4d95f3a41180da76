"""Read reviewdog's diagnostic format: rdjson and rdjsonl."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, listed, malformed, objects
from reviewgate.adapters.tools.attribution import attribute
from reviewgate.model.member import Edit, Json
from reviewgate.sarif.build import make_fix, make_region, make_result, make_run, make_uri

_KEYS = frozenset(
    {
        *("message", "location", "severity", "source", "code", "suggestions"),
        *("original_output", "originalOutput", "related_locations", "relatedLocations"),
    }
)
_NUMBERED = {"0": None, "UNKNOWN_SEVERITY": None, "1": "ERROR", "2": "WARNING", "3": "INFO"}


def _is_diagnostic(entry: Json) -> bool:
    location = entry.get("location")
    return (
        "message" in entry
        and entry.keys() <= _KEYS
        and isinstance(location, dict)
        and location.keys() <= {"path", "range"}
        and isinstance(location.get("path", ""), str)
        and isinstance(Fields(location.get("range")).get("start") or {}, dict)
    )


def _is_result(value: Json) -> bool:
    if not value.keys() <= {"diagnostics", "source", "severity"}:
        return False
    # Protocol buffers leave an empty list out, so a clean result may have only its source.
    entries = value.get("diagnostics")
    return (
        Fields(value.get("source")).has("name") or entries == [] or any(map(_is_diagnostic, objects(entries)))
    )


def recognises(doc: Document) -> bool:
    return any(_is_result(value) or _is_diagnostic(value) for value in objects(doc.data)[:50])


def read(doc: Document) -> list[Json]:
    by_tool: dict[str | None, list[Json]] = {}
    links: dict[str, str] = {}
    for number, value in enumerate(listed(doc.data), 1):
        wraps = isinstance(value, dict) and _is_result(value)
        top = Fields(value if wraps else None)
        default = Fields(top.get("source")).text("name")
        entries = (top.get("diagnostics") or []) if wraps else [value]
        if not entries:
            by_tool.setdefault(default, [])
        for index, raw in enumerate(entries if isinstance(entries, list) else [entries]):
            entry = Fields(raw)
            code = Fields(entry.entry.get("code"))
            if (rule := code.text("value")) and (url := code.text("url")):
                links[rule] = url
            position = f"diagnostics[{index}]" if wraps else f"diagnostic {number}"
            by_tool.setdefault(Fields(entry.get("source")).text("name") or default, []).append(
                _finding(entry, top.text("severity"))
                or malformed(raw, position, "it has no `message`", "Run the tool again.")
            )
    runs = [make_run("rdjson", tool or "rdjson", results, slug=tool) for tool, results in by_tool.items()]
    for run in runs:
        if rules := sorted({each.get("ruleId") for each in run["results"]} & links.keys()):
            run["tool"]["driver"]["rules"] = [{"id": rule, "helpUri": links[rule]} for rule in rules]
    return [attribute(run, doc) for run in runs]


def _range(holder: Fields) -> tuple[int | None, int | None, int | None, int | None]:
    span = Fields(holder.get("range"))
    start, end = Fields(span.get("start")), Fields(span.get("end"))
    return start.integer("line"), end.integer("line"), start.integer("column"), end.integer("column")


def _edit(path: str, suggestion: Fields) -> Edit | None:
    first, last, left, right = _range(suggestion)
    text = suggestion.entry.get("text") or ""
    if not first or first < 1 or not isinstance(text, str):
        return None
    if left or right:
        # A range with no end is an insertion.
        right = right or (1 if last and last > first else left)
        left = left or 1
    elif not text:
        last, left, right = (last or first) + 1, 1, 1
    return Edit(
        path=path,
        line_start=first,
        line_end=last or first,
        column_start=left or None,
        column_end=right or None,
        text=text,
    )


def _finding(entry: Fields, default_severity: str | None) -> Json | None:
    rule = entry.text("code") or Fields(entry.entry.get("code")).text("value")
    claim = entry.text("message") or rule
    if not claim:
        return None
    location = Fields(entry.get("location"))
    path = location.text("path")
    words = (_NUMBERED.get(word, word) for word in (entry.text("severity"), default_severity) if word)
    suggestions, related = objects(entry.get("suggestions")), objects(entry.get("related_locations"))
    # The tool's raw line adds nothing, and may hold the source text.
    entry.get("original_output")
    result = make_result(
        claim,
        path=path,
        region=make_region(*_range(location)),
        rule_id=rule,
        severity=next(filter(None, words), None),
        extra=entry.rest(),
    )
    # reviewdog offers each suggestion by itself, so they are alternatives.
    if path and (edits := [edit for each in suggestions if (edit := _edit(path, Fields(each)))]):
        result["fixes"] = [make_fix([edit]) for edit in edits]
    if places := [place for number, each in enumerate(related) if (place := _related(number, Fields(each)))]:
        result["relatedLocations"] = places
    return result


def _related(number: int, entry: Fields) -> Json | None:
    location = Fields(entry.get("location"))
    if not (path := location.text("path")):
        return None
    physical: Json = {"artifactLocation": {"uri": make_uri(path)}}
    if region := make_region(*_range(location)):
        physical["region"] = region
    return {"id": number, "physicalLocation": physical, "message": {"text": entry.text("message") or path}}
