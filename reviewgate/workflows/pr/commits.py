"""Fetch a request's commits, merge its base, commit and push.

These git commands can start hooks and helpers, so they run as children that never see the token.
"""

import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reviewgate.git.repository import Repository
from reviewgate.hosts import Host
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import ChangeRequest, Discussion
from reviewgate.model.member import Json
from reviewgate.runners import process
from reviewgate.sarif.build import make_result
from reviewgate.workflows.worktrees import git, must
from reviewgate.writers.common.wording import some

CONFLICT_ID = "merge-conflict"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=")


class FetchError(ReviewgateError):
    """A commit of the pull request cannot be had."""


def fetch_commits(repo: Repository, host: Host, pull: ChangeRequest) -> str:
    """Fetch what the clone lacks, without moving any ref. Return the base's commit."""
    base = pull.base.commit
    if pull.conflicting and host.remote:  # The host names the base as it was at the last push.
        tip = git(repo.root, "ls-remote", "--", host.remote.name, f"refs/heads/{pull.base.name}")
        base = tip.stdout.decode("utf-8", "replace").partition("\t")[0] or base
    head_refs = [pull.head_ref, f"refs/heads/{pull.head.name}"]
    _fetch(repo, host, pull.head.commit, head_refs)
    _fetch(repo, host, base, [f"refs/heads/{pull.base.name}"])
    if repo.is_shallow and host.remote and not repo.merge_base(base, pull.head.commit):
        git(repo.root, *_FETCH, "--unshallow", "--", host.remote.name, base, pull.head.commit)
        repo.close()
    return base


def fetch_commented(repo: Repository, host: Host, discussion: Discussion) -> None:
    """Try to fetch the commits that threads were opened on, which a forced push leaves only on the host."""
    for commit in () if repo.is_shallow else {each.opened_on for each in discussion.threads}:
        with suppress(FetchError):
            _fetch(repo, host, commit or "", ())


def _fetch(repo: Repository, host: Host, commit: str, refs: Sequence[str]) -> None:
    if not re.fullmatch(r"[0-9a-f]{7,64}", commit):
        raise FetchError(f"{host.name} names the commit {commit!r}, which is none")
    why = "there is no remote"
    for ref in (*refs, commit):
        if repo.resolve(commit) or not host.remote:
            break
        done = git(repo.root, *_FETCH, "--", host.remote.name, ref)
        why = f"git fetch {done.failure()}"
        repo.close()  # Its reader may remember that the commit was missing.
    if not repo.resolve(commit):
        raise FetchError(
            f"the commit {commit[:7]} cannot be fetched: {why}",
            remedy=f"Fetch it yourself: git fetch REMOTE {(*refs, commit)[0]}",
        )


def commit(folder: Path, paths: Sequence[str], message: str) -> str:
    """Commit these files and nothing else that tests or an agent left lying around."""
    names = [f":(literal){path}" for path in paths]
    must(git(folder, "add", "--all", "--force", "--", *names), "the fixes cannot be committed")
    done = git(folder, "commit", "--quiet", "--message", message, "--", *names, hooks=False)
    must(done, "the fixes cannot be committed")
    return must(git(folder, "rev-parse", "HEAD"), "the new commit cannot be read")


def push_address(repo: Repository, host: Host, pull: ChangeRequest) -> str:
    """Return the remote, or the URL, of the repository that holds the pull request's branch."""
    if pull.home is None:
        raise ReviewgateError("the fork that the pull request came from is gone, so nothing can be pushed")
    if remote := (not pull.is_fork and host.remote) or host.remote_of(pull.home, repo.remotes()):
        return remote.name
    by_ssh = host.remote and host.remote.host and not host.remote.url.startswith("http")
    if address := (by_ssh and pull.ssh_address) or pull.web_address:
        return address
    raise ReviewgateError(f"no remote leads to {pull.home.lower()}", remedy="Add one with: git remote add")


def push(repo: Repository, address: str, pull: ChangeRequest, commit: str) -> None:
    """Push without force from the user's checkout, so that their own pre-push hook runs."""
    options = ("--quiet", "--no-follow-tags", "--no-recurse-submodules")
    done = git(repo.root, "push", *options, "--", address, f"{commit}:refs/heads/{pull.head.name}")
    if b"(fetch first)" in done.stderr or b"(non-fast-forward)" in done.stderr:
        raise ReviewgateError(
            f"nothing was pushed, because {pull.head.name} has moved on since {pull.head.commit[:7]}",
            remedy="Run it again.",
        )
    remedy = (
        f"The fixes are in commit {commit[:7]}. To see all that git and your pre-push hook say, run: "
        f"git push {shlex.quote(address)} {shlex.quote(f'{commit[:12]}:refs/heads/{pull.head.name}')}"
    )
    # A quiet push leaves standard output to the hook.
    said = process.tail(done.stdout, 1, 200).strip()
    hook = f" (the hook says {said!r})" if said else ""
    must(done, f"nothing was pushed to {pull.head.name}{hook}", remedy)


def conflict_result(repo: Repository, pull: ChangeRequest, base: str) -> Json:
    paths = trial_merge(repo, base, pull.head.commit) or _changed_by_both(repo, base, pull.head.commit)
    files = some([f"`{path}`" for path in paths], 20)
    return make_result(
        f"The branch conflicts with `{pull.base.name}`{' in ' if files else ''}{files}.",
        id=CONFLICT_ID,
        severity="blocker",
        category_hint="correctness",
        fix=f"Merge `{pull.base.name}` into the branch, and resolve the conflicts.",
        extra={"check": CONFLICT_ID},
    )


def trial_merge(repo: Repository, base: str, head: str) -> list[str]:
    """Return the files that conflict, or none where git cannot tell, as before version 2.38."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    return repo.run_list("merge-tree", *options, base, head, check=False)[1:]


def _changed_by_both(repo: Repository, base: str, head: str) -> list[str]:
    ours, theirs = (
        set(repo.run_list("diff", "--name-only", "-z", sides, "--", check=False))
        for sides in (f"{base}...{head}", f"{head}...{base}")
    )
    return sorted(ours & theirs)


def merge_base_branch(folder: Path, pull: ChangeRequest, base: str) -> list[str]:
    """Merge the base into the worktree and commit. Return the files that still need a person, if any."""
    # Git turns rerere on by itself where it has been used, unless the config says no.
    settings = ("-c", "rerere.autoUpdate=true", "-c", "merge.conflictStyle=diff3")
    merged = git(
        folder, *settings, "merge", "--no-ff", "--no-commit", "--no-verify-signatures", base, hooks=False
    )
    if not (left := _unmerged(folder)) and git(folder, "rev-parse", "--verify", "MERGE_HEAD").status:
        must(merged, f"{pull.base.name} cannot be merged")
        return []
    if mergiraf := shutil.which("mergiraf"):
        for path in filter(lambda path: _has_markers(folder / path), left):
            done = process.run([mergiraf, "solve", f"./{path}"], cwd=folder, timeout=120)
            if not (done.status or done.stopped or _has_markers(folder / path)):
                git(folder, "add", "--", f":(literal){path}")
    if left := _unmerged(folder):
        git(folder, "merge", "--abort", hooks=False)
        return left
    message = f"Merge {pull.base.name} into {pull.head.name}"
    must(git(folder, "commit", "--quiet", "--message", message, hooks=False), "the merge cannot be committed")
    return []


def _unmerged(folder: Path) -> list[str]:
    listing = must(git(folder, "diff", "--name-only", "--diff-filter=U", "-z"), "the merge cannot be read")
    return sorted(set(listing.split("\0")) - {""})


def _has_markers(path: Path) -> bool:
    is_file = path.is_file() and not path.is_symlink()
    return is_file and bool(re.search(rb"(?m)^(<{7,}|>{7,})( |\r?$)", path.read_bytes()))
