"""Decide which units of a review are findings, by their own words, their section and their neighbours."""

import re
from collections import defaultdict

from reviewgate.adapters.reviewers.prose import places, tone
from reviewgate.adapters.reviewers.prose.finding import Context, Finding
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.adapters.reviewers.prose.units import Units
from reviewgate.adapters.reviewers.prose.words import Role
from reviewgate.matching.severity import classify, grade, is_foreign, worst_harm
from reviewgate.model.scales import SEVERITY_RANK

_ROLES: dict[Role | None, float] = {"findings": 3, "advice": 1.5, "notes": 0.5, "checks": -0.75}
"""What a section adds to the weight of a remark in it."""
_ENOUGH = 1.75
_TESTS = r"(?i)\b(?:tests?|testing|coverage)\b"
_CHECK = r"(?i)(?:test|verify|run) "
_TEST_PLAN = r"(?i)\btesting (?:recommendations|notes|suggestions)"
_RETOLD = r"(?i)(?:\w+ ){0,2}(?:tests for|(?:high|medium|low)(?:.severity)? (?:issues?|findings?))\b"
"""A sentence that opens so tells of findings that have their grade, or of tests for them."""


def sure(units: Units) -> set[Finding]:
    """Return the findings that no all-clear in the same review outweighs."""
    return {each for each in remarks(units, 1) if each.is_sure}


def remarks(units: Units, beside: int) -> list[Finding]:
    """Return the units that find fault. One whose words do not tell follows its section and its neighbours.

    The more findings a plain remark stands `beside`, the less likely the reviewer meant it as one.
    """
    lists: dict[tuple[Node, bool], list[Finding]] = defaultdict(list)
    for each in units.all:
        if not each.context.is_recap and (each.is_marked or re.search(r"[^\W\d]{2}", each.claim)):
            lists[each.parent, each.node.kind == "text"].append(each)
    chosen = []
    for (parent, is_prose), members in lists.items():
        leans = [2 if each.is_marked else each.lean for each in members]
        total = sum(leans)
        is_aside = is_prose and any(
            n.kind in ("item", "row", "heading") and not n.field for n in parent.children
        )
        for each, own in zip(members, leans, strict=True):
            others = (total - own) / len(members)
            if not _is_ruled_out(each, beside) and (
                _is_set_out(each, others) or _weight(each, others, beside, is_aside=is_aside) >= _ENOUGH
            ):
                chosen.append(each)
    return chosen


def stands_out(each: Finding) -> bool:
    """Tell whether a remark counts in a review that has shown how it marks its findings."""
    role = each.context.role
    if each.is_sure or each.grade[1] or each.harm or role == "findings":
        return True
    if each.node.kind == "row":
        return False
    is_invited = role is None or re.search(
        r"(?i)\b(?:issues|bugs|problems|concerns)\b", each.parent.text[:99]
    )
    if role == "advice" and each.node.kind == "item" and each.lean >= 2:
        return True
    if each.node.rank or (is_invited and each.node.kind == "item"):
        return True
    is_serious = grade(each.claim, is_approval=True).severity == "high" and not tone.is_command(each.title)
    return each.lean > 0 and bool(is_serious or each.place.line_start)


def _is_ruled_out(each: Finding, beside: int) -> bool:
    """Tell whether it is a check that passed, or a bare wish for a test beside findings."""
    node, context = each.node, each.context
    if each.is_approved or (tone.is_nothing(each.title) and not each.parts):
        return True
    if each.is_marked or context.settled:
        return False
    if node.title.settled in ("ticked", "struck out") and not context.role:
        return True  # The reviewer ticks off its own tasks.
    if tone.is_nothing(each.title):
        return each.lean < tone.WISH
    if node.rank and len(each.parts) == 1 and tone.is_nothing(each.parts[0][1]):
        return True
    if node.info == "loose" and beside:
        return tone.lean(each.title) < 1
    if context.lean == -2 and each.lean < tone.WISH:
        return not (context.word and each.lean > 0)
    is_stated = node.has_lead or node.rank or context.word or each.place.line_start or node.text[:3] == "[ ]"
    is_gap = context.role == "advice" and each.lean >= 2 and not (each.harm or tone.is_command(each.title))
    is_test = re.search(_TESTS, each.title) and not (is_stated or is_gap)
    is_check = is_test or re.match(_CHECK, each.title) or re.search(_TEST_PLAN, each.parent.text[:200])
    return bool(beside and is_check and context.role in ("advice", "notes", "checks"))


def _is_set_out(each: Finding, others: float) -> bool:
    """Tell whether the reviewer said that it is a finding. Only a list that is mostly praise holds none."""
    node, context = each.node, each.context
    if each.is_marked:
        return True
    is_open = context.settled or context.word or others > -0.5 or each.lean > 0
    is_compliment = (
        each.lean == -2 and node.kind == "item" and not (each.parent.label or each.place.line_start)
    )
    is_compliment = is_compliment and (not context.word or others < -0.5)
    return bool(context.role == "findings" and node.kind != "text" and is_open and not is_compliment)


def _weight(each: Finding, others: float, beside: int, *, is_aside: bool) -> float:
    """Add up what speaks for a plain remark. With `is_aside`, it is a paragraph beside a list or headings."""
    node, context, own = each.node, each.context, each.lean
    if own == tone.WISH:
        others = max(others, -0.25)
    is_placed, is_free = bool(each.place.line_start), node.kind == "text"
    opens = places.opens_with_place(each.title) and len(each.title.split()) > 2
    is_paragraph = is_free and not opens
    is_aside = is_aside and is_paragraph and not any(n.kind == "item" for n in each.more)
    is_point = is_paragraph and not (is_aside or beside) and own >= 0 and node is not each.parent.children[0]
    is_praise = own == -2 and not is_placed
    is_opening = not (context.role or node.rank or each.parent.rank > 1)
    signs: tuple[tuple[object, float], ...] = (
        (each.is_sure and context.role != "findings", 2),
        (each.values("fix"), 1),
        (not is_aside, _ROLES.get(context.role, 0) + bool(context.word)),
        (own >= 0 and each.harm, 1),
        (is_placed, 0.5),
        (is_placed and is_foreign(each.claim), 2),  # Its tone cannot be told.
        (node.rank and own >= 2, 0.5),
        (len(each.claim.split()) < 4 and not context.role, -1 if node.kind == "item" else -3),
        (is_point, 1.5),  # In a review of plain paragraphs, each one after the opening makes a point.
        (is_aside, -2),
        (is_paragraph and not is_point and own < 1.5 and (not context.word or is_praise), -2),
        (is_paragraph, -max(context.lean, 0) - 0.25 * bool(beside)),
        (context.role in (None, "checks"), -min(1, 0.3 * beside)),
        # The opening of a review describes the change.
        (beside and is_opening and not classify(each.claim, presume=False), -1.5),
    )
    return own + others + context.lean + sum(n for sign, n in signs if sign)


def beside_all_clear(units: Units) -> list[Finding]:
    """Return the suggestions and the complaints with a title or a number. Plain notes are no findings."""
    return [
        each
        for each in remarks(units, 0)
        if (each.context.role == "advice" and each.lean > 0)
        or (each.lean >= 2 and (each.node.rank or each.node.number or each.node.has_lead))
    ]


def last_resort(units: Units) -> list[Finding]:
    """Return what may be findings in a review that shows no others. Summaries and stray remarks are not."""
    return [
        each
        for each in units.all
        if each.lean >= 0
        and each.context.lean > -2
        and not each.is_approved
        and (each.context.role in ("findings", "advice") or (each.place.line_start and each.lean))
    ]


def has_stray_doubt(units: list[Finding]) -> bool:
    """Tell whether a remark under a topic, too faint to be a finding, may describe a fault."""
    plain = (each for each in units if each.parent.rank > 1 and not each.context.role)
    unsettled = (each for each in plain if not (each.settled or each.is_approved))
    return any(each.lean > 0 and len(each.claim.split()) > 7 and classify(each.claim) for each in unsettled)


def graver(units: Units, findings: set[Finding]) -> list[Finding]:
    """Return what the review itself grades high or critical, wherever it stands.

    If there are no `findings`, any grade in a summary or a table will do.
    """
    bar = SEVERITY_RANK["medium"] if findings else len(SEVERITY_RANK)
    worst = min((each.rank for each in findings), default=bar)
    return [
        each
        for each in units.all
        if each.rank < bar
        and (each.is_marked or each.context.word or each.rank < worst)  # A `Risk` column may rate a change.
        and (each.context.is_recap or each.node.kind == "row")
        and (each.node.kind != "text" or each.is_marked)
        and not (each.is_approved or tone.is_nothing(each.title))
    ]


def overlooked(units: Units, findings: list[Finding]) -> list[Finding]:
    """Return a sentence for each exploit or loss of data that only the text around the findings names."""
    read = [part for each in findings for part in (each, *each.repeats)]
    known = {each.harm for each in read} | {None}
    taken = {node for each in read for node in each.nodes}
    unsettled = (n for n in units.all if not (n.settled or n.is_approved or n.context.lean == -2))
    left = [*units.unread, *units.reservations, *(node for each in unsettled for node in each.nodes)]
    found = []
    for node in (n for n in left if n not in taken and n.kind != "heading" and tone.mark(n.text) >= 0):
        for text in tone.sentences(node.text):
            harm = worst_harm(text)
            if harm not in known and tone.lean(text) >= 0 and not re.match(_RETOLD, text):
                known.add(harm)
                found.append(Finding(Node("text", text), Context(), node, False))
    return found
