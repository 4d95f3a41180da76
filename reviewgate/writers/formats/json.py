"""Write the whole report for programs, with the record that lets it be read back."""

from collections.abc import Iterator

from msgspec.structs import asdict

from reviewgate.model.member import Json
from reviewgate.model.report import Entry, Finding, Fix, LedgerRow, Pair, Report, SourceSummary
from reviewgate.sarif.record import pack
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import stream, wording

SCHEMA_VERSION = 1


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    yield from stream.document(
        {
            "schema_version": SCHEMA_VERSION,
            "verdict": report.verdict,
            "why": report.why,
            "caveats": wording.caveats(report),
            "complete": report.complete,
            "blocked": report.blocked,
            "blockers": report.blockers,
            "exit_status": report.exit_status,
            "risk_level": report.risk_level,
            "aggregate_score": report.aggregate_score,
            "scores": dict(report.scores),
            "against": report.against,
            "commit": report.commit,
            "conditions": [asdict(condition) for condition in report.conditions],
            # Their commands name this run's inputs, and the same findings must give the same JSON.
            "steps": [step.text.removesuffix(":") for step in report.steps],
            "summary": asdict(report.summary),
            "sources": stream.array(map(_source, report.scorecards)),
            "findings": stream.array(map(finding_data, report.findings)),
            "conflicts": stream.array(map(pair_data, report.conflicts)),
            "overlaps": stream.array(map(pair_data, report.overlaps)),
            "unconfirmed": stream.array(map(_member, report.unconfirmed)),
            "doubts": report.doubts,
            "ledger": stream.array(map(row_data, report.ledger)),
            "problems": stream.array({"input": p.input, "message": p.message} for p in report.problems),
            "new_decisions": [
                {
                    "id": decision.id,
                    "action": decision.action,
                    "who": decision.who,
                    "when": decision.when,
                    "reason": decision.reason,
                    "members": [mark.id for mark in decision.members],
                }
                for decision in report.new_decisions
            ],
            "notes": report.notes,
            **({} if report.fixes is None else _fixes(report.fixes, report.diff)),
            "record": map(stream.defuse, pack(report)),
        }
    )
    yield b"\n"


def _fixes(fixes: tuple[Fix, ...], diff: bytes) -> Json:
    rows = (
        {
            "id": fix.finding.id,
            "status": fix.status,
            "reason": fix.reason,
            "file": fix.finding.place.path,
            "line_start": fix.finding.place.line_start,
            "files_changed": fix.files,
            "by_agent": fix.by_agent,
        }
        for fix in fixes
    )
    return {"fixes": stream.array(rows), "diff": diff.decode("utf-8", "replace") or None}


def _source(card: SourceSummary) -> Json:
    return {
        "source_slug": card.slug,
        "head_sha": card.commit,
        "score": card.score,
        "weight": card.weight,
        "findings_total": card.total,
        "findings_verified": card.verified,
        "findings_stale": card.stale,
        "findings_never_there": card.never_there,
        "findings_confirmed": card.confirmed,
        "findings_unique": card.unique,
        "advisory": card.advisory,
        "roots": card.roots,
    }


def finding_data(finding: Finding) -> Json:
    entries = finding.entries
    entry = entries[0]
    place, member = entry.place, entry.member
    alone = len(entries) == 1
    return {
        "id": entry.id,
        "fingerprint": entry.fingerprint,
        "status": place.status,
        "content_checked": place.content_checked,
        "status_reason": place.reason,
        "file": place.path,
        "section": member.section,
        "line_start": place.line_start,
        "line_end": place.line_end,
        "drift_lines": place.drift,
        "severity": entry.severity,
        "original_severity": member.severity_word,
        "calibration": entry.calibration,
        "priority": finding.priority,
        "category": finding.category,
        "claim": member.claim,
        "rule_id": finding.rule_id,
        "related_rule_ids": finding.related_rule_ids,
        "suggested_fix": wording.fixes(finding),
        "mitigation": finding.mitigation,
        "reviewer_mitigation": wording.own_mitigation(finding),
        "advisory": finding.advisory,
        "sources": finding.sources,
        "merged_from": (entry.id,) if alone else finding.merged_from,
        "also_reported": () if alone else [_member(other) for other in entries[1:]],
        "related_to": finding.related_to,
        "wave": finding.wave,
    }


def _member(entry: Entry) -> Json:
    return {
        "id": entry.id,
        "source": entry.member.source.slug,
        "file": entry.place.path,
        "line_start": entry.place.line_start,
        "severity": entry.severity,
        "rule_id": entry.member.rule_id,
        "claim": entry.member.claim,
        "fix": wording.advice(entry),
    }


def pair_data(pair: Pair) -> Json:
    """Return a conflict or an overlap."""
    return {
        "id": pair.id,
        "region": pair.region,
        "finding_a": pair.a.id,
        "finding_b": pair.b.id,
        "fix_a": wording.advice(pair.a),
        "fix_b": wording.advice(pair.b),
        "nature": pair.nature,
        "summary": pair.summary,
        "resolution": asdict(pair.resolution) if pair.resolution else None,
        "advisory": pair.advisory,
        "more": pair.more,
    }


def row_data(row: LedgerRow) -> Json:
    entry = row.entry
    return {
        "id": entry.id,
        "source": entry.member.source.slug,
        "disposition": row.disposition,
        "into": row.into,
        "reason": row.reason,
        "evidence": row.evidence and row.evidence.name,
        "file": entry.place.path,
        "line_start": entry.place.line_start,
        "severity": entry.severity,
        "claim": entry.member.claim,
    }
