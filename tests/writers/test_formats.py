import json
import re
import shlex

import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from reviewgate.model.config import Policy
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem
from reviewgate.writers import FORMATS, render
from tests.support.rendering import judged, rendered
from tests.support.reviews import drop, finding, result, sarif

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = (
    "x\n::error::y ##[group] \x1b[2J\u202e ]]> </details><script>z</script> | ![a](http://b.invalid) @octocat"
    "\n```\n# h \ud800\ufffe\x00 '; touch pwned #"
)
INLINE = drop("one", finding("f3", 3, "Slow call", suggested_fix="Inline the compute helper."))
EXTRACT = drop("two", finding("g", 3, "Long body", suggested_fix="Extract the compute helper."))
BROKEN = [Problem("gone.json", "it is missing")]


def outcomes(report, kind):
    suites = JUnitXml.fromstring(rendered(report, "junit").encode())
    return [case for suite in suites for case in suite if any(isinstance(r, kind) for r in case.result)]


def many(n):
    results = (result(f"R{i % 300}", 1 + i % 30, f"Claim {i} " + "long " * 80) for i in range(n))
    return sarif("lint", *results)


@pytest.fixture(scope="module")
def crowded(root):
    return judged(root, many(2000))


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_says_that_a_run_is_incomplete(root, name):
    assert "gone.json" in rendered(judged(root, b"[]", problems=BROKEN), name)


@pytest.mark.parametrize("name", FORMATS)
def test_a_secret_is_in_no_format(root, name):
    leak = result("generic-api-key", 1, "A key", path="conf.py")
    leak["locations"][0]["physicalLocation"]["region"]["snippet"] = {"text": "hunter2-Zq81x7"}
    change = {"deletedRegion": {"startLine": 1}, "insertedContent": {"text": "KEY = 'hunter2-Zq81x7'"}}
    fixes = [{"artifactChanges": [{"artifactLocation": {"uri": "conf.py"}, "replacements": [change]}]}]
    report = judged(
        root, sarif("gitleaks", leak), sarif("lint", result("N1", 1, "Bad name", path="conf.py", fixes=fixes))
    )
    text = rendered(report, name)
    assert "Bad name" in text
    assert "hunter2" not in text


@pytest.mark.parametrize("options", [{}, {"verbose": True}, {"color": True}], ids=str)
@pytest.mark.parametrize("name", ["text", "markdown", "html", "junit", "github"])
def test_a_report_for_people_is_never_read_back_as_a_milder_review(root, name, options):
    report = judged(root, INLINE, EXTRACT, drop("bot", finding("a", 9, "The handle leaks", "critical")))
    with pytest.raises(ReviewgateError, match="reports for people"):
        judged(root, rendered(report, name, **options).encode())


def test_an_unknown_format_is_refused(root):
    with pytest.raises(ReviewgateError, match="Choose from"):
        render(judged(root, b"[]"), "escape")


def test_hostile_text_changes_no_structure(root):
    def report(text):
        own = finding(text, 3, text, "critical", suggested_fix=text)
        return judged(
            root,
            drop("one", own),
            sarif("lint", result(text, 9, text, path=text)),
            problems=[Problem("i", text)],
        )

    def structure(report):
        tokens = PARSER.parse(rendered(report, "markdown"))
        inline = {child.type for token in tokens for child in token.children or ()}
        return [token.type for token in tokens], inline - {"html_inline"}

    plain, hostile = report("plain"), report(HOSTILE.replace("\ud800", ""))
    assert structure(hostile) == structure(plain)
    assert "<script" not in PARSER.render(rendered(hostile, "markdown"))
    assert len(rendered(hostile, "github").splitlines()) == len(rendered(plain, "github").splitlines())
    assert len(outcomes(hostile, Failure)) == len(outcomes(plain, Failure)) > 0
    for name in FORMATS:
        text = rendered(hostile, name)
        assert "\x1b" not in text and "##[" not in text, name
        assert name == "github" or not re.search(r"(?m)^\s*::", text), name


def test_a_lone_surrogate_is_written_as_a_replacement(root):
    report = judged(root, b"[]", problems=[Problem("i", "a\ud800b")])
    for name in ("text", "markdown", "junit", "github", "codequality", "moderator", "synthesis"):
        assert "a\ufffdb" in rendered(report, name)


def test_a_command_is_quoted_for_the_shell(root):
    report = judged(root, drop("one", finding("a';$(id)", 3, severity="critical")))
    (line,) = (line for line in rendered(report, "text").splitlines() if "reviewgate mitigate" in line)
    assert shlex.split(line)[2] == report.findings[0].id


def test_text_leads_with_the_verdict_and_shows_code_and_stale_findings(root):
    moved = finding("f3", 3, "Leaks", "critical", code_quote="value_5 = compute(5)")
    report = judged(root, drop("one", moved, finding("f9", 9, "Gone now", code_quote="absent()")))
    text = rendered(report, "text")
    assert text.startswith(f"FAIL: {report.why}")
    assert "5 │ value_5 = compute(5)" in text
    assert text.index("Leaks") < text.index("  stale  ") < text.index("Gone now")
    assert "\x1b[" not in text
    assert "\x1b[" in rendered(report, "text", color=True)


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_both_sides_of_a_conflict_are_shown(root, name):
    text = rendered(judged(root, INLINE, EXTRACT), name)
    conflicts = text[text.index("inline-vs-extract") : text.index("Next")]
    assert all(words in conflicts for words in ("Slow call", "Long body", "Inline the", "Extract the"))


def test_thousands_of_findings_stay_readable(crowded):
    text = rendered(crowded, "text")
    assert len(text.splitlines()) < 300
    assert "--format json lists everything" in text


@pytest.mark.parametrize("limit", [65_536, 10_000, 1500, 300])
def test_markdown_fits_and_stays_whole(crowded, limit, monkeypatch):
    monkeypatch.setattr("reviewgate.writers.formats.markdown._STEP_SUMMARY_BYTES", limit)
    text = rendered(crowded, "markdown")
    assert len(text) <= limit
    assert "FAIL" in text.splitlines()[0] and "lists everything" in text
    assert text.count("<details>") == text.count("</details>")
    assert text.count("```") % 2 == 0


@pytest.mark.parametrize("fail_on", [(), ("fail",), ("conditional",), ("conflicts",), ("overlaps",)])
@pytest.mark.parametrize(
    "sources",
    [
        [b"[]"],
        [sarif("lint", *(result("R1", n) for n in range(1, 5)))],
        [drop("one", finding("f3", 3, severity="critical"))],
        [INLINE, EXTRACT],
    ],
)
def test_junit_fails_exactly_when_blocked(root, sources, fail_on):
    report = judged(root, *sources, policy=Policy(fail_on=fail_on))
    assert bool(outcomes(report, Failure)) == report.blocked
    assert not outcomes(report, Error)


def test_junit_has_errors_when_incomplete_and_distinct_names(root, crowded):
    assert len(outcomes(judged(root, b"[]", problems=BROKEN), Error)) == 1
    names = [case.name for case in outcomes(crowded, Failure) if case.classname == "reviewgate.findings"]
    assert len(set(names)) == len(crowded.findings)


def test_json_counts_agree_with_its_lists(root):
    data = json.loads(rendered(judged(root, INLINE, EXTRACT), "json"))
    assert data["summary"]["after_dedup"] == len(data["findings"]) == 2
    assert data["summary"]["total_raw_findings"] == len(data["ledger"])
    assert data["findings"][0]["merged_from"] == [data["findings"][0]["id"]]
    (conflict,) = data["conflicts"]
    assert ({conflict["finding_a"], conflict["finding_b"]}, conflict["resolution"]) == ({"f3", "g"}, None)


def test_code_quality_gives_every_issue_a_place(root):
    report = judged(
        root,
        sarif("lint", result("R1", 4), result("R1", 2, path="/usr/lib/x.py"), result("R1", 1, locations=[])),
    )
    issues = json.loads(rendered(report, "codequality"))
    places = sorted((each["location"]["path"], each["location"]["lines"]["begin"]) for each in issues)
    assert places == sorted([("app.py", 4), (report.anchor, 1), (report.anchor, 1)])
    assert len({each["fingerprint"] for each in issues}) == 3


@pytest.mark.parametrize("reviews", [(INLINE, EXTRACT), (drop("one", score=1),)], ids=["conflict", "score"])
def test_code_quality_shows_a_block_that_no_finding_causes(root, reviews):
    text = rendered(judged(root, *reviews), "codequality")
    assert json.loads(text)[0]["check_name"] == "reviewgate/blocked"
    assert judged(root, text.encode()).exit_status == 1


def test_an_id_that_cannot_be_typed_gives_way_to_the_fingerprint(root):
    report = judged(root, drop("one", finding("a\nb", 3, severity="critical")))
    assert f"reviewgate mitigate {report.findings[0].fingerprint} " in rendered(report, "text")


def test_annotations(root):
    first, last = rendered(judged(root, sarif("lint", result("R1", 4, "50%\nmore"))), "github").splitlines()
    assert first == "::error file=app.py,line=4,endLine=4,title=P2 high%3A R1 (lint)::50%25%0Amore"
    assert last.startswith("reviewgate: PASS")


def test_pipelines_get_their_own_words(root):
    report = judged(root, drop("one", finding("f3", 3, severity="critical", mitigation="Behind a flag")))
    moderator, synthesis = (json.loads(rendered(report, name)) for name in ("moderator", "synthesis"))
    assert moderator["summary"]["bySeverity"] == {"BLOCKER": 1, "HIGH": 0, "MEDIUM": 0, "LOW": 0}
    assert synthesis["verdict"] == "CONDITIONAL_PASS"
    assert synthesis["findings"][0]["id"] == "SYN-001"
    assert synthesis["conditional_items"] == ["critical findings: 1 (at most 0)"]
