"""Read the findings that exist only in the body of a review."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

_SECTION = (
    r"(?i)(?:<summary>|^#{1,6} |^\*\*)[^<(]{0,20}?\b(?:(outside diff range(?: and nitpick)?|nitpick|duplicate"
    r"|critical|major|minor|other|additional|suppressed) comments(?: not posted)?"
    r"|comments (suppressed) due to low confidence|comments (failed) to post) \((\d{1,6})\)"
)
_FILE = r"<summary>([^<>]{1,500}) \(\d{1,6}\)</summary>"
_RABBIT_ITEM = r"(?:Line range hint )?`L?(\d{1,9})(?:-L?(\d{1,9}))?`: ?(.*)"
_NAMED_ITEM = (
    r"(?:\*\*|`|<summary>)([^*`<>]{1,500}?)[:-](\d{1,9})(?:-(\d{1,9}))?(?:\*\*|`:?| \(1\)</summary>.*)"
)
_PERMALINK = r"https://[^/\s]+/[^/\s]+/[^/\s]+/blob/([0-9a-f]{40})/([^#\s]+)#L(\d{1,9})(?:-L(\d{1,9}))?"


class Item(Struct, kw_only=True):
    """One finding of a review body, filled in as its lines are met."""

    section: str
    path: str | None
    line_start: int | None
    line_end: int | None
    lines: list[str]
    commit: str | None = None


class _Section(Struct):
    name: str
    declared: int
    depth: int
    found: int = 0


def read_summary(body: str) -> tuple[list[Item], int]:
    """Return the items of CodeRabbit's, Copilot's and Codex's reviews, and how many more they announce."""
    lines = list(_unquoted(body.replace("\r\n", "\n")))
    items, sections = _sectioned(lines)
    missing = sum(max(0, each.declared - each.found) for each in sections if each.name != "additional")
    # CodeRabbit's "additional comments" confirm that code is fine.
    return [item for item in items if item.section != "additional"] or _linked(lines), missing


def _unquoted(body: str) -> Iterator[tuple[str, bool]]:
    """Yield each line without its block quote marks, and whether it belongs to a code fence."""
    fence, quotes = "", 0
    for line in body.split("\n"):
        prefix = re.match(rf"(?: {{0,3}}> ?){{0,{quotes if fence else 8}}}", line)
        line = line[prefix.end() :] if prefix else line
        bare = line.strip()
        yield line, bool(fence) or bare.startswith("```")
        if fence and bare.startswith(fence) and not bare.strip("`"):
            fence = ""
        elif not fence and bare.startswith("```") and "`" not in bare.lstrip("`"):
            fence, quotes = bare[: len(bare) - len(bare.lstrip("`"))], prefix[0].count(">") if prefix else 0


def _item(section: str, path: str | None, first: str, last: str | None, text: str = "") -> Item:
    return Item(section=section, path=path, line_start=int(first), line_end=int(last or first), lines=[text])


def _sectioned(lines: list[tuple[str, bool]]) -> tuple[list[Item], list[_Section]]:
    items: list[Item] = []
    sections: list[_Section] = []
    section = item = path = None
    depth = item_depth = 0
    for line, is_code in lines:
        bare = "" if is_code else line.strip()[:2000]
        tags = re.sub(r"`[^`]*`", "", bare)
        depth += tags.count("<details") - tags.count("</details>")
        if section and depth < section.depth:
            section = None
        if item and (depth < item_depth or bare.startswith("- **Files reviewed")):
            item.lines.append(line.partition("</")[0] if depth < item_depth else "")
            item = None
        if match := re.search(_SECTION, bare):
            section = _Section((match[1] or match[2] or match[3]).lower(), int(match[4]), depth)
            sections.append(section)
            item = path = None
        elif section and (opened := _opening(bare, section.name, path)):
            # A heading that names file and lines may be followed by the same lines again.
            if item and not "".join(item.lines).strip():
                opened.path = opened.path or item.path
                items.pop()
                section.found -= 1
            item, item_depth = opened, depth
            items.append(item)
            section.found += 1
        elif section and not item and (match := re.search(_FILE, bare)):
            path = match[1].strip()
        elif item:
            item.lines.append(line)
    return items, sections


def _opening(line: str, section: str, path: str | None) -> Item | None:
    if match := re.match(_RABBIT_ITEM, line):
        return _item(section, path, match[1], match[2], match[3])
    if match := re.fullmatch(_NAMED_ITEM, line.removeprefix("<details>")):
        name = match[1]
        if both := re.fullmatch(r"(.+)-(\d{1,9})", name):
            return _item(section, both[1], both[2], match[2])
        return _item(section, name, match[2], match[3])
    if section == "suppressed" and (match := re.fullmatch(r"\*\*([^*\s]+[./][^*\s]+)\*\*", line)):
        return Item(section=section, path=match[1], line_start=None, line_end=None, lines=[])
    return None


def _linked(lines: list[tuple[str, bool]]) -> list[Item]:
    """Codex lists what it cannot post inline as a link to the lines, then a badge."""
    items: list[Item] = []
    link = None
    for line, is_code in lines:
        if not is_code and (match := re.fullmatch(_PERMALINK, line.strip()[:2000])):
            link = match
        elif not is_code and re.match(r"\*\*(?:<sub>)*!\[P[0-3] Badge\]", line):
            item = Item(section="linked", path=None, line_start=None, line_end=None, lines=[line])
            if link:
                item = _item("linked", unquote(link[2]), link[3], link[4], line)
                item.commit, link = link[1], None
            items.append(item)
        elif items:
            items[-1].lines.append(line)
    return items
