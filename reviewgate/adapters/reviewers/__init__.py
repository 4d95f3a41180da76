"""Read the formats of AI reviewers."""
