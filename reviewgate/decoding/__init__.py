"""Turn bytes into text and JSON-shaped data, within limits."""
