"""The reviewers of the config: commands whose output is in any readable format."""

from pathlib import Path

from reviewgate.api.inputs import Input
from reviewgate.api.loading import from_runs, join, read_one
from reviewgate.engine.exclusion import OUTSIDE_SCOPE, ChangedLines
from reviewgate.engine.verify import verify
from reviewgate.model.config import Config, Reviewer
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.snapshot import Snapshot
from reviewgate.sarif.build import make_run
from reviewgate.services import process
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.drop import with_facts


def run_reviewer(reviewer: Reviewer, root: Path, config: Config) -> Reviews:
    """Readable output is success, whatever the exit status: linters exit 1 when they find something."""
    name = reviewer.name
    done = process.run(reviewer.command, cwd=root, timeout=config.reviewer_timeout, env={"NO_COLOR": "1"})
    reviews = read_one(Input(name=name, content=done.stdout, slug=name), config.limits)
    if done.stopped or done.status < 0:  # What it wrote by then counts, but may not be all.
        remedy = "Raise `reviewer_timeout` in the config." if done.stopped else "Run it again."
        cause = f"The command {done.failure()}. {remedy}"
    elif not reviews.sources and reviews.problems:
        cause = f"Its output cannot be read. {reviews.problems[0].message}"
        if done.status:
            cause = f"The command {done.failure().rstrip('.')}. {cause}"
    else:
        return reviews
    # A failed run, unlike a problem, is kept in a drop.
    failed = from_runs([make_run("review", name, [], slug=name, input=name, failures=[cause])])
    return reviews + Reviews(problems=(Problem(name, cause),)) if reviews.sources else failed


def limit_to_scope(reviews: Reviews, scope: Scope, snapshot: Snapshot) -> Reviews:
    """Mark the findings that are away from the change, and note the files that the reviewer was run on.

    Both go into the run, so that they hold in a drop too.
    """
    spans = {file.path: [block.span for block in file.blocks()] for file in scope.files}
    changes = ChangedLines(spans)
    members = [member for member in reviews.members if not (member.malformed or member.suppressed)]
    outside = {
        member
        for member, place in zip(members, verify(members, snapshot), strict=True)
        if all(changes.are_away_from(member, each) for each in (place, *place.rivals))
    }
    runs = [with_facts(source.run, {"examined": sorted(spans)}) for source in reviews.sources]
    for run, source in zip(runs, reviews.sources, strict=True):
        if run.get("results"):
            run["results"] = [_marked(m, m in outside) for m in reviews.members if m.source is source]
    return join([from_runs(runs), Reviews(problems=reviews.problems, rulings=reviews.rulings)])


def _marked(member: Member, outside: bool) -> Json:
    return with_facts(member.raw, {"suppressed": OUTSIDE_SCOPE}) if outside else member.raw
