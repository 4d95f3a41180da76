"""The life of each branch as the reflogs tell it: its names, its tips, and the commits made on it."""

import re
from collections.abc import Iterable

from reviewgate.services.git import HEADS, Ask

_RENAMED = re.compile(rf"Branch: (?:renamed|copied) {HEADS}(\S+) to {HEADS}(\S+)")
_SWITCHED = re.compile(rf"checkout: moving from (\S+) to (\S+)|.*\(finish\): returning to {HEADS}(\S+)")
_CREATED = re.compile(r"branch: Created from (.*)")

_Entry = tuple[int, str, str]
"""The time, the new tip, and git's words for what happened."""


class Branch:
    def __init__(self, name: str) -> None:
        self.name = name
        self.created: int | None = None
        """None unless the log shows it: entries expire, and a remote's branch is older than this clone."""
        self.names: dict[str, tuple[int, int | None]] = {name: (0, None)}
        """Each name that it has had, from when and until when."""
        self.tips: dict[str, int] = {}
        """Each commit that it has stood on, in order, with the first time that it did."""
        self.made: list[str] = []

    def add(self, when: int, tip: str, action: str) -> None:
        if not self.tips:
            self.names[self.name] = (when, None)
        self.tips.setdefault(tip, when)
        rebased = "(finish): refs/" in action and not action.endswith(tip)
        if rebased or action.startswith(("commit", "cherry-pick", "revert", "am:")):
            self.made.append(tip)
        elif renamed := _RENAMED.fullmatch(action):
            self.names[renamed[1]] = (self.names.get(renamed[1], (0, None))[0], when)
            self.names[renamed[2]] = (when, None)


def branches(ask: Ask, names: Iterable[str]) -> tuple[dict[str, Branch], list[Branch]]:
    """The branches that exist, and every branch that was checked out here, which includes deleted ones."""
    logs: dict[str, list[_Entry]] = {HEADS + name: [] for name in names} | {"HEAD": []}
    walk = ("log", "-g", "--no-show-signature", "--date=unix", "--format=%gD %H %gs", "--ignore-missing")
    listing = ask(*walk, "--stdin", "--", stdin="\n".join(logs) + "\n") if len(logs) > 1 else ""
    for ref, when, tip, action in reversed(re.findall(r"^(\S+)@\{(\d+)\} (\w+) (.*)", listing, re.MULTILINE)):
        logs.setdefault(ref, []).append((int(when), tip, action))
    past = _checked_out(logs.pop("HEAD"))
    living = (_branch(ref.removeprefix(HEADS), log) for ref, log in logs.items())
    return {each.name: each for each in living}, past


def _branch(name: str, log: list[_Entry]) -> Branch:
    branch = Branch(name)
    for entry in log:
        branch.add(*entry)
    start = _CREATED.fullmatch(log[0][2]) if log else None
    if start and not start[1].endswith(tuple(f"/{each}" for each in branch.names)):
        branch.created = log[0][0]
    return branch


def _checked_out(log: list[_Entry]) -> list[Branch]:
    """A name that is checked out at another commit than it was left at is taken for a new branch."""
    found: list[Branch] = []
    left: dict[str, tuple[Branch, str]] = {}
    current = None
    for when, tip, action in log:
        if switched := _SWITCHED.fullmatch(action):
            name = switched[2] or switched[3]
            current, last = left.get(name, (None, ""))
            if current is None or (switched[2] and last != tip):
                found.append(current := Branch(name))
        if current:
            current.add(when, tip, action)
            if renamed := _RENAMED.fullmatch(action):
                current.name = renamed[2]
            left[current.name] = (current, tip)
    return found
