"""What judging in CI needs beyond `check`: the history of the change, and SARIF within limits."""

import gzip
import os
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reviewgate.git.repository import Repository, run_git
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Change
from reviewgate.model.report import Report
from reviewgate.project.project import Options, Project
from reviewgate.sarif.build import KEY
from reviewgate.store.config import CONFIG_PATHS, parse_config
from reviewgate.store.files import write_atomically
from reviewgate.writers import RenderOptions, render

MOST_RESULTS = 5000
"""What GitHub and GitLab each keep of one run."""
MOST_BYTES = 9_000_000
"""Both take 10 MB, GitHub after compression. Its uploader adds a fingerprint to each result first."""


def guarded(options: Options, change: Change, *, changed_only: bool) -> Options:
    """Return options under which the change cannot loosen its own gate. The user's own stand."""
    with Project() as project:
        repo = project.require_repo("Judging a pull or merge request")
        base = _base(repo, change)
        if options.against == change.head and not repo.resolve(change.head):
            _fetch_tip(repo, change.head)
        if changed_only and not options.base:
            _connect(repo, base, options.against, change.remedy)
    return replace(
        options,
        config_from=options.config_from or base,
        decisions_from=options.decisions_from or (base if change.fork else None),
        base=options.base or (base if changed_only else None),
    )


def require_the_change(without_change: Collection[str], against: str | None) -> None:
    """Refuse a checkout without the pull request's change, in which its findings would all be stale."""
    with Project() as project:
        if not project.repo:
            raise ReviewgateError(
                "there is no git checkout here",
                remedy="Run actions/checkout first, with git installed, and check `working-directory`.",
            )
        judged = project.repo.resolve("HEAD" if against in (None, "index", "worktree") else against or "")
    if judged in without_change:
        raise ReviewgateError(
            "the checkout does not hold the pull request's change",
            remedy="Run on `pull_request`, or set `against: ${{ github.event.pull_request.head.sha }}`.",
        )


def config_notes(project: Project) -> tuple[str, ...]:
    """Say so when the config in force is not the one that a reader of the change would see."""
    named, base = project.options.config, project.options.config_from
    paths = [project.relative(project.cwd / named)] if named else CONFIG_PATHS
    in_force = project.find_file(paths, base, "--config-from")
    own = project.find_file(paths, project.snapshot.commit, "--against")
    if named and not (in_force or own):
        raise ReviewgateError(
            f"the config comes from the base commit, and neither that nor the change holds {named}",
            remedy="Check the path, and commit the file.",
        )
    if (own and own[0]) == (in_force and in_force[0]):
        return ()
    note = (
        "The base's config applies, and it differs from this change's."
        if in_force
        else "The base has no config, so the defaults apply until this change is merged."
    )
    try:
        if own:
            parse_config(own[0], own[1].partition(":")[2])
    except ReviewgateError as error:
        return note, f"Once merged, this change's config would stop every run. {error}"
    return (note,)


def _base(repo: Repository, change: Change) -> str:
    # A shallow clone hides the parents from everything but the commit's own text.
    parents = repo.parents("HEAD")
    base = change.base
    if parents[1:] == [change.head]:
        # The service's trial merge. The base that it announces may be older than the one that it merged.
        base = parents[0]
        if repo.is_shallow and not all(map(repo.resolve, parents)):
            _fetch(repo, "--deepen=1", repo.resolve("HEAD") or "HEAD")
    if not repo.resolve(base):
        _fetch_tip(repo, base)
    if not repo.resolve(base):
        raise ReviewgateError(
            f"the config comes from the base commit {base[:12]}, which this checkout lacks and cannot fetch",
            remedy=change.remedy,
        )
    # Otherwise a branch could choose a looser config by setting out from an old commit.
    tip = repo.resolve(f"refs/remotes/origin/{change.target}") if change.target else None
    return tip if tip and repo.relation(base, tip) == "ancestor" else base


def _connect(repo: Repository, base: str, against: str | None, remedy: str) -> None:
    tip = repo.resolve(against or "HEAD") or repo.resolve("HEAD") or "HEAD"
    if repo.is_shallow and not repo.merge_base(base, tip):
        _fetch(repo, "--unshallow", tip, base)
        if not repo.merge_base(base, tip):
            raise ReviewgateError(
                "`changed-only` needs the commit where the change began, which this checkout cannot fetch",
                remedy=remedy,
            )


def _fetch_tip(repo: Repository, commit: str) -> None:
    # A depth would make a whole clone shallow, for the caller's later steps too.
    _fetch(repo, "--depth=1" if repo.is_shallow else None, commit)


def _fetch(repo: Repository, depth: str | None, *commits: str) -> None:
    """Try to fetch. A private repository refuses when the checkout has kept no credentials."""
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    flags = ["--quiet", "--no-tags", "--no-recurse-submodules", *([depth] if depth else [])]
    repo.run("fetch", *flags, "--", "origin", *commits, check=False)


def write_upload(report: Report, path: Path, *, gzipped: bool, most_bytes: int = MOST_BYTES) -> str | None:
    """Write the SARIF to upload, unless the run is incomplete. Return a warning if one is due.

    GitHub takes it `gzipped`, and GitLab does not.
    """
    if not (report.complete or report.partial_allowed):
        return (
            "The run is incomplete, so no SARIF is uploaded: that would close the missing reviewer's alerts."
        )
    count = min(len(report.findings), MOST_RESULTS)
    while True:
        data = _sarif(report, count, distinct_rules=not gzipped)
        if count <= 1 or len(gzip.compress(data, 6) if gzipped else data) <= most_bytes:
            break
        count //= 2
    write_atomically(path, [data], durable=False)
    if count < len(report.findings):
        share = f"{count:,} of {len(report.findings):,}"
        return f"The upload holds the worst {share} findings. The verdict rests on all."
    return None


def checkout_of(project: Project, report: Report, folder: Path) -> Path:
    """Return a checkout of the judged commit, made in `folder` if need be.

    GitHub's uploader takes the commit and the lines' hashes from the checkout, whatever `sha` it is given.
    """
    repo, tree = project.repo, folder / "checkout"
    if not (repo and report.commit) or report.commit == repo.resolve("HEAD"):
        return project.root
    command = ("worktree", "add", "--quiet", "--detach", str(tree), report.commit)
    run_git(repo.root, *command, env={"GIT_LFS_SKIP_SMUDGE": "1"}, timeout=1800, hooks=False)
    return tree  # If it could not be made, the upload fails, which is better than alerts on wrong lines.


def _sarif(report: Report, count: int, *, distinct_rules: bool) -> bytes:
    options = RenderOptions(max_results=count, distinct_rules=distinct_rules)
    log = msgspec.json.decode(b"".join(render(report, "sarif", options)))
    # The record and the conflicts can outweigh the results, and neither service reads them.
    for key in (KEY, "conflicts"):
        del log["runs"][0]["properties"][key]
    return msgspec.json.encode(log)
