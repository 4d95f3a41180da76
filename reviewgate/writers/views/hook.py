"""Draw the hook's result for one branch: a line if the push goes through, or else the report."""

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from reviewgate.model.results import BranchResult
from reviewgate.writers import RenderOptions, render
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import terminal


def render_branch(result: BranchResult, options: RenderOptions, *, under_pre_commit: bool) -> Iterator[bytes]:
    report, start, command = result.report, f"reviewgate: {result.branch}:", f"  {shlex.join(result.demand)}"
    if report is None and result.demand:
        why = "it has no reviews, and the config has `require_review: true`"
        yield _lines(f"{start} blocked: {why}. Save one with:", command)
    elif report is None:
        yield _lines(f"{start} no reviews: not judged")
    elif result.demand and not report.exit_status:
        yield _lines(
            f"{start} blocked: no review is of the pushed code, which `require_review` asks for under",
            f"`policy: strict`. {result.age} Review it again, and save that with:",
            command,
        )
    elif result.status:
        yield _lines(f"{start} blocked. {result.age}")
        yield from render(report, "text", replace(options, brief=True))
        if under_pre_commit:
            yield _lines(
                "pre-commit sets unstaged changes aside, so after deciding run: git add :/.reviewgate"
            )
    else:
        yield _lines(f"{start} {report.verdict}. {wording.why(report)} {result.age}")
        yield _lines(*(f"{start} {caution}" for caution in report.doubts))


def _lines(*lines: str) -> bytes:
    return "".join(f"{terminal(line)}\n" for line in lines).encode()
