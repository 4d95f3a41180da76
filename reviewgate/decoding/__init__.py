"""Bytes to JSON-shaped data, within limits."""
