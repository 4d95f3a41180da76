"""Run the GitLab job."""

import os
from pathlib import Path

from reviewgate.cli import ci
from reviewgate.cli.main import COULD_NOT_JUDGE
from reviewgate.cli.output import removed_on_failure, tell
from reviewgate.hosts.gitlab.environment import pipeline_request
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Change
from reviewgate.workflows.ci import write_upload
from reviewgate.writers import OUT_FILES

REPORTS = Path("reviewgate-reports")
"""The template empties this folder first, and keeps it as the job's artifacts."""
WARNING = 3
"""The one exit status that the template tolerates."""

_FULL_HISTORY = 'Set the job\'s variable `GIT_DEPTH: "0"`.'


def run() -> int:
    number, commenting = pipeline_request(), False
    try:
        (REPORTS / "upload.sarif").unlink(missing_ok=True)
        with removed_on_failure(REPORTS, ci.given_words()):
            commenting = ci.wants_comment()
            warn, args = ci.switch("warn"), ci.check_arguments("text")
            if args.out:
                raise ReviewgateError("`args` cannot hold --out", remedy=f"The reports are in {REPORTS}/.")
            args.out = REPORTS
            report = ci.run_check(args, _change(), number)
            if warning := write_upload(report, REPORTS / "upload.sarif", gzipped=False):
                tell(f"note: {warning}")
    except Exception as error:
        ci.explain(error, REPORTS)
        if commenting and number:  # The Markdown says why, and replaces the comment of an earlier run.
            ci.comment(REPORTS / OUT_FILES["markdown"], number)
        return COULD_NOT_JUDGE
    if commenting and number:
        ci.comment(REPORTS / OUT_FILES["json"], number)
    return report.exit_status or (WARNING if warn and report.verdict != "PASS" else 0)


def _change() -> Change | None:
    def request(name: str) -> str:
        return os.environ.get(f"CI_MERGE_REQUEST_{name}", "")

    # Only merged-results pipelines and merge trains know the two branches' own commits.
    base = request("TARGET_BRANCH_SHA") or request("DIFF_BASE_SHA")
    if base:
        head = request("SOURCE_BRANCH_SHA") or os.environ.get("CI_COMMIT_SHA", "")
        fork = request("SOURCE_PROJECT_ID") != request("PROJECT_ID")
        target = None if request("TARGET_BRANCH_SHA") else request("TARGET_BRANCH_NAME")
        return Change(base=base, head=head, fork=fork, target=target, remedy=_FULL_HISTORY)
    if request("IID"):
        raise ReviewgateError(
            "GitLab names no base commit for this merge request",
            remedy="Set CI_MERGE_REQUEST_DIFF_BASE_SHA to it.",
        )
    if os.environ.get("CI_OPEN_MERGE_REQUESTS"):
        tell(
            "warning: this is a branch pipeline, so the config is the branch's own and `changed-only` is "
            "off. Run merge request pipelines, with `workflow: rules`."
        )
    return None
