"""Fixes that write different values into one slot: a key, an argument, a status code, a piece of code."""

import re
from functools import cache

from reviewgate.matching.advice.acts import Evidence
from reviewgate.matching.advice.clauses import Clause

Settings = dict[str, tuple[str, Clause]]

_ANSWERING = frozenset({"return", "respond", "status", "http", "send", "reply", "answer", "use"})
_STATUSES = frozenset(map(str, (
    200, 201, 202, 204, 301, 302, 303, 304, 307, 308, 400, 401, 403, 404, 405, 409, 410, 412, 422, 429,
    500, 502, 503,
)))  # fmt: skip


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return (
        re.compile(r"([\w.-]{2,60}) ?[:=] ?([\w\"'.*-]{1,60})(?:[,;].{0,60})?"),
        re.compile(r"([\w.]{2,60}\((?:\w{1,30}, ?)?)(\d\w{0,20}|[Tt]rue|[Ff]alse)\);?"),
    )


def read_settings(clauses: list[Clause]) -> Settings:
    """The literal value that the fix gives to each slot."""
    settings: Settings = {}
    for clause in clauses:
        old, new = clause.phrase(""), clause.phrase("with", "to")
        if clause.kind == "replace" and not clause.negated and old and new and old[0].code and new[0].code:
            settings[f"({old[0].code})"] = ("".join(new[0].code.split()), clause)
        code = ""
        for at, token in enumerate(clause.tokens):
            if clause.signs[at] <= 0 or clause.purpose:
                continue
            if (
                token.stem in _STATUSES
                and not _ANSWERING.isdisjoint(clause.words[:at])
                and "use" not in clause.words
            ):
                settings.setdefault("status", (token.stem, clause))
            elif token.code not in ("", code):
                code = token.code
                assignment, call = _patterns()
                if match := assignment.fullmatch(code) or call.fullmatch(code):
                    settings[match[1].lower()] = (match[2].strip("\"'").replace("_", "").lower(), clause)
            elif (
                token.stem == "to"
                and at
                and clause.tokens[at - 1].name
                and clause.words[at + 1 :]
                and clause.words[0] == "set"
            ):
                settings[clause.tokens[at - 1].code.lower()] = (clause.tokens[at + 1].text.lower(), clause)
    return settings


def _elaborates(one: str, other: str) -> bool:
    """Whether one replacement has all the words and arithmetic of the other."""
    ours, theirs = (set(re.findall(r"\w+|[-+*/%]", code)) for code in (one, other))
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def find_rival_settings(ours: Settings, theirs: Settings) -> Evidence | None:
    """A slot that the fixes fill differently."""
    for slot, (value, clause) in ours.items():
        if slot in theirs and theirs[slot][0] != value:
            if slot[0] == "(" and _elaborates(value, theirs[slot][0]):
                continue
            if value[:1].isdigit() and slot != "status" and "(" not in slot:
                continue  # Amounts have units and directions, and are compared with those.
            return "different-value", clause, theirs[slot][1]
    return None
