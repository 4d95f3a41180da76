"""Grading with no model: whether the code is there, and what kind of harm the claim describes."""

from collections.abc import Sequence

from reviewgate.adapters.github.body import read_body
from reviewgate.model.report import Entry
from reviewgate.model.scales import Category, parse_severity
from reviewgate.workflows.pr.comments import Origin
from reviewgate.workflows.pr.grades import LEVEL_OF, LEVELS, Dimension, Grade
from reviewgate.workflows.pr.harms import Harm, harm_of, presumed_harm, worst_harm
from reviewgate.workflows.pr.stage import Stage

_DIMENSION_OF: dict[Category, Dimension] = {
    "security": "security",
    "performance": "efficiency",
    "style": "deslop",
}


def estimate(entries: Sequence[Entry], origins: Sequence[Origin | None], stage: Stage) -> Grade:
    """An entry with no origin is from a check or our own review. It keeps its severity, and grounds all."""
    pairs = list(zip(entries, origins, strict=True))
    dimension, level = max((_harm(*pair) for pair in pairs), key=lambda harm: LEVELS.index(harm[1]))
    reason = ""
    if level != "blocker" and (later := _said_later(origins)):
        (dimension, level), reason = later
    entry, origin = min(pairs, key=lambda pair: pair[1] is not None)
    if doubt := _doubt(entry, origin, stage):
        return Grade(standing="needs-investigation", dimension=dimension, level=level, reason=doubt)
    if entry.member.kind == "failing_test" or not entry.place.path:
        return Grade(standing="grounded", dimension=dimension, level=level, certain=True)
    named = {path for path in stage.changed if "." in path and path in entry.member.claim} | {
        entry.place.path
    }
    alone = len(named) == 1 or any(each.member.edits for each in entries)
    return Grade(
        standing="grounded",
        dimension=dimension,
        level=level,
        location="module" if alone else "cross-module",
        cost_now="contained" if alone or len(named) <= 2 else "moderate" if len(named) <= 10 else "sprawling",
        cost_later="contained" if alone else "spreading",
        reason=reason,
        certain=origin is None,
    )


def _harm(entry: Entry, origin: Origin | None) -> Harm:
    """A reviewer's word raises nothing. It lowers anything but an exploit or lost data."""
    member, topic = entry.member, _DIMENSION_OF.get(entry.category, "correctness")
    if not origin:
        return topic, LEVEL_OF[entry.severity]
    is_approval = origin.review_state == "APPROVED"
    harm = harm_of(member.claim) or (None if is_approval else presumed_harm(member.claim))
    if harm and harm[1] == "blocker":
        return harm
    if member.hinted_category == "security":
        harm = "security", "high"
    dimension, level = harm or (topic, "low" if is_approval else "medium")
    if parse_severity(member.severity_word or "") or member.severity in ("low", "info"):
        level = min(level, LEVEL_OF[member.severity], key=LEVELS.index)
    return dimension, level


def _said_later(origins: Sequence[Origin | None]) -> tuple[Harm, str] | None:
    """A thread that opens with a question may come to an exploit or lost data."""
    for voice in (voice for origin in origins if origin for voice in origin.discussion):
        if harm := worst_harm(claim := read_body(voice.body).claim):
            return harm, f"Later in the thread, {voice.author} says: {claim}"
    return None


def _doubt(entry: Entry, origin: Origin | None, stage: Stage) -> str | None:
    """Why the code does not bear the claim out."""
    member, place = entry.member, entry.place
    if not origin and (member.kind == "failing_test" or not place.path):
        return None
    if not place.path:
        return "It names no place in the code."
    if place.status == "stale":
        return f"Its code is gone, which does not prove a fix: {place.reason}."
    if place.status == "unanchored":
        return f"Its code cannot be found: {place.reason}."
    if origin and origin.outdated and not (place.content_checked or stage.repo.resolve(member.commit or "")):
        return "It is outdated, and the code that it was written about is not in this clone."
    if origin and origin.review and place.path not in stage.changed:
        return "It is about a file that this pull request does not change."
    return None
