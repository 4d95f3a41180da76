"""Everything that reviewgate asks of git."""
