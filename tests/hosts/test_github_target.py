"""Which GitHub is meant. Nothing here connects."""

import os

import pytest

from reviewgate.git.repository import Repository
from reviewgate.hosts import HostError
from reviewgate.hosts.detect import ranked
from reviewgate.hosts.github.environment import find_target, find_token
from reviewgate.model.host import Remote

CLOUD = ("https://api.github.com", "https://api.github.com/graphql")
SERVER = ("https://git.example.invalid/api/v3", "https://git.example.invalid/api/graphql")


@pytest.mark.parametrize(
    ("url", "endpoints", "certain"),
    [
        ("https://github.com/OWNER/app.git", CLOUD, True),
        ("https://user:secret@github.com/OWNER/app/", CLOUD, True),
        ("git@github.com:OWNER/app.git", CLOUD, True),
        ("git@github.com-work:OWNER/app", CLOUD, True),
        ("ssh://git@ssh.github.com:443/OWNER/app.git", CLOUD, True),
        (
            "https://OWN.ghe.com/OWNER/app",
            ("https://api.own.ghe.com", "https://api.own.ghe.com/graphql"),
            True,
        ),
        ("https://git.example.invalid/OWNER/app", SERVER, False),
        ("ssh://git@git.example.invalid:2222/OWNER/app.git", SERVER, False),
    ],
)
def test_endpoints_come_from_the_remote(url, endpoints, certain):
    target = find_target([Remote("origin", url)], {})
    assert ((target.api, target.graphql), target.slug, target.certain) == (endpoints, "OWNER/app", certain)


def test_a_host_that_only_starts_like_github_is_not_taken_for_it():
    target = find_target([Remote("origin", "https://github.com.example.invalid/OWNER/app")], {})
    assert (target.host, target.certain) == ("github.com.example.invalid", False)


@pytest.mark.parametrize(
    "url", ["git@gitlab.com:OWNER/app.git", "/srv/OWNER/app.git", "work:OWNER/app", "C:/app"]
)
def test_another_forge_a_path_or_an_alias_gets_no_token(url):
    with pytest.raises(HostError, match="no remote of this repository is on GitHub"):
        find_target([Remote("origin", url)], {})


@pytest.mark.parametrize("endpoints", [CLOUD, SERVER])
@pytest.mark.parametrize("given", [0, 1])
def test_one_variable_implies_the_other_whatever_the_remote(endpoints, given):
    env = {("GITHUB_API_URL", "GITHUB_GRAPHQL_URL")[given]: f"{endpoints[given]}/"}
    target = find_target([Remote("origin", "https://other.invalid/OWNER/app")], env)
    assert (target.api, target.graphql) == endpoints


def test_a_url_names_the_repository_and_never_the_host():
    remotes = [Remote("origin", "git@github.com:FORK/app")]
    assert find_target(remotes, {}, "https://github.com/OWNER/app").slug == "OWNER/app"
    with pytest.raises(HostError, match=r"no remote of this repository is on other\.invalid"):
        find_target(remotes, {}, "https://other.invalid/OWNER/app")
    assert (
        find_target(remotes, {"GITHUB_API_URL": CLOUD[0]}, "https://other.invalid/OWNER/app").api == CLOUD[0]
    )


def test_upstream_comes_before_origin_unless_gh_has_chosen(repo):
    repo.git("remote", "add", "origin", "git@github.com:FORK/app")
    repo.git("remote", "add", "upstream", "git@github.com:OWNER/app")
    with Repository.find(repo.root) as checkout:
        assert find_target(ranked(checkout.remotes()), {}).slug == "OWNER/app"
        repo.git("config", "remote.origin.gh-resolved", "base")
        assert find_target(ranked(checkout.remotes()), {}).slug == "FORK/app"


def test_the_token_comes_from_the_variables_then_from_gh(monkeypatch, tmp_path):
    target = find_target([Remote("origin", "https://git.example.invalid/OWNER/app")], {})
    (tmp_path / "gh").write_text('#!/bin/sh\necho "made-up-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert find_token(target) == "made-up-for-git.example.invalid"
    monkeypatch.setenv("GITHUB_TOKEN", "second")
    assert find_token(target) == "second"
    monkeypatch.setenv("GH_TOKEN", "first\n")
    assert find_token(target) == "first"


@pytest.mark.parametrize(
    "server",
    ["https://me@git.example.invalid/", "git@git.example.invalid:", "ssh://git@git.example.invalid:22/"],
)
def test_a_remote_keeps_its_subgroups(server):
    remote = Remote("origin", f"{server}group/team/app.git")
    assert (remote.host, remote.path) == ("git.example.invalid", "group/team/app")
