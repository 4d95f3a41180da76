"""Keep text from inputs as text, whatever it is written into."""

import re
from functools import cache

# Controls but tab and line feed, line separators, direction overrides, lone surrogates, non-characters.
_UNPRINTABLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)
_COLOUR = r"\x1b\[[0-9;]{0,40}m"
# Markup, and what GitHub and GitLab turn into links: addresses, mentions and issue numbers.
_MARKUP = r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\.|^[-+=:/]"
_NUMBERED = r"([!%$~]|&amp;|\b[Gg][Hh]-)(?=\d)"
"""The signs before the number of a merge request, a milestone, a snippet, a label, an epic or an issue."""
_LIST_NUMBER = r"^(\d{1,9})([.)])(?= |$)"
_MARKUP_AS = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}
_PLAIN_CODE = r"[\w.(/'\"{*-](?:[\w .,()=:;/+*'\"{}%?!^-]|\[\w*\](?![(\[:])){0,200}"


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _spell(match: re.Match[str]) -> str:
    point = ord(match[0])
    if 0xD800 <= point <= 0xDFFF:
        return "\ufffd"
    return f"\\x{point:02x}" if point < 0x100 else f"\\u{point:04x}"


def printable(text: str) -> str:
    """Drop colour codes, and spell out other control characters. Tabs and line feeds stay."""
    if text.replace("\n", " ").isprintable():
        return text
    text = _regex(_COLOUR).sub("", text.replace("\r\n", "\n"))
    return _regex(_UNPRINTABLE).sub(_spell, text)


def clip(text: str, limit: int) -> str:
    """Cut text to `limit` characters, the last of which is then an ellipsis."""
    return text if len(text) <= limit else text[: max(limit - 1, 0)].rstrip() + "…"


def one_line(text: str, limit: int = 400) -> str:
    """Return printable text on one line of at most `limit` characters."""
    if len(text) <= limit and text.isprintable() and "  " not in text:
        return text.strip()
    head = " ".join(printable(text[: limit * 4]).split())
    return clip(head + "…" if len(text) > limit * 4 else head, limit)


def terminal(text: str) -> str:
    """Return text that neither a terminal nor a CI runner takes for a command. Lines stay lines."""
    text = printable(text).replace("##[", "## [").replace("##vso[", "## vso[")
    if "::" not in text:
        return text
    return "\n".join(
        line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line for line in text.split("\n")
    )


def _escape_markup(text: str) -> str:
    text = _regex(_MARKUP).sub(lambda match: _MARKUP_AS.get(match[0]) or f"\\{match[0]}", text)
    text = _regex(_NUMBERED).sub(r"\1&#8203;", text)
    return _regex(_LIST_NUMBER).sub(r"\1\\\2", text) if text[:1].isdigit() else text


def markdown(text: str) -> str:
    """Return one line of Markdown, fit for a paragraph, list item or table cell, that reads as `text` does.

    Plain names between backticks are set as code. Nothing else in it is markup, a link or a mention.
    """
    line = " ".join(printable(text).split())
    parts = _regex(rf"(?<![`\\])`({_PLAIN_CODE})`(?!`)").split(line)
    return "".join(f"`{part}`" if n % 2 else _escape_markup(part) for n, part in enumerate(parts))


def markdown_code(text: str) -> str:
    """Return a path, id or rule, set as code within a line of Markdown."""
    line = " ".join(printable(text).split())
    return f"`{line}`" if _regex(_PLAIN_CODE).fullmatch(line) else f"<code>{_escape_markup(line)}</code>"


def markdown_block(text: str, language: str = "") -> str:
    """Return a fenced block that `text` cannot close."""
    text = terminal(text)
    fence = "`" * max(3, 1 + max(map(len, _regex("`+").findall(text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def xml(text: str) -> str:
    """Return text that XML 1.0 can hold. The serialiser still has to escape its markup."""
    return terminal(text)


def workflow_message(text: str) -> str:
    """Return the message of a GitHub Actions workflow command."""
    return terminal(text).replace("%", "%25").replace("\n", "%0A")


def workflow_property(text: str) -> str:
    """Return the value of a workflow command's property, such as `file`."""
    return workflow_message(text).replace(":", "%3A").replace(",", "%2C")


def annotation(level: str, message: str, **properties: object) -> str:
    """Return the workflow command that shows a message. Empty properties are left out."""
    listed = ",".join(f"{key}={workflow_property(str(value))}" for key, value in properties.items() if value)
    return f"::{level} {listed}::{workflow_message(message)}"


def prose(text: str, limit: int = 400) -> str:
    return markdown(one_line(text, limit))


def code(text: str, limit: int = 200) -> str:
    return markdown_code(one_line(text, limit))
