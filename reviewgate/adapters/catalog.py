"""The adapters that are tried after SARIF, drops, screener arrays and perspective reviews."""

MORE: tuple[str, ...] = ()
"""Module names, in the order of detection."""
