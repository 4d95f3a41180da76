"""Gather what a judgement takes from the project, and run the engine."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.engine.context import JudgeContext
from reviewgate.git.repository import Relation
from reviewgate.model.decision import Decision, FindingRef, undone
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Reviews, Source
from reviewgate.model.report import Report
from reviewgate.model.snapshot import History
from reviewgate.project.code_url import code_url
from reviewgate.project.project import Options, Project


def judge(
    project: Project,
    reviews: Reviews,
    *,
    inputs: Sequence[str] = (),
    since: str | None = None,
    related: bool = True,
) -> Report:
    """Judge the reviews against the project's code.

    `inputs` go into the commands that the report suggests. Decisions that are not yet at the rev `since`
    are shown as new; by default that is the base, else where the config came from, else HEAD. Without
    `related`, findings with one cause are not linked, which saves time and changes no verdict.
    """
    from reviewgate.engine import pipeline
    from reviewgate.project.dating import dated_decisions, written_at

    options = project.options
    config, said = project.read_config(reviews.registries) if reviews.registries else (project.config, ())
    decisions = own = project.decisions
    notes, warnings = _describe_ages(project, reviews.sources)
    warnings += (*said, *project.warnings)
    if options.decisions_from:
        # The change may not settle its own conflicts through a plan either.
        reviews = replace(
            reviews, rulings=tuple(each for each in reviews.rulings if each.action == "conflict")
        )
        try:
            added = len(set(project.decisions_at(None)) - set(decisions))
        except ReviewgateError as error:  # They are not in force, so they must not stop the run.
            added = 0
            warnings.append(str(error))
        if added:
            notes.append(
                f"Decisions that this change adds ({added}) count once {options.decisions_from} has them."
            )
        own = ()
    baseline, about_baseline = _baseline(project)
    timed = any(each.action == "fixed" for each in decisions)
    context = JudgeContext(
        policy=config,
        today=time.strftime("%Y-%m-%d", time.gmtime()),
        decisions=dated_decisions(project, decisions),
        written_at=written_at(project, reviews.sources) if timed or config.base else {},
        new_decisions=_new(project, own, since or config.base or options.config_from or "HEAD"),
        baseline=baseline,
        changes=project.snapshot.changes_since(config.base) if config.base else None,
        base=cache(partial(_merge_base, project, config.base)),
        lacked=_lacked(project, reviews.sources),
        precedes=partial(_precedes, project),
        allow_partial=options.allow_partial,
        related=related,
        arguments=(*sorted(inputs), *options.flags()),
    )
    reviews += Reviews(notes=tuple(notes), warnings=tuple(warnings)) + about_baseline
    report = pipeline.judge(reviews, project.snapshot, context)
    if project.repo and report.commit and options.against not in ("index", "worktree"):
        report = replace(report, code_url=partial(code_url, project.repo, report.commit))
    return replace(report, arguments=None if "-" in inputs else (*context.arguments, *_gate_flags(options)))


def _merge_base(project: Project, base: str | None) -> History | None:
    repo, snapshot = project.repo, project.snapshot
    fork = repo.merge_base(base, snapshot.commit) if repo and base and snapshot.commit else None
    return snapshot.history(fork) if fork else None


def _precedes(project: Project, old: str, new: str) -> bool:
    repo = project.repo
    return bool(repo and (fork := repo.merge_base(old, new)) and fork == repo.resolve(old))


def _lacked(project: Project, sources: Sequence[Source]) -> Callable[[str, str], bool]:
    """Return `JudgeContext.lacked` for the reviews that have scores."""
    repo, head = project.repo, project.snapshot.commit
    commits = {source.commit for source in sources if source.commit and source.score is not None}

    @cache
    def outside(tip: str) -> set[str]:
        ages = repo.ages(commits, tip) if repo else {}
        return {commit for commit, (relation, _) in ages.items() if relation == "diverged"}

    return lambda old, new: bool(head and old != new and old in outside(new) and old not in outside(head))


def _gate_flags(options: Options) -> Iterator[str]:
    """Yield the flags that change what counts. A decision needs none of them, but a listing does."""
    for name in ("base", "baseline", "decisions_from", "registry"):
        if value := getattr(options, name):
            yield from (f"--{name.replace('_', '-')}", value)
    if options.fresh:
        yield "--fresh"


def _baseline(project: Project) -> tuple[list[FindingRef], Reviews]:
    file = project.named_file(project.options.baseline, project.config.baseline, project.config.limits)
    if not file:
        return [], Reviews(warnings=tuple(project.absence_warnings(project.config.baseline)))
    from reviewgate.project.baseline import read_baseline

    return read_baseline(project, *file)


def _new(project: Project, decisions: tuple[Decision, ...], since: str) -> tuple[Decision, ...]:
    if not (decisions and project.repo):
        return ()
    try:
        known = set(project.decisions_at(since))
    except ReviewgateError:  # No commit yet, or a file that this change mends.
        known = set()
    new = [decision for decision in decisions if decision not in known]
    void = undone(decisions).keys() & {decision.id for decision in new}  # It was made and taken back.
    return tuple(decision for decision in new if decision.id not in void and decision.undoes not in void)


class Age(Struct, frozen=True):
    """How a reviewed commit stands to the judged one."""

    commit: str
    head: str
    relation: Relation
    distance: int | None
    """How many commits were made since, if this clone can tell."""

    def warning(self, reviewer: str) -> str | None:
        """Return a sentence if the commit is not known to be in the judged commit's history."""
        review, head = f"{reviewer} reviewed {self.commit[:7]}", self.head[:7]
        return {
            "diverged": f"{review}, which has diverged: it is not an ancestor of {head}.",
            "unknown": f"{review}, whose relation to {head} is unknown: this clone lacks that history.",
        }.get(self.relation)


def review_ages(project: Project, sources: Iterable[Source]) -> dict[str, Age]:
    """Return the age of each commit that the sources reviewed. It is empty if nothing is committed."""
    repo, head = project.repo, project.snapshot.commit
    if not (repo and head):
        return {}
    commits = dict.fromkeys(source.commit for source in sources if source.commit)
    ages = repo.ages(commits, head)
    return {c: Age(c, head, *(("same", 0) if head.startswith(c) else ages[c])) for c in commits}


def _describe_ages(project: Project, sources: Sequence[Source]) -> tuple[list[str], list[str]]:
    """Return notes on drops from earlier commits, and warnings on drops from other lines of history."""
    notes, warnings = [], []
    drops = [source for source in sources if source.is_drop or source.captured_at]
    # The commits in a plan were accepted when it was written.
    unaccepted = {source.commit for source in sources if not source.carried}
    for commit, age in review_ages(project, drops).items():
        names = ", ".join(sorted({source.slug for source in drops if source.commit == commit}))
        if age.relation == "ancestor":
            notes.append(
                f"{names} reviewed {commit[:7]}, {age.distance} commit{'s' * (age.distance != 1)} ago."
            )
        elif age.relation == "diverged" and _precedes(project, age.head, commit):
            notes.append(f"{names} reviewed {commit[:7]}, which builds on {age.head[:7]}.")
        elif commit in unaccepted and (warning := age.warning(names)):
            warnings.append(warning)
    return notes, warnings
