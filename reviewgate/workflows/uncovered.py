"""Say when a change brings files that no reviewer checks, though `init` would now write one for them."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from reviewgate.git.diff import INDEX, changed_files
from reviewgate.model.config import FILES, Reviewer
from reviewgate.project.project import Project
from reviewgate.project.reviewer import in_folder, matching
from reviewgate.workflows.linters import LINTERS, find_linters


def uncovered_files(project: Project, base: str | None) -> Iterator[str]:
    """Yield at most one caution. The project is searched only if an added file could call for one."""
    reviewers, target = project.config.reviewers, project.snapshot.commit or INDEX
    if not (project.repo and base and reviewers):
        return
    added = [each.new for each in changed_files(project.repo, base, target) if each.new and not each.old]
    # What a reviewer excludes was left out on purpose, and one that takes any file checks no language.
    wide = (replace(e, files=tuple(g for g in e.files if not g.startswith("!"))) for e in reviewers)
    covered = {path for each in wide if each.files != ("*",) for path in _own(each, added)}
    globs = {glob for each in LINTERS for glob in each.files.split() if glob != "*"}
    left = matching(Reviewer(name="any", command="any", files=tuple(globs)), set(added) - covered)
    configs = {glob for each in LINTERS for glob in each.configs}
    if not (left or any(fnmatchcase(path.rpartition("/")[2], glob) for path in added for glob in configs)):
        return
    for found in find_linters(project):
        new = found.reviewer
        # A tool that is not given the files does not look into a package with a config of its own.
        runs = {e.prefix for e in reviewers if e.command == new.command and FILES not in e.command}
        is_new_package = found.config in added and runs and new.prefix not in runs
        if new.files != ("*",) and (files := _own(new, added if is_new_package else left)):
            name = new.name + "-2" * any(each.name == new.name for each in reviewers)
            entry = {"name": name, "command": new.command, "files": new.files, "folder": new.folder}
            which = files[0] + f" and {len(files) - 1} more" * (len(files) > 1)
            yield f"No reviewer checks {which}. Add this to `reviewers` in the config: {json.dumps(entry)}"
            return


def _own(reviewer: Reviewer, paths: list[str]) -> list[str]:
    return matching(reviewer, in_folder(reviewer, paths))
