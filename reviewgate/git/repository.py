"""The one module that talks to git."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from reviewgate.model.errors import ReviewgateError

Relation = Literal["same", "ancestor", "diverged", "unknown"]
HEADS = "refs/heads/"

# `git diff` rewrites the index unless told not to, whatever GIT_OPTIONAL_LOCKS says.
_SETTINGS = ("core.quotePath=false", "color.ui=false", "diff.autoRefreshIndex=false", "core.fsmonitor=")
# GIT_DIFF_OPTS overrides even an explicit -U0.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_DIFF_OPTS": ""}


class Ask(Protocol):
    """Runs git and returns its output, or raises. It is `Repository.run`, or in the hook `peek`."""

    def __call__(self, *args: str, stdin: str | None = None) -> str: ...


class Repository:
    """A checkout. Close it, or use it in a `with`, to end the process that reads objects."""

    def __init__(self, root: Path, common_dir: Path, is_shallow: bool, env: Mapping[str, str]) -> None:
        self.root = root
        self.is_shallow = is_shallow
        self.common_dir = common_dir
        """The git folder that all worktrees share."""
        self._env = env
        self._reader: Any = None
        self._commits: dict[str, str] = {}

    @classmethod
    def find(cls, start: Path) -> "Repository | None":
        """The checkout that holds `start`; None outside git."""
        start = start.resolve()
        while not start.is_dir() or ".git" in start.parts:
            start = start.parent
        top = next((folder for folder in (start, *start.parents) if os.path.lexists(folder / ".git")), None)
        env = _pinned(start, top)
        if top is None and "GIT_DIR" not in env:
            return None
        query = ["rev-parse", "--is-shallow-repository", "--git-common-dir", "--show-toplevel"]
        status, out, err = _call(start, env, query)
        if status and "not a git repository (or any" in err:
            return None
        if status:
            remedy = "Repair the checkout, or run reviewgate from another folder."
            if "safe.directory" in err:
                remedy = f"If you trust it, run: git config --global --add safe.directory '{top}'"
            cause = err.partition("\n")[0].removeprefix("fatal: ")
            raise ReviewgateError(f"git refuses this repository: {cause}", remedy=remedy, where=str(top))
        shallow, common, root = os.fsdecode(out).removesuffix("\n").split("\n", 2)
        return cls(Path(root).resolve(), (start / common).resolve(), shallow == "true", env)

    @cached_property
    def main_root(self) -> Path:
        """The main worktree's root; this one's own if it has none, as with a bare repository."""
        return self.common_dir.parent if self.common_dir.name == ".git" else self.root

    def run_bytes(
        self,
        *args: str,
        check: bool = True,
        stdin: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Run git in the root, and return its output exactly."""
        data = stdin.encode("utf-8", "surrogateescape") if isinstance(stdin, str) else stdin
        status, out, err = _call(self.root, {**self._env, **(env or {})}, args, data)
        if status and check:
            detail = err or out.decode("utf-8", "replace").strip() or f"exit status {status}"
            raise ReviewgateError(f"git {args[0]} failed: {detail}", where=str(self.root))
        return out

    def run(
        self,
        *args: str,
        check: bool = True,
        stdin: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """Run git in the root, and return its output less the final line break."""
        out = self.run_bytes(*args, check=check, stdin=stdin, env=env)
        return out.decode("utf-8", "surrogateescape").removesuffix("\n")

    def run_list(self, *args: str, check: bool = True) -> list[str]:
        """The entries of a listing that `-z`, which must be among `args`, ends with NUL."""
        return self.run(*args, check=check).split("\0")[:-1]

    def resolve(self, rev: str) -> str | None:
        """The full SHA of the commit that `rev` names."""
        if rev in self._commits:
            return rev
        if not rev or rev.startswith(("-", "^")) or not rev.isprintable():
            return None
        if "@{" in rev or ":" in rev:  # A bad reflog, upstream or path would end the shared reader.
            rev = self.run("rev-parse", "--verify", "--quiet", rev, check=False).partition("\n")[0]
            if not rev.isalnum():
                return None
        found = self._object(f"{rev}^{{commit}}")
        return self._commits.setdefault(found[0], found[0]) if found else None

    def branch(self) -> str | None:
        """The branch that is checked out, even before its first commit; None on a detached HEAD."""
        return self.run("symbolic-ref", "--quiet", "HEAD", check=False).removeprefix("refs/heads/") or None

    def read(self, rev: str, path: str) -> bytes | None:
        """A file's content in a commit. For a symbolic link, that is its target's name."""
        commit = self.resolve(rev)
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if commit is None or ".." in parts or "\0" in path:
            return None
        name = f"{commit}:{'/'.join(parts)}"
        if not name.isprintable():  # The reader takes one name a line.
            name = self.run("rev-parse", "--verify", "--quiet", name, check=False)
        found = self._object(name) if name else None
        return found[2] if found and found[1] == "blob" else None

    def blob(self, oid: str, limit: int) -> bytes | None:
        """The content of a file that git has listed; None if it has over `limit` bytes."""
        found = self._object(oid, limit)
        if found is None:
            raise ReviewgateError(
                f"git cannot read the object {oid}",
                remedy="Fetch it if this is a partial clone; else run git fsck.",
                where=str(self.root),
            )
        return found[2]

    def identity(self) -> str:
        """The author, as `Name <mail>`."""
        ident = self.run("var", "GIT_AUTHOR_IDENT", check=False)
        if ">" not in ident:
            raise ReviewgateError(
                "git does not know who you are",
                remedy="Set it with: git config user.name NAME, and git config user.email MAIL",
            )
        return ident[: ident.rindex(">") + 1]

    def relation(self, commit: str, head: str) -> Relation:
        """How `commit` stands to `head`. It is unknown if either is missing, or history is cut short."""
        old, new = self.resolve(commit), self.resolve(head)
        if old is None or new is None:
            return "unknown"
        if old == new:
            return "same"
        status, _, _ = _call(self.root, self._env, ["merge-base", "--is-ancestor", old, new])
        if status == 0:
            return "ancestor"
        return "diverged" if status == 1 and not self.is_shallow else "unknown"

    def distance(self, commit: str, head: str) -> int | None:
        """How many commits `head` has that `commit` lacks. None if this clone cannot tell."""
        return self.ages([commit], head)[commit][1]

    def ages(self, commits: Iterable[str], head: str) -> dict[str, tuple[Relation, int | None]]:
        """Each commit's `relation` and `distance` to `head`, from one walk of the history between them."""
        full, new = {each: self.resolve(each) for each in commits}, self.resolve(head)
        found: dict[str | None, tuple[Relation, int | None]] = {new: ("same", 0)} if new else {}
        if new and (olds := [each for each in dict.fromkeys(full.values()) if each and each != new]):
            base = new
            for start in range(0, len(olds), 500):  # A command line has a limit.
                base = base and self.run(
                    "merge-base", "--octopus", base, *olds[start : start + 500], check=False
                )
            query = "\n".join([new, *olds, *([f"^{base}"] if base else [])]) + "\n"
            bits = {each: 1 << number for number, each in enumerate([new, *olds])}
            reach, counts = dict(bits), Counter[int]()  # For each commit, the bits of those that hold it.
            for row in self.run("rev-list", "--topo-order", "--parents", "--stdin", stdin=query).splitlines():
                commit, *parents = row.split()
                counts[reach[commit]] += 1
                for parent in parents:
                    reach[parent] = reach.get(parent, 0) | reach[commit]
            for old in olds:
                count = sum(number for held, number in counts.items() if held & 1 and not held & bits[old])
                if reach[old] & 1:
                    found[old] = ("ancestor", count)
                elif not self.is_shallow:
                    found[old] = ("diverged", count)
        return {each: found.get(sha, ("unknown", None)) for each, sha in full.items()}

    def merge_base(self, a: str, b: str) -> str | None:
        first, second = self.resolve(a), self.resolve(b)
        if first is None or second is None:
            return None
        return self.run("merge-base", first, second, check=False) or None

    def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.proc.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _object(self, name: str, limit: int | None = None) -> tuple[str, str, bytes | None] | None:
        """Id, type and content, from one long-lived `cat-file`."""
        if self._reader is None:
            self._reader = _spawn(self.root, self._env, ["cat-file", "--batch"], quiet=True)
        process = self._reader.proc
        process.stdin.write(name.encode() + b"\n")
        process.stdin.flush()
        header = process.stdout.readline().split()
        if header and not header[-1].isdigit():
            return None
        if header:
            size = int(header[2])
            wanted = limit is None or size <= limit
            content = process.stdout.read(size) if wanted else None
            for done in range(size if wanted else 0, size, 2**20):
                process.stdout.read(min(2**20, size - done))
            if process.stdout.read(1):
                return header[0].decode(), header[1].decode(), content
        self.close()
        raise ReviewgateError(
            f"git stopped while reading {name}",
            remedy="Fetch it if this is a partial clone; else run git fsck.",
            where=str(self.root),
        )


def peek(*args: str, stdin: str | None = None) -> str:
    """Git's output in the current folder. For the hook, which cannot wait for GitPython."""
    import subprocess

    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
    data, env = os.fsencode(stdin or ""), os.environ | _ENVIRONMENT
    try:
        return os.fsdecode(
            subprocess.run(command, input=data, env=env, capture_output=True, check=True).stdout
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise ReviewgateError(f"git {args[0]} failed") from error


def tracked_folders(ask: Ask, commits: Iterable[str | None]) -> set[str]:
    """Every folder that one of the commits holds."""
    listings = (ask("ls-tree", "-rdz", "--name-only", each) for each in set(commits) if each)
    return {name for listing in listings for name in listing.split("\0") if name}


def worktrees(listing: str) -> dict[Path, str | None]:
    """From `git worktree list --porcelain`: each root, with the branch that it has checked out."""
    found = re.findall(r"^worktree (.*)(?:\nHEAD \w+\nbranch refs/heads/(.*))?", listing, re.MULTILINE)
    return {Path(root).resolve(): branch or None for root, branch in found}


def _pinned(start: Path, top: Path | None) -> dict[str, str]:
    """Overrides for the variables that a hook inherits.

    They may be relative, or be about another checkout than `start`. GitPython cannot unset a variable.
    """
    names = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    given = {name: Path(os.environ[name]).resolve() for name in names if os.environ.get(name)}
    chosen = "GIT_DIR" in given and "GIT_WORK_TREE" in given and start.is_relative_to(given["GIT_WORK_TREE"])
    if not given or (top is None and not chosen):
        return {}
    if top is not None and not chosen:
        git_dir = _git_dir(top)
        index = (top / os.environ.get("GIT_INDEX_FILE", "")).resolve()  # Hooks start in the root.
        foreign = index.parent != git_dir and (index.parent / "HEAD").exists()
        pins = {"GIT_INDEX_FILE": git_dir / "index" if foreign or "GIT_INDEX_FILE" not in given else index}
        if given.keys() != pins.keys():
            pins |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": top}
        given = pins
    return {name: str(path) for name, path in given.items()}


def _git_dir(top: Path) -> Path:
    marker = top / ".git"
    if marker.is_file():
        marker = top / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    return marker.resolve()


def _spawn(folder: Path, env: Mapping[str, str], args: Sequence[str], *, quiet: bool = False) -> Any:
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # Else the import itself fails without git.
    import subprocess

    from reviewgate.runners.process import token_variables, tokens_hidden

    with nullcontext() if "git" in sys.modules else tokens_hidden():  # The import runs `git version`.
        from git import Git, GitCommandNotFound

    env = {**dict.fromkeys(token_variables(), ""), **env}  # Git starts filters and helpers of its own.
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *settings, *args]
    execute: Any = Git(folder).execute
    try:
        child = execute(command, istream=subprocess.PIPE, as_process=True, env={**_ENVIRONMENT, **env})
    except (GitCommandNotFound, OSError) as error:
        raise ReviewgateError("git cannot be run", remedy="Install git, and put it on PATH.") from error
    if quiet:
        # Nobody reads this pipe while the process lives, so its warnings could fill it and block us both.
        import threading

        stream, child.proc.stderr = child.proc.stderr, None
        threading.Thread(target=_drain, args=(stream,), daemon=True).start()
    return child


def _drain(stream: Any) -> None:
    with stream:
        while os.read(stream.fileno(), 2**16):
            pass


def _call(
    folder: Path, env: Mapping[str, str], args: Sequence[str], stdin: bytes | None = None
) -> tuple[int, bytes, str]:
    child = _spawn(folder, env, args)
    out, err = child.proc.communicate(stdin)
    return child.proc.returncode, out, err.decode("utf-8", "replace").strip()
