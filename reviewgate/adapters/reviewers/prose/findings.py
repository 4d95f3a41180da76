"""Find the findings in a review's outline, by their own marks and by the section that holds them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reviewgate.adapters.fields import Place, paragraphs, parse_lines
from reviewgate.adapters.markdown.markers import importance
from reviewgate.adapters.reviewers.prose import words
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.adapters.reviewers.prose.words import Field, Role
from reviewgate.matching.severity import classify, grade, worst_harm
from reviewgate.model.scales import SEVERITY_RANK, Severity

_MOST_COMPARED = 300
_SCOPE = r"(?i)\b(?:examined|checked|looked)(?: for| at| the following)?:\W*$"
"""The list after these words names what was looked for, and not what was found."""
_TESTS = r"(?i)\b(?:tests?|coverage)\b"
"""A bare wish for a test goes with a finding that is already there."""
_OFFER = r"(?i)\b(?:I can(?: also)?|(?:like|want) me to)\W*$"
"""The list after these words offers work on the findings above it."""
_SCORE = r"(?i)(?:overall )?(?:rating|score|grade):[^.]{0,30}(?:\.\d[^.]{0,20})?$"
_COMMON_WORDS = (
    "the and for with from that this into not are all any when instead also should consider ensure add"
    " use fix implement make update create replace remove improve optional done proper issue could would new"
    " more"
)
_SINGLE: tuple[Field, ...] = ("place", "severity", "title", "text", "fix")
"""Where one of these comes again, the next finding has begun."""


class Context(NamedTuple):
    """What the headings above a node say about it."""

    role: Role | None = None
    word: str | None = None
    path: str | None = None
    settled: str | None = None
    is_recap: bool = False
    is_remedy: bool = False
    """It is under recommendations that follow findings, and so most likely repeats them."""


class Finding:
    """A node with what stands under it, and the nodes after it that continue it."""

    def __init__(self, node: Node, context: Context, parent: Node) -> None:
        self.node, self.context, self.parent = node, context, parent
        self.more: list[Node] = []
        self.repeats: list[Finding] = []

    @cached_property
    def parts(self) -> list[tuple[Field | None, str, Node]]:
        """Return each piece of text in order, with the field that it belongs to."""
        found: list[tuple[Field | None, str, Node]] = []
        current: Field | None = None
        for node in (each for top in (*self.node.children, *self.more) for each in top.walk()):
            if node.field:
                found.append((*node.field, node))
                current = node.field[0] if node.field[0] == "fix" or not node.field[1] else None
            else:
                is_value = current == "fix" or node.kind != "code"
                found.append((current if is_value else None, node.text, node))
                current = current if current == "fix" else None
        return found

    def values(self, *fields: Field | None) -> list[str]:
        return [text for field, text, node in self.parts if field in fields and text and node.kind != "code"]

    @cached_property
    def title(self) -> str:
        return self.node.title.text or next(iter(self.values("title") or self.values("text", None)), "")

    @cached_property
    def place(self) -> Place:
        named = words.cited(" ".join(self.values("place")[:5]), named=True)
        own = words.cited(self.title)
        lines = parse_lines(next(iter(self.values("line")), "").strip("`"))
        for text in (*self.values("place")[:1], self.title):
            lines = lines if lines[0] else words.lines_in(text)
        stated = named if named.path else own if own.line_start else Place(self.context.path)
        if stated.line_start or (stated.path and lines[0]):
            return stated if stated.line_start else Place(stated.path, *lines)
        texts = self.values(None, "text", "detail", "place", "line")[:40]
        fences = [
            re.sub(r"^(\d+):(\d+):(.+)", r"\3:\1-\2", n.info) for _, _, n in self.parts if n.kind == "code"
        ]
        places = [own, *map(words.cited, (*texts, *fences[:5], *self.values("fix")[:5]))]
        places = [
            each for each in places if each.path and (not stated.path or stated.path.endswith(each.path))
        ]
        if placed := next((each for each in places if each.line_start), None):
            return placed._replace(path=stated.path or placed.path)
        for text in texts[:3]:
            lines = lines if lines[0] else words.lines_in(text)
        path = stated.path or next((each.path for each in places), None)
        return Place(path, *lines) if path else Place()

    @cached_property
    def grade(self) -> tuple[str | None, Severity | None]:
        """Return the reviewer's word and its meaning. The finding's own outweighs its section's."""
        rated = [text for text in self.values("detail") if len(text) < 12 and self.node.kind == "row"]
        tagged = [
            words.title_of(text).word for text in self.values(None)[:1] if not self.node.title.text.count(" ")
        ]
        # `Suggestions` is too weak a word to make an exploit low.
        section = None if self.context.role == "advice" and worst_harm(self.title) else self.context.word
        for word in filter(None, (*self.values("severity"), self.node.title.word, *tagged, section, *rated)):
            first = re.split(r"[(.;,]| [—–-] ", word[:200])[0].strip("`* ")
            said = word[:60] if word == self.context.word or not words.severity_of(first) else first[:60]
            if means := words.severity_of(said):
                return said, means
            if any("importance[" in node.text for _, _, node in self.parts) and word.isdecimal():
                return f"importance {word[:2]}", importance(int(word[:2]))
        return None, None

    @property
    def rank(self) -> int:
        return SEVERITY_RANK[self.grade[1]] if self.grade[1] else len(SEVERITY_RANK)

    @property
    def worst_grade(self) -> tuple[str | None, Severity | None]:
        return min((self, *self.repeats), key=lambda each: each.rank).grade

    @property
    def claim(self) -> str:
        skipped = ("place", "line", "severity", "status", "category", "fix")
        said = [
            words.unmarked(node.text if field == "detail" else text)
            for field, text, node in self.parts
            if field not in skipped and text and node.kind != "code" and "onfidence" not in node.text[:15]
        ]
        title = re.sub(r"^L\d+(?:-L?\d+)?: ?", "", self.title)
        title = words.title_of(title).text if title != self.title else title
        return paragraphs(title, *list(dict.fromkeys(said))[:200]) or self.fix

    @property
    def fix(self) -> str:
        wanted = (
            f"```{node.info}\n{text}\n```" if node.kind == "code" else text
            for field, text, node in self.parts
            if text and (field == "fix" or node.info in ("diff", "suggestion"))
        )
        return "\n".join(wanted)

    @property
    def settled(self) -> str | None:
        statuses = self.values("status")
        status = f"marked {statuses[0][:40]}" if statuses and all(map(words.is_done, statuses)) else None
        if not self.grade[1] and any(map(words.is_nothing, self.values("severity"))):
            status = "graded as no problem"
        return self.node.title.settled or status or self.context.settled


def _fields(node: Node) -> Counter[Field]:
    """Count the fields directly under a node. A severity counts only if it names one."""
    return Counter(
        child.field[0]
        for child in node.children
        if child.field
        and (child.kind != "heading" or child.field[0] != "place" or not child.field[1] or not child.children)
        and (child.field[0] != "severity" or not child.field[1] or re.search(r"\w", child.field[1]))
    )


def _is_marked(node: Node) -> bool:
    """Tell whether a node shows by itself that it is a finding, wherever it stands."""
    if node.kind == "code" or node.info == "other" or (node.field and node.kind != "heading"):
        return False
    fields, title = _fields(node), node.title
    if fields["severity"] > 1 or (fields["text"] > 1 and fields["fix"] > 1):
        return False
    if node.label:  # A title such as `Memory leak risk` or `Summary is stale` has a section's words.
        is_placed = fields["place"] == 1 and (
            node.label.role != "about" or fields["fix"] or fields["severity"]
        )
        is_graded = fields["severity"] and node.label.role not in ("recap", "about")
        if node.title.number and fields["place"] == fields["text"] == fields["fix"] == 1:
            return not any(child.kind == "heading" and not child.field for child in node.children)
        if fields["text"] == 1 and (fields["line"] or node.title.number) and node.label.role == "findings":
            return not any(child.kind == "heading" and not child.field for child in node.children)
        return bool(
            node.rank != 1 and not node.label.word and (is_graded or (is_placed and fields.total() > 1))
        )
    if fields["severity"] or (
        fields["place"] + fields["line"] and (fields["fix"] or fields["text"] or node.kind == "row")
    ):
        return True
    if title.word and re.search(r"[^\W\d]{2}", title.text) and not words.is_nothing(title.text):
        return not re.match(r"\d+\b(?: \w+)?\W*(?:$|[,|(])", title.text)
    if node.kind == "heading" and re.match(
        r"(?i)\W*(?:bug|issue|finding|vuln\w*|problem) ?#?\d*:", node.text
    ):
        return True
    return bool(fields["text"] and fields["fix"]) or (
        node.kind == "heading" and words.opens_with_place(title.text)
    )


def _is_title(node: Node, context: Context) -> bool:
    """Tell whether a heading among findings is a finding's title, though it has a section's words."""
    if not node.label or node.label.word or node.label.total is not None or node.kind != "heading":
        return False
    if not node.children or node.children[0].kind not in ("text", "code") or _holds_findings(node):
        return False
    first = words.unmarked(node.children[0].text)
    if words.is_nothing(first) or (
        first.endswith(":") and node.label.role != "findings" and not node.title.number
    ):
        return False
    is_prose = node.label.role == "findings" and all(each.kind != "item" for each in node.children)
    is_sentence = context.word and len(node.text.split()) > 3 and node.rank < 7
    return bool(node.title.number or is_prose or is_sentence) and node.label.role != "settled"


def _holds_findings(node: Node) -> bool:
    """Tell whether the findings are under this node, and it only groups them."""
    if " " not in node.title.text and words.opens_with_place(node.title.text):
        return False
    fields = _fields(node)
    if fields["severity"] > 1 or (fields["text"] > 1 and fields["fix"] > 1):
        return True
    if node.rank != 1 and (fields["severity"] or (fields["place"] and fields["fix"] + fields["text"])):
        return any(child.kind == "heading" and _fields(child)["severity"] for child in node.children)
    return any(
        (_is_marked(child) and (child.kind != "text" or not (node.title.word or node.title.number)))
        or (child.label and child.label.role == "findings" and not (node.title.word or fields["place"]))
        or (child.kind == "heading" and not child.field and child.rank < 7 and _holds_findings(child))
        for child in node.children
    )


def _file_of(node: Node) -> str | None:
    """Return the file that a heading or bullet names, if it says nothing else."""
    text = re.sub(r"(?i)^(?:file|in):? |\([^()]*\)$", "", node.title.text[:400]).strip("`: ")
    place = words.cited(text, named=True)
    return place.path if place.path == text and node.kind in ("heading", "item") else None


def _has_lead(node: Node) -> bool:
    """Tell whether a bullet opens with a title of its own, as in `Global state: ...`."""
    lead = re.match(r"\*\*[^*]{3,80}\*\*|[A-Z][^.:]{2,50}: ", node.text)
    return bool(node.kind != "heading" and lead and len(re.findall(r"\w+", node.text[lead.end() :][:99])) > 2)


def _is_topic(node: Node) -> bool:
    """Tell whether an unmarked heading names a topic with findings under it, and is no finding's title."""
    under = [child for child in node.children if not child.field]
    if _fields(node).keys() & {"place", "fix", "text", "line"} or words.cited(node.text).line_start:
        return False
    headings = [child for child in under if child.kind == "heading"]
    if any(child.title.number or (child.rank < 7 and not node.title.number) for child in headings):
        return True
    if len(under) > 1 and all(n.kind == "item" and _has_lead(n) for n in under) and not node.title.word:
        return True
    is_short = len(re.findall(r"[^\W\d]{2,}", node.title.text)) <= (2 if node.title.number else 3)
    return is_short and bool(under) and under[0].kind in ("item", "row", "heading")


def _records(nodes: list[Node]) -> Iterator[Node]:
    """Yield the nodes, with each run of fields that describes a finding gathered under one item."""
    run: list[Node] = []
    seen: set[Field] = set()
    for node in (*nodes, Node("heading")):
        field = node.field[0] if node.field and node.kind != "heading" else None
        is_body = not field and node.kind in ("text", "code") and not _is_marked(node)
        if run and (field in seen or not (field or is_body)):
            if "text" in seen or {"place", "severity"} <= seen or (seen and run[0].kind == "item"):
                record = Node("item")
                record.info, record.children, run = "record", run, []
                yield record
            yield from run
            run, seen = [], set()
        if field or (run and is_body):
            run.append(node)
            seen |= {field} if field and field in _SINGLE else set()
        elif node.text or node.children:
            yield node


class Search:
    """The findings of one outline."""

    def __init__(self, root: Node) -> None:
        self._sure: list[Finding] = []
        self.doubtful: list[Finding] = []
        """Those that may only repeat or round off the others."""
        self.shortfalls: list[str] = []
        """The sections whose stated number of findings is not what they hold."""
        self.unread: list[Node] = []
        """The text that is neither a finding nor praise."""
        self._praise: list[Node] = []
        """The praise and the descriptions that go on with a `but`."""
        self._under(root, Context())

    def findings(self) -> list[Finding]:
        """Return the sure ones, the remarks beside them, and any that is graded worse than all."""
        self._grade_from_overview()
        worst = min((each.rank for each in self._sure), default=len(SEVERITY_RANK))
        bar = min(worst, SEVERITY_RANK["medium"]) if self._sure else worst
        remarks = set(self.remarks() if self._sure else ())
        found = [*self._sure, *(each for each in self.doubtful if each.rank < bar or each in remarks)]
        return _without_restatements(_without_repeats(found))

    def _grade_from_overview(self) -> None:
        """Join a numbered finding with no severity to the row that grades it in a closing table."""
        numbers = Counter(each.node.title.number for each in self._sure)
        ungraded = {each.node.title.number: each for each in self._sure if not each.grade[1]}
        for row in self.doubtful:
            number = row.node.number if row.node.kind == "row" and row.grade[1] else None
            full = ungraded.get(number) if number and numbers[number] == 1 else None
            if full and _stems(row.title) & _stems(full.title):
                full.repeats.append(row)
        joined = {row for each in ungraded.values() for row in each.repeats}
        self.doubtful = [each for each in self.doubtful if each not in joined]

    def remarks(self) -> list[Finding]:
        """Return what is neither praise, a summary nor a repeat. What has no tone follows its neighbours."""
        tones = {
            each: words.tone_of(each.claim)
            for each in self.doubtful
            if not each.context.is_recap and len(each.claim.split()) > 3
        }
        votes = Counter((each.parent, tone) for each, tone in tones.items())
        votes.update((each.parent, "complaint") for each in self._sure)
        said = [_stems(each.claim[:2000]) for each in self._sure[:_MOST_COMPARED]]
        is_serious = any(each.grade[1] in (None, "critical", "high") for each in self._sure)
        lists = {each.parent for each in self._sure if each.node.kind == "item"}
        ids = {each.node.title.number for each in self._sure} - {None}

        def counts(each: Finding) -> bool:
            is_free = each.node.kind == "text" and not _has_lead(each.node)
            if each.context.is_remedy or is_free:
                own = _stems(each.title[:200])
                if any(len(own & other) * 2 >= len(own) for other in said):
                    return False
            if re.match(_SCORE, each.claim[:99]) and self._sure:
                return False
            if each.node.kind == "item" and each.node.title.number in ids:
                return False
            if is_free and not (self._sure and re.search(r"[.!?]\W*$", each.node.text[-9:])):
                return False
            if (
                self._sure
                and each.context.role
                and not _has_lead(each.node)
                and re.search(_TESTS, each.title)
            ):
                return False
            is_harm = bool(classify(each.claim, presume=False))
            if not (each.context.role or each.node.rank or each.parent.rank > 1 or each.parent in lists):
                # The opening of a review describes the change, unless the findings leave a fault to it.
                return tones[each] == "complaint" and is_harm and not is_serious
            if tones[each] or is_free or each.context.path:
                return tones[each] == "complaint"
            complaints, praise, others = (votes[each.parent, tone] for tone in ("complaint", "content", None))
            if each.context.role or worst_harm(each.claim):
                return complaints >= praise
            is_set_off = each.node.rank or each.node.number or _has_lead(each.node) or each.place.line_start
            return complaints >= praise and (
                bool(complaints or is_harm) if is_set_off else complaints > others
            )

        return list(filter(counts, tones))

    def overlooked(self, findings: list[Finding]) -> list[Finding]:
        """Return a sentence for each exploit or loss of data that only the text around the findings names."""
        known = {worst_harm(each.claim) for each in findings} | {None}
        taken = {node for each in findings for top in (each.node, *each.more) for node in top.walk()}
        left = [
            *self.unread,
            *self._praise,
            *(each.node for each in self.doubtful if not each.context.settled),
        ]
        found = []
        for node in (each for each in left if each not in taken and each.kind != "heading"):
            for text in words.sentences(node.text):
                if (harm := worst_harm(text)) not in known and words.tone_of(text) != "content":
                    known.add(harm)
                    found.append(Finding(Node("text", text), Context(), node))
        return found

    def _under(self, parent: Node, context: Context) -> None:
        last: Finding | None = None
        is_scope = is_offer = False
        is_listed = any(
            each.kind in ("item", "row", "heading") and not each.field for each in parent.children
        )
        for node in parent.children if context.role in ("praise", "about") else ():
            if node.kind == "heading" and (node.label or _holds_findings(node) or _is_marked(node)):
                self._node(node, parent, context, is_listed)
            elif context.role == "about" and node.title.word and _is_marked(node):
                self.doubtful.append(Finding(node, context._replace(is_recap=True), parent))
            elif not node.title.word and words.has_contrary(node.text):
                self._praise.append(node)
        for node in () if context.role in ("praise", "about") else self._siblings(parent):
            opens_offer = node.kind == "text" and re.search(_OFFER, node.text[-40:]) and len(node.text) < 80
            is_offer = bool(self._sure and opens_offer) or (is_offer and node.kind == "item")
            if is_offer and not (_is_marked(node) or words.cited(node.text).line_start):
                last = None
                self.unread.append(node)
            elif last and _continues(node, last.node):
                last.more.append(node)
            elif not (
                is_scope and node.kind == "item" and not (_is_marked(node) or words.tone_of(node.text))
            ):
                is_scope = bool(re.search(_SCOPE, node.text[-80:])) or (is_scope and node.kind == "item")
                last = self._node(node, parent, context, is_listed)
                if node.kind == "text" and not last and _announces(node.text):
                    context = context._replace(role="findings", is_recap=context.is_recap)

    @staticmethod
    def _siblings(parent: Node) -> Iterator[Node]:
        """Fields that follow a finding belong to it. Those before any may be findings themselves."""
        opening = (
            n
            for n, each in enumerate(parent.children)
            if each.kind == "heading" or (not each.field and (each.number or _is_marked(each)))
        )
        first = 0 if parent.info == "record" else next(opening, len(parent.children))
        yield from _records(parent.children[:first])
        yield from parent.children[first:]

    def _node(self, node: Node, parent: Node, context: Context, is_listed: bool) -> Finding | None:
        if node.kind == "code" or node.info == "other":
            self.unread += [node] if node.kind == "row" else []
            return None
        is_marked = _is_marked(node) or (context.role == "findings" and _is_title(node, context))
        if node.label and not is_marked:
            self._section(node, context)
            return None
        path = _file_of(node)
        is_group = node.kind in ("heading", "item") and _holds_findings(node)
        if (
            path
            and not is_marked
            and node.children
            and (node.kind == "heading" or node.children[0].kind == "item")
        ):
            is_group = is_group or not _fields(node)["fix"]
        elif node.kind == "heading" and not is_group:
            is_topic = _is_topic(node)
            # `High: error handling` over a numbered list is a section.
            is_group = is_topic and (
                not is_marked or any(each.number or each.title.number for each in node.children)
            )
        is_sure = None if is_group else self._is_sure(node, context, is_marked, is_listed)
        if is_sure is None:
            self.unread.append(node)
            word = node.title.word or context.word
            role = "findings" if node.title.word and not context.role else context.role
            self._under(node, context._replace(path=path or context.path, word=word, role=role))
            return None
        finding = Finding(node, context, parent)
        is_repeat = context.is_recap or (
            context.is_remedy and node.rank in (0, 9) and not finding.place.line_start
        )
        (self._sure if is_sure and not is_repeat else self.doubtful).append(finding)
        return finding

    @staticmethod
    def _is_sure(node: Node, context: Context, is_marked: bool, is_listed: bool) -> bool | None:
        """Return True for a finding, False for what may be one, and None for anything else."""
        text, fields = node.title.text, _fields(node)
        if re.match(r"(?i)(?:ok|good|pass(?:ed)?|positive|praise|verified):", text) and not node.title.word:
            return None
        if is_marked:
            return True
        if words.is_nothing(text) or (node.field and node.kind != "heading") or not (text or node.children):
            return None
        if re.match(r"\W{0,3}[✅✓✔]", node.text) or (node.title.settled and not context.role):
            return None
        if re.match(r"\W{0,3}[❌⚠🔴🟠🟡🐛]", node.text) and node.kind != "text" and len(text.split()) > 3:
            return True
        opens = words.opens_with_place(text) and len(text.split()) > 2
        if context.role == "findings":
            if node.kind == "text":
                return (
                    True
                    if opens or node.title.number
                    else None
                    if is_listed or text.endswith(":")
                    else bool(context.word)
                )
            return True
        if node.kind == "text" and not opens:
            opening = text if _has_lead(node) or words.has_contrary(text) else text.partition(". ")[0]
            is_remark = not (context.is_recap or text.endswith(":")) and words.tone_of(opening) == "complaint"
            harm = words.cited(text).line_start and classify(text, presume=False)
            return False if harm or is_remark else None
        is_placed = opens or any(words.cited(each.text).line_start for each in (node, *node.children[:5]))
        if context.role == "advice":
            is_titled = node.kind == "heading" or (context.word and re.match(r"\W{0,4}\*\*", node.text))
            return bool(is_placed or is_titled or fields["place"])
        if context.role:
            return False if node.kind != "heading" or node.title.number else None
        is_numbered = node.number or node.title.number
        if (opens and (context.path or is_numbered or classify(text))) or (
            (is_numbered or node.rank > 1) and (fields["place"] or fields["fix"] or fields["text"])
        ):
            return True
        if is_placed and (node.kind != "heading" or is_numbered):
            return bool(is_numbered and classify(" ".join(each.text for each in (node, *node.children[:5]))))
        if node.kind != "heading":
            return False if re.search(r"[^\W\d]{2}", text) else None
        body = " ".join(each.text for each in node.children[:5] if each.kind == "text")
        is_remark = node.rank > 2 and bool(body) and "review" not in text.lower()
        return False if is_remark and words.tone_of(f"{text}. {body}") == "complaint" else None

    def _section(self, node: Node, context: Context) -> None:
        assert node.label
        role, word, total = node.label
        if role == "settled":
            is_recap = context.is_recap and bool(self._sure)
            context = Context("findings", settled=f"listed under {node.title.text[:40]}", is_recap=is_recap)
        elif node.rank == 1 and role in ("recap", "about", "advice") and any(n.rank for n in node.children):
            pass  # This is the document's title.
        else:
            # A section with a severity holds findings even under a title such as `Review summary`.
            is_recap = role == "recap" or (
                context.is_recap and not (node.rank and node.rank < 8 and not self._sure)
            )
            inherited = context.word if role == "findings" else None
            is_remedy = bool(self._sure and re.search("(?i)recommendations", node.text) and not total)
            is_remedy = role == "advice" if is_remedy else context.is_remedy
            context = Context(role, word or inherited, context.path, context.settled, is_recap, is_remedy)
        sure, doubtful = len(self._sure), len(self.doubtful)
        self.unread += [node] if role != "praise" else []
        self._under(node, context)
        counts = (len(self._sure) - sure, len(self._sure) - sure + len(self.doubtful) - doubtful)
        if role == "findings" and total is not None and total not in counts and not context.is_recap:
            self.shortfalls.append(f"the section `{node.title.text[:60]}` holds {counts[0]}")


def _announces(text: str) -> bool:
    """Tell whether a sentence such as `I found two issues:` introduces findings."""
    nouns = r"(?:issues?|bugs?|problems?|findings?|concerns?|vulnerabilit\w+)"
    return (
        len(text) < 400
        and not re.search(r"(?i)\b(?:no|fix(?:es|ed))\b", text)
        and bool(re.search(rf"(?i)\b{nouns}\b[^.]{{0,80}}:\W*$|\bfound \d+ (?:\w+ )?{nouns}", text))
    )


def _continues(node: Node, last: Node) -> bool:
    if node.kind == "heading":
        return bool(node.field and not (node.field[0] == "place" and node.field[1])) or (
            last.kind == "item"
            and bool(last.number)
            and not (node.label or node.title.number)
            and node.rank > 7
        )
    if node.kind == "code" or (node.field and node.kind == "text"):
        return last.kind != "row"
    if _is_marked(node) or node.number or node.title.number or node.label:
        return False
    is_open = last.kind == "text" and (
        last.title.word or last.title.number or words.opens_with_place(last.title.text)
    )
    if node.kind == "text" and words.opens_with_place(node.title.text) and len(node.text.split()) > 3:
        return False
    return bool((last.kind == "item" and last.number) or is_open) and not _announces(node.text)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[^\W\d_]{3,}", text.lower())}


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Join a finding to its entry in an overview. The fuller one stays, with the worse severity."""
    if len(findings) > _MOST_COMPARED:
        return findings
    stems = {each: _stems(each.title[:200]) for each in findings}

    def is_repeat(short: Finding, full: Finding) -> bool:
        if short.parent is full.parent and short.node.kind == full.node.kind:
            return False
        if bool(short.settled) != bool(full.settled) and short.node.kind != "row":
            return False
        ids = [each.node.title.number or each.node.number for each in (short, full)]
        shared = len(stems[short] & stems[full]) / max(1, min(len(stems[short]), len(stems[full])))
        is_index = short.node.kind == "row" and full.node.kind != "row"
        if is_index and ids[0] and ids[0] == ids[1] and (shared >= 0.3 or not ids[0].isdecimal()):
            return True
        agree = all(not a or not b or a == b for a, b in zip(short.place[:2], full.place[:2], strict=True))
        is_overview = is_index or short.context.is_recap or (short.node.kind != full.node.kind)
        return agree and is_overview and shared >= 0.7 and len(stems[short] & stems[full]) > 1

    kept: list[Finding] = []
    for each in sorted(findings, key=lambda each: (each.node.kind == "row", -len(each.parts))):
        if full := next((other for other in kept if is_repeat(each, other)), None):
            full.repeats.append(each)
        else:
            kept.append(each)
    return sorted(kept, key=findings.index)


def _without_restatements(findings: list[Finding]) -> list[Finding]:
    """Join an entry of a list of actions to the fuller finding, in another list, whose words it uses.

    The entry's text stays in the claim. One that has its own line, or that may be worse, stays apart.
    """
    if len(findings) > _MOST_COMPARED:
        return findings
    common = _stems(_COMMON_WORDS)
    titles = {each: _stems(each.title[:120]) - common for each in findings}
    bodies = {each: _stems(f"{each.claim[:1500]} {each.fix[:1500]}") - common for each in findings}

    def overlap(short: Finding, full: Finding) -> float:
        if short.parent is full.parent or bool(short.settled) != bool(full.settled):
            return 0
        if not all(not a or a == b for a, b in zip(short.place[:2], full.place[:2], strict=True)):
            return 0
        if len(bodies[full]) <= len(titles[short]) + 2:
            return 0
        shared = titles[short] & bodies[full]
        if len(shared) < 2 or len(bodies[short] & bodies[full]) * 3 < len(bodies[short]):
            return 0
        named = len(titles[short] & titles[full])
        share = (len(shared) + named / 2) / len(titles[short])
        return share if named and share >= 0.6 and not _may_be_worse(short, full) else 0

    kept: list[Finding] = []
    for each in findings:
        context = each.context
        is_action = (
            context.is_recap
            or context.is_remedy
            or context.role == "advice"
            or (not each.grade[1] and words.is_request(each.title))
        )
        others = kept if is_action and each.node.kind != "heading" else []
        scores = {other: score for other in others if (score := overlap(each, other))}
        if scores:
            max(scores, key=scores.__getitem__).repeats += [each, *each.repeats]
        else:
            kept.append(each)
    return kept


def _may_be_worse(short: Finding, full: Finding) -> bool:
    """Tell whether joining the two would change a stated severity or hide a harm behind a milder one."""
    stated, own = full.worst_grade[1], short.worst_grade[1]
    if not stated:
        return bool(own)
    rank = SEVERITY_RANK[own or grade(short.claim).severity]
    return rank < SEVERITY_RANK[stated] and bool(own or rank <= SEVERITY_RANK["high"])
