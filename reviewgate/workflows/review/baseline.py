"""The test baseline, as a finding, as notes and as context for the reviewers."""

import re

from reviewgate.model.member import Json
from reviewgate.sarif.build import make_result
from reviewgate.services.testrunner import Outcome
from reviewgate.writers.wording import listing


def results(tests: Outcome) -> list[Json]:
    if tests.status != "failed":
        return []
    detail = listing(tests.failed, 20) or " ".join(_steady(tests.output).splitlines()[-5:])[-400:]
    claim = f"The tests fail (`{tests.command}`){': ' + detail if detail else '.'}"
    return [make_result(claim, severity="critical", kind="failing_test", id="tests-1")]


def status(tests: Outcome) -> str:
    if tests.status in ("passed", "failed"):
        return f"{tests.status.upper()} (`{tests.command}`){f', but {tests.note}' if tests.note else ''}"
    return (
        f"SKIPPED, {tests.note}"
        if tests.command is None
        else f"NO RESULT from `{tests.command}`: {tests.note}"
    )


def notes(tests: Outcome) -> list[str]:
    lint = [f"Linter: not counted. {' '.join(tests.lint.split())[:400]}"] if tests.lint else []
    return [f"Tests: {status(tests).rstrip('.')}.", *lint]


def context(tests: Outcome) -> str:
    output = tests.output if tests.status == "failed" else None
    return _steady("\n".join(filter(None, [status(tests), output, tests.lint])))


def _steady(text: str) -> str:
    """Without timings and addresses, which would make every run miss the cache."""
    return re.sub(r"\b\d{1,9}(\.\d{1,9})? ?m?s\b|\b0x[0-9a-f]{6,16}\b", "…", text)
