"""Run the GitLab job."""

import os
from pathlib import Path

from reviewgate.cli import ci
from reviewgate.cli.main import COULD_NOT_JUDGE
from reviewgate.cli.output import tell
from reviewgate.hosts.gitlab.environment import pipeline_change, pipeline_request
from reviewgate.model.errors import ReviewgateError
from reviewgate.workflows.ci import write_upload
from reviewgate.workflows.old_reports import removed_on_failure
from reviewgate.writers import OUT_FILES

REPORTS = Path("reviewgate-reports")
"""The template empties this folder first, and keeps it as the job's artifacts."""
WARNING = 3
"""The one exit status that the template tolerates."""
_BRANCH_PIPELINE = (
    "this is a branch pipeline, so the config is the branch's own and `changed-only` is off. "
    "Run merge request pipelines, with `workflow: rules`."
)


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
            if not (change := pipeline_change()) and os.environ.get("CI_OPEN_MERGE_REQUESTS"):
                tell(f"warning: {_BRANCH_PIPELINE}")
            report = ci.run_check(args, change, number)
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
