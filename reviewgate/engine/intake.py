"""Count once what was read twice, and list what keeps the run from being complete."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import msgspec

from reviewgate.model.member import Member, Problem, Reviews, Source


def _identity(source: Source) -> tuple[str, ...]:
    facts = (source.commit, source.captured_at, source.target, source.score, source.failures)
    # Two packages may well have the same finding at the same relative path.
    folders = sorted(set(filter(None, source.folders)))
    return (source.slug, source.format, source.tool, *(str(fact or "") for fact in facts), *folders)


def _content(member: Member) -> Hashable:
    if member.malformed:
        return msgspec.json.encode(member.raw, order="sorted")
    place = (member.path, member.section, member.line_start, member.line_end)
    columns = (member.column_start, member.column_end)
    weight = (member.severity, member.security_severity, member.stated_category, member.confidence)
    said = (member.own_id, member.rule_id, member.claim, member.fix, member.suppressed, member.mitigation)
    return (place, columns, weight, said, member.commit)


def distinct(reviews: Reviews) -> tuple[list[Source], list[Member]]:
    """Return the sources in a canonical order, and their members.

    A report may be read beside the inputs that it was made from, so a member that another run of the same
    source already holds is the same member. Repeats within one run are separate members.
    """
    members_of: dict[Source, list[Member]] = {source: [] for source in reviews.sources}
    for member in reviews.members:
        members_of[member.source].append(member)
    alike: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    for source in members_of:
        alike[_identity(source)].append(source)

    sources, members = [], []
    for _, runs in sorted(alike.items()):
        runs.sort(key=lambda run: (-len(members_of[run]), run.input))
        seen: set[Hashable] = set()
        for run in runs:
            new = members_of[run] if len(runs) == 1 else _unseen(members_of[run], seen)
            if new or run is runs[0]:
                sources.append(run)
                members += new
    return sources, members


def _unseen(members: list[Member], seen: set[Hashable]) -> list[Member]:
    counts: Counter[Hashable] = Counter()
    new = []
    for member in members:
        content = _content(member)
        counts[content] += 1
        if (key := (content, counts[content])) not in seen:
            seen.add(key)
            new.append(member)
    return new


def problems(
    unread: Sequence[Problem], sources: Sequence[Source], members: Sequence[Member], required: Sequence[str]
) -> tuple[Problem, ...]:
    """List every reason why the run is incomplete."""
    found = set(unread)
    found.update(Problem(source.input, failure) for source in sources for failure in source.failures)
    found.update(Problem(member.source.input, member.malformed) for member in members if member.malformed)
    found.update(
        Problem(name, f"The required source did not report. Run it, or name its input as {name}=FILE.")
        for name in unreported(sources, required)
    )
    return tuple(sorted(found))


def unreported(sources: Sequence[Source], required: Sequence[str]) -> list[str]:
    """List the required names that no source goes by."""
    reported = {name.lower() for source in sources for name in (source.slug, source.tool)}
    return [name for name in required if name.lower() not in reported]
