"""Run the config's reviewers, and turn the result of the tests into a finding."""

import re
from pathlib import Path

from reviewgate.engine.exclusion import ChangedLines
from reviewgate.engine.verify import verify
from reviewgate.model.config import Config, Reviewer
from reviewgate.model.member import Json, Member, Note, Problem, Reviews
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.inputs import Input
from reviewgate.project.load import from_runs, read_one
from reviewgate.runners import process
from reviewgate.runners.tests import Outcome
from reviewgate.sarif.build import OUTSIDE_SCOPE, make_result, make_run
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.common.wording import listing
from reviewgate.writers.stored import with_facts


def run_reviewer(reviewer: Reviewer, root: Path, config: Config) -> Reviews:
    """Run one reviewer. Readable output is success, since linters exit 1 when they find something."""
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
    return Reviews.join([from_runs(runs), Reviews(problems=reviews.problems, rulings=reviews.rulings)])


def _marked(member: Member, outside: bool) -> Json:
    return with_facts(member.raw, {"suppressed": OUTSIDE_SCOPE}) if outside else member.raw


def results(tests: Outcome) -> list[Json]:
    if tests.status != "failed":
        return []
    detail = listing(tests.failed, 20) or " ".join(_steady(tests.output).splitlines()[-5:])[-400:]
    claim = f"The tests fail (`{tests.command}`){': ' + detail if detail else '.'}"
    return [make_result(claim, severity="critical", kind="failing_test", id="tests-1")]


def status(tests: Outcome) -> str:
    if tests.status in ("passed", "failed"):
        return f"{tests.status.upper()} (`{tests.command}`){f', but {tests.note}' if tests.note else ''}"
    return (
        f"SKIPPED, {tests.note}"
        if tests.command is None
        else f"NO RESULT from `{tests.command}`: {tests.note}"
    )


def notes(tests: Outcome) -> list[Note]:
    lint = [Note("linter", f"not counted. {' '.join(tests.lint.split())[:400]}")] if tests.lint else []
    return [Note("tests", f"{status(tests).rstrip('.')}."), *lint]


def context(tests: Outcome) -> str:
    output = tests.output if tests.status == "failed" else None
    return _steady("\n".join(filter(None, [status(tests), output, tests.lint])))


def _steady(text: str) -> str:
    """Remove timings and addresses, which would make every run miss the cache."""
    return re.sub(r"\b\d{1,9}(\.\d{1,9})? ?m?s\b|\b0x[0-9a-f]{6,16}\b", "…", text)
