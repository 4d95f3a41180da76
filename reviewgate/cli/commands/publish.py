"""Post a saved report on a pull or merge request. Nothing is judged, and nothing is posted twice.

The token comes from GH_TOKEN, GITHUB_TOKEN or `gh auth token`, or for GitLab from GITLAB_TOKEN.

examples:
  reviewgate check ruff.sarif --out reports
  reviewgate publish reports/reviewgate.json --pr 12 --inline

exit status: 0 posted, whatever the verdict; 2 could not post"""

import argparse
from pathlib import Path

from reviewgate.api import Project
from reviewgate.cli.arguments import adder
from reviewgate.cli.interaction import show_progress
from reviewgate.cli.output import put, say, tell_all


def configure(parser: argparse.ArgumentParser) -> None:
    add = adder(parser)
    add("report", metavar="REPORT", help="the JSON report of any command")
    add("--pr", metavar="NUMBER|URL", help="default: the request of the CI job, or of this branch")
    add("--inline", action="store_true", help="also comment on the lines of the worst 30 findings")
    add("--dry-run", action="store_true", help="say what would be posted, and write nothing")


def run(args: argparse.Namespace) -> int:
    with Project() as project:
        return post(project, args.report, args.pr, inline=args.inline, dry_run=args.dry_run)


def post(
    project: Project,
    report: str | Path,
    reference: str | None,
    *,
    inline: bool = False,
    dry_run: bool = False,
) -> int:
    from reviewgate.workflows.publish.run import publish

    with show_progress() as progress:
        done = publish(project, Path(report), reference, inline=inline, dry_run=dry_run, progress=progress)
    put(f"{line}\n".encode() for line in done.annotations)
    for line in done.said:
        say(line)
    tell_all("error", done.errors)
    tell_all("warning", done.warnings)
    return 2 if done.errors else 0
