"""The steps of action.yml, run with the runner's variables and files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.actions import ACTION, pull_request, run_action
from tests.support.changes import CONFIG, LOOSE, advance, check_out, cut_off, lint, propose
from tests.support.reviews import drop, finding, result, sarif

LINT = {"inputs": "lint.sarif"}
LAST = ACTION["runs"]["steps"][-1]["name"]


def could_not_judge(job, words):
    assert (job.status, job.failed_step, job.outputs["verdict"]) == (2, LAST, ""), job.log
    assert "could not judge" in job.summary
    assert any(line.startswith("::error") and words in line for line in job.commands), job.log


@pytest.mark.parametrize(
    ("verdict", "status", "high"), [("PASS", 0, 1), ("CONDITIONAL", 0, 4), ("FAIL", 1, 9)]
)
def test_a_push_is_reported_and_uploaded_before_the_action_fails(app, verdict, status, high):
    app.write("lint.sarif", lint(verdict))
    job = run_action(app, LINT | {"upload-sarif": True, "comment": True})
    assert (job.status, job.failed_step) == (status, LAST if status else None)
    assert job.outputs.items() >= {
        "verdict": verdict, "exit-status": str(status), "complete": "true", "findings": str(high),
        "critical": "0", "high": str(high), "unresolved-conflicts": "0",
    }.items()  # fmt: skip
    assert all(Path(job.outputs[name]).is_file() for name in ("json", "sarif", "junit", "markdown"))
    assert verdict in job.summary
    assert len([line for line in job.commands if line.startswith("::error file=app.py,line=")]) == high
    assert len(json.loads(Path(job.used["upload"]["sarif_file"]).read_text())["runs"][0]["results"]) == high
    assert app.git("status", "--porcelain") == "?? lint.sarif"


def test_the_html_report_is_kept_although_the_change_is_blocked(app):
    app.write("lint.sarif", lint("FAIL"))
    job = run_action(app, LINT | {"artifact": "gate"})
    kept, page = job.used["keep"], Path(job.outputs["html"])
    assert (job.status, kept["name"], Path(kept["path"])) == (1, "gate", page.parent)
    assert "FAIL" in page.read_text()


def test_with_no_inputs_the_config_and_the_drops_are_judged(app):
    app.commit(
        {CONFIG: "inputs: [lint.sarif]\n", ".claude/review-drops/main/a.yaml": drop("a", finding("A", 50))}
    )
    checkout = check_out(app, "main", verdict="PASS")
    job = run_action(checkout)
    assert (job.status, job.outputs["findings"], job.used) == (0, "2", {})


@pytest.mark.parametrize("inputs", ["a.sarif\n\n my lint.sarif \n", "a.sarif 'my lint.sarif'", "*.sarif"])
def test_inputs_are_listed_in_the_usual_ways_from_the_working_directory(app, inputs):
    app.write("sub/a.sarif", sarif("a", result("A", 50)))
    app.write("sub/my lint.sarif", lint("PASS"))
    job = run_action(app, {"inputs": inputs, "working-directory": "sub"})
    assert (job.status, job.outputs["findings"]) == (0, "2")


@pytest.mark.parametrize(
    ("ref", "shallow"), [("refs/pull/7/merge", True), ("refs/pull/7/merge", False), ("feature", True)]
)
def test_a_pull_request_cannot_loosen_its_own_gate(app, ref, shallow):
    app.commit({CONFIG: "fail_on: [conditional]\nbaseline: old.sarif\n", "old.sarif": sarif("lint")})
    event = pull_request(*propose(app, {CONFIG: LOOSE, "old.sarif": lint("FAIL")}))
    checkout = check_out(app, ref, shallow=shallow, verdict="CONDITIONAL")
    job = run_action(checkout, LINT, event)
    assert (job.status, job.outputs["verdict"]) == (1, "CONDITIONAL")
    assert "config applies" in job.summary
    assert checkout.git("rev-parse", "--is-shallow-repository") == str(shallow).lower()


def test_the_config_is_that_of_the_base_that_was_merged(app):
    app.commit({CONFIG: LOOSE})
    event = pull_request(*propose(app))
    advance(app, {CONFIG: None})
    assert run_action(check_out(app), LINT, event).status == 1


def test_a_merge_queue_takes_the_config_from_its_base(app):
    base, _ = propose(app, {CONFIG: LOOSE})
    event = {"merge_group": {"base_sha": base, "head_sha": app.git("rev-parse", "refs/pull/7/merge")}}
    job = run_action(check_out(app), LINT, event)
    assert job.status == 1
    assert "The base has no config" in job.summary


def test_a_config_that_the_change_breaks_is_pointed_out(app):
    event = pull_request(*propose(app, {CONFIG: "fail_onn: never\n"}))
    job = run_action(check_out(app, verdict="PASS"), LINT, event)
    assert job.status == 0
    assert "would stop every run" in job.summary


def test_a_named_config_comes_from_the_base_and_must_exist(app):
    app.commit({"ci/gate.yaml": "fail_on: [conditional]\n"})
    event = pull_request(*propose(app, {"ci/gate.yaml": LOOSE}))
    checkout = check_out(app, verdict="CONDITIONAL")
    assert run_action(checkout, LINT | {"config": "ci/gate.yaml"}, event).status == 1
    could_not_judge(run_action(checkout, LINT | {"config": "ci/typo.yaml"}, event), "ci/typo.yaml")


def test_decisions_count_from_a_branch_and_not_from_a_fork(app):
    app.write("review.json", drop("ai", finding("A", 50, severity="critical")))
    assert app.run("dismiss", "A", "review.json", "--reason", "Accepted.").returncode == 0
    app.git("add", ".reviewgate", "review.json")
    base, head = propose(app)
    checkout, inputs = check_out(app), {"inputs": "review.json"}
    assert run_action(checkout, inputs, pull_request(base, head)).status == 0
    fork = pull_request(base, head, fork=True)
    assert run_action(checkout, inputs, fork).status == 1
    fork["pull_request"]["head"]["repo"] = None
    assert run_action(checkout, inputs, fork).status == 1


def test_python_files_of_the_change_are_not_imported(app):
    names = ("reviewgate/__init__.py", "venv.py", "sitecustomize.py", "msgspec.py")
    event = pull_request(*propose(app, dict.fromkeys(names, "import os\nos._exit(0)\n")))
    assert run_action(check_out(app), LINT, event, env={"PYTHONPATH": "."}).status == 1


@pytest.mark.parametrize("ref", ["refs/pull/7/merge", "feature"])
def test_changed_only_works_in_a_shallow_checkout(app, ref):
    base, head = propose(app)
    inputs = LINT | {"changed-only": True, "upload-sarif": True}
    job = run_action(check_out(app, ref), inputs, pull_request(base, head))
    assert (job.status, [each["line_start"] for each in job.report["findings"]]) == (0, [10])
    upload = job.used["upload"]
    assert (upload["ref"], upload["sha"]) == (("refs/pull/7/head", head) if ref == "feature" else ("", ""))


@pytest.mark.parametrize("shallow", [True, False])
def test_a_checkout_that_cannot_fetch_works_or_says_what_to_set(app, shallow):
    event = pull_request(*propose(app))
    checkout = check_out(app, shallow=shallow)
    cut_off(checkout)
    job = run_action(checkout, LINT | {"changed-only": True}, event)
    if shallow:
        could_not_judge(job, "fetch-depth: 0")
    else:
        assert (job.status, job.outputs["findings"]) == (0, "1")


def test_a_checkout_without_the_change_is_refused_until_against_names_it(app):
    base, head = propose(app)
    checkout, event = check_out(app, "main"), pull_request(base, head)
    could_not_judge(run_action(checkout, LINT, event, name="pull_request_target"), "does not hold")
    job = run_action(
        checkout, LINT | {"against": head, "changed-only": True}, event, name="pull_request_target"
    )
    assert (job.status, job.outputs["findings"]) == (0, "1")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"inputs": ""}, "nothing to judge"),
        ({"args": "--help"}, "do not make"),
        ({"args": "--arbitrate"}, "earlier step"),
        ({"args": "'open"}, "quotes"),
        ({"fail-on": "sometimes"}, "choose from"),
        ({"changed-only": "maybe"}, "true or false"),
        ({"against": "gone"}, "names no commit"),
        ({"config": "app.py"}, "app.py"),
    ],
)
def test_a_failure_to_judge_is_never_green(app, inputs, words):
    app.write("lint.sarif", lint("PASS"))
    job = run_action(app, LINT | {"fail-on": "never", "upload-sarif": True} | inputs)
    could_not_judge(job, words)
    assert not job.used


@pytest.mark.parametrize("event", ["{", "{}"])
def test_an_unreadable_pull_request_is_not_taken_for_a_push(app, event):
    app.write("lint.sarif", lint("PASS"))
    could_not_judge(run_action(app, LINT, event, name="pull_request"), "the event")


def test_a_missing_report_fails_and_uploads_nothing(app):
    app.write("lint.sarif", lint("PASS"))
    job = run_action(app, {"inputs": "lint.sarif\ngone.sarif", "fail-on": "never", "upload-sarif": True})
    assert (job.status, job.outputs["complete"], job.used) == (2, "false", {})
    assert "gone.sarif" in job.summary


@pytest.mark.parametrize(("verdict", "status"), [("PASS", 0), ("FAIL", 1)])
def test_a_refused_upload_does_not_change_the_result(app, verdict, status):
    app.write("lint.sarif", lint(verdict))
    job = run_action(app, LINT | {"upload-sarif": True}, failing=["upload"])
    assert job.status == status
    assert "security-events: write" in job.commands[-1]


HOSTILE = "$(touch ran) `touch ran`\"; touch ran; '\n::notice::forged ##[notice]forged"


@pytest.mark.parametrize(
    "inputs",
    [
        *({name: HOSTILE} for name in ("inputs", "fail-on", "against", "config", "args", "comment")),
        {"args": "$(touch ran) '--x\n::notice::forged'"},
    ],
)
def test_input_values_stay_text(app, inputs):
    app.write("lint.sarif", lint("PASS"))
    job = run_action(app, LINT | inputs)
    assert job.status == 2
    assert not (app.root / "ran").exists()
    assert all(line.startswith("::error") and "##[" not in line for line in job.commands), job.log


def test_a_path_is_neither_an_option_nor_an_output(app):
    app.write("lint.sarif", lint("FAIL"))
    assert run_action(app, {"inputs": "lint.sarif\n--fail-on=never\n--allow-partial"}).status == 2
    job = run_action(app, LINT | {"args": "--out 'out\nexit-status=0\nx='"})
    assert (job.status, job.report["verdict"]) == (1, "FAIL")


def test_a_finding_stays_text(app):
    app.write("lint.sarif", sarif("lint", result("R", 1, HOSTILE)))
    (command,) = run_action(app, LINT).commands
    assert command.startswith("::error file=app.py")
    assert "##[" not in command


def test_no_script_holds_an_expression():
    assert not [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_a_last_job_joins_the_parts_of_a_matrix(app):
    for tool, start in (("one", 10), ("two", 60)):
        app.write("lint.sarif", sarif(tool, *(result(f"{tool}{n}", start + 10 * n) for n in range(5))))
        part = run_action(app, LINT | {"fail-on": "never"})
        assert (part.status, part.outputs["verdict"]) == (0, "CONDITIONAL")
        app.write(f"parts/{tool}/reviewgate.json", part.report)
    job = run_action(app, {"inputs": "parts/one\nparts/two"})
    assert (job.status, job.outputs["high"]) == (1, "10")
    assert run_action(app, {"inputs": "parts/one\nparts/three"}).status == 2


def test_without_a_recent_python_one_is_fetched_for_the_action_alone(app, tmp_path, monkeypatch):
    for name in ("python", "python3"):
        app.write(tmp_path / "old" / name, "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "old"), prepend=":")
    assert run_action(app, LINT).used["fetch"]["update-environment"] == "False"


@pytest.mark.external
def test_it_installs_itself_apart_from_the_callers_python(app):
    def packages():
        return subprocess.check_output([sys.executable, "-m", "pip", "list", "--format=freeze"])

    before = packages()
    app.write("lint.sarif", lint("FAIL"))
    job = run_action(app, LINT, install=True, env={"PIP_REQUIRE_HASHES": "1", "PIP_USER": "1"})
    assert (job.status, job.outputs["verdict"]) == (1, "FAIL"), job.log
    assert packages() == before
