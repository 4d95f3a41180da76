"""Run the config's reviewers on the judged code, and mark the findings that the base has too."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from hashlib import file_digest, sha256
from pathlib import Path
from posixpath import dirname

import msgspec
from msgspec.structs import replace

from reviewgate.engine.context import MatchCache
from reviewgate.engine.decisions import in_force
from reviewgate.engine.exclusion import ChangedLines
from reviewgate.engine.identify import identify
from reviewgate.engine.rematch import rematch
from reviewgate.engine.verify import verify
from reviewgate.git.diff import INDEX, WORKTREE, Change, changed_files, uncommitted_files
from reviewgate.git.export import exported, is_installed, unversioned
from reviewgate.git.snapshots import open_snapshot
from reviewgate.git.trees import GitTree
from reviewgate.model.config import FILES, Config, Reviewer
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Member, Problem, Reviews
from reviewgate.model.report import Entry
from reviewgate.model.results import Progress
from reviewgate.model.snapshot import Snapshot
from reviewgate.project import reviewer as tool
from reviewgate.project.base import run_base
from reviewgate.project.crates import stops_another_crate
from reviewgate.project.dating import dated_decisions
from reviewgate.project.dependencies import TYPE_CHECKERS, imports_any, replaced_packages
from reviewgate.project.includes import embedders, includers
from reviewgate.project.project import Project
from reviewgate.project.python_modules import FOLLOWS_IMPORTS, users_of_lost_names
from reviewgate.project.typescript import build_outputs
from reviewgate.runners.process import Finished, in_parallel
from reviewgate.store.drops import DROPS
from reviewgate.store.tool_cache import Output, ToolCache, ToolRun, stamps_of

_OURS = re.compile(
    rf"\.reviewgate/(?:(?:config|decisions)\.ya?ml|config\.schema\.json|\.gitattributes)$|{re.escape(DROPS)}/"
)
"""These files are no code, so recording a decision runs nothing again."""
_CONFIG_SUFFIXES = (".json", ".toml", ".ini", ".cfg")
_LAYOUT = b" \t\r\n'\",;()"
"""The characters that formatters add, remove or exchange."""
_UNPARSED_FILE = re.compile(
    r"ruff:(?:invalid-syntax|E999|)|flake8:E999|pylint:(?:E0001|syntax-error)|(?:eslint|oxlint):|biome:parse"
    r"|stylelint:CssSyntaxError|shellcheck:SC107[23]|rubocop:Lint/Syntax|yamllint:syntax|hadolint:DL1000"
    r"|cppcheck:(?:syntaxError|unknownMacro|internalAstError|preprocessorErrorDirective)"
)
"""After a serious finding of such a `tool:rule`, the tool checks nothing else in that file."""
_UNPARSED_PACKAGE = re.compile(r"go-vet:|golangci-lint:")
"""After one of these, it checks nothing else in that folder."""
_UNPARSED_PROJECT = re.compile(
    r"tsc:TS(?:100[235]|101[01]|1068|1109|1110|112[6-9]|113[014-8]|1146|116[01]|1185|138[12]|143[4-9]|1472"
    r"|1700[28]|2688)|go-vet:load|golangci-lint:typecheck|clippy:E\d{4}"
)
"""After one of these, the tool checks nothing else in any file."""


def uncommitted_code(project: Project) -> dict[str, bool]:
    """Map each file that differs from HEAD to whether HEAD has it."""
    files = uncommitted_files(project.repo) if project.repo else {}
    return {p: known for p, known in files.items() if not _OURS.match(p) and (known or not is_installed(p))}


def with_fresh_runs(project: Project, reviews: Reviews, progress: Progress) -> tuple[Project, Reviews]:
    """Do what `--run` asks for. Return the project in which to judge, with the reviews and the fresh runs.

    Unless `against` names other code, that is the working tree if it has work for a reviewer.
    """
    config = project.config
    if not config.reviewers:
        rev = project.options.config_from
        cause = f"--run has nothing to run: the config{f' at {rev}' if rev else ''} lists no `reviewers`"
        if reviews.sources or reviews.problems:
            return project, reviews + Reviews(warnings=(f"{cause}.",))
        remedy = "List them, or run `reviewgate init`."
        if rev:
            remedy = "Commit a config that lists them there. The change that adds it cannot be judged by it."
        raise ReviewgateError(cause, remedy=remedy)
    files = {} if project.options.against else uncommitted_code(project)
    if any(files.values()) or any(tool.matching(each, files) for each in config.reviewers):
        project = project.derive(options=replace(project.options, against=WORKTREE), config=config)
    return project, reviews + run_reviewers(project, run_base(project), reviews, progress)


def run_reviewers(project: Project, base: str | None, earlier: Reviews, progress: Progress) -> Reviews:
    """Run the reviewers side by side. Without a `base`, every file is examined and every finding is new.

    A reviewer is also given the files of its `earlier` findings, so that the run can replace those.
    """
    with ExitStack() as stack:
        session = _Session(project, base, stack, progress)
        reviewers = project.config.reviewers
        jobs = {each: session.files_for(each, earlier) for each in reviewers}
        now = session.run(session.code, jobs)
        entries = {each: session.placed(each, now[each], project.snapshot) for each in jobs}
        old = session.old_members(jobs, entries)
    parts = [tool.with_outside(now[each], old) for each in jobs]
    return Reviews.join([*parts, Reviews(notes=tuple(session.notes), problems=tuple(session.problems))])


class _Code:
    """One state of the code: a commit, the index or the working tree."""

    def __init__(self, project: Project, target: str, stack: ExitStack, dirty: Mapping[str, bool]) -> None:
        self._project, self._stack, self._lock = project, stack, threading.Lock()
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
            return self._project.root
        with self._lock:
            if not self._folder:
                repo, built = self._project.require_repo("--run"), build_outputs(self._project)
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


class _Session:
    def __init__(self, project: Project, base: str | None, stack: ExitStack, progress: Progress) -> None:
        self._project, self._base, self._stack, self._progress = project, base, stack, progress
        self.notes: list[str] = []
        self.problems: list[Problem] = []
        self._compared = bool(base or project.config.base)
        repo, snapshot = project.repo, project.snapshot
        against = project.options.against
        target = against if against in (INDEX, WORKTREE) else snapshot.commit
        self._dirty = uncommitted_code(project)
        self.code = _Code(project, target or WORKTREE, stack, self._dirty)
        self._lent = unversioned(repo) if repo else []
        self._cache = ToolCache(project.root)
        self._changed, self._old_names = self.code.files, dict[str, str]()
        self._changes: list[Change] = []
        if repo and base:
            self._changes = changes = changed_files(repo, base, target or WORKTREE)
            names = {name for change in changes for name in (change.old, change.new) if name}
            names.update(self._dirty if target == WORKTREE else ())
            self._changed = {name for name in names if not _OURS.match(name)}
            self._old_names = {each.new: each.old for each in changes if each.new and each.old}
            if not self._changed:
                self.notes.append(f"No file has changed since {base[:7]}, so there is nothing new to find.")

    @cached_property
    def _users(self) -> set[str]:
        if not (self._base and self._changes):
            return set()
        before = open_snapshot(self._project.repo, self._project.root, self._base).tree
        return users_of_lost_names(self._changes, before, self._project.snapshot.tree)

    def files_for(self, reviewer: Reviewer, earlier: Reviews) -> list[str] | None:
        """Return the files that the reviewer is run on, or None if it need not run."""
        cited = {
            name
            for member in earlier.members
            if member.path and member.source.slug == reviewer.name
            for name in (member.path.removeprefix(f"{self._project.root}/"), reviewer.prefix + member.path)
        }
        if reviewer.prefix and not tool.in_folder(reviewer, self.code.files):
            # A folder that was moved away often stays on disk, with only ignored files in it.
            repo = self._project.repo
            if (self._project.root / reviewer.prefix).is_dir() and (
                not repo or repo.tracks(reviewer.folder) or tool.in_folder(reviewer, self._dirty)
            ):
                return None  # The judged commit is older than the package.
            raise ReviewgateError(
                f"the folder {reviewer.folder} of the reviewer {reviewer.name} does not exist in git",
                remedy="Correct `reviewers` in the config.",
            )
        if FILES in reviewer.command and FOLLOWS_IMPORTS.search(reviewer.command):
            cited |= self._users
        # A tool that is not given a header sees it only through the sources that include it.
        unseen = self._changed.difference(tool.matching(reviewer, self._changed))
        tree, select = self._project.snapshot.tree, partial(tool.matching, reviewer)
        cited |= includers(unseen, tree, select)
        if FILES not in reviewer.command and not select(self._changed):
            cited |= embedders((e.old for e in self._changes if e.old and e.old != e.new), tree, select)
        touched = tool.matching(reviewer, self._changed | (cited & self.code.files))
        files = tool.in_folder(reviewer, (path for path in touched if path in self.code.files))
        needed = files if FILES in reviewer.command else touched or not reviewer.files
        return files if needed else None

    def run(self, code: _Code, jobs: Mapping[Reviewer, list[str] | None]) -> dict[Reviewer, Reviews]:
        """Run each reviewer that has files, unless its result for this code is kept."""
        project, root = self._project, self._project.root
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

    def _step(self, reviewer: Reviewer, code: _Code) -> str:
        return reviewer.name if code is self.code else f"{reviewer.name} on the base"

    def _was_edited(self, code: _Code) -> bool:
        """Whether a file that the tools were to see is no longer as it was. What they create is no edit."""
        if not self._project.repo:
            return False
        dirty = {
            p: known for p, known in uncommitted_code(self._project).items() if known or p in self._dirty
        }
        if code.commit or not self._dirty:
            return bool(dirty)
        return _Code(self._project, WORKTREE, self._stack, dirty).key != code.key

    def _read(
        self, reviewer: Reviewer, code: _Code, files: list[str], run: ToolRun, done: Sequence[Finished]
    ) -> Reviews:
        """Read a run as if it had been made in the checkout, and record what it saw."""
        root, reviews = self._project.root, tool.read(reviewer, done, self._project.config)
        if run.folder != str(root):
            text = msgspec.json.encode([source.run for source in reviews.sources])
            text = text.replace(Path(run.folder).as_uri().encode(), root.as_uri().encode())
            text = text.replace(run.folder.encode(), msgspec.json.encode(root.as_posix())[1:-1])
            reviews = tool.with_runs(reviews, msgspec.json.decode(text))
        facts = {"captured_at": run.when, "commit": code.commit, "compared": self._compared or None}
        return tool.with_facts_of_run(reviews, reviewer, root, files, facts)

    def placed(self, reviewer: Reviewer, reviews: Reviews, snapshot: Snapshot) -> list[Entry]:
        """Place the members that may be old.

        A fault in a config that the command names never is, as it can keep the tool from checking any code.
        Nor is a syntax error that keeps it from checking the change.
        """
        members = [
            each
            for each in (reviews.members if self._base else ())
            if not (each.malformed or each.suppressed or each.source.is_drop or each.kind == "failing_test")
        ]
        config = self._project.config
        entries = identify(members, verify(members, snapshot), config, MatchCache(config)) if members else []
        named = map(self._project.relative, tool.named_files(reviewer, self._project.root, ""))
        configs = {path for path in named if path.endswith(_CONFIG_SUFFIXES)}
        hiding = {entry for entry in entries if self._hides_the_change(reviewer, entry)}
        if hiding and snapshot is self._project.snapshot:
            self.notes.append(
                f"{reviewer.name} stops at code that does not compile, so old errors count too."
            )
            self._refuse_dismissals(reviewer, (each for each in entries if each in hiding))
        known = (each for each in entries if each.place.exists or _in_package(each))
        return [each for each in known if each.place.path not in configs and each not in hiding]

    def _hides_the_change(self, reviewer: Reviewer, entry: Entry) -> bool:
        if entry.severity not in ("critical", "high"):
            return False
        rule, path = _rule(entry), entry.place.path or ""
        if _UNPARSED_PACKAGE.fullmatch(rule):
            return any(dirname(each) == dirname(path) and each.endswith(".go") for each in self._changed)
        if (_UNPARSED_FILE.fullmatch(rule) and path in self._changed) or _UNPARSED_PROJECT.fullmatch(rule):
            return True
        if not (rule.startswith("clippy:") and entry.member.severity == "high"):
            return False
        above = (self._project.snapshot.tree.read(path) or b"").split(b"\n")[: entry.place.line_start]
        return stops_another_crate(path, b"\n".join(above), self._changed, reviewer.command)

    def _refuse_dismissals(self, reviewer: Reviewer, hiding: Iterable[Entry]) -> None:
        """To dismiss an error at which the tool stopped would pass all the code that it did not reach."""
        project = self._project
        wide = [each for each in hiding if not (each.advisory or _UNPARSED_FILE.fullmatch(_rule(each)))]
        holding, _ = in_force(dated_decisions(project, project.decisions), f"{datetime.now(UTC):%Y-%m-%d}")
        refs = (ref for each in holding if each.action == "dismiss" for ref in each.members)
        if stop := next(
            iter(rematch(refs, wide, project.snapshot, MatchCache(project.config)).values()), None
        ):
            cause = (
                f"It stops at {stop.place.path}:{stop.place.line_start}, so the change is not checked, "
                "although that finding is dismissed. Fix it, or have the tool itself allow it."
            )
            self.problems.append(Problem(reviewer.name, cause))

    def _may_come_from_a_package(self, entry: Entry) -> bool:
        """The base is checked with the packages that are installed now, so it shows their faults too."""
        own = TYPE_CHECKERS.get(_rule(entry).partition(":")[0])
        if not (own and self._replaced):
            return False
        content = self._project.snapshot.tree.read(entry.place.path or "")
        if inner := _in_package(entry):
            content = f"import '{inner.removeprefix('@types/')}'".encode(errors="replace")
        return own in self._replaced or imports_any(content, self._replaced)

    @cached_property
    def _replaced(self) -> set[str]:
        before = open_snapshot(self._project.repo, self._project.root, self._base).tree
        return replaced_packages(self._changes, before, self._project.snapshot.tree)

    def old_members(
        self, jobs: Mapping[Reviewer, list[str] | None], entries: Mapping[Reviewer, list[Entry]]
    ) -> set[Member]:
        """Find the members that are older than the change.

        A change can break code far from itself, so a tool whose findings could block is run on the base
        too. For the others, and where that run fails, the distance from the changed lines decides.
        """
        project, base = self._project, self._base
        if not (base and any(entries.values())):
            return set()
        lines = ChangedLines(project.snapshot.changes_since(base))
        away = {
            entry.member
            for own in entries.values()
            for entry in own
            if all(lines.are_away_from(entry.member, p) for p in (entry.place, *entry.place.rivals))
        }
        if not (asked := [e for e in jobs if any(_could_block(x, project.config) for x in entries[e])]):
            return away
        code = _Code(project, base, self._stack, self._dirty)
        then: dict[Reviewer, list[str] | None] = {}
        for each in asked:
            # A tool may follow imports, and report on files that it was not given.
            paths = {*(jobs[each] or ()), *tool.matching(each, (x.place.path or "" for x in entries[each]))}
            # A file that was none of the tool's under its old name had no findings.
            names = tool.matching(each, (self._old_names.get(path, path) for path in paths))
            files = tool.in_folder(each, (name for name in names if name in code.files))
            then[each] = (
                files if (files if FILES in each.command else tool.in_folder(each, code.files)) else None
            )
        snapshot, old = open_snapshot(project.repo, project.root, base), set(away)
        new_names = {then: now for now, then in self._old_names.items()}

        @cache
        def is_reformatted(path: str) -> bool:
            if path not in new_names:
                return False
            before, after = snapshot.tree.read(path), project.snapshot.tree.read(new_names[path])
            return bool(
                before and after and before.translate(None, _LAYOUT) == after.translate(None, _LAYOUT)
            )

        def identity(entry: Entry, path: str) -> tuple[object, ...]:
            if inner := _in_package(entry):
                return _identity(entry, inner, with_line=False)
            return _identity(entry, path, with_line=not is_reformatted(path))

        for each, reviews in self.run(code, then).items():
            if tool.has_failed(reviews):
                self.notes.append(f"{each.name} fails on {base[:7]}, so only findings near the change count.")
                continue
            before = self.placed(each, reviews, snapshot)
            known = Counter(identity(x, x.place.path or "") for x in before)
            # Where a finding has gained a copy, the one at the change is the new one.
            for entry in sorted(entries[each], key=lambda entry: entry.member not in away):
                path = entry.place.path or ""
                is_old = _take(known, identity(entry, self._old_names.get(path, path)))
                (old.add if is_old else old.discard)(entry.member)
            gone = [x for x in before if _take(known, identity(x, x.place.path or ""))]
            moved = Counter(_in_context(x, snapshot) for x in gone)
            new = [x for x in entries[each] if gone and x.member not in old and x.place.code]
            old.update(x.member for x in new if _take(moved, _in_context(x, project.snapshot)))
        for each in asked:
            serious = (x for x in entries[each] if x.member in old and _could_block(x, project.config))
            if suspect := {x.member for x in serious if self._may_come_from_a_package(x)}:
                old -= suspect
                self.notes.append(
                    f"The change replaces or removes packages, so the errors of {each.name} "
                    "in the files that use them count, even if they are old."
                )
        return old


def _in_package(entry: Entry) -> str:
    """Return its path within `node_modules`, if it is there. A copy of the code shares that folder."""
    _, found, inner = (entry.member.path or "").rpartition("node_modules/")
    return inner if found and not entry.place.exists else ""


def _rule(entry: Entry) -> str:
    return f"{(entry.member.source.tool or '').lower()}:{entry.member.rule_id or ''}"


def _take(counts: Counter[tuple[object, ...]], key: tuple[object, ...]) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _in_context(entry: Entry, snapshot: Snapshot) -> tuple[object, ...]:
    """What stays the same when a finding moves to another file, with the two lines on either side of it."""
    lines, at = (snapshot.tree.read(entry.place.path or "") or b"").split(b"\n"), entry.place.line_start or 0
    code = b"".join(lines[max(at - 3, 0) : at + 2]).translate(None, _LAYOUT)
    return *_identity(entry, "", with_line=True), code


def _could_block(entry: Entry, config: Config) -> bool:
    """Whether comparing it with the base is worth a run. A model does not say the same thing twice."""
    limits = [
        each
        for gate in (config.gate.passing, config.gate.conditional)
        for each in (gate, *gate.categories.values())
    ]
    lesser = {"medium", "low", "info"}.intersection(config.fail_on) or any(
        each.max_medium is not None or each.max_low is not None for each in limits
    )
    return not (entry.member.prose or entry.advisory) and bool(
        entry.severity in ("critical", "high") or lesser
    )


def _identity(entry: Entry, path: str, *, with_line: bool) -> tuple[object, ...]:
    """What stays the same when lines move. Messages may cite line numbers, so numbers are left out."""
    member = entry.member
    line = (entry.place.code or "").partition("\n")[0].encode(errors="replace").translate(None, _LAYOUT)
    words = re.sub(r"\b\d+\b", "", member.claim)
    return path, member.rule_id, entry.severity, words, line if with_line else None
