"""Inputs that must be read whole, or refused."""

import json

from tests.support.reviews import drop, finding, judge, result, sarif, save

KEY = "zq9Xv7Lm2Kp4Rt8Wn3Yb"


def test_a_folder_yields_reviews_under_any_name_but_no_logs(app):
    app.write("in/results", sarif("one", result("A", 10)))
    app.write("in/scan.out", json.dumps(sarif("two", result("B", 30))).encode("utf-16"))
    app.write("in/build.log", '{"level": "error", "message": "retrying"}\n[INFO] done\n')
    report = app.check("in")
    assert ([each["source_slug"] for each in report["sources"]], report["complete"]) == (["one", "two"], True)


def test_results_added_to_our_sarif_do_not_vanish(app):
    log = json.loads(app.run("check", *save(app, sarif("one", result("A", 10))), "--format", "sarif").stdout)
    assert judge(app, log)["complete"]
    log["runs"][0]["results"].append(result("B", 30))
    assert "lacks 1 of its results" in judge(app, log)["problems"][0]["message"]


def test_the_security_review_is_known_by_its_envelope(app):
    found = {"file": "app.py", "line": 7, "severity": "HIGH", "description": "Raw name in a query"}
    assert judge(app, {"pr_number": 1, "findings": [found], "analysis_summary": {}})["verdict"] == "FAIL"


def test_an_age_report_with_empty_sections_is_clean(app):
    app.write("age.md", "# Age report\n\n## High\nNone.\n\n## Medium\nNone.\n\n## Low\n_None_\n")
    assert app.check("age.md")["exit"] == 0


def test_a_secret_stays_out_where_a_rule_or_another_reviewer_shows_it(repo):
    line = f'TOKEN = "{KEY}"'
    repo.commit({"app.py": line})
    scan = sarif("Trivy", result("token", 1, f"Secret\nMatch: {line}"))
    texts = {"help": {"text": f"Match: {line}"}, "fullDescription": {"text": line}}
    scan["runs"][0]["tool"]["driver"]["rules"] = [
        {"id": "token", "properties": {"tags": ["secret"]}, **texts}
    ]
    lint = sarif("ruff", result("E501", 1, path="/ci/app.py", region={"snippet": {"text": line}}))
    names = save(repo, scan, lint, drop("bot", finding("a", 1, code_quote=line)))
    for command in (["convert"], ["check", "--format", "sarif"]):
        done = repo.run(*command, *names)
        assert (done.returncode, KEY in done.stdout) == (0, False)


def test_json_spells_out_eight_bit_terminal_controls(app):
    done = app.run("check", *save(app, drop("bot", finding("a", 10, "a\x9b2J"))), "--format", "json")
    assert ("\x9b" in done.stdout, json.loads(done.stdout)["findings"][0]["claim"]) == (False, "a\x9b2J")
