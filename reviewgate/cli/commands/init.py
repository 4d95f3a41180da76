"""Find the project's linters and its default branch, and write a config. No file that exists is replaced.

examples:
  reviewgate init --hook              run those linters at every push
  reviewgate init --ci github --skill"""

import argparse

from reviewgate.api import Options, Project
from reviewgate.cli.output import say, tell_all
from reviewgate.workflows.hook_install import install
from reviewgate.workflows.init import describe, initialise, last_steps, survey


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--hook", action="store_true", help="also install the pre-push hook, which runs the reviewers")
    add("--ci", choices=("github", "gitlab"), type=str.lower, help="also write a CI file for this service")
    add("--skill", action="store_true", help="also tell coding agents how to work with the gate")
    add("--schema", action="store_true", help="also write the config's JSON Schema, for your editor")


def run(args: argparse.Namespace) -> int:
    steps: list[str] = []
    warnings: list[str] = []
    with Project() as project:
        if args.hook:
            project.require_repo("--hook")
        found = survey(project)
        for line in describe(project, found):
            say(line)
        for file in initialise(project, found, ci=args.ci, schema=args.schema, skill=args.skill):
            name = project.relative(file.path)
            say(f"Wrote {name}." if file.written else f"Kept {name}, which exists.")
            steps += [file.advice] if file.advice else []
            warnings += file.warnings
        try:
            if args.hook:
                hook = install(project.derive(options=Options(run_reviewers=found.runs)))
                name = project.relative(hook.path)
                installed = f"Installed {name}{', which runs the reviewers' * found.runs}."
                say(installed if hook.written else f"Kept {name}, which already calls reviewgate.")
                warnings += hook.warnings
        finally:  # The files are written, and need these steps, even if a manager owns the hook.
            tell_all("warning", warnings)
            steps += last_steps(found, hook=args.hook, ci=bool(args.ci), skill=args.skill)
            say("\nNext:")
            for number, step in enumerate(steps, 1):
                say(f"  {number}. {step}")
    return 0
