"""Gather every claim on a pull request, grade it against the code, and answer it."""
