"""Write and read the hidden marks by which reviewgate knows the comments that it has published.

A mark counts only at the start or end of a comment, where no quotation or reviewer's text can put it.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b

from reviewgate.model.host import Comment

SUMMARY = "<!-- reviewgate:summary -->"
REVIEW = "<!-- reviewgate:review -->"
_FINDING = r"<!-- reviewgate:finding((?: [0-9a-f]{16})+) seal=([0-9a-f]{16})(?: by=[0-9a-f,]*)? -->\r?\n(.*)"
_RESOLVED = r"\n<!-- reviewgate:resolved ([\w= -]*) -->\s*\Z"
_HEAD = "\n\n<!-- reviewgate:head {} -->"
_MOST_KEYS = 8
_MOST_RESOLVED = 250


def key(text: str) -> str:
    return blake2b(text.encode("utf-8", "replace"), digest_size=8).hexdigest()


def mark_finding(fingerprints: Iterable[str], sources: Iterable[str], text: str) -> str:
    """Put the mark before a finding's text. Its seal is a digest of the text's first line."""
    keys = list(dict.fromkeys(map(key, fingerprints)))[:_MOST_KEYS]
    seal = key(text.partition("\n")[0].strip())
    return (
        f"<!-- reviewgate:finding {' '.join(keys)} seal={seal} by={','.join(map(key, sources))} -->\n{text}"
    )


def source_keys(comment: Comment) -> frozenset[str]:
    """Return the `key` of each reviewer that reported the finding of a comment."""
    match = re.match(r"<!-- reviewgate:finding [^>]* by=([0-9a-f,]+) -->", comment.body)
    return frozenset(match[1].split(",") if match else ())


def finding_keys(comment: Comment) -> frozenset[str]:
    """Return the `key` of each fingerprint in a comment's mark, whoever wrote it."""
    return frozenset(match[1].split() if (match := re.match(_FINDING, comment.body)) else ())


def is_published(comment: Comment) -> bool:
    """Tell whether `publish` wrote this text, under any token. A mark cannot hide other words."""
    if match := re.match(_FINDING, comment.body):
        return comment.by_token or match[2] == key(match[3].strip())
    return bool(re.match(rf"(?:{SUMMARY}|{REVIEW})\s+(?:## (?:\S+ )?)?reviewgate\b", comment.body))


def is_marked(comment: Comment) -> bool:
    """Tell whether a mark of ours opens the comment or, as in a reply, stands over its signature."""
    return bool(
        re.search(r"\A\s*<!-- reviewgate\b|\n<!-- reviewgate:[\w= -]+>\s+---\s+.*\s*\Z", comment.body)
    )


def mark_summary(text: str, resolved: Iterable[str], head: str | None = None) -> str:
    """`resolved` names the threads that we resolved, which tells them from those that a person did.

    `head` is the request's newest commit, if the text is about that.
    """
    names = " ".join(sorted(resolved)[:_MOST_RESOLVED])
    body = f"{SUMMARY}\n{text}".strip() + (_HEAD.format(head) if head else "")
    return body + (f"\n\n<!-- reviewgate:resolved {names} -->" if names else "")


def is_about(summary: Comment | None, head: str) -> bool:
    return summary is not None and _HEAD.format(head) in summary.body.replace("\r\n", "\n")


def resolved_by_us(summary: Comment | None) -> frozenset[str]:
    return frozenset(match[1].split() if summary and (match := re.search(_RESOLVED, summary.body)) else ())
