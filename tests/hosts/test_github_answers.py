"""Answers that GitHub's documentation does not lead one to expect, replayed as users have reported them."""

import time
from contextlib import closing

import pytest

from reviewgate.hosts import HostError
from reviewgate.hosts.github.client import GitHub
from reviewgate.hosts.github.environment import find_target
from tests.support.github import NUMBER, TOKEN, FakeGitHub
from tests.support.pulls import SUBTRACTS, Pull, both_servers


@both_servers
def server(request):
    with FakeGitHub(checked=request.param == "schema") as server:
        yield server


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def github(server, pauses):
    with closing(GitHub(find_target([], server.env), TOKEN, sleep=pauses.append)) as client:
        yield client


@pytest.fixture
def pull(repo):
    with Pull(repo) as pull:
        yield pull


def threads(github):
    return github.discussion(github.request(NUMBER)).threads


def run_job(server, name, conclusion, workflow, event="pull_request"):
    """Each event starts a run of the workflow, with a check suite of its own."""
    number = len(server.workflow_runs) + 1
    server.check(name, conclusion, log="Failed")
    job = server.check_runs[-1]
    server.jobs[number] = [{key: value for key, value in job.items() if key != "app"}]
    job |= {"check_suite": {"id": 900 + number}, "started_at": f"2026-01-02T03:0{number}:00Z"}
    server.workflow_runs.append(
        {"id": number, "check_suite_id": 900 + number, "workflow_id": workflow, "event": event}
    )


def test_a_superseded_check_run_is_left_out_and_another_workflows_namesake_is_not(server, github):
    run_job(server, "test", "cancelled", 1)
    run_job(server, "test", "timed_out", 2)
    run_job(server, "test", "failure", 1, "push")
    run_job(server, "test", "success", 1)
    server.check("scan", "failure", app="scanner")
    server.check("scan", "success", app="scanner")
    assert [each.ending for each in github.of_commit("abc") if each.state == "failing"] == [
        "timed out",
        "failed",
    ]
    server.fail("actions/runs", 403)
    assert [each.state for each in github.of_commit("abc")].count("failing") == 3


def test_a_check_that_never_had_a_log_does_not_halt(pull):
    pull.github.check("reviewdog")
    pull.github.fail("/logs", 404, body={"message": "Not Found", "status": "404"})
    assert pull.run().returncode == 1
    assert pull.page.startswith("status: ok")
    assert "expired" not in pull.page


def test_a_fine_grained_token_reads_the_jobs_of_actions_and_says_what_it_cannot(pull):
    run_job(pull.github, "test", "failure", 1)
    pull.github.fail("check-runs", 403, body={"message": "Resource not accessible by personal access token"})
    report = pull.repo.report("pr", NUMBER, "--no-review", env=pull.github.env)
    assert (report["exit"], "`test` failed" in report["findings"][0]["claim"]) == (1, True)
    assert "which this token cannot read" in report["why"]


@pytest.mark.parametrize("started", ["before", "meanwhile"])
def test_a_reply_never_passes_for_posted_in_a_draft_review(server, github, started):
    server.thread(SUBTRACTS)
    server.thread("A draft of mine", author="me", state="PENDING")
    if started == "before":
        server.review("", "me", "PENDING")
    (thread,) = threads(github)
    server.review("", "me", "PENDING")
    with pytest.raises(HostError, match="pending review"):
        github.reply(thread, "Done")
    assert (len(server.writes), len(github.thread_comments(thread))) == (started == "meanwhile", 1)


def test_the_rate_limit_and_the_passing_fault_of_graphql_are_waited_out(server, github, pauses):
    limit = {
        "type": "RATE_LIMIT",
        "code": "graphql_rate_limit",
        "message": "API rate limit already exceeded.",
    }
    fault = (
        "Something went wrong while executing your query. Please include `C0DE:1` when reporting this issue."
    )
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 30}
    server.thread(SUBTRACTS)
    server.fail("graphql", 200, times=1, body={"errors": [limit]}, headers=headers)
    server.fail("graphql", 200, times=1, body={"data": None, "errors": [{"message": fault}]})
    assert len(threads(github)) == 1
    assert len(pauses) == 2
    assert 10 < pauses[0] < 32


def test_a_hidden_comment_is_set_aside_and_one_on_a_file_has_no_line(server, github):
    server.thread("Spam", isMinimized=True)
    server.thread("Split this file.", subjectType="FILE")
    hidden, whole = (each.comments[0] for each in threads(github))
    assert (hidden.set_aside, whole.anchor.line_start) == ("it is hidden on GitHub", None)


@pytest.mark.parametrize("field", ["resolvedBy", "isMinimized", "state", "subjectType"])
def test_a_server_that_lacks_an_optional_field_is_asked_without_it(server, github, field):
    server.thread(SUBTRACTS)
    error = {"message": f"Field '{field}' doesn't exist on type 'PullRequestReviewThread'"}
    server.fail("graphql", 200, times=1, body={"errors": [error]})
    assert len(threads(github)) == 1
    assert field not in [each for each in server.requests if each.path == "/graphql"][-1].body["query"]


def test_publishing_goes_on_without_the_right_to_resolve_and_without_graphql(pull):
    def publish(*findings):
        pull.repo.write("review.json", {"findings": findings})
        pull.repo.run("check", "review.json", "--against", "origin/feature", "--out", "out")
        return pull.repo.run(
            "publish", "out/reviewgate.json", "--pr", NUMBER, "--inline", env=pull.github.env
        )

    finding = {"severity": "high", "file": "cart.py", "line": 4, "title": SUBTRACTS}
    pull.github.can_resolve = False
    publish(finding)
    done = publish()
    assert (done.returncode, "contents: write" in done.stderr) == (0, True)
    pull.github.fail("graphql", 404)
    first = pull.github.threads[0]["comments"][0]
    rest = {"id": 1, "path": "cart.py", "line": 4, "body": first["body"], "user": {"login": "me"}}
    pull.github.earlier.append(rest | {"pull_request_url": f"pulls/{NUMBER}"})
    assert (publish(finding).returncode, len(pull.github.threads)) == (0, 1)


@pytest.mark.external
def test_the_openapi_check_refuses_what_github_does_not_describe():
    with FakeGitHub(checked=True) as server, closing(GitHub(find_target([], server.env), TOKEN)) as client:
        client._http.rest("POST", client._path(f"issues/{NUMBER}/comments"), {"body": "x", "nonsense": 1})
        assert "unknown key nonsense" in server.violations.pop()
