"""Read one finding's title, place, severity, claim and fix from the nodes that hold it."""

import re
from functools import cached_property
from typing import NamedTuple

from reviewgate.adapters.fields import Place, paragraphs, parse_lines
from reviewgate.adapters.markdown.markers import importance
from reviewgate.adapters.reviewers.prose import places, tone, words
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.adapters.reviewers.prose.words import Field, Role
from reviewgate.matching.severity import Harm, classify, grade, worst_harm
from reviewgate.model.scales import SEVERITY_RANK, Severity

_PASSING = r"(?i)\W*(?:pass(?:ed)?|ok|correct|good|acceptable|handled|complete|no issues?)\b(?! with)"
_ALARM = r"(?i)critical|blocker|high|major|p[01]"
"""`Important: ...` inside a finding only stresses a sentence."""
_WITHDRAWN = r"(?i)(?:verdict|conclusion): \W*(?:false positive|not an? (?:bug|issue))(?:\W*$|\.| [—–(-])"
_STILL_OPEN = (
    r"(?i)❌|\b(?:(?:not|partially|partly) (?:\w+ )?(?:fixed|resolved|addressed)|unresolved|still (?:open"
    r"|present))"
)


class Context(NamedTuple):
    """What the headings above a node say about it."""

    role: Role | None = None
    word: str | None = None
    path: str | None = None
    settled: str | None = None
    is_recap: bool = False
    is_remedy: bool = False
    """Whether it is under recommendations that come after findings."""
    lean: float = 0
    """The tone of the nearest heading or introduction that has one."""


class Finding:
    """A node with what stands under it, and the nodes after it that continue it."""

    def __init__(self, node: Node, context: Context, parent: Node, is_marked: bool) -> None:
        self.node, self.context, self.parent, self.is_marked = node, context, parent, is_marked
        self.more: list[Node] = []
        self.repeats: list[Finding] = []

    @property
    def nodes(self) -> list[Node]:
        return [node for top in (self.node, *self.more) for node in top.walk() if node.kind != "code"]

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
        named = places.cited(" ".join(self.values("place")[:5]), named=True)
        own = places.cited(self.title)
        lines = parse_lines(next(iter(self.values("line")), "").strip("`"))
        for text in (*self.values("place")[:1], self.title):
            lines = lines if lines[0] else places.lines_in(text)
        stated = named if named.path else own if own.line_start else Place(self.context.path)
        if stated.line_start or (stated.path and lines[0]):
            return stated if stated.line_start else Place(stated.path, *lines)
        texts = self.values(None, "text", "detail", "place", "line")[:40]
        fences = [
            re.sub(r"^(\d+):(\d+):(.+)", r"\3:\1-\2", n.info) or n.text.partition("In `@")[2][:300]
            for _, _, n in self.parts
            if n.kind == "code"
        ]
        cited = [own, *map(places.cited, (*texts, *fences[:5], *self.values("fix")[:5]))]
        cited = [each for each in cited if each.path and (not stated.path or stated.path.endswith(each.path))]
        if placed := next((each for each in cited if each.line_start), None):
            return placed._replace(path=stated.path or placed.path)
        for text in texts[:3]:
            lines = lines if lines[0] else places.lines_in(text)
        path = stated.path or next((each.path for each in cited), None)
        return Place(path, *lines) if path else Place()

    @cached_property
    def grade(self) -> tuple[str | None, Severity | None]:
        """Return the reviewer's word and its meaning. A part such as `Critical: ...` raises it."""
        alarms = [
            node.title.word or ""
            for _, _, node in self.parts
            if node.is_serious and re.fullmatch(_ALARM, node.title.word or "") and len(node.text.split()) > 3
        ]
        grades = [self._stated_grade(), *((word, words.severity_of(word)) for word in alarms)]
        return min(grades, key=lambda each: SEVERITY_RANK[each[1]] if each[1] else len(SEVERITY_RANK))

    def _stated_grade(self) -> tuple[str | None, Severity | None]:
        """The finding's own outweighs its section's."""
        tagged = [words.title_of(n).word for n in self.values(None)[:1] if " " not in self.node.title.text]
        rated = [text for text in self.values("detail") if len(text) < 12 and self.node.kind == "row"]
        # `Suggestions` is too weak a word to make an exploit low.
        section = None if self.context.role == "advice" and worst_harm(self.title) else self.context.word
        own = (*self.values("severity"), self.node.title.word)
        for word in filter(None, (*own, *tagged, section, *rated)):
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
        """An action's priority grades no finding that has a severity. Only a table's row makes one milder."""
        graded = [self]
        for each in self.repeats:
            is_priority = (each.context.is_recap or each.context.is_remedy) and not each.is_marked
            is_as_bad = self.grade[1] or each.rank <= SEVERITY_RANK[grade(self.claim).severity]
            if each.node.kind == "row" or (is_as_bad and not (is_priority and self.grade[1])):
                graded.append(each)
        return min(graded, key=lambda each: each.rank).grade

    @cached_property
    def harm(self) -> Harm | None:
        """Return the exploit or the loss of data that it names."""
        return worst_harm(self.claim)

    @property
    def is_still_open(self) -> bool:
        return any(re.search(_STILL_OPEN, n[:300]) for n in (self.node.text, *self.values("status")[:3]))

    @cached_property
    def lean(self) -> float:
        sign = tone.mark(self.node.text)
        lean = (tone.WISH if sign > 0 else 2 * sign) or tone.lean(self.claim)
        harm = classify(self.claim, presume=False) if 0 <= lean < 1.5 and not self.context.role else None
        return lean + 0.75 if harm and harm.severity in ("critical", "high") else lean

    @cached_property
    def is_approved(self) -> bool:
        """Tell whether the reviewer ticked it off as right. A severity or a stated problem outweighs that."""
        is_passed = any(re.match(_PASSING, each) for each in self.values("status")[:1])
        if self.node.title.word or self.values("severity") or self.settled:
            return is_passed and self.grade[1] in ("low", "info") and not self.values("text")
        has_list = any(node.kind == "item" for _, _, node in self.parts)
        if not (self.grade[1] or self.fix or self.is_still_open or has_list) and tone.ends_in_dismissal(
            self.claim
        ):
            return True
        if tone.mark(self.node.text) < 0:
            is_stated = self.context.role == "findings" or self.values("text") or self.harm
            is_serious = self.context.role == "findings" and self.rank < SEVERITY_RANK["medium"]
            return tone.lean(self.claim) < (0 if is_serious else 2 if is_stated else 3)
        return is_passed

    @property
    def is_sure(self) -> bool:
        """Tell whether the reviewer set it out as a finding, by marks of its own or by its section."""
        node, role = self.node, self.context.role
        if self.is_marked or (role == "findings" and (node.kind != "text" or self.context.word)):
            return True
        is_titled = node.kind == "heading" or (self.context.word and node.has_lead)
        if (
            role == "advice"
            and not self.context.is_remedy
            and (is_titled or places.cited(node.text).line_start)
        ):
            return True
        is_numbered = node.number or node.title.number
        return bool(
            (places.opens_with_place(node.title.text) and len(node.text.split()) > 2)
            or (tone.mark(node.text[:4]) > 0 and node.kind != "text" and len(node.text.split()) > 3)
            or ((is_numbered or node.rank > 1) and node.fields.keys() & {"place", "fix", "text"})
        )

    @cached_property
    def claim(self) -> str:
        skipped = ("place", "line", "severity", "status", "category", "fix")
        said = [
            words.unmarked(node.text if field == "detail" else text)
            for field, text, node in self.parts
            if field not in skipped and text and node.kind != "code" and "onfidence" not in node.text[:15]
        ]
        title = re.sub(r"^L\d+(?:-L?\d+)?: ?", "", self.title)
        title = words.title_of(title).text if title != self.title else title
        if not said and " " not in title:  # A file's name alone claims nothing.
            said = self.values("fix")
        return paragraphs(title, *list(dict.fromkeys(said))[:200]) or self.fix

    @property
    def fix(self) -> str:
        wanted = (
            f"```{node.info}\n{text}\n```" if node.kind == "code" else text
            for field, text, node in self.parts
            if text and (field == "fix" or node.info in ("diff", "suggestion"))
        )
        return "\n".join(wanted)

    @cached_property
    def settled(self) -> str | None:
        statuses = self.values("status")
        status = f"marked {statuses[0][:40]}" if statuses and all(map(words.is_done, statuses)) else None
        if any(re.match(_WITHDRAWN, words.unmarked(each[:80])) for each in self.values(None)):
            status = "withdrawn"
        return self.node.title.settled or status or (None if self.is_still_open else self.context.settled)
