"""The formats of AI reviewers."""
