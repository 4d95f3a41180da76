"""Find which change is reviewed."""

import hashlib
import os
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.diff import FileDiff, Hunk, parse_patch, readable
from reviewgate.decoding.text import decode, looks_binary
from reviewgate.git.diff import INDEX, PATCH_OPTIONS, WORKTREE
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot, untracked
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Note
from reviewgate.model.snapshot import Tree
from reviewgate.project.project import Project
from reviewgate.writers.common.wording import listing

_NAMES = (
    r"(\.lock|\.lockb|-lock\.json|-lock\.yaml|(^|/)go\.sum|npm-shrinkwrap\.json|\.min\.(js|css)|\.(js|css)\.map"
    r"|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.(g|freezed)\.dart|\.generated\.\w+)$"
    r"|(^|/)node_modules/|^\.claude/review-drops/"
)
_BANNER = r"(?im)^\s*(#|//|/?\*|<!--|--).{0,80}(@generated\b|generated\b.{0,200}do not (edit|modify))"


def marked_generated(repo: Repository, paths: Sequence[str]) -> set[str]:
    """Find generated files by name, or by `linguist-generated` in .gitattributes, which outranks the name."""
    query = "".join(f"{path}\0" for path in paths)
    fields = repo.run("check-attr", "-z", "--stdin", "linguist-generated", stdin=query).split("\0")
    return {
        path
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value in ("set", "true") or (value == "unspecified" and re.search(_NAMES, path))
    }


def has_banner(content: bytes | None) -> bool:
    head = b"\n".join((content or b"")[:2000].split(b"\n")[:5])
    return bool(re.search(_BANNER, head.decode("utf-8", "replace")))


_CONTEXT = "-U25"


class Scope(Struct, frozen=True, kw_only=True):
    """The code under review."""

    label: str
    against: str
    """Where that code is: a commit, `index` or `worktree`."""
    base: str | None
    """The last commit before the change, or None if the change is the first commit."""
    files: tuple[FileDiff, ...]
    changes: tuple[FileDiff, ...]
    """What history is compared with. It differs from `files` only where those are reviewed whole."""
    message: str = ""
    """What the author said about the change."""
    target: str | None = None
    """Two reviews share this only if the later sees all that the earlier did, and so may supersede it."""
    left_out: tuple[str, ...] = ()
    """The path of each file that is not reviewed, with the reason."""
    notes: tuple[Note, ...] = ()


def find_scope(project: Project, paths: Sequence[str] = (), base: str | None = None) -> Scope:
    """Choose the named files, the changes since `base`, or else the unstaged, staged or last change."""
    repo = project.require_repo("review")
    if repo.run("ls-files", "--unmerged"):
        raise ReviewgateError(
            "a merge is unfinished", remedy="Resolve the conflicts and `git add` them first."
        )
    named = _named(project, repo, paths) if paths else None
    if base:
        dirty = _diff(repo, ("diff-index", "HEAD")) if repo.resolve("HEAD") else []
        scope = range_scope(project, base, WORKTREE if dirty else "HEAD", only=named)
    elif named:
        return _whole_files(repo, named, " ".join(paths))
    else:
        scope = _latest(repo)
    loose = [path for path in untracked(repo) if not path.startswith((".reviewgate/", ".claude/"))]
    if loose := [path for path in loose if named is None or path in named]:
        note = Note(
            "not_reviewed", f"{listing(loose)}, which git does not track. `git add -N` brings a file in."
        )
        scope = replace(scope, notes=(*scope.notes, note))
    return scope


def range_scope(
    project: Project, base: str, head: str = "HEAD", *, message: str = "", only: Sequence[str] | None = None
) -> Scope:
    """Choose what `head` changed since its merge base with `base`. `message` is a pull request's text."""
    repo = project.require_repo("review")
    snapshot = open_snapshot(repo, repo.root, head)
    fork = repo.merge_base(base, snapshot.commit or "HEAD")
    if fork is None or snapshot.commit is None:
        snapshot.changes_since(base)  # It raises the error that says why.
        raise ReviewgateError(f"{base} has no merge base with {head}")
    loose = head == WORKTREE
    command = ("diff-index", fork) if loose else ("diff-tree", "-r", fork, snapshot.commit)
    files = [file for file in _diff(repo, command) if only is None or {file.path, file.old_path} & set(only)]
    if not files:
        raise ReviewgateError(
            f"there is no change since {base}{' in those files' * bool(only)}", remedy="Name an earlier base."
        )
    label = f"the changes since {base}{', uncommitted ones too' * loose}"
    message = "\n\n".join(filter(None, [message, _messages(repo, "-30", f"{fork}..{snapshot.commit}")]))
    scope = _scope(repo, label, WORKTREE if loose else snapshot.commit, fork, files, message)
    return replace(scope, target=f"{scope.target} in {_target(only)}") if only else scope


def between(repo: Repository, old: str, new: str) -> Scope:
    """Choose the difference between two commits, however they are related."""
    return _scope(repo, f"{old[:7]}..{new[:7]}", new, old, _diff(repo, ("diff-tree", "-r", old, new)))


def _latest(repo: Repository) -> Scope:
    head = repo.resolve("HEAD")
    staged = _diff(repo, ("diff-index", "--cached", head or _empty_tree(repo)))
    if unstaged := _diff(repo, ("diff-files",)):
        scope = _scope(repo, "the unstaged changes", WORKTREE, head, unstaged)
        if not staged:
            return scope
        index = hashlib.sha256(repo.run_bytes("ls-files", "--stage", "-z")).hexdigest()[:12]
        note = Note("not_reviewed", "the staged changes. `--base HEAD` takes both.")
        return replace(scope, notes=(note,), target=f"since the index {index}")
    if staged:
        return _scope(repo, "the staged changes", INDEX, head, staged)
    if head and (files := _last_commit(repo, head)):
        label = f"the last commit ({head[:7]})"
        return _scope(repo, label, head, repo.resolve(f"{head}^"), files, _messages(repo, "-1", head))
    raise ReviewgateError(
        "there is no change to review", remedy="Stage or commit one, name files, or pass --base REV."
    )


def _last_commit(repo: Repository, head: str) -> list[FileDiff]:
    parent = repo.resolve(f"{head}^")
    if parent is None and repo.parents(head):
        raise ReviewgateError(
            "this shallow clone lacks the parent of the last commit",
            remedy="Run git fetch --unshallow, or set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab).",
        )
    return _diff(repo, ("diff-tree", "-r", parent or _empty_tree(repo), head))


def _named(project: Project, repo: Repository, words: Sequence[str]) -> list[str]:
    found: set[str] = set()
    for word in words:
        path = project.relative(project.cwd / word)
        magic = "literal" if os.path.lexists(project.cwd / word) else "glob"
        query = ("ls-files", "--cached", "--others", "--exclude-standard", "-z", "--")
        patterns = [f":({magic}){path}"]
        if magic == "glob" and "/" not in word and "*" in word:  # As in git, `*.py` reaches into folders.
            patterns = [path]
        inside = path.partition("/")[0] != ".."
        names = repo.run_list(*query, *patterns) if inside else []
        if not names:
            raise ReviewgateError(
                "no file of this repository matches",
                remedy="Check the path, and that git does not ignore it. For a revision, use --base.",
                where=word,
            )
        found.update(names)
    return sorted(found)


def _whole_files(repo: Repository, paths: Sequence[str], label: str) -> Scope:
    base, tree = repo.resolve("HEAD"), open_snapshot(repo, repo.root, WORKTREE).tree
    wanted, message = set(paths), ""
    changes = [file for file in _diff(repo, ("diff-index", base or _empty_tree(repo))) if file.path in wanted]
    if base and not changes and (parent := repo.resolve(f"{base}^")):
        changes = [file for file in _last_commit(repo, base) if file.path in wanted]
        base, message = (parent, _messages(repo, "-1", base)) if changes else (base, "")
    files = [_whole(path, content) for path in paths if (content := tree.read(path)) is not None]
    if not files:
        raise ReviewgateError("no readable file matches", remedy="Check that it still exists.", where=label)
    scope = _scope(repo, f"all of `{label}`", WORKTREE, base, files, message)
    kept = {file.path for file in scope.files}
    return replace(scope, target=_target(paths), changes=tuple(f for f in changes if f.path in kept))


def _target(paths: Sequence[str]) -> str:
    digest = hashlib.sha256(os.fsencode("\0".join(paths))).hexdigest()[:8]
    return listing(paths, 3) + f" ({digest})" * (len(paths) > 3)


def _whole(path: str, content: bytes) -> FileDiff:
    if looks_binary(content):
        return FileDiff(path, path, binary=True)
    rows = [f"+{line}\n" for line in decode(content).text.removesuffix("\n").split("\n")]
    return FileDiff(path, path, hunks=[Hunk(range(1, 1), range(1, len(rows) + 1), "".join(rows))])


def _scope(
    repo: Repository, label: str, against: str, base: str | None, files: list[FileDiff], message: str = ""
) -> Scope:
    tree = open_snapshot(repo, repo.root, against).tree
    generated = marked_generated(repo, [file.path for file in files])
    kept, left_out = [], []
    for file in files:
        if file.binary or looks_binary(tree.read(file.path) or b""):
            left_out.append(f"{file.path} (binary)")
        elif file.path in generated or _has_own_banner(repo, tree, base, file):
            left_out.append(f"{file.path} (generated)")
        else:
            kept.append(file)
    return Scope(
        label=label,
        against=against,
        base=base,
        files=tuple(kept),
        changes=tuple(kept),
        message=message,
        target=f"since {base[:12]}" if base else "since the start",
        left_out=tuple(left_out),
    )


def _has_own_banner(repo: Repository, tree: Tree, base: str | None, file: FileDiff) -> bool:
    """A banner that this change puts on an old file does not take the file out of the review."""
    if not has_banner(tree.read(file.path)):
        return False
    before = repo.read(base, file.old_path) if base and file.old_path else None
    return before is None or has_banner(before)


def _diff(repo: Repository, command: Sequence[str]) -> list[FileDiff]:
    # Git calls any file marked `-diff` binary, which must not hide it. So the content decides.
    options = (*PATCH_OPTIONS, _CONTEXT, "-M", "--text", "--ignore-submodules=dirty")
    patch = repo.run(command[0], *options, *command[1:], "--")
    # A link that becomes a file is listed as deleted, then as new.
    files = list({file.path: file for file in parse_patch(patch)}.values())
    for file in files:
        rows = (row for hunk in file.hunks for row in hunk.body.split("\n"))
        file.binary = any("\0" in row for row in rows if file.deleted or not row.startswith("-"))
    return files


def _messages(repo: Repository, *revisions: str) -> str:
    return readable(repo.run("log", "--no-show-signature", "--format=%B", *revisions, "--")).strip()


def _empty_tree(repo: Repository) -> str:
    return repo.run("hash-object", "-t", "tree", "--stdin", stdin="")
