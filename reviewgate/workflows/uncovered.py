"""Say when a change has files that no reviewer checks, and what would check them."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from reviewgate.git.diff import INDEX, changed_files
from reviewgate.model.config import FILES, Reviewer
from reviewgate.project.project import Project
from reviewgate.project.run.reviewer import matching, own_files
from reviewgate.workflows.linters import LINTERS, find_linters

_SWITCHES = (
    (r"\bgo vet\b", ".go", rb"(?m)^//go:build (\w+)\s*$", "-tags"),
    (r"\bcargo clippy\b", ".rs", rb'cfg\(feature *= *"([\w-]+)"\)', "--features"),
)
"""A command, the suffix of its files, what names a switch in them, and the flag that turns it on."""
_NO_TAG = (
    "ignore tools generate cgo gc gccgo race unix linux darwin windows freebsd netbsd openbsd solaris"
    " illumos aix android ios js wasip1 plan9 zos amd64 386 arm arm64 wasm riscv64 ppc64le s390x loong64"
)
"""Constraints that `-tags` is not meant for."""


def untagged_files(project: Project, base: str | None) -> Iterator[str]:
    """Yield at most one caution, about changed code behind a Go build tag or a Cargo feature that is off."""
    tree = project.snapshot.tree
    for program, suffix, pattern, flag in _SWITCHES:
        own = [each for each in project.config.reviewers if re.search(program, each.command)]
        commands = " ".join(each.command for each in own)
        if not (project.repo and base and own) or "--all-features" in commands:
            continue
        changes = changed_files(project.repo, base, project.snapshot.commit or INDEX)
        paths = (each.new for each in changes if each.new and each.new.endswith(suffix))
        used = {name.decode(): path for path in paths for name in re.findall(pattern, tree.read(path) or b"")}
        manifests = (tree.read(path) or b"" for path in tree.paths() if used and path.endswith("Cargo.toml"))
        # A feature that a manifest quotes may be on by default, or turned on by another crate.
        quoted = re.findall(r'["/]([\w-]+)"', b"".join(manifests).decode(errors="replace"))
        if off := sorted(used.keys() - {*_NO_TAG.split(), *quoted, *re.findall(r"\w[\w-]*", commands)}):
            yield (
                f"{own[0].name} skips the code behind `{off[0]}` in {used[off[0]]}. "
                f"To check it, add `{flag} {off[0]}` to its command in the config."
            )
            return


def uncovered_files(project: Project, base: str | None) -> Iterator[str]:
    """Yield at most one caution. The project is searched only if an added file could call for one."""
    reviewers, target = project.config.reviewers, project.snapshot.commit or INDEX
    if not (project.repo and base and reviewers):
        return
    added = [each.new for each in changed_files(project.repo, base, target) if each.new and not each.old]
    # What a reviewer excludes was left out on purpose, and one that takes any file checks no language.
    wide = (replace(e, files=tuple(g for g in e.files if not g.startswith("!"))) for e in reviewers)
    covered = {path for each in wide if each.files != ("*",) for path in own_files(each, added)}
    globs = {glob for each in LINTERS for glob in each.files.split() if glob != "*"}
    left = matching(Reviewer(name="any", command="any", files=tuple(globs)), set(added) - covered)
    configs = {glob for each in LINTERS for glob in each.configs}
    if not (left or any(fnmatchcase(path.rpartition("/")[2], glob) for path in added for glob in configs)):
        return
    for found in find_linters(project):
        new = found.reviewer
        # A tool that is not given the files does not look into a package with a config of its own.
        same = [e for e in reviewers if _program(e) == _program(new) and FILES not in e.command]
        is_new_package = found.config in added and same and all(e.prefix != new.prefix for e in same)
        built = {posixpath.normpath(new.prefix + word) for word in new.command.split()}
        if "--build" in new.command and built.intersection(added):
            is_new_package = same and all(e.command != new.command for e in same)
        if new.files != ("*",) and (files := own_files(new, added if is_new_package else left)):
            name = new.name + "-2" * any(each.name == new.name for each in reviewers)
            entry = {"name": name, "command": new.command, "files": new.files, "folder": new.folder}
            which = files[0] + f" and {len(files) - 1} more" * (len(files) > 1)
            yield f"No reviewer checks {which}. Add this to `reviewers` in the config: {json.dumps(entry)}"
            return


def _program(reviewer: Reviewer) -> list[str]:
    return re.split(r" -| \.", reviewer.command.removeprefix("vue-"))[:1]
