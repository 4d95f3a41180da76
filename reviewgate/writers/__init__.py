"""A report, rendered in one format per module."""
