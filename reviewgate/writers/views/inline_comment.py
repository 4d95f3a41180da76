"""Word the comment that stands on a finding's lines, read its claim back, or annotate those lines."""

import re
from collections.abc import Iterator, Sequence
from html import unescape

from reviewgate.model.member import Advice
from reviewgate.writers.common.blocks import bullets
from reviewgate.writers.common.escape import (
    annotation,
    code,
    one_line,
    prose,
)
from reviewgate.writers.common.wording import inside, some
from reviewgate.writers.formats.github import LEVEL
from reviewgate.writers.views.summary_comment import Saved, SavedConflict, SavedFinding

_LONGEST = 1500
_MOST = 3
_MOST_ANNOTATIONS = 50
"""GitHub shows no more for one job."""


def render_inline(finding: SavedFinding, conflicts: Sequence[SavedConflict], *, suggests: bool) -> str:
    """The text holds no line number and no commit, so that it stays the same when the code moves."""
    return "\n\n".join(_blocks(finding, conflicts, suggests))


def claim_of(body: str) -> str:
    """Return the claim in a comment that `render_inline` worded."""
    line = match[1] if (match := re.search(r"(?m)^\*\*\w+:\*\* (.*)", body)) else ""
    return unescape(re.sub(r"\\(\W|_)", r"\1", line.replace("&#8203;", ""))).strip()


def shown_claim(claim: str) -> str:
    """Return what `claim_of` gives for this claim."""
    return claim_of(f"**Any:** {prose(claim, _LONGEST)}")


def annotations(report: Saved) -> Iterator[str]:
    """Yield a workflow command for each of the worst findings."""
    for each in report.findings[:_MOST_ANNOTATIONS]:
        place = {"file": each.file, "line": each.line_start, "endLine": each.line_end}
        place = place if each.file and inside(each.file) else {}
        level = "notice" if each.advisory else LEVEL.get(each.severity, "notice")
        yield annotation(level, one_line(each.claim, _LONGEST), **place, title=f"reviewgate: {each.severity}")


def _blocks(finding: SavedFinding, conflicts: Sequence[SavedConflict], suggests: bool) -> Iterator[str]:
    yield f"**{prose(finding.severity.capitalize())}:** {prose(finding.claim, _LONGEST)}"
    others = [each for each in finding.also_reported if one_line(each.claim) != one_line(finding.claim)]
    if others:
        yield bullets(f"{prose(each.source, 100)}: {prose(each.claim)}" for each in others[:_MOST])
    for pair in conflicts[:_MOST]:
        yield "**Conflicting advice.** No single edit can follow both, so a person has to choose:"
        yield bullets(_fix(side) for side in (pair.fix_a, pair.fix_b) if side)
    fixes = [each for each in finding.suggested_fix if not (suggests and Advice.from_stored(each).code)]
    yield from (f"Fix: {_fix(each)}" for each in fixes[: 0 if conflicts else _MOST])
    rule = f", rule {code(finding.rule_id)}" if finding.rule_id else ""
    advisory = " It is advisory, and does not block." * finding.advisory
    yield f"_reviewgate: reported by {prose(some(finding.sources))}{rule}.{advisory}_"


def _fix(text: str) -> str:
    literal = Advice.from_stored(text).code
    return prose(text, 800) if literal is None else f"Replace with {code(literal, 800)}"
