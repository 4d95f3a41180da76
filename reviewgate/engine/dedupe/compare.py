"""Whether two members describe the same problem. Dedupe, decisions and baselines all use this test."""

from msgspec import Struct

from reviewgate.engine.context import MatchCache, names_a_problem
from reviewgate.matching.rules import (
    Result,
    Rule,
    advisory_ids,
    describes,
    distinct_subjects,
    rules_out,
    same_advisory,
    same_result,
    same_rule,
)
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement

REACH = 5
"""The later member may start this many lines after the earlier one ends."""

LEAST_OVERLAP = 0.11
"""Claims that share less of their terms than this are not parsed. Nearly all near misses share more."""

_BEYOND_DOUBT = 0.95
_PARAGRAPH = 100
"""A claim of fewer bytes than this could as well describe the next copy of the same mistake."""
_BY_WORDS_ALONE = 0.88
"""Just under the score of a rule whose own problem the prose states."""


class Sameness(Struct, frozen=True, gc=False):
    score: float
    reason: str
    sure: bool = True
    """False for a near miss, which merges only on a ruling."""
    in_part: bool = False
    """One also raises a second problem. They can be shown as one, but neither answers for the other."""


_SAME_WORDS = Sameness(1.0, "the same message")


def gap(a: Placement, b: Placement) -> int | None:
    """Lines between two places in one file: 0 if they overlap or neither has lines, None if only one has."""
    if not (a.line_start and a.line_end and b.line_start and b.line_end):
        return None if a.line_start or b.line_start else 0
    return max(0, a.line_start - b.line_end, b.line_start - a.line_end)


def is_open_ended(member: Member, rule: Rule) -> bool:
    """Whether its words must be read, because no table says all that its rule is equivalent to."""
    return member.prose or not (rule.specific and rule.category)


def is_paragraph(member: Member) -> bool:
    claim = member.claim
    return member.prose and len(claim if claim.isascii() else claim.encode(errors="replace")) >= _PARAGRAPH


def sameness(a: Member, at_a: Placement, b: Member, at_b: Placement, matches: MatchCache) -> Sameness | None:
    """The evidence that two members of one file are one problem, or None."""
    rule_a, rule_b = matches.rule(a), matches.rule(b)
    if rule_a.advisory and rule_b.advisory and a.source.tool != b.source.tool:
        one, other = matches.advisory(a), matches.advisory(b)
        if one and other:
            # One scanner cites a package's line in the lock file, another its first line, and a third none.
            shared = same_advisory(one, other)
            return Sameness(shared.score, shared.reason) if shared else None
    found = _nearby(a, at_a, rule_a, b, at_b, rule_b, matches)
    if not (found and (is_open_ended(a, rule_a) or is_open_ended(b, rule_b) or rule_a.advisory)):
        return found
    if name_other_advisories(a, b):
        return None
    if found.sure and (a.prose or b.prose) and a.claim != b.claim:
        from reviewgate.matching.claims import adds_a_problem, fail_apart, name_own_lines, share_mostly_code

        ours, theirs = matches.claim(a.claim), matches.claim(b.claim)
        if a.prose and b.prose and gap(at_a, at_b) and name_own_lines(ours, at_a.code, theirs, at_b.code):
            return Sameness(0.0, "each claim is about its own lines", sure=False)
        if (
            is_paragraph(a)
            and is_paragraph(b)
            and (fail_apart(ours, theirs, found.score) or share_mostly_code(ours, theirs))
        ):
            return Sameness(found.score, found.reason, sure=False)
        if adds_a_problem(ours, theirs):
            return Sameness(found.score, found.reason, sure=False, in_part=True)
    return found


def name_other_advisories(a: Member, b: Member) -> bool:
    """Whether each names advisories of one database, and none in common. Their words are often the same."""
    if not (ours := advisory_ids(a.rule_id, a.claim)):
        return False
    theirs = advisory_ids(b.rule_id, b.claim)
    databases = [{name.partition("-")[0] for name in names} for names in (ours, theirs)]
    return ours.isdisjoint(theirs) and not databases[0].isdisjoint(databases[1])


def _nearby(
    a: Member, at_a: Placement, rule_a: Rule, b: Member, at_b: Placement, rule_b: Rule, matches: MatchCache
) -> Sameness | None:
    distance = gap(at_a, at_b)
    if distance is None or distance > REACH:
        return None
    if not at_a.line_start:
        return _by_claim(a, b, None, matches) if a.section == b.section else None
    linters = not (a.prose or b.prose)
    if same_rule(rule_a, rule_b):
        kinship = same_result(
            Result(rule_a, a.claim, at_a.code), Result(rule_b, b.claim, at_b.code), distance
        )
        if kinship or linters:
            return Sameness(kinship.score, kinship.reason) if kinship else None
    if linters and rule_a.family != rule_b.family and all(r.family or r.checks for r in (rule_a, rule_b)):
        return _SAME_WORDS if a.claim == b.claim and distance == 0 else None
    if not (is_open_ended(a, rule_a) or is_open_ended(b, rule_b)):
        return _SAME_WORDS if a.claim == b.claim else None
    # A scanner whose rule is in no table explains it in words, as a reviewer would.
    scanner = linters and distance == 0 and _only_one_has_a_weakness(rule_a, rule_b)
    if a.prose != b.prose or scanner:
        second = bool(rule_b.checks) if scanner else a.prose
        rule, tool, place, prose = (rule_b, b, at_b, a) if second else (rule_a, a, at_a, b)
        words = f"{prose.rule_id or ''} {prose.claim}" if scanner else prose.claim
        if kinship := describes(rule, tool.claim, words, place.code):
            return Sameness(kinship.score, kinship.reason)
        if not scanner and a.claim != b.claim and rules_out(rule, tool.claim, prose.claim):
            found = _by_claim(a, b, place.code, matches)
            return _by_label(a, b, distance, found) or (
                found and Sameness(found.score, found.reason, sure=False)
            )
    code = at_a.code if at_a.code == at_b.code else f"{at_a.code or ''}\n{at_b.code or ''}"
    found = _by_claim(a, b, code, matches)
    if found and any(not m.prose and r.checks for m, r in ((a, rule_a), (b, rule_b))):
        found = _beside_a_known_rule(found, a, b, matches)
    if found and found.sure:
        return found
    return _by_label(a, b, distance, found) or found


def _only_one_has_a_weakness(a: Rule, b: Rule) -> bool:
    """Whether one rule is listed with a specific CWE, and the other is neither listed nor has one."""
    known, other = (a, b) if a.checks else (b, a)
    ours, theirs = (any(key.startswith("cwe:") for key in rule.keys) for rule in (known, other))
    return bool(known.checks) and ours and not (other.checks or theirs)


def _beside_a_known_rule(found: Sameness, a: Member, b: Member, matches: MatchCache) -> Sameness:
    """A known rule's message mostly quotes the code, as any claim about that line would."""
    if found.score < _BEYOND_DOUBT:
        return Sameness(found.score, found.reason, sure=False)
    if a.prose == b.prose or a.claim == b.claim:
        return found
    from reviewgate.matching.claims import only_quotes

    prose, tool = (matches.claim(m.claim) for m in ((a, b) if a.prose else (b, a)))
    # Prose that names a failure of its own is about something else. So is prose that repeats only the code.
    apart = (tool.kinds and prose.kinds - tool.kin) or only_quotes(prose, tool)
    return Sameness(_BY_WORDS_ALONE, found.reason, found.sure and not apart)


def _by_claim(a: Member, b: Member, code: str | None, matches: MatchCache) -> Sameness | None:
    if a.claim == b.claim:
        return _SAME_WORDS
    if matches.overlap(a.claim, b.claim) < LEAST_OVERLAP:
        return None
    from reviewgate.matching.claims import compare_claims

    likeness = compare_claims(matches.claim(a.claim), matches.claim(b.claim), code)
    if not (likeness.same or likeness.near):
        return None
    # Tools fill in templates, so two of their messages are alike in all but the thing that they name.
    if not (a.prose or b.prose) and distinct_subjects(a.claim, b.claim):
        return None
    return Sameness(min(likeness.score, 1.0), likeness.reason, likeness.same)


def _by_label(a: Member, b: Member, distance: int, near: Sameness | None) -> Sameness | None:
    if not (a.rule_id and b.rule_id and (a.prose or b.prose)):
        return None
    label = a.rule_id.rpartition("/")[2].lower()
    if label != b.rule_id.rpartition("/")[2].lower():
        return None
    telling = names_a_problem(label) and not distinct_subjects(a.claim, b.claim)
    if telling or (near and distance == 0):
        return Sameness(0.6 + (near.score / 4 if near else 0), f"the same rule, {label}")
    return None
