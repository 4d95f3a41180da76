"""Pack and unpack the lossless record of reports and plans, and the origin of a captured drop.

It holds each source as the SARIF run that its adapter made, so reading it back takes no second parser.
Beside each result stands what a baseline needs to know it again.

Each finding and the drop itself have an `origin`: one line of JSON, which YAML readers pass over quickly.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal
from zlib import crc32

import msgspec
from msgspec import Struct

from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json, Member, Problem, Source
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry, LedgerRow, Report
from reviewgate.model.scales import Severity
from reviewgate.sarif.access import array, obj
from reviewgate.sarif.build import KEY
from reviewgate.sarif.secrets import conceal


class Slot(Struct, frozen=True, kw_only=True):
    """One `resolution:` field as `merge` left it. The plan's `slots` maps each pair's id to one."""

    written: str | None
    sides: tuple[FindingRef, FindingRef]
    fix_only: bool
    ruling: str | None = None
    """The id of the plan's own ruling that `written` shows, if it shows one."""


def plan_rulings(plan: Json, carried: Sequence[Decision]) -> tuple[Decision, ...]:
    """Return the rulings that the plan carried, changed by whatever a person has since written into it."""
    try:
        slots = msgspec.convert(plan.get("slots") or {}, dict[str, Slot])
        pairs = msgspec.convert([*(plan.get("conflicts") or ()), *(plan.get("overlaps") or ())], list[Json])
    except (msgspec.ValidationError, TypeError) as error:
        raise ReviewgateError(
            f"the plan's conflicts are damaged: {error}", remedy="Edit nothing but the `resolution:` fields."
        ) from None
    rulings = list(carried)
    for pair in pairs:
        value = pair.get("resolution")
        text = None if value is None or value is False or value in ([], {}) else str(value).strip() or None
        slot = slots.get(str(pair.get("id")))
        if slot is None or text == slot.written:
            continue
        rulings = [ruling for ruling in rulings if ruling.id != slot.ruling]
        if text:
            rulings.append(
                Decision(
                    id=f"plan-{pair['id']}",
                    action="resolve",
                    who="the plan",
                    when=str(plan.get("merged_at")),
                    reason=text,
                    members=slot.sides,
                    keep=_kept(text, slot.sides),
                    fix_only=slot.fix_only,
                )
            )
    return tuple(rulings)


def _kept(text: str, sides: tuple[FindingRef, FindingRef]) -> Literal["first", "second", "both", "neither"]:
    for word in (text, text.strip("`.")):
        if word == sides[0].id:
            return "first"
        if word == sides[1].id:
            return "second"
    return "neither" if word.lower() == "neither" else "both"


FORMAT_VERSION = 1
FINGERPRINT_KEY = "reviewgate/v1"
_BATCH = 200
_PRESENT = ("kept", "merged", "pre_existing")


class StoredPlacement(Struct, frozen=True, array_like=True, gc=False):
    """Where a member stood when the report was written."""

    fingerprint: str
    severity: Severity
    """That of its whole finding."""
    path: str | None
    line: int | None
    copies: int
    code: str | None
    around: str | None = None

    def entry(self, member: Member) -> Entry:
        """Restore as much of the member's entry as a baseline needs."""
        place = Placement(
            status="verified",
            path=self.path,
            line_start=self.line,
            code=self.code,
            copies=self.copies,
            around=self.around,
        )
        return Entry(
            id="",
            fingerprint=self.fingerprint,
            member=member,
            place=place,
            severity=self.severity,
            category="other",
        )


class Record(Struct, frozen=True, kw_only=True):
    """What one input held."""

    runs: list[Json] = []
    problems: tuple[Problem, ...] = ()
    rulings: tuple[Decision, ...] = ()
    commit: str | None = None
    sightings: list[list[Any]] | None = None
    """For each run and result, a StoredPlacement as plain data, or None if the member was out of play."""


def pack(report: Report, cut: int | None = None) -> Iterator[bytes]:
    """Yield the record as JSON. With `cut`, it holds the members of that many findings, and a problem."""
    record, encode = _lazy_record(report, cut), msgspec.json.encode
    runs, placements = record.pop("runs"), record.pop("sightings")
    yield encode(record)[:-1] + b',"runs":['
    for number, run in enumerate(runs):
        yield b"," if number else b""
        if isinstance(run.get("results"), list):
            yield b'{"results":'
            yield from _array(run.pop("results"))
            yield b"," + encode(run)[1:] if run else b"}"
        else:
            yield encode(run)
    yield b'],"sightings":['
    for number, own in enumerate(placements):
        yield b"," if number else b""
        yield from _array(own)
    yield b"]}"


def record_for(report: Report) -> Json:
    """Build the record whole."""
    record = _lazy_record(report, None)
    return record | {"sightings": [list(own) for own in record["sightings"]]}


def _lazy_record(report: Report, cut: int | None) -> Json:
    """Each run's sightings are an iterator, so that they are never all in memory."""
    rows: Sequence[LedgerRow] = report.ledger
    problems = report.unread
    if cut is not None:
        shown = {entry for finding in report.findings[:cut] for entry in finding.entries}
        rows = [row for row in rows if row.entry in shown]
        message = (
            f"The report was cut to {cut} of {len(report.findings)} findings by --max-results. "
            "Read the JSON report of that run instead."
        )
        problems = (*report.problems, Problem("reviewgate.sarif", message))
    by_source: dict[Source, list[LedgerRow]] = {source: [] for source in report.sources}
    for row in rows:
        by_source[row.entry.member.source].append(row)
    severities = {
        entry: f.entries[0].severity for f in report.findings if len(f.entries) > 1 for entry in f.entries
    }
    return {
        "format_version": FORMAT_VERSION,
        "commit": report.commit,
        "problems": [Problem(each.input, each.message) for each in problems],
        "rulings": report.rulings,
        "runs": [_stored_run(source, own) for source, own in by_source.items()],
        "sightings": [_placements(own, severities) for own in by_source.values()],
    }


def _stored_run(source: Source, rows: list[LedgerRow]) -> Json:
    if not isinstance(source.run.get("results"), list):  # Its lack of results is what marks it as failed.
        return source.run
    rest = {key: value for key, value in source.run.items() if key != "results"}
    results = [conceal(row.entry.member.raw) if row.entry.concealed else row.entry.member.raw for row in rows]
    return {"results": results, **rest}


def _array(items: Iterable[object]) -> Iterator[bytes]:
    yield b"["
    rest, separator = iter(items), b""
    while batch := list(islice(rest, _BATCH)):
        yield separator + msgspec.json.encode(batch)[1:-1]
        separator = b","
    yield b"]"


def _placements(rows: list[LedgerRow], severities: dict[Entry, Severity]) -> Iterator[StoredPlacement | None]:
    for row in rows:
        entry = row.entry
        at, severity = entry.place, severities.get(entry, entry.severity)
        yield (
            StoredPlacement(
                entry.fingerprint, severity, at.path, at.line_start, at.copies, at.code, at.around
            )
            if row.disposition in _PRESENT
            else None
        )


def unpack(data: object) -> Record | None:
    """Return the record in one of our own JSON reports, SARIF reports or plans, or None for anything else."""
    if not isinstance(data, dict):
        return None
    if "format_version" in data and ("waves" in data or "merged_at" in data):
        check_version(data["format_version"], "plan")
        record = _read(data.get("record"))
        return msgspec.structs.replace(record, rulings=plan_rulings(data, record.rulings))
    if "schema_version" in data and "verdict" in data and ("ledger" in data or "record" in data):
        return _read(data.get("record"))
    runs = data.get("runs")
    if not isinstance(runs, list) or not any(_record_of(run) is not None for run in runs):
        return None
    # Another tool may have joined our report with others: its foreign runs are inputs like any other.
    records = [Record(runs=[run]) if (own := _record_of(run)) is None else _whole(run, own) for run in runs]
    if len(records) == 1:
        return records[0]
    return Record(
        runs=[run for record in records for run in record.runs],
        problems=tuple(problem for record in records for problem in record.problems),
        rulings=tuple(ruling for record in records for ruling in record.rulings),
    )


def check_version(version: object, what: str, newest: int = FORMAT_VERSION) -> None:
    """Refuse stored data that this release cannot read whole."""
    if not str(version).isdecimal() or int(str(version)) < 1:
        raise ReviewgateError(
            f"the {what} has format_version {version!r}, which is no version number",
            remedy="Restore the line as reviewgate wrote it.",
        )
    if int(str(version)) > newest:
        raise ReviewgateError(
            f"the {what} has format version {version}, newer than this reviewgate reads ({newest})",
            remedy="Upgrade reviewgate.",
        )


def _record_of(run: object) -> object:
    for key in ("properties", KEY, "record"):
        run = run.get(key) if isinstance(run, dict) else None
    return run


def _whole(run: Json, data: object) -> Record:
    """Return the record of our own run, unless a tool that joins logs added results to that run."""
    record = _read(data)
    known = {
        str(seen[0]) for own in record.sightings or () for seen in own if isinstance(seen, list) and seen
    }
    prints = (obj(each, "partialFingerprints").get(FINGERPRINT_KEY) for each in array(run.get("results")))
    if added := sum(str(each) not in known for each in prints):
        raise ReviewgateError(
            f"its `record` lacks {added} of its results, so it was edited or joined with another log",
            remedy="Pass the logs one by one: reviewgate joins them itself.",
        )
    return record


def _read(data: object) -> Record:
    remedy = "Use the file as reviewgate wrote it, or judge the original inputs again."
    if not isinstance(data, dict):
        raise ReviewgateError("its `record` is missing, so it was cut off or edited", remedy=remedy)
    check_version(data.get("format_version"), "record")
    try:
        record = msgspec.convert(data, Record)
    except msgspec.ValidationError as error:
        raise ReviewgateError(f"its `record` is damaged: {error}", remedy=remedy) from None
    # `sightings` comes last, so it also shows whether YAML, which has no closing bracket, was cut off.
    counts = [len(results) if isinstance(results := run.get("results"), list) else 0 for run in record.runs]
    if record.sightings is None or [len(each) for each in record.sightings] != counts:
        raise ReviewgateError("its `record` is not whole, so it was cut off or edited", remedy=remedy)
    pairs_only = tuple(each for each in record.rulings if each.is_on_pair)
    return msgspec.structs.replace(record, rulings=pairs_only)


ORIGIN_VERSION = 1


class FindingOrigin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    run: int = 0
    result: Json
    seals: dict[str, int]


class DropOrigin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    runs: list[Json]
    """With their results taken out."""
    seals: dict[str, int]
    rulings: tuple[Decision, ...] = ()
    """Those of a captured plan or report."""


def seal(fields: Json) -> dict[str, int]:
    """Return a checksum of each field, by which a later edit shows."""
    return {
        key: crc32(msgspec.json.encode(value))
        for key, value in fields.items()
        if value is not None and key not in ("origin", "findings")
    }


def edited(fields: Json, seals: dict[str, int]) -> set[str]:
    """Return the keys that were changed, added or removed since they were sealed."""
    now = seal(fields)
    return {key for key in now.keys() | seals.keys() if now.get(key) != seals.get(key)}
