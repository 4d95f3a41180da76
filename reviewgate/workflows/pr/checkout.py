"""Make a request ready to be judged: fetch its commits, check it out, merge its base and push.

These git commands can start hooks and helpers, so they run as children that never see the token.
"""

import posixpath
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from reviewgate.git.repository import Repository
from reviewgate.hosts import Host
from reviewgate.model.config import Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import ChangeRequest
from reviewgate.model.member import Json, Problem, Reviews
from reviewgate.project.project import Project
from reviewgate.runners import process
from reviewgate.runners.agent import Agent
from reviewgate.sarif.build import make_result
from reviewgate.store.decisions import DECISIONS_PATHS
from reviewgate.workflows.agent import agent_command
from reviewgate.workflows.pr.trust import Trust, changed_script, loaded_code, script_of, stated_handle
from reviewgate.workflows.review.scope import Scope, range_scope
from reviewgate.workflows.worktrees import git, lend_dependencies, must, remove_abandoned, worktree
from reviewgate.writers.common.wording import some

CONFLICT_ID = "merge-conflict"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=")


class FetchError(ReviewgateError):
    """A commit of the pull request cannot be had."""


def state_file(repo: Repository, number: int, suffix: str) -> Path:
    """What runs on one pull request share is kept in git's folder, where no commit can reach it."""
    return repo.common_dir / "reviewgate" / f"pr-{number}.{suffix}"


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
            remedy=f"Fetch it yourself: git fetch REMOTE {refs[0]}",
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
    must(done, f"nothing was pushed to {pull.head.name}", "Check that git may push there without a prompt.")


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


def settle(folder: Path, pull: ChangeRequest, base: str) -> list[str]:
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


class PullCheckout:
    """Someone else's pull request gets its config, rules and prompts from the base. Use it in a `with`."""

    def __init__(self, user: Project, host: Host, pull: ChangeRequest, tests: bool | None = None) -> None:
        self.repo = user.require_repo("a pull request")
        self.host, self.pull, self.head = host, pull, pull.head.commit
        remove_abandoned(self.repo)
        self.base = fetch_commits(self.repo, host, pull)
        if pull.is_open and pull.mergeable is None and trial_merge(self.repo, self.base, self.head):
            self.pull = replace(pull, mergeable=False)  # The host has yet to see it.
        names = {host.user, stated_handle()}
        self.own = pull.author.lower() in {name.lower() for name in names if name}
        self.tests = self.own if tests is None else tests
        self._runs_its_code = self.own or self.tests
        self.changed = self.repo.run_list(
            "diff", "--name-only", "--no-renames", "-z", f"{self.base}...{self.head}", "--"
        )
        self._stack = ExitStack()
        self.project = self._project(user)
        """The user's checkout, set to judge the head."""
        self.trust = Trust(host, self.project.config.bots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def work(self) -> Project:
        """A temporary checkout of the head, for whatever reads or changes files."""
        options = self.project.options
        work = Project(self._folder, replace(options, against=None, base=None, baseline=None, config=None))
        config = self.project.config
        reviewers = tuple(each for each in config.reviewers if each not in self._refused)
        config = replace(config, base=None, baseline=None, reviewers=reviewers)
        return self._stack.enter_context(work).derive(config=config)

    def scope(self) -> Scope:
        scope = range_scope(self.work, self.base, self.head, message=self.pull.message)
        return replace(scope, label=f"pull request {self.pull.number}")

    def agent(self, given: str | None, *, cache: bool = True) -> Agent | None:
        """The agent works in the temporary checkout, but a script that it names is the user's own."""
        if not (command := agent_command(self.project, given)):
            return None
        start = self.project.cwd if given else self.project.root
        if (script := script_of(command)) and (path := start / script).is_file():
            name = self.project.relative(path)
            is_theirs = name in self.changed and path.read_bytes() != self.repo.read(self.base, name)
            if is_theirs and not self._runs_its_code:
                raise ReviewgateError(
                    f"this pull request changes {script}, which is the agent",
                    remedy="Read the change and pass --tests to run its code, or pass --agent none.",
                )
            word = rf"(?<!\S){re.escape(script)}(?!\S)"
            command = re.sub(word, lambda _: shlex.quote(str(path)), command, count=1)
        return Agent(command, self.work.root, self.project.config.agent_timeout, cache=cache, temporary=True)

    def caveats(self) -> Reviews:
        """Return what a review has to say about someone else's pull request."""
        if self.own:
            return Reviews()
        note = (
            "This is someone else's pull request, so its own config and rules do not apply"
            f"{'' if self.tests else ', and its tests run only with --tests'}."
        )
        problems = (
            Problem(each.name, f"Not run, since {why}. --tests runs its code.")
            for each, why in self._refused.items()
        )
        return Reviews(notes=(note,), problems=tuple(problems))

    def _project(self, user: Project) -> Project:
        options = replace(user.options, against=self.head)
        if not self.own:
            options = replace(options, config_from=options.config_from or self.base)
            if not set(DECISIONS_PATHS).isdisjoint(self.changed):
                options = replace(options, decisions_from=options.decisions_from or self.base)
        project = user.derive(options=options)
        config = user.config if user.options.config else project.config
        return project.derive(config=replace(config, base=options.base))  # A pull request has its own base.

    @cached_property
    def _folder(self) -> Path:
        folder = self._stack.enter_context(worktree(self.repo, self.head))
        lend_dependencies(self.repo.root, folder)
        return folder

    @cached_property
    def _refused(self) -> dict[Reviewer, str]:
        """The config's reviewers that would run someone else's code unasked, each with the reason."""
        author, refused = self.pull.author.removesuffix("[bot]"), {}
        for each in () if self._runs_its_code else self.project.config.reviewers:
            changed = [posixpath.relpath(path, each.prefix or ".") for path in self.changed]
            if script := changed_script(each.command, changed):
                refused[each] = f"this pull request changes {script}"
            elif (why := loaded_code(each.command, self._folder / each.prefix, changed)) and not self.trust(
                self.pull
            ):
                refused[each] = f"{why}, and {author} has no write access"
        return refused
