"""What is GitLab's own: how it is chosen, its answers, `pr` on a merge request, and its stand-in."""

import gitlab
import pytest

from reviewgate.hosts import HostError
from reviewgate.hosts.detect import open_host, read_reference
from reviewgate.hosts.gitlab.environment import find_target
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Remote
from reviewgate.workflows.publish import keep_summary
from tests.support.gitlab import PATH, FakeGitLab
from tests.support.loopback import NUMBER, TOKEN
from tests.support.pulls import CART, SUBTRACTS, Pull

URL = f"https://code.invalid/{PATH}/-/merge_requests/7/diffs"
FORK = {"CI_PROJECT_ID": "2", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2", "CI_MERGE_REQUEST_PROJECT_ID": "1"}


@pytest.fixture
def pull(repo):
    with Pull(repo, gitlab=True) as pull:
        yield pull


@pytest.mark.parametrize(
    ("remote", "env", "api", "project"),
    [
        (f"git@gitlab.invalid:{PATH}.git", {}, "https://gitlab.invalid/api/v4", PATH),
        (f"ssh://git@code.invalid:2222/{PATH}.git", {}, "https://code.invalid/api/v4", PATH),
        (f"http://me:pw@code.invalid:8080/{PATH}", {}, "http://code.invalid:8080/api/v4", PATH),
        (
            f"https://code.invalid/lab/{PATH}",
            {"GITLAB_HOST": "code.invalid/lab"},
            "https://code.invalid/lab/api/v4",
            PATH,
        ),
        (
            "/a/folder",
            {"CI_API_V4_URL": "https://ci.invalid/api/v4/"} | FORK,
            "https://ci.invalid/api/v4",
            "1",
        ),
    ],
)
def test_the_endpoint_and_the_project(remote, env, api, project):
    target = find_target([Remote("origin", remote)], env)
    assert (target.api, target.project) == (api, project)


@pytest.mark.parametrize("server", ["team.visualstudio.com", "dev.azure.com", "codeberg.org", "github.com"])
def test_another_forge_is_never_the_endpoint(server):
    with pytest.raises(ReviewgateError, match="GitLab"):
        find_target([Remote("origin", f"https://{server}/team/shop.git")], {})


@pytest.mark.parametrize(
    ("remote", "variables", "url", "outcome"),
    [
        ("git@gitlab.invalid:a/b", "", None, "no GitLab token"),
        ("git@gitlab.invalid:a/b", "GH_TOKEN GITLAB_TOKEN", None, "GitLab"),
        ("git@code.invalid:a/b", "GITLAB_TOKEN", None, "GitLab"),
        ("git@code.invalid:a/b", "GH_TOKEN", None, "GitHub"),
        ("git@code.invalid:a/b/c", "GH_TOKEN GITLAB_TOKEN", None, "GitLab"),
        ("git@code.invalid:a/b", "GH_TOKEN GITLAB_TOKEN", None, "may be either"),
        ("git@code.invalid:a/b", "GH_TOKEN GITLAB_TOKEN GH_HOST", None, "GitHub"),
        ("git@code.invalid:a/b", "GH_TOKEN GITLAB_TOKEN GITLAB_HOST", None, "GitLab"),
        ("git@code.invalid:a/b", "GH_TOKEN GITLAB_TOKEN", URL, "GitLab"),
        ("git@gitlab.invalid:a/b", "GITLAB_TOKEN", URL, "no remote of this repository is on code.invalid"),
    ],
)
def test_a_token_goes_to_its_own_host_only(monkeypatch, remote, variables, url, outcome):
    """Opening a host sends nothing."""
    for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
        monkeypatch.delenv(name)
    for name in variables.split():
        monkeypatch.setenv(name, "code.invalid" if name.endswith("HOST") else TOKEN)
    try:
        with open_host([Remote("origin", remote)], read_reference(url)[1]) as host:
            assert host.name == outcome
    except HostError as error:
        assert outcome not in ("GitHub", "GitLab")
        assert outcome in str(error)


def test_pr_reads_discussions_notes_jobs_and_conflicts(pull):
    host = pull.host
    pull.thread(SUBTRACTS, 4)
    pull.thread("This is wrong: `average` divides by zero.", 9)
    host.settle(1)
    host.comment("**Critical:** `cart.py:13` builds the label from unescaped input.", "project_42_bot_9f2c")
    host.comment("changed this line, which is wrong, in version 2 of the diff", "maintainer", system=True)
    host.check("tests", log="FAILED tests/test_cart.py::test_total - assert -3 == 3")
    host.check("never-started")
    host.check("optional", allow_failure=True)
    pull.push({"cart.py": "total = sum\n"}, "main")
    report = pull.repo.report("pr", "--no-review", env=host.env | {"CI_MERGE_REQUEST_IID": str(NUMBER)})
    assert (report["exit"], len(report["findings"])) == (1, 5), pull.page
    for words in ("subtracts each", "unescaped input", "test_total", "never-started", "conflicts with"):
        assert words in pull.page
    for words in ("divides by zero", "version 2", "section_", "Cleaning up", "GitHub"):
        assert words not in pull.page


def test_pr_applies_a_suggestion_over_its_range_and_replies_once(pull):
    fix = "\n\n```suggestion:-1+1\n    for price in prices:\n        result += price\n    return result\n```"
    thread = pull.thread(SUBTRACTS + fix, 4)
    for _ in range(2):
        pull.run("--auto", "--stake", "all", "--no-tests")
    assert pull.on_remote("cart.py") == CART.replace("-=", "+=")
    assert [text[:8] for text in pull.host.replies(thread)] == ["Fixed in"]


def test_a_pipeline_that_fails_without_a_job_and_a_request_without_diff_refs(pull):
    pull.host.pull = {"diff_refs": None, "head_pipeline": {"id": 9, "status": "failed"}}
    assert pull.run().returncode == 1
    assert "The check `pipeline` failed" in pull.page


def test_the_summary_survives_a_reply_and_a_new_token(monkeypatch):
    def keep(text):
        with open_host([], None) as host:
            return keep_summary(host, NUMBER, text)

    with FakeGitLab() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        server.user = "project_42_bot_1a"
        keep("One")
        server.answer(server.discussions[0], "Why?", "maintainer")
        assert keep("Two") == "updated"
        server.user = "project_42_bot_2b"
        assert [keep(text) for text in ("Two", "Three", "Four")] == [
            "already up to date",
            "posted",
            "updated",
        ]


def test_python_gitlab_drives_the_stand_in(pull):
    client = gitlab.Gitlab(pull.host.url, private_token=TOKEN)
    client.session.trust_env = False
    request = client.projects.get(PATH).mergerequests.get(NUMBER)
    assert request.diffs.list()[0].head_commit_sha == request.diff_refs["head_sha"]
    position = request.diff_refs | {"position_type": "text", "old_path": "cart.py", "new_path": "cart.py"}
    thread = request.discussions.create({"body": "Wrong", "position": position | {"new_line": 4}})
    thread.notes.create({"body": "Indeed"})
    thread.resolved = True
    thread.save()
    for wrong in ({"new_line": 99}, {"new_line": 4, "old_line": 4}):
        with pytest.raises(gitlab.GitlabCreateError, match="line_code"):
            request.discussions.create({"body": "Wrong", "position": position | wrong})
    for n in range(25):
        note = request.notes.create({"body": f"Note {n}"})
    note.body = "/approve"
    note.save()
    assert len(request.discussions.list(get_all=True)) == 26
    assert (pull.host.inline, pull.host.quick_actions) == ([("cart.py", 4, 4, "Wrong", True)], ["/approve"])
