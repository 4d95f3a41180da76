"""Failing checks and statuses as claims, with what their logs say went wrong."""

import re
from collections.abc import Sequence

from msgspec import Struct

from reviewgate.model.member import Json
from reviewgate.model.snapshot import Tree
from reviewgate.sarif.build import make_region, make_result
from reviewgate.services.github import Check, GitHub
from reviewgate.services.process import tail
from reviewgate.services.testrunner import failed_tests
from reviewgate.writers.escape import one_line
from reviewgate.writers.wording import count, some

_ENDED = {
    "timed_out": "timed out",
    "cancelled": "was cancelled",
    "action_required": "waits for someone to act",
    "startup_failure": "could not start",
}
_MOST_DIAGNOSTICS = 10
_TAIL_LINES = 20
_STAMP = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?"
_NOISE = r"##\[(?:end)?group\]|##\[debug\]|\[command\]"
_FILE = r"(?P<path>[\w./\\@+-]+\.[A-Za-z]\w{0,7})"
_COMPILERS = (
    rf"^{_FILE}:(?P<line>\d+):(?:\d+:)? (?:fatal )?error\b(?:\[\w+\])?:? *(?P<text>.+)",  # gcc, javac, mypy
    rf"^(?P<text>error(?:\[E\d+\])?: .+)\n *--> {_FILE}:(?P<line>\d+)",  # rustc
    r"^(?P<path>[\w./\\@+-]+\.go):(?P<line>\d+):\d+: (?P<text>.+)",  # go
    rf"^{_FILE}[(:](?P<line>\d+)[,:]\d+\)?(?::| -) error (?P<text>\w+: .+)",  # tsc, csc
    rf"^\[ERROR\] {_FILE}:\[(?P<line>\d+),\d+\] (?P<text>.+)",  # maven
    rf'^(?:E)? *File "{_FILE}", line (?P<line>\d+)\n(?:.*\n){{1,2}}'
    r"(?:E +)?(?P<text>(?:Syntax|Indentation)Error: .+)",
)


class Diagnostic(Struct, frozen=True):
    path: str
    line: int | None
    text: str


class Log(Struct, frozen=True, kw_only=True):
    failed_tests: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    """A compiler's."""
    tail: str = ""


class Failure(Struct, frozen=True):
    check: Check
    log: Log | None
    """None where there never was one, or it is gone."""
    annotations: tuple[Diagnostic, ...]

    @property
    def expired(self) -> bool:
        return self.log is None and self.check.has_log


def read_log(content: bytes) -> Log:
    text = re.sub(_STAMP, "", tail(content, 200_000, 4_000_000))
    lines = [line[:500] for line in text.split("\n") if not re.match(_NOISE, line)]
    # The clean-up of every action follows the step that failed.
    end = max((n for n, line in enumerate(lines, 1) if line.startswith("##[error]")), default=len(lines))
    lines = [line.removeprefix("##[error]") for line in lines]
    text = "\n".join(lines)
    errors = (
        Diagnostic(match["path"].replace("\\", "/"), int(match["line"][:9]), match["text"].strip())
        for pattern in _COMPILERS
        for match in re.finditer(pattern, text, re.MULTILINE)
    )
    return Log(
        failed_tests=failed_tests(text),
        errors=tuple(dict.fromkeys(errors)),
        tail="\n".join([line for line in lines[:end] if line.strip()][-_TAIL_LINES:]),
    )


def read_failures(github: GitHub, checks: Sequence[Check]) -> list[Failure]:
    failures = []
    for check in sorted(checks, key=lambda check: check.name):
        if check.state == "failing":
            content = github.log(check.job) if check.job else b""
            notes = sorted(github.annotations(check), key=lambda note: note.annotation_level != "failure")
            annotations = tuple(
                Diagnostic(
                    note.path or "", note.start_line, ": ".join(filter(None, (note.title, note.message)))
                )
                for note in notes
                # The runner adds "Process completed with exit code 1" to every failed job.
                if note.annotation_level != "notice" and note.path != ".github"
            )
            failures.append(Failure(check, read_log(content) if content.strip() else None, annotations))
    return failures


def expiry_hint(failures: Sequence[Failure]) -> str | None:
    """What to do, if no failing job has a log left."""
    jobs = [failure for failure in failures if failure.check.has_log or failure.log]
    if not jobs or not all(failure.expired for failure in jobs):
        return None
    runs = dict.fromkeys(
        f"gh run rerun {job.check.run} --failed" if job.check.run else f"gh run rerun --job {job.check.job}"
        for job in jobs
    )
    names = some(job.check.name for job in jobs)
    return f"The logs of the failing checks ({names}) have expired. Repeat them with: {'; '.join(runs)}"


def check_result(failure: Failure, tree: Tree, commit: str) -> Json:
    check, log = failure.check, failure.log or Log()
    placed = [
        Diagnostic(_in_tree(tree, d.path) or d.path, d.line, d.text)
        for d in (*failure.annotations, *log.errors)
    ]
    diagnostics = list({(d.path, d.line): d for d in reversed(placed)}.values())[::-1]
    where = next((each for each in diagnostics if each.path and tree.locate(each.path)), None)
    claim = f"The check `{check.name}` {_ENDED.get(check.conclusion, 'failed')}"
    if log.failed_tests:
        claim += (
            f" in {count(len(log.failed_tests), 'test')}: {some([f'`{n}`' for n in log.failed_tests], 10)}"
        )
    elif log.errors:
        claim += f" to build: {one_line(log.errors[0].text, 200)}"
    elif said := (diagnostics[0].text if diagnostics else check.summary):
        claim += f": {one_line(said, 200)}"
    return make_result(
        claim.rstrip(".") + ".",
        path=where.path if where else None,
        region=make_region(where.line) if where else None,
        id=f"check-{re.sub(r'[^0-9a-z]+', '-', check.name.lower()).strip('-')}",
        severity="blocker",
        kind="failing_test",
        commit=commit,
        extra={
            "check": check.name,
            "url": check.url,
            "failed_tests": list(log.failed_tests),
            "diagnostics": [_describe(each) for each in diagnostics[:_MOST_DIAGNOSTICS]],
            "log": log.tail,
            "log_expired": failure.expired,
        },
    )


def _describe(diagnostic: Diagnostic) -> str:
    place = ":".join(map(str, filter(None, (diagnostic.path, diagnostic.line))))
    return f"`{place}` {one_line(diagnostic.text, 300)}" if place else one_line(diagnostic.text, 300)


def _in_tree(tree: Tree, path: str) -> str | None:
    """A runner's absolute path, by its longest tail that is a file of ours."""
    parts = path.removeprefix("./").split("/")
    tails = ("/".join(parts[n:]) for n in range(1, len(parts))) if not parts[0] else ["/".join(parts)]
    return next((tail for tail in tails if tail and tree.locate(tail)), None)
