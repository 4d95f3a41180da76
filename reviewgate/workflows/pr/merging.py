"""Merge conflicts: naming their files, and settling those that need no judgement."""

import re
import shutil
from pathlib import Path

from reviewgate.model.member import Json
from reviewgate.sarif.build import make_result
from reviewgate.services import process
from reviewgate.services.git import Repository
from reviewgate.services.github import Pull
from reviewgate.workflows.pr.checkout import NO_HOOKS, git, must
from reviewgate.writers.wording import some

CONFLICT_ID = "merge-conflict"


def conflict_result(repo: Repository, pull: Pull, base: str) -> Json:
    paths = trial_merge(repo, base, pull.head.sha) or _changed_by_both(repo, base, pull.head.sha)
    files = some([f"`{path}`" for path in paths], 20)
    return make_result(
        f"The branch conflicts with `{pull.base.ref}`{' in ' if files else ''}{files}.",
        id=CONFLICT_ID,
        severity="blocker",
        category_hint="correctness",
        fix=f"Merge `{pull.base.ref}` into the branch, and resolve the conflicts.",
        extra={"check": CONFLICT_ID},
    )


def trial_merge(repo: Repository, base: str, head: str) -> list[str]:
    """The files that conflict. None of them where git cannot say, as before 2.38."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    return repo.run_list("merge-tree", *options, base, head, check=False)[1:]


def _changed_by_both(repo: Repository, base: str, head: str) -> list[str]:
    ours, theirs = (
        set(repo.run_list("diff", "--name-only", "-z", sides, "--", check=False))
        for sides in (f"{base}...{head}", f"{head}...{base}")
    )
    return sorted(ours & theirs)


def settle(folder: Path, pull: Pull, base: str) -> list[str]:
    """Merge the base into the worktree and commit. Returns the files that still need a person, if any."""
    # Git turns rerere on by itself where it has been used, unless the config says no.
    settings = (*NO_HOOKS, "-c", "rerere.autoUpdate=true", "-c", "merge.conflictStyle=diff3")
    merged = git(folder, *settings, "merge", "--no-ff", "--no-commit", "--no-verify-signatures", base)
    if not (left := _unmerged(folder)) and git(folder, "rev-parse", "--verify", "MERGE_HEAD").status:
        must(merged, f"{pull.base.ref} cannot be merged")
        return []
    if mergiraf := shutil.which("mergiraf"):
        for path in filter(lambda path: _has_markers(folder / path), left):
            done = process.run([mergiraf, "solve", f"./{path}"], cwd=folder, timeout=120)
            if not (done.status or done.stopped or _has_markers(folder / path)):
                git(folder, "add", "--", f":(literal){path}")
    if left := _unmerged(folder):
        git(folder, *NO_HOOKS, "merge", "--abort")
        return left
    message = f"Merge {pull.base.ref} into {pull.head.ref}"
    must(git(folder, *NO_HOOKS, "commit", "--quiet", "--message", message), "the merge cannot be committed")
    return []


def _unmerged(folder: Path) -> list[str]:
    listing = must(git(folder, "diff", "--name-only", "--diff-filter=U", "-z"), "the merge cannot be read")
    return sorted(set(listing.split("\0")) - {""})


def _has_markers(path: Path) -> bool:
    is_file = path.is_file() and not path.is_symlink()
    return is_file and bool(re.search(rb"(?m)^(<{7,}|>{7,})( |\r?$)", path.read_bytes()))
