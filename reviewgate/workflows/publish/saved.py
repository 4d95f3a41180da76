"""Read a saved report for publishing, with the members behind each of its findings."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from reviewgate.decoding.files import read_limited
from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Entry
from reviewgate.project.load import recorded_entries
from reviewgate.sarif.record import unpack
from reviewgate.writers.views.summary_comment import Saved, SavedFinding

_REMEDY = "Pass the reviewgate.json that --out writes."


class Subject(Struct, frozen=True, eq=False):
    """One counted finding."""

    position: int
    finding: SavedFinding
    entries: tuple[Entry, ...]
    """Its members, the survivor first, at their places in the report's commit."""


def read_text(path: Path) -> str:
    return decode_text(read_limited(path, Limits()), str(path))


def parse_saved(text: str, name: str) -> Saved | str:
    """Read a JSON report, or return a Markdown report as it stands."""
    if re.match(r"## (\S+ )?reviewgate: ", text):
        return text
    try:
        return msgspec.json.decode(text, type=Saved)
    except msgspec.DecodeError as error:
        raise ReviewgateError(
            f"it is no report of reviewgate's: {error}", remedy=_REMEDY, where=name
        ) from None


def subjects_of(report: Saved, text: str, name: str) -> list[Subject]:
    """Find each finding's members in the record, which alone holds their code and their literal fixes."""
    try:
        record = unpack(msgspec.json.decode(text))
        if not (record and record.sightings is not None):
            raise ReviewgateError("its `record` is missing", remedy=_REMEDY)
        entries = recorded_entries(record)
    except msgspec.ValidationError as error:
        raise ReviewgateError(f"its `record` is damaged: {error}", remedy=_REMEDY, where=name) from None
    except ReviewgateError as error:
        raise ReviewgateError(error.cause, remedy=error.remedy, where=name) from None
    known: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        member = entry.member
        known.setdefault((entry.place.path, entry.place.line_start, member.claim), []).append(entry)

    def members(finding: SavedFinding) -> tuple[Entry, ...]:
        alike = known.get((finding.file, finding.line_start, finding.claim), ())
        found = [entry for entry in alike if entry.fingerprint == finding.fingerprint][:1]
        for other in finding.also_reported:
            alike = known.get((other.file, other.line_start, other.claim), ())
            found += [entry for entry in alike if entry.member.source.slug == other.source][:1]
        return tuple(dict.fromkeys(found))

    return [Subject(n, finding, members(finding)) for n, finding in enumerate(report.findings)]
