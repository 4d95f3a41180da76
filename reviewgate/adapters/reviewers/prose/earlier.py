"""Find what a second review leaves open without grading it. Its silence would clear the earlier finding."""

import re
from collections.abc import Iterator

from reviewgate.adapters.reviewers.prose import tone, words
from reviewgate.adapters.reviewers.prose.finding import Finding
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.adapters.reviewers.prose.verdict import COUNTED
from reviewgate.matching.severity import classify, grade

_FIXED = r"(?:fixed|resolved|addressed)"
_AGAIN = (
    r"(?i)\b(?:re-?review|(?:follow-up|second|third) (?:review|pass|round|look)|round [2-9]"
    r"|duplicate comments|(?:earlier|previous(?:ly)?|prior|(?:my|the) (?:last|first)) (?:\w+ ){0,2}"
    rf"(?:{COUNTED}|review|round|feedback|p[01]))\b"
)
_EARLIER = (
    rf"(?i)\b(?:earlier|previous(?:ly)?|prior|last|original|other)\b[\w ]{{0,20}}\b(?:{COUNTED}|review|one)\b"
)
_UNFINISHED = (
    rf"(?i)\b(?:part(?:ial)?ly|mostly|largely|half)[ -]{_FIXED}|\b{_FIXED}[\w ,]{{0,20}} except\b"
    rf"|\b{_FIXED} (?:only )?(?:in part|part(?:ial)?ly)\b"
    r"|\b(?:partial|incomplete) fix\b|\bfix (?:is|was) (?:only )?(?:partial|incomplete|insufficient)"
    rf"|\b(?:(?:most|some|all but \w+) of|(\d+|one|two|three)(?:/| of | out of )(?!(?:the )?\1\b))"
    rf"[\w ]{{0,30}}{COUNTED}[\w ]{{0,20}} {_FIXED}"
    r"|(?:\bnot|n['’]t|\bunable to) (?:confirm|verify|find|see) (?:the|that|this|a|any) fix"
    r"|\bfix\b.{0,40} (?:was|been) reverted"
)
"""These words speak of an earlier finding wherever they stand."""
_DENIED = r"(?i)(?:it|they|that|this) (?:has|have|is|was|are|were|does|did)(?: not|n['’]t)(?: been)?\W*$"
_ALL_FIXED = (
    r"(?i)(?:\b(?:all|both|every|(\d+)(?:/| of )\1)\b[\w ,-]{0,60}"
    r"|^\W*(?:the|my) (?:earlier|previous|prior)[\w ]{0,30} (?:is|are|was|were|been)(?: now)?)"
    rf"(?<!not) {_FIXED}(?:\W*$|, and\b)|\b{_FIXED} (?:all|both|every)\b(?! but)"
)
_OPEN = rf"(?:open|outstanding|remaining|carried over|un{_FIXED})"
_STANDS = (
    r"(?i)\bstill (?:open|there|present|outstanding|vulnerable|broken|appl(?:y|ies)|stands?|exists?|occurs"
    r"|panics|crashes|leaks|throws|possible|(?:exploit|reach|bypass)able|reproduc\w+|needs)\b"
    r"|\b(?:remain|persist|(?<!it )(?<!approval )stand)s?(?:\W*$|[:,;]| (?:open|outstanding))"
    rf"|(?:\bnot|n['’]t|\byet to) (?:yet |be |been |fully |completely ){{0,3}}(?:{_FIXED}|touched)\b"
    rf"|(?<!previously )\bun{_FIXED}\b|\b(?:[1-9]\d?|one|two|the) {_OPEN}(?:\W*$|,| {COUNTED})"
    r"|\bneeds? (?:another (?:pass|look)|more work)|\bwon['’]?t fix"
    rf"|^\W*{_OPEN}(?: {COUNTED})?\W*$|\b{_OPEN}: [1-9]|^{_FIXED}\??: \W*no\b"
    r"|(?:: |[—–(-] ?)(?:partial(?:ly)?|mostly|open|outstanding|deferred|regressed|reopened)(?:\W*$| [—–(-])"
)
_NONE = r"(?i)\b(?:no|none|nothing|neither|zero|if|whether)\b|(?<![\w/])0 $"
_HARMLESS = (
    r"(?i)\b(?:minor|low|medium|nit\w*|optional|suggestions?|non.?blocking|pre.?existing|dismissed|accepted)\b"
    rf"|\bw(?:as|ere)\b.{{0,80}} now (?:\w+ )?{_FIXED}\W*$|{tone.HOLDS}"
)
_CLOSED = rf"(?i)\b(?:{_FIXED}|verified|done|closed|pass(?:e[sd])?|ok|n/a|withdrawn|obsolete|no longer)\b"
_GRAVE = {
    "critical": r"(?i)\b(?:critical|blocker|p0)\b",
    "high": r"(?i)\b(?:critical|blocker|high|major|p[01])\b",
}


def left_open(nodes: list[Node], findings: list[Finding], unsettled: list[Finding]) -> str | None:
    """Return the words that say so. Beside a high finding, only a critical fault is looked for."""
    listed = {each.worst_grade[1] or grade(each.claim).severity for each in unsettled}
    if "critical" in listed or ("high" in listed and any(each.harm for each in unsettled)):
        return None
    graded = [each for each in unsettled if each.worst_grade[1]]
    closed = [each for each in findings if each.settled and not _is_fixed_loosely(each)]
    skipped = {node for each in (*graded, *closed) for part in (each, *each.repeats) for node in part.nodes}
    read = {node for each in unsettled for part in (each, *each.repeats) for node in part.nodes}
    for row in (node for node in nodes if node.kind == "row"):
        last = row.children[-1].text.partition(": ")[2] if row.children else row.text.rpartition(" | ")[2]
        skipped.update(row.walk() if words.is_done(last) or last == "0" else ())
    is_again = _is_second_review(nodes)
    is_listed = any(
        re.search(said, node.text[:2000])
        for each in graded
        for node in (each.parent, *each.nodes)
        for said in (_STANDS, _UNFINISHED, _EARLIER)
    )
    level = "critical" if "high" in listed else "high"
    for node in (each for each in nodes if each not in skipped):
        under = [each for each in node.children if each not in skipped and not _is_empty(each)]
        if node.kind == "heading" and node.children and not under:
            continue
        for clause, is_plain in _open_clauses(node):
            harm = None if node in read else classify(clause, presume=False)
            is_grave = re.search(_GRAVE[level], clause) or (harm and harm.severity in ("critical", level))
            is_earlier = is_plain or is_again or (node not in read and re.search(_EARLIER, clause))
            if is_grave or (is_earlier and (node in read or (level == "high" and not is_listed))):
                return clause.replace("`", "")
    return None


def is_undecided(nodes: list[Node], approves: bool) -> bool:
    """Tell whether it speaks of an earlier review, and does not plainly say that all of that is fixed.

    No list of words knows every way to leave a finding open, so such a review clears only what it names.
    """
    if not _is_second_review(nodes):
        return False
    if approves and not any(re.search(r"(?i)\bno (?:\w+ )?new\b", node.text[:2000]) for node in nodes):
        return False
    # In a table of statuses, `left_open` already doubts each one that is not closed.
    cells = (cell for node in nodes if node.kind == "row" for cell in node.walk())
    if any(re.search(rf"(?i)\b{_FIXED}\b", cell.text) for cell in cells):
        return False
    return not any(re.search(_ALL_FIXED, each) for node in nodes for each in tone.sentences(node.text))


def _is_second_review(nodes: list[Node]) -> bool:
    return any(re.search(_AGAIN, node.text[:2000]) for node in nodes)


def _is_fixed_loosely(finding: Finding) -> bool:
    """A heading or a tag says that it is fixed, which its own words may take back."""
    return not finding.values("status") and bool(re.search(f"(?i){_FIXED}", finding.settled or ""))


def _is_empty(node: Node) -> bool:
    return tone.is_nothing(words.unmarked(node.text))


def _open_clauses(node: Node) -> Iterator[tuple[str, bool]]:
    """Yield each clause that says that something is not fixed, and whether it can only mean a finding."""
    for status in (each.text for each in node.children if node.kind == "row"):
        is_open = status.startswith("status: ") and tone.mark(status) >= 0 and not re.search(_CLOSED, status)
        if is_open and not re.search(_HARMLESS, said := f"{node.text}, {status}"):
            yield said, False
    is_claimed = False
    for cell in node.text.split(" | "):
        for clause in (part for each in tone.sentences(cell) for part in tone.parts(each)):
            if is_claimed and re.match(_DENIED, clause):
                yield cell, True
            is_claimed = bool(re.search(r"(?i)\b(?:fix|resolv|address)", clause))
            for said in () if re.search(_HARMLESS, clause) else (_UNFINISHED, _STANDS):
                if any(
                    not re.search(_NONE, clause[: each.start()])
                    and not (each[0].startswith(("still", "remain")) and tone.mark(node.text) < 0)
                    and not re.match(r"(?i)(?: \w+s)?: (?:0|none)\b", clause[each.end() :])
                    for each in re.finditer(said, clause)
                ):
                    yield clause, said == _UNFINISHED
