"""A model may put findings in a list of its own, beside the one that its format has."""

import json

import pytest

from tests.support.reading import read

MILD = {"id": "n-1", "severity": "low", "title": "Vague name", "claim": "Vague name", "file": "a.py"}
BAD = {"severity": "critical", "description": "SQL injection in login", "file": "a.py", "line": 3}
REVIEWS = {
    "list": {},
    "drop": {"source_slug": "bot"},
    "perspective": {"perspective": "security", "weighted_score": 5},
    "codex": {"overall_correctness": "patch is correct"},
    "compound": {"reviewer": "bot", "residual_risks": [], "testing_gaps": []},
    "claude-security": {"analysis_summary": {"review_completed": True}},
    "pr-agent": {"key_issues_to_review": []},
}
each_format = pytest.mark.parametrize("review", REVIEWS.values(), ids=REVIEWS)


def severities(review):
    return sorted(member.severity for member in read(json.dumps(review)).members)


@each_format
def test_a_further_list_of_findings_is_read(review):
    for more in (
        {"critical_issues": [BAD]},
        {"bugs": [BAD]},
        {"auth": [BAD]},
        {"details": {"security": {"problems": [BAD]}}},
        {"blockers": ["SQL injection in login"]},
        {"must_fix": [{"title": "SQL injection in login"}]},
        {"critical_issues": {"a.py": ["SQL injection in login"]}},
        {"security": ["CRITICAL: SQL injection in login"]},
    ):
        assert severities({**review, "findings": [], **more}) == ["critical"], more
        assert severities({**review, "findings": [MILD], **more}) == ["critical", "low"], more


def test_a_list_is_read_at_any_depth():
    dimension = {"name": "auth", "score": 5, "findings": [], "blockers": ["SQL injection in login"]}
    assert severities({"perspective": "security", "dimensions": [dimension]}) == ["critical"]
    result = {"verdict": "approve", "findings": [], "bugs": [BAD]}
    assert severities({"codex": {"status": 0}, "result": result}) == ["critical"]
    note = {"ruleId": "name", "level": "note", "message": {"text": "Vague name"}}
    assert severities({"results": [note], "bugs": [BAD]}) == ["critical", "low"]
    review = {"file": "a.py", "severity": "low", "summary": "Fine", "findings": [], "bugs": [BAD]}
    assert severities(review) == ["critical"]


@pytest.mark.parametrize(
    "more",
    [
        {"blockers": [], "issues": "none", "bugs": ["None"]},
        {"top_issues": ["Vague name."], "open_issues": ["n-1"], "actionable_findings": [MILD]},
        {"files_reviewed": ["a.py"], "strengths": ["Clear tests"], "results": [{"test": "a", "ok": True}]},
        {"linked_issues": [{"number": 3, "title": "Add login"}], "fixed_issues": [BAD]},
    ],
)
def test_other_lists_and_repeats_add_no_finding(more):
    assert severities({"source_slug": "bot", "findings": [MILD], **more}) == ["low"]


def test_a_captured_drop_holds_each_once_and_reads_a_list_that_is_added(app):
    app.write("r.json", json.dumps({"source_slug": "bot", "findings": [], "bugs": [BAD]}))
    assert app.run("capture", "r.json").returncode == 0
    (path,) = (app.root / ".claude").rglob("bot*.yaml")
    assert len(read(path.read_text()).members) == 1
    assert len(read(path.read_text() + "blockers: [The token is logged]\n").members) == 2
