"""Walking XML whose producer may or may not have declared a namespace."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def tag(element: "Element | None") -> str:
    """The element's name without its namespace."""
    return "" if element is None else element.tag.rpartition("}")[2].lower()


def children(element: "Element", *names: str) -> "list[Element]":
    return [child for child in element if tag(child) in names]
