"""What the hook says about one branch: a line if it goes through, else the report."""

import os
import shlex

from msgspec.structs import replace

from reviewgate.cli.output import put, say, screen_options, tell_all
from reviewgate.workflows.hook import Outcome
from reviewgate.writers import render
from reviewgate.writers.common import wording


def show(outcome: Outcome) -> int:
    """Returns the exit status."""
    report, start = outcome.report, f"reviewgate: {outcome.branch}:"
    tell_all("note", outcome.notes)
    if report is None and outcome.demand:
        say(f"{start} blocked: it has no reviews, and the config has `require_review: true`. Save one with:")
        say(f"  {shlex.join(outcome.demand)}")
    elif report is None:
        say(f"{start} no reviews: not judged")
    elif outcome.demand and not report.exit_status:
        say(f"{start} blocked: no review is of the pushed code, which `require_review` asks for under")
        say(f"`policy: strict`. {outcome.age} Review it again, and save that with:")
        say(f"  {shlex.join(outcome.demand)}")
    elif outcome.status:
        tell_all("warning", report.warnings)
        say(f"{start} blocked. {outcome.age}")
        put(render(report, "text", replace(screen_options(), brief=True)))
        if os.environ.get("PRE_COMMIT"):
            say("pre-commit sets unstaged changes aside, so after deciding run: git add :/.reviewgate")
    else:
        tell_all("warning", report.warnings)
        say(f"{start} {report.verdict}. {wording.why(report)} {outcome.age}")
        for doubt in report.doubts:
            say(f"{start} {doubt}")
    return outcome.status
