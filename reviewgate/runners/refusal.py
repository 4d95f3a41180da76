"""Find the words in which an agent or a reviewer says that it did not do its work."""

import re

_CANNOT = r"(?:can(?:not|['’]t)|could(?: not|n['’]t)|unable to|(?:not|n['’]t) able to|failed to)"
_WORK = r"(?:diff|patch|change(?:s|set)?|code(?:base)?|files?|repo(?:sitory)?|pull(?: request)?|contents?)"
_REFUSAL = (
    rf"(?im)(?:^\W*|[.:] |\b(?:i|we|copilot)(?:['’]\w+)? (?:\w+ ){{0,2}}?(?:\w+(?=n['’]t))?)"
    rf"{_CANNOT} (?:\w+ly )?"
    r"(?:review|analy[sz]e|help|assist|comply|proceed|(?:complete|finish|perform|do) (?:\w+ ){1,2}review"
    rf"|(?:access|read|see|open|fetch|load|view|inspect|retrieve|parse) (?:\w+ ){{1,2}}{_WORK}\b(?! \w+ing))"
    r"|\b(?:(?:i|we) (?:do|did)(?: not|n['’]t) have|i need) (?:\w+ )?(?:access|permission|approval)"
    r"|\b(?:please|you) (?:\w+ )?(?:paste|share|provide) the (?:diff|code|changes)"
    rf"|\bno {_WORK} (?:was |were |is |has been )?(?:provided|given|supplied|attached|included)"
    r"|\bdiff (?:was|is|(?:appears|seems)(?: to be)?) (?:empty|missing|truncated|cut off|too (?:large|long))"
    r"|\b(?:input|patch) (?:was|is) (?:truncated|cut off|too (?:large|long))(?! to \d)"
    r"|\breview (?:was |is )?(?:failed|interrupted|incomplete|aborted|skipped|not (?:done|performed))\b"
    r"|\b(?:only (?:reviewed|read)|(?:reviewed|read) only) (?:the first|part)"
    r"|\b(?:not|n['’]t) (?:review|read) the (?:remaining|rest)|\bran out of (?:context|tokens|time)"
    r"|\b(?:hit|reached) (?:(?:your|my) \w+|the (?:usage|context|output|session)) limit"
    r"|^\W*(?:api error|execution error|error: |fatal: |traceback \(most|request (?:timed out|interrupted)"
    r"|(?:output |response )?truncated\W*$)"
)
_HEDGE = (
    rf"(?i)\b(?:{_CANNOT}|(?:did|have|has|is|was)(?: not|n['’]t) (?:yet |fully )?(?:manage|finish|fix|solve"
    r"|resolve|complete)\w*)\b(?! (?:run|execute|test|verify)\b)"
    r"|\b(?:g[ai]ve up|giving up|sorry|unfortunately|partial(?:ly)?|partly|unfinished|incomplete|unresolved"
    r"|not (?:sure|fixed|possible)|no (?:fix|luck)|todo|placeholder|manual(?:ly)?|ran out of"
    r"|stopp(?:ed|ing) here"
    r"|still (?:fail|broken|wrong|need|there|present|occur)\w*|(?:problem|bug|issue) (?:remains|persists))\b"
)


def _own_words(text: str) -> str:
    return re.sub(r"(?s)```.*?```|`[^`\n]* [^`\n]*`", "", text)


def refusal_in(text: str) -> str | None:
    """Return the words that say that the agent did not read all that it was given."""
    text = _own_words(text)
    found = re.search(_REFUSAL, text)
    return re.split(r"[.\n]", text[found.start() :].lstrip(".: \n")[:200])[0] if found else None


def hedges(text: str) -> bool:
    """Tell whether an account of a fix may mean that it is not done. This errs towards doubt."""
    return bool(re.search(_HEDGE, _own_words(text)) or refusal_in(text))
