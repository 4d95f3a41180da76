"""What GitHub's runners and uploader, and GitLab's job and SARIF view, really do."""

import json
import sys
from pathlib import Path

import yaml

from tests.ci.test_gitlab import merge_request, run_job
from tests.support.actions import ACTION, pull_request, run_action
from tests.support.changes import CONFIG, check_out, lint, propose
from tests.support.gitlab import FakeGitLab
from tests.support.loopback import TOKEN
from tests.support.reviews import result, sarif
from tests.support.shared import ROOT

LINT = {"inputs": "lint.sarif"}


def test_the_uploader_finds_the_judged_commit_in_the_checkout_that_it_is_given(app):
    base, head = propose(app)
    job = run_action(check_out(app), LINT | {"against": head, "upload-sarif": True}, pull_request(base, head))
    upload = job.used["upload"]
    assert app.git("-C", upload["checkout_path"], "rev-parse", "HEAD") == upload["sha"] == head
    assert "compute(10) + 1" in Path(upload["checkout_path"], "app.py").read_text()


def test_a_container_job_reads_a_checkout_of_another_user(app):
    app.write("lint.sarif", lint("FAIL"))
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "safe.directory" in app.run("check", "lint.sarif", env=foreign).stderr
    job = run_action(app, LINT, env=foreign)
    assert (job.status, job.report["commit"]) == (1, app.git("rev-parse", "HEAD"))


def test_a_fetched_python_is_told_where_its_library_is(app, tmp_path):
    """Like setup-python's builds outside GitHub's images, this one starts only with LD_LIBRARY_PATH."""
    script = f"""#!/bin/sh
case "$LD_LIBRARY_PATH" in "{tmp_path}/x64/lib"*) ;; *) echo "no libpython3.13.so.1.0"; exit 127 ;; esac
case "$3" in
  venv) mkdir -p "$5/bin" && cp "$0" "$5/bin/python" ;;
  pip) ;;
  *) exec "{sys.executable}" "$@" ;;
esac
"""
    (python := app.write(tmp_path / "x64/bin/python", script)).chmod(0o755)
    for name in ("python", "python3"):
        app.write(tmp_path / "old" / name, "#!/bin/sh\nexit 1\n").chmod(0o755)
    app.write("lint.sarif", lint("FAIL"))
    env = {"PATH": f"{tmp_path}/old:/usr/bin:/bin"}
    job = run_action(app, LINT, env=env, install=True, given={"steps.fetch.outputs.python-path": str(python)})
    assert (job.status, job.outputs["verdict"]) == (1, "FAIL"), job.log


def test_the_starter_reports_in_a_merge_queue_and_after_a_review(app):
    app.run("init", "--ci", "github")
    workflow = yaml.safe_load((app.root / ".github/workflows/reviewgate.yml").read_text())
    assert set(workflow[True]) == {"pull_request", "pull_request_review", "merge_group"}
    assert {"inline", "pr-comments"} <= set(ACTION["inputs"])
    assert "job token allowlist" in (ROOT / "docs/gitlab.md").read_text()


def test_gitlabs_sarif_view_keeps_and_grades_every_finding(app):
    """GitLab knows a result by its rule and lines, and takes its severity from `rank`."""
    claims = {"critical": "Sessions never expire", "low": "The cookie policy is undocumented"}
    app.write(
        "ai.json",
        {"findings": [{"severity": s, "category": "security", "title": t} for s, t in claims.items()]},
    )
    log = sarif(
        "lint", result("R1", 5, "`a` is a hard-coded key"), result("R1", 5, "`b` is a hard-coded key")
    )
    log["runs"][0]["tool"]["driver"]["rules"] = [
        {"id": "R1", "properties": {"tags": ["external/cwe/cwe-798"]}}
    ]
    app.write("lint.sarif", log)
    run_job(app, inputs="ai.json\nlint.sarif")
    (run,) = json.loads((app.root / "reviewgate-reports/upload.sarif").read_text())["runs"]
    places = (each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in run["results"])
    assert len({(each["ruleId"], line) for each, line in zip(run["results"], places, strict=True)}) == 4
    assert (run["results"][0]["rank"], run["results"][-1]["rank"]) == (95, 20)
    rules = [rule for rule in run["tool"]["driver"]["rules"] if rule["id"].startswith("R1")]
    assert ["cwe-798" in rule["properties"]["tags"] for rule in rules] == [True, True]


def test_the_gitlab_job_comments_and_keeps_its_tokens_from_the_reviewers(app, tmp_path):
    reviewer = {
        "name": "lint",
        "command": f"env > '{tmp_path}/seen'; cat '{app.write(tmp_path / 'lint.sarif', lint('FAIL'))}'",
    }
    base = app.commit({CONFIG: {"reviewers": [reviewer]}})
    secrets = {
        "CI_JOB_TOKEN": "token-of-the-job",
        "CI_REPOSITORY_URL": "https://ci:token-of-the-job@x.invalid/a",
    }
    with FakeGitLab() as server:
        variables = merge_request(base, app.commit({"NEWS": "More.\n"})) | server.env | secrets

        def run(**inputs):
            return run_job(app, variables, **{"comment": "true", "inputs": "", "run": "true"} | inputs)

        status = run().returncode
        seen = (tmp_path / "seen").read_text()
        assert ("CI_PROJECT_ID" in seen, TOKEN in seen, "token-of-the-job" in seen) == (True, False, False)
        assert "reviewgate: " in server.comments[0]["body"]
        assert run(args="--against gone").returncode == 2
        assert ["could not judge" in each["body"] for each in server.comments] == [True]
        server.read_only = True
        assert ((done := run()).returncode, "read-only" in done.stderr) == (status, True)
