"""Cuts what review bots wrap around a claim: badges, labels, folded blocks, patches and links."""

import re
from functools import cache

_SCANNED = 60_000
"""Bots put pages of folded analysis before the claim, so more is scanned than is kept."""
KEPT = 1_500

_LABELS = (
    "potential issue|refactor suggestion|nitpick|nit|suggestion|issue|bug risk|bug|question|warning"
    "|error|note|todo|critical|blocker|blocking|major|minor|high|medium|low|info|logic|style|syntax|security"
    "|performance|correctness|p[0-4]"
)


@cache
def _blocks() -> re.Pattern[str]:
    return re.compile(r"<details\b|</details>|<!--|-->|```+")


@cache
def _trimmings() -> re.Pattern[str]:
    return re.compile(
        r"^_[^_\n]{1,60}_(?: \| _[^_\n]{1,60}_)+ *$"  # CodeRabbit's row of labels
        r"|!\[[^\]\n]{0,80}\]\([^)\n]{0,300}\)"  # a badge
        r"|(?<=\])\(https?:[^)\n]{0,300}\)"  # a link's target
        r"|</?(?:a|b|i|p|br|hr|em|sub|sup|img|code|strong|summary|picture|source)\b(?: [^<>\n]{0,500})?>(?!`)"
        r"|^\W{0,6}(?:useful\? react with|was this (?:comment )?helpful|copilot uses ai|fix in (?:cursor|web)"
        r"|addressed in commits?|also applies to|spotted by"
        r"|(?:severity|confidence|category|priority)\W{0,3}:).{0,200}",
        re.MULTILINE | re.IGNORECASE,
    )


@cache
def _label() -> re.Pattern[str]:
    return re.compile(
        rf"(?:[\W_]{{0,12}}(?:{_LABELS})(?: (?:severity|priority|risk))?(?: ?\([\w, -]{{1,30}}\))?"
        r"(?:[*_]{0,2}[:\]](?:\*\*(?=\s))?|[*_]{1,2}(?=\s)| *\n)){1,4}",
        re.IGNORECASE,
    )


def cut_boilerplate(text: str) -> str:
    """The start of what the reviewer says, or of the whole text where nothing else would be left."""
    said = text[:_SCANNED]
    if "<" in said or "```" in said:
        said = _outside_blocks(said)
    said = said.strip()[: 3 * KEPT]
    if "\n" in said or "](" in said or "<" in said:
        said = _trimmings().sub(" ", said).strip()
    head = said[:40]
    if (":" in head or not head[:1].isalpha()) and (label := _label().match(said)):
        said = said[label.end() :]
    return (said.strip() or text[:_SCANNED].strip())[:KEPT]


def _outside_blocks(text: str) -> str:
    """Drop `<details>`, HTML comments and fenced code in one pass."""
    kept: list[str] = []
    start = depth = 0
    closer = ""
    for mark in _blocks().finditer(text):
        token = mark.group()
        if text[mark.start() - 1 : mark.start()] == "`":
            continue  # The claim is about this markup.
        if not depth and not closer:
            kept.append(text[start : mark.start()])
        if closer:
            closer = "" if token.startswith(closer) else closer
        elif token == "<details":
            depth += 1
        elif token == "</details>":
            depth = max(depth - 1, 0)
        elif token != "-->":
            closer = "-->" if token == "<!--" else token
        start = mark.end()
    if not depth and not closer:
        kept.append(text[start:])
    return "\n".join(kept)
