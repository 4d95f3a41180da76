"""What the commands show beside a report, or in its place."""
