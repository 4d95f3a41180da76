"""Reports for the writers' tests, made by the real adapters and engine."""

import json

import jsonschema

from reviewgate.adapters.registry import read_input
from reviewgate.engine.context import JudgeContext
from reviewgate.engine.pipeline import judge
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.config import Limits
from reviewgate.model.member import Reviews
from reviewgate.sarif.read import read_run
from reviewgate.writers import RenderOptions, render
from tests.support.reviews import numbered
from tests.support.shared import DATA

APP = numbered(30)


def runs_of(source):
    """`source` is a file, its bytes, or its data."""
    if hasattr(source, "read_bytes"):
        return read_input(source.read_bytes(), source.name, Limits())
    return read_input(
        source if isinstance(source, bytes) else json.dumps(source).encode(), "in.json", Limits()
    )


def judged(root, *sources, problems=(), **case):
    reviews = Reviews(problems=tuple(problems))
    for record in map(runs_of, sources):
        reviews = sum(map(read_run, record.runs), reviews + Reviews(problems=record.problems))
    with Repository.find(root) as repository:
        return judge(reviews, open_snapshot(repository, root, None), JudgeContext(**case))


def rendered(report, name, **options):
    return b"".join(render(report, name, RenderOptions(**options))).decode()


def finding(line, claim="It is wrong", severity="medium", **more):
    """A drop's finding on a line of APP."""
    place = {"file": "src/app.py", "line_start": line, "code_quote": f"value_{line} = compute({line})"}
    return {"id": f"f{line}", "kind": "code_review", "severity": severity, "claim": claim} | place | more


def location(uri, line, **more):
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line} | more}}


def result(line, rule="R1", text="It is wrong", uri="src/app.py", **more):
    return {
        "ruleId": rule,
        "level": "error",
        "message": {"text": text},
        "locations": [location(uri, line)],
    } | more


def log(*results, tool="lint", rules=()):
    driver = {"name": tool, "rules": list(rules)}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": list(results)}]}


def schema_errors(data):
    schema = json.loads((DATA / "sarif-schema-2.1.0.json").read_text())
    validator = jsonschema.Draft4Validator(schema, format_checker=jsonschema.FormatChecker())
    return [f"{list(error.path)}: {error.message[:200]}" for error in validator.iter_errors(data)]
