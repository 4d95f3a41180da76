"""Parse XML with entities refused, and walk it whatever its namespace."""

import re
from typing import TYPE_CHECKING

from reviewgate.decoding.files import check_size, too_deep
from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Test runners copy terminal output into their reports, with control characters that XML 1.0 forbids.
_FORBIDDEN = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0*(?:[0-8bBcCeEfF]|1[0-9a-fA-F])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)


def parse_xml(data: str | bytes, name: str, limits: Limits) -> "Element":
    """Return the root element. The declared encoding is ignored, since a shell may have changed it."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, fromstring

    check_size(len(data), name, limits)
    text = data if isinstance(data, str) else decode_text(data, name)
    try:
        root: Element = fromstring(re.sub(_FORBIDDEN, "\ufffd", text.lstrip()))
    except DefusedXmlException:
        raise ReviewgateError(
            "the XML declares entities, which are never expanded",
            remedy="Remove its DOCTYPE and write the text out.",
            where=name,
        ) from None
    except ParseError as error:
        line, column = error.position
        raise ReviewgateError(
            f"the XML is invalid or cut off: {str(error).partition(':')[0]}",
            remedy="Run the tool again, and let it finish writing.",
            where=f"{name}, line {line}, column {column + 1}",
        ) from None
    level = [root]
    for _ in range(limits.depth):
        level = [child for element in level for child in element]
        if not level:
            return root
    raise too_deep(name, limits)


def tag(element: "Element | None") -> str:
    """Return the element's name without its namespace."""
    return "" if element is None else element.tag.rpartition("}")[2].lower()


def children(element: "Element", *names: str) -> "list[Element]":
    return [child for child in element if tag(child) in names]
