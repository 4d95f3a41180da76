"""How a workflow says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str, str | None], None]
"""Called, from any thread, with a step's name and None when it starts, then with its outcome in words."""


def silent(step: str, outcome: str | None) -> None:
    """Show nothing."""
