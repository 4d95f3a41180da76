"""Choose the host from the remotes, a URL or the CI's variables. Nothing here connects."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress

from reviewgate.hosts import Host, HostError
from reviewgate.hosts.github import environment as github
from reviewgate.hosts.github.client import GitHub
from reviewgate.hosts.gitlab import environment as gitlab
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Remote
from reviewgate.model.results import Progress, silent

_PREFERRED = ("upstream", "origin", "github")


def parse_reference(text: str) -> tuple[int, str | None] | None:
    """Return the number in `12`, `#12`, `!12` or a request's URL, and the URL of its repository."""
    match = re.fullmatch(r"[#!]?([1-9]\d{0,8})", text)
    return (int(match[1]), None) if match else github.parse_reference(text) or gitlab.parse_reference(text)


def read_reference(text: str | None) -> tuple[int | None, str | None]:
    """Parse a reference or refuse it. Without one, the request of the CI job is meant, if it has one."""
    if not text:
        return github.workflow_request() or gitlab.pipeline_request(), None
    if not (found := parse_reference(text)):
        raise ReviewgateError(f"`{text}` is no pull request", remedy="Give its number, or its URL.")
    return found


def open_host(
    remotes: Sequence[Remote], url: str | None, progress: Progress = silent
) -> AbstractContextManager[Host]:
    if _means_gitlab(ranked(remotes), url):
        from reviewgate.hosts.gitlab.client import GitLab

        project = gitlab.find_target(ranked(remotes), os.environ, url)
        return closing(GitLab(project, gitlab.find_token(), tell=lambda words: progress(GitLab.name, words)))
    target = github.find_target(ranked(remotes), os.environ, url)
    return closing(GitHub(target, github.find_token(target), tell=lambda words: progress(GitHub.name, words)))


def _means_gitlab(remotes: Sequence[Remote], url: str | None) -> bool:
    """A server of one's own may be either host, and neither may be sent the other's token."""
    env = os.environ
    if url:
        return url.endswith(gitlab.REQUESTS)
    if env.get("GITHUB_ACTIONS") or env.get("CI_API_V4_URL"):
        return not env.get("GITHUB_ACTIONS")
    if not env.get("GITLAB_TOKEN", "").strip():
        is_github = env.get("GITHUB_API_URL") or any(map(github.may_be_github, remotes))
        return not is_github and any(gitlab.is_known(each, env) for each in remotes)
    for remote in remotes:
        if github.is_known(remote, env) or gitlab.is_known(remote, env):
            return not github.is_known(remote, env)
    if not (env.get("GH_TOKEN") or env.get("GITHUB_TOKEN")):
        return any(each.host for each in remotes)
    unknown = next(filter(github.may_be_github, remotes), None)
    if not unknown or env.get("GITHUB_API_URL"):
        return False
    if unknown.path.count("/") > 1:  # Only GitLab has subgroups.
        return True
    raise HostError(
        f"there are tokens for GitHub and GitLab, and {unknown.host} may be either",
        remedy=f"Set GH_HOST or GITLAB_HOST to {unknown.host}.",
    )


def optional_host(remotes: Sequence[Remote]) -> Callable[[], AbstractContextManager[Host]] | None:
    """Return a way to open a client that never waits, if the kind of host is certain and there is a token."""
    with suppress(HostError):
        target = github.find_target(ranked(remotes), os.environ)
        if target.certain:
            token = github.find_token(target)
            return lambda: closing(GitHub(target, token, patient=False))
    return None


def ranked(remotes: Sequence[Remote]) -> list[Remote]:
    """Put the likeliest home of requests first: the one that the user chose, else a fork's upstream."""
    order = {name: rank for rank, name in enumerate(_PREFERRED)}
    return sorted(remotes, key=lambda each: (not each.chosen, order.get(each.name, len(order)), each.name))
