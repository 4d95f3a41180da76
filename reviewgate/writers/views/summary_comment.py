"""A pull request's summary comment, for a report or its saved JSON. It judges nothing."""

from collections.abc import Iterator, Sequence, Set

from msgspec import Struct

from reviewgate.model.member import Problem
from reviewgate.model.report import Entry, Report
from reviewgate.model.scales import Verdict
from reviewgate.writers.common import wording
from reviewgate.writers.common.blocks import bullets, folded, heading, length, more, table
from reviewgate.writers.common.escape import code, markdown_code, prose
from reviewgate.writers.common.wording import advice, count, some

_OUTCOME = {0: "let through", 1: "blocked", 2: "could not judge everything"}
_SHOWN = 10
"""Findings beyond these are folded."""


class SavedFinding(Struct, frozen=True):
    severity: str
    claim: str
    file: str | None = None
    line_start: int | None = None
    sources: tuple[str, ...] = ()
    id: str = ""
    fingerprint: str = ""
    line_end: int | None = None
    status: str = "verified"
    rule_id: str | None = None
    suggested_fix: tuple[str, ...] = ()
    advisory: bool = False
    merged_from: tuple[str, ...] = ()
    also_reported: "tuple[SavedFinding, ...]" = ()
    source: str = ""
    """A member has this in place of `sources`."""


class SavedConflict(Struct, frozen=True):
    id: str
    region: str
    summary: str | None = None
    resolution: object = None
    finding_a: str = ""
    finding_b: str = ""
    fix_a: str | None = None
    fix_b: str | None = None


class SavedSource(Struct, frozen=True):
    source_slug: str


class Saved(Struct, frozen=True):
    """The parts of a report that the comments show, under their keys in the JSON report."""

    verdict: Verdict
    complete: bool
    findings: tuple[SavedFinding, ...]
    why: str = ""
    caveats: tuple[str, ...] = ()
    exit_status: int | None = None
    commit: str | None = None
    conflicts: tuple[SavedConflict, ...] = ()
    unconfirmed: tuple[SavedFinding, ...] = ()
    doubts: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    sources: tuple[SavedSource, ...] = ()


def summarise(report: Report) -> Saved:
    def claim(entry: Entry, sources: tuple[str, ...] = ()) -> SavedFinding:
        return SavedFinding(
            entry.severity, entry.member.claim, entry.place.path, entry.place.line_start, sources
        )

    return Saved(
        verdict=report.verdict,
        complete=report.complete,
        findings=tuple(claim(each.survivor, each.sources) for each in report.findings),
        why=report.why,
        caveats=tuple(wording.caveats(report)),
        exit_status=report.exit_status,
        commit=report.commit,
        conflicts=tuple(
            SavedConflict(p.id, p.region, p.summary, p.resolution, fix_a=advice(p.a), fix_b=advice(p.b))
            for p in report.conflicts
        ),
        unconfirmed=tuple(map(claim, report.unconfirmed)),
        doubts=report.doubts,
        problems=report.problems,
    )


def render_comment(
    report: Saved, limit: int, notes: Sequence[str] = (), inline: Set[int] = frozenset()
) -> str:
    """`inline` has the positions of the findings that have a thread, which are the first to be cut."""
    for rows in (300, 150, 75, 30, 10):
        text = "\n\n".join(_blocks(report, rows, notes, inline)) + "\n"
        if length(text) <= limit:
            return text
    return "\n\n".join(_blocks(report, 0, notes, inline)) + "\n"


def _blocks(report: Saved, rows: int, notes: Sequence[str], inline: Set[int]) -> Iterator[str]:
    status = report.exit_status if report.exit_status is not None else -1 if report.complete else 2
    yield heading(report.verdict, _OUTCOME.get(status), report.caveats)
    at = f" at {markdown_code(report.commit[:7])}" if report.commit else ""
    yield f"{_text(report.why, 1500)}\n\n{count(len(report.findings), 'finding').capitalize()}{at}.".strip()
    if notes:
        yield _text(" ".join(notes), 1500)
    problems = [f"{code(each.input)}: {_text(each.message)}" for each in report.problems]
    conflicts = [
        f"{code(each.id)} at {code(each.region)}: {_text(each.summary or '')}"
        + "".join(f"\n- {_text(side)}" for side in (each.fix_a, each.fix_b) if side)
        for each in report.conflicts
        if not each.resolution
    ]
    unconfirmed = [f"{_place(each)}: {_text(each.claim)}" for each in report.unconfirmed]
    yield from _list("Incomplete", problems, rows // 5)
    yield from _list("Caution", [_text(doubt, 600) for doubt in report.doubts], rows // 5)
    yield from _list("Conflicting advice", conflicts, rows // 5)
    yield from _list("Changed, not confirmed fixed", unconfirmed, rows // 5)
    wanted = sorted(range(len(report.findings)), key=inline.__contains__)[:rows]
    shown = [report.findings[n] for n in sorted(wanted)]
    if shown:
        yield _table(shown[:_SHOWN])
    if rest := shown[_SHOWN:]:
        yield folded(count(len(rest), "more finding"), [_table(rest)])
    yield from more(len(report.findings) - len(shown))


def _list(title: str, items: Sequence[str], limit: int) -> Iterator[str]:
    if items:
        rest = [f"… and {len(items) - limit:,} more"] if len(items) > limit else []
        yield f"**{title}**\n\n{bullets([*items[:limit], *rest])}"


def _table(claims: Sequence[SavedFinding]) -> str:
    rows = (
        [_text(each.severity), _place(each), _text(each.claim), _text(some(each.sources))] for each in claims
    )
    return table(["Severity", "Place", "Finding", "Reported by"], "<<<<", rows)


def _place(claim: SavedFinding) -> str:
    if not claim.file:
        return "no file"
    return code(f"{claim.file}:{claim.line_start}" if claim.line_start else claim.file)


def _text(text: str, limit: int = 240) -> str:
    return prose(text, limit)
