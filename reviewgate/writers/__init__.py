"""A report, rendered in one format per module."""

from collections.abc import Iterator
from importlib import import_module

from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Report
from reviewgate.writers.options import RenderOptions

__all__ = ["FORMATS", "OUT_FILES", "RenderOptions", "render"]

FORMATS = ("text", "json", "sarif", "junit", "markdown", "codequality", "github", "moderator", "synthesis")
"""Each is a module of this package, with a `render(report, options)`."""

OUT_FILES = {
    "json": "reviewgate.json",
    "sarif": "reviewgate.sarif",
    "junit": "reviewgate.junit.xml",
    "markdown": "reviewgate.md",
    "codequality": "gl-code-quality-report.json",
}


def render(report: Report, format: str, options: RenderOptions | None = None) -> Iterator[bytes]:
    """The report as chunks of UTF-8."""
    if format not in FORMATS:
        raise ReviewgateError(f"unknown format {format!r}", remedy=f"Choose from {', '.join(FORMATS)}.")
    chunks: Iterator[bytes] = import_module(f"{__name__}.{format}").render(report, options or RenderOptions())
    return chunks
