"""Take a comment apart into its claim, its code and its boilerplate."""

import re
from collections.abc import Iterator
from html import unescape

from msgspec import Struct

from reviewgate.adapters.markdown.markers import Marker, read_marker

_CODE_SPAN = r"`[^`\n]{1,500}`"
_FOLDING = rf"(?i){_CODE_SPAN}|<!--|-->|<details\b[^<>]{{0,200}}>|</details>"
_TAGS = "a|b|i|p|br|hr|em|strong|sub|sup|pre|code|img|picture|source|div|span|h[1-6]|blockquote|summary|ins"
_TARGET = r"""\([^()\s]{0,20000}+(?: "[^"\n]{0,200}")?\)"""
_IMAGE = rf"!\[[^\[\]\n]{{0,200}}\]{_TARGET}"
_DECORATION = (
    rf"({_CODE_SPAN})|\[{_IMAGE}\]\(\S{{0,20000}}\)|{_IMAGE}"
    rf"|</?(?:{_TAGS})(?:\s[^<>]{{0,8000}})?/?>|(?<![\w*])\*\*(?=\S)|(?<=[^\s*])\*\*(?![\w*])"
)


class Block(Struct, frozen=True):
    """A stretch of prose, or the content of one code fence."""

    text: str
    language: str | None = None
    """This is None for prose."""
    folded: bool = False
    """It stands inside `<details>`."""


def fenced(text: str) -> Iterator[Block]:
    """Split at code fences. A fence that is never closed runs to the end, as in CommonMark."""
    lines: list[str] = []
    fence = language = ""
    indent = 0
    for line in text.split("\n"):
        bare = line.strip()
        if fence and bare.startswith(fence) and not bare.strip(fence[0]):
            yield Block("\n".join(lines), language)
            lines, fence = [], ""
        elif fence:
            lines.append(line[:indent].lstrip(" ") + line[indent:])
        elif bare.startswith(("```", "~~~")) and "`" not in (info := bare.lstrip(bare[0])):
            yield Block("\n".join(lines))
            lines, fence, language = [], bare[: len(bare) - len(info)], info.strip().lower()
            indent = len(line) - len(line.lstrip(" "))
        else:
            lines.append(line)
    yield Block("\n".join(lines), language if fence else None)


def blocks(text: str) -> list[Block]:
    """Return the blocks of a comment without HTML comments, and mark those inside `<details>`."""
    found: list[Block] = []
    depth = 0
    hidden = False
    # A `<!--` that nothing closes is text, and must not swallow the rest.
    closers = text.count("-->")
    for block in fenced(text):
        if block.language is not None:
            closers -= block.text.count("-->")
            if not hidden:
                found.append(Block(block.text, block.language, depth > 0))
            continue
        start = 0
        for match in re.finditer(_FOLDING, block.text):
            token = match[0].lower()
            closers -= token.count("-->")
            if hidden:
                hidden, start = "-->" not in token, match.end()
            elif token[0] == "<" and (token != "<!--" or closers > 0):
                found.append(Block(block.text[start : match.start()], None, depth > 0))
                start = match.end()
                hidden = token == "<!--"
                depth = max(0, depth + token.startswith("<details") - (token == "</details>"))
        if not hidden:
            found.append(Block(block.text[start:], None, depth > 0))
    return found


def plain(text: str) -> str:
    """Remove images, presentational tags, bold type and heading marks. Code spans stay as they are."""
    text = re.sub(r"</?code>|<b><i>|</i></b>", "`", text)
    text = re.sub(_DECORATION, lambda match: match[1] or "", text)
    text = re.sub(r"&(?:lt|gt|amp|quot|nbsp|#x?[0-9a-f]{2,4});", lambda match: unescape(match[0]), text)
    lines = (re.sub(r"^#{1,6} +|^[-_*]{3,}$", "", line.strip()) for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


_ADDRESSED = r"(?m)^[^A-Za-z0-9>\n]{0,12}((?:Addressed|Resolved) in commits? [0-9a-f]{7,40})"
_BOILERPLATE = (
    r"(?im)^[^A-Za-z0-9\n]{0,12}(?:(?:(?:Is|Was) this )?(?:useful|helpful)\? React"
    r"|Copilot uses AI\. Check for mistakes"
    r"|(?:Addressed|Resolved) in (?:commits? )?\[?`?[0-9a-f]{7}|Confirmed as addressed by|Dismiss ↗\]"
    r"|_?Source: [\w /,]{1,60}_$"
    r"|\[?Fix in (?:Cursor|Web)\b|Reviewed by \[?Cursor Bugbot|Triggered by (?:project|team) rule"
    r"|Copy this prompt and use it|_?Spotted by \[|Also applies to: [\d, -]+$"
    r"|Did we get this right\?|_?Finding types?:|How can I resolve this\? If you propose"
    r"|\[?Fix (?:this|it|all) (?:in|with) \w+(?: \w+)?(?:\]|$)|Want \w+ to fix this"
    r"|Note: If this suggestion doesn't match your team|Committable suggestion skipped|Use Cmd/Ctrl \+ Click"
    r"|See Issue in Codacy|Apply fix$|Check the box to apply the fix|Suggested implementation:$|👍 \| 👎$).*"
)
_STATED = r"(?m)^Also applies to: ([\d, -]+)$|^(?:- `)?([^\s#`]{1,300})#L(\d{1,7})-L(\d{1,7})`?$"
_MOST_PLACES = 10
_APPROVAL = r"(?i)\W*(?:lgtm|looks good(?: to me)?|nice(?: work| one)?|thanks|thank you|\+1|👍)\W*"


class Body(Struct, frozen=True, kw_only=True):
    """The parts of a comment."""

    claim: str
    marker: Marker
    suggestion: str | None
    """The first suggestion block. Empty for "delete these lines"."""
    fix: str | None
    """A proposed change that cannot be applied as it stands."""
    suppressed: str | None
    places: tuple[tuple[str | None, int, int], ...] = ()
    """The further places that its wrapper lists: a path, or None for its own file, and two lines."""
    is_praise: bool = False


def read_body(text: str) -> Body:
    """Take a comment apart. The claim is empty only if the comment is."""
    text = text.replace("\r\n", "\n")
    marker = read_marker(text)
    parts = blocks(marker.rest)
    suggestion = next((part.text for part in blocks(text) if part.language == "suggestion"), None)
    diff = next((part.text for part in parts if part.language == "diff"), None)
    claim = _prose([part for part in parts if not part.folded]) or _prose(parts)
    if not claim and suggestion is not None:
        claim = "Apply the suggested change."
    suppressed, is_praise = marker.suppressed, (marker.word or "").lower().startswith("praise")
    if addressed := re.search(_ADDRESSED, "\n".join(part.text for part in parts if part.language is None)):
        suppressed = addressed[1].lower()
    elif len(claim) < 40 and suggestion is None and not marker.word and re.fullmatch(_APPROVAL, claim):
        suppressed, is_praise = "approval, not a problem", True
    return Body(
        claim=claim or text.strip(),
        marker=marker,
        suggestion=suggestion,
        fix=f"Apply this change:\n{diff}" if diff and suggestion is None else None,
        suppressed=suppressed,
        is_praise=is_praise,
        places=tuple(dict.fromkeys(_places(text)))[:_MOST_PLACES],
    )


def _places(text: str) -> Iterator[tuple[str | None, int, int]]:
    """CodeRabbit lists lines of the comment's own file, and Cursor lists paths with their lines."""
    for own, path, first, last in re.findall(_STATED, text):
        if path:
            yield path, int(first), int(last)
        for first, last in re.findall(r"(\d{1,7})(?:-(\d{1,7}))?", own):
            yield None, int(first), int(last or first)


def _prose(parts: list[Block]) -> str:
    """Return the text with its short code samples. Long ones would outweigh the claim."""
    kept = []
    for part in parts:
        if part.language is None:
            kept.append(re.sub(_BOILERPLATE, "", plain(part.text)).strip())
        elif part.language not in ("suggestion", "diff") and part.text.count("\n") < 3 and not part.folded:
            kept.append(part.text.strip())
    return "\n\n".join(filter(None, kept))
