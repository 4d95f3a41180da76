"""The `resolution:` fields that people fill in by hand in a plan."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from reviewgate.model.decision import Decision, Mark
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json


class Slot(Struct, frozen=True, kw_only=True):
    """One `resolution:` field as `merge` left it. The plan's `slots` maps each pair's id to one."""

    written: str | None
    sides: tuple[Mark, Mark]
    fix_only: bool
    ruling: str | None = None
    """The id of the plan's own ruling that `written` shows, if it shows one."""


def plan_rulings(plan: Json, carried: Sequence[Decision]) -> tuple[Decision, ...]:
    """The rulings that the plan carried, changed by whatever a person has since written into it."""
    try:
        slots = msgspec.convert(plan.get("slots") or {}, dict[str, Slot])
        pairs = msgspec.convert([*(plan.get("conflicts") or ()), *(plan.get("overlaps") or ())], list[Json])
    except (msgspec.ValidationError, TypeError) as error:
        raise ReviewgateError(
            f"the plan's conflicts are damaged: {error}", remedy="Edit nothing but the `resolution:` fields."
        ) from None
    rulings = list(carried)
    for pair in pairs:
        value = pair.get("resolution")
        text = None if value is None or value is False or value in ([], {}) else str(value).strip() or None
        slot = slots.get(str(pair.get("id")))
        if slot is None or text == slot.written:
            continue
        rulings = [ruling for ruling in rulings if ruling.id != slot.ruling]
        if text:
            rulings.append(
                Decision(
                    id=f"plan-{pair['id']}",
                    action="resolve",
                    who="the plan",
                    when=str(plan.get("merged_at")),
                    reason=text,
                    members=slot.sides,
                    keep=_kept(text, slot.sides),
                    fix_only=slot.fix_only,
                )
            )
    return tuple(rulings)


def _kept(text: str, sides: tuple[Mark, Mark]) -> Literal["first", "second", "both", "neither"]:
    for word in (text, text.strip("`.")):
        if word == sides[0].id:
            return "first"
        if word == sides[1].id:
            return "second"
    return "neither" if word.lower() == "neither" else "both"
