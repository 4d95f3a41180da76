"""Read the JUnit reports of linters, whose cases are findings and not tests."""

import re
from typing import TYPE_CHECKING

from reviewgate.adapters.tools import known
from reviewgate.adapters.tools.diagnostic import Diagnostic, runs_of
from reviewgate.decoding.values import as_int
from reviewgate.decoding.xml import children, tag
from reviewgate.model.member import Json

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_SIGNS = {
    "ruff": r"^ruff\n.*\norg\.ruff\n|^ruff\nruff\n",
    "biome": r"^Biome\n",
    "oxlint": r"^Oxlint\n",
    "eslint": r"\norg\.eslint\n",
    "bandit": r"^bandit\n",
    "mypy": r"^mypy\n",
    "hadolint": r"^Hadolint run at ",
    "semgrep": r"\nsemgrep results\n",
    "rubocop": r"\nrubocop\n",
    "pylint": r"\npylint\n$",
    "golangci-lint": r"\.go\n\n.*\.go:\d+:\d+\n$",
}
"""How each tool fills these lines: the report's name, its first suite's name and package, its first class."""
_PLACE = r"(?P<path>.+):(?P<line>\d+):(?P<column>\d+)"
_FIELDS = {
    "bandit": r"Test ID: (?P<rule>\w+)(?:.*\nCWE: CWE-(?P<cwe>\d+))?"
    r"(?s:.*)\nLocation (?P<path>.+):(?P<line>\d+)",
    "hadolint": r"File: (?P<path>.+)\nLine: (?P<line>\d+)",
    "pylint": r"(?P<rule>[A-Z]\d{4}):(?P<message>.*)",
    "rubocop": _PLACE,
    "golangci-lint": r"(?s:.*?): (?P<message>(?s:.*?))"
    r"\nCategory: .*\nFile: (?P<path>.+)\nLine: (?P<line>\d+)",
    "eslint": r"line (?P<line>\d+), col (?P<column>\d+), (?P<severity>\w+) - ",
    "": r"line (?P<line>\d+), col(?:umn)? (?P<column>\d+), ",
}
"""What a failure's text holds that its attributes do not."""


def linter_of(root: "Element") -> str | None:
    suite = next((each for each in root.iter() if tag(each) == "testsuite"), root)
    case = next((each for each in root.iter() if tag(each) == "testcase"), suite)
    names = (root.get("name"), suite.get("name"), suite.get("package"), case.get("classname"))
    signs = "".join(f"{(name or '')[-300:]}\n" for name in names)
    return next((tool for tool, sign in _SIGNS.items() if re.search(sign, signs)), None)


def read(root: "Element", tool: str) -> list[Json] | None:
    """Return None if a failure has no place, because it then is a test in a suite with a linter's name."""
    from reviewgate.adapters.tools.text.failures import failures_around, unread_rules
    from reviewgate.adapters.tools.text.scan import Scan

    found: list[Diagnostic] = []
    failures: list[str] = []
    for suite in (each for each in root.iter() if tag(each) == "testsuite"):
        for case in children(suite, "testcase"):
            for fault in children(case, "failure", "error"):
                text = "".join(fault.itertext()).strip()
                read = Scan(text).found if tool == "mypy" else [_finding(tool, suite, case, fault, text)]
                if not (read and all(each.path for each in read)):
                    return None
                if tool == "mypy" and tag(fault) == "error":
                    failures += failures_around("error: mypy stopped before it had checked every file")
                found += read
    for each in found:
        each.tool = tool
    stated = max(as_int(each.get("failures")) or 0 for each in root.iter())
    if stated > len(found):
        failures.append(f"{tool} counts {stated} finding(s), but lists {len(found)}. Run it again.")
    return runs_of("junit", found, [tool], failures + unread_rules(found))


def _finding(tool: str, suite: "Element", case: "Element", fault: "Element", text: str) -> Diagnostic:
    match = re.match(_FIELDS.get(tool, _FIELDS[""]), text[:2000]) if tool != "semgrep" else None
    get = (case.attrib | (match.groupdict("") if match else {})).get
    rule = get("rule") or fault.get("id") or re.sub(r"^org\.\w+\.", "", get("name", ""))
    rule = {"biome": rule.replace(".", "/"), "eslint": "" if rule == "unknown" else rule}.get(tool, rule)
    word = get("severity") or fault.get("type", "")
    if tool == "oxlint":
        word = "error" if tag(fault) == "error" else "warning"
    elif tool in ("biome", "rubocop"):
        word = known.usual_word(tool, rule)
    line = as_int(get("line")) or 0
    return Diagnostic(
        get("path")
        or get("file")
        or (suite.get("name", "") if match or get("line") or tool == "biome" else ""),
        line,
        as_int(get("column")) or 0,
        known.without_rule(get("message") or fault.get("message") or text or rule, rule),
        word.lower(),
        rule,
        url=fault.get("more_info", ""),
        cwes=tuple(filter(None, [as_int(get("cwe"))])),
    )
