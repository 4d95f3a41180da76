"""Duplicates across tools: does `check` merge what ruff and bandit both report, and nothing else?

A pair is ruff's Snnn and bandit's Bnnn on one start line. Each result gets its own id before it is judged, so
that the report says exactly which were merged. Run with `python -m benchmarks.quality.tools`.
"""

import ast
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.corpus import PROJECTS, Project, check, real_project


class Result(NamedTuple):
    tool: str
    path: str
    rule: str
    """In bandit's spelling, where both tools have it."""
    line: int


def _numbered(project: Project, tool: str, folder: Path, results: dict[str, Result]) -> Path:
    """A copy of the tool's report whose results have ids. Adds each to `results`."""
    log = json.loads(getattr(project, tool).read_bytes())
    for number, result in enumerate(log["runs"][0]["results"]):
        place = result["locations"][0]["physicalLocation"]
        path = unquote(place["artifactLocation"]["uri"]).rpartition(f"/{project.root.name}/")[2]
        rule = re.sub(r"^S(?=\d)", "B", result["ruleId"])
        results[f"{tool}-{number}"] = Result(tool, path, rule, place["region"]["startLine"])
        result.setdefault("properties", {})["reviewgate"] = {"id": f"{tool}-{number}"}
    copy = folder / f"{tool}.sarif"
    copy.write_text(json.dumps(log), encoding="utf-8")
    return copy


def _statement(path: Path, line: int) -> int:
    """The first line of the innermost statement that holds a line."""
    statements = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.stmt))
    return max(
        (node.lineno for node in statements if node.lineno <= line <= (node.end_lineno or 0)), default=line
    )


def _kind(root: Path, group: list[Result]) -> str:
    """What a merged finding is: `merged` for a pair, `same statement`, `repeat` or `wrong`."""
    if len({(result.path, result.rule) for result in group}) > 1:
        return "wrong"
    if sorted(result.tool for result in group) != ["bandit", "ruff"]:
        return "repeat" if len(set(group)) == 1 else "wrong"
    a, b = group
    if a.line == b.line:
        return "merged"
    # On a call over several lines, bandit points at the call and ruff at the argument.
    together = _statement(root / a.path, a.line) == _statement(root / b.path, b.line)
    return "same statement" if together else "wrong"


def measure(name: str) -> Counter[str]:
    project = real_project(name)
    results: dict[str, Result] = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = [_numbered(project, tool, Path(folder), results) for tool in ("ruff", "bandit")]
        report = check(project.root, *inputs)
    ruff, bandit = (
        Counter((one.path, one.rule, one.line) for one in results.values() if one.tool == tool)
        for tool in ("ruff", "bandit")
    )
    groups = (finding["merged_from"] for finding in report["findings"])
    counts = Counter(
        _kind(project.root, [results[member] for member in group]) for group in groups if len(group) > 1
    )
    counts.update(results=len(results), pairs=(ruff & bandit).total())
    return counts


def main() -> int:
    counts = sum(map(measure, PROJECTS), Counter[str]())
    print(
        f"Duplicates across tools: {counts['results']} results of ruff and bandit on {' and '.join(PROJECTS)}"
    )
    print(f"  pairs merged one to one          {counts['merged']} of {counts['pairs']} (target: 99%)")
    print(f"  wrong merges                     {counts['wrong']} (target: under 1% of the pairs)")
    print(f"  merged within one statement      {counts['same statement']}")
    print(f"  one tool's repeats on one line   {counts['repeat']}")
    return 0 if counts["merged"] >= 0.99 * counts["pairs"] > 99 * counts["wrong"] else 1


if __name__ == "__main__":
    raise SystemExit(main())
