"""Put members in a canonical order, and give each its id, fingerprint, category and severity."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import accumulate
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from reviewgate.engine.context import MatchCache
from reviewgate.matching.grades import grade
from reviewgate.matching.rules import Rule, prose_rule
from reviewgate.model.config import Override, Policy
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK, Category, Severity
from reviewgate.sarif.access import facts_of

_BANDS: tuple[tuple[float, Severity], ...] = ((9.0, "critical"), (7.0, "high"), (4.0, "medium"), (0.1, "low"))


def calibrate(
    member: Member, rule: Rule, path: str | None, overrides: tuple[Override, ...]
) -> tuple[Severity, Category, str | None]:
    """Return the severity, the category, and what was changed and why."""
    severity, category = None, None
    for override in overrides:
        if _applies(override, member, path):
            severity, category = override.severity or severity, override.category or category
    by_linter = not member.prose and member.kind is None
    return _calibrated(
        (member.source.tool, member.rule_id, member.claim) if by_linter else None,
        member.severity,
        member.security_severity,
        member.stated_category,
        rule.category,
        member.hinted_category or ("security" if member.cwes else None),
        severity,
        category,
    )


@lru_cache(maxsize=4096)
def _calibrated(
    message: tuple[str, str | None, str] | None,
    given: Severity,
    score: float | None,
    stated: Category | None,
    of_rule: Category | None,
    hinted: Category | None,
    set_severity: Severity | None,
    set_category: Category | None,
) -> tuple[Severity, Category, str | None]:
    """`message` is a linter's name, rule and words. The last two values come from the config."""
    severity, why, category = given, None, stated or of_rule or hinted
    graded = message and grade(*message, given, score, of_rule or category)
    if graded:
        severity, why, category = graded.severity, graded.why, stated or graded.category or category
    if score and not (graded and graded.replaces_score):
        severity = next((band for floor, band in _BANDS if score >= floor), severity)
        why, category = f"security-severity {score:g}", category or "security"
    category = set_category or category or "other"
    if set_severity:
        severity, why = set_severity, "set by the config"
    elif category == "style" and SEVERITY_RANK[severity] < SEVERITY_RANK["medium"]:
        severity, why = "medium", "style is at most medium"
    return severity, category, None if severity == given else f"{given} to {severity}: {why}"


def _applies(override: Override, member: Member, path: str | None) -> bool:
    if override.source and not _is_called(override.source, member.source.slug, member.source.run):
        return False
    if override.rule and not _is_called(override.rule, member.rule_id, member.raw):
        return False
    return not override.path or (path is not None and _path_matches(path, override.path))


def _is_called(pattern: str, name: str | None, owner: object) -> bool:
    """Whether the pattern fits the name of a source or a rule, or the name that it had in the input."""
    pattern = pattern.lower()
    if name and fnmatchcase(name.lower(), pattern):
        return True
    alias = facts_of(owner).get("alias")
    return isinstance(alias, str) and fnmatchcase(alias.lower(), pattern)


@lru_cache(maxsize=4096)
def _path_matches(path: str, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    patterns = (pattern, f"{pattern}/*", pattern.replace("**/", ""))
    return any(fnmatchcase(path, each) for each in patterns)


_CONTEXT = 3
"""Tools quote up to this many lines around a result."""


def concealed(placed: Sequence[tuple[Member, Placement]]) -> set[Member]:
    """Select the members at or beside a secret, from those of one file in order of line."""
    secrets = {member: place for member, place in placed if member.secret}
    hidden = set(secrets)
    spans = [(place.line_start, place.line_end or 0) for place in secrets.values() if place.line_start]
    if not spans:
        return hidden
    reach = list(accumulate((end for _, end in spans), max))
    for member, place in placed:
        if place.line_start and place.line_end:
            margin = 0 if member.prose else _CONTEXT
            first = bisect_left(reach, place.line_start - margin)
            if first < len(spans) and spans[first][0] <= place.line_end + margin:
                hidden.add(member)
    return hidden


_RECIPE = b"reviewgate/v1"
"""Decisions and baselines store fingerprints, so a change to what is hashed needs a new version here."""

Placed = tuple[Member, Placement, Rule]


def digest(text: str, size: int = 16) -> str:
    hasher = _hasher(size).copy()
    hasher.update(text.encode("utf-8", "replace"))
    return hasher.hexdigest()


@cache
def _hasher(size: int) -> blake2b:
    return blake2b(digest_size=size, person=_RECIPE)


def identify(
    members: Sequence[Member], places: Sequence[Placement], policy: Policy, matches: MatchCache
) -> list[Entry]:
    """Make one entry for each member, in order of file and line whatever the order of the inputs."""
    by_path: dict[str, list[Placed]] = defaultdict(list)
    with_secrets = set()
    for member, place in zip(members, places, strict=True):
        rule = matches.rule(member)
        if rule.whole_file or 1 == member.column_end == member.line_end == member.column_start:
            # Tools pin what concerns the whole file to its start, whatever code stands there.
            place = replace(place, whole_file=True, code=None, occurrence=0, copies=1, around=None)
        by_path[place.path or ""].append((member, place, rule))
        if member.secret:
            with_secrets.add(place.path or "")
    advisory = {name.lower() for name in policy.advisory}
    names = _Names(members)
    entries = []
    for path in sorted(by_path):
        placed = sorted(by_path.pop(path), key=_order)
        hidden = concealed([each[:2] for each in placed]) if path in with_secrets else ()
        counts: dict[object, int] = {}
        for member, place, rule in placed:
            fingerprint = _fingerprint(path, member, place, rule, counts)
            severity, category, note = calibrate(member, rule, place.path, policy.overrides)
            conceal = member in hidden
            entries.append(
                Entry(
                    id=names.take(member, fingerprint),
                    fingerprint=fingerprint,
                    member=member,
                    place=replace(place, code=None, around=None) if conceal else place,
                    severity=severity,
                    category=category,
                    calibration=note,
                    advisory=member.source.slug.lower() in advisory,
                    concealed=conceal,
                )
            )
    return entries


def _order(placed: Placed) -> tuple[Any, ...]:
    member, place, _ = placed
    source = member.source
    return (
        place.line_start or 0,
        member.column_start or 0,
        source.slug,
        member.rule_id or "",
        member.claim,
        place.line_end or 0,
        member.column_end or 0,
        _TieBreak(member),
    )


class _TieBreak(Struct, eq=False, gc=False):
    """Orders members that look alike by all that they hold, which is too slow to work out for every one."""

    member: Member
    known: tuple[bool, str, str, bytes] | None = None

    @property
    def key(self) -> tuple[bool, str, str, bytes]:
        if self.known is None:
            member = self.member
            raw = json.encode(member.raw, order="sorted")
            self.known = (bool(member.suppressed), member.source.captured_at or "", member.commit or "", raw)
        return self.known

    def __lt__(self, other: "_TieBreak") -> bool:
        return self.key < other.key


def _fingerprint(path: str, member: Member, place: Placement, rule: Rule, counts: dict[object, int]) -> str:
    """Hash path, code, rule or claim, and occurrence: first of the code, then of the finding on that code."""
    code = "".join((place.code or member.quote or "").split())
    what = member.rule_id or ""
    if member.prose or not code or not rule.specific:
        what += "\0" + " ".join(member.claim.lower().split())
    text = f"{path}\0{member.section or ''}\0{code}\0{what}\0{place.occurrence}"
    key = (text, member.source.slug, member.source.captured_at)
    counts[key] = count = counts.get(key, 0) + 1
    return digest(f"{text}\0{count}")


def id_as_reviewed(entry: Entry) -> str:
    """Return the id that a finding in prose had before its code was edited or moved."""
    member, place = entry.member, entry.place
    path = place.moved_from or place.renamed_from or place.path or ""
    then = replace(place, code=None)
    return f"{member.source.slug}-{_fingerprint(path, member, then, prose_rule(member.cwes), {})[:8]}"


class _Names:
    """Hands out unique ids: the reviewer's own where possible."""

    def __init__(self, members: Sequence[Member]) -> None:
        named = [member for member in members if member.own_id]
        self._own = Counter(member.own_id or "" for member in named)
        self._used: dict[str, int] = {name: 1 for name, count in self._own.items() if count == 1}
        self._per_source = Counter((member.source.slug, member.own_id) for member in named)

    def take(self, member: Member, fingerprint: str) -> str:
        own, slug = member.own_id, member.source.slug
        if own and self._own[own] == 1:
            return own
        if not own:
            name = f"{slug}-{fingerprint[:8]}"
        elif self._per_source[slug, own] == 1:
            name = f"{slug}:{own}"
        else:
            name = f"{own}-{fingerprint[:6]}"
        unique = name
        while unique in self._used:
            self._used[name] += 1
            unique = f"{name}-{self._used[name]}"
        self._used[unique] = 1
        return unique
