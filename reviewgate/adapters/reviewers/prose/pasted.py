"""Restore the structure of review comments that were copied from a pull request's page."""

import re
from itertools import pairwise

from reviewgate.adapters.reviewers.prose import places

_LINES = r"Comment on lines? [+-]?(\d{1,9})(?: to [+-]?(\d{1,9}))?"
_FILE = rf"(?m)^ ?(?:\d{{1,3}}\. )?(\S{{3,300}})\n(?:{_LINES}\n)?"
_AUTHOR = r"(?m)^(?:@\S{1,60}\n)?\S{1,60} (?:bot|AI)\n.{1,20} ago.{0,20}\n(?:(critical|high|medium|low)$)?"


def as_markdown(text: str) -> str:
    """Give each comment a heading with its place and severity, and leave out the code over it."""
    if not (re.search(rf"(?m)^{_LINES}$", text) or re.search(_AUTHOR, text)):
        return text
    files = [each for each in re.finditer(_FILE, text) if each[2] or places.cited(each[1]).path == each[1]]
    bounds = [*(each.start() for each in files), len(text)]
    parts = [text[: bounds[0]]]
    for file, (start, end) in zip(files, pairwise(bounds), strict=True):
        body = text[file.end() : end]
        author = re.search(_AUTHOR, body)
        if not (author or file[2]):
            parts.append(text[start:end])
            continue
        lines = "-".join(filter(None, file.group(2, 3)))
        severity = f"Severity: {author[1]}\n" if author and author[1] else ""
        said = re.sub(r"(?m)^@\S+\sReply\.\.\.$", "", body[author.end() :] if author else body)
        parts.append(f"\n### `{file[1]}{lines and ':'}{lines}`\n{severity}\n{said}")
    return "".join(parts)
