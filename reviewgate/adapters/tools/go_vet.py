"""Read both streams of `go vet -json`. Its advice is in the JSON, so all else tells of a failed build."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import failed
from reviewgate.adapters.tools import native
from reviewgate.adapters.tools.diagnostic import runs_of
from reviewgate.adapters.tools.text.failures import failures_of
from reviewgate.adapters.tools.text.scan import Scan
from reviewgate.model.member import Json
from reviewgate.sarif.access import facts_of

HEADING = "# go vet -json\n"
"""A caller that knows the command puts this first, because a failed build may print no JSON at all."""
_REPORT = r'(?m)^\{(?:\}|\n\t"[^"\n]+": \{.*(?:\n\t.*)*+\n\})$'
_CHATTER = r"(?m)^(?:# .*|go: downloading .*)$"


def recognises(doc: Document) -> bool:
    if doc.text.startswith(HEADING):
        return True
    return bool(re.search(_REPORT, doc.text) and re.match(r"\s*(?:vet: )?\S+\.go:\d+:\d+: ", _errors(doc)))


def _errors(doc: Document) -> str:
    return re.sub(_CHATTER, "", re.sub(_REPORT, "", doc.text))


def read(doc: Document) -> list[Json]:
    errors = _errors(doc)
    scan = Scan(errors)
    # Go names each package that it fails to compile. It starts on none if it cannot load them all.
    started = re.search(r"(?m)^(?:# |vet: |\{)", doc.text.removeprefix(HEADING))
    for each in scan.found:
        each.tool, each.severity, each.rule = "go-vet", "error", "" if started else "load"
    failures = failures_of(scan, doc) if errors.strip() else []
    if scan.others and not (scan.found or scan.failures):
        failures = [f"The build failed: {errors.strip()[:200]!r}. Put that right, and run it again."]
    reports = Document("\n".join(re.findall(_REPORT, doc.text)).encode(), doc.name, doc.limits)
    advice = native.read(reports) if native.recognises(reports) else []
    failures += (each for run in advice for each in facts_of(run).get("failures", ()))
    if "\n\t\t" in reports.text and not advice:
        failures.append(failed("go vet", " ".join(reports.text.split())))
    [run] = runs_of("go-vet", scan.found, ["go-vet"], failures)
    return [run | {"results": [*run["results"], *(each for more in advice for each in more["results"])]}]
