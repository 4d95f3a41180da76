"""The Action's step that judges. It hands its exit status on as an output, and the last step fails."""

import os
import tempfile
import uuid
from pathlib import Path

import msgspec
from msgspec import Struct

from reviewgate.api import Project, Report
from reviewgate.cli.ci import job
from reviewgate.cli.main import COULD_NOT_JUDGE
from reviewgate.cli.output import out_folder, put, removed_on_failure
from reviewgate.model.errors import ReviewgateError
from reviewgate.workflows.ci import Change, write_upload
from reviewgate.writers import OUT_FILES
from reviewgate.writers.common.escape import workflow_message

_FULL_HISTORY = "Set `fetch-depth: 0` on actions/checkout."


class _Repository(Struct, frozen=True):
    full_name: str = ""


class _Side(Struct, frozen=True):
    sha: str
    repo: _Repository | None = None


class _PullRequest(Struct, frozen=True):
    base: _Side
    head: _Side
    number: int | None = None


class _MergeGroup(Struct, frozen=True):
    base_sha: str
    head_sha: str


class _Event(Struct, frozen=True):
    pull_request: _PullRequest | None = None
    merge_group: _MergeGroup | None = None


def run() -> int:
    folder = Path(tempfile.mkdtemp(prefix="reviewgate-reports-", dir=os.environ.get("RUNNER_TEMP")))
    outputs: dict[str, object] = {}
    words = job.given_words()
    try:
        with removed_on_failure(out_folder(words), words):
            event = _event()
            if job.switch("comment") and event.pull_request:
                outputs["comment-on"] = event.pull_request.number
            upload = job.switch("upload-sarif")
            args = job.check_arguments("github")
            args.out = Path(args.out or folder).resolve()
            _require_the_change(event.pull_request, args.against)
            report = job.check(args, _change(event))
            if upload:
                outputs |= _upload(report, event.pull_request, folder)
            outputs |= _results(report, args.out)
            folder = args.out
    except Exception as error:
        _annotate("error", job.explain(error, folder))
        outputs |= {"exit-status": COULD_NOT_JUDGE, "complete": "false"}
    summary = folder / OUT_FILES["markdown"]
    outputs |= {"reports": folder, "markdown": summary}
    _append("GITHUB_STEP_SUMMARY", summary.read_bytes())
    lines = (_output(name, str(value)) for name, value in outputs.items() if value is not None)
    _append("GITHUB_OUTPUT", "".join(lines).encode())
    return 0


def _event() -> _Event:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        event = msgspec.json.decode(Path(path).read_bytes(), type=_Event) if path else _Event()
    except msgspec.DecodeError as error:
        raise ReviewgateError(f"the event cannot be read: {error}", where=path) from None
    if os.environ.get("GITHUB_EVENT_NAME", "").startswith("pull_request") and not event.pull_request:
        raise ReviewgateError("the event names no pull request", remedy="Check GITHUB_EVENT_PATH.")
    return event


def _change(event: _Event) -> Change | None:
    if pull := event.pull_request:
        own = pull.base.repo.full_name if pull.base.repo else os.environ.get("GITHUB_REPOSITORY")
        fork = not (own and pull.head.repo and pull.head.repo.full_name == own)  # A deleted fork has no repo.
        return Change(base=pull.base.sha, head=pull.head.sha, fork=fork, remedy=_FULL_HISTORY)
    if group := event.merge_group:  # What is in the queue has been accepted, its decisions too.
        return Change(base=group.base_sha, head=group.head_sha, fork=False, remedy=_FULL_HISTORY)
    return None


def _require_the_change(pull: _PullRequest | None, against: str | None) -> None:
    """`pull_request_target` checks out a branch without the change, where its findings would all be stale."""
    if not pull:
        return
    with Project() as project:
        if not project.repo:
            raise ReviewgateError(
                "there is no git checkout here",
                remedy="Run actions/checkout first, with git installed, and check `working-directory`.",
            )
        judged = project.repo.resolve("HEAD" if against in (None, "index", "worktree") else against or "")
    target = os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target"
    without = {pull.base.sha, os.environ.get("GITHUB_SHA", "") if target else ""} - {pull.head.sha}
    if judged in without:
        raise ReviewgateError(
            "the checkout does not hold the pull request's change",
            remedy="Run on `pull_request`, or set `against: ${{ github.event.pull_request.head.sha }}`.",
        )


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
        **{format: folder / OUT_FILES[format] for format in ("json", "sarif", "junit")},
    }


def _upload(report: Report, pull: _PullRequest | None, folder: Path) -> dict[str, object]:
    path = folder.with_name(f"{folder.name}-upload") / "upload.sarif"  # Apart, so that no join reads it.
    if warning := write_upload(report, path, gzipped=True):
        _annotate("warning", warning)
    if not path.exists():
        return {}
    with Project() as project:
        outputs: dict[str, object] = {"upload-file": path, "upload-root": project.root}
    if pull and pull.number and report.commit == pull.head.sha:  # Its lines are not those of the trial merge.
        outputs |= {"upload-ref": f"refs/pull/{pull.number}/head", "upload-sha": report.commit}
    return outputs


def _output(name: str, value: str) -> str:
    """A line break in a path must not start another output."""
    if value.isprintable():
        return f"{name}={value}\n"
    end = uuid.uuid4()
    return f"{name}<<{end}\n{value}\n{end}\n"


def _annotate(level: str, message: str) -> None:
    put([f"::{level} title=reviewgate::{workflow_message(message)}\n".encode()])


def _append(variable: str, data: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as stream:
            stream.write(data)
