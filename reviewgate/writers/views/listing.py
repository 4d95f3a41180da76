"""Draw what `list` prints: a line for each finding or decision, or the same as JSON."""

from collections.abc import Iterator, Sequence

from reviewgate.model.member import Json
from reviewgate.model.report import Entry, Finding, LedgerRow, Report, Standing
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.terminal import Screen, Span
from reviewgate.writers.formats.json import SCHEMA_VERSION, finding_data, row_data

_WIDEST = 40
"""One long id or path does not push every line's claim further than this."""


def findings(
    report: Report,
    counted: Sequence[Finding],
    uncounted: Sequence[LedgerRow],
    format: str,
    options: RenderOptions,
) -> Iterator[bytes]:
    if format == "json":
        return document(
            complete=report.complete,
            problems=[{"input": each.input, "message": each.message} for each in report.problems],
            findings=stream.array(finding_data(each) | {"blocks": each.blocks} for each in counted),
            not_counted=stream.array(map(row_data, uncounted)),
        )
    rows = [_row(each.survivor, each.rule_id, "blocks" if each.blocks else "") for each in counted]
    rows += [_row(row.entry, row.entry.member.rule_id, row.disposition) for row in uncounted]
    return _lines(rows, options)


def _row(entry: Entry, rule: str | None, state: str) -> list[tuple[str, str]]:
    claim = f"{rule}: {wording.claim(entry)}" if rule else wording.claim(entry)
    return [
        (one_line(entry.id, 200), "bold"),
        (entry.severity, entry.severity),
        (state, "bad" if state == "blocks" else "dim"),
        (one_line(wording.where(entry), 200), "command"),
        (one_line(claim, 120), ""),
    ]


def decisions(standings: Sequence[Standing], format: str, options: RenderOptions) -> Iterator[bytes]:
    if format == "json":
        return document(decisions=stream.array(map(decision_data, standings)))
    rows = [
        [
            (one_line(each.decision.id), "bold"),
            (each.state, "good" if each.state == "in force" else "dim"),
            (one_line(each.decision.when[:10]), "dim"),
            (one_line(wording.decided(each.decision)), ""),
        ]
        for each in standings
    ]
    return _lines(rows, options)


def decision_data(standing: Standing) -> Json:
    decision, undo = standing.decision, standing.undo
    return {
        **{key: getattr(decision, key) for key in ("id", "action", "who", "when", "reason", "until", "keep")},
        "state": standing.state,
        "members": [ref.id for ref in decision.members],
        "matches": [entry.id for entry in standing.entries],
        "undo": undo and {key: getattr(undo, key) for key in ("id", "who", "when", "reason")},
    }


def document(**fields: object) -> Iterator[bytes]:
    yield from stream.document({"schema_version": SCHEMA_VERSION, **fields})
    yield b"\n"


def _lines(rows: Sequence[Sequence[tuple[str, str]]], options: RenderOptions) -> Iterator[bytes]:
    widths = [min(max(len(text) for text, _ in column), _WIDEST) for column in zip(*rows, strict=True)]
    screen = Screen(options.width, options.color)
    for row in rows:
        spans: list[Span] = []
        for cell, width in zip(row, widths, strict=True):
            spans += (cell, " " * (max(width - len(cell[0]), 0) + 2)) if width else ()
        screen.line(*spans)
    yield "".join(f"{line}\n" for line in screen.lines).encode()


def unlisted_blocker(report: Report) -> str | None:
    """Say why the change is blocked where no finding is the cause, as the list then marks none."""
    if report.exit_status != 1 or any(each.blocks for each in report.findings):
        return None
    return f"No finding blocks, but the change is blocked. {wording.why(report)} See `reviewgate check`."
