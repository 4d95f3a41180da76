"""Turn a request's failing checks into findings, by their logs and annotations."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from reviewgate.adapters.tools.text import find_places
from reviewgate.decoding.text import decode
from reviewgate.hosts import Checks
from reviewgate.model.host import Check, Diagnostic
from reviewgate.model.member import Json
from reviewgate.model.results import FailedCheck
from reviewgate.model.snapshot import Tree
from reviewgate.runners.process import tail
from reviewgate.runners.tests import failed_tests
from reviewgate.sarif.build import make_region, make_result
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.wording import count, some

_MOST_DIAGNOSTICS = 10
_TAIL_LINES = 20
_STAMP = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?"
_NOISE = r"##\[(?:end)?group\]|##\[debug\]|\[command\]"
_SYNTAX_ERROR = (
    r'(?m)^E? *File "([^"\n]+)", line (\d{1,9})\n(?:.*\n){1,2}(?:E +)?((?:Syntax|Indentation)Error: .+)'
)
"""The text readers take a traceback for the crash of a tool, and not for a finding."""
_WARNING = r"(?i)warn(?:ing)?|note|info|hint"
_AFTER_THE_SCRIPT = r"(?m)^(?:Running after.script|Uploading artifacts|Cleaning up project|ERROR: Job failed)"
_EPILOGUE = r"exit (?:code|status)|exited with|ELIFECYCLE|^(?:npm (?:error|ERR!)|make\S*: |info Visit)"
"""What script runners and CI print after the command that failed."""


class Log(Struct, frozen=True, kw_only=True):
    failed_tests: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    """The places that compilers, linters and tests name."""
    warnings: tuple[Diagnostic, ...] = ()
    """A job can pass with these, so they neither name nor place its failure."""
    broke_build: bool = False
    tail: str = ""


class Failure(Struct, frozen=True):
    check: Check
    log: Log | None
    """This is None where there never was a log, or it is gone."""
    annotations: tuple[Diagnostic, ...]
    expired: bool = False


def read_log(content: bytes) -> Log:
    text = re.sub(_STAMP, "", tail(content, 200_000, 4_000_000))
    lines = [line[:500] for line in text.split("\n") if not re.match(_NOISE, line)]
    # The clean-up of every action follows the step that failed.
    end = max((n for n, line in enumerate(lines, 1) if line.startswith("##[error]")), default=len(lines))
    lines = [line.removeprefix("##[error]") for line in lines]
    text = "\n".join(lines)
    found = sorted(
        find_places(text), key=lambda each: each.severity.lower() not in ("", "error", "fatal error")
    )
    unparsed = [Diagnostic(path, int(line), why) for path, line, why in re.findall(_SYNTAX_ERROR, text)]
    placed = (
        Diagnostic(
            d.path.replace("\\", "/"),
            d.line or None,
            f"{d.rule} {d.message}".strip(),
            # A formatter's check fails on what it calls a warning.
            is_warning=d.rule != "format" and bool(re.fullmatch(_WARNING, d.severity)),
        )
        for d in found
    )
    every = dict.fromkeys((*unparsed, *placed))
    return Log(
        failed_tests=failed_tests(text),
        errors=tuple(each for each in every if not each.is_warning),
        warnings=tuple(each for each in every if each.is_warning),
        broke_build=bool(unparsed or (found and found[0].severity.endswith("error"))),
        tail="\n".join([line for line in lines[:end] if line.strip()][-_TAIL_LINES:]),
    )


def read_failures(results: Checks, checks: Sequence[Check]) -> list[Failure]:
    failures = []
    for check in sorted(checks, key=lambda check: check.name):
        if check.state == "failing":
            content, annotations = results.log(check), tuple(results.diagnostics(check))
            log = read_log(content) if content and content.strip() else None
            failures.append(Failure(check, log, annotations, expired=content is None))
    return failures


def expiry_hint(failures: Sequence[Failure]) -> str | None:
    """Say what to do if no failing job has a log left."""
    jobs = [failure for failure in failures if failure.expired or failure.log]
    if not jobs or not all(failure.expired for failure in jobs):
        return None
    runs = dict.fromkeys(job.check.rerun for job in jobs)
    names = some(job.check.name for job in jobs)
    again = f"Push a new commit, or if they are under 30 days old repeat them with: {'; '.join(runs)}"
    return f"The logs of the failing checks ({names}) have expired. {again}"


def check_results(failures: Sequence[Failure], tree: Tree, commit: str) -> list[tuple[Json, FailedCheck]]:
    """Each failed test or error of a compiler is in one result, with those that fail in the same jobs."""
    jobs_of: dict[str | tuple[Diagnostic, ...] | int, list[int]] = {}
    for number, failure in enumerate(failures):
        log = failure.log or Log()
        causes = log.failed_tests or [log.errors or number]
        for cause in causes:
            jobs_of.setdefault(cause, []).append(number)
    groups: dict[tuple[int, ...], list[str]] = {}
    for cause, jobs in jobs_of.items():
        tests = groups.setdefault(tuple(jobs), [])
        tests += [cause] if isinstance(cause, str) else []
    results, seen = [], Counter[int]()
    for numbers, tests in groups.items():
        first, *others = (failures[number] for number in numbers)
        seen[numbers[0]] += 1
        first = replace(first, log=first.log and replace(first.log, failed_tests=tuple(tests)))
        results.append(
            _check_result(first, [each.check.name for each in others], seen[numbers[0]], tree, commit)
        )
    return results


def _check_result(
    failure: Failure, also_in: list[str], part: int, tree: Tree, commit: str
) -> tuple[Json, FailedCheck]:
    check, log = failure.check, failure.log or Log()
    placed = [
        replace(d, path=_in_tree(tree, d.path) or d.path)
        for d in sorted((*failure.annotations, *log.errors, *log.warnings), key=lambda d: d.is_warning)
    ]
    diagnostics = list({(d.path, d.line): d for d in reversed(placed)}.values())[::-1]
    errors = [each for each in diagnostics if not each.is_warning]
    ours = [each for each in errors if each.path and tree.locate(each.path)]
    where = next(filter(None, (_in_test(name, ours, tree) for name in log.failed_tests[:1])), None)
    where = where or next(iter(ours), None)
    claim = f"The check `{check.name}` {check.ending}"
    if log.failed_tests:
        claim += (
            f" in {count(len(log.failed_tests), 'test')}: {some([f'`{n}`' for n in log.failed_tests], 10)}"
        )
    elif log.broke_build:
        claim += f" to build: {one_line(log.errors[0].text, 200)}"
    elif said := (errors[0].text if errors else (diagnostics and _last_words(log)) or check.summary):
        claim += f": {one_line(said, 200)}"
    if also_in:
        claim = f"{claim.rstrip('.')}. The same fails in {some([f'`{name}`' for name in also_in], 10)}"
    failed = FailedCheck(
        check=check.name,
        url=check.url,
        failed_tests=list(log.failed_tests),
        diagnostics=[_describe(each) for each in diagnostics[:_MOST_DIAGNOSTICS]],
        log=log.tail,
        log_expired=failure.expired,
        also_in=also_in,
    )
    result = make_result(
        claim.rstrip(".") + ".",
        path=where.path if where else None,
        region=make_region(where.line) if where else None,
        id=f"check-{re.sub(r'[^0-9a-z]+', '-', check.name.lower()).strip('-')}{f'-{part}' * (part > 1)}",
        severity="blocker",
        kind="failing_test",
        commit=commit,
        extra=asdict(failed),
    )
    return result, failed


def _last_words(log: Log) -> str:
    """Return the last line that the failing command printed."""
    lines = re.split(_AFTER_THE_SCRIPT, log.tail)[0].splitlines()
    return next((line.strip() for line in reversed(lines) if not re.search(_EPILOGUE, line)), "")


def _in_test(name: str, diagnostics: Sequence[Diagnostic], tree: Tree) -> Diagnostic | None:
    """Place a test whose name starts with its file: at the first error from its definition on, else there."""
    file, *parts = re.split(r"::| > ", name.partition("[")[0].strip())
    if not (path := tree.locate(file.replace("\\", "/"))):
        return None
    lines = decode(tree.read(path) or b"").text.split("\n")
    start = next(
        (n for n, line in enumerate(lines, 1) if parts and re.search(rf"\b{re.escape(parts[-1])}\b", line)),
        None,
    )
    later = (each for each in diagnostics if each.path == path and (each.line or 0) >= (start or 0))
    return min(later, key=lambda each: each.line or 0, default=Diagnostic(path, start, name))


def _describe(diagnostic: Diagnostic) -> str:
    place = ":".join(map(str, filter(None, (diagnostic.path, diagnostic.line))))
    text = "warning: " * diagnostic.is_warning + one_line(diagnostic.text, 300)
    return f"`{place}` {text}" if place else text


def _in_tree(tree: Tree, path: str) -> str | None:
    """Match a runner's absolute path by its longest tail that is a file of ours."""
    parts = path.removeprefix("./").split("/")
    is_absolute = not parts[0] or parts[0].endswith(":")
    tails = ("/".join(parts[n:]) for n in range(1, len(parts))) if is_absolute else ["/".join(parts)]
    return next((tail for tail in tails if tail and tree.locate(tail)), None)
