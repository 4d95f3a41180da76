"""Write GitLab's Code Quality report."""

from collections.abc import Iterator
from hashlib import sha256

from reviewgate.model.member import Json
from reviewgate.model.report import Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording
from reviewgate.writers.common.escape import clip

_SEVERITY = {"critical": "critical", "high": "major", "medium": "minor", "low": "info", "info": "info"}
_SIZE = 2000


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    yield from stream.array(_distinct(_issues(report)))
    yield b"\n"


def _issues(report: Report) -> Iterator[Json]:
    # The format has no place for a run's status, and an empty list would read as a clean review.
    for problem in report.problems:
        severity = "blocker" if report.exit_status == 2 else "info"
        yield _about_the_run(report, "incomplete", f"The review is incomplete. {problem}", severity)
    if report.exit_status == 1 and not any(each.blocks for each in report.findings):
        yield _about_the_run(report, "blocked", f"The change is blocked. {wording.why(report)}", "blocker")
    conflicts = wording.conflict_notes(report)
    for finding in report.findings:
        entry = finding.entries[0]
        text = wording.describe(finding, conflicts.get(entry.id), _SIZE)
        path = wording.repository_path(entry.place)
        first = (path and entry.place.line_start) or 1
        yield {
            "description": text if path else f"{text}\n{wording.pinned(entry)}",
            "check_name": wording.rule(finding),
            "fingerprint": entry.fingerprint,
            "severity": _SEVERITY[entry.severity],
            "location": {
                "path": path or report.anchor,
                "lines": {"begin": first, "end": (path and entry.place.line_end) or first},
            },
        }


def _about_the_run(report: Report, name: str, text: str, severity: str) -> Json:
    return {
        "description": clip(text, _SIZE),
        "check_name": f"reviewgate/{name}",
        "fingerprint": sha256(stream.encode(text)).hexdigest()[:32],
        "severity": severity,
        "location": {"path": report.anchor, "lines": {"begin": 1}},
    }


def _distinct(issues: Iterator[Json]) -> Iterator[Json]:
    """Make each fingerprint distinct, since GitLab shows only one of the issues that share one."""
    seen: dict[str, int] = {}
    for issue in issues:
        key = issue["fingerprint"]
        seen[key] = n = seen.get(key, 0) + 1
        if n > 1:
            issue["fingerprint"] = f"{key}-{n}"
        yield issue
