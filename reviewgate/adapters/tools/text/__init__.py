"""Read the text that linters and compilers print, by the shapes of its lines."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.tools.diagnostic import Diagnostic, runs_of
from reviewgate.adapters.tools.text.failures import failures_of, stated_totals, unclosed_tools
from reviewgate.adapters.tools.text.parts import DATA
from reviewgate.adapters.tools.text.scan import Scan
from reviewgate.model.member import Json

_HEAD = 40
_REVIEW = (
    r"(?m)^(?:# (?!\[[\w./~-]+\]$)[A-Z\W]|#{2,6} |```|~~~\w|(?:[-*] |\d+\. )?\*\*\w|\|[ :-]{3,}\|"
    r"|CODE REVIEW|(?:findings|source_slug|source_skill|format_version|review):|- \[P\d\])"
)
"""The marks of a review. `# [package]` is none, as Go prints that over its findings."""


def find_places(text: str) -> list[Diagnostic]:
    """Return the findings in any text, such as a CI job's log, without asking whether that is all."""
    plain = Document(text.encode(errors="replace"), "log").text
    plain = re.sub(r"(?m)^(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:##\[(?:error|warning)\])?", "", plain)
    return [each for each in Scan(plain).found if each.path]


def _scan(doc: Document) -> Scan:
    if not isinstance(doc.scan, Scan):
        doc.scan = Scan(doc.text, doc.patterns)
    return doc.scan


def is_plainly_output(doc: Document) -> bool:
    """Tell from its first lines that an input is a tool's text, which spares parsing it as data."""
    head = doc.text[:8000]
    if re.match(r'\s*(?:<|\{\s*["}]|\[\s*[\[{"\]])', head) or re.search(
        _REVIEW, head.lstrip()[:200].split("\n")[0]
    ):
        return False
    if doc.patterns and _scan(doc).matched_pattern and not re.search(DATA, head):
        return True
    start = Scan("\n".join(head.split("\n")[:_HEAD]))
    shown = start.found or start.totals or any(start.signs)
    opening = Scan(head.partition("\n")[0]).signs
    named = any(e.tool and e.rule and (len(start.others) < 2 or e.tool in opening) for e in start.found[:1])
    return bool(shown and (named or not re.search(_REVIEW, head)) and not re.search(DATA, head))


def recognises(doc: Document) -> bool:
    if not doc.text or doc.xml is not None:
        return False
    scan = _scan(doc)
    if not scan.found and re.search(DATA, doc.text):
        return False  # The text is only the log around a tool's data.
    if scan.matched_pattern or scan.totals:
        return True
    return bool(scan.found or scan.failures or any(scan.signs)) and not re.search(_REVIEW, doc.text)


def read(doc: Document) -> list[Json]:
    scan = _scan(doc)
    for each in scan.found if doc.tool else ():
        each.tool = doc.tool
    tools = [doc.tool] if doc.tool else [tool for tool, _ in stated_totals(scan)]
    failures, unclosed = failures_of(scan, doc), unclosed_tools(scan)
    warning = f"it lacks the summary of {unclosed[0]}, so a cut would not show." if unclosed else None
    if scan.ends_open:
        warning = "its last line has no end. If the tool was stopped, run it again."
    return runs_of("text", scan.found, tools, failures, None if failures else warning)
