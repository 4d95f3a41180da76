"""One module for each format of `--format`, with a `render(report, options)`."""
