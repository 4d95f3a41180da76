"""What `action.yml` and `templates/reviewgate.yml` run: `check`, set up from a CI service's variables."""
