"""Run the config's reviewers for `--run` and `review`, with what each language needs to choose its files."""
