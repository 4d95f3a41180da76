"""Compare the text and the rules of findings."""
