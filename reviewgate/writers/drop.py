"""Reviews as a drop: readable fields, and beside them the SARIF that they stand for."""

from collections.abc import Mapping, Sequence

import msgspec

from reviewgate.decoding.yaml import dump_yaml
from reviewgate.model.decision import Decision
from reviewgate.model.member import Json, Member, Source
from reviewgate.model.report import Entry
from reviewgate.model.scales import parse_severity
from reviewgate.sarif.access import extra_of, facts_of, obj
from reviewgate.sarif.build import KEY
from reviewgate.sarif.origin import ORIGIN_VERSION, DropOrigin, FindingOrigin, seal

_PROSE_KEYS = ("notes", "target_raw_output")


def finding_fields(entry: Entry, quote: str | None) -> Json:
    """A member as a drop's finding, at the place that was reviewed."""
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
    """One drop. `stamps` has the facts that each source's run gains, and `filled` those of results."""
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


def with_facts(owner: Json, facts: Json) -> Json:
    """A copy of a run or a result with these facts. None removes one."""
    kept = {key: value for key, value in (facts_of(owner) | facts).items() if value is not None}
    return {**owner, "properties": {**obj(owner, "properties"), KEY: kept}}
