"""Comparison of text and rules, with its tables."""
