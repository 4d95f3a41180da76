"""Explain the verdict: the reason, the cautions, and the shortest way to a better one."""

from collections.abc import Iterator, Sequence

from reviewgate.engine.context import JudgeContext
from reviewgate.engine.exclusion import outdated
from reviewgate.engine.gate import GateInput
from reviewgate.model.errors import capitalised
from reviewgate.model.evidence import OutsideChange
from reviewgate.model.member import Source
from reviewgate.model.report import Condition, Entry, Finding, LedgerRow, Pair, Step
from reviewgate.model.scales import SEVERITIES, Verdict, blocked_by
from reviewgate.model.snapshot import Snapshot
from reviewgate.sarif.access import extra_of, facts_of

_NAMED = 5
"""The most findings or pairs that get a step of their own, for each condition."""


def _unmet(verdict: Verdict, conditions: Sequence[Condition]) -> list[Condition]:
    aim = "CONDITIONAL" if verdict == "FAIL" else "PASS"
    return [condition for condition in conditions if condition.verdict == aim and not condition.met]


def _count(number: float, plural: str) -> str:
    if number == 1:
        for noun in ("findings", "conflicts", "problems", "overlaps"):
            plural = plural.replace(noun, noun[:-1])
    return f"{int(number):,} {plural}"


def why(verdict: Verdict, conditions: Sequence[Condition], evidence: GateInput) -> str:
    parts = []
    unmet = _unmet(verdict, conditions)
    for each in unmet:
        if each.bound == "at least":
            parts.append(f"the {each.label} is {each.actual:g} (needs {each.limit:g})")
        else:
            parts.append(
                _count(each.actual or 0, each.label) + (f" (limit {each.limit:g})" if each.limit else "")
            )
    waiting = sum(pair.open for pair in evidence.conflicts)
    if waiting and not any(each.name == "max_unresolved_conflicts" for each in unmet):
        parts.append(_count(waiting, "unresolved conflicts"))
    if verdict == "PASS":
        count = len(evidence.findings)
        return f"{_count(count, 'findings')}, within the limits." if count else "No findings that count."
    return capitalised(", ".join(parts)) + "."


def steps(
    verdict: Verdict,
    conditions: Sequence[Condition],
    evidence: GateInput,
    blockers: Sequence[str],
    arguments: tuple[str, ...],
) -> tuple[Step, ...]:
    found: list[Step] = []
    named: set[str] = set()
    aim = "CONDITIONAL" if verdict == "FAIL" else "PASS"
    if evidence.problems:
        found.append(
            Step(
                "Mend the inputs that are listed as problems, or accept the gap with --allow-partial.",
                kind="inputs",
            )
        )
    for condition in _unmet(verdict, conditions):
        if condition.name == "min_aggregate":
            found.append(
                Step(
                    f"Raise the aggregate score to {condition.limit:g} for {aim}, and review again.",
                    kind="score",
                )
            )
        elif condition.name == "min_perspective":
            low = ", ".join(slug for slug, score in evidence.scores.items() if score < condition.limit)
            found.append(
                Step(
                    f"Raise the score of {low} to {condition.limit:g} for {aim}, and review again.",
                    kind="score",
                )
            )
        elif condition.name not in ("max_problems", "max_unresolved_conflicts"):
            found += _finding_steps(condition, evidence.findings, arguments, named, blockers)
    grades = {each for each in SEVERITIES if blocked_by(each, blockers)}
    barred = [f for f in evidence.findings if f.severity in grades and not f.advisory] if grades else []
    if len(barred) > _NAMED:
        found.append(
            Step(f"Clear all {len(barred):,} findings whose severity `fail_on` blocks.", kind="finding")
        )
    clearing = [_finding_step(each, arguments, bare=False) for each in barred[:_NAMED]]
    found += [step for step in clearing if step not in found]
    found += _pair_steps("conflict", evidence.conflicts, arguments)
    if "overlaps" in blockers:
        found += _pair_steps("overlap", evidence.overlaps, arguments)
    return tuple(found)


def _finding_steps(
    condition: Condition,
    findings: Sequence[Finding],
    arguments: tuple[str, ...],
    named: set[str],
    blockers: Sequence[str],
) -> Iterator[Step]:
    category, _, name = condition.name.rpartition(".")
    severity, bare = name.rpartition("_")[2], "unmitigated" in name
    culprits = [
        finding
        for finding in findings
        if finding.entries[0].severity == severity
        and category in ("", finding.category)
        and not finding.advisory
        and not (bare and finding.mitigation)
    ]
    excess = len(culprits) - int(condition.limit)
    if condition.limit or excess > _NAMED:
        yield Step(
            f"Clear {excess:,} of the {len(culprits):,} {condition.label} for {condition.verdict}.",
            kind="finding",
        )
    for finding in culprits[: min(excess, _NAMED)]:
        if finding.id not in named:
            named.add(finding.id)
            # A mitigation is of no use where the severity itself blocks.
            yield _finding_step(finding, arguments, bare=bare and not blocked_by(finding.severity, blockers))


def _finding_step(finding: Finding, arguments: tuple[str, ...], *, bare: bool) -> Step:
    place, what = finding.place, finding.id
    if place.path:
        what += f" at {place.path}" + (f":{place.line_start}" if place.line_start else "")
    can_be_typed = finding.id.isprintable() and not finding.id.startswith("-")
    word = finding.id if can_be_typed else finding.fingerprint
    has_thread = any("thread_id" in extra_of(entry.member.raw) for entry in finding.entries)
    if place.unrepeated:
        text = f"A later review is silent on {what}, which is no proof. Fix it, or say how it was fixed:"
        return Step(text, _command("fixed", word, arguments))
    if place.edited:
        how = "by resolving its thread" if has_thread else f"with a new review {_by_whom(finding)}"
        text = f"The code of {what} changed. Confirm the fix {how}, or say how it was fixed:"
        return Step(text, _command("fixed", word, arguments), "finding")
    verb, case = ("mitigate", "can wait") if bare else ("dismiss", "is wrong or accepted")
    then = "resolve its thread" if has_thread else "review again"
    text = f"Fix {what}, then {then}.{' If it is wrong, `dismiss` it.' * bare} Only if it {case}, say why:"
    return Step(text, _command(verb, word, arguments), "finding")


def _by_whom(finding: Finding) -> str:
    """Only the reviewer that raised a finding can replace it, and only on the same target."""
    sources = (entry.member.source for entry in finding.entries)
    names = {each.slug + (f' (target "{each.target}")' if each.target else "") for each in sources}
    return "by " + " and by ".join(sorted(names))


def _pair_steps(kind: str, pairs: Sequence[Pair], arguments: tuple[str, ...]) -> Iterator[Step]:
    waiting = [pair for pair in pairs if pair.open]
    for pair in waiting[:_NAMED]:
        text = f"Settle the {kind} at {pair.region}: keep {pair.a.id}, {pair.b.id}, both or neither:"
        yield Step(text, _command("resolve", pair.id, (*arguments, "--keep", "CHOICE")), "pair")
    if len(waiting) > _NAMED:
        yield Step(
            f"Settle the other {_count(len(waiting) - _NAMED, kind + 's')}; `resolve` alone asks for each.",
            kind="pair",
        )


def _command(verb: str, name: str, arguments: tuple[str, ...]) -> tuple[str, ...]:
    return ("reviewgate", verb, name, *arguments, "--reason", "WHY")


_IDS_IN_CAUTION = 10


def cautions(
    entries: Sequence[Entry], rows: Sequence[LedgerRow], context: JudgeContext, snapshot: Snapshot
) -> Iterator[str]:
    """Say why findings may have left the count by mistake. `rows` are those of the excluded members."""
    stale = [row.entry for row in rows if row.disposition == "stale"]
    invented = [e.id for e in stale if e.place.never_there and e.severity in ("critical", "high")]
    if invented:
        names = ", ".join(invented[:_IDS_IN_CAUTION]) + (
            " and more" if len(invented) > _IDS_IN_CAUTION else ""
        )
        yield f"Serious findings are not counted, as their code was never there: {names}. Misquoted?"
    if stale and not any(entry.place.exists for entry in entries):
        yield f"No file that the findings name is in {snapshot.label}. Check the folder and the branch."
    old = [r for r in rows if isinstance(r.evidence, OutsideChange) and not r.entry.member.source.compared]
    if context.changes is not None and not context.changes and old:
        yield "No file was added or edited since the base, so findings are pre-existing. Check the base."
    for name in sorted({entry.member.source.input for entry in outdated(entries, snapshot, context)}):
        yield f"{name} is older than the code, so its findings in files changed since count. Write it again."


def unexplained_rejections(
    sources: Sequence[Source], entries: Sequence[Entry], findings: Sequence[Finding]
) -> Iterator[str]:
    """Name each review that rejects the change for findings too mild to block, while one of them counts."""
    rejecting = {source: said for source in sources if (said := facts_of(source.run).get("rejection"))}
    if not rejecting:
        return
    counted = {entry.member.source for each in findings if not each.advisory for entry in each.entries}
    counted -= {entry.member.source for entry in entries if entry.severity in ("critical", "high")}
    for slug, said in sorted({(s.slug, str(rejecting[s])) for s in counted & rejecting.keys()}):
        yield f"{slug} rejects the change (`{said}`), though none of its findings is high. Read its summary."
