"""What a caller may ask of a writer."""

from msgspec import Struct


class RenderOptions(Struct, frozen=True):
    """Each format reads the options that apply to it. None changes the verdict."""

    color: bool = False
    """Text: use ANSI colours."""
    width: int = 100
    """Text: wrap prose at this column."""
    brief: bool = False
    """Text: show few findings in full, and leave out the lists that ask nothing of the reader."""
    max_results: int | None = None
    """SARIF: keep only this many findings, the worst."""
    max_chars: int | None = None
    """Markdown: show less until it fits. It always fits a GitHub step summary."""
