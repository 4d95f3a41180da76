"""Run the config's reviewers, and turn the result of the tests into a finding."""

import re

from reviewgate.engine.exclusion import ChangedLines
from reviewgate.engine.verify import verify
from reviewgate.model.config import Reviewer
from reviewgate.model.member import Json, Note, Reviews
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.project import Project
from reviewgate.project.run import reviewer as tool
from reviewgate.runners.tests import Outcome
from reviewgate.sarif.build import make_result
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.common.wording import listing


def run_reviewer(reviewer: Reviewer, project: Project, scope: Scope) -> Reviews:
    """Run one reviewer in the working tree. Its `{files}` are those of the scope."""
    root, config = project.root, project.config
    present = (f.path for f in scope.files if (root / f.path).is_file() and not (root / f.path).is_symlink())
    files = tool.in_folder(reviewer, tool.matching(reviewer, present))
    path = tool.search_path(root, reviewer.prefix, project.repo)
    reviews = tool.read(reviewer, tool.start(reviewer, root, files, path, config.reviewer_timeout), config)
    return tool.with_facts_of_run(reviews, reviewer, root, files)


def limit_to_scope(reviews: Reviews, scope: Scope, snapshot: Snapshot) -> Reviews:
    """Mark the findings that are away from the change."""
    spans = {file.path: [block.span for block in file.blocks()] for file in scope.files}
    changes = ChangedLines(spans)
    members = [member for member in reviews.members if not (member.malformed or member.suppressed)]
    outside = {
        member
        for member, place in zip(members, verify(members, snapshot), strict=True)
        if all(changes.are_away_from(member, each) for each in (place, *place.rivals))
    }
    return tool.with_outside(reviews, outside)


def results(tests: Outcome) -> list[Json]:
    if tests.status != "failed":
        return []
    detail = listing(tests.failed, 20) or " ".join(_steady(tests.output).splitlines()[-5:])[-400:]
    claim = f"The tests fail (`{tests.command}`){': ' + detail if detail else '.'}"
    return [make_result(claim, severity="critical", kind="failing_test", id="tests-1")]


def status(tests: Outcome) -> str:
    if tests.status in ("passed", "failed"):
        said = f"{tests.status.upper()} (`{tests.command}`){f', but {tests.note}' if tests.note else ''}"
    elif tests.command is None:
        said = f"SKIPPED, {tests.note}"
    else:
        said = f"NO RESULT from `{tests.command}`: {tests.note}"
    return f"{said}. {tests.left_out}" if tests.left_out else said


def notes(tests: Outcome) -> list[Note]:
    lint = [Note("linter", f"not counted. {' '.join(tests.lint.split())[:400]}")] if tests.lint else []
    return [Note("tests", f"{status(tests).rstrip('.')}."), *lint]


def context(tests: Outcome) -> str:
    output = tests.output if tests.status == "failed" else None
    return _steady("\n".join(filter(None, [status(tests), output, tests.lint])))


def _steady(text: str) -> str:
    """Remove timings and addresses, which would make every run miss the cache."""
    return re.sub(r"\b\d{1,9}(\.\d{1,9})? ?m?s\b|\b0x[0-9a-f]{6,16}\b", "…", text)
