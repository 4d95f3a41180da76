"""The GitLab job: its script in a plain shell, and whole pipelines in gitlab-ci-local."""

import json
import os
import re
import subprocess

import pytest
import yaml

from tests.support.changes import CONFIG, LOOSE, advance, check_out, cut_off, lint, propose
from tests.support.reviews import drop, finding
from tests.support.shared import ROOT, TOOLS

TEMPLATE = (ROOT / "templates" / "reviewgate.yml").read_text()
REPORTS = {
    "reviewgate.json",
    "reviewgate.sarif",
    "reviewgate.md",
    "reviewgate.html",
    "reviewgate.junit.xml",
    "gl-code-quality-report.json",
}


def run_job(checkout, variables=None, **inputs):
    header, jobs = yaml.safe_load_all(TEMPLATE)
    values = {name: spec["default"] for name, spec in header["spec"]["inputs"].items()}
    values |= {"inputs": "lint.sarif"} | {name.replace("_", "-"): value for name, value in inputs.items()}

    def fill(text):
        return re.sub(r"\$\[\[ inputs\.(\S+) \]\]", lambda name: str(values[name[1]]), text)

    (job,) = jobs.values()
    own = {name: fill(value) for name, value in job["variables"].items()}
    return subprocess.run(
        ["sh", "-ec", fill(*job["script"])],
        cwd=checkout.root,
        env=os.environ | own | (variables or {}),
        capture_output=True,
        text=True,
    )


def merge_request(base, head, **more):
    names = {"IID": "7", "PROJECT_ID": "1", "SOURCE_PROJECT_ID": "1", "TARGET_BRANCH_NAME": "main"}
    names |= {"DIFF_BASE_SHA": base} | more
    return {f"CI_MERGE_REQUEST_{name}": value for name, value in names.items()} | {"CI_COMMIT_SHA": head}


def report(checkout):
    return json.loads((checkout.root / "reviewgate-reports" / "reviewgate.json").read_text())


@pytest.mark.parametrize(
    ("verdict", "inputs", "status"),
    [
        ("PASS", {}, 0),
        ("CONDITIONAL", {}, 3),
        ("CONDITIONAL", {"warn": "false"}, 0),
        ("CONDITIONAL", {"fail_on": "conditional"}, 1),
        ("CONDITIONAL", {"inputs": "lint.sarif\ngone.sarif"}, 2),
        ("FAIL", {}, 1),
    ],
)
def test_only_a_change_that_is_let_through_gets_the_tolerated_status(app, verdict, inputs, status):
    app.write("lint.sarif", lint(verdict))
    assert run_job(app, **inputs).returncode == status
    assert report(app)["verdict"] == verdict


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"package": "reviewgate"}, "git URL or path"),
        ({"inputs": ""}, "nothing to judge"),
        ({"args": "--out elsewhere"}, "cannot hold --out"),
        ({"fail_on": "$(touch ran)"}, "do not make"),
    ],
)
def test_a_failure_to_judge_fails_and_leaves_no_earlier_verdict(app, inputs, words):
    app.write("lint.sarif", lint("PASS"))
    stale = app.write("reviewgate-reports/reviewgate.json", {"verdict": "PASS"})
    done = run_job(app, **inputs)
    assert (done.returncode, stale.exists(), (app.root / "ran").exists()) == (2, False, False)
    assert words in done.stderr


def test_a_merge_request_that_sets_out_from_an_old_commit_gets_todays_config(app):
    start = app.commit({CONFIG: LOOSE})
    _, head = propose(app, {"README": "A change.\n"})
    advance(app, {CONFIG: None})
    checkout = check_out(app, "feature", shallow=False)
    assert run_job(checkout, merge_request(start, head)).returncode == 1
    assert run_job(checkout, merge_request(start, head), changed_only="true").returncode == 0
    assert [each["line_start"] for each in report(checkout)["findings"]] == [10]


def test_a_shallow_merged_result_works_or_says_what_to_set(app):
    base, head = propose(app, {CONFIG: LOOSE})
    variables = merge_request("", "", TARGET_BRANCH_SHA=base, SOURCE_BRANCH_SHA=head)
    checkout = check_out(app)
    cut_off(checkout)
    done = run_job(checkout, variables)
    assert (done.returncode, "GIT_DEPTH" in done.stderr) == (2, True)
    checkout.git("remote", "set-url", "origin", app.root.as_uri())
    assert run_job(checkout, variables).returncode == 1


def test_a_forks_decisions_do_not_count(app):
    base = app.git("rev-parse", "HEAD")
    app.write("review.json", drop("ai", finding("A", 50, severity="critical")))
    app.run("dismiss", "A", "review.json", "--reason", "Accepted.")
    app.git("add", ".")
    head = app.commit({})
    assert run_job(app, merge_request(base, head), inputs="review.json").returncode == 0
    assert (
        run_job(app, merge_request(base, head, SOURCE_PROJECT_ID="2"), inputs="review.json").returncode == 1
    )


def run_pipeline(repo, *options):
    """Read the result from its output: it exits 0 after any job that has `allow_failure: exit_codes`."""
    repo.git("add", ".")
    repo.commit({})
    return subprocess.run(
        [
            TOOLS / "node_modules/.bin/gitlab-ci-local",
            "--force-shell-executor",
            "--shell-isolation",
            *options,
        ],
        cwd=repo.root,
        env=os.environ | {"PATH": f"{os.environ['PATH']}{os.pathsep}{TOOLS}/rsync/bin"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture
def project(app):
    """A project that holds the templates itself, so that no include needs a server."""
    app.git("remote", "add", "origin", "https://gitlab.invalid/OWNER/app.git")
    app.commit({f"templates/{path.name}": path.read_text() for path in (ROOT / "templates").iterdir()})
    app.git("update-ref", "refs/remotes/origin/main", "HEAD")
    app.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    return app


@pytest.mark.external
@pytest.mark.parametrize(("verdict", "label"), [("PASS", "PASS"), ("CONDITIONAL", "WARN"), ("FAIL", "FAIL")])
@pytest.mark.parametrize("form", ["component", "local"])
def test_gitlab_ci_local_runs_the_job(project, form, verdict, label):
    include = {"local": "templates/reviewgate.yml"}
    if form == "component":
        include = {
            "component": "$CI_SERVER_FQDN/OWNER/app/reviewgate@$CI_COMMIT_SHA",
            "inputs": {"inputs": "a.sarif\nb c.sarif"},
        }
    reviewer = {
        "stage": "build",
        "script": ["cp saved a.sarif", "cp saved 'b c.sarif'"],
        "artifacts": {"paths": ["*.sarif"]},
    }
    project.write("saved", lint(verdict))
    project.write(CONFIG, "inputs: [a.sarif]\n" if form == "local" else "")
    project.write(".gitlab-ci.yml", {"include": [include], "lint": reviewer})
    done = run_pipeline(project)
    assert re.search(rf"{label} +reviewgate", done.stdout), done.stdout
    assert {path.name for path in (project.root / "reviewgate-reports").iterdir()} >= REPORTS
    assert report(project)["verdict"] == verdict


@pytest.mark.external
@pytest.mark.parametrize(
    ("variable", "label"),
    [("CI_PIPELINE_SOURCE=merge_request_event", "FAIL"), ("CI_PIPELINE_SOURCE=push", "WARN")],
)
def test_the_starter_blocks_a_merge_request_and_only_reports_on_the_default_branch(project, variable, label):
    project.write("ruff.toml", 'exclude = ["app.py"]\n')
    project.run("init", "--ci", "gitlab")
    project.write(CONFIG, re.sub(r"(?m)^base:.*", "", (project.root / CONFIG).read_text()))
    pipeline = yaml.safe_load((project.root / ".gitlab-ci.yml").read_text())
    (include,) = pipeline["include"]
    package = str(ROOT) if label == "FAIL" else ""  # One real installation is enough.
    pipeline["include"] = [{"local": include["file"], "inputs": include["inputs"] | {"package": package}}]
    project.write(".gitlab-ci.yml", pipeline)
    project.write("broken.py", "".join(f"print(undefined_{n})\n" for n in range(9)))
    done = run_pipeline(project, "--variable", variable)
    assert re.search(rf"{label} +reviewgate", done.stdout), done.stdout
    assert report(project)["summary"]["by_severity"]["high"] == 9
