"""Questions to the user. They go to stderr, so that stdout holds the report alone."""

import sys
from collections.abc import Sequence

from reviewgate.writers.escape import terminal


def can_ask() -> bool:
    """Whether standard input is a terminal. It may also be closed."""
    return bool(sys.stdin and sys.stdin.isatty())


class Terminal:
    def show(self, lines: Sequence[str]) -> None:
        print("", *map(terminal, lines), sep="\n", file=sys.stderr)

    def confirm(self, question: str) -> bool:
        return (self.ask(f"{question} [y/N]") or "").lower() in ("y", "yes")

    def ask(self, question: str) -> str | None:
        """One line, or None at the end of the input."""
        print(terminal(question), end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not (line and can_ask()):  # No line break was echoed.
            print(file=sys.stderr)
        return line.strip() if line else None
