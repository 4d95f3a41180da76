"""Overrides and baselines that were written before a linter's names or grades changed."""

import pytest

import reviewgate
from tests.support.shared import ROOT

REPORT = """<checkstyle><file name="app.py">
<error line="1" severity="warning" message="Quote this" source="ShellCheck.SC2086"/></file></checkstyle>"""


@pytest.mark.parametrize(
    ("match", "word", "severity"),
    [
        ({"rule": "ShellCheck.SC20*"}, "", "critical"),
        ({"rule": "SC2086", "source": "shellcheck"}, "", "critical"),
        ({"source": "shellcheck.ci"}, "", "critical"),
        ({"source": "shellcheck.ci"}, "other=", "medium"),
        ({"rule": "ShellCheck.SC1*"}, "", "medium"),
    ],
)
def test_an_override_matches_the_name_in_the_input(app, match, word, severity):
    app.write(".reviewgate/config.yaml", {"overrides": [match | {"severity": "critical"}]})
    app.write("shellcheck.ci.xml", REPORT)
    report = reviewgate.check([f"{word}shellcheck.ci.xml"], path=app.root)
    app.write("report.json", reviewgate.write(report, "json"))
    again = reviewgate.check(["report.json"], path=app.root)
    assert [each.findings[0].severity for each in (report, again)] == [severity, severity]


def test_an_override_matches_the_file_of_a_linters_junit_report(app):
    app.write(".reviewgate/config.yaml", {"overrides": [{"source": "lint", "severity": "critical"}]})
    app.write("lint.xml", (ROOT / "fixtures/linters/samples/ruff.junit.xml").read_text())
    assert {each.severity for each in reviewgate.check(["lint.xml"], path=app.root).findings} == {"critical"}


def test_a_note_says_why_a_finding_of_the_baseline_counts(app):
    app.write("lint.xml", REPORT)
    app.write("old.json", reviewgate.write(reviewgate.check(["lint.xml"], path=app.root), "json"))
    options = reviewgate.Options(baseline="old.json")
    assert not reviewgate.check(["lint.xml"], path=app.root, options=options).notes
    app.write("lint.xml", REPORT.replace("warning", "error"))
    report = reviewgate.check(["lint.xml"], path=app.root, options=options)
    assert f"at a lower severity: {report.findings[0].id}." in reviewgate.write(report)


def test_a_baseline_covers_a_finding_whose_rule_is_now_graded_higher(app):
    app.write("ruff.xml", REPORT.replace("ShellCheck.SC2086", "F821"))
    written = reviewgate.write(reviewgate.check(["ruff.xml"], path=app.root), "json")
    stored = '"high","app.py"'
    assert stored in written
    app.write("old.json", written.replace(stored, '"medium","app.py"'))
    options = reviewgate.Options(baseline="old.json")
    assert not reviewgate.check(["ruff.xml"], path=app.root, options=options).findings
