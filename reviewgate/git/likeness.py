"""Know code again after a formatter has rewrapped it, or changed its quotes and punctuation."""

import re

Phrases = set[tuple[str, str, str]]

_TOKEN = re.compile(r"\w+|[-+*/%<>=!&|]")
_LONGEST = 2**17
_LEAST = 8
"""Fewer phrases than this are often the same by chance."""


def phrases(code: str) -> Phrases:
    """Return each run of three words or operators."""
    tokens = _TOKEN.findall(code[:_LONGEST].lower())
    return set(zip(tokens, tokens[1:], tokens[2:], strict=False))


def is_within(part: Phrases, whole: Phrases) -> bool:
    """Whether nearly all of `part` is in `whole`."""
    return len(part) >= _LEAST and len(part & whole) >= 0.8 * len(part)
