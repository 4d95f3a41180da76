"""The summary comment, from a saved report."""

import pytest

from tests.support.github import NUMBER, FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as server:
        yield server


def save(app, findings, *flags):
    app.write("review.json", {"findings": findings})
    app.run("check", "review.json", "--out", "out", *flags)


def finding(claim, severity="critical", line=1):
    return {"severity": severity, "file": "app.py", "line": line, "title": claim}


def post(app, github, name="reviewgate.json"):
    return app.run("pr", NUMBER, "--comment", "--from-report", f"out/{name}", env=github.env)


@pytest.mark.parametrize("user", ["me", None], ids=["user", "workflow"])
def test_one_comment_is_kept_up_to_date(app, github, user):
    github.user = user
    for n in range(120):
        github.comment(f"Chatter {n}", "maintainer")
    save(app, [finding("The total is wrong")])
    assert post(app, github).returncode == 0
    assert "already up to date" in post(app, github).stdout
    assert "FAIL, blocked" in github.comments[-1]["body"]
    assert "The total is wrong" in github.comments[-1]["body"]
    save(app, [])
    assert "updated" in post(app, github).stdout
    assert [request.method for request in github.writes] == ["POST", "PATCH"]
    assert len(github.comments) == 121
    assert "PASS" in github.comments[-1]["body"]


@pytest.mark.parametrize("author", ["stranger", "other-app[bot]"])
def test_a_copy_of_the_marker_is_left_alone(app, github, author):
    github.user = None
    copy = github.comment("<!-- reviewgate:summary -->\nMine", author)
    save(app, [])
    post(app, github)
    assert copy["body"].endswith("Mine")
    assert len(github.comments) == 2


def test_the_saved_verdict_is_shown_as_it_was_judged(app, github):
    save(app, [finding("Ping @everyone <img src=x> | now")], "--fail-on", "never")
    post(app, github)
    body = github.comments[0]["body"]
    assert "FAIL, let through" in body
    assert "@everyone" not in body
    assert "<img" not in body


@pytest.mark.parametrize("name", ["reviewgate.json", "reviewgate.md"])
def test_a_long_report_fits(app, github, name):
    save(app, [finding(f"Problem {n} " + "😀<" * 700, "high") for n in range(400)])
    assert post(app, github, name).returncode == 0
    assert "FAIL" in github.comments[0]["body"]
    assert "The JSON report lists everything" in github.comments[0]["body"]


def test_a_read_only_token_is_explained(app, github):
    github.read_only = True
    save(app, [])
    done = post(app, github)
    assert done.returncode == 2
    assert "read-only" in done.stderr
    assert len(github.writes) == 1


def test_another_file_is_refused_before_any_request(app, github):
    app.write("out/other.json", {"runs": []})
    done = post(app, github, "other.json")
    assert done.returncode == 2
    assert "no report of reviewgate's" in done.stderr
    assert github.requests == []
