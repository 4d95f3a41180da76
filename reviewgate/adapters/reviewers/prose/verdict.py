"""Read what a review says of the change as a whole: that it is clean, or that it must not be merged."""

import re
from itertools import pairwise, takewhile

from reviewgate.adapters.reviewers.prose import places, tone, words
from reviewgate.adapters.reviewers.prose.finding import Finding
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.matching.severity import classify, is_foreign
from reviewgate.model.scales import SEVERITY_RANK

COUNTED = (
    r"(?:issues?|bugs?|problems?|findings?|concerns?|comments?|defects?|regressions?"
    r"|vulnerabilit(?:y|ies)|suggestions)"
)
_ANY = (
    r"(?:(?:new|actionable|significant|major|real|obvious|material|discrete|clear|further"
    r"|remaining|code|review|qualifying"
    r"|correctness|functional|introduced|blocking|high-confidence|exploitable|or|and),? ){0,5}"
)
CLEAN = (
    r"(?i)(?:^\W*|\b(?:found|generated|identified|has|have|are|were|with) |[:,;—-] )(?:no|0"
    rf"|zero) {_ANY}{COUNTED}"
    r"(?:\W*$| (?:were |was |have been )?(?:found|identified|detected|generated|to report|in|with|posted)\b)"
    rf"|\b(?:did not|didn['’]t|do not|don['’]t) (?:find|identify|see|spot) (?:any |an? ){_ANY}{COUNTED}"
    r"|^\W*(?:lgtm|approved?(?:\W*$)|(?:\w+ ){0,3}looks? good(?: to me\b|\W*$)|nothing to report)"
    r"|^\W*(?:good to merge|no blockers(?: from me)?"
    r"|i have no (?:\w+ )?feedback(?: to provide)?)[.!]$"
    r"|^\W*(?:verdict|recommendation|decision|status)\W+(?:approved?|pass|lgtm|ready to merge)\W*$"
    rf"|\bpatch is correct|^\W*(?:total |actionable )?{COUNTED}(?: found| posted)?\W+(?:0|none)\W*$"
)
_REJECTS = (
    r"(?i)\b(?:request(?:s|ing|ed)?[ _]changes|changes[ _](?:are )?(?:requested|required)|patch is incorrect"
    r"|(?:do not|don['’]t|(?:should|must|can) ?not(?: be)?|can['’]t(?: be)?) (?:merged?"
    r"|ship(?:ped)?|approved?)"
    r"(?=\W*$|\s?[.!,:;—–(*-]| (?:this|it|yet|until|as|before|without|in its)\b)"
    r"|not (?:yet )?(?:lgtm|approved|mergeable|(?:production.)?ready(?=\W*$|\.| (?:to"
    r"|for) (?:be )?(?:merg|ship|prod|rel))"
    r"|safe to merge)|ready (?:to|for) merge\W+no\b|(?:lgtm|approved?) (?:once|after|provided)"
    r"|(?:must be (?:fixed|addressed|resolved)|fix(?:es)? (?:are )?required) before merg\w+"
    r"|(?:verdict|result|status|decision|recommendation|assessment)\W+(?:fail(?:ed)?|block(?:ed)?"
    r"|reject(?:ed)?|no.go"
    r"|needs?[ _](?:changes|work|fixes|revision))(?=\W*$|\s?[.!,:;—–(-]| until| before)|reject until)\b"
    r"|^\W*(?:rejected|blocked|no.go|needs[ _](?:changes|work|fixes))\W*$"
    r"|不[能可建议予]{1,2}合[并入]|マージ不可"
    r"|nicht (?:ge)?merge|no (?:debe )?fusionar|ne pas (?:fusionner|merger)"
)
_NOT_THE_VERDICT = (
    r"(?i)^\W*\[ \]|\w [\"“]$|\b(?:previous\w*|prior|earlier|round \d|no|not|without|nothing|if"
    r"|than)\b[^.:;—]*:?\W*$"
)
_WHOLE = (
    r"(?i)(?:(?:code |review |key |remaining |open )?(?:review|findings|issues|results?)(?: found)?"
    r"|pull request overview)\W*"
)
_COUNT = r"Copilot reviewed \d.{0,90} generated no"
_WHOLE_VERDICT = rf"(?i)^\W*(?:(?:final |overall )?verdict\b|{_COUNT})"
_SOUGHT = r"(?i)[\w ]{0,30}\b(?:considered|checked|examined|inspected|covered|reviewed)(?: \([\w ]+\))?: "
_WAIVED = rf"{tone.NO_ACTION}\)?\**:\**$"
"""The list after these words holds what the reviewer saw and let pass."""
_RATHER = rf" rather than an? (?:\w+ ){{0,2}}{COUNTED}\.$"
_LABELLED = r"\*\*[^*]{1,20}(?:\*\*:|:\*\*)"
IS_REVIEW = r"(?i)(?<![a-z])(?:review(?:e[dr])?|audit|findings|bugbot|round [2-9])(?![a-z])"


def rejection(root: Node) -> str | None:
    """Return the words in which the review rejects the change. In a table's cell they reject a finding."""
    cells = {node for each in root.walk() if each.kind == "row" for node in each.children}
    nodes = (node for node in root.walk() if node.text and node.kind != "code" and node not in cells)
    for before, node in pairwise([root, *nodes]):
        is_value = before.kind == "heading" and len(before.text) < 30 and len(node.text) < 30
        text = f"{before.text}: {node.text}" if is_value and node.kind == "text" else node.text
        text = re.sub(r"`[^`]* [^`]*`|\*\*", "", text[:2000])
        for match in re.finditer(_REJECTS, text):
            if not re.search(_NOT_THE_VERDICT, text[max(match.start() - 30, 0) : match.start()]):
                return match[0]
    return None


class AllClear:
    """The text that is no finding, searched for an all-clear and for what takes it back."""

    def __init__(self, root: Node, unread: list[Node], *, is_security: bool) -> None:
        self._root, self._unread, self._is_security = root, set(unread), is_security
        self._nodes = [node for node in root.walk() if node.text and node.kind != "code"]

    def is_given(self) -> bool:
        """An all-clear under one topic or severity speaks for that alone, unless every section has one."""
        headings = [node for node in self._nodes if node.kind == "heading"]
        parts = []
        for node in (self._root, *headings):
            role = node.label.role if node.label else None
            own = [each for each in node.children if each in self._unread and each.kind != "heading"]
            is_clear = any(self._is_in(each.text) for each in (node, *own))
            is_empty = role == "findings" and bool(own) and tone.is_nothing(words.unmarked(own[0].text))
            is_whole = not node.rank or role == "recap" or re.fullmatch(_WHOLE, node.title.text[:80])
            is_title = node in headings[:1] and re.search(IS_REVIEW, node.text)
            if any(re.search(_WHOLE_VERDICT, n.text[:300]) and self._is_in(n.text) for n in node.children):
                return True
            if (is_clear or is_empty) and (is_whole or is_title or self._is_in(node.text)):
                return True
            if node in self._unread and own and not is_title and role in (None, "findings"):
                parts.append(is_clear or is_empty)
        return len(parts) > 1 and all(parts)

    def is_doubtful(self, units: list[Finding]) -> bool:
        """Tell whether the review also describes a fault. The `units` are those that are no findings."""
        passed = {each for each in units if each.is_approved or each.context.lean == -2 or each.settled}
        remarks = [each for each in units if each not in passed and not tone.is_nothing(each.title)]
        if any(n.context.role == "findings" and not n.context.is_recap and n.lean >= 0 for n in remarks):
            return True
        plain = {node for each in remarks if not each.context.role for node in each.nodes}
        listed = {node for each in units if each.node.kind == "item" for node in each.nodes}
        ticked = {node for each in passed for node in each.nodes}
        is_abroad = is_foreign(" ".join(node.text[:200] for node in self._nodes[:20]))
        is_after, is_waived, header = False, False, self._header()
        # Copilot counts its comments, and what comes before its count describes the change.
        start = next((n for n, node in enumerate(self._nodes) if re.match(_COUNT, node.text)), 0)
        for n, node in enumerate(self._nodes):
            is_all_clear = self._is_in(node.text)
            is_after = is_after or is_all_clear
            if node not in listed:
                is_waived = bool(re.search(_WAIVED, node.text[-60:]))
            is_ticked = node in ticked or tone.mark(node.text) < 0
            is_read = node in self._unread and node.kind != "heading"
            for text in tone.sentences(self._without_topic(node)) if is_read else ():
                lean = tone.lean(text)
                is_unknown = (
                    node not in header
                    and is_foreign(text)
                    and (
                        is_abroad
                        or (is_after and node.kind == "text")
                        or not "".join(re.findall(r"\w", text)).isascii()
                    )
                )
                if (lean < 0 and not (is_unknown and self._is_in(text))) or (is_ticked and lean < tone.WISH):
                    continue
                # What comes before the all-clear mostly describes the change and the method.
                is_complaint = lean >= (1 if is_after else 2) and (is_all_clear or node in plain)
                harm = classify(re.sub(_RATHER, "", text), presume=is_unknown or is_complaint)
                rank = SEVERITY_RANK[harm.severity if harm else "info"]
                is_claimed = n >= start and (lean or is_unknown or places.cited(text).line_start)
                is_fault = rank == 0 or (
                    rank == 1 and is_claimed and not (is_waived or self._is_excused(node))
                )
                if is_fault and not tone.is_hardening(text):
                    return True
        # A paragraph after the all-clear that neither praises nor reports takes something back.
        return any(
            before.kind == node.kind == "text"
            and self._is_in(before.text)
            and not (node.field or tone.lean(node.text) or self._is_in(node.text))
            and len(node.text.split()) > 5
            for before, node in pairwise(self._nodes)
        )

    def _is_excused(self, node: Node) -> bool:
        """Tell whether a remark ends by saying that it is no fault."""
        kind = "(?:security )?" if self._is_security else ""
        return bool(re.search(rf"(?i)\bnot (?:an? )?{kind}(?:defect|bug|vulnerability)\W*$", node.text[-60:]))

    def _header(self) -> set[Node]:
        """Return the labelled lines under the title that give the review's date and such."""
        lines = list(takewhile(lambda node: re.match(_LABELLED, node.text), self._nodes[1:9]))
        is_dated = any(re.search(r":\W*\d{4}-\d\d-\d\d\W*$", node.text[:80]) for node in lines)
        return {node for node in lines if is_dated and not places.cited(node.text).line_start}

    def _is_in(self, text: str) -> bool:
        text = words.unmarked(text[:2000])
        text = re.sub(r"(?i)\bsecurity ", "", text) if self._is_security else text
        return any(
            re.search(CLEAN, each)
            and not re.search(r"(?i)\b(?:but|however|except|yet|so far|other than)\b", each)
            for each in re.split(r"(?<=[.!?])\s", text)
        )

    def _without_topic(self, node: Node) -> str:
        """In `**SQL injection**: no input reaches a query`, the harm is only what was looked for."""
        topic = re.match(r"\*\*[^*]{3,40}\*\*", node.text)
        body = node.text[topic.end() :] if topic else node.text
        is_denied = re.search(r"(?i)\b(?:no|never|cannot|can['’]t)\b", body)
        is_cleared = topic and is_denied and classify(topic[0], presume=False)
        if topic and re.search(r"(?i) (?:protection|prevention):?\*\*$", topic[0]) and len(body.split()) > 4:
            return body if tone.lean(body) <= 0 else node.text
        if tone.lean(body) == tone.WISH:
            return node.text
        if self._is_security and (is_cleared or re.match(_SOUGHT, words.unmarked(node.text[:80]))):
            return ""
        return body if is_denied or tone.lean(body) < 0 else node.text
