"""The Action's step that judges. It hands its exit status on as an output, and the last step fails."""

import os
import tempfile
import uuid
from pathlib import Path

from reviewgate.cli import ci
from reviewgate.cli.main import COULD_NOT_JUDGE
from reviewgate.cli.output import out_folder, put
from reviewgate.hosts.github.environment import Event, read_event, trust_workspace
from reviewgate.hosts.github.parse import head_ref
from reviewgate.model.report import Report
from reviewgate.project.project import Project
from reviewgate.workflows.ci import checkout_of, require_the_change, write_upload
from reviewgate.workflows.old_reports import removed_on_failure
from reviewgate.writers import OUT_FILES
from reviewgate.writers.common.escape import annotation


def run() -> int:
    folder = Path(tempfile.mkdtemp(prefix="reviewgate-reports-", dir=os.environ.get("RUNNER_TEMP")))
    outputs: dict[str, object] = {}
    words = ci.given_words()
    trust_workspace()
    try:
        with removed_on_failure(out_folder(words), words):
            event = read_event()
            if ci.wants_comment():
                outputs["comment-on"] = event.number
            upload = ci.switch("upload-sarif")
            args = ci.check_arguments("github")
            args.out = Path(args.out or folder).resolve()
            if event.without_change is not None:
                require_the_change(event.without_change, args.against)
            report = ci.run_check(args, event.change, event.number)
            if upload:
                outputs |= _upload(report, event, folder)
            outputs |= _results(report, args.out)
            folder = args.out
    except Exception as error:
        _annotate("error", ci.explain(error, folder))
        outputs |= {"exit-status": COULD_NOT_JUDGE, "complete": "false"}
    summary = folder / OUT_FILES["markdown"]
    outputs |= {"reports": folder, "markdown": summary}
    _append("GITHUB_STEP_SUMMARY", summary.read_bytes())
    lines = (_output(name, str(value)) for name, value in outputs.items() if value is not None)
    _append("GITHUB_OUTPUT", "".join(lines).encode())
    return 0


def comment() -> int:
    """Run the step that publishes."""
    trust_workspace()
    return 0 if ci.comment(Path(os.environ["REPORT"]), int(os.environ["NUMBER"])) else COULD_NOT_JUDGE


def _results(report: Report, folder: Path) -> dict[str, object]:
    summary = report.summary
    return {
        "verdict": report.verdict,
        "exit-status": report.exit_status,
        "complete": str(report.complete).lower(),
        "findings": summary.after_dedup,
        "critical": summary.by_severity["critical"],
        "high": summary.by_severity["high"],
        "unresolved-conflicts": summary.unresolved_conflicts,
        **{format: folder / OUT_FILES[format] for format in ("json", "sarif", "junit", "html")},
    }


def _upload(report: Report, event: Event, folder: Path) -> dict[str, object]:
    path = folder.with_name(f"{folder.name}-upload") / "upload.sarif"  # No later join reads it here.
    if warning := write_upload(report, path, gzipped=True):
        _annotate("warning", warning)
    if not path.exists():
        return {}
    with Project() as project:
        outputs: dict[str, object] = {
            "upload-file": path,
            "upload-root": checkout_of(project, report, path.parent),
        }
    # The head's lines are not those of the trial merge, which the upload is otherwise filed under.
    if event.number and event.change and report.commit == event.change.head:
        outputs |= {"upload-ref": head_ref(event.number), "upload-sha": report.commit}
    return outputs


def _output(name: str, value: str) -> str:
    """Write one output so that a line break in a path cannot start another."""
    if value.isprintable():
        return f"{name}={value}\n"
    end = uuid.uuid4()
    return f"{name}<<{end}\n{value}\n{end}\n"


def _annotate(level: str, message: str) -> None:
    put([f"{annotation(level, message, title='reviewgate')}\n".encode()])


def _append(variable: str, data: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as stream:
            stream.write(data)
