"""Render a report in a format, or the result of a command."""

from collections.abc import Iterator
from importlib import import_module

from msgspec import Struct

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Report


class RenderOptions(Struct, frozen=True):
    """Each format reads the options that apply to it. None changes the verdict."""

    color: bool = False
    """Text: use ANSI colours."""
    width: int = 100
    """Text: wrap prose at this column."""
    brief: bool = False
    """Text: show fewer blockers, for the hook."""
    verbose: bool = False
    """Text and Markdown: show the findings that do not block in full. Text adds the gate and scorecards."""
    max_results: int | None = None
    """SARIF: keep only this many findings, the worst."""
    distinct_rules: bool = False
    """SARIF: give a tool's rule a suffix where it repeats on the same lines, which GitLab would drop."""


__all__ = ["FORMATS", "OUT_FILES", "WITHOUT_LINKS", "RenderOptions", "render"]

FORMATS = (
    "text",
    "json",
    "sarif",
    "junit",
    "markdown",
    "html",
    "codequality",
    "github",
    "moderator",
    "synthesis",
)
"""Each is a module of `formats`, with a `render(report, options)`."""

WITHOUT_LINKS = ("sarif", "junit", "codequality", "github")
"""These formats do not show `related_to`, so it need not be worked out for them."""

OUT_FILES = {
    "json": "reviewgate.json",
    "sarif": "reviewgate.sarif",
    "junit": "reviewgate.junit.xml",
    "markdown": "reviewgate.md",
    "html": "reviewgate.html",
    "codequality": "gl-code-quality-report.json",
}


def render(report: Report, format: str, options: RenderOptions | None = None) -> Iterator[bytes]:
    """Return the report as chunks of UTF-8."""
    if format not in FORMATS:
        raise ReviewgateError(f"unknown format {format!r}", remedy=f"Choose from {', '.join(FORMATS)}.")
    chunks: Iterator[bytes] = import_module(f"{__name__}.formats.{format}").render(
        report, options or RenderOptions()
    )
    return chunks
