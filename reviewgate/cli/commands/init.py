"""Write a short commented config and an empty decisions file. No file that exists is replaced.

examples:
  reviewgate init
  reviewgate init --hook --ci github"""

import argparse

from reviewgate.api import Project
from reviewgate.cli.output import say, tell_all
from reviewgate.workflows.hook_install import install
from reviewgate.workflows.init import initialise


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--hook", action="store_true", help="also install the pre-push hook")
    add("--ci", choices=("github", "gitlab"), type=str.lower, help="also write a CI file for this service")
    add("--schema", action="store_true", help="also write the config's JSON Schema, for your editor")


def run(args: argparse.Namespace) -> int:
    steps: list[str] = []
    warnings: list[str] = []
    with Project() as project:
        if args.hook:
            project.require_repo("--hook")
        for file in initialise(project, ci=args.ci, schema=args.schema):
            name = project.relative(file.path)
            say(f"Wrote {name}." if file.written else f"Kept {name}, which exists.")
            steps += [file.advice] if file.advice else []
            warnings += file.warnings
        if args.hook:
            hook = install(project)
            say(f"Installed {project.relative(hook.path)}.")
            warnings += hook.warnings
    tell_all("warning", warnings)
    steps.append("Judge a reviewer's output: reviewgate check FILE")
    if args.hook:
        steps.append("Save a review for the hook to judge: reviewgate capture FILE --source NAME")
    steps.append(f"Commit .reviewgate/{' and the CI file' if args.ci else ''}.")
    say("\nNext:")
    for number, step in enumerate(steps, 1):
        say(f"  {number}. {step}")
    return 0
