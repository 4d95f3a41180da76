"""A pull request's commits: fetching them, a temporary worktree, and the push.

These git commands can start hooks and helpers, so they run as children that never see the token.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewgate.model.errors import ReviewgateError
from reviewgate.services import process
from reviewgate.services.git import Repository
from reviewgate.services.github import Pull, Target, remotes_of

_TIMEOUT = 1800
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=")
_PREFIX = "reviewgate-pr-"
_INSTALLED = ("node_modules", ".venv", "venv")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
"""With a relative `core.hooksPath`, the hooks in a worktree would be the pull request's own code."""


class FetchError(ReviewgateError):
    """A commit of the pull request cannot be had."""


def git(folder: Path, *args: str) -> process.Finished:
    return process.run(["git", *args], cwd=folder, timeout=_TIMEOUT, env={"GIT_TERMINAL_PROMPT": "0"})


def must(done: process.Finished, what: str, remedy: str | None = None) -> str:
    if done.status or done.stopped:
        raise ReviewgateError(f"{what}: git {done.failure()}", remedy=remedy)
    return done.stdout.decode("utf-8", "replace").strip()


def state_file(repo: Repository, number: int, suffix: str) -> Path:
    """What runs on one pull request share is kept in git's folder, where no commit can reach it."""
    return repo.common_dir / "reviewgate" / f"pr-{number}.{suffix}"


def fetch_commits(repo: Repository, target: Target, pull: Pull) -> str:
    """Fetch what the clone lacks, without moving any ref. Returns the base's commit."""
    base = pull.base.sha
    if pull.conflicting and target.remote:  # GitHub names the base as it was at the last push.
        tip = git(repo.root, "ls-remote", "--", target.remote.name, f"refs/heads/{pull.base.ref}")
        base = tip.stdout.decode("utf-8", "replace").partition("\t")[0] or base
    head_refs = [f"refs/pull/{pull.number}/head", f"refs/heads/{pull.head.ref}"]
    _fetch(repo, target, pull.head.sha, head_refs)
    _fetch(repo, target, base, [f"refs/heads/{pull.base.ref}"])
    if repo.is_shallow and target.remote and not repo.merge_base(base, pull.head.sha):
        git(repo.root, *_FETCH, "--unshallow", "--", target.remote.name, base, pull.head.sha)
        repo.close()
    return base


def _fetch(repo: Repository, target: Target, commit: str, refs: Sequence[str]) -> None:
    if not re.fullmatch(r"[0-9a-f]{7,64}", commit):
        raise FetchError(f"GitHub names the commit {commit!r}, which is none")
    why = "there is no remote"
    for ref in (*refs, commit):
        if repo.resolve(commit) or not target.remote:
            break
        done = git(repo.root, *_FETCH, "--", target.remote.name, ref)
        why = f"git fetch {done.failure()}"
        repo.close()  # Its reader may remember that the commit was missing.
    if not repo.resolve(commit):
        raise FetchError(
            f"the commit {commit[:7]} cannot be fetched: {why}",
            remedy=f"Fetch it yourself: git fetch REMOTE {refs[0]}",
        )


@contextmanager
def worktree(repo: Repository, commit: str) -> Iterator[Path]:
    """A checkout of `commit` outside the repository, which goes again whatever happens."""
    with process.interruptible():
        # Git names its record after the last part of the path, and a project's tools may read that too.
        folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-")).resolve() / repo.root.name
        try:
            done = git(repo.root, *NO_HOOKS, "worktree", "add", "--quiet", "--detach", str(folder), commit)
            must(done, f"{commit[:7]} cannot be checked out", "Check the space in the temporary folder.")
            yield folder
        finally:
            _remove(repo, folder)


def lend_dependencies(root: Path, folder: Path) -> None:
    """Tests and linters need what is installed in the user's checkout, and git does not bring it along."""
    for name in _INSTALLED:
        if (root / name).is_dir() and not os.path.lexists(folder / name):
            with suppress(OSError):
                # A folder of links, since `node_modules/` in .gitignore does not match one link.
                (folder / name).mkdir()
                for entry in (root / name).iterdir():
                    (folder / name / entry.name).symlink_to(entry, entry.is_dir())


def _remove(repo: Repository, folder: Path) -> None:
    shutil.rmtree(folder.parent, ignore_errors=True)
    repo.run("worktree", "remove", "--force", "--force", str(folder), check=False)


def remove_abandoned(repo: Repository) -> None:
    """What a run that was killed left behind."""
    listing = repo.run("worktree", "list", "--porcelain", check=False) if os.name == "posix" else ""
    for path, pid in re.findall(
        rf"(?m)^worktree (.*/{_PREFIX}(\d{{1,9}})-\w{{8}}/[^/\n]+)\nHEAD \w+\ndetached", listing
    ):
        try:
            os.kill(int(pid), 0)
        except ProcessLookupError:
            _remove(repo, Path(path))
        except OSError:
            continue


def commit(folder: Path, paths: Sequence[str], message: str) -> str:
    """Commit these files and nothing else that tests or an agent left lying around."""
    names = [f":(literal){path}" for path in paths]
    must(git(folder, "add", "--all", "--force", "--", *names), "the fixes cannot be committed")
    done = git(folder, *NO_HOOKS, "commit", "--quiet", "--message", message, "--", *names)
    must(done, "the fixes cannot be committed")
    return must(git(folder, "rev-parse", "HEAD"), "the new commit cannot be read")


def push_address(repo: Repository, target: Target, pull: Pull) -> str:
    """The remote, or the URL, of the repository that holds the pull request's branch."""
    home, base = pull.head.repo, pull.base.repo
    if home is None:
        raise ReviewgateError("the fork that the pull request came from is gone, so nothing can be pushed")
    own = (base.full_name if base else None) or target.slug
    slug = (home.full_name or own).lower()
    if slug == own.lower() and target.remote:
        return target.remote.name
    host = target.remote.host if target.remote else None
    if remote := next((r for r in remotes_of(repo) if (r.slug.lower(), r.host) == (slug, host)), None):
        return remote.name
    by_ssh = host and target.remote and not target.remote.url.startswith("http")
    if address := (by_ssh and home.ssh_url) or home.clone_url:
        return address
    raise ReviewgateError(f"no remote leads to {slug}", remedy="Add one with: git remote add")


def push(repo: Repository, address: str, pull: Pull, commit: str) -> None:
    """Never forced. It starts in the user's checkout, so that their own pre-push hook has its say."""
    options = ("--quiet", "--no-follow-tags", "--no-recurse-submodules")
    done = git(repo.root, "push", *options, "--", address, f"{commit}:refs/heads/{pull.head.ref}")
    if b"(fetch first)" in done.stderr or b"(non-fast-forward)" in done.stderr:
        raise ReviewgateError(
            f"nothing was pushed, because {pull.head.ref} has moved on since {pull.head.sha[:7]}",
            remedy="Run it again.",
        )
    must(done, f"nothing was pushed to {pull.head.ref}", "Check that git may push there without a prompt.")
