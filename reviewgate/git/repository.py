"""Start git, and answer questions about a repository.

The hook imports this module on every push, so GitPython is imported only when an object is read.
"""

import os
import re
import subprocess
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, Self

from reviewgate.model.errors import ReviewgateError
from reviewgate.runners import process

if TYPE_CHECKING:
    from git import Git

    from reviewgate.model.host import Remote

Relation = Literal["same", "ancestor", "diverged", "unknown"]
HEADS = "refs/heads/"
_FEW_LOOKUPS, _FEW_BLOBS = 8, 3
"""So many short runs of git cost less than loading the long-lived reader."""

# `git diff` rewrites the index unless told not to, whatever GIT_OPTIONAL_LOCKS says.
_SETTINGS = ("core.quotePath=false", "color.ui=false", "diff.autoRefreshIndex=false", "core.fsmonitor=")
# GIT_DIFF_OPTS overrides even an explicit -U0.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_DIFF_OPTS": "", "LC_ALL": "C", "LANGUAGE": "C"}


def run_git(
    folder: Path | None,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    hooks: bool = True,
) -> process.Finished:
    """Run git in `folder`, or in the current folder. Neither git nor its helpers see a user's token.

    Without a `timeout` the command is a local query, whose output no setting of the user's may change.
    With one it is a fetch, merge, commit or push. It then keeps the user's settings, never prompts,
    ignores an inherited GIT_DIR, and runs in a process group that ends with it.
    """
    settings = [*(_SETTINGS if timeout is None else ()), *(() if hooks else [f"core.hooksPath={os.devnull}"])]
    program = os.environ.get("GIT_PYTHON_GIT_EXECUTABLE") or "git"
    command = [program, *(word for setting in settings for word in ("-c", setting)), *args]
    env = {**_job_token(), **(env or {})}
    if timeout is not None:
        env = {"GIT_TERMINAL_PROMPT": "0", **env}
        return process.run(command, cwd=folder or Path.cwd(), timeout=timeout, stdin=stdin, env=env)
    env = {**process.child_environment(), **_ENVIRONMENT, **env}
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, env=env, capture_output=True)
    except OSError as error:
        raise ReviewgateError("git cannot be run", remedy="Install git, and put it on PATH.") from error
    return process.Finished(done.returncode, done.stdout, done.stderr)


class Ask(Protocol):
    """A function that runs git and returns its output, or raises: `Repository.run`, or `peek` in the hook."""

    def __call__(self, *args: str, stdin: str | None = None) -> str: ...


class Repository:
    """A checkout. Close it, or use it in a `with`, to end the process that reads objects."""

    def __init__(self, root: Path, common_dir: Path, is_shallow: bool, env: Mapping[str, str]) -> None:
        self.root = root
        self.is_shallow = is_shallow
        self.common_dir = common_dir
        """The git folder that all worktrees share."""
        self._env = env
        self._reader: Git | None = None
        self._commits: set[str] = set()
        self._lookups = self._blobs = 0

    @classmethod
    def find(cls, start: Path) -> "Repository | None":
        """Return the checkout that holds `start`, or None outside git."""
        start = start.resolve()
        while not start.is_dir() or ".git" in start.parts:
            start = start.parent
        top = next((folder for folder in (start, *start.parents) if os.path.lexists(folder / ".git")), None)
        env = _pinned(start, top)
        if top is None and "GIT_DIR" not in env:
            return None
        query = ["rev-parse", "--is-shallow-repository", "--git-common-dir", "--show-toplevel"]
        status, out, stderr, _ = run_git(start, *query, env=env)
        err = os.fsdecode(stderr).strip()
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

    def run_bytes(
        self,
        *args: str,
        check: bool = True,
        stdin: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Run git in the root, and return its output exactly."""
        data = stdin.encode("utf-8", "surrogateescape") if isinstance(stdin, str) else stdin
        done = run_git(self.root, *args, stdin=data or b"", env={**self._env, **(env or {})})
        if done.status and check:
            said = (done.stderr.strip() or done.stdout.strip()).decode("utf-8", "replace")
            detail = said or f"exit status {done.status}"
            raise ReviewgateError(f"git {args[0]} failed: {detail}", where=str(self.root))
        return done.stdout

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
        """Run git with `args`, which must include `-z`, and return the entries that it lists."""
        return self.run(*args, check=check).split("\0")[:-1]

    def resolve(self, rev: str) -> str | None:
        """Return the full SHA of the commit that `rev` names, if there is one."""
        if rev in self._commits:
            return rev
        if not rev or rev.startswith(("-", "^")) or not rev.isprintable():
            return None
        # A bad reflog, upstream or path would end the shared reader.
        if ("@{" in rev or ":" in rev) and not (rev := self._parse(rev)):
            return None
        self._lookups += 1
        try:
            if self._reader is None and self._lookups <= _FEW_LOOKUPS:
                commit = self._parse(f"{rev}^{{commit}}")
            else:
                commit = self._objects().get_object_header(f"{rev}^{{commit}}")[0]
        except LookupError:
            return None
        except (EOFError, OSError) as error:
            raise self._unreadable(f"git stopped while reading {rev}") from error
        if not commit:
            return None
        self._commits.add(commit)
        return commit

    def _parse(self, name: str) -> str:
        """Return the id of the one object that `name` means, or an empty string."""
        found = self.run("rev-parse", "--verify", "--quiet", name, check=False)
        return found if found.isalnum() else ""

    def branch(self) -> str | None:
        """Name the branch that is checked out, even before its first commit. A detached HEAD gives None."""
        return self.run("symbolic-ref", "--quiet", "HEAD", check=False).removeprefix("refs/heads/") or None

    def remotes(self) -> "list[Remote]":
        from reviewgate.model.host import Remote

        listing = self.run("config", "-z", "--get-regexp", r"^remote\.", check=False)
        settings = dict(entry.partition("\n")[::2] for entry in reversed(listing.split("\0")))
        urls = {key[7:-4]: url for key, url in settings.items() if key.endswith(".url")}
        return [Remote(name, url, f"remote.{name}.gh-resolved" in settings) for name, url in urls.items()]

    def read(self, rev: str, path: str) -> bytes | None:
        """Return a file's content in a commit. For a symbolic link, that is its target's name."""
        commit = self.resolve(rev)
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if commit is None or ".." in parts or "\0" in path:
            return None
        name = f"{commit}:{'/'.join(parts)}"
        if not name.isprintable():  # The reader takes one name a line.
            name = self._parse(name)
        found = self._object(name) if name else None
        return found[1] if found and found[0] == "blob" else None

    def blob(self, oid: str, limit: int) -> bytes | None:
        """Return the content of a file that git has listed, or None if it has over `limit` bytes."""
        if self._reader is None and self._blobs < _FEW_BLOBS:
            self._blobs += 1
            size = self.run("cat-file", "-s", oid, check=False)
            small = size.isdecimal() and int(size) <= limit
            if small and len(content := self.run_bytes("cat-file", "blob", oid, check=False)) == int(size):
                return content
        found = self._object(oid, limit)
        if found is None:
            raise self._unreadable(f"git cannot read the object {oid}")
        return found[1]

    def staged(self, path: str, *, check: bool = True) -> bytes:
        """Return a file's content in the index."""
        return self.run_bytes("cat-file", "blob", f":0:{path}", check=check)

    def tracks(self, path: str, *, check: bool = True) -> bool:
        """Whether the index holds this file, or a file in this folder."""
        return bool(self.run("ls-files", "--", f":(literal){path}", check=check))

    def sparse(self, *pathspecs: str, check: bool = True) -> list[str]:
        """List the tracked files that a sparse checkout leaves out."""
        rows = self.run_list("ls-files", "-tz", "--", *pathspecs, check=check)
        return [row[2:] for row in rows if row[0] == "S"]

    def parents(self, rev: str) -> list[str]:
        """Return a commit's parents, even those that a shallow clone lacks."""
        return re.findall(r"(?m)^parent (\w+)", self.run("cat-file", "commit", rev).partition("\n\n")[0])

    def git_paths(self, *names: str) -> list[Path]:
        """Return where git keeps each of these files or folders of its own."""
        listing = self.run("rev-parse", *(word for name in names for word in ("--git-path", name)))
        return [self.root / line for line in listing.split("\n", len(names) - 1)]

    def identity(self) -> str:
        """Return the author as `Name <mail>`."""
        ident = self.run("var", "GIT_AUTHOR_IDENT", check=False)
        if ">" not in ident:
            raise ReviewgateError(
                "git does not know who you are",
                remedy="Set it with: git config user.name NAME, and git config user.email MAIL",
            )
        return ident[: ident.rindex(">") + 1]

    def relation(self, commit: str, head: str) -> Relation:
        """Say how `commit` stands to `head`. It is unknown if either is missing, or history is cut short."""
        old, new = self.resolve(commit), self.resolve(head)
        if old is None or new is None:
            return "unknown"
        if old == new:
            return "same"
        status = run_git(self.root, "merge-base", "--is-ancestor", old, new, env=self._env).status
        if status == 0:
            return "ancestor"
        return "diverged" if status == 1 and not self.is_shallow else "unknown"

    def distance(self, commit: str, head: str) -> int | None:
        """Count the commits that `head` has and `commit` lacks, if this clone can tell."""
        return self.ages([commit], head)[commit][1]

    def ages(self, commits: Iterable[str], head: str) -> dict[str, tuple[Relation, int | None]]:
        """Find each commit's `relation` and `distance` to `head` in one walk of the history between them."""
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
            reader.clear_cache()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _objects(self) -> "Git":
        """Return GitPython's reader, which keeps `git cat-file` running between requests."""
        if self._reader is None:
            self._reader = _reader_class()(self.root)
            self._reader.set_persistent_git_options(c=list(_SETTINGS))
            self._reader.update_environment(**{**_ENVIRONMENT, **self._env})
        return self._reader

    def _object(self, name: str, limit: int | None = None) -> tuple[str, bytes | None] | None:
        """Return an object's type and content. The content is None if it has over `limit` bytes."""
        try:
            _, kind, size, stream = self._objects().stream_object_data(name)
            if limit is not None and size > limit:
                while stream.read(2**20):
                    pass
                return kind, None
            if len(content := stream.read()) < size:
                raise EOFError
        except LookupError:
            return None
        except (EOFError, OSError) as error:
            raise self._unreadable(f"git stopped while reading {name}") from error
        return kind, content

    def _unreadable(self, cause: str) -> ReviewgateError:
        self.close()
        remedy = "Fetch it if this is a partial clone; else run git fsck."
        return ReviewgateError(cause, remedy=remedy, where=str(self.root))


def peek(*args: str, stdin: str | None = None) -> str:
    """Return git's output in the current folder. The hook asks this way before it opens a `Repository`."""
    done = run_git(None, *args, stdin=os.fsencode(stdin or ""))
    if done.status:
        raise ReviewgateError(f"git {args[0]} failed")
    return os.fsdecode(done.stdout)


def tracked_folders(ask: Ask, commits: Iterable[str | None]) -> set[str]:
    """Return every folder that one of the commits holds."""
    listings = (ask("ls-tree", "-rdz", "--name-only", each) for each in set(commits) if each)
    return {name for listing in listings for name in listing.split("\0") if name}


def worktrees(ask: Ask) -> dict[Path, str | None]:
    """Map the root of each worktree, the main one first, to the branch that it has checked out."""
    listing = ask("worktree", "list", "--porcelain")
    found = re.findall(r"^worktree (.*)(?:\nHEAD \w+\nbranch refs/heads/(.*))?", listing, re.MULTILINE)
    return {Path(root).resolve(): branch or None for root, branch in found}


def _pinned(start: Path, top: Path | None) -> dict[str, str]:
    """Return overrides for the variables that a hook inherits.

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


def _job_token() -> dict[str, str]:
    """Return the one token that git keeps, because a GitLab runner's credential helper fetches with it."""
    return {name: os.environ[name] for name in ["CI_JOB_TOKEN"] if name in os.environ}


@cache
def _reader_class() -> "type[Git]":
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # Otherwise the import itself fails without git.
    with process.tokens_hidden():  # The import runs `git version`.
        from git import Git

    class Reader(Git):
        def execute(self, *args: Any, **options: Any) -> Any:
            # In a partial clone, reading an object can start a fetch and its helpers.
            env = dict.fromkeys(process.token_variables(), "") | _job_token()
            child = super().execute(*args, env=env, **options)
            # Nobody else reads this pipe, so git's warnings could fill it and block both processes.
            stream, child.proc.stderr = child.proc.stderr, None
            threading.Thread(target=_drain, args=(stream,), daemon=True).start()
            return child

        def _parse_object_header(self, header_line: str | bytes) -> tuple[str, str, int]:
            """GitPython's own refuses SHA-256, and has one error for a missing object and a dead git."""
            if not (words := os.fsdecode(header_line).split()):
                raise EOFError
            if not words[-1].isdigit():
                raise LookupError
            return words[0], words[1], int(words[2])

    return Reader


def _drain(stream: IO[bytes]) -> None:
    with stream:
        while os.read(stream.fileno(), 2**16):
            pass
