"""Each format of `--format` has a module here, with a `render(report, options)`."""
