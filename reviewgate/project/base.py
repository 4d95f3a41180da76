"""Find the commit with which `--run` and the hook compare the judged code."""

from msgspec.structs import replace

from reviewgate.git.repository import HEADS, Repository
from reviewgate.project.project import Project
from reviewgate.store.config import CONFIG_PATHS

SINCE = "reviewgate.since"
"""The git setting that holds the commit at which the hook was first installed with `--run`."""


def run_base(project: Project) -> str | None:
    """Return the commit where the change began, or None if all the code is new."""
    repo, base, commit = project.repo, project.config.base, project.snapshot.commit
    if not (base and repo and commit):
        return None
    if is_own_branch(project):
        return unpushed_base(repo, commit, None)
    if not (fork := repo.merge_base(base, commit)):
        project.snapshot.changes_since(base)  # This raises the error that says why.
    return fork and pushed_fork(project, fork)


def pushed_fork(project: Project, fork: str) -> str:
    """If the config's base is a local branch, take its unpushed commits for part of the change."""
    repo, base = project.require_repo("--run"), project.config.base or ""
    if project.options.base or not repo.resolve(HEADS + base.removeprefix(HEADS)):
        return fork
    return _newest_pushed(repo, fork) or fork


def with_distinct_base(project: Project) -> Project:
    """On the branch that the config names as its base, compare with what was there before the next push."""
    if project.options.base or not (project.repo and is_own_branch(project)):
        return project
    return project.derive(config=replace(project.config, base=run_base(project)))


def is_own_branch(project: Project) -> bool:
    """Whether the base is the judged branch, beside which no commit would ever look changed."""
    base = project.config.base
    return bool(base) and (base or "").removeprefix(HEADS) == project.branch


def unpushed_base(repo: Repository, commit: str, remote_sha: str | None) -> str | None:
    """Return the newest commit that a remote has, or for a first push the last one before the gate."""
    if remote_sha and remote_sha.strip("0") and (fork := repo.merge_base(remote_sha, commit)):
        return fork
    if pushed := _newest_pushed(repo, commit):
        return pushed
    if since := repo.merge_base(repo.run("config", SINCE, check=False), commit):
        return since
    adoption = repo.run("rev-list", commit, "--", *CONFIG_PATHS).split()
    return repo.resolve(f"{adoption[-1]}^") if adoption else None


def _newest_pushed(repo: Repository, commit: str) -> str | None:
    """Return the commit if a remote has it, and else its newest ancestor that one has."""
    rows = repo.run("rev-list", "--boundary", "--topo-order", commit, "--not", "--remotes", "--").split()
    if known := [row[1:] for row in rows if row.startswith("-")]:
        return repo.run("merge-base", "--independent", *known[:100]).split()[0]
    return None if rows else commit
