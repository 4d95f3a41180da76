"""The Markdown in which bots and people write their comments."""
