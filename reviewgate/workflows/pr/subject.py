"""Give `review` its subject: a request's checkout or local files, and the host's earlier comments on them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from reviewgate.adapters.markdown import read_body
from reviewgate.git.repository import Repository
from reviewgate.hosts import Host, HostError
from reviewgate.hosts.detect import open_host, optional_host, parse_reference
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Comment
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent
from reviewgate.workflows.agent import open_agent
from reviewgate.workflows.pr.checkout import PullCheckout
from reviewgate.workflows.review.regression import CommentProvider, EarlierComment
from reviewgate.workflows.review.run import Subject
from reviewgate.workflows.review.scope import find_scope

_RECENT = 300
_COMMITS = 10
_PER_FILE = 20


@contextmanager
def open_subject(
    project: Project, words: Sequence[str], *, agent: str | None, cache: bool, tests: bool | None
) -> Iterator[Subject]:
    """Open what the words name. A number means a pull request, unless a file has that name."""
    is_path = len(words) != 1 or os.path.lexists(project.cwd / words[0])
    if is_path or not (reference := parse_reference(words[0])):
        opened = open_agent(project, agent, cache=cache)
        scope = find_scope(project, words, project.options.base)
        earlier = _local_comments(project, scope.base)
        yield Subject(
            project=project,
            work=project,
            scope=scope,
            agent=opened,
            tests=tests is not False,
            earlier=earlier,
        )
        return
    if project.options.base:
        raise ReviewgateError("a pull request has a base of its own", remedy="Leave out --base.")
    number, url = reference
    with (
        open_host(project.repo.remotes() if project.repo else [], url) as host,
        PullCheckout(project, host, host.request(number), tests) as checkout,
    ):
        yield pull_subject(checkout, checkout.agent(agent, cache=cache))


def pull_subject(checkout: PullCheckout, agent: Agent | None) -> Subject:
    return Subject(
        project=checkout.project,
        work=checkout.work,
        scope=checkout.scope(),
        agent=agent,
        tests=checkout.tests,
        earlier=lambda paths: _earlier(
            checkout.host, checkout.repo, checkout.base, paths, checkout.pull.number
        ),
        caveats=checkout.caveats(),
    )


def _local_comments(project: Project, base: str | None) -> CommentProvider | None:
    if not (connect := optional_host(project.repo.remotes() if project.repo else [])):
        return None

    def provide(paths: Sequence[str]) -> Sequence[EarlierComment]:
        with connect() as host:
            return _earlier(host, project.require_repo("review"), base, paths)

    return provide


def _earlier(
    host: Host, repo: Repository, base: str | None, paths: Sequence[str], leave_out: int = 0
) -> list[EarlierComment]:
    """Return what reviewers said about these files on other requests."""
    found: dict[str, dict[object, EarlierComment]] = {path: {} for path in paths}
    for each in _candidates(host, repo, base, paths) if paths else ():
        path, body = each.anchor.path or "", read_body(each.body)
        if path in found and each.request != leave_out and body.claim and not body.suppressed:
            reference, code = each.url or f"#{each.request or ''}", each.anchor.quote or each.context
            comment = EarlierComment(path=path, body=body.claim, reference=reference, code=code)
            found[path].setdefault(each.id or comment, comment)
    return [comment for each in found.values() for comment in islice(each.values(), _PER_FILE)]


def _candidates(host: Host, repo: Repository, base: str | None, paths: Sequence[str]) -> Iterable[Comment]:
    """Return the repository's latest comments. If it has more, add those behind the files' last commits."""
    try:
        recent = list(islice(host.inline_comments(), _RECENT))
        if len(recent) < _RECENT:
            return recent
    except HostError as error:
        if error.status != 404:
            raise
        recent = []
    names = [f":(literal){path}" for path in paths[:200]]
    commits = repo.run("rev-list", f"-{_COMMITS}", "--no-merges", base, "--", *names).split() if base else []
    numbers = dict.fromkeys(number for commit in commits for number in host.requests_with(commit))
    return chain(*(islice(host.inline_comments(number), _RECENT) for number in numbers), recent)
