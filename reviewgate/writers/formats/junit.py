"""Write JUnit XML. A case fails only if it blocks the change, and any other problem is a skipped case."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, tostring

from junit_xml import TestCase, TestSuite

from reviewgate.model.report import Condition, Finding, Pair, Report
from reviewgate.model.scales import blocked_by
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import clip, one_line, xml

_SIZE = 4000


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    failed = [condition for condition in report.conditions if condition.blocks(report.blockers)]
    conflicts = wording.conflict_notes(report)
    groups = {
        "gate": [_condition(each, each in failed, report) for each in report.conditions],
        "conflicts": [_pair(pair, "conflicts", report) for pair in report.conflicts],
        "overlaps": [_pair(pair, "overlaps", report) for pair in report.overlaps]
        if "overlaps" in report.blockers
        else [],
        "findings": [_finding(each, report, conflicts.get(each.id)) for each in report.findings],
        "inputs": list(_problems(report)),
    }
    if report.blocked and not any(case.failures for cases in groups.values() for case in cases):
        groups["gate"].append(_case("gate", "verdict", "failure", report.why, _next_steps(report)))
    facts = {
        "verdict": report.verdict,
        "complete": str(report.complete).lower(),
        "why": _line(wording.why(report)),
    }
    suites = [
        TestSuite(f"reviewgate.{name}", cases, properties=facts if name == "gate" else None)
        for name, cases in groups.items()
        if cases or name == "gate"
    ]
    # junit-xml's own serialiser spends most of its time on characters that `xml` has already removed.
    root = Element("testsuites", name="reviewgate")
    root.extend([suite.build_xml_doc() for suite in suites])
    for total in ("tests", "failures", "errors", "skipped"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    text = tostring(root, encoding="unicode")
    yield b'<?xml version="1.0" encoding="utf-8"?>\n'
    yield text.replace("<testcase ", "\n<testcase ").encode()
    yield b"\n"


def _line(text: str, limit: int = 400) -> str:
    return xml(one_line(text, limit))


def _case(group: str, name: str, state: str, message: str, text: str, path: str | None = None) -> Any:
    case = TestCase(_line(name), f"reviewgate.{group}", file=path and _line(path, 4096))
    # GitLab shows only an element's text, and junit-xml leaves out a failure that has none.
    message, text = _line(message, 200) or state, xml(text or message) or state
    if state == "failure":
        case.add_failure_info(message, text)
    elif state == "error":
        case.add_error_info(message, text)
    elif state == "skipped":
        case.add_skipped_info(message, text)
    else:
        case.stdout = text
    return case


def _next_steps(report: Report) -> str:
    steps = (line for step in report.steps[:20] for line in (step.text, wording.command(step)) if line)
    return clip("\n".join([wording.why(report), *steps]), _SIZE)


def _condition(condition: Condition, blocks: bool, report: Report) -> Any:
    name, text = f"{condition.verdict}: {condition.label} ({condition.name})", wording.measured(condition)
    if blocks:
        return _case("gate", name, "failure", text, f"{text}\n{_next_steps(report)}")
    if not condition.met:
        return _case("gate", name, "skipped", f"Not met, and not blocking: {text}", "")
    return _case("gate", name, "skipped" if condition.actual is None else "passed", text, "")


def _pair(pair: Pair, kind: str, report: Report) -> Any:
    state = "passed" if pair.resolution else "failure" if pair.open and kind in report.blockers else "skipped"
    message = f"{pair.region}: {pair.summary or 'two fixes for the same lines'}"
    lines = [clip(message, 1000), clip(wording.standing(pair), 1000)]
    for side in (pair.a, pair.b):
        lines.append(clip(f"{side.id} from {side.member.source.slug}: {side.member.claim}", 1000))
        if fix := wording.advice(side):
            lines.append(f"  Fix: {clip(fix, 1000)}")
    path = wording.repository_path(pair.a.place)
    return _case(kind, f"{pair.id} {pair.nature or 'overlap'}", state, message, "\n".join(lines), path)


def _finding(finding: Finding, report: Report, conflict: str | None) -> Any:
    """Build a finding's case. Its name has no line, because GitLab matches names across branches."""
    entry = finding.entries[0]
    head = f"{finding.priority} {entry.severity} at {wording.where(entry)}, from {', '.join(finding.sources)}"
    if finding.blocks and blocked_by(entry.severity, report.blockers):
        head = f"{head}. Its severity blocks, by fail-on."
    return _case(
        "findings",
        f"{clip(wording.rule(finding), 100)} [{clip(entry.id, 200)}] {entry.fingerprint[-8:]}",
        "failure" if finding.blocks else "skipped",
        entry.member.claim,
        f"{clip(head, 1000)}\n{wording.describe(finding, conflict, _SIZE)}",
        wording.repository_path(entry.place),
    )


def _problems(report: Report) -> Iterator[Any]:
    for n, problem in enumerate(report.problems, 1):
        text = clip(f"The run is incomplete. {problem}", _SIZE)
        yield _case("inputs", f"{clip(problem.input, 300)} ({n})", "error", problem.message, text)
    if not report.complete and not report.problems:
        yield _case("inputs", "complete", "error", "The run is incomplete.", report.why)
