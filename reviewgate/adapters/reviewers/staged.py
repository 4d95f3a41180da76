"""Read the text report of the staged code review: `CODE REVIEW —`, then findings in confidence bands."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import RUN_AGAIN, Place, lines_of, malformed, parse_place
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_result, make_run

_TITLE = r"(?m)^[#* ]{0,8}CODE REVIEW (?:[^\x00-\x7f]|[-?])"
_BAND = r"(?i)\W{0,12}(critical|important)\W{0,4}\(confidence"
_BULLET = r"(?:(?:[-*+•]|\d{1,5}\.)\s+|[^A-Za-z0-9\[]{0,6}(?=\[.{1,500}:\d))(.*)"
_TYPES = ("state-bug", "compliance", "regression")


def recognises(doc: Document) -> bool:
    return re.search(_TITLE, doc.text[:2000]) is not None


def read(doc: Document) -> list[Json]:
    items: list[tuple[str | None, list[str]]] = []
    band = None
    indent = None
    for line in lines_of(doc.text):
        bare = line.strip()
        depth = len(line) - len(line.lstrip())
        bullet = re.match(_BULLET, bare)
        if heading := re.match(_BAND, bare):
            band, indent = heading[1].upper(), None
        elif bullet and (_split(bullet[1])[0].line_start or (band and (indent is None or depth <= indent))):
            items.append((band, [bullet[1]]))
            indent = depth
        elif indent is not None and (depth > indent or bare.startswith(("Source:", "Type:", "Fix:"))):
            items[-1][1].append(bullet[1] if bullet else bare)
        elif bare and depth == 0:
            band, indent = (band if indent is None else None), None
    results = [_finding(band, lines) for band, lines in items if lines[0].lower().strip("(). ") != "none"]
    failures = []
    if not results and "no issues found" not in doc.text.lower():
        failures.append(f"the report has neither a finding nor `No issues found.` {RUN_AGAIN}")
    return [make_run("staged-review", "staged code review", results, prose=True, failures=failures)]


def _split(head: str) -> tuple[Place, str]:
    """Return the place in brackets, which may hold brackets itself, and the title."""
    where, closed, title = f"{head} ".partition("] ")
    return (parse_place(where[1:]), title.strip()) if closed and head.startswith("[") else (Place(), head)


def _finding(band: str | None, lines: list[str]) -> Json:
    place, title = _split(lines[0])
    texts: dict[str, list[str]] = {"claim": [title], "fix": [], "source": [], "type": []}
    current = "claim"
    for line in lines[1:]:
        for cell in line.split(" | ") if line.startswith(("Source:", "Type:")) else [line]:
            name, _, value = cell.partition(":")
            if name in ("Fix", "Source", "Type"):
                current, cell = name.lower(), value.strip()
            elif current != "fix":
                current = "claim"
            texts[current].append(cell)
    claim, fix, source, kind = ("\n".join(parts).strip() for parts in texts.values())
    if not claim:
        return malformed(lines, lines[0][:200], "the finding has no text", "Add it after the place.")
    return make_result(
        claim,
        path=place.path,
        region=place.region,
        section=place.section,
        severity=band,
        type=kind.lower() if kind.lower() in _TYPES else None,
        category_hint="correctness" if kind.lower() in ("state-bug", "regression") else None,
        # The lower band straddles the thresholds, and its floor would filter findings that passed them.
        confidence=90 if band == "CRITICAL" else None,
        fix=fix,
        extra={"agent": source} if source else None,
    )
