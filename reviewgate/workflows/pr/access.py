"""From what the user typed to a client and a pull request's number."""

import os
import re

from reviewgate.hosts.github import GitHub, Target, find_target, find_token, remotes_of
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.results import Progress, silent
from reviewgate.project.project import Project


def parse_reference(text: str) -> tuple[int, str | None] | None:
    """The number in `12`, `#12` or a pull request's URL, and that URL's repository."""
    match = re.fullmatch(
        r"(?:#?|(https?://[^/\s]+/[^/\s]+/[^/\s]+)/pull/)([1-9]\d{0,8})(?(1)(?:[/?#]\S*)?)", text
    )
    return (int(match[2]), match[1]) if match else None


def read_reference(text: str | None) -> tuple[int | None, str | None]:
    """Without one, a workflow's own pull request is meant, else the branch's."""
    if not text:
        match = re.fullmatch(r"refs/pull/(\d{1,9})/\w+", os.environ.get("GITHUB_REF", ""))
        return int(match[1]) if match else None, None
    if not (found := parse_reference(text)):
        raise ReviewgateError(f"`{text}` is no pull request", remedy="Give its number, or its URL.")
    return found


def target_of(project: Project, url: str | None = None) -> Target:
    return find_target(remotes_of(project.repo), os.environ, url)


def connect(target: Target, progress: Progress = silent) -> GitHub:
    return GitHub(target, find_token(target), tell=lambda words: progress("GitHub", words))


def branch_pull(project: Project, github: GitHub) -> int:
    """The open pull request of the branch that is checked out, from whichever remote it was pushed to."""
    if not (branch := project.branch):
        raise ReviewgateError(
            "no branch is checked out", remedy="Name the pull request: reviewgate pr NUMBER"
        )
    slugs = [github.slug, *(remote.slug for remote in remotes_of(project.repo) if remote.host)]
    for owner in dict.fromkeys(slug.partition("/")[0] for slug in slugs):
        if number := github.find_pull(owner, branch):
            return number
    raise ReviewgateError(
        f"the branch {branch} has no open pull request in {github.slug}",
        remedy="Name one: reviewgate pr NUMBER",
    )
