"""Judge each pushed branch's drops and plan, and any fresh runs, against the pushed commit."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from reviewgate.engine.intake import unreported
from reviewgate.git.repository import HEADS, Repository
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Source
from reviewgate.model.report import Report, Step
from reviewgate.model.results import BranchResult, Progress, silent
from reviewgate.project.base import is_own_branch, pushed_fork, unpushed_base
from reviewgate.project.inputs import Found, branch_inputs, saved_reviews
from reviewgate.project.judge import judge, review_ages
from reviewgate.project.load import read_all
from reviewgate.project.local import with_local_config
from reviewgate.project.project import Options, Project
from reviewgate.store.drops import DROPS
from reviewgate.workflows.pushes import NOT_RUN, TAGS, Push


def judge_pushes(project: Project, pushes: list[Push], progress: Progress = silent) -> Iterator[BranchResult]:
    """Yield one result for each pushed branch."""
    repo, seen = project.require_repo("the hook"), set()
    for push in pushes:
        if (commit := repo.resolve(push.local_sha)) is None:
            raise ReviewgateError(f"the pushed `{push.local_sha}` is no commit of this clone")
        outcomes: list[BranchResult] = []
        for branch, guessed in _branches(repo, push, commit):
            if not (guessed and any(each.own for each in outcomes)):
                outcomes.append(_judge(project, branch, commit, push.remote_sha, progress))
        own = [each for each in outcomes if each.own]
        worst = max(outcomes, key=lambda each: (bool(each.report), each.status))
        if not own or worst.status > max(each.status for each in own):
            own.append(worst)
        for outcome in own:
            if (outcome.branch, commit) not in seen:
                seen.add((outcome.branch, commit))
                yield outcome


def judge_staged(project: Project, progress: Progress = silent) -> BranchResult:
    """Judge the branch's reviews against the index. Reviews come after commits, so none is required here."""
    repo = project.require_repo("the hook")
    if not (branch := repo.branch()):
        return BranchResult(branch="HEAD")
    return replace(_judge(project, branch, "index", "", progress), demand=())


def _branches(repo: Repository, push: Push, commit: str) -> list[tuple[str, bool]]:
    """List the branches whose reviews apply to a push. One marked True applies only if no other has any."""
    name = re.split(r"[~^]|@\{", push.local_ref)[0].removeprefix(HEADS)
    current = repo.branch()
    if name in ("HEAD", "@", "") and current:
        return [(current, False)]
    if push.local_ref.startswith(HEADS) or (name and repo.resolve(HEADS + name)):
        return [(name, False)]
    if push.remote_ref.startswith(TAGS):
        return [(each, False) for each in _holding(repo, commit) or [push.remote_ref.removeprefix("refs/")]]
    # For a bare commit, take the branch that it goes to and the branches that point at it.
    remote = push.remote_ref.removeprefix(HEADS)
    tips = repo.run("for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", commit, HEADS).splitlines()
    names = [(each, False) for each in dict.fromkeys([remote, *tips]) if each]
    if current and not tips and current != remote and repo.relation(commit, "HEAD") == "ancestor":
        names.append((current, True))
    return names or [("HEAD", False)]


def _holding(repo: Repository, commit: str) -> list[str]:
    """List the branches that point at the commit. With none, take the current or first that holds it."""
    tips, holders = (
        repo.run("for-each-ref", "--format=%(refname:lstrip=2)", how, commit, HEADS).splitlines()
        for how in ("--points-at", "--contains")
    )
    current = repo.branch()
    return tips or sorted(holders, key=lambda name: name != current)[:1]


def _judge(outer: Project, branch: str, code: str, remote_sha: str, progress: Progress) -> BranchResult:
    repo = outer.require_repo("the hook")
    elsewhere = branch != repo.branch()
    against: str | None = code
    if code == repo.resolve("HEAD"):
        # Without --against, code that is only in the working tree would count. It is not being pushed.
        against = "HEAD" if repo.run("status", "--porcelain", "--untracked-files=normal") else None
    elif code != "index":
        named = branch not in ("index", "worktree") and repo.resolve(branch) == code
        against = branch if named else code[:12]
    config, config_from = outer.config, None
    if outer.options.run_reviewers and not config.reviewers and code != "index":
        # What is checked out may be older than the config, or hold an uncommitted edit of it.
        pushed_config = outer.derive(options=Options(config_from=code[:12])).config
        if pushed_config.reviewers:
            config, config_from = pushed_config, code[:12]
    run = outer.options.run_reviewers and bool(config.reviewers)
    options = Options(
        against=against, branch=branch if elsewhere else None, config_from=config_from, run_reviewers=run
    )
    with Project(outer.root, options) as pushed:
        project = pushed.derive(config=config)
        saved = saved_reviews(project)
        found = branch_inputs(project, saved=saved)
        reviews = read_all(found, config)
        strict = config.require_review and config.policy == "strict" and code != "index"
        flags = options.flags() if elsewhere or strict else ()
        capture = ("reviewgate", "capture", "FILE", "--source", "NAME", *flags)
        notes = ["The config lists no `reviewers`, so --run runs nothing."] * (
            outer.options.run_reviewers and not run
        )
        base, cautions = None, list[str]()
        if outer.options.run_reviewers:
            from reviewgate.workflows.settings_changes import changed_config, changed_tool_settings
            from reviewgate.workflows.uncovered import uncovered_files, untagged_files

            base = _base(project, code, remote_sha)
            cautions += (*changed_config(project, base), *changed_tool_settings(project, base))
            cautions += (*uncovered_files(project, base), *untagged_files(project, base))
        if not (reviews.sources or reviews.problems or run):
            demand = capture if config.require_review else ()
            notes += (*reviews.notes, *reviews.warnings)
            notes += [NOT_RUN] if config.reviewers and code != "index" else []
            return BranchResult(branch=branch, demand=demand, notes=tuple(notes), cautions=tuple(cautions))
        if elsewhere:  # A branch that is not checked out also has the decisions that are committed on it.
            committed = project.decisions_at(code)
            project = project.derive(decisions=tuple(dict.fromkeys((*project.decisions, *committed))))
        if run or is_own_branch(project):
            base = base or _base(project, code, remote_sha)
            project = project.derive(config=replace(config, base=config.base and base))
        project = with_local_config(project)
        age = [_age(project, reviews.sources)] if reviews.sources or not run else []
        if run:
            from reviewgate.project.run.fresh import run_reviewers

            reviews += run_reviewers(project, base, reviews, progress)
            age.append(f"The reviewers ran on {f'the change since {base[:7]}' if base else 'all files'}.")
        report = judge(project, reviews, related=False)
        missing = unreported(report.sources, config.require)
        notes += [f"No review by {', '.join(missing)}, which `check` requires."] if missing else []
        notes += () if report.exit_status else found.notes  # The report of a block shows them itself.
        steps = [step for step in report.steps if step.kind != "inputs"]
        return BranchResult(
            branch=branch,
            report=replace(report, steps=(*_steps_for_unread(project, found, report), *steps)),
            own=any(each.tie == "own" for each in saved),
            age=" ".join(age),
            demand=capture if strict and not run and not _is_reviewed(repo, report, code) else (),
            notes=tuple(notes),
            cautions=tuple(cautions),
        )


def _base(project: Project, code: str, remote_sha: str) -> str | None:
    """Return the fork from the config's base. If none precedes the commit, take what the remote has."""
    repo, commit = project.require_repo("the hook"), project.snapshot.commit
    if code == "index" or not commit:
        return commit
    base = None if is_own_branch(project) else project.config.base
    fork = base and repo.merge_base(base, commit)
    return pushed_fork(project, fork) if fork and fork != commit else unpushed_base(repo, commit, remote_sha)


def _is_reviewed(repo: Repository, report: Report, commit: str) -> bool:
    """Whether a complete review saw this very code. Decisions and drops are no code."""
    words = {s.seen or s.commit for s in report.sources if not s.failures}
    seen = {full for word in words if word and (full := repo.resolve(word))}
    if commit in seen or not seen:
        return bool(seen)
    ours = (f":(exclude){path}" for path in (".reviewgate", DROPS))
    pairs = "".join(f"{each} {commit}\n" for each in seen)
    differing = repo.run("diff-tree", "--stdin", "-r", "-s", "--format=%H", "--", *ours, stdin=pairs)
    return bool(seen - set(differing.split()))


def _steps_for_unread(project: Project, found: Found, report: Report) -> Iterator[Step]:
    """Yield a step for each input that keeps the run from being complete, with a command that removes it."""
    inputs = {each.name: each for each in found.inputs}
    names = dict.fromkeys(problem.input for problem in report.problems)
    for name in names:
        path = inputs[name].path if name in inputs else None
        if path:
            aside = Path(f"{path}.unread")
            while os.path.lexists(aside):
                aside = Path(f"{aside}~")
            # The paths are absolute, because git runs the hook in the root and the user may be anywhere.
            yield Step(
                f"Mend {name}, or set it aside, and its findings with it:", ("mv", str(path), str(aside))
            )
        elif name in inputs:
            yield Step(f"Mend or delete {name} on the branch {project.branch}, and commit that.")
    ran = {each.name for each in project.config.reviewers if project.options.run_reviewers}
    if names.keys() - inputs.keys() - ran:
        command = ("reviewgate", "merge", *project.options.flags())
        yield Step("The plan holds an incomplete input that is no drop. Merge again without it:", command)


def _age(project: Project, sources: Sequence[Source]) -> str:
    """Describe the age of the oldest among the reviewers' newest reviews."""
    distances = {commit: age.distance for commit, age in review_ages(project, sources).items()}
    newest: dict[str, int] = {}
    for source in sources:
        if source.commit and (distance := distances.get(source.commit)) is not None:
            newest[source.slug] = min(distance, newest.get(source.slug, distance))
    which = "oldest review" if len(set(newest.values())) > 1 else "review"
    # A review in Markdown is often a note that was left in the folder, so say which file counts.
    if len(sources) == 1 and sources[0].input.endswith(".md"):
        which += f" in {Path(sources[0].input).name}"
    if not newest:
        return f"The age of the {which} is unknown."
    count = max(newest.values())
    return f"The {which} is {count} commit{'' if count == 1 else 's'} old."
