"""The two policies, `fail_on` with a severity, and what a verdict's first line owns up to."""

import json
from xml.etree.ElementTree import fromstring

import msgspec
import pytest

import reviewgate
from reviewgate.api import Options, Project, judge, load
from reviewgate.writers.views.summary_comment import Saved, render_comment
from tests.support.loop import push, put, with_remote
from tests.support.reviews import APP, drop, finding, result, save

CONFIG = ".reviewgate/config.yaml"
HIGH = drop("ai", finding("a", 10, severity="high"))
MITIGATED = drop("ai", finding("a", 10, severity="critical", mitigation="Behind a flag"))


def judged(repo, review, **options):
    with Project(repo.root, Options(**options)) as project:
        return judge(project, load(project, save(repo, review)))


def first_lines(report):
    saved = msgspec.json.decode(reviewgate.write(report, "json"), type=Saved)
    texts = (
        reviewgate.write(report, "text"),
        reviewgate.write(report, "markdown"),
        render_comment(saved, 9000),
    )
    return [text.partition("\n")[0].replace("\\", "") for text in texts]


@pytest.mark.parametrize(
    ("config", "flag", "verdict"),
    [
        ({}, None, "PASS"),
        ({}, "strict", "FAIL"),
        ({"policy": "Strict"}, None, "FAIL"),
        ({"policy": "strict"}, "standard", "PASS"),
        ({"gate": {"pass": {"max_high": 1}}}, "strict", "PASS"),
        ({"gate": {"conditional": {"max_high": 1}}}, "strict", "CONDITIONAL"),
        ({"gate": {"pass": {"max_low": 9}}}, "strict", "FAIL"),
    ],
)
def test_a_policy_chooses_defaults_and_any_other_key_wins(app, config, flag, verdict):
    app.write(CONFIG, config)
    assert judged(app, HIGH, policy=flag).verdict == verdict


def test_under_strict_an_edit_needs_a_review_or_a_decision(app):
    review = HIGH | {"head_sha": app.git("rev-parse", "HEAD")}
    app.commit({"app.py": APP.replace("compute(10)", "checked(10)")})
    report = judged(app, review, policy="strict")
    assert report.steps[0].command == ("reviewgate", "fixed", "a", "--policy", "strict", "--reason", "WHY")
    assert "with a new review by ai" in report.steps[0].text
    for line in first_lines(judged(app, review)):
        assert "PASS" in line
        assert "Changed, not confirmed fixed: a (high)" in line
    app.write(CONFIG, {"recheck": "critical"})
    assert judged(app, review, policy="strict").verdict == "PASS"


def test_a_suggested_command_runs_with_the_policy(app):
    names = save(app, HIGH)
    assert "--policy strict" in app.run("check", *names, "--policy", "strict").stdout
    assert app.run("dismiss", "a", *names, "--policy", "strict", "--reason", "Wrong").returncode == 0
    assert app.check(*names, "--policy", "strict")["verdict"] == "PASS"


@pytest.mark.parametrize("options", [{"policy": "strict"}, {"decisions_from": "HEAD"}])
def test_a_reviewers_mitigation_is_shown_where_it_does_not_count(app, options):
    report = judged(app, MITIGATED, **options)
    assert (report.verdict, judged(app, MITIGATED).verdict) == ("FAIL", "CONDITIONAL")
    assert all("Behind a flag" in reviewgate.write(report, each) for each in ("text", "markdown"))


def test_a_screeners_mitigation_is_advice(app):
    report = judged(app, [result("sqli", 10, properties={"severity": "BLOCKER", "mitigation": "Bind it."})])
    assert (report.verdict, report.findings[0].suggested_fix) == ("FAIL", ("Bind it.",))


@pytest.mark.parametrize(("word", "status"), [("critical", 0), ("high", 1), ("low", 1)])
def test_fail_on_takes_a_severity(app, word, status):
    report = judged(app, HIGH, fail_on=(word,))
    failures = [each.text for each in fromstring(reviewgate.write(report, "junit")).iter("failure")]
    assert (report.verdict, report.exit_status, len(failures), len(report.steps)) == ("PASS", *[status] * 3)
    assert all("fail-on" in text for text in failures)
    assert all(("fail-on, for 1 high finding" in line) == bool(status) for line in first_lines(report))


def test_a_severity_blocks_a_mitigated_finding_and_no_advisory_one(app):
    report = judged(app, MITIGATED, fail_on=("critical",))
    assert (report.exit_status, [step.command[1] for step in report.steps]) == (1, ["dismiss"])
    app.write(CONFIG, "advisory: ai\nfail_on: fail, high\n")
    assert judged(app, MITIGATED).exit_status == 0


def test_a_pass_owns_up_in_its_first_line(app):
    invented = finding("ghost", 20, severity="critical", code_quote="launch(rockets)")
    review = drop("ai", *HIGH["findings"], invented)
    report = judged(app, review | {"head_sha": app.git("rev-parse", "HEAD")})
    with_remote(app).run("hook", "install")
    put(app, review, branch="topic")
    hook = next(line for line in push(app, "topic").stdout.splitlines() if "PASS" in line)
    for line in (*first_lines(report), hook):
        assert all(words in line for words in ("PASS", "1 high finding", "never there: ghost (critical)"))
    assert json.loads(reviewgate.write(judged(app, drop("ai", finding("m", 5))), "json"))["caveats"] == []


@pytest.mark.parametrize(("reviewers", "status"), [([], 2), ([{"name": "x", "command": "echo []"}], 0)])
def test_a_strict_review_needs_someone_to_review(app, reviewers, status):
    app.commit({CONFIG: {"reviewers": reviewers}, "app.py": APP + "more = 1\n"})
    assert app.run("review", "--no-tests", "--policy", "strict").returncode == status
    assert app.run("review", "--no-tests").returncode == 0


def test_the_pipeline_formats_link_and_sum_up(app):
    claim = "The total is not validated so a negative amount is stored"
    report = judged(app, drop("ai", finding("a", 10, claim, "high"), finding("b", 80, claim, "high")))
    findings = json.loads(reviewgate.write(report, "synthesis"))["findings"]
    assert [each["related_to"] for each in findings] == [["SYN-002"], ["SYN-001"]]
    top = json.loads(reviewgate.write(report, "moderator"))["summary"]["topFindings"]
    assert top == [f"HIGH: {claim} (app.py:{line})" for line in (10, 80)]
