"""Fixes that move one number in opposite directions, or give one setting two values."""

import re
from functools import cache

import msgspec

from reviewgate.matching.advice.acts import Evidence
from reviewgate.matching.advice.axes import Cue
from reviewgate.matching.advice.clauses import Clause
from reviewgate.matching.advice.tables import stem
from reviewgate.matching.advice.things import Context, Thing, describe, mentioned, other_case, same, touches
from reviewgate.matching.advice.tokens import Token, term, tokenize

NATURE = "raise-vs-lower"

_UNITS: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond milli": 0.001,
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
        "week": 604800,
    },
    "size": {"byte": 1, "kb kib ki": 2**10, "mb mib mi megabyte": 2**20, "gb gib gi gigabyte": 2**30},
    "": {"k": 1000, "%": 1},
}
_SPELLED = {
    "zero": 0, "two": 2, "thre": 3, "four": 4, "fiv": 5, "six": 6, "eight": 8, "ten": 10, "twenty": 20,
    "thirty": 30, "sixty": 60,
}  # fmt: skip
_NUMBER_WORDS = frozenset({*_SPELLED, "one", "a", "an", "singl"})
_SETTERS = frozenset(map(stem, [
    "set", "use", "make", "change", "keep", "leave", "default", "allow", "give", "try", "wait", "retry",
    "poll", "cap", "limit", "pass", "configure", "expire", "run", "require", "stay", "sleep", "pin",
    "hold", "stop", "restrict", "bring", "put", "round", "cache", "let", "live", "slow", "size", "speed",
    "sync", "flush", "commit", "refresh", "sample", "go",
]))  # fmt: skip
_CEILINGS = frozenset({"atmost", "cap", "limit", "under", "below"})
_FLOORS = frozenset({"atleast", "abov", "over", "beyond", "past", "exceed"})
_TOO = {
    1: ("short", "low", "small", "tight", "few", "littl"),
    -1: ("long", "high", "larg", "big", "many", "generous", "much"),
}
_COUNTED = frozenset({"replica", "instanc", "worker", "thread", "pod", "connection", "attempt", "retry"})
_MEASURED = {"retry": "retry", "poll": "poll", "wait": "timeout", "expir": "ttl", "sleep": "sleep"}
"""The quantity that the number after a verb sets."""
_INVERSE = frozenset({"rat", "frequency", "often", "frequently"})

Number = tuple[float, str]


class Amount(msgspec.Struct, frozen=True):
    """What a clause wants of a number."""

    thing: Thing
    direction: int
    """1 up, -1 down, 0 not said."""
    value: Number | None
    bound: int
    """The value is a floor (1), a ceiling (-1) or exact (0)."""
    banned: bool
    """The direction is forbidden, not asked for."""
    clause: Clause


@cache
def _units() -> dict[str, Number]:
    return {
        stem(name): (factor, dimension)
        for dimension, units in _UNITS.items()
        for names, factor in units.items()
        for name in names.split()
    }


@cache
def _generic() -> frozenset[str]:
    words = "size limit value number count maximum default amount length time cap rate two three five ten"
    return frozenset(term(stem(word)) for word in words.split()) | frozenset(map(term, _units()))


@cache
def _numeral() -> re.Pattern[str]:
    return re.compile(r"(\d{1,15}(?:\.\d{1,9})?)([a-z%]*)")


def read_numbers(tokens: list[Token]) -> list[tuple[int, Number]]:
    """The numbers among the tokens, with their places, in seconds or bytes where they have a unit."""
    found = []
    for at, token in enumerate(tokens):
        if token.stem[0] > "9" and token.stem not in _NUMBER_WORDS:
            continue
        following = tokens[at + 1].stem if at + 1 < len(tokens) else ""
        if token.stem[0].isdigit():
            match = _numeral().fullmatch(token.stem.replace(",", "").replace("_", ""))
            if not match:
                continue
            value, unit = float(match[1]), match[2] or following
        elif (
            token.stem in _SPELLED
            or (token.stem in ("one", "a", "an") and following in _units())
            or (token.stem in ("one", "singl") and following in _COUNTED)
        ):
            value, unit = _SPELLED.get(token.stem, 1), following
        else:
            continue
        factor, dimension = _units().get(unit, (1, ""))
        found.append((at, (value * factor, dimension)))
    return found


def compare_numbers(one: Number, other: Number) -> int | None:
    """The sign of `one - other`; None where the units leave it open."""
    if one[1] != other[1]:
        if one[1] and other[1]:
            return None
        # A bare number beside a time may be seconds or milliseconds.
        bare, timed = (other[0], one[0]) if one[1] else (one[0], other[0])
        if bare in (timed, timed * 1000, timed / 60):
            return 0
        if min(timed, timed / 60) < bare < timed * 1000:
            return None
    return (one[0] > other[0]) - (one[0] < other[0])


def _implied_direction(value: Number | None, claim: list[Token]) -> int:
    present = read_numbers(claim)
    if value and present and present[0][1][1] == value[1] and len(present) == 1:
        return compare_numbers(value, present[0][1]) or 0
    for at, token in enumerate(claim[:-1]):
        if token.stem == "too" and claim[at + 1].stem not in ("many", "much", "few"):
            for direction, words in _TOO.items():
                if claim[at + 1].stem in words:
                    return direction
    return 0


def read_amount(clause: Clause, cue: Cue | None, claim: list[Token]) -> Amount | None:
    """What the clause asks of a number, if anything."""
    words = clause.words
    numbers = [
        (at, n)
        for at, n in read_numbers(clause.tokens)
        if clause.signs[at] and words[at - 1] not in ("from", "lin", "lines")
    ]
    if clause.purpose or not (
        cue or (numbers and (clause.verb < 0 or clause.phrases[0][1] == 0 or words[clause.verb] in _SETTERS))
    ):
        return None
    at, value = numbers[-1] if numbers and "to" in words else numbers[0] if numbers else (0, None)
    if (
        not cue
        and clause.verb < 0
        and not (value and value[1])
        and "=" not in words
        and not clause.tokens[at].code
    ):
        return None  # A stray number, such as that of a line.
    direction = 0 if cue is None else 1 if cue.pole == "up" else -1
    bound = 0
    if value:
        near = {*words[max(at - 2, 0) : at], *words[at + 1 : at + 3]} - {"limit", "cap"} | {
            words[max(clause.verb, 0)]
        }
        bound = -1 if near & _CEILINGS else 1 if near & _FLOORS else 0
    if clause.negated and bound:
        direction, bound = 0, -bound
    elif clause.negated and not direction:
        return None
    elif not direction and words[max(clause.verb, 0)] not in ("keep", "leav"):
        direction = _implied_direction(value, claim)
    if cue and not _INVERSE.isdisjoint(words) and "limit" not in words:
        direction = -direction
    thing = Thing()
    for _, start, end in clause.phrases:
        skipped = cue.places if cue else ()
        if thing := describe(
            [clause.tokens[i] for i in range(start, end) if i not in skipped and not words[i][0].isdigit()],
            _generic(),
        ):
            break
    if clause.verb >= 0 and words[clause.verb] in _MEASURED:
        thing = describe(tokenize(_MEASURED[words[clause.verb]]))
    return Amount(thing, direction, value, bound, clause.negated and bool(direction), clause)


def _one_quantity(one: Amount, mine: Context, other: Amount, theirs: Context) -> bool:
    if one.thing and other.thing:
        if one.thing.names and other.thing.names:
            return same(one.thing, other.thing)
        if one.thing.words == other.thing.words and other_case(
            describe(one.clause.case()), mine, describe(other.clause.case()), theirs
        ):
            return False
        return mentioned(one.thing, other.thing | theirs.claim) or mentioned(
            other.thing, one.thing | mine.claim
        )
    if one.thing or other.thing:
        return touches(one.thing, theirs.everything) or touches(other.thing, mine.everything)
    return touches(mine.everything, theirs.everything)


def _excludes(one: Amount, other: Amount, same_problem: bool) -> bool:
    if one.banned or other.banned:
        return one.banned != other.banned and one.direction == other.direction
    order = compare_numbers(one.value, other.value) if one.value and other.value else None
    if order == 0:
        return False
    if order is None:
        # A ceiling that is read as a step up, or a floor as a step down, is a misreading.
        return one.direction * other.direction < 0 and -1 not in (
            one.bound * one.direction,
            other.bound * other.direction,
        )
    low, high = (one, other) if order < 0 else (other, one)
    if low.bound > 0 or high.bound < 0:
        return False
    if low.direction < 0 < high.direction or (low.bound < 0 and high.direction >= 0 >= low.direction):
        return True
    # Two steps the same way are two remedies for one problem.
    return not same_problem and low.direction <= 0 <= high.direction


def find_opposite_amounts(
    ours: list[Amount], mine: Context, others: list[Amount], theirs: Context, same_problem: bool
) -> Evidence | None:
    """Two wishes for one number that no value meets."""
    for one in ours:
        for other in others:
            if _excludes(one, other, same_problem) and _one_quantity(one, mine, other, theirs):
                return NATURE, one.clause, other.clause
    return None
