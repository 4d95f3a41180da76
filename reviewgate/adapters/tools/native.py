"""Read a tool's own JSON by its field map, and Cppcheck's XML.

Only the mapped fields are kept, so the secrets that a scanner quotes never reach a report.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import dropwhile
from typing import Any

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import failed, listed, malformed, objects, parse_lines, parse_place
from reviewgate.adapters.tools import known
from reviewgate.adapters.tools.diagnostic import Diagnostic, is_note_on, runs_of
from reviewgate.adapters.tools.field_maps import MAPS, FieldMap
from reviewgate.decoding.values import as_int, as_text
from reviewgate.decoding.xml import children, tag
from reviewgate.model.member import Edit, Json
from reviewgate.sarif.access import array, obj, parse_cwes, with_facts

Trail = tuple[tuple[str, Any], ...]
"""The way from a report to a value: each key, and what stands under it."""
_NUMBERS = ("line", "column", "end_line", "end_column")
_WORDS = {"2": "error", "1": "warning", "weak": "low", "negligible": "info", "ice": "error"}


def _walk(trail: Trail, steps: list[str]) -> Iterator[Trail]:
    key, value = trail[-1]
    if not steps:
        yield trail
    elif steps[0] != "*":
        if (inner := obj(value).get(steps[0].replace("?", " "))) is not None:
            yield from _walk((*trail, (steps[0], inner)), steps[1:])
    elif isinstance(value, dict | list):
        for pair in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _walk((*trail, pair), steps[1:])


def _each(report: object, paths: str) -> Iterator[Trail]:
    for path in paths.split() or [""]:
        yield from _walk((("", report),), path.split(".") if path else [])


def _values(reports: list[Any], paths: str) -> list[Any]:
    return [trail[-1][1] for report in reports for trail in _each(report, paths)] if paths else []


@cache
def _getter(path: str) -> Callable[[Trail], Any]:
    """Return the function that reads a field's path."""
    if "|" in path:
        getters = [_getter(each) for each in path.split("|")]
        return lambda trail: next((value for get in getters if (value := get(trail))), None)
    if "{" in path:
        return lambda trail: _filled(path, trail)
    if path == "error":
        return lambda trail: path
    if path[0] == "@":
        return lambda trail: trail[1 - 2 * len(path)][0]
    if path[0] == "^":
        return lambda trail: next(filter(None, (obj(v).get(path[1:]) for _, v in trail[-2::-1])), None)
    steps = [int(step) if step.isdigit() else step for step in path.split(".")]

    def get(trail: Trail) -> Any:
        value = trail[-1][1]
        try:
            for step in steps:
                value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
        return value

    return get


def _filled(template: str, trail: Trail) -> str | None:
    parts = re.split(r"[{}]", template)
    values = [as_text(_getter(path)(trail)) or "" for path in parts[1::2]]
    parts[1::2] = values
    return "".join(parts) if all(values) else None


@cache
def _fields(row: FieldMap) -> list[tuple[str, Callable[[Trail], Any]]]:
    pairs = (each.partition("=") for each in row.fields.split("; "))
    return [(name, _getter(path)) for name, _, path in pairs]


def _fits(row: FieldMap, report: Json) -> bool:
    if row.tool == "go-vet":
        return any("posn" in obj(each) for each in _values([report], row.entries))
    if row.keys == "comments":  # Reviewers' lists have this key too.
        first = objects(report.get("comments"))[:1]
        return len(report) == 1 and any(each.keys() >= {"code", "level", "endColumn"} for each in first)
    return report.keys() >= set(row.keys.split())


def _row_of(report: Json) -> FieldMap | None:
    return next((row for row in MAPS if _fits(row, report)), None)


def _row(doc: Document) -> FieldMap | None:
    return next(filter(None, map(_row_of, filter(None, objects(doc.data)[:200]))), None) if doc.data else None


def recognises(doc: Document) -> bool:
    return _row(doc) is not None


def read(doc: Document) -> list[Json]:
    from reviewgate.adapters.tools.text.failures import failures_around, unread_rules

    row, reports = _row(doc), listed(doc.data)
    assert row
    found: list[Diagnostic] = []
    for number, report in enumerate(reports, 1):
        if row.entries and not _belongs(row, report):
            found.append(_unreadable(row, f"part {number}", "it is not this tool's report"))
            continue
        for trail in _each(report, row.entries):
            each = _diagnostic(row, trail, len(found) + 1)
            if each and found and is_note_on(each, found[-1]):
                found[-1].notes += (each,) * (len(found[-1].notes) < 20)
            elif each:
                found.append(each)
    failures = [*unread_rules(found), *_failures(row, reports, found), *failures_around(doc.prose)]
    if row.tool == "bandit" and "\nresults:" in doc.text and any(map(_is_short, objects(reports))):
        failures.append("It is cut off: it lacks findings that its `metrics` count. Run Bandit again.")
    runs = runs_of(row.tool, found, [row.tool], failures)
    if not found and (counts := _values(reports, row.files)) and not any(counts):
        return [with_facts(run, {"read_no_file": True}) for run in runs]
    return runs


def _is_short(report: Json) -> bool:
    """Tell whether Bandit's YAML has lost its end.

    Its metrics also count what `-l` and `-i` hide, so only findings that rank with the listed ones are due.
    """
    results = objects(report.get("results"))
    if not results or "test_name" not in results[-1]:
        return report.get("results") != []
    levels = ("UNDEFINED", "LOW", "MEDIUM", "HIGH")
    shown = {f"{s}.{each.get(f'issue_{s.lower()}')}" for each in results for s in ("SEVERITY", "CONFIDENCE")}

    def as_high(counts: Json, scale: str) -> int:
        keys = dropwhile(lambda key: key not in shown, (f"{scale}.{level}" for level in levels))
        return sum(as_int(counts.get(key)) or 0 for key in keys)

    def due(counts: Json) -> int:
        everything = sum(as_int(counts.get(f"SEVERITY.{level}")) or 0 for level in levels)
        return as_high(counts, "SEVERITY") + as_high(counts, "CONFIDENCE") - everything

    files = (obj(counts) for name, counts in obj(report, "metrics").items() if name != "_totals")
    return sum(max(due(counts), 0) for counts in files) > len(results)


def _belongs(row: FieldMap, report: object) -> bool:
    if not isinstance(report, dict):
        return False
    if row.tool in ("clippy", "go-vet"):
        return "reason" in report if row.tool == "clippy" else all(map(obj, report.values()))
    lists = (report.get(path.partition(".")[0]) for path in row.entries.split())
    return report.keys() >= set(row.keys.split()) and all(isinstance(v, list | dict | None) for v in lists)


def _failures(row: FieldMap, reports: list[Any], found: list[Diagnostic]) -> Iterator[str]:
    # Semgrep lists warnings among its errors.
    errors = [e for e in _values(reports, row.errors) if e and obj(e).get("level") not in ("warn", "info")]
    if errors:
        first = obj(errors[0])
        if (file := first.get("filename")) and (reason := first.get("reason")):
            yield f"{row.tool} could not check {file}: {reason}. Put that right, and run it again."
        else:
            yield failed(row.tool, f"it left out {errors[0]} findings" if type(errors[0]) is int else errors)
    stated = sum(as_int(each) or 0 for each in _values(reports, row.total))
    if stated > len(found):
        yield f"{row.tool} counts {stated} finding(s), but lists {len(found)}. Run it again."
    if row.tool == "clippy" and row.entries:
        ends = [each for each in objects(reports) if each.get("reason") == "build-finished"]
        if not ends:
            yield "It is cut off: Cargo's `build-finished` is missing. Run it again."
        elif not ends[-1].get("success") and not any(each.severity == "error" for each in found):
            yield failed("The build")


def _unreadable(row: FieldMap, position: str, cause: str) -> Diagnostic:
    return Diagnostic(tool=row.tool, malformed=malformed(None, position, cause, "Run the tool again."))


def _diagnostic(row: FieldMap, trail: Trail, number: int) -> Diagnostic | None:
    if (prepare := _PREPARE.get(row.tool)) and isinstance(trail[-1][1], dict):
        if (added := prepare(trail[-1][1], trail)) is None:
            return None
        trail = (*trail[:-1], (trail[-1][0], trail[-1][1] | added))
    each = Diagnostic(tool=row.tool)
    for name, get in _fields(row):
        if (value := get(trail)) is None:
            continue
        if name in _NUMBERS:
            count = value if type(value) is int else parse_lines(value)[0] or 0
            setattr(each, name, count + (name in row.from_zero.split()))
        elif name == "cwes":
            each.cwes = tuple(parse_cwes(value))
        elif name == "suppressed":
            each.suppressed = "the tool marks it as suppressed or corrected" if value else ""
        else:
            setattr(each, name, (as_text(value) or "").strip())
    if not each.message:
        return _unreadable(row, f"finding {number}", "it has no message")
    each.severity = _WORDS.get(word := each.severity.lower(), word)
    each.rule = known.spelling(row.tool, each.rule) if each.rule else ""
    each.message = known.without_rule(each.message, each.rule)
    if row.tool in ("checkov", "grype"):  # They begin a path within the project with a slash.
        each.path = each.path.lstrip("/")
    if row.edits and each.path:
        each.edits = _edits(row, trail[-1][1], each.path)
    return each


def _edits(row: FieldMap, entry: Json, path: str) -> tuple[Edit, ...]:
    """Return a fix's replacements, or none unless all of them can be read."""
    where, *places, content = row.edits.split(" ")
    edits = []
    for trail in _each(entry, where) if not entry.get("cell") else ():
        line, column, end_line, end_column = (as_int(_getter(place)(trail)) for place in places)
        text = _getter(content)(trail)
        if not (line and column and end_line and end_column and isinstance(text, str)):
            return ()
        edits.append(
            Edit(
                path=path,
                line_start=line,
                line_end=end_line,
                column_start=column,
                column_end=end_column,
                text=text,
            )
        )
    return tuple(edits)


@lru_cache(maxsize=1)
def _line_starts(source: str) -> list[int]:
    """Return where lines start, or nothing if a character takes two of JavaScript's offsets."""
    wide = re.search("[\U00010000-\U0010ffff\u2028\u2029\ufeff]", source)
    return [] if wide else [0, *(found.end() for found in re.finditer(r"\r\n?|\n", source))]


def _eslint(entry: Json, trail: Trail) -> Json:
    source, span = obj(trail[0][1]).get("source"), array(obj(entry, "fix").get("range"))
    starts = _line_starts(source) if span and isinstance(source, str) else []
    if not starts or [type(each) for each in span] != [int, int]:
        return {}
    first, last = (bisect_right(starts, offset) for offset in span)
    columns = {"column": span[0] - starts[first - 1] + 1, "end_column": span[1] - starts[last - 1] + 1}
    return {"edit": {"line": first, "end_line": last, **columns, "text": entry["fix"].get("text")}}


def _markdownlint(entry: Json, trail: Trail) -> Json:
    parts = ("{ruleDescription}", "[{errorDetail}]", '[Context: "{errorContext}"]')
    added: Json = {"message": " ".join(filter(None, (_filled(part, trail) for part in parts)))}
    if fix := obj(entry, "fixInfo"):
        line = as_int(fix.get("lineNumber") or entry.get("lineNumber")) or 0
        column, count = as_int(fix.get("editColumn")) or 1, as_int(fix.get("deleteCount")) or 0
        end = (
            {"end_line": line + 1, "end_column": 1}
            if count < 0
            else {"end_line": line, "end_column": column + count}
        )
        added["edit"] = {"line": line, "column": column, **end, "text": fix.get("insertText", "")}
    return added


def _clippy(entry: Json, trail: Trail) -> Json | None:
    spans, notes = objects(entry.get("spans")), objects(entry.get("children"))
    if not spans and (entry.get("level") != "error" or ("children" in entry and entry.get("code") is None)):
        return None  # A count of the findings, or a pointer to their explanations.
    primary = next((span for span in spans if span.get("is_primary")), {})
    helps = [as_text(note.get("message")) or "" for note in notes if note.get("level") == "help"]
    sure = [
        span
        for note in notes
        for span in objects(note.get("spans"))
        if span.get("suggestion_applicability") == "MachineApplicable"
    ]
    return {
        "primary": primary,
        "help": next((text for text in helps if "https://" not in text), None),
        "url": next((text[text.index("https://") :] for text in helps if "https://" in text), None),
        "replacements": sure
        if all(span.get("file_name") == primary.get("file_name") for span in sure)
        else [],
    }


def _zizmor(entry: Json, trail: Trail) -> Json:
    places = objects(entry.get("locations"))
    primary = [each for each in places if obj(each, "symbolic").get("kind") == "Primary"]
    return {"primary": (primary or places or [{}])[0]}


def _go_vet(entry: Json, trail: Trail) -> Json:
    position = as_text(entry.get("posn")) or ""
    place = parse_place(position)
    return {"path": place.path, "line": place.line_start, "column": position.rpartition(":")[2]}


def _shellcheck(entry: Json, trail: Trail) -> Json:
    """Word the fix, for the format whose columns count a tab as up to eight and so give no sure edit."""
    texts = [f"`{each.get('replacement')}`" for each in objects(obj(entry, "fix").get("replacements"))]
    return {"advice": f"Write {' and '.join(texts)}, as `shellcheck -f diff` shows."} if texts else {}


def _trivy(entry: Json, trail: Trail) -> Json:
    message = _getter("{PkgName} {InstalledVersion}: {Title}|{PkgName} has {VulnerabilityID}")(trail)
    secret = {"CweIDs": [798]} if trail[-1][0] == "Secrets" else {}
    return {"message": message, "passed": entry.get("Status") == "PASS", **secret}


_PREPARE: dict[str, Callable[[Json, Trail], Json | None]] = {
    "eslint": _eslint,
    "markdownlint": _markdownlint,
    "clippy": _clippy,
    "zizmor": _zizmor,
    "go-vet": _go_vet,
    "shellcheck": _shellcheck,
    "trivy": _trivy,
}
"""What a path cannot reach is worked out and added to the entry. None means that it is no finding."""


def recognises_cppcheck(doc: Document) -> bool:
    return doc.xml is not None and tag(doc.xml) == "results" and bool(children(doc.xml, "cppcheck"))


def read_cppcheck(doc: Document) -> list[Json]:
    from reviewgate.adapters.tools.text.failures import unread_rules

    found = []
    for error in doc.xml.iter("error") if doc.xml is not None else ():
        each, *notes = [
            Diagnostic(get("file", ""), as_int(get("line")) or 0, as_int(get("column")) or 0, get("info", ""))
            for get in (place.attrib.get for place in children(error, "location"))
        ] or [Diagnostic()]
        each.rule, each.severity, each.tool = error.get("id", ""), error.get("severity", ""), "cppcheck"
        each.message, each.notes = error.get("msg") or each.rule, tuple(notes)
        each.cwes = tuple(parse_cwes(error.get("cwe")))
        found.append(each)
    return runs_of("cppcheck", found, ["cppcheck"], unread_rules(found))
