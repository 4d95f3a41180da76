"""Read the formats of linters and test runners, other than SARIF."""
