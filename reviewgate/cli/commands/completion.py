"""Print a script that completes reviewgate's commands and options in your shell.

examples:
  eval "$(reviewgate completion bash)"                  in ~/.bashrc
  reviewgate completion zsh > ~/.zfunc/_reviewgate      a folder of your fpath"""

import argparse
import re
from typing import Any

from reviewgate.cli.main import main_parser
from reviewgate.cli.output import put


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh"))


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = main_parser(whole=True)
    _mark_paths(parser, {"INPUT": shtab.FILE, "FILE": shtab.FILE, "DIR": shtab.DIRECTORY})
    script = shtab.complete(parser, args.shell)
    if args.shell == "zsh":  # shtab's form for repeated arguments completes only the first.
        script = re.sub(r'(?m)^( *)"\(\*\)::?', r'\1"*:', script)
    put([script.encode(), b"\n"])
    return 0


def _mark_paths(parser: argparse.ArgumentParser, completers: dict[str, Any]) -> None:
    """Tell shtab which arguments are paths. Doing it here spares every other command the import."""
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for child in action.choices.values():
                if isinstance(child, argparse.ArgumentParser):
                    _mark_paths(child, completers)
        elif action.metavar in completers:
            vars(action)["complete"] = completers[str(action.metavar)]
