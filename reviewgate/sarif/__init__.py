"""SARIF to members and back, and the lossless record."""
