"""Turn Markdown into a tree of what stands under what.

Reviews mark their structure in many ways. Bold lines, bare section words and `<summary>` become headings,
field lines become nodes of their own, and a table's row becomes an item whose cells are fields.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from html import unescape
from textwrap import dedent
from typing import Literal

from reviewgate.adapters.reviewers.prose import pasted, places, words
from reviewgate.adapters.reviewers.prose.words import Field, Label, Title

Kind = Literal["heading", "item", "row", "text", "code"]

_DEEPEST = 60
_TOO_DEEP = "it is nested too deeply to be read"
_SUMMARY, _SECTION, _BOLD = 7, 8, 9
"""The ranks of headings that have no `#`."""
_SPAN = r"`[^`\n]{1,500}`"
_STRUCTURE = rf"(?i){_SPAN}|<(/?(?:details|summary|table|tr|td|th|h[1-6]|li|p|hr))(?:\s[^<>]{{0,300}})?/?>"
_TAG_LINE = r"(?m)^(?:\d+\. )?(`[\d-]+`: )?_[^_\n]{3,50}_ \| _\W{1,3}(\w+)_.{0,40}\n\n\*\*([^*\n]{3,300})\*\*"
_LABELLED = r"\*\*[^*]{2,150}(?::\*\*|\*\*:)"
_INLINE = r"a|i|em|sub|sup|img|picture|source|div|span|blockquote|thead|tbody|ul|ol|pre|ins"


class Node:
    def __init__(self, kind: Kind, text: str = "", rank: int = 0, number: str | None = None) -> None:
        self.kind, self.text, self.rank, self.number = kind, text, rank, number
        self.children: list[Node] = []
        self.info = ""
        """A code block's language, or `record` for a run of fields.

        A row is `other` if it is no finding, and `loose` if its table has a severity but no problem or place.
        """

    @cached_property
    def title(self) -> Title:
        return words.title_of(self.text)

    @cached_property
    def field(self) -> tuple[Field, str] | None:
        if self.kind in ("code", "row"):
            return None
        if self.kind == "heading" and (name := words.field_named(self.text)):
            return name, ""
        found = words.field_of(self.text)
        # A heading such as `Bug: the total is stale` is a title.
        return None if self.kind == "heading" and found and found[0] in ("text", "fix", "detail") else found

    @cached_property
    def label(self) -> Label | None:
        """Return the section that it opens. `Strengths: short and clear` is one with its content."""
        is_short = self.kind == "item" and self.children and len(self.text.split()) < 6 and not self.number
        if (label := words.label_of(self.text) if is_short or self.kind == "heading" else None) or self.rank:
            return label
        name, colon, _ = words.unmarked(self.text[:40]).partition(":")
        label = words.label_of(name) if colon and self.kind in ("item", "text") else None
        return label if label and label.role == "praise" and len(name.split()) < 3 else None

    @cached_property
    def fields(self) -> Counter[Field]:
        """Count the fields directly under it. A severity counts only if it names one."""
        return Counter(
            each.field[0]
            for each in self.children
            if each.field
            and (each.field[0] != "severity" or not each.field[1] or re.search(r"\w", each.field[1]))
        )

    @property
    def is_serious(self) -> bool:
        """Tell whether its own tag grades it high or critical, and it is open."""
        if self.kind == "code" or self.field or self.title.settled:
            return False
        return words.severity_of(self.title.word or "") in ("critical", "high")

    @property
    def has_lead(self) -> bool:
        """Tell whether a bullet opens with a title of its own, as in `Global state: ...`."""
        lead = re.match(r"\W{0,3}\*\*[^*]{3,80}\*\*|[A-Z][^.:]{2,50}: ", self.text)
        said = len(re.findall(r"\w+", self.text[lead.end() :][:99])) if lead else 0
        return bool(self.kind != "heading" and lead and (said > 2 or self.children))

    def walk(self) -> Iterator["Node"]:
        left = [self]
        while left:
            yield (node := left.pop())
            left += reversed(node.children)


class Outline:
    def __init__(self, text: str) -> None:
        self.root = Node("heading")
        self.damage: str | None = None
        """What shows that the text is not whole."""
        self._open = [self.root]
        self._elements: list[tuple[str, int, int]] = []
        """The open HTML elements, each with the number of open nodes inside it and before it."""
        self._unclosed = 0
        self._summary: Node | None = None
        self._parse(_unwrapped(text))
        if self._unclosed > 0:
            self.damage = "an HTML element is never closed, so it is cut off"

    def _parse(self, text: str) -> None:
        from markdown_it import MarkdownIt

        parser = MarkdownIt("zero", {"maxNesting": _DEEPEST}).disable("inline")
        tokens = parser.enable(["fence", "heading", "list", "table", "blockquote", "hr"]).parse(text + "\n")
        rows: list[list[str]] = []
        items: list[Node] = []
        for n, token in enumerate(tokens):
            before = tokens[n - 1]
            if token.level >= _DEEPEST - 2:
                self.damage = _TOO_DEEP
            if token.type == "list_item_open":
                items.append(self._add(Node("item", number=token.info or None)))
                self._open.append(items[-1])
            elif token.type == "list_item_close":
                if (item := items.pop()) in self._open:
                    del self._open[self._open.index(item) :]
            elif token.type == "fence":
                self._add(Node("code", token.content.rstrip("\n"))).info = token.info.strip()
                start, end = token.map or (0, 0)
                if token.content.count("\n") != end - start - 2 and end >= text.count("\n"):
                    self.damage = "a code fence is never closed, so it is cut off"
            elif token.type == "tr_open":
                rows.append([])
            elif token.type == "table_close":
                self._table(rows)
                rows = []
            elif token.type == "inline":
                if rows:
                    rows[-1].append(" ".join(re.sub(_STRUCTURE, _kept, _inline(token.content)).split()))
                elif before.type == "heading_open":
                    self._heading(_inline(token.content), int(before.tag[1]))
                elif (
                    n + 2 < len(tokens)
                    and tokens[n + 2].type.endswith("list_open")
                    and self._is_bare(token.content)
                ):
                    self._heading(token.content, _SECTION)
                else:
                    self._paragraph(token.content)

    def _is_bare(self, text: str) -> bool:
        """Tell whether a line over a list is a heading, in a review whose headings have no markup."""
        top = self._open[-1]
        is_plain = top.rank == _SECTION and "**" not in top.text and not top.text.endswith(":")
        return (
            is_plain
            and bool(re.fullmatch(r"(?:[A-Z]|[\w/-]+\.\w)(?:[^.:!?*`<\n]|\.\w){2,60}", text))
            and not _opens(text)
        )

    def _add(self, node: Node) -> Node:
        self._open[-1].children.append(node)
        return node

    def _heading(self, text: str, rank: int) -> Node:
        if self._open[-1].kind == "item" and not self._open[-1].text:
            self._open[-1].text = text
            return self._open[-1]
        self._close(rank)
        self._open.append(self._add(Node("heading", text.strip(), rank)))
        return self._open[-1]

    def _close(self, rank: int) -> None:
        floor = self._elements[-1][1] if self._elements else 1
        while len(self._open) > floor and self._open[-1].kind == "heading" and self._open[-1].rank >= rank:
            self._open.pop()

    def _paragraph(self, text: str) -> None:
        start = 0
        for match in re.finditer(_STRUCTURE, text) if "<" in text else ():
            if tag := (match[1] or "").lower():
                self._lines(text[start : match.start()])
                start = match.end()
                self._tag(tag)
        self._lines(text[start:])

    def _tag(self, tag: str) -> None:
        """No heading inside a `<details>` or a cell ends a section outside it, or outlasts it."""
        self._unclosed += (tag in ("details", "table")) - (tag in ("/details", "/table"))
        self._summary = None
        if len(self._open) > _DEEPEST or len(self._elements) > _DEEPEST:
            self.damage = _TOO_DEEP
        elif tag in ("details", "td"):
            self._elements.append((tag, len(self._open), len(self._open)))
        elif tag == "summary":
            self._summary = self._add(Node("heading", rank=_SUMMARY))
            self._open.append(self._summary)
            if self._elements:
                self._elements[-1] = (self._elements[-1][0], len(self._open), self._elements[-1][2])
        elif re.fullmatch(r"h\d", tag):
            self._summary = self._heading("", int(tag[1]))
        elif tag[0] == "/" and any(name == tag[1:] for name, _, _ in self._elements):
            while (element := self._elements.pop())[0] != tag[1:]:
                pass
            del self._open[element[2] :]

    def _lines(self, text: str) -> None:
        lines = [line for each in _inline(text).split("\n") if (line := each.strip())]
        if self._summary and not self._summary.text and lines:
            self._summary.text = lines.pop(0)
        run: list[str] = []
        for line in [*lines, ""]:
            is_rule = not line.strip("=─━═_-")
            is_free = not run or bool(re.search(r"[.!?:)`*]$", run[-1]) or _opens(run[0]))
            is_labelled = run and all(re.match(_LABELLED, each) for each in (run[-1], line))
            if run and (
                is_rule
                or is_labelled
                or words.field_of(line)
                or (is_free and (_opens(line) or _rank(line, False)))
            ):
                self._text(re.sub(r"(?<=\w/)\n", "", "\n".join(run)).replace("\n", " "))
                run = []
            if is_rule:
                continue
            if run or self._is_part(line) or not (rank := _rank(line, len(lines) == 1)):
                run.append(line)
            else:
                self._heading(line, rank)

    def _is_part(self, line: str) -> bool:
        """Tell whether a line belongs to the open bullet, or labels a part of a numbered finding."""
        top = self._open[-1]
        if top.kind == "item" or not (line.rstrip("*").endswith(":") and top.rank > 2 and top.title.number):
            return top.kind == "item"
        is_begun = any(each.field and each.field[0] in ("text", "detail") for each in top.children[:4])
        return is_begun and not words.severity_of(line)

    def _text(self, text: str) -> None:
        top = self._open[-1]
        if top.kind == "item" and not top.text and not top.children:
            top.text = text
        else:
            # Fields may share a line.
            cells = re.split(r" [|·•] ", text) if words.field_of(text) else [text]
            for cell in cells if all(map(words.field_of, cells)) else [text]:
                self._add(Node("text", cell))

    def _table(self, rows: list[list[str]]) -> None:
        head, *body = rows
        names = [_column(name) for name in head]
        if (
            len(head) == 2
            and sum(bool(words.field_named(row[0])) for row in rows) * 2 > len(body)
            and not (all(names) or words.is_done(head[1]))
        ):
            for name, value in rows:
                self._add(Node("text", f"{name}: {value}"))
            return
        is_loose = "text" not in names and "title" not in names and "severity" in names
        if is_loose and (free := [n for n, name in enumerate(names) if name in (None, "category", "place")]):
            is_loose = "place" not in names
            names[max(free, key=lambda n: sum(len(row[n].split()) for row in body))] = "text"
        said = next((names.index(name) for name in ("title", "text") if name in names), None)
        for row in body:
            if said is None or not re.search(r"[^\W\d]", row[said]):
                self._add(Node("row", " | ".join(row))).info = "other"
                continue
            is_id = said and re.fullmatch(r"[*\[]*[\w.-]{0,12}\d[*\]]*", row[0]) and names[0] != "severity"
            node = self._add(Node("row", row[said], number=row[0].strip("*[]") if is_id else None))
            node.info = "loose" if is_loose else ""
            for n, cell in enumerate(row):
                if n != said and cell and (n or not is_id):
                    label = names[n] if names[n] in ("severity", "line", "fix", "status") else head[n]
                    label = "status" if label == "fix" and words.is_done(words.unmarked(cell)) else label
                    if n == len(row) - 1 and "status" not in names and words.is_done(cell):
                        label = "status"  # The last column is the newest round.
                    elif words.is_done(head[n]) and re.fullmatch(r"(?i)\W*yes\W*|✅", cell):
                        label, cell = "status", head[n].rstrip("?")
                    node.children.append(Node("text", f"{'File' if names[n] == 'place' else label}: {cell}"))


def _column(name: str) -> Field | None:
    name = words.unmarked(name).lower()
    if name in ("summary", "message", "details", "issues", "findings", "risk description", "gap"):
        return "text"
    if name in ("verdict", "disposition", "outcome", "result"):
        return "status"
    return words.field_named(name) or words.field_named(re.split(r"[ /]", name)[0])


def _opens(line: str) -> bool:
    title = words.title_of(line[:400])
    return bool(title.number or title.word or places.opens_with_place(title.text))


def _rank(line: str, is_alone: bool) -> int:
    """Return the rank of a line that serves as a heading, else 0."""
    if len(line) > 200 or words.field_of(line) or words.field_named(line):
        return 0
    is_bold = re.fullmatch(r"[^\w`*]{0,6}\*\*(?:[^*]|\*(?!\*))+\*\*(?: ?[(\[][^()]*[)\]])?[^\w.]{0,4}", line)
    bare = words.unmarked(line).rstrip(": ")
    label = (
        words.label_of(line)
        if is_bold or (len(bare.split()) < 7 and not re.search(r"[.,!?]$|: ", bare))
        else None
    )
    if label and (is_bold or label.word or ((is_alone or line.endswith(":")) and bare[:1].isupper())):
        return _SECTION
    return _BOLD if is_bold else 0


def _kept(match: re.Match[str]) -> str:
    return " " if match[1] else match[0]


def _inline(text: str) -> str:
    """Write inline HTML as Markdown. Code spans stay as they are."""

    def tag(match: re.Match[str]) -> str:
        marks = {"strong": "**", "b": "**", "code": "`", "br": " "}
        return marks.get(match[1].lower(), "") if match[1] else match[0]

    if "<" in text:
        text = re.sub(rf"(?i){_SPAN}|</?(strong|b|code|br|{_INLINE})(?:\s[^<>]{{0,2000}})?/?>", tag, text)
    text = re.sub(r"&(?:lt|gt|amp|quot|nbsp|#\d{2,5});", lambda match: unescape(match[0]), text)
    return places.unlinked(text.replace("\xa0", " "), words.severity_of)


def _unwrapped(text: str) -> str:
    """Remove what surrounds a review: a fence, front matter, a terminal's margin and HTML comments."""
    text = text.replace("\xa0", " ").replace("：", ": ")
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")
    if whole := re.match(r"(?s)(?:[^\n`]{0,200}\n+)?(`{3,9})(?:markdown|md)\n(.*)\n\1\s*\Z", text):
        text = whole[2]
    text = re.sub(r"\A---\n(?=[a-z])(?:[\w-]+:.*\n|(?:[ #]|- ).*\n){1,500}+---\n", "", text)
    text = dedent(re.sub(r"\A[•⏺●] (?=.*\n+  )", "  ", text))
    text = pasted.as_markdown(text)
    text = re.sub(r"(?m)^([ \t]*+)[•●◦▪] ", r"\1- ", text)
    text = re.sub(r"(?m)^(\d{1,3}\))(?=[A-Z])", r"\1 ", text)
    # Lines that each open with a tick or a warning sign are a list.
    text = re.sub(r"(?m)^(?:[✅❌⚠✓✗].*(?:\n|\Z)){2,}", lambda run: re.sub(r"(?m)^(?=.)", "- ", run[0]), text)
    # A bold line straight after a bullet opens the next finding.
    text = re.sub(r"(?m)^([-*] .*\n)(?=\*\*[^*\n]{3,200}\*\*:? *$)", r"\1\n", text)
    # CodeRabbit lists its findings in a fence, under `In @file:`.
    if re.search(r"(?m)^In `?@\S+:\n- (?:Around line|Line) \d", text):
        text = re.sub(r"(?m)^```\w*\n(?=Verify each finding)((?:(?!```).*\n)*+)```$", r"\1", text)
        text = re.sub(r"(?m)^In `?@([^\s`]+)`?:$", r"\n**`\1`**\n", text)
    # A bot's boxes to tick are buttons.
    text = re.sub(r'(?m)^- \[ \] .{0,40}<!-- (?:/improve|\{"checkboxId).*', "", text)
    if "<summary>Suggestion importance" in text:  # PR-Agent has headings inside a suggestion.
        text = re.sub(r"(?m)^#{3,4} (?=[\w ]+:$)", "", text)
    # CodeRabbit puts a line of tags, and the scripts that it ran, over each title.
    text = re.sub(r"(?s)<details>\n<summary>🧩 Analysis chain(?:(?!</?details>).)*+</details>\n*", "", text)
    text = re.sub(_TAG_LINE, r"#### [\2] \1\3\n", text)
    text = re.sub(r"(?m)(?<=\|\n)(?=</details>)", "\n", text)
    # Cursor hides a finding's severity and place in comments.
    text = re.sub(r"<!-- (\*\*\w+ Severity\*\*) -->", r"\1", text)
    text = re.sub(r"<!-- LOCATIONS START\s+", "\nFile: ", text).replace("LOCATIONS END -->", "")
    return re.sub(r"(?<!`)<!--[^<>`]{0,2000}?-->", "", text)
