"""Write the drops and plans that the store keeps."""

from collections.abc import Mapping, Sequence

import msgspec

from reviewgate.decoding.yaml import dump_yaml
from reviewgate.model.decision import Decision
from reviewgate.model.member import Json, Member, Source
from reviewgate.model.report import Entry, Finding, LedgerRow, Pair, Report
from reviewgate.model.scales import parse_severity
from reviewgate.sarif.access import extra_of, with_facts
from reviewgate.sarif.record import (
    FORMAT_VERSION,
    ORIGIN_VERSION,
    DropOrigin,
    FindingOrigin,
    Slot,
    record_for,
    seal,
)

_PROSE_KEYS = ("notes", "target_raw_output")


def finding_fields(entry: Entry, quote: str | None) -> Json:
    """Return a member as a drop's finding, at the place that was reviewed."""
    member = entry.member
    renamed = entry.place.exists and entry.place.renamed_from
    fields = {
        "id": member.own_id or entry.id,
        "kind": member.kind or "code_review",
        "severity": member.severity,
        "claim": member.claim,
        "file": member.path if renamed or entry.place.drift else entry.place.path,
        "section": member.section,
        "line_start": member.line_start,
        "line_end": member.line_end,
        "code_quote": quote,
        "suggested_fix": entry.advice,
        "rationale": None if entry.concealed else extra_of(member.raw).get("rationale"),
        "rule_id": member.rule_id,
        "category": member.stated_category,
        "type": member.type,
        "mitigation": member.mitigation,
    }
    return {key: value for key, value in fields.items() if value is not None}


def render_drop(
    slug: str,
    branch: str,
    stamps: Mapping[Source, Json],
    entries: Sequence[Entry],
    filled: Mapping[Member, Json],
    rulings: tuple[Decision, ...],
) -> str:
    """Write one drop. `stamps` has the facts that each source's run gains, and `filled` those of results."""
    source, stamp = next(iter(stamps.items()))
    extra = extra_of(source.run) if source.is_drop else {}
    head = {
        "source_skill": extra.get("source_skill") or source.tool,
        "source_slug": slug,
        "target_args": stamp["target"],
        "head_sha": stamp["commit"],
        "head_short": stamp["commit"] and stamp["commit"][:7],
        "branch": branch,
        "captured_at": stamp["captured_at"],
        "captured_by": "review-capture",
        "origin_version": ORIGIN_VERSION,
        **{key: extra.get(key) for key in _PROSE_KEYS},
    }
    if len(stamps) == 1 and source.score is not None:
        head["score"] = source.score
    if failures := [failure for each in stamps for failure in each.failures]:
        head["failures"] = failures
    numbers = {each: number for number, each in enumerate(stamps)}
    findings = [_finding(e, numbers[e.member.source], filled.get(e.member, {})) for e in entries]
    runs = [_envelope(each, facts) for each, facts in stamps.items()]
    origin = DropOrigin(runs=runs, seals=seal(head), rulings=rulings)
    # `origin` comes last, so that a drop which was cut off is known by its lack.
    return dump_yaml(head | {"findings": findings, "origin": msgspec.json.encode(origin).decode()})


def _finding(entry: Entry, run: int, filled: Json) -> Json:
    member, result = entry.member, entry.member.raw
    if filled:
        word = member.severity_word
        own = {"severity": word} if word and parse_severity(word) == member.severity else {}
        result = with_facts(result, own | filled)
    fields = finding_fields(entry, None if entry.concealed else filled.get("quote") or member.quote)
    origin = FindingOrigin(run=run, result=result, seals=seal(fields))
    return fields | {"origin": msgspec.json.encode(origin).decode()}


def _envelope(source: Source, stamp: Json) -> Json:
    # Without an `input`, the run takes the drop's name when it is read, so messages point at the drop.
    run = with_facts(source.run, stamp | {"input": None, "captured_from": source.input})
    return run | {"results": []} if isinstance(run.get("results"), list) else run


_PREFACE = (
    "# Written by `reviewgate merge`. Edit only the `resolution:` fields:\n"
    "# a side's id, both, neither, or free text, which keeps both.\n"
    "# A rejected side that is critical or high loses only its fix, and still counts.\n"
)
_TOTALS = ("total_raw_findings", "verified", "stale", "unanchored", "after_dedup", "conflicts", "waves")


def render_plan(
    report: Report, head: Json, facts: Mapping[Source, Json], drops: Mapping[str, str], record: Report
) -> str:
    """Write a plan. `head` has the keys from `sequence` on, `facts` each run's gains, `drops` their text.

    `record` is the part of the report that later runs read.
    """
    finding_of = {entry: finding for finding in report.findings for entry in finding.entries}
    slots = {pair: _slot(pair, report, finding_of) for pair in (*report.conflicts, *report.overlaps)}
    plan = {
        "format_version": FORMAT_VERSION,
        **head,
        "sources": [_source(source, own) for source, own in _rows(report).items()],
        "summary": {key: getattr(report.summary, key) for key in _TOTALS}
        | {"verdict": report.verdict, "complete": report.complete},
        "stale_findings": [_stale(row) for row in report.ledger if row.disposition == "stale"],
        "conflicts": [_pair(pair, slots[pair]) for pair in report.conflicts],
        "overlaps": [_pair(pair, slots[pair]) for pair in report.overlaps],
        "waves": _waves(report.findings),
        "slots": {pair.id: msgspec.to_builtins(slot) for pair, slot in slots.items()},
        "drops": [{"name": name, "content": text} for name, text in drops.items()],
        "record": _record(record, facts),
    }
    return _PREFACE + dump_yaml(plan)


def _rows(report: Report) -> dict[Source, list[LedgerRow]]:
    rows: dict[Source, list[LedgerRow]] = {source: [] for source in report.sources}
    for row in report.ledger:
        rows[row.entry.member.source].append(row)
    return rows


def _source(source: Source, rows: Sequence[LedgerRow]) -> Json:
    statuses = [row.entry.place.status for row in rows]
    return {
        "source_slug": source.slug,
        "head_sha": source.commit,
        "target_args": source.target,
        "captured_at": source.captured_at,
        "findings_total": len(rows),
        "findings_verified": statuses.count("verified"),
        "findings_stale": statuses.count("stale"),
    }


def _fields(entry: Entry) -> Json:
    if entry.concealed:
        return finding_fields(entry, None)
    fields = finding_fields(entry, entry.member.quote or entry.place.code)
    extra = extra_of(entry.member.raw) if entry.member.source.is_drop else {}
    return fields | {key: value for key, value in extra.items() if key not in fields}


def _stale(row: LedgerRow) -> Json:
    entry, member = row.entry, row.entry.member
    original = _fields(entry) | {"severity": member.severity_word or member.severity}
    return {"id": entry.id, "source_slug": member.source.slug, "reason": row.reason, "original": original}


def _pair(pair: Pair, slot: Slot) -> Json:
    return {
        "region": pair.region,
        "finding_a": pair.a.id,
        "finding_b": pair.b.id,
        "nature": pair.nature,
        "summary": pair.summary,
        "resolution": slot.written,
        "id": pair.id,
        "fix_a": pair.a.advice,
        "fix_b": pair.b.advice,
    } | ({"reason": pair.resolution.reason} if pair.resolution else {})


def _slot(pair: Pair, report: Report, finding_of: Mapping[Entry, Finding]) -> Slot:
    ours, theirs = finding_of.get(pair.a), finding_of.get(pair.b)
    ruling = _ruling_shown(pair, report.rulings)
    written = pair.resolution.keep if pair.resolution else None
    return Slot(
        written=ruling.reason if ruling and written == "both" else written,
        sides=(
            pair.a.mark(report.commit).as_side((ours or pair.a).severity),
            pair.b.mark(report.commit).as_side((theirs or pair.b).severity),
        ),
        fix_only=ours is not None and ours is theirs,
        ruling=ruling.id if ruling else None,
    )


def _ruling_shown(pair: Pair, rulings: Sequence[Decision]) -> Decision | None:
    """Return the plan's ruling that settled this pair, which an edit of its `resolution:` replaces."""
    if not (shown := pair.resolution):
        return None
    sides = {pair.a.fingerprint, pair.b.fingerprint}
    return max(
        (r for r in rulings if r.action == "resolve" and (r.who, r.reason) == (shown.by, shown.reason)),
        key=lambda ruling: sum(ref.fingerprint in sides for ref in ruling.members),
        default=None,
    )


def _waves(findings: Sequence[Finding]) -> list[Json]:
    waves: dict[int, list[Json]] = {}
    for finding in sorted(findings, key=lambda each: (each.place.path or "", each.place.line_start or 0)):
        place = finding.place
        now = {
            "id": finding.id,
            "severity": finding.severity,
            "file": place.path,
            "line_start": place.line_start,
            "line_end": place.line_end,
            "suggested_fix": "\n".join(finding.suggested_fix) or None,
            "suggested_fixes": finding.suggested_fix,
            "status": place.status,
            "priority": finding.priority,
            "sources": finding.sources,
            "merged_from": finding.merged_from,
            "drift_lines": place.drift,
        }
        waves.setdefault(finding.wave, []).append(_fields(finding.survivor) | now)
    return [{"wave": wave, "findings": waves[wave]} for wave in sorted(waves)]


def _record(report: Report, facts: Mapping[Source, Json]) -> Json:
    record: Json = msgspec.to_builtins(record_for(report))
    for number, (source, own) in enumerate(_rows(report).items()):
        run = record["runs"][number] = with_facts(record["runs"][number], facts[source])
        if own and facts[source]["carried"] == "always":
            # A report withholds quotes beside a secret. The archive needs them to verify again.
            run["results"] = [row.entry.member.raw for row in own]
    return record
