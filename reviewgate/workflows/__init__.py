"""Commands that do more than judge: they write files, run programs or talk to GitHub."""
