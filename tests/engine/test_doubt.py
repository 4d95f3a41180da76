"""A finding must not leave the count for the way it is written, or for its likeness to another."""

import pytest

from reviewgate.model.scales import parse_severity_phrase
from tests.support.repo import Repo
from tests.support.reviews import APP, drop, finding, groups, judge, result, sarif, save


def places(report):
    return [(each["file"], each["status"]) for each in report["findings"]]


def with_baseline(repo, *reviews):
    repo.write("baseline.json", judge(repo, *reviews))
    return {"baseline": "baseline.json"}


@pytest.mark.parametrize("path", ["@app.py", "**app.py**", "[app.py](app.py)", "app.py,", "repo/app.py"])
def test_a_path_dressed_up_as_in_prose_is_found(app, path):
    assert places(judge(app, drop("bot", finding("a", 10, file=path)))) == [("app.py", "verified")]


@pytest.mark.parametrize(
    "path", [".", "*.py", "app.py, lib.py", "src/.../app.py", "{a,b}.py", "all of them", "cafÃ©.py"]
)
def test_a_path_that_names_no_single_file_is_not_stale(app, path):
    assert places(judge(app, drop("bot", finding("a", file=path)))) == [(path, "unanchored")]


def test_an_absent_file_is_stale_unless_its_code_is_in_another(app):
    assert places(judge(app, drop("bot", finding("a", 999, file="my lib/old app.py")))) == []
    assert places(judge(app, drop("bot", finding("a", 10, file="old.py")))) == [("old.py", "unanchored")]


def test_a_colon_may_be_part_of_a_name(repo):
    repo.commit({"routes/:id.py": APP})
    report = judge(repo, drop("bot", finding("a", 10, file="routes/:id.py")))
    assert places(report) == [("routes/:id.py", "verified")]


def test_a_quote_from_a_file_in_an_unknown_encoding_is_not_stale(repo):
    repo.commit({"app.py": 'title = "表示"\n'.encode("shift_jis")})
    review = drop("bot", finding("a", 1, code_quote='title = "表示"'), finding("gone", 1))
    assert places(judge(repo, review)) == [("app.py", "unanchored")]


def test_outside_git_the_drop_folder_marks_the_root(tmp_path):
    folder = Repo(tmp_path)
    folder.write("app.py", APP)
    folder.write("docs/index.md", "")
    review = folder.write(".claude/review-drops/main/bot.yaml", drop("bot", finding("a", 10)))
    assert places(folder.check(review, cwd="docs")) == [("app.py", "verified")]


@pytest.mark.parametrize("tool", ["gitleaks", "scanner"])
def test_a_redacted_snippet_is_unanchored_and_still_known_by_its_line(app, tool):
    scan = sarif(tool, result("key", 10, region={"snippet": {"text": "REDACTED"}}))
    baseline = with_baseline(app, scan)
    assert places(judge(app, scan)) == places(app.check("baseline.json")) == [("app.py", "unanchored")]
    assert places(judge(app, scan, base="HEAD")) == places(judge(app, scan, **baseline)) == []
    app.commit({"app.py": APP.replace("compute(10)", "'another key'")})
    assert len(judge(app, scan, **baseline)["findings"]) == 1


@pytest.mark.parametrize(
    ("tool", "rule", "old", "new"),
    [
        ("trivy", "CVE-2020-1234", "Package: zlib", "Package: curl"),
        ("ruff", "F821", "Undefined name `b`", "Undefined name `a`"),
        ("golangci-lint", "gosec", "G401: Weak hash", "G204: Subprocess from a variable"),
        ("golangci-lint", "gosec", "gosec: G401: Weak hash", "gosec: G204: Subprocess from a variable"),
    ],
)
def test_a_baseline_does_not_cover_another_problem_of_that_rule_and_line(app, tool, rule, old, new):
    baseline = with_baseline(app, sarif(tool, result(rule, 10, old)))
    for claims in ([new], [new, old]):
        report = judge(app, sarif(tool, *(result(rule, 10, claim) for claim in claims)), **baseline)
        assert [each["claim"] for each in report["findings"]] == [new]


def test_a_baseline_does_not_cover_uncommitted_code_on_its_line(app):
    scan = sarif("ruff", result("S307", 10))
    baseline = with_baseline(app, scan)
    app.write("app.py", APP.replace("value_10 = compute(10)", "eval(request)"))
    assert places(judge(app, scan, **baseline)) == [("app.py", "unanchored")]


def test_an_advisory_source_cannot_mitigate(app):
    app.write(".reviewgate/config.yaml", {"advisory": ["trial"]})
    said = {"line": 10, "claim": "The token is logged", "severity": "critical"}
    reviews = (
        drop("bot", finding("a", **said)),
        drop("trial", finding("b", **said, mitigation="Logs are off")),
    )
    report = judge(app, *reviews)
    assert (groups(report), report["verdict"]) == ([["a", "b"]], "FAIL")


def test_a_phrase_is_the_worst_severity_that_it_names(app):
    phrases = ["critical (security)", "High severity", "low/medium", "low (not critical)", "non-critical"]
    assert list(map(parse_severity_phrase, phrases)) == ["critical", "high", "medium", "low", "medium"]
    assert judge(app, drop("bot", finding("a", 10, severity="P0 - Critical")))["verdict"] == "FAIL"


def test_prose_joins_the_rule_whose_problem_it_states_and_no_other(app):
    lint = sarif(
        "ruff",
        result("S324", 10, "Probable use of insecure hash functions in `hashlib`: `md5`"),
        result("E722", 30, "Do not use bare `except`"),
        result("S110", 30, "`try`-`except`-`pass` detected, consider logging the exception"),
    )
    prose = drop(
        "bot",
        finding("a", 10, "hashlib.md5 needs bytes; passing a str raises TypeError."),
        finding("b", 30, "The bare except catches everything, including KeyboardInterrupt."),
    )
    assert [f["rule_id"] for f in judge(app, lint, prose)["findings"] if len(f["sources"]) > 1] == ["E722"]


def test_a_score_that_is_no_number_is_not_skipped(app):
    review = {"perspective": "risk", "weighted_score": float("nan"), "dimensions": [{"findings": []}]}
    assert app.check(*save(app, review))["exit"] == 2


NIT = {"title": "A typo", "body": "In a name.", "severity": "low", "file": "app.py", "line": 3}


@pytest.mark.parametrize(
    "verdict",
    [
        {"overall_correctness": "patch is incorrect"},
        {"verdict": "needs-attention", "next_steps": []},
        {"verdict": "REQUEST_CHANGES"},
        {"approved": False},
        {"verdict": "Not ready", "pre_existing_findings": []},
    ],
)
def test_a_rejection_in_data_is_named_where_no_serious_finding_explains_it(app, verdict):
    mild, grave = (judge(app, verdict | {"findings": [NIT | {"severity": s}]}) for s in ("low", "high"))
    assert (mild["exit"], "rejects the change" in mild["doubts"][0], grave["doubts"]) == (0, True, [])
    assert judge(app, verdict | {"findings": []})["exit"] == 2


def test_a_rejection_is_not_explained_by_settled_findings(app):
    assert judge(app, {"verdict": "fail", "findings": [NIT | {"status": "resolved"}]})["exit"] == 2
