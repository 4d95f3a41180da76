"""Put members in a canonical order, and give each a fingerprint and an id."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from reviewgate.engine.calibrate import calibrate
from reviewgate.engine.knowledge import Knowledge
from reviewgate.engine.secrets import concealed
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.policy import Policy
from reviewgate.model.report import Entry

_RECIPE = b"reviewgate/v1"
"""Decisions and baselines store fingerprints, so a change to what is hashed needs a new version here."""

Placed = tuple[Member, Placement]


def digest(text: str, size: int = 16) -> str:
    return blake2b(text.encode("utf-8", "replace"), digest_size=size, person=_RECIPE).hexdigest()


def identify(
    members: Sequence[Member], places: Sequence[Placement], policy: Policy, knowledge: Knowledge
) -> list[Entry]:
    """One entry for each member, in order of file and line whatever the order of the inputs."""
    by_path: dict[str, list[Placed]] = defaultdict(list)
    for member, place in zip(members, places, strict=True):
        region = (member.line_start, member.column_start, member.line_end, member.column_end)
        if region == (1, 1, 1, 1) or knowledge.rule(member).whole_file:
            # Tools pin what concerns the whole file to its start, whatever code stands there.
            place = replace(place, whole_file=True, code=None, occurrence=0, copies=1, around=None)
        by_path[place.path or ""].append((member, place))
    advisory = {name.lower() for name in policy.advisory}
    names = _Names(members)
    entries = []
    for path in sorted(by_path):
        placed = sorted(by_path.pop(path), key=_order)
        hidden = concealed(placed)
        for (member, place), fingerprint in zip(placed, _fingerprints(path, placed, knowledge), strict=True):
            severity, category, note = calibrate(member, knowledge.rule(member), place.path, policy.overrides)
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
    member, place = placed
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


class _TieBreak:
    """Orders members that look alike by all that they hold, which is too slow to work out for every one."""

    __slots__ = ("_key", "_member")

    def __init__(self, member: Member) -> None:
        self._member = member
        self._key: tuple[bool, str, str, bytes] | None = None

    @property
    def key(self) -> tuple[bool, str, str, bytes]:
        if self._key is None:
            from msgspec.json import encode

            member = self._member
            raw = encode(member.raw, order="sorted")
            self._key = (bool(member.suppressed), member.source.captured_at or "", member.commit or "", raw)
        return self._key

    def __lt__(self, other: "_TieBreak") -> bool:
        return self.key < other.key


def _fingerprints(path: str, placed: list[Placed], knowledge: Knowledge) -> Iterator[str]:
    """Hash path, code, rule or claim, and occurrence: first of the code, then of the finding on that code."""
    counts: dict[tuple[str, str, str | None], int] = {}
    for member, place in placed:
        code = "".join((place.code or member.quote or "").split())
        what = member.rule_id or ""
        if member.prose or not code or not knowledge.rule(member).specific:
            what += "\0" + " ".join(member.claim.lower().split())
        text = f"{path}\0{member.section or ''}\0{code}\0{what}\0{place.occurrence}"
        key = (text, member.source.slug, member.source.captured_at)
        counts[key] = count = counts.get(key, 0) + 1
        yield digest(f"{text}\0{count}")


class _Names:
    """Hands out unique ids: the reviewer's own where possible."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._own = Counter(member.own_id for member in members if member.own_id)
        self._used: dict[str, int] = {name: 1 for name, count in self._own.items() if count == 1}
        self._per_source = Counter(
            (m.source.slug, m.own_id) for m in members if self._own[m.own_id or ""] > 1
        )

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
