"""Cut a review's outline into units, each of which may be one finding.

A node is a section, which gives what it holds a role, or a group, such as a topic or a file, or else a unit.
"""

import re
from collections.abc import Iterator

from reviewgate.adapters.reviewers.prose import places, tone, words
from reviewgate.adapters.reviewers.prose.finding import Context, Finding
from reviewgate.adapters.reviewers.prose.outline import Node
from reviewgate.adapters.reviewers.prose.words import Field

_SCOPE = r"(?i)\b(?:examined|checked|looked|verified|confirmed)(?: for| at| the following| that)?:\W*$"
"""The list after these words names what was looked for, and not what was found."""
_OFFER = r"(?i)\b(?:I can(?: also)?|(?:like|want) me to)\W*$"
"""The list after these words offers work on the findings above it."""
_EFFORT = r"(?i)[~<]?[\d.]+(?: ?(?:[–-]|to) ?[\d.]+)?\+? ?(?:min(?:ute)?|h(?:our|r)?|day|week|sprint)s?\W*"
_SINGLE: tuple[Field, ...] = ("place", "severity", "title", "text", "fix")
"""Where one of these comes again, the next finding has begun."""


class Units:
    def __init__(self, root: Node) -> None:
        self.all: list[Finding] = []
        self.totals: list[tuple[Node, list[Finding]]] = []
        """The sections that state their number of findings, with what they hold."""
        self.unread: list[Node] = []
        """The text that is neither a unit nor praise."""
        self.reservations: list[Node] = []
        """The praise and the descriptions that go on with a `but`."""
        self._has_findings = False
        self._last_number = ""
        self._under(root, Context())

    def _under(self, parent: Node, context: Context) -> None:
        if context.role in ("praise", "about"):
            self._aside(parent, context)
            return
        nodes = list(_siblings(parent))
        if context.is_recap and not self._has_findings and any(map(_is_written_out, nodes)):
            context = context._replace(role=None, is_recap=False)
        last: Finding | None = None
        is_skipped = False
        for node, following in zip(nodes, [*nodes[1:], Node("text")], strict=False):
            is_introduction = node.kind == "text" and following.kind == "item" and not is_marked(node)
            if node.kind != "item":
                is_offer = self._has_findings and len(node.text) < 80 and re.search(_OFFER, node.text)
                is_skipped = is_introduction and bool(is_offer or re.search(_SCOPE, node.text[-80:]))
            if is_skipped and not (
                is_marked(node) or places.cited(node.text).line_start or tone.has_contrary(node.text)
            ):
                last = None
                self.unread += [node] if node.kind == "text" or tone.lean(node.text) > 0 else []
            elif last and _continues(node, last):
                last.more.append(node)
            elif node.kind == "text" and _announces(node.text) and not is_marked(node):
                last, context = None, context._replace(role="findings")
                self.unread.append(node)
            elif (
                is_introduction
                and node.text.rstrip("*").endswith(":")
                and not _asks_for_list(node, following)
            ):
                last, context = None, context._replace(lean=_lean(node, context))
                self.unread.append(node)
            else:
                last = self._node(node, parent, context)

    def _aside(self, parent: Node, context: Context) -> None:
        """Among praise and descriptions, only a section or a finding with marks of its own is read."""
        is_legend = re.search(words.LEGEND, parent.text[:160].lower())
        is_worry = context.role == "about" and re.search(r"(?i)residual|questions", parent.text[:160])
        for node in parent.children:
            if (node.label and node.children) or (node.rank and (_holds_findings(node) or is_marked(node))):
                self._node(node, parent, context)
            elif context.role == "about" and node.title.word and is_marked(node):
                self.all.append(Finding(node, context._replace(is_recap=True), parent, True))
            elif not is_legend and (alarms := list(_alarms(node))):
                self.all += [Finding(each, context._replace(is_recap=True), parent, True) for each in alarms]
            elif is_worry:
                self.unread += [each for each in node.walk() if each.kind != "code"]
            elif not node.title.word and tone.has_contrary(node.text):
                self.reservations.append(node)

    def _node(self, node: Node, parent: Node, context: Context) -> Finding | None:
        if _is_data(node):
            self.unread += [node] if node.kind != "code" else []
            return None
        number = node.title.number or ""
        # A heading that has the next number after a finding is one too.
        is_entry = number.isdecimal() and self._last_number == str(int(number) - 1) and node.rank > 2
        is_entry = is_entry and (not node.label or "findings" in (context.role, node.label.role))
        if node.label and not (is_entry or is_marked(node) or _is_title(node, context)):
            self._section(node, context)
            return None
        if _is_group(node, context, is_entry):
            self.unread.append(node)
            role = "findings" if node.title.word and not context.role else context.role
            path, word = _file_of(node) or context.path, node.title.word or context.word
            lean = _lean(node, context) if node.rank != 1 else 0
            settled = "struck out" if node.rank and node.title.settled == "struck out" else context.settled
            self._under(node, context._replace(path=path, word=word, role=role, lean=lean, settled=settled))
            return None
        is_set_out = is_marked(node) and (node.info != "loose" or context.role is not None)
        finding = Finding(node, context, parent, is_set_out or (is_entry and context.role == "findings"))
        self.all.append(finding)
        if finding.is_sure:
            self._has_findings = True
            self._last_number = number if node.kind == "heading" else ""
        return finding

    def _section(self, node: Node, context: Context) -> None:
        assert node.label
        role, word, total = node.label
        if role == "settled":
            is_recap = context.is_recap and self._has_findings
            context = Context(
                "findings", word, settled=f"listed under {node.title.text[:40]}", is_recap=is_recap
            )
        elif (
            node.rank == 1 and role != "findings" and role != "praise" and any(n.rank for n in node.children)
        ):
            pass  # This is the document's title.
        elif role in ("notes", "checks") and context.role in ("findings", "advice"):
            context = context._replace(lean=_lean(node, context))
        else:
            # A section with a severity holds findings even under a title such as `Review summary`.
            is_recap = role == "recap" or (context.is_recap and self._has_findings)
            inherited = context.word if role == "findings" or (role == "advice" and node.rank > 7) else None
            is_advice = role == "advice" and not total and "gaps" not in node.text.lower()
            is_remedy = context.is_remedy or (self._has_findings and is_advice)
            is_open = role == "findings" and re.search(r"(?i)\b(?:new|remaining|open|still)\b", node.text)
            settled = None if is_open else context.settled
            lean = -2 if tone.mark(node.text) < 0 and role != "findings" else 0
            context = Context(role, word or inherited, context.path, settled, is_recap, is_remedy, lean)
        start = len(self.all)
        self.unread += [node] if role != "praise" else []
        self._under(node, context)
        if role == "findings" and total is not None and not context.is_recap:
            self.totals.append((node, self.all[start:]))


def _is_data(node: Node) -> bool:
    """Tell whether it states nothing by itself, like code, a field or the estimate `High: 2-3 days`."""
    is_effort = node.kind == "item" and not node.children and re.fullmatch(_EFFORT, node.title.text[:40])
    return bool(
        is_effort or node.kind == "code" or node.info == "other" or (node.field and node.kind != "heading")
    )


def is_marked(node: Node) -> bool:
    """Tell whether a node shows by itself that it is a finding, wherever it stands."""
    if _is_data(node):
        return False
    fields, title = node.fields, node.title
    if _has_many(node):
        return False
    if node.label:  # A title such as `Memory leak risk` or `Summary is stale` has a section's words.
        if any(child.kind == "heading" and child.rank < 7 and not child.field for child in node.children):
            return False
        is_sited = fields["place"] == 1 and node.label.role != "about"
        is_graded = fields["severity"] and node.label.role not in ("recap", "about")
        if fields["text"] == 1 and (title.number or fields["fix"] == 1):
            return node.label.role == "findings" or bool(title.number and fields["fix"])
        return bool(
            node.rank != 1 and not node.label.word and (is_graded or (is_sited and fields.total() > 1))
        )
    is_placed = fields["place"] + fields["line"]
    if fields["severity"] or (is_placed and (fields["fix"] or fields["text"] or node.kind == "row")):
        return True
    if title.word and re.search(r"[^\W\d]{2}", title.text) and not tone.is_nothing(title.text):
        return not re.match(r"\d+\b(?: \w+)?\W*(?:$|[,|(])", title.text)
    if node.kind == "heading" and re.match(
        r"(?i)\W*(?:bug|issue|finding|vuln\w*|problem) ?#?\d*:", node.text
    ):
        return True
    return bool(fields["text"] and fields["fix"]) or (
        node.kind == "heading" and places.opens_with_place(title.text)
    )


def _alarms(node: Node) -> Iterator[Node]:
    """Yield the lines among praise that are graded high or critical, and are no praise themselves."""
    is_ticked = tone.mark(node.text[:4]) < 0
    if node.is_serious and is_marked(node) and not is_ticked and tone.lean(node.title.text) >= 0:
        yield node
    else:
        yield from (each for child in node.children for each in _alarms(child))


def _is_written_out(node: Node) -> bool:
    """Tell whether it is a finding with a heading and a text, which a summary does not merely repeat."""
    return bool(node.kind == "heading" and node.children and is_marked(node))


def _has_many(node: Node) -> bool:
    return node.fields["severity"] > 1 or (node.fields["text"] > 1 and node.fields["fix"] > 1)


def _lean(node: Node, context: Context) -> float:
    """A tick speaks for all that is under it, until a warning sign takes over."""
    if tone.is_nothing(words.unmarked(node.text)):
        return -2
    if sign := tone.mark(node.text):
        return 1 if sign > 0 else -2
    return -2 if context.lean == -2 else min(tone.lean(node.title.text), 2) / 2 or context.lean


def _is_title(node: Node, context: Context) -> bool:
    """Tell whether a heading among findings is a finding's title, though it has a section's words."""
    label = node.label
    if not label or label.word or label.role == "settled" or context.role not in ("findings", "advice"):
        return False
    if not node.children or _holds_findings(node):
        return False
    is_prose = label.role == "findings" and all(each.kind != "item" for each in node.children)
    is_said = node.children[0].kind == "text" and not tone.is_nothing(words.unmarked(node.children[0].text))
    return bool(node.title.number or is_prose) if is_said else bool(node.title.number and context.word)


def _holds_findings(node: Node) -> bool:
    """Tell whether findings that show themselves are under this node."""
    if " " not in node.title.text and places.opens_with_place(node.title.text):
        return False
    fields = node.fields
    if _has_many(node):
        return True
    if node.rank != 1 and (fields["severity"] or (fields["place"] and fields["fix"] + fields["text"])):
        return any(child.kind == "heading" and child.fields["severity"] for child in node.children)
    is_titled = node.title.word or node.title.number or node.number
    roles = {child.label.role for child in node.children if child.label}
    if "findings" in roles and not (node.title.word or fields["place"]):
        return True
    return ("praise" in roles and node.kind == "heading" and not (node.title.word or fields["text"])) or any(
        (is_marked(child) and not (is_titled and (child.kind == "text" or (node.number and fields["fix"]))))
        or (child.kind == "heading" and not child.field and child.rank < 7 and _holds_findings(child))
        for child in node.children
    )


def _file_of(node: Node) -> str | None:
    """Return the file that a heading or bullet names, if it says nothing else."""
    text = re.sub(r"(?i)^(?:file|in):? |\([^()]*\)$", "", node.title.text[:400]).strip("`: ")
    place = places.cited(text, named=True)
    return place.path if place.path == text and node.kind in ("heading", "item") else None


def _is_list(node: Node) -> bool:
    """Tell whether what stands under a node are entries with titles of their own."""
    under = [child for child in node.children if child.kind not in ("code", "text") and not child.field]
    return len(under) > 1 and all(each.kind == "item" and each.has_lead for each in under)


def _is_group(node: Node, context: Context, is_entry: bool) -> bool:
    """Tell whether the units are under this node, as under a file or a topic."""
    if node.kind not in ("heading", "item"):
        return False
    if _holds_findings(node):
        return not (is_entry and node.fields["place"] == 1)
    under = [child for child in node.children if not child.field and child.kind != "code"]
    if _file_of(node) and node.children and not is_marked(node):
        return not node.fields["fix"]
    if node.fields.keys() & {"place", "fix", "text", "line"} or places.cited(node.text).line_start:
        return node.rank == 1 and not is_marked(node)
    if node.kind == "item":
        is_label = len(node.title.text.split()) < 6 and not (node.number or is_marked(node))
        return is_label and bool(under) and all(each.has_lead for each in under)
    if is_marked(node) and not any(each.number or each.title.number for each in under):
        return False  # `High: error handling` over a numbered list is a section.
    if any(each.title.number or (each.rank < 7 and not node.title.number) for each in under if each.rank):
        return True
    if is_entry or (node.title.number and context.role in ("findings", "advice") and not _is_list(node)):
        return False
    if not under or (_is_list(node) and not node.title.word):
        return bool(under) or not node.children or context.role != "findings"
    is_short = len(re.findall(r"[^\W\d]{2,}", re.sub(r"\(.*", "", node.title.text))) <= 3
    has_entries = any(each.kind != "text" for each in under)
    if context.role in ("findings", "advice") or is_marked(node):
        return under[0].kind != "text" and is_short
    # With no section to say so, a heading is a finding's title only if it finds fault itself.
    if not is_short and tone.lean(node.title.text) > 1 and node.rank > 1:
        return under[0].kind != "text" and node.rank < 3 and not node.title.number
    return has_entries or (node.rank < 3 and not node.title.number)


def _siblings(parent: Node) -> Iterator[Node]:
    """Fields that follow a finding belong to it. Those before any may be findings themselves."""
    opening = (
        n
        for n, each in enumerate(parent.children)
        if each.kind == "heading" or (not each.field and (each.number or is_marked(each)))
    )
    first = 0 if parent.info == "record" else next(opening, len(parent.children))
    yield from _records(parent.children[:first])
    yield from parent.children[first:]


def _records(nodes: list[Node]) -> Iterator[Node]:
    """Yield the nodes, with each run of fields that describes a finding gathered under one item."""
    run: list[Node] = []
    seen: set[Field] = set()
    for node in (*nodes, Node("heading")):
        field = node.field[0] if node.field and node.kind != "heading" else None
        is_body = not field and node.kind in ("text", "code") and not is_marked(node)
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


def _announces(text: str) -> bool:
    """Tell whether a sentence such as `I found two issues:` introduces findings."""
    nouns = r"(?:issues?|bugs?|problems?|findings?|concerns?|vulnerabilit\w+)"
    return (
        len(text) < 400
        and not re.search(r"(?i)\b(?:no|fix(?:es|ed))\b", text)
        and bool(re.search(rf"(?i)\b{nouns}\b[^.]{{0,80}}:\W*$|\bfound \d+ (?:\w+ )?{nouns}", text))
    )


def _asks_for_list(node: Node, first: Node) -> bool:
    """Tell whether a remark such as `Consider adding:` goes on in the list after it."""
    is_fragment = not (first.has_lead or is_marked(first) or tone.lean(first.text) > 1)
    return is_fragment and len(node.text.split()) > 3 and tone.lean(node.text) > 1


def _continues(node: Node, finding: Finding) -> bool:
    last = finding.node
    if node.kind == "heading":
        is_part = node.field and not (node.field[0] == "place" and node.field[1])
        return bool(is_part and finding.is_sure)
    if node.kind == "code" or (node.field and (node.kind == "text" or node.field[0] == "detail")):
        return last.kind != "row"
    if is_marked(node) or node.number or node.title.number:
        return False
    if node.kind == "text" and places.opens_with_place(node.title.text) and len(node.text.split()) > 3:
        return False
    is_open = last.kind == "text" and (
        last.title.word
        or last.title.number
        or places.opens_with_place(last.title.text)
        or (last.text.rstrip("*").endswith(":") and node.kind == "item")
    )
    return bool((last.kind == "item" and last.number) or is_open) and not _announces(node.text)
