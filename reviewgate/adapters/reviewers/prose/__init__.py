"""Read a review that is written in Markdown or plain prose.

Its code blocks are as often a fix or a paraphrase as a quote, so none is taken for a quote.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import PurePosixPath

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import RUN_AGAIN, failed, paragraphs, unlisted
from reviewgate.adapters.markdown.markers import topic_of
from reviewgate.adapters.reviewers.prose import earlier, repeats, selection, tone, verdict, words
from reviewgate.adapters.reviewers.prose.finding import Finding
from reviewgate.adapters.reviewers.prose.outline import Outline
from reviewgate.adapters.reviewers.prose.units import Units
from reviewgate.adapters.reviewers.prose.verdict import CLEAN, COUNTED, IS_REVIEW
from reviewgate.adapters.tools import text as linters
from reviewgate.decoding.files import MIB, LimitError
from reviewgate.matching.severity import classify, grade, is_foreign
from reviewgate.model.member import Json
from reviewgate.model.scales import Severity, parse_category
from reviewgate.runners.refusal import refusal_in
from reviewgate.sarif.access import parse_cwes
from reviewgate.sarif.build import make_result, make_run

_CONCERNED = r"(?i)\bneeds? (?:changes|work|attention|fixes)"
_TOTAL = (
    r"(?i)(?:\b(?:found|identified|generated) (\d{1,5}) (?:potential |total "
    rf"|new )?{COUNTED}(?:\W*$|:| in\b| total| across)"
    rf"|^\W*(\d{{1,5}}) {COUNTED} (?:were )?(?:found|identified)\b"
    rf"|^\W*(?:total {COUNTED}(?: found)?|{COUNTED} found|actionable comments posted)\W{{1,4}}(\d{{1,5}})\b)"
)
_SCORE = r"(?:verdict|score|rating|grade|confidence).*:."
_DANGLING = r"(?:[,(]|\b(?:the|an|of|and|or|which|because|when|if|whose|than|into|its|their|but))$"
_INTRODUCTION = (
    r"(?i)\b(?:(?:i|we|copilot)(?:['’]ve| have)? reviewed|(?:my|here(?:['’]s| is) (?:an?"
    r"|the)) (?:\w+ ){0,2}review)\b"
    r"|^\W*reviewed "
)
_THE_CHANGE = r"\b(?i:the|this|your) (?i:diff|patch|pr|pull request|merge request|changes?|commit)\b"
_DOCUMENT = (
    r"(?i)(?:readme|changelog|contributing|license|code_of_conduct)\b|.*\.(?:log|json|ya?ml|xml|sarif)$"
)
_DATA = r"""\s*(?:\{|\[\s*[\[{"\]]|<\?xml)"""
_DATA_KEY = r"""(?m)["'](?:findings|severity|ruleId|claim|priority)["']: ?|^(?:findings|review):"""
_MARKDOWN = r"(?m)^(?:#{1,6} [^\n/]*[A-Za-z] |#{1,6} [A-Z]|\*\*\w|(?:[-*•]|\d+\.) \S|\| ?:?--|<details)"
_VULNERABILITY = r"\W*Vuln \d+:"
"""Claude Code's security review titles its findings so. HIGH is its top word, as in its JSON."""
_LONGEST = 2 * MIB


class _Review:
    def __init__(self, text: str, name: str) -> None:
        self.outline = Outline(text)
        self.units = Units(self.outline.root)
        self.nodes = [node for node in self.outline.root.walk() if node.text and node.kind != "code"]
        opening = " ".join(node.text[:300] for node in self.nodes[:2])
        first = [
            node for node in self.nodes[:1] if len(node.text.split()) < (14 if "Review" in node.text else 8)
        ]
        first += [node for node in self.nodes if node.kind == "heading"][:1]
        title = " ".join(node.text[:150] for node in first)
        roles = {node.label.role for node in self.nodes if node.kind == "heading" and node.label}
        self.is_titled = bool(
            re.search(IS_REVIEW, f"{name} {title[:300]}")
            or re.search(_INTRODUCTION, opening)
            or re.match(r"(?i)pull request overview", title)
            or ("praise" in roles and roles & {"findings", "advice"})
        )
        self.is_on_change = bool(re.search(_THE_CHANGE, opening))
        sure = selection.sure(self.units)
        self.others = others = [each for each in self.units.all if each not in sure]
        unread = [*self.units.unread, *(node for each in others for node in each.nodes)]
        self.sentences = [sentence for node in unread for sentence in tone.sentences(node.text)]
        chosen = {*sure, *selection.graver(self.units, sure)}
        beside = sum(not each.settled for each in chosen)
        is_security = re.search(
            r"(?i)(?<!/)security[ _-](?:code )?(?:review|audit)", f"{name} {opening[:60]}"
        )
        all_clear = verdict.AllClear(self.outline.root, unread, is_security=bool(is_security))
        self.approves = all_clear.is_given()
        self.says_clean = self.approves and not beside
        self.is_clean = self.says_clean and not all_clear.is_doubtful(others)
        if not self.is_clean and (chosen or self.is_titled or self.is_on_change):
            is_regular = sum(bool(each.grade[1] or each.place.line_start) for each in chosen) > 1
            remarks = [
                each
                for each in selection.remarks(self.units, beside)
                if each.node.kind != "text" or not (self.says_clean or verdict.rejection(each.node))
            ]
            chosen.update(filter(selection.stands_out, remarks) if is_regular else remarks)
            if len(chosen) == 1 and not any(
                n.is_sure or n.node.kind != "text" or n.place.path for n in chosen
            ):
                chosen.clear()  # One stray paragraph does not show that a review took place.
        if self.is_clean:
            chosen.update(selection.beside_all_clear(self.units))
        if not (chosen or self.says_clean) and self.is_titled:
            chosen = set(selection.last_resort(self.units))
        rows = [each for each in others if each.node.kind == "row" and each.grade[1] and each not in chosen]
        self.findings = repeats.joined([each for each in self.units.all if each in chosen], rows)
        if self.findings and not self.is_clean and all(each.rank or each.settled for each in self.findings):
            self.findings += selection.overlooked(self.units, self.findings)
        self.rejection = verdict.rejection(self.outline.root)
        self.unsettled = unsettled = [
            each for each in self.findings if not any(part.settled for part in (each, *each.repeats))
        ]
        self.has_serious = any(
            (each.worst_grade[1] or grade(each.claim).severity) in ("critical", "high") for each in unsettled
        )

    def failures(self) -> Iterator[str]:
        if cut := self.outline.damage or self._cut():
            yield f"the review is not whole: {cut}. {RUN_AGAIN}"
        last = [words.unmarked(node.text[:600]) for node in self.nodes[-1:] if node.kind == "text"]
        if gave_up := next(filter(refusal_in, (*self.sentences, *last)), None):
            yield failed("The reviewer", gave_up)
        remedy = "Check that the file is whole, or save the findings as a list in JSON."
        for difference in self._totals():
            yield f"the review states another number of findings than could be read: {difference}. {remedy}"
        if self.rejection and self.findings and not self.has_serious:
            yield (
                f"the review says `{self.rejection}`, but none of the findings that could be read is graded "
                "high or critical. Read the review, make the changes that it asks for, and run it again."
            )
        if left := earlier.left_open(self.nodes, self.findings, self.unsettled):
            yield (
                f"the review says `{left[:120]}`, but grades no such finding. Fix it and review again, "
                "or have the reviewer list each open finding with its severity and `file:line`."
            )
            return
        if self.findings and (
            self.is_clean
            or any(not each.settled for each in self.findings)
            or not (self.says_clean or selection.has_stray_doubt(self.others))
        ):
            return
        concerns = (re.search(_CONCERNED, text) for text in self.sentences if not tone.is_nothing(text))
        if said := self.rejection or next((each[0] for each in concerns if each), None):
            yield unlisted(said)
        elif self.says_clean and not self.is_clean:
            yield (
                "the review gives an all-clear, but its other words may describe a fault. "
                "Have the reviewer list each finding with its severity and `file:line`."
            )
        elif not self.is_clean:
            yield (
                "the review has no finding that can be read, and no all-clear such as `No issues found.` "
                "Have the reviewer list each finding with its severity and `file:line`."
            )

    def _cut(self) -> str | None:
        *_, last = self.outline.root.walk()
        text = re.sub(r"(?<=\S) :[\w+]{2,30}:$", "", last.text.rstrip())  # An emoji's code ends no label.
        if last.kind == "code" or last is self.outline.root:
            return None
        if last.kind == "heading" and last.rank < 7:
            is_whole = tone.is_nothing(text) or (last.label and last.label.total == 0)
            is_entry = sum(not each.parts for each in self.findings) > 1 and self.findings[-1].node is last
            if is_whole or is_entry or re.search(f"{CLEAN}|{_SCORE}", text[:200]):
                return None
            return "nothing follows its last heading, so it is cut off"
        is_unclosed = text.count("`") % 2 or re.sub(r"`[^`]*`", "", text).count("**") % 2
        if not text or is_unclosed or text.rstrip("*").endswith(":") or re.search(_DANGLING, text[-20:]):
            return "its last line is cut off"
        return None

    def _totals(self) -> Iterator[str]:
        """A total may leave out what is settled, or the lesser sections at the end."""
        read = {part for each in self.findings for part in (each, *each.repeats)}
        for section, held in self.units.totals[:50]:
            counts = {sum(each in read for each in held), sum(each.is_marked for each in held), len(held)}
            if section.label and section.label.total not in counts:
                yield f"the section `{section.title.text[:60]}` holds {sum(each in read for each in held)}"
        groups = Counter(each.parent for each in self.findings).values()
        counts = {*accumulate(groups), sum(not each.settled for each in self.findings)}
        counts |= {sum(each.is_marked for each in self.findings), sum(each.is_sure for each in self.findings)}
        counts |= {sum(each.is_marked for each in read)}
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
        rf"(?im)^[ \t]*+(?:[-*•#|]|\d+[.)] )|{COUNTED}|review|severity|lgtm|looks good|approve|\[P\d"
        rf"|{_THE_CHANGE}",
        doc.text[:65536],
    ):
        return False
    if len(doc.text) > _LONGEST:
        return bool(re.search(IS_REVIEW, f"{name} {doc.text[:200]}"))
    review = _of(doc)
    if doc.fault and (not review.findings or re.search(_DATA_KEY, doc.text)):
        return False  # Its findings are in the data that is broken.
    if not re.search(_MARKDOWN, doc.text[:65536]) and linters.recognises(doc):
        return False
    if review.findings:
        marked = sum(
            bool(each.grade[1] or each.place.line_start or (each.is_sure and each.place.path))
            for each in review.findings
        )
        return review.is_titled or review.is_on_change or marked * 3 >= len(review.findings)
    return review.is_titled or (len(review.nodes) < 8 and bool(review.rejection or review.says_clean))


def read(doc: Document) -> list[Json]:
    if len(doc.text) > _LONGEST:
        raise LimitError("it is longer than the 2 MiB that a review in prose may have", remedy="Split it.")
    review = _of(doc)
    results = [_result(each, review) for each in review.findings]
    undecided = earlier.is_undecided(review.nodes, review.approves) or None
    failures = list(review.failures())
    return [
        make_run("markdown", "Markdown review", results, prose=True, failures=failures, undecided=undecided)
    ]


def _ungraded(finding: Finding, review: _Review) -> Severity | None:
    """Grade what its standing shows to be no fault. Return None to leave it to the classifier."""
    parts = (finding, *finding.repeats)
    is_advice = all(each.context.role == "advice" and not each.is_marked for each in parts)
    if review.says_clean and is_advice and tone.is_hardening(finding.claim):
        return "low"
    is_minor = finding.context.role == "notes" and words.severity_of(finding.parent.text) == "low"
    if review.is_clean or is_minor or (review.approves and all(each.lean == -2 for each in parts)):
        return grade(finding.claim, is_approval=True).severity
    if is_advice and not any(classify(each.claim, presume=False) or is_foreign(each.claim) for each in parts):
        return "medium"
    return None


def _result(finding: Finding, review: _Review) -> Json:
    parts = (finding, *finding.repeats)
    word, means = finding.worst_grade
    means = means or _ungraded(finding, review)
    place = max((each.place for each in parts), key=lambda each: (bool(each.line_start), bool(each.path)))
    label = next(iter(finding.values("category")), "")[:100].strip("`")
    is_vulnerability = re.match(_VULNERABILITY, finding.node.text)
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
