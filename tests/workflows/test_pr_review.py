"""`review` through the GitHub client: a pull request as its scope, and earlier comments."""

import json

import pytest

from tests.support.github import BRANCH, NUMBER, WEB
from tests.support.pulls import Pull, both_servers

FAULTY = "def last(items):\n    count = len(items)\n    return items[count]\n"
MENDED = FAULTY.replace("[count]", "[count - 1]")


@both_servers
def pull(request, repo):
    """Its change brings back a line that a fix on `main` removed."""
    with Pull(repo, checked=request.param == "schema") as pull:
        pull.push({"items.py": FAULTY}, "main")
        pull.fix = pull.push({"items.py": MENDED}, "main", "Fix the index")
        repo.git("push", "-q", "--force", "origin", f"main:{BRANCH}")
        pull.push({"items.py": FAULTY})
        yield pull


def earlier(pull, number=3, path="items.py", **fields):
    comment = {
        "id": len(pull.github.earlier) + 1,
        "path": path,
        "body": "This reads past the end.",
        "diff_hunk": "@@ -0,0 +1,3 @@\n+def last(items):\n+    count = len(items)\n+    return items[count]",
        "pull_request_url": f"{WEB}/pulls/{number}",
    }
    pull.github.earlier.append(comment | fields)


def review(pull, *args):
    done = pull.repo.run("review", *args, "--format", "json", env=pull.github.env)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_a_number_is_reviewed_at_its_head_and_its_own_comments_are_not_earlier_ones(pull):
    earlier(pull, NUMBER)
    report = review(pull, NUMBER)
    assert report["commit"] == pull.github.tip(BRANCH)
    assert [(each["file"], each["severity"]) for each in report["findings"]] == [("items.py", "high")]
    assert any("Add the cart" in note for note in report["notes"])
    assert (pull.repo.git("status", "-s"), pull.github.writes) == ("", [])


@pytest.mark.parametrize("others", [0, 350], ids=["recent", "found by its commit"])
def test_an_earlier_comment_that_agrees_with_history_makes_it_critical(pull, others):
    earlier(pull, commit_id=pull.fix)
    for _ in range(others):
        earlier(pull, 5, "other.py")
    pull.repo.git("checkout", "-q", BRANCH)
    (finding,) = review(pull)["findings"]
    assert finding["severity"] == "critical"
    assert "(#3) agrees: This reads past the end." in finding["claim"]


def test_a_plain_review_goes_on_without_github(pull):
    pull.github.fail("GET", 502)
    pull.repo.git("checkout", "-q", BRANCH)
    report = review(pull)
    assert report["complete"]
    assert any(note.startswith("Skipped: earlier pull request comments") for note in report["notes"])
    assert len(pull.github.requests) == 1


def test_someone_elses_tests_run_only_when_asked(pull):
    pull.push({".reviewgate/config.yaml": {"test_command": "false"}}, "main")
    pull.github.author = "stranger"
    assert len(review(pull, NUMBER)["findings"]) == 1
    assert len(review(pull, NUMBER, "--tests")["findings"]) == 2


@pytest.mark.parametrize(("args", "words"), [([NUMBER, "--fix"], "checked out"), ([8], "Check the number")])
def test_what_cannot_be_reviewed_exits_2(pull, args, words):
    done = pull.repo.run("review", *args, env=pull.github.env)
    assert done.returncode == 2
    assert words in done.stderr
