"""What one comment says, without its bot's boilerplate."""

import re

from msgspec import Struct

from reviewgate.adapters.github.markers import Marker, read_marker
from reviewgate.adapters.github.markup import Block, blocks, plain

_ADDRESSED = r"(?m)^[^A-Za-z0-9>\n]{0,12}((?:Addressed|Resolved) in commits? [0-9a-f]{7,40})"
_BOILERPLATE = (
    r"(?im)^[^A-Za-z0-9\n]{0,12}(?:Useful\? React with|Was this helpful\? React"
    r"|Copilot uses AI\. Check for mistakes"
    r"|(?:Addressed|Resolved) in commits? [0-9a-f]{7}|Confirmed as addressed by|_?Source: [\w /,]{1,60}_$"
    r"|\[?Fix in (?:Cursor|Web)\b|Reviewed by \[?Cursor Bugbot|Triggered by (?:project|team) rule"
    r"|Copy this prompt and use it|_?Spotted by \[|Is this helpful\? React|Also applies to: [\d, -]+$"
    r"|Did we get this right\?).*"
)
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
    suppressed = marker.suppressed
    if addressed := re.search(_ADDRESSED, "\n".join(part.text for part in parts if part.language is None)):
        suppressed = addressed[1].lower()
    elif len(claim) < 40 and suggestion is None and not marker.word and re.fullmatch(_APPROVAL, claim):
        suppressed = "approval, not a problem"
    return Body(
        claim=claim or text.strip(),
        marker=marker,
        suggestion=suggestion,
        fix=f"Apply this change:\n{diff}" if diff and suggestion is None else None,
        suppressed=suppressed,
    )


def _prose(parts: list[Block]) -> str:
    """The text, with any short code sample that it refers to. Long ones would drown the claim."""
    kept = []
    for part in parts:
        if part.language is None:
            kept.append(re.sub(_BOILERPLATE, "", plain(part.text)).strip())
        elif part.language not in ("suggestion", "diff") and part.text.count("\n") < 3 and not part.folded:
            kept.append(part.text.strip())
    return "\n\n".join(filter(None, kept))
