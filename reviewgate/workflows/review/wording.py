"""Phrases that the review's notes share."""

from collections.abc import Sequence


def some(items: Sequence[str], most: int = 8, separator: str = ", ") -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def squeeze(text: str) -> str:
    """Text without its whitespace, for comparing."""
    return "".join(text.split())
