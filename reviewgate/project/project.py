"""One checkout with its config and decisions, in which reviews are loaded and judged."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec import Struct

from reviewgate.decoding.files import read_limited
from reviewgate.git.repository import Repository
from reviewgate.model.config import Config, FailOn, Limits, PolicyName
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.model.snapshot import Snapshot
from reviewgate.store.config import CONFIG_PATHS, make_config, parse_config, parse_registry
from reviewgate.store.drops import DROPS
from reviewgate.store.files import locked, write_atomically


class Options(Struct, frozen=True, kw_only=True):
    """Each field means what the flag of the same name does. None leaves it to the config."""

    against: str | None = None
    base: str | None = None
    baseline: str | None = None
    fail_on: tuple[FailOn, ...] | None = None
    config: str | None = None
    config_from: str | None = None
    decisions_from: str | None = None
    registry: str | None = None
    branch: str | None = None
    allow_partial: bool = False
    fresh: bool = False
    policy: PolicyName | None = None
    out: str | os.PathLike[str] | None = None
    """Where the reports will be written. Those that an earlier run left there are no input."""
    allow_empty: bool = False
    input_format: str | None = None
    run_reviewers: bool = False
    """This is `--run`."""
    pr: str | None = None

    def flags(self) -> tuple[str, ...]:
        """The flags that another command needs in order to see the same findings."""
        names = ("against", "branch", "config", "config_from", "policy", "input_format", "pr")
        pairs = ((f"--{name.replace('_', '-')}", getattr(self, name)) for name in names)
        words = tuple(word for flag, value in pairs if value for word in (flag, value))
        return words + ("--allow-empty",) * self.allow_empty + ("--run",) * self.run_reviewers


_CI_BRANCH = ("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH", "GITHUB_REF_NAME")

File = tuple[bytes, str]
"""Content, and the name to show."""


class Project:
    """The checkout that holds `path`. Relative paths are taken from `path`. Close it, or use `with`."""

    cwd: Path
    options: Options
    repo: Repository | None
    root: Path
    _is_derived = False
    _decisions: tuple[Decision, ...] | None = None
    _warnings: tuple[str, ...] = ()

    def __init__(self, path: str | os.PathLike[str] = ".", options: Options | None = None) -> None:
        cwd = Path(path).resolve()
        repo = Repository.find(cwd)
        root = repo.root if repo else _root_outside_git(cwd)
        vars(self).update(cwd=cwd, options=options or Options(), repo=repo, root=root)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Project cannot be changed. Make another one to set `{name}`.")

    def derive(
        self,
        *,
        options: Options | None = None,
        config: Config | None = None,
        snapshot: Snapshot | None = None,
        decisions: tuple[Decision, ...] | None = None,
        warnings: Sequence[str] = (),
    ) -> "Project":
        """Return a copy with other values. It shares this project's repository, and needs no closing.

        New `options` make it read the config again, unless `config` is given too. `warnings` are added.
        """
        values = dict(vars(self))
        if config and "_settings" in values:
            warnings = [*self._settings[1], *warnings]
        if options:
            for name in ("branch", "_settings", *["snapshot"] * (options.against != self.options.against)):
                values.pop(name, None)
        values |= {"_is_derived": True, "_warnings": (*self._warnings, *warnings)}
        settings = (config, ()) if config else None
        given = {"options": options, "_settings": settings, "snapshot": snapshot, "_decisions": decisions}
        derived = object.__new__(Project)
        vars(derived).update(values | {name: value for name, value in given.items() if value is not None})
        return derived

    def lock(self, job: str, on_wait: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
        """Let one process at a time do the job. Worktrees share the lock, as they see each other's drops."""
        if not self.repo:
            return locked(self.root / f".reviewgate/.{job}.lock", on_wait)
        return locked(self.repo.common_dir / f"reviewgate-{job}.lock", on_wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.repo and not self._is_derived:
            self.repo.close()

    def require_repo(self, purpose: str) -> Repository:
        if not self.repo:
            raise ReviewgateError(
                f"{purpose} needs a git repository", remedy="Run it inside one.", where=str(self.cwd)
            )
        return self.repo

    @cached_property
    def branch(self) -> str | None:
        """The branch whose drops are read: the one asked for, else the one checked out, else the CI's."""
        return (
            self.options.branch
            or (self.repo.branch() if self.repo else None)
            or next(filter(None, map(os.environ.get, _CI_BRANCH)), None)
        )

    @cached_property
    def snapshot(self) -> Snapshot:
        from reviewgate.git.snapshots import open_snapshot

        return open_snapshot(self.repo, self.root, self.options.against)

    @property
    def config(self) -> Config:
        return self._settings[0]

    @property
    def warnings(self) -> list[str]:
        """What the user should know about the config in force."""
        return list(dict.fromkeys((*self._warnings, *self._settings[1])))

    @cached_property
    def _settings(self) -> tuple[Config, Sequence[str]]:
        return self.read_config(())

    def config_with(self, registries: Sequence[File]) -> Config:
        return self.read_config(registries)[0]

    def read_config(self, registries: Sequence[File]) -> tuple[Config, Sequence[str]]:
        """Return the config and its warnings.

        Its defaults come from the registry that it or a flag names, or else from a lone one in `registries`.
        """
        options = self.options
        file: File | None
        if options.config and not options.config_from:
            file = self._from_disk(options.config, self.cwd)
        else:
            paths = [self.relative(self.cwd / options.config)] if options.config else CONFIG_PATHS
            file = self.find_file(paths, options.config_from, "--config-from")
        settings = parse_config(*file) if file else {}
        registry: Json = {}
        file = self.named_file(options.registry, settings.get("registry"), Limits())
        warnings = [] if file else self.absence_warnings(settings.get("registry"))
        if len(registries) == 1 and not (file or options.config_from):
            file = registries[0]
            warnings.append(f"{file[1]} is a registry, so its limits and weights apply.")
        else:
            unused = (name for data, name in registries if not file or data != file[0])
            warnings += (f"{name} is a registry, and left out. Pass it with --registry." for name in unused)
        if file:
            registry = parse_registry(*file)
        flags = {"fail_on": options.fail_on, "base": options.base, "policy": options.policy}
        # A change that may not bring its own decisions may not bring its own mitigations either.
        guard = {"reviewer_mitigation": False} if options.decisions_from else {}
        given = {key: value for key, value in flags.items() if value}
        return make_config(registry, settings, given, guard), warnings

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """The decisions in force. They are read each time, so that one that was just recorded counts."""
        return self.decisions_at(self.options.decisions_from) if self._decisions is None else self._decisions

    def decisions_at(self, rev: str | None) -> tuple[Decision, ...]:
        """Read the decisions that are committed at `rev`, or for None those of the working tree."""
        from reviewgate.store.decisions import DECISIONS_PATHS, parse_decisions

        file = self.find_file(DECISIONS_PATHS, rev, "--decisions-from")
        return parse_decisions(*file) if file else ()

    def named_file(self, flag: str | None, configured: str | None, limits: Limits) -> File | None:
        """Read the file that a flag names, or else the config's own, at the config's revision."""
        rev = self.options.config_from
        if flag or not (configured and rev):
            name, folder = (flag, self.cwd) if flag else (configured, self.root)
            return self._from_disk(name, folder, limits) if name else None
        path = self.relative(self.root / configured.replace("\\", "/"))
        return self.find_file([path], rev, "--config-from")

    def absence_warnings(self, configured: str | None) -> list[str]:
        """Return the warning that is due when `named_file` has found nothing."""
        rev = self.options.config_from
        text = f"The config names {configured}, which {rev} does not hold. It is left out."
        return [text] if configured else []

    def find_file(self, paths: Sequence[str], rev: str | None, flag: str) -> File | None:
        """Read the first of the paths that exists, in the working tree or at `rev`."""
        if rev is None:
            return next((self._from_disk(p, self.root) for p in paths if self.has_file(p)), None)
        repo = self.require_repo(flag)
        if not (commit := repo.resolve(rev)):
            fetch = "Fetch it: set `fetch-depth: 0` on GitHub, or `GIT_DEPTH: 0` on GitLab."
            raise ReviewgateError(f"{flag}: `{rev}` is no commit of this clone", remedy=fetch)
        contents = ((repo.read(commit, path), f"{rev}:{path}") for path in paths)
        return next(((data, name) for data, name in contents if data is not None), None)

    def has_file(self, path: str) -> bool:
        """Whether the working tree has it, or would have it but for a sparse checkout."""
        return os.path.lexists(self.root / path) or bool(self._left_out(self.root / path))

    def restore_settings(self) -> list[str]:
        """Put on disk what a sparse checkout left out of `.reviewgate`, and return warnings."""
        if paths := self._left_out(self.root / ".reviewgate"):
            repo = self.require_repo("a sparse checkout")
            for path in paths:
                write_atomically(self.root / path, [repo.staged(path)])
            repo.run("update-index", "--no-skip-worktree", "--", *paths)
            return ["This checkout is sparse, so stage with: git add --sparse :/.reviewgate"]
        return []

    @cached_property
    def _may_be_sparse(self) -> bool:
        """Whether a sparse checkout is set up. Looking for its file saves a call of git."""
        patterns = ("info/sparse-checkout", "worktrees/*/info/sparse-checkout")
        return any(self.repo and any(self.repo.common_dir.glob(each)) for each in patterns)

    def _left_out(self, path: Path) -> list[str]:
        """The tracked files at or under `path` that a sparse checkout keeps off the disk."""
        if not (self.repo and self._may_be_sparse):
            return []
        listed = self.repo.sparse(f":(literal){self.relative(path)}", check=False)
        return [each for each in listed if not os.path.lexists(self.root / each)]

    def relative(self, path: Path) -> str:
        """Return a path as seen from the root."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def _from_disk(self, name: str, folder: Path, limits: Limits | None = None) -> File:
        path = folder / name if (folder / name).exists() else folder / name.replace("\\", "/")
        if self.repo and not path.exists() and self.relative(path) in self._left_out(path):
            return self.repo.staged(self.relative(path)), name
        return read_limited(path, limits or Limits()), name


def _root_outside_git(start: Path) -> Path:
    marks = (".reviewgate", DROPS)
    return next((up for up in (start, *start.parents) if any((up / mark).is_dir() for mark in marks)), start)
