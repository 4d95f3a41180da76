"""Give a tool the files of a commit or of the index, without touching the checkout or its git folder."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewgate.git.repository import Repository, run_git
from reviewgate.runners import process

INSTALLED = ("node_modules", ".venv", "venv")
"""The folders that hold a project's tools and dependencies."""
# Cargo and Python tell by modification times whether these are current, so two trees cannot share them.
_NEVER_LENT = ("target", "__pycache__")
_WHOLE = ("core.sparseCheckout=false", "core.splitIndex=false", "index.sparse=false")
_LARGEST_COPY = 2**20


def is_installed(path: str) -> bool:
    return any(part in INSTALLED for part in path.split("/"))


def unversioned(repo: Repository) -> list[str]:
    """List the outermost files and folders that git ignores, and the untracked ones of `INSTALLED`."""
    patterns = (f"--exclude={name}" for name in INSTALLED)
    listed = repo.run_list("ls-files", "-zoi", "--directory", "--exclude-standard", *patterns)
    found: list[str] = []
    for path in sorted(listed):
        if not (found and found[-1].endswith("/") and path.startswith(found[-1])):
            found.append(path)
    return [path.rstrip("/") for path in found if Path(path).name not in _NEVER_LENT]


@contextmanager
def exported(
    repo: Repository, commit: str | None, lent: Sequence[str], written: Collection[str] = ()
) -> Iterator[Path]:
    """Yield a temporary repository with the commit's files, or for None the index's.

    It also has the checkout's submodules and its paths in `lent`, since tools need what is installed.
    A folder whose name is in `written` is copied, so that a tool that builds leaves the checkout's alone.
    """
    with process.interruptible(), tempfile.TemporaryDirectory(prefix="reviewgate-") as holder:
        folder = Path(holder).resolve() / re.sub(r"[^\w.-]", "-", repo.root.name, flags=re.ASCII)
        folder.mkdir()
        head = commit or repo.resolve("HEAD")
        hashing = ["--object-format=sha256"] if len(head or "") == 64 else []
        run_git(folder, "init", "--quiet", "--template=", *hashing, timeout=60)
        (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects"))
        if head:
            run_git(folder, "update-ref", "--no-deref", "HEAD", head, timeout=60, hooks=False)
        # The checkout's own git writes the files, so that its filters and line endings apply.
        env = {"GIT_INDEX_FILE": str(folder / ".git/index"), "GIT_WORK_TREE": str(folder)}
        git = [word for setting in (*_WHOLE, f"core.hooksPath={os.devnull}") for word in ("-c", setting)]
        if commit:
            repo.run(*git, "read-tree", commit, env=env)
        else:
            staged = repo.run_bytes("ls-files", "--stage", "-z")
            repo.run(*git, "update-index", "-z", "--index-info", stdin=staged, env=env)
        repo.run(*git, "checkout-index", "--all", "--force", f"--prefix={folder}/", env=env)
        if (folder / ".gitmodules").exists():
            rows = repo.run("ls-files", "--stage", "-z", env=env).split("\0")
            modules = [row.partition("\t")[2] for row in rows if row.startswith("160000")]
            for path in modules:
                (folder / path).rmdir()
            lent = [*lent, *modules]
        for path in lent:
            with suppress(OSError):  # A tool that misses it says so.
                _lend(repo.root, folder, path, written)
        yield folder


def _lend(root: Path, folder: Path, path: str, written: Collection[str]) -> None:
    source, target = root / path, folder / path
    if os.path.lexists(target) or not target.parent.is_dir() or target.parent.resolve() != target.parent:
        return
    if source.name == "node_modules" and source.is_dir():
        _lend_packages(source, target, root, folder)
        for name in written:  # tsc keeps its notes in such a folder as `.tmp`.
            if name.startswith(".") and (target / name).is_symlink():
                (target / name).unlink()
    elif source.name in written and source.is_dir():
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns("*.tsbuildinfo"))
    elif written and source.suffix == ".tsbuildinfo":
        return
    elif source.is_file() and source.stat().st_size <= _LARGEST_COPY:
        shutil.copy2(source, target)
    else:
        target.symlink_to(source, source.is_dir())


def _lend_packages(source: Path, target: Path, root: Path, folder: Path) -> None:
    """A workspace's own packages are links into the checkout, and have to lead into the export instead."""
    target.mkdir()
    for entry in source.iterdir():
        real = entry.resolve() if entry.is_symlink() else entry
        if real is entry and entry.name.startswith("@"):
            _lend_packages(entry, target / entry.name, root, folder)
            continue
        if real.is_relative_to(root) and not is_installed(real.relative_to(root).as_posix()):
            real = folder / real.relative_to(root)
        (target / entry.name).symlink_to(real)
