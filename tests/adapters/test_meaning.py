"""Severity words read as meant, and reports of tools that did not do their job."""

import json

import pytest

from reviewgate.api import Project, load
from tests.support.reviews import drop, finding, result, sarif


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "input").write_text(content if isinstance(content, str) else json.dumps(content))
        with Project(tmp_path) as project:
            return load(project, ["input"])

    return read


WORDS = {
    "critical": ["Showstopper", "extremely critical", "critical security bug", "non-blocking / critical"],
    "high": [
        "very high",
        "VERY_HIGH",
        "Blocking",
        "severe",
        "very severe",
        "medium-high",
        "high, not critical",
    ],
    "medium": ["not critical", "non-critical", "not very severe", "medium (high confidence)", "odd"],
    "low": ["non-blocking", "not blocking", "very low", "low (not critical at all)"],
}


@pytest.mark.parametrize(("word", "meant"), [(word, key) for key, words in WORDS.items() for word in words])
def test_a_word_means_the_same_in_each_format(read, word, meant):
    plain = [{"file": "app.py", "line": 1, "title": "Leak", "severity": word}]
    screener = [result("x", 1, level="note", properties={"severity": word, "category": "security"})]
    for review in (drop("ai", finding("a", 1, severity=word)), plain, screener):
        assert read(review).members[0].severity == meant


@pytest.mark.parametrize(
    ("fields", "meant"),
    [
        ({"priority": "critical"}, "critical"),
        ({"priority": 1}, "high"),
        ({"priority": "P0", "severity": "unrated"}, "critical"),
        ({"priority": "P2", "severity": "high"}, "high"),
    ],
)
def test_a_drops_priority_stands_in_for_its_severity(read, fields, meant):
    assert read(drop("ai", {"claim": "Leak", **fields})).members[0].severity == meant


def test_a_finding_with_no_file_has_no_line(read):
    for review in (sarif("x", result("r", 5, path="")), drop("ai", {"claim": "Leak", "line_start": 5})):
        (member,) = read(review).members
        assert (member.path, member.line_start, member.line_end) == (None, None, None)


def suite(cases, name="pytest"):
    return f'<testsuite name="{name}">{cases}</testsuite>'


PASSED, SKIPPED = '<testcase name="a"/>', '<testcase name="b"><skipped/></testcase>'


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (suite(PASSED + '<testcase time="0.000"/>'), "interrupted"),
        (suite(""), "no test"),
        ("<testsuites/>", "no test"),
        (suite(SKIPPED), "skipped"),
        (sarif("ruff", result("E902", 1, "No such file")), "could not read"),
        (sarif("Bandit", properties={"metrics": {"_totals": {}}}), "read no file"),
        (sarif("x", invocations=[{"executionSuccessful": True, "exitSignalName": "SIGINT"}]), "interrupted"),
        ({"messages": [], "statistics": {"messageTypeCount": {}, "modulesLinted": 0}}, "read no file"),
        (suite(PASSED + SKIPPED), None),
        (suite(SKIPPED, "com.example.SlowTest"), None),
        (sarif("Bandit", properties={"metrics": {"_totals": {}, "app.py": {}}}), None),
    ],
)
def test_a_tool_that_did_not_do_its_job_is_a_failure(read, report, cause):
    (source,) = read(report).sources
    assert [cause in failure for failure in source.failures] == ([True] if cause else [])


def test_bandit_s_failure_names_the_file(read):
    errors = [{"filename": "app.py", "reason": "syntax error while parsing AST from file"}]
    (source,) = read({"errors": errors, "metrics": {}, "results": []}).sources
    assert source.failures[0].startswith("bandit could not check app.py: syntax error")


def test_the_tables_of_pylint_s_report_do_not_make_it_a_review(read):
    found = "************* Module app\napp.py:7:1: W1514: No encoding (unspecified-encoding)\n"
    tables = "\nReport\n======\n9 statements analysed.\n\n+-----+\n|   |now |\n+-----+\n"
    (member,) = read(f"{found}{tables}\nYour code has been rated at 7.79/10\n").members
    assert (member.source.slug, member.rule_id, member.severity) == ("pylint", "W1514", "medium")
