"""A review's notes as a table, to stand above the text report."""

from collections.abc import Iterator, Sequence

from reviewgate.writers.options import RenderOptions
from reviewgate.writers.screen import Screen

_STYLES = {"CRITICAL": "critical", "IMPORTANT": "high", "UNCERTAIN": "warn", "Skipped": "warn"}
_LONGEST_LABEL = 20


def render_briefing(notes: Sequence[str], options: RenderOptions) -> Iterator[bytes]:
    """Each note is `Label: text`, or plain text."""
    screen = Screen(options.width, options.color)
    for note in notes:
        label, _, text = note.partition(": ")
        if not text or len(label) > _LONGEST_LABEL:
            label, text = "Note", note
        screen.prose((f"{label}: ".ljust(14), _STYLES.get(label, "bold")), text=text, limit=2000)
    yield ("\n".join(screen.lines) + "\n\n").encode()
