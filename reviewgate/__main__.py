"""`python -m reviewgate`."""

from reviewgate.cli.main import run

run()
