"""Which findings get fixed, and on whose words."""

from collections.abc import Sequence

from msgspec.structs import replace

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Entry, Finding
from reviewgate.workflows.fix import DEFAULT, select
from reviewgate.workflows.pr.merging import CONFLICT_ID
from reviewgate.workflows.pr.request import Dialog, Stake
from reviewgate.workflows.pr.triage import Item, Triage, extra_of
from reviewgate.writers import wording
from reviewgate.writers.escape import one_line

_SELECTIONS: dict[Stake, str] = {
    "blocker": "all-blocker",
    "high": "all-high",
    "medium+": DEFAULT,
    "all": "all",
}


def choose(triage: Triage, stake: Stake, dialog: Dialog | None) -> dict[Finding, Item]:
    """The findings to hand to `fix`, cut down to the members that may instruct it."""
    items = {
        finding: item
        for item in triage.items
        if item.grade.standing == "grounded" and item.check.get("check") != CONFLICT_ID
        if (finding := triage.finding(item))
    }
    menu = replace(triage.report, findings=tuple(items), ledger=())
    picked = select(menu, _SELECTIONS[stake])
    if dialog and items:
        dialog.show([_line(number, item) for number, item in enumerate(items.values(), 1)])
        while True:
            answer = dialog.ask(f"Fix which? Numbers, ids, all-high, cheap, none [{_SELECTIONS[stake]}]:")
            try:
                picked = select(menu, "none" if answer is None else answer or _SELECTIONS[stake])
                break
            except ReviewgateError as error:
                dialog.show([error.cause.removeprefix("--select: ")])
    chosen = {}
    for finding in picked:
        item = items[finding]
        entries = triage.trusted(item)
        if why := _held_back(item, entries):
            if not (dialog and dialog.confirm(f"{finding.id}: {why}. Fix it all the same?")):
                item.outcome = f"Not fixed unasked: {why}."
                continue
            entries = entries or list(item.entries)
        chosen[replace(finding, entries=tuple(map(_with_log, entries)))] = item
    return chosen


def _held_back(item: Item, trusted: Sequence[Entry]) -> str | None:
    if not trusted:
        authors = wording.some(dict.fromkeys(origin.voice.author for origin in item.origins))
        return f"it comes from {authors}, with no write access and not among the config's `bots`"
    if item.grade.cost_now == "sprawling":
        return "its fix is sprawling"
    if any("fixed" in origin.said or "reverted" in origin.said for origin in item.origins):
        return "an earlier run has already tried"
    return None


def _with_log(entry: Entry) -> Entry:
    """The agent needs a check's log, which the engine must not take for advice."""
    extra = extra_of(entry.member)
    if "check" not in extra:
        return entry
    evidence = "\n".join([*extra.get("diagnostics", ()), extra.get("log", "")]).strip()
    advice = f"Remove the cause, and leave the check itself as strict as it is. It reported:\n{evidence}"
    return replace(entry, member=replace(entry.member, fix=advice))


def _line(number: int, item: Item) -> str:
    entry = item.entries[0]
    return f"{number:>3}. {item.level:<7} {wording.where(entry)}  {one_line(entry.member.claim, 90)}"
