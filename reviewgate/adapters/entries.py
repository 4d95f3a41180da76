"""What the adapters of lists of findings share."""

from collections.abc import Callable
from typing import Any

from reviewgate.adapters.fields import Fields, malformed
from reviewgate.model.member import Json

RUN_AGAIN = "Run the reviewer again."


def listed(data: object) -> list[Any]:
    """The entries of an array or of JSON Lines, which may have just one line."""
    return data if isinstance(data, list) else [data] if isinstance(data, dict) else []


def objects(data: object) -> list[Json]:
    """Those of the entries that are objects."""
    return [entry for entry in listed(data) if isinstance(entry, dict)]


def lines_of(text: str) -> list[str]:
    """The lines of a text report. Copying one from a web page leaves no-break spaces in its layout."""
    return text.replace("\xa0", " ").split("\n")


def paragraphs(*texts: str | None) -> str:
    """A title and its explanation as one claim, without saying anything twice."""
    kept: list[str] = []
    for text in filter(None, texts):
        if kept and text.startswith(kept[-1]):
            kept[-1] = text
        elif text not in kept:
            kept.append(text)
    return "\n\n".join(kept)


def read_each(entries: object, name: str, read: Callable[[Fields], Json | None], needs: str) -> list[Json]:
    """One result for each entry. Where `read` gives None, the entry is malformed for want of `needs`."""
    if not isinstance(entries, list):
        return [malformed(entries, name, "it is not a list", "Write `[]` for a review with no findings.")]
    return [
        (read(Fields(entry)) if isinstance(entry, dict) else None)
        or malformed(entry, f"{name}[{index}]", f"the finding has no {needs}", "Add it, or remove the entry.")
        for index, entry in enumerate(entries)
    ]


def failed(who: str, detail: object = None) -> str:
    """The message for a reviewer that reports its own failure."""
    if isinstance(detail, list) and detail:
        detail = detail[0]
    if isinstance(detail, dict):
        detail = Fields(detail).text("message", "error", "reason", "type") or detail
    said = " ".join(str(detail)[:300].split()).rstrip(".") if detail and detail is not True else ""
    return f"{who} failed: {said}. {RUN_AGAIN}" if said else f"{who} failed. {RUN_AGAIN}"


def unlisted(verdict: str) -> str:
    """The message for a review that rejects the change and gives nothing to count."""
    return f"the review says `{verdict[:80]}` but lists no finding. Read its summary, or run it again."
