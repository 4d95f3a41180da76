"""What the hook judges: each pushed branch's drops and plan, against the pushed commit."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.api.inputs import Found, branch_inputs
from reviewgate.api.judging import judge
from reviewgate.api.loading import read_all
from reviewgate.api.options import Options
from reviewgate.api.project import Project
from reviewgate.engine.intake import unreported
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Report, Step
from reviewgate.services.git import Repository
from reviewgate.workflows.decide import spare_what_only_ci_has
from reviewgate.workflows.pushes import HEADS, Push


class Outcome(Struct, frozen=True, kw_only=True):
    branch: str
    report: Report | None = None
    """None if the branch has no reviews."""
    age: str = ""
    demand: tuple[str, ...] = ()
    """The command that saves a review, if there is none and the config requires one."""
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> int:
        return self.report.exit_status if self.report else int(bool(self.demand))


def judge_pushes(project: Project, pushes: list[Push]) -> Iterator[Outcome]:
    """One outcome for each pushed branch."""
    repo, seen = project.require_repo("the hook"), set()
    for push in pushes:
        if (commit := repo.resolve(push.local_sha)) is None:
            raise ReviewgateError(f"the pushed `{push.local_sha}` is no commit of this clone")
        outcomes: list[Outcome] = []
        for branch, guessed in _branches(repo, push, commit):
            if not (guessed and any(each.report for each in outcomes)):
                outcomes.append(_judge(project, branch, commit))
        for outcome in [each for each in outcomes if each.report] or outcomes[:1]:
            if (outcome.branch, commit) not in seen:
                seen.add((outcome.branch, commit))
                yield outcome


def judge_staged(project: Project) -> Outcome:
    """The branch's reviews against the index. Reviews come after commits, so none is required here."""
    repo = project.require_repo("the hook")
    if not (branch := repo.branch()):
        return Outcome(branch="HEAD")
    return replace(_judge(project, branch, "index"), demand=())


def _branches(repo: Repository, push: Push, commit: str) -> list[tuple[str, bool]]:
    """Whose reviews apply to a push; those marked True only if the others have none."""
    name = re.split(r"[~^]|@\{", push.local_ref)[0].removeprefix(HEADS)
    current = repo.branch()
    if name in ("HEAD", "@", "") and current:
        return [(current, False)]
    if push.local_ref.startswith(HEADS) or (name and repo.resolve(HEADS + name)):
        return [(name, False)]
    # A bare commit: the branch that it goes to, and those that stand on it.
    remote = push.remote_ref.removeprefix(HEADS)
    tips = repo.run("for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", commit, HEADS).splitlines()
    names = [(each, False) for each in dict.fromkeys([remote, *tips]) if each]
    if current and not tips and current != remote and repo.relation(commit, "HEAD") == "ancestor":
        names.append((current, True))
    return names or [("HEAD", False)]


class _Pushed(Project):
    """A branch that is not checked out also has the decisions that it carries itself."""

    carried_at: str | None = None
    _relates = False  # The hook's short report does without, and a push should not wait for it.

    def decisions_at(self, rev: str | None) -> tuple[Decision, ...]:
        own = super().decisions_at(self.carried_at) if rev is None and self.carried_at else ()
        return tuple(dict.fromkeys((*super().decisions_at(rev), *own)))


def _judge(outer: Project, branch: str, code: str) -> Outcome:
    repo = outer.require_repo("the hook")
    elsewhere = branch != repo.branch()
    against: str | None = code
    if code == repo.resolve("HEAD"):
        # Without --against, code that is only in the working tree would count. It is not being pushed.
        against = "HEAD" if repo.run("status", "--porcelain", "--untracked-files=normal") else None
    elif code != "index":
        named = branch not in ("index", "worktree") and repo.resolve(branch) == code
        against = branch if named else code[:12]
    with _Pushed(outer.root, Options(against=against, branch=branch if elsewhere else None)) as project:
        project.config = config = outer.config
        found = branch_inputs(project)
        reviews = read_all(found, config.limits)
        if not (reviews.sources or reviews.problems):
            flags = project.options.flags() if elsewhere else ()
            capture = ("reviewgate", "capture", "FILE", "--source", "NAME", *flags)
            return Outcome(
                branch=branch, demand=capture if config.require_review else (), notes=reviews.notes
            )
        project.carried_at = code if elsewhere else None
        spare_what_only_ci_has(project)
        report = judge(project, reviews)
        missing = unreported(report.sources, config.require)
        notes = [f"No review by {', '.join(missing)}, which `check` requires."] if missing else []
        notes += () if report.exit_status else found.notes  # The report of a block shows them itself.
        steps = [step for step in report.steps if "--allow-partial" not in step.text]
        return Outcome(
            branch=branch,
            report=replace(report, steps=(*_clearing(project, found, report), *steps)),
            age=_age(repo, report),
            notes=tuple(notes),
        )


def _clearing(project: Project, found: Found, report: Report) -> Iterator[Step]:
    """For each input that keeps the run from being complete, the command that takes it out."""
    inputs = {each.name: each for each in found.inputs}
    names = dict.fromkeys(problem.input for problem in report.problems)
    for name in names:
        path = inputs[name].path if name in inputs else None
        if path:
            aside = Path(f"{path}.unread")
            while os.path.lexists(aside):
                aside = Path(f"{aside}~")
            # Whole paths, because git runs the hook in the root and the user may be anywhere.
            yield Step(
                f"Mend {name}, or set it aside, and its findings with it:", ("mv", str(path), str(aside))
            )
        elif name in inputs:
            yield Step(f"Mend or delete {name} on the branch {project.branch}, and commit that.")
    if names.keys() - inputs.keys():
        command = ("reviewgate", "merge", *project.options.flags())
        yield Step("The plan holds an incomplete input that is no drop. Merge again without it:", command)


def _age(repo: Repository, report: Report) -> str:
    """Each reviewer's newest review counts, and of those the oldest."""
    commits = {source.commit for source in report.sources if source.commit}
    distances = {each: repo.distance(each, report.commit or "HEAD") for each in commits}
    newest: dict[str, int] = {}
    for source in report.sources:
        if source.commit and (distance := distances[source.commit]) is not None:
            newest[source.slug] = min(distance, newest.get(source.slug, distance))
    if not newest:
        return "The review's age is unknown."
    count = max(newest.values())
    which = "oldest review" if len(set(newest.values())) > 1 else "review"
    return f"The {which} is {count} commit{'' if count == 1 else 's'} old."
