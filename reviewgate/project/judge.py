"""Gather what a judgement takes from the project, and run the engine."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from reviewgate.engine.context import JudgeContext
from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Reviews
from reviewgate.model.report import Report
from reviewgate.project.project import Project
from reviewgate.sarif.access import facts_of


def judge(
    project: Project, reviews: Reviews, *, inputs: Sequence[str] = (), since: str | None = None
) -> Report:
    """Judge the reviews against the project's code.

    `inputs` go into the commands that the report suggests. Decisions that are not yet at the rev `since`
    are shown as new; by default that is the base, else where the config came from, else HEAD.
    """
    from reviewgate.engine import pipeline
    from reviewgate.project.baseline import dated_decisions, written_at

    options = project.options
    config = project.config_with(reviews.registries) if reviews.registries else project.config
    decisions = own = project.decisions
    notes, warnings = _ages(project, reviews)
    if options.decisions_from:
        # The change may not settle its own conflicts through a plan either.
        reviews = replace(
            reviews, rulings=tuple(each for each in reviews.rulings if each.action == "conflict")
        )
        if added := len(set(_proposed(project)) - set(decisions)):
            notes.append(
                f"Decisions that this change adds ({added}) count once {options.decisions_from} has them."
            )
        own = ()
    baseline, said = _baseline(project)
    timed = any(each.action == "fixed" for each in decisions)
    case = JudgeContext(
        policy=config,
        today=time.strftime("%Y-%m-%d", time.gmtime()),
        decisions=dated_decisions(project, decisions),
        written_at=written_at(project, reviews.sources) if timed or config.base else {},
        new_decisions=_new(project, own, since or config.base or options.config_from or "HEAD"),
        baseline=baseline,
        changes=project.snapshot.changes_since(config.base) if config.base else None,
        allow_partial=options.allow_partial,
        related=project._relates,
        arguments=(*sorted(inputs), *options.flags()),
    )
    context = Reviews(notes=tuple(notes), warnings=(*warnings, *project.warnings))
    return pipeline.judge(reviews + context + said, project.snapshot, case)


def _baseline(project: Project) -> tuple[list[FindingRef], Reviews]:
    file = project.named_file(project.options.baseline, project.config.baseline, project.config.limits)
    if not file:
        return [], Reviews()
    from reviewgate.project.baseline import read_baseline

    return read_baseline(project, *file)


def _proposed(project: Project) -> tuple[Decision, ...]:
    try:
        return project.decisions_at(None)
    except ReviewgateError as error:  # They are not in force, so they must not stop the run.
        project.warnings.append(str(error))
        return ()


def _new(project: Project, decisions: tuple[Decision, ...], since: str) -> tuple[Decision, ...]:
    if not (decisions and project.repo):
        return ()
    try:
        known = set(project.decisions_at(since))
    except ReviewgateError:  # No commit yet, or a file that this change mends.
        known = set()
    return tuple(decision for decision in decisions if decision not in known)


def _ages(project: Project, reviews: Reviews) -> tuple[list[str], list[str]]:
    """Notes on drops from earlier commits, and warnings on drops from other lines of history."""
    notes: list[str] = []
    warnings: list[str] = []
    repo, head = project.repo, project.snapshot.commit
    slugs: dict[str, set[str]] = {}
    for source in reviews.sources:
        if source.commit and (source.is_drop or source.captured_at):
            slugs.setdefault(source.commit, set()).add(source.slug)
    if not (repo and head):
        return notes, warnings
    # Those of a plan were accepted when it was written.
    unaccepted = {source.commit for source in reviews.sources if "carried" not in facts_of(source.run)}
    ages = repo.ages(slugs, head)
    for commit, names in slugs.items():
        review = f"{', '.join(sorted(names))} reviewed {commit[:7]}"
        relation, count = ("same", 0) if head.startswith(commit) else ages[commit]
        if relation == "ancestor":
            notes.append(f"{review}, {count} commit{'' if count == 1 else 's'} ago.")
        elif commit not in unaccepted:
            continue
        elif relation == "diverged":
            warnings.append(f"{review}, which has diverged: it is not an ancestor of {head[:7]}.")
        elif relation == "unknown":
            warnings.append(
                f"{review}, whose relation to {head[:7]} is unknown: this clone lacks that history."
            )
    return notes, warnings
