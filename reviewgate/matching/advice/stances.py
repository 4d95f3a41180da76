"""Read which side a finding takes in the textbook disagreements, by the patterns in `data/textbook.txt`."""

import re
from functools import cache, lru_cache

from reviewgate.matching.advice.tokens import Sections, Terms, code_tokens, read_sections, split_fix

LOCK, FALLIBLE = "lock-scope", "fallible-vs-infallible"
SIDED = ("inline-vs-extract", LOCK, FALLIBLE, "retry-vs-give-up")
_LOCK_NAMES = (
    r"(?i)(\w+)\.(?:r?lock|acquire|waitasync)\(|(?:lock|synchronized) ?\(&?(\w+)|(\w+) :?= [\w.]+\.lock\("
    r"|_(?:lock|guard)\S* (\w+)\("
)
_UNQUOTED = r"(?<![\w.:])(?=[\w.:]*(?:\w[._:(]\S|[a-z](?-i:[A-Z])))[\w.:]{1,60}(?:\([^()]*\))?"
_CODE = rf"(?:`[^`]++`|{_UNQUOTED})"
_SWAPS = (
    rf"\b(?:replace|swap|change|from) (?P<old>{_CODE}) (?:with|for|to|by) (?P<new>{_CODE})",
    rf"(?P<new>{_CODE}) (?:instead of|rather than|in place of|over) (?P<old>{_CODE})",
    rf"(?:^(?P<old>{_CODE}) should be|\b(?:us(?:e|ing)|prefer|suggest|go with|make it"
    rf"|(?:switch|chang|swap|replac)\w* (?:it |this )?(?:to|for|with))) (?P<new>{_CODE})"
    r"(?: here| instead)*\.?$",
)
_CLAUSE_ENDS = r"[;:.!?,]\s| (?:and|but|so|because|since|then) "
_DENIAL_REACH = 5
_THING_ENDS = r"[;,:]|\.(?!\w)| (?:from|and|since|because|as|is|isn't|are|has|was)\b"
_DEFINES = r"\b(?:def|fn|fun|func|function|void)"
_CALLED = r"(?<![\w.:])(?!(?:if|for|while|switch|return)\b)\w(?:\w|\.|::)*+(?=!?[(<])"


@cache
def _table() -> Sections:
    return read_sections("textbook.txt")


@cache
def _cues(section: str, *keys: str) -> re.Pattern[str]:
    """Return a pattern with one group for each of these rows of the table."""
    rows = "|".join(f"({_table()[section][key].strip()})" for key in keys).replace(", ", "|")
    rows = rows.replace("~", r"\w*").replace(" ... ", r" (?:\S*[^\s;:,.] ){0,3}")
    return re.compile(rf"\b(?:{rows})\b")


@lru_cache(maxsize=1 << 12)
def _plain(text: str) -> str:
    """Return the prose of a text as the table reads it."""
    text = re.sub(r"\bResult\b(?:<[^`]*>)?", "error type", split_fix(text)[0].replace("’", "'"))
    return re.sub(r"`|\b(?:the|an?) (?:inline )?", "", text.lower()).strip()


def says(text: str, key: str, section: str = "words") -> bool:
    """Return whether one of the table's patterns occurs in the text."""
    return key in _table()[section] and bool(_cues(section, key).search(_plain(text)))


def _denials(before: str) -> int:
    words = re.split(_CLAUSE_ENDS, before)[-1].split()[-_DENIAL_REACH:]
    return len(_cues("words", "denial").findall(" ".join(words)))


def _with_lock_named(fix: str, code: str) -> str:
    """Return the fix with "lock" for each way to name one, among them the names that the code gives it."""
    names = {name for found in re.findall(_LOCK_NAMES, code) for name in found}

    def named(quoted: re.Match[str]) -> str:
        if unlock := re.match(r"`(defer |)(?:[\w.]*[uU]nlock|drop\()", quoted[0]):
            return f"{unlock[1]}unlock"
        return "lock" if quoted[1] in names or says(quoted[0], "lock") else quoted[0]

    return _cues("words", "lock").sub("lock", _plain(re.sub(r"`[^`]*?(\w*+)\W*?`", named, fix)))


@lru_cache(maxsize=1 << 12)
def side(nature: str, fix: str, claim: str = "", code: str = "") -> int:
    """Return 1 or -1 for the side that a finding takes, and 0 if it takes none or both."""
    if says(claim, "needs against", nature) and says(fix, "topic", nature) and not says(fix, "guard"):
        return -1
    text = _with_lock_named(fix, code) if nature == LOCK else _plain(fix)
    cues = _cues(nature, "for", "against").finditer(text)
    sides = {(1 if cue[1] else -1) * (-1) ** _denials(text[: cue.start()]) for cue in cues}
    if not sides or says(fix, "neither", nature):
        return 0
    # In "copy it under the lock, then send it outside", the second half is the change.
    return min(sides) if nature == LOCK else sum(sides)


def names_in(code: str) -> Terms:
    """Return the identifiers of a piece of code, without case and underscores."""
    return frozenset(token.name for token in code_tokens(code) if token.name)


def deletion(fix: str, claim: str, code: str) -> Terms | None:
    """Return the name that a fix deletes as unused, or no name if it deletes all of the quoted code."""
    text = _plain(fix)
    found = _cues("words", "deletion", "deleted").search(text)
    if not found or not (says(claim, "dead") or says(fix, "dead")) or _denials(text[: found.start()]):
        return None
    # "Remove it" means the subject of the claim.
    for part in (text[found.end() :] if found[1] else text[: found.start()], _plain(claim)):
        thing = re.split(_THING_ENDS, part)[0]
        if rest := _cues("words", "blank", "dead", "holder", "stretch").sub("", thing).split():
            is_name = len(rest) == 1 and (f"`{rest[0]}`" in (fix + claim).lower() or rest[0] in code.lower())
            if is_name and re.search(rf"(?i){_DEFINES} {re.escape(rest[0])}\(", code):
                return frozenset()
            return (names_in(rest[0]) or None) if is_name else None
        if says(thing, "stretch") and not re.search(r"branch (?:in|of)|` has an? ", claim):
            return frozenset()
    return None


@lru_cache(maxsize=1 << 12)
def swap(fix: str) -> tuple[str, str] | None:
    """Return the code that goes, if the fix names it, and the code that comes, each without its arguments."""
    text = re.sub(r"\b(?:the|an?) |(?<=[`)]) call\b", "", split_fix(fix)[0].strip())
    for pattern in _SWAPS if re.search(r"`|\w[._:(]\S|[a-z][A-Z]", text) else ():
        if found := re.search(pattern, text, re.IGNORECASE):
            old, new = ((found[part] or "").partition("(")[0].strip("`.") for part in ("old", "new"))
            return (old, new) if old or re.fullmatch(r"[\w.:!]+", new) else None
    return None


def replaced(new: str, claim: str, code: str) -> str | None:
    """Return the call that "use `new` instead" replaces: one like it, one that is named, or the only one."""
    calls = set(re.findall(_CALLED, code))
    if names_in(new) <= names_in(code):
        return None  # It is a keyword, or a change of arguments.
    words = {term for token in code_tokens(new) for term in token.terms}
    shared = {call: sum(len(words.intersection(t.terms)) for t in code_tokens(call)) for call in calls}
    alike = {call for call in calls if 0 < shared[call] == max(shared.values())}
    named = {call for call in calls if re.search(rf"(?i)\b{re.split('[.:]', call)[-1]}\b", claim)}
    calls = alike or named or calls
    return calls.pop() if len(calls) == 1 else None


@lru_cache(maxsize=1 << 12)
def concerns(claim: str) -> frozenset[str]:
    """Return what a claim is broadly worried about, such as speed or security."""
    return frozenset(name for name in _table()["concerns"] if says(claim, name, "concerns"))
