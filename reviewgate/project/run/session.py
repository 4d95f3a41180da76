"""Choose each reviewer's files, and run it on one state of the code, unless its result is kept."""

import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property, partial
from hashlib import file_digest, sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reviewgate.git.diff import INDEX, WORKTREE, Change, changed_files, uncommitted_files
from reviewgate.git.export import exported, is_installed, unversioned
from reviewgate.git.snapshots import open_snapshot
from reviewgate.git.trees import GitTree
from reviewgate.model.config import FILES, Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem, Reviews
from reviewgate.model.results import Progress
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.project import Project
from reviewgate.project.run import reviewer as tool
from reviewgate.project.run.dependencies import CHECKS_TYPES, replaced_packages
from reviewgate.project.run.importers import users_of
from reviewgate.project.run.includes import embedders, includers
from reviewgate.project.run.mypy_config import less_mypy_excludes
from reviewgate.project.run.python_modules import FOLLOWS_IMPORTS, importers, users_of_lost_names
from reviewgate.project.run.typescript import build_outputs
from reviewgate.runners.process import Finished, in_parallel
from reviewgate.store.drops import DROPS
from reviewgate.store.tool_cache import Output, ToolCache, ToolRun, stamps_of

_OURS = re.compile(
    rf"\.reviewgate/(?:(?:config|decisions)\.ya?ml|config\.schema\.json|\.gitattributes)$|{re.escape(DROPS)}/"
)
"""These files are no code, so recording a decision runs nothing again."""


def uncommitted_code(project: Project) -> dict[str, bool]:
    """Map each file that differs from HEAD to whether HEAD has it."""
    files = uncommitted_files(project.repo) if project.repo else {}
    return {p: known for p, known in files.items() if not _OURS.match(p) and (known or not is_installed(p))}


class Code:
    """One state of the code: a commit, the index or the working tree."""

    def __init__(self, project: Project, target: str, stack: ExitStack, dirty: Mapping[str, bool]) -> None:
        self.project, self._stack, self._lock = project, stack, threading.Lock()
        self._folder: Path | None = None
        self.commit = None if target in (INDEX, WORKTREE) else target
        repo, root = project.repo, project.root
        entries = GitTree(repo, self.commit).entries if repo else {}
        if target == WORKTREE:
            names = [*dirty, *_unwatched(project)] if repo else project.snapshot.tree.paths()
            entries |= {path: _on_disk(root / path) for path in names}
        entries = {path: entry for path, entry in entries.items() if not _OURS.match(path)}
        self.files = {path for path, (mode, _) in entries.items() if mode.startswith("100")}
        self.key = sha256(ascii(sorted(entries.items())).encode()).hexdigest()
        self.in_place = target == WORKTREE or bool(
            repo and not dirty and target in (INDEX, repo.resolve("HEAD")) and not _unwatched(project)
        )

    def folder(self, lent: Sequence[str]) -> Path:
        """Return a folder that holds it. An export is made only when the first tool has to run."""
        if self.in_place:
            return self.project.root
        with self._lock:
            if not self._folder:
                repo, built = self.project.require_repo("--run"), build_outputs(self.project)
                self._folder = self._stack.enter_context(exported(repo, self.commit, lent, built))
            return self._folder


def _unwatched(project: Project) -> list[str]:
    """List the files whose state on disk `git status` does not report, as in a sparse checkout."""
    rows = project.require_repo("--run").run_list("ls-files", "-vz")
    return [row[2:] for row in rows if row[0] == "S" or row[0].islower()]


def _on_disk(path: Path) -> tuple[str, str]:
    if path.is_symlink() or not path.is_file():
        return "", str(path.resolve())
    with path.open("rb") as file:
        return "100644", file_digest(file, "sha256").hexdigest()


class Session:
    def __init__(self, project: Project, base: str | None, stack: ExitStack, progress: Progress) -> None:
        self.project, self.base, self._stack, self._progress = project, base, stack, progress
        self.notes: list[str] = []
        self._compared = bool(base or project.config.base)
        repo, snapshot = project.repo, project.snapshot
        against = project.options.against
        target = against if against in (INDEX, WORKTREE) else snapshot.commit
        self._dirty = uncommitted_code(project)
        self.code = Code(project, target or WORKTREE, stack, self._dirty)
        self._lent = unversioned(repo) if repo else []
        self._cache = ToolCache(project.root)
        self.changed, self.old_names = self.code.files, dict[str, str]()
        self.changes: list[Change] = []
        if repo and base:
            self.changes = changes = changed_files(repo, base, target or WORKTREE)
            names = {name for change in changes for name in (change.old, change.new) if name}
            names.update(self._dirty if target == WORKTREE else ())
            self.changed = {name for name in names if not _OURS.match(name)}
            self.old_names = {each.new: each.old for each in changes if each.new and each.old}
            if not self.changed:
                self.notes.append(f"No file has changed since {base[:7]}, so there is nothing new to find.")

    @cached_property
    def before(self) -> Snapshot:
        """The code at the base."""
        return open_snapshot(self.project.repo, self.project.root, self.base)

    @cached_property
    def _users(self) -> set[str]:
        if not (self.base and self.changes):
            return set()
        return users_of_lost_names(self.changes, self.before.tree, self.project.snapshot.tree)

    @cached_property
    def replaced(self) -> set[str]:
        """The packages that the change replaces or removes."""
        if not self.changes:
            return set()
        return replaced_packages(self.changes, self.before.tree, self.project.snapshot.tree)

    @cached_property
    def users_of_replaced(self) -> set[str]:
        return users_of(self.replaced, self.project.snapshot.tree)

    def files_for(self, reviewer: Reviewer, earlier: Reviews) -> list[str] | None:
        """Return the files that the reviewer is run on, or None if it need not run."""
        cited = {
            name
            for member in earlier.members
            if member.path and member.source.slug == reviewer.name
            for name in (member.path.removeprefix(f"{self.project.root}/"), reviewer.prefix + member.path)
        }
        if reviewer.prefix and not tool.in_folder(reviewer, self.code.files):
            # A folder that was moved away often stays on disk, with only ignored files in it.
            repo = self.project.repo
            if (self.project.root / reviewer.prefix).is_dir() and (
                not repo or repo.tracks(reviewer.folder) or tool.in_folder(reviewer, self._dirty)
            ):
                return None  # The judged commit is older than the package.
            raise ReviewgateError(
                f"the folder {reviewer.folder} of the reviewer {reviewer.name} does not exist in git",
                remedy="Correct `reviewers` in the config.",
            )
        if FILES in reviewer.command and FOLLOWS_IMPORTS.search(reviewer.command):
            cited |= self._users
        if CHECKS_TYPES.search(reviewer.command):
            cited |= self.users_of_replaced
        # A tool that is not given a header sees it only through the sources that include it.
        unseen = self.changed.difference(tool.matching(reviewer, self.changed))
        tree, select = self.project.snapshot.tree, partial(tool.matching, reviewer)
        cited |= includers(unseen, tree, select)
        if FILES not in reviewer.command and not select(self.changed):
            cited |= embedders((e.old for e in self.changes if e.old and e.old != e.new), tree, select)
        touched = tool.matching(reviewer, self.changed | (cited & self.code.files))
        files = tool.in_folder(reviewer, (path for path in touched if path in self.code.files))
        # mypy still checks an excluded file that another one imports.
        if excluded := set(files).difference(less_mypy_excludes(reviewer, files, tree)):
            users = tool.in_folder(reviewer, select(importers(excluded, tree) & self.code.files))
            files = less_mypy_excludes(reviewer, sorted({*files, *users}), tree)
        needed = files if FILES in reviewer.command else touched or not reviewer.files
        return files if needed else None

    def code_at(self, commit: str) -> Code:
        return Code(self.project, commit, self._stack, self._dirty)

    def run(self, code: Code, jobs: Mapping[Reviewer, list[str] | None]) -> dict[Reviewer, Reviews]:
        """Run each reviewer that has files, unless its result for this code is kept."""
        project, root = self.project, self.project.root
        due = {each: files for each, files in jobs.items() if files is not None}
        paths = {at: tool.search_path(root, at, project.repo) for at in {each.prefix for each in due}}
        keys = {
            each: (code.key, each.command, each.prefix, files if FILES in each.command else None)
            for each, files in due.items()
        }

        def stamps() -> dict[Reviewer, dict[str, str]]:
            shared = stamps_of(root / path for path in self._lent) if due else {}
            named = {each: tool.named_files(each, root, paths[each.prefix]) for each in due}
            return {
                each: shared | stamps_of(file for file in files if project.relative(file) not in code.files)
                for each, files in named.items()
            }

        before = stamps()
        runs = {each: run for each in due if (run := self._cache.get(keys[each], before[each]))}
        results = {each: tool.read(each, (), project.config) for each in jobs if each not in due}
        for each, run in runs.items():
            results[each] = self._read(each, code, due[each], run, [Finished(*o) for o in run.outputs])
            self._progress(self._step(each, code), "cached")

        def fresh(reviewer: Reviewer) -> None:
            self._progress(self._step(reviewer, code), None)
            folder, timeout = code.folder(self._lent), project.config.reviewer_timeout
            when = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            path = paths[reviewer.prefix]
            done = tool.start(reviewer, folder, due[reviewer], path, timeout, is_copy=not code.in_place)
            runs[reviewer] = ToolRun([Output(*each[:3]) for each in done], str(folder), when)
            results[reviewer] = self._read(reviewer, code, due[reviewer], runs[reviewer], done)
            failed = tool.has_failed(results[reviewer])
            self._progress(self._step(reviewer, code), "failed" if failed else "done")

        if not (missing := [each for each in due if each not in runs]):
            return results
        in_parallel([partial(fresh, each) for each in missing])
        if code.in_place and self._was_edited(code):
            cause = (
                "Files changed while it ran. Take any option that fixes files out of its command, and retry."
            )
            return results | {e: results[e] + Reviews(problems=(Problem(e.name, cause),)) for e in missing}
        after = stamps()
        for each in (each for each in missing if not tool.has_failed(results[each])):
            written = (p for p, stamp in after[each].items() if stamp != before[each].get(p))
            kept = after[each] | dict.fromkeys(path for path in written if Path(path).is_file())
            self._cache.put(keys[each], replace(runs[each], stamps=kept))
        return results

    def _step(self, reviewer: Reviewer, code: Code) -> str:
        return reviewer.name if code is self.code else f"{reviewer.name} on the base"

    def _was_edited(self, code: Code) -> bool:
        """Whether a file that the tools were to see is no longer as it was. What they create is no edit."""
        if not self.project.repo:
            return False
        dirty = {p: known for p, known in uncommitted_code(self.project).items() if known or p in self._dirty}
        if code.commit or not self._dirty:
            return bool(dirty)
        return Code(self.project, WORKTREE, self._stack, dirty).key != code.key

    def _read(
        self, reviewer: Reviewer, code: Code, files: list[str], run: ToolRun, done: Sequence[Finished]
    ) -> Reviews:
        """Read a run as if it had been made in the checkout, and record what it saw."""
        root, reviews = self.project.root, tool.read(reviewer, done, self.project.config)
        if run.folder != str(root):
            text = msgspec.json.encode([source.run for source in reviews.sources])
            text = text.replace(Path(run.folder).as_uri().encode(), root.as_uri().encode())
            text = text.replace(run.folder.encode(), msgspec.json.encode(root.as_posix())[1:-1])
            reviews = tool.with_runs(reviews, msgspec.json.decode(text))
        facts = {"captured_at": run.when, "commit": code.commit, "compared": self._compared or None}
        return tool.with_facts_of_run(reviews, reviewer, root, files, facts)
