"""What reviewers said about the same files on earlier pull requests, for the history reviewer."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from reviewgate.adapters.markdown.body import read_body
from reviewgate.git.repository import Repository
from reviewgate.hosts.github import GitHub, GitHubError, find_token, parse
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.project.project import Project
from reviewgate.workflows.pr.access import target_of
from reviewgate.workflows.review import CommentProvider, EarlierComment

_RECENT = 300
_COMMITS = 10
_PER_FILE = 20


def earlier_comments(
    github: GitHub, repo: Repository, base: str | None, leave_out: int | None = None
) -> CommentProvider:
    def provide(paths: Sequence[str]) -> Sequence[EarlierComment]:
        found: dict[str, dict[object, EarlierComment]] = {path: {} for path in paths}
        for node in _candidates(github, repo, base, paths) if paths else ():
            path, body = node.get("path"), read_body(str(node.get("body") or ""))
            number = str(node.get("pull_request_url") or "").rpartition("/")[2]
            if path in found and number != str(leave_out) and body.claim and not body.suppressed:
                comment = EarlierComment(
                    path=path,
                    body=body.claim,
                    reference=node.get("html_url") or f"#{number}",
                    code=parse.place_of(node).quote or _last_lines(node),
                )
                found[path].setdefault(node.get("id") or comment, comment)
        return [comment for each in found.values() for comment in islice(each.values(), _PER_FILE)]

    return provide


def local_provider(project: Project, base: str | None) -> CommentProvider | None:
    """For a review that names no pull request. None without a token, or if the host may be no GitHub."""
    try:
        target = target_of(project)
        token = find_token(target) if target.certain else None
    except ReviewgateError:
        return None

    def provide(paths: Sequence[str]) -> Sequence[EarlierComment]:
        assert token
        with GitHub(target, token, patient=False) as github:
            return earlier_comments(github, project.require_repo("review"), base)(paths)

    return provide if token else None


def _candidates(github: GitHub, repo: Repository, base: str | None, paths: Sequence[str]) -> Iterable[Json]:
    """The repository's latest comments; if it has more, also those behind the files' last commits."""
    try:
        recent = list(islice(github.review_comments(), _RECENT))
        if len(recent) < _RECENT:
            return recent
    except GitHubError as error:
        if error.status != 404:
            raise
        recent = []
    return chain(_behind_commits(github, repo, base, paths), recent)


def _behind_commits(
    github: GitHub, repo: Repository, base: str | None, paths: Sequence[str]
) -> Iterator[Json]:
    names = [f":(literal){path}" for path in paths[:200]]
    commits = repo.run("rev-list", f"-{_COMMITS}", "--no-merges", base, "--", *names).split() if base else []
    for number in dict.fromkeys(number for commit in commits for number in github.pulls_with(commit)):
        yield from islice(github.review_comments(number), _RECENT)


def _last_lines(node: Json) -> str:
    """A comment's hunk ends at the line that it is about."""
    lines = str(node.get("diff_hunk") or "").split("\n")
    return "\n".join(line[1:] for line in lines[-3:] if not line.startswith("@@"))
