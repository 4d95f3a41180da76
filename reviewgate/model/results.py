"""What the workflows hand back, and how they say what they are doing."""

from collections.abc import Callable

Progress = Callable[[str, str | None], None]
"""Called, from any thread, with a step's name and None when it starts, then with its outcome in words."""


def silent(step: str, outcome: str | None) -> None:
    """Show nothing."""
