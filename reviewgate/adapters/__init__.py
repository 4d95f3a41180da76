"""Translate reviewers' formats into SARIF."""
