"""The reviewers of the config: commands whose output is in any readable format."""

from pathlib import Path

from reviewgate.api.inputs import Input
from reviewgate.api.loading import from_runs, join, read_one
from reviewgate.engine.exclusion import MARGIN, OUTSIDE_SCOPE
from reviewgate.engine.verify import verify
from reviewgate.model.config import Config, Reviewer
from reviewgate.model.member import Json, Member, Problem, Reviews
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import Snapshot
from reviewgate.sarif.access import obj
from reviewgate.sarif.build import KEY, make_run
from reviewgate.services import process
from reviewgate.workflows.review.scope import Scope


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
    """Mark the findings that are away from the change. Each keeps its ledger row, in a drop too."""
    spans = {file.path: [block.span for block in file.blocks()] for file in scope.files}
    members = [m for m in reviews.members if not (m.malformed or m.suppressed or m.kind == "failing_test")]
    places = verify(members, snapshot)
    outside = {m for m, place in zip(members, places, strict=True) if _is_outside(place, spans)}
    if not outside:
        return reviews
    runs = [
        source.run | {"results": [_marked(m, m in outside) for m in reviews.members if m.source is source]}
        if source.run.get("results")
        else source.run
        for source in reviews.sources
    ]
    return join([from_runs(runs), Reviews(problems=reviews.problems, rulings=reviews.rulings)])


def _is_outside(place: Placement, spans: dict[str, list[tuple[int, int]]]) -> bool:
    if not (place.path and place.exists):
        return False
    if place.path not in spans:
        return True
    first, last = place.line_start, place.line_end
    if place.status != "verified" or not (first and last):
        return False
    return not any(start - MARGIN <= last and first <= end + MARGIN for start, end in spans[place.path])


def _marked(member: Member, outside: bool) -> Json:
    if not outside:
        return member.raw
    properties = obj(member.raw, "properties")
    return member.raw | {
        "properties": {**properties, KEY: {**obj(properties, KEY), "suppressed": OUTSIDE_SCOPE}}
    }
