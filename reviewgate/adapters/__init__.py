"""Reviewers' formats, translated into SARIF."""
