"""Show progress and ask questions on stderr, so that stdout holds the report alone."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reviewgate.model.results import Progress
from reviewgate.writers.common.escape import one_line, terminal

_ERASE = "\r\x1b[K"


@contextmanager
def show_progress() -> Iterator[Progress]:
    """The callback for a workflow. While no step is running, the terminal is free for other output."""
    live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("CI")
    display = _Display(live)
    try:
        yield display.update
    finally:
        display.close()


class _Display:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._started: dict[str, float] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        if live:
            threading.Thread(target=self._animate, daemon=True).start()

    def update(self, step: str, outcome: str | None) -> None:
        step = terminal(one_line(step))
        with self._lock:
            if outcome is None:
                self._started[step] = time.monotonic()
                if not self._live:
                    _write(f"reviewgate: {step}: started\n")
                return
            seconds = time.monotonic() - self._started.pop(step, time.monotonic())
            took = f" ({seconds:.0f} s)" if seconds >= 1 else ""
            _write(f"{_ERASE * self._live}reviewgate: {step}: {terminal(one_line(outcome))}{took}\n")

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._live and self._started:
                _write(_ERASE)

    def _animate(self) -> None:
        frame = 0
        while not self._closed.wait(0.1):
            frame += 1
            with self._lock:
                if self._started and not self._closed.is_set():
                    now = time.monotonic()
                    steps = ", ".join(f"{step} {now - since:.0f} s" for step, since in self._started.items())
                    line = "|/-\\"[frame % 4] + " " + steps
                    _write(_ERASE + line[: shutil.get_terminal_size().columns - 1])


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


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
