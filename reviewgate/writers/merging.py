"""A run of `merge`, as lines of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from reviewgate.model.report import Report
from reviewgate.writers import wording


def merge_lines(
    report: Report, plan: str, removed: Sequence[str], left: Sequence[str], passing: Sequence[str]
) -> Iterator[str]:
    """`left` says why each drop stays, and `passing` names the inputs that the next merge will not carry."""
    sources = Counter({source.slug: 0 for source in report.sources})
    sources.update(row.entry.member.source.slug for row in report.ledger)
    waves = Counter(finding.wave for finding in report.findings)
    yield f"Plan: {plan}"
    yield f"Sources: {_list(f'{slug} ({count:,})' for slug, count in sources.items())}"
    yield f"Merges: {_list(' + '.join(f.merged_from) for f in report.findings if len(f.entries) > 1)}"
    yield f"Conflicts: {_list(f'{p.id} at {p.region}' + ' (unresolved)' * p.open for p in report.conflicts)}"
    yield f"Waves: {_list(f'wave {wave} has {waves[wave]:,}' for wave in sorted(waves))}"
    yield f"Drops removed: {len(removed):,}"
    yield from (f"Kept: {why}." for why in left)
    if passing:
        yield f"Not carried into the next merge: {_list(passing)}. To keep one, capture it."
    yield f"Next: {_next_step(report)}"


def _list(items: Iterable[str]) -> str:
    return wording.listing(items, last=", and ") or "none"


def _next_step(report: Report) -> str:
    if report.exit_status == 2:
        return "mend or remove the inputs that are listed as problems, and merge again."
    if step := next((each for each in report.steps if each.command[1:2] == ("resolve",)), None):
        return f"fill in `resolution:` in the plan, or run: {wording.command(step)}"
    if report.blocked:
        return "fix the findings wave by wave, commit, and run `reviewgate check`."
    return "push, or fix the findings wave by wave first." if report.findings else "push."
