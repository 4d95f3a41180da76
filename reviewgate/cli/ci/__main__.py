"""`python -m reviewgate.cli.ci github|github-comment|gitlab`."""

import argparse
import gc
import sys

from reviewgate.cli.ci import github, gitlab

SERVICES = {"github": github.run, "github-comment": github.comment, "gitlab": gitlab.run}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service", choices=SERVICES)
    gc.disable()  # As in the `reviewgate` program.
    sys.exit(SERVICES[parser.parse_args().service]())
