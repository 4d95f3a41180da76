"""The Action's `comment` input, against a GitHub on loopback."""

import pytest

from tests.support.actions import pull_request, run_action
from tests.support.changes import check_out, lint, propose
from tests.support.github import TOKEN, FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as server:
        server.user = None
        yield server


@pytest.fixture
def run(app, github):
    event, checkout = pull_request(*propose(app)), check_out(app)
    endpoints = {name: value for name, value in github.env.items() if name != "GH_TOKEN"}

    def run(verdict, **inputs):
        checkout.write("lint.sarif", lint(verdict))
        inputs = {"inputs": "lint.sarif", "comment": True, "token": TOKEN} | inputs
        job = run_action(checkout, inputs, event, env=endpoints)
        assert TOKEN not in job.log + job.summary
        return job

    return run


def test_one_comment_follows_the_verdict(run, github):
    for verdict, inputs, status, words in [
        ("FAIL", {}, 1, "FAIL"),
        ("PASS", {}, 0, "PASS"),
        ("PASS", {"against": "gone"}, 2, "could not judge"),
    ]:
        job = run(verdict, **inputs)
        (comment,) = github.comments
        assert job.status == status
        assert words in comment["body"].splitlines()[1], job.log


def test_nothing_is_sent_unless_asked(run, github):
    assert run("FAIL", comment=False).status == 1
    assert github.requests == []


@pytest.mark.parametrize(("verdict", "status"), [("PASS", 0), ("FAIL", 1)])
def test_a_read_only_token_does_not_hide_the_verdict(run, github, verdict, status):
    github.read_only = True
    job = run(verdict)
    assert (job.status, job.outputs["verdict"], len(github.writes)) == (status, verdict, 1)
    assert verdict in job.summary
    assert "pull-requests: write" in job.commands[-1]
