"""Judge and report, or say why that could not be done."""

import argparse
from pathlib import Path

from reviewgate.api import Project, Report, judge, load
from reviewgate.cli.arguments import options_from
from reviewgate.cli.ci import settings
from reviewgate.cli.main import internal_error
from reviewgate.cli.output import publish, tell
from reviewgate.model.errors import ReviewgateError, capitalised
from reviewgate.model.member import Reviews
from reviewgate.store.atomic import write_atomically
from reviewgate.workflows.ci.change import Change, config_notes, guarded
from reviewgate.writers import OUT_FILES
from reviewgate.writers.escape import markdown


def check(args: argparse.Namespace, change: Change | None) -> Report:
    """Do what `reviewgate check` does with these arguments."""
    options, changed_only = options_from(args), settings.switch("changed-only")
    if change:
        options = guarded(options, change, changed_only=changed_only)
    with Project(options=options) as project:
        notes = Reviews(notes=config_notes(project) if change else ())
        report = judge(project, load(project, args.inputs) + notes, inputs=args.inputs)
        publish(report, args)
    return report


def explain(error: Exception, folder: Path) -> str:
    """Why nothing was judged. A Markdown report says so too, in place of any earlier verdict."""
    message = str(error) if isinstance(error, ReviewgateError | OSError) else internal_error(error)
    tell(f"error: {message}")
    page = f"## reviewgate: could not judge\n\n{markdown(capitalised(message))}\n"
    write_atomically(folder / OUT_FILES["markdown"], [page.encode()], durable=False)
    return message
