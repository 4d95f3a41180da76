"""Read a review that is written in Markdown or plain prose.

Its code blocks are as often a fix or a paraphrase as a quote, so none is taken for a quote.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import PurePosixPath

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import RUN_AGAIN, failed, paragraphs, unlisted
from reviewgate.adapters.markdown.markers import topic_of
from reviewgate.adapters.reviewers.prose import words
from reviewgate.adapters.reviewers.prose.findings import Finding, Search
from reviewgate.adapters.reviewers.prose.outline import Node, Outline
from reviewgate.adapters.tools import text as linters
from reviewgate.decoding.files import MIB, LimitError
from reviewgate.matching.severity import classify, grade, is_foreign
from reviewgate.model.member import Json
from reviewgate.model.scales import SEVERITY_RANK, parse_category
from reviewgate.sarif.access import parse_cwes
from reviewgate.sarif.build import make_result, make_run

_NOUNS = (
    r"(?:issues?|bugs?|problems?|findings?|concerns?|comments?|defects?|regressions?"
    r"|vulnerabilit(?:y|ies)|suggestions)"
)
_ANY = (
    r"(?:(?:new|actionable|significant|major|real|obvious|material|discrete|clear|further"
    r"|remaining|code|review"
    r"|correctness|functional|introduced|blocking|high-confidence|exploitable|or|and),? ){0,5}"
)
_CLEAN = (
    r"(?i)(?:^\W*|\b(?:found|generated|identified|has|have|are|were|with) |[:,;—-] )(?:no|0"
    rf"|zero) {_ANY}{_NOUNS}"
    r"(?:\W*$| (?:were |was |have been )?(?:found|identified|detected|to report|in|with|posted)\b)"
    rf"|\b(?:did not|didn['’]t|do not|don['’]t) (?:find|identify|see|spot) (?:any |an? ){_ANY}{_NOUNS}"
    r"|^\W*(?:lgtm|approved?(?:\W*$)|(?:\w+ ){0,3}looks? good(?: to me\b|\W*$)|nothing to report)"
    r"|^\W*(?:verdict|recommendation|decision)\W+(?:approved?|pass|lgtm|ready to merge)\W*$"
    rf"|\bpatch is correct|^\W*(?:total |actionable )?{_NOUNS}(?: found| posted)?\W+(?:0|none)\W*$"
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
_CONCERNED = r"(?i)\bneeds? (?:changes|work|attention|fixes)"
_GAVE_UP = (
    r"(?i)^\W*(?:api error|execution error|error: |fatal: |traceback \(most|request (?:timed out|interrupted)"
    r"|(?:output |response )?truncated\W*$)|\breview (?:was |is )?(?:failed|interrupted"
    r"|incomplete|aborted|skipped)\b"
    r"|\b(?:i|we|copilot) (?:\w+ )?(?:unable to|not able to|wasn['’]t able to|could not"
    r"|couldn['’]t|cannot|can['’]t) "
    r"(?:review|(?:complete|finish) (?:the|this|my) review|(?:access|read|see"
    r"|fetch) the (?:diff|code|changes|repo|pull))"
    r"|\b(?:hit|reached) (?:your|the|my) (?:usage|context|output|session) limit"
    r"|\bran out of (?:context|tokens|time)"
    r"|\b(?:diff|input|patch) (?:was|is) (?:truncated|cut off|too (?:large|long))|\bonly reviewed the first"
    r"|\b(?:not|n['’]t) (?:review|read) the (?:remaining|rest)"
)
_TOTAL = (
    r"(?i)(?:\b(?:found|identified|generated) (\d{1,5}) (?:potential |total "
    rf"|new )?{_NOUNS}(?:\W*$|:| in\b| total| across)"
    rf"|^\W*(\d{{1,5}}) {_NOUNS} (?:were )?(?:found|identified)\b"
    rf"|^\W*(?:total {_NOUNS}(?: found)?|{_NOUNS} found|actionable comments posted)\W{{1,4}}(\d{{1,5}})\b)"
)
_DANGLING = r"(?:[,(]|\b(?:the|an|of|and|or|which|because|when|if|whose|than|into|its|their|but))$"
_WHOLE = (
    r"(?i)(?:(?:code |review |key )?(?:review|findings|issues|results?)(?: found)?|pull request overview)\W*"
)
_WHOLE_VERDICT = r"(?i)^\W*(?:(?:final |overall )?verdict\b|copilot reviewed )"
_INTRODUCTION = (
    r"(?i)\b(?:(?:i|we|copilot)(?:['’]ve| have)? reviewed|(?:my|here(?:['’]s| is) (?:an?"
    r"|the)) (?:\w+ ){0,2}review)\b"
    r"|^\W*reviewed "
)
_IS_REVIEW = r"(?i)(?<![a-z])(?:review(?:e[dr])?|audit|findings|bugbot)(?![a-z])"
_DOCUMENT = (
    r"(?i)(?:readme|changelog|contributing|license|code_of_conduct)\b|.*\.(?:log|json|ya?ml|xml|sarif)$"
)
_DATA = r"""\s*(?:\{|\[\s*[\[{"\]]|<\?xml)"""
_DATA_KEY = r"""(?m)["'](?:findings|severity|ruleId|claim|priority)["']: ?|^(?:findings|review):"""
_MARKDOWN = r"(?m)^(?:#{1,6} [^\n/]*[A-Za-z] |#{1,6} [A-Z]|\*\*\w|(?:[-*•]|\d+\.) \S|\| ?:?--|<details)"
_LONGEST = 2 * MIB


class _Review:
    def __init__(self, text: str, name: str) -> None:
        self.outline = Outline(text)
        self.search = Search(self.outline.root)
        self.nodes = [node for node in self.outline.root.walk() if node.text and node.kind != "code"]
        opening = " ".join(node.text[:300] for node in self.nodes[:2])
        first = [node for node in self.nodes[:1] if len(node.text.split()) < 8]
        first += [node for node in self.nodes if node.kind == "heading"][:1]
        title = " ".join(node.text[:150] for node in first)
        self.is_titled = bool(
            re.search(_IS_REVIEW, f"{name} {title[:300]}")
            or re.search(_INTRODUCTION, opening)
            or re.match(r"(?i)pull request overview", title)
        )
        self.is_security = bool(
            re.search(r"(?i)(?<!/)security[ _-](?:code )?(?:review|audit)", f"{name} {opening[:60]}")
        )
        unread = [*self.search.unread, *(each.node for each in self.search.doubtful)]
        self.sentences = [sentence for node in unread for sentence in words.sentences(node.text)]
        self.findings = self.search.findings()
        self.says_clean = not self.findings and self._says_clean()
        self.is_clean = self.says_clean and not self._doubt()
        if not (self.findings or self.is_clean) and self.is_titled:
            telling = [
                each
                for each in self.search.doubtful
                if _is_telling(each) and words.tone_of(each.title) != "content"
            ]
            self.findings = list(dict.fromkeys([*self.search.remarks(), *telling]))
        if self.findings and all(each.rank or each.settled for each in self.findings):
            self.findings += self.search.overlooked(self.findings)
        self.rejection = self._rejection()
        unsettled = [
            each for each in self.findings if not any(part.settled for part in (each, *each.repeats))
        ]
        self.has_serious = any(
            (each.worst_grade[1] or grade(each.claim).severity) in ("critical", "high") for each in unsettled
        )

    def _rejection(self) -> str | None:
        """Return the words in which the review rejects the change, wherever they stand."""
        for before, node in pairwise([self.outline.root, *self.nodes]):
            is_value = before.kind == "heading" and len(before.text) < 30 and len(node.text) < 30
            text = f"{before.text}: {node.text}" if is_value and node.kind == "text" else node.text
            text = re.sub(r"`[^`]* [^`]*`|\*\*", "", text[:2000])
            for match in re.finditer(_REJECTS, text):
                if not re.search(_NOT_THE_VERDICT, text[max(match.start() - 30, 0) : match.start()]):
                    return match[0]
        return None

    def _says_clean(self) -> bool:
        """An all-clear under one topic or severity speaks for that alone, unless every section has one."""
        unread = {*self.search.unread, *(each.node for each in self.search.doubtful)}
        headings = [node for node in self.nodes if node.kind == "heading"]
        parts = []
        for node in (self.outline.root, *headings):
            role = node.label.role if node.label else None
            own = [each for each in node.children if each in unread and each.kind != "heading"]
            is_clear = any(self._is_all_clear(each.text) for each in (node, *own))
            is_empty = role == "findings" and bool(own) and words.is_nothing(words.unmarked(own[0].text))
            is_whole = not node.rank or role == "recap" or re.fullmatch(_WHOLE, node.title.text[:80])
            is_title = node in headings[:1] and re.search(_IS_REVIEW, node.text)
            is_verdict = any(
                re.search(_WHOLE_VERDICT, each.text[:300]) and self._is_all_clear(each.text)
                for each in node.children
            )
            if is_verdict:
                return True
            if (is_clear or is_empty) and (is_whole or is_title or self._is_all_clear(node.text)):
                return True
            if node in unread and own and not is_title and role in (None, "findings"):
                parts.append(is_clear or is_empty)
        return len(parts) > 1 and all(parts)

    def _is_all_clear(self, text: str) -> bool:
        text = words.unmarked(text[:2000])
        text = re.sub(r"(?i)\bsecurity ", "", text) if self.is_security else text
        return any(
            re.search(_CLEAN, each)
            and not re.search(r"(?i)\b(?:but|however|except|yet|so far|other than)\b", each)
            for each in re.split(r"(?<=[.!?])\s", text)
        )

    def _doubt(self) -> bool:
        """Tell whether a review that calls itself clean also describes a fault."""
        if any(
            each.context.role == "findings" and not each.context.is_recap for each in self.search.doubtful
        ):
            return True
        remarks = {each.node for each in self.search.doubtful if not each.context.role}
        for node in (*self.search.unread, *(each.node for each in self.search.doubtful)):
            is_remark = node in remarks or self._is_all_clear(node.text)
            for text in words.sentences(node.text) if node.kind != "heading" else ():
                tone, is_unknown = words.tone_of(text), is_foreign(text)
                if tone == "content" and not (is_unknown and self._is_all_clear(text)):
                    continue
                harm = classify(text, presume=is_unknown or (bool(tone) and is_remark))
                rank = SEVERITY_RANK[harm.severity if harm else "info"]
                if rank == 0 or (rank == 1 and (tone or is_unknown or words.cited(text).line_start)):
                    return True
        # A paragraph after the all-clear that neither praises nor reports takes something back.
        return any(
            before.kind == node.kind == "text"
            and self._is_all_clear(before.text)
            and not (node.field or words.tone_of(node.text) or self._is_all_clear(node.text))
            and len(node.text.split()) > 5
            for before, node in pairwise(self.nodes)
        )

    def failures(self) -> Iterator[str]:
        if cut := self.outline.damage or self._cut():
            yield f"the review is not whole: {cut}. {RUN_AGAIN}"
        last = [words.unmarked(node.text[:600]) for node in self.nodes[-1:] if node.kind == "text"]
        if gave_up := next((text for text in (*self.sentences, *last) if re.search(_GAVE_UP, text)), None):
            yield failed("The reviewer", gave_up)
        remedy = "Check that the file is whole, or save the findings as a list in JSON."
        for difference in (*self.search.shortfalls[:5], *self._totals()):
            yield f"the review states another number of findings than could be read: {difference}. {remedy}"
        if self.rejection and self.findings and not self.has_serious:
            yield (
                f"the review says `{self.rejection}`, but none of the findings that could be read is graded "
                "high or critical. Read the review, make the changes that it asks for, and run it again."
            )
        if self.findings:
            return
        concerns = (re.search(_CONCERNED, text) for text in self.sentences if not words.is_nothing(text))
        if verdict := self.rejection or next((each[0] for each in concerns if each), None):
            yield unlisted(verdict)
        elif not self.is_clean:
            yield (
                "the review has no finding that can be read, and no all-clear such as `No issues found.` "
                "Have the reviewer list each finding with its severity and `file:line`."
            )

    def _cut(self) -> str | None:
        *_, last = self.outline.root.walk()
        text = last.text.rstrip()
        if last.kind == "code" or last is self.outline.root:
            return None
        if (
            last.kind == "heading"
            and last.rank < 7
            and not (words.is_nothing(text) or (last.label and last.label.total == 0))
        ):
            is_whole = (
                any(each.node is last for each in self.findings)
                and sum(not each.parts for each in self.findings) > 1
            )
            return (
                None
                if is_whole or re.search(f"{_CLEAN}|(?:verdict|score|rating|grade).*:.", text[:200].lower())
                else "nothing follows its last heading, so it is cut off"
            )
        is_unclosed = text.count("`") % 2 or re.sub(r"`[^`]*`", "", text).count("**") % 2
        if not text or is_unclosed or text.rstrip("*").endswith(":") or re.search(_DANGLING, text[-20:]):
            return "its last line is cut off"
        return None

    def _totals(self) -> Iterator[str]:
        """A total may leave out what is settled, or the lesser sections at the end."""
        groups = Counter(each.parent for each in self.findings).values()
        counts = {*accumulate(groups), sum(not each.settled for each in self.findings)}
        counts |= {sum(each.rank < rank for each in self.findings) for rank in range(3, 6)}
        stated = {
            int(match[match.lastindex or 0]) for text in self.sentences if (match := re.search(_TOTAL, text))
        }
        if (most := max(stated, default=0)) and most not in counts and sum(stated) not in counts:
            yield f"it says {most}, and {len(self.findings)} were read"
        worst = min((part.rank for each in self.findings for part in (each, *each.repeats)), default=9)
        for text in self.sentences:
            tally = re.match(r"(?i)(critical|high)(?: \w+)?\W{1,5}([1-9]\d{0,3})\W*$", text)
            if tally and worst > (tally[1].lower() == "high"):
                yield f"it says {tally[2]} {tally[1].lower()}, and none was read"
                return


def _is_telling(finding: Finding) -> bool:
    """Next steps, summaries and stray remarks alone do not show what was found."""
    role = finding.context.role
    return bool(
        finding.place.line_start or role in ("findings", "advice") or (not role and finding.place.path)
    )


@lru_cache(maxsize=1)
def _review(text: str, name: str) -> _Review:
    return _Review(text, name)


def _of(doc: Document) -> _Review:
    return _review(doc.text, PurePosixPath(doc.name.replace("\\", "/")).name)


def recognises(doc: Document) -> bool:
    """Take what has findings or an all-clear, or calls itself a review. A README or a log does neither."""
    name = PurePosixPath(doc.name.replace("\\", "/")).name
    is_ours = re.match(r"(?:<!--.*\s*)?\W*reviewgate\b", doc.text[:200])
    if is_ours or re.match(_DATA, doc.text) or not doc.text.strip() or re.match(_DOCUMENT, name):
        return False
    if not re.search(
        rf"(?im)^[ \t]*+(?:[-*•#|]|\d+[.)] )|{_NOUNS}|review|severity|lgtm|looks good|approve|\[P\d",
        doc.text[:65536],
    ):
        return False
    if len(doc.text) > _LONGEST:
        return bool(re.search(_IS_REVIEW, f"{name} {doc.text[:200]}"))
    review = _of(doc)
    if doc.fault and (not review.findings or re.search(_DATA_KEY, doc.text)):
        return False  # Its findings are in the data that is broken.
    if not re.search(_MARKDOWN, doc.text[:65536]) and linters.recognises(doc):
        return False
    if review.findings:
        marked = sum(bool(each.grade[1] or each.place.line_start) for each in review.findings)
        return review.is_titled or marked * 3 >= len(review.findings)
    return review.is_titled or (len(review.nodes) < 8 and bool(review.rejection or review.says_clean))


def read(doc: Document) -> list[Json]:
    if len(doc.text) > _LONGEST:
        raise LimitError("it is longer than the 2 MiB that a review in prose may have", remedy="Split it.")
    review = _of(doc)
    results = [_result(each) for each in review.findings]
    return [make_run("markdown", "Markdown review", results, prose=True, failures=list(review.failures()))]


def _result(finding: Finding) -> Json:
    parts = (finding, *finding.repeats)
    word, means = finding.worst_grade
    place = max((each.place for each in parts), key=lambda each: (bool(each.line_start), bool(each.path)))
    label = next(iter(finding.values("category")), "")[:100].strip("`")
    is_vulnerability = _is_security_review(finding.node)
    number = finding.node.title.number or finding.node.number or ""
    claim = paragraphs(*(each.claim for each in parts)) or finding.node.text or "A finding without text."
    return make_result(
        claim,
        path=place.path,
        region=place.region,
        id=number if number[:1].isalpha() else None,
        severity=word,
        means="critical" if is_vulnerability and means == "high" else means,
        category="security" if is_vulnerability else parse_category(label),
        category_hint=topic_of(label),
        cwes=parse_cwes(re.findall(r"CWE-\d{1,5}", claim)[:5]),
        fix=paragraphs(*(each.fix for each in parts)),
        suppressed=next((f"the review has it {each.settled}" for each in parts if each.settled), None),
    )


def _is_security_review(node: Node) -> bool:
    """Claude Code's security review titles its findings so. HIGH is its top word, as in its JSON."""
    return bool(re.match(r"\W*Vuln \d+:", node.text))
