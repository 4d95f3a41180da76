"""What the hook judges: each pushed branch's drops and plan, against the pushed commit."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.engine.intake import unreported
from reviewgate.git.repository import HEADS, Repository
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Report, Step
from reviewgate.project.inputs import Found, branch_inputs, saved_reviews
from reviewgate.project.judge import judge
from reviewgate.project.load import read_all
from reviewgate.project.project import Options, Project
from reviewgate.sarif.access import facts_of, text_of
from reviewgate.store.drops import DROPS
from reviewgate.workflows.decide import local_config
from reviewgate.workflows.pushes import Push


class Outcome(Struct, frozen=True, kw_only=True):
    branch: str
    report: Report | None = None
    """None if the branch has no reviews."""
    own: bool = False
    """Whether any of the reviews was saved for this branch, and did not only come with its commits."""
    age: str = ""
    demand: tuple[str, ...] = ()
    """The command that saves a review, if the config requires one that is missing."""
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> int:
        return (self.report.exit_status if self.report else 0) or int(bool(self.demand))


def judge_pushes(project: Project, pushes: list[Push]) -> Iterator[Outcome]:
    """One outcome for each pushed branch."""
    repo, seen = project.require_repo("the hook"), set()
    for push in pushes:
        if (commit := repo.resolve(push.local_sha)) is None:
            raise ReviewgateError(f"the pushed `{push.local_sha}` is no commit of this clone")
        outcomes: list[Outcome] = []
        for branch, guessed in _branches(repo, push, commit):
            if not (guessed and any(each.own for each in outcomes)):
                outcomes.append(_judge(project, branch, commit))
        own = [each for each in outcomes if each.own]
        worst = max(outcomes, key=lambda each: (bool(each.report), each.status))
        if not own or worst.status > max(each.status for each in own):
            own.append(worst)
        for outcome in own:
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
        saved = saved_reviews(project)
        found = branch_inputs(project, saved=saved)
        reviews = read_all(found, config.limits)
        strict = config.require_review and config.policy == "strict" and code != "index"
        flags = project.options.flags() if elsewhere or strict else ()
        capture = ("reviewgate", "capture", "FILE", "--source", "NAME", *flags)
        if not (reviews.sources or reviews.problems):
            return Outcome(
                branch=branch, demand=capture if config.require_review else (), notes=reviews.notes
            )
        project.carried_at = code if elsewhere else None
        local_config(project)
        report = judge(project, reviews)
        missing = unreported(report.sources, config.require)
        notes = [f"No review by {', '.join(missing)}, which `check` requires."] if missing else []
        notes += () if report.exit_status else found.notes  # The report of a block shows them itself.
        steps = [step for step in report.steps if step.kind != "inputs"]
        return Outcome(
            branch=branch,
            report=replace(report, steps=(*_clearing(project, found, report), *steps)),
            own=any(each.tie == "own" for each in saved),
            age=_age(repo, report),
            demand=capture if strict and not _is_reviewed(repo, report, code) else (),
            notes=tuple(notes),
        )


def _is_reviewed(repo: Repository, report: Report, commit: str) -> bool:
    """Whether a complete review saw this very code. Decisions and drops are no code."""
    words = {text_of(facts_of(s.run).get("seen")) or s.commit for s in report.sources if not s.failures}
    seen = {full for word in words if word and (full := repo.resolve(word))}
    if commit in seen or not seen:
        return bool(seen)
    ours = (f":(exclude){path}" for path in (".reviewgate", DROPS))
    pairs = "".join(f"{each} {commit}\n" for each in seen)
    differing = repo.run("diff-tree", "--stdin", "-r", "-s", "--format=%H", "--", *ours, stdin=pairs)
    return bool(seen - set(differing.split()))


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
    distances = {each: age[1] for each, age in repo.ages(commits, report.commit or "HEAD").items()}
    newest: dict[str, int] = {}
    for source in report.sources:
        if source.commit and (distance := distances[source.commit]) is not None:
            newest[source.slug] = min(distance, newest.get(source.slug, distance))
    if not newest:
        return "The review's age is unknown."
    count = max(newest.values())
    which = "oldest review" if len(set(newest.values())) > 1 else "review"
    return f"The {which} is {count} commit{'' if count == 1 else 's'} old."
