"""Real projects, with what ruff and bandit report on them. Downloaded once into `build/corpus/`."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

CACHE = Path(__file__).resolve().parent.parent / "build" / "corpus"
PROJECTS = {"flask": "3.1.2", "requests": "2.32.5"}
LINTERS = {
    "ruff": ("check", "--isolated", "--select", "ALL", "--no-cache", "--output-format", "sarif"),
    "bandit": ("--recursive", "--quiet", "--format", "sarif"),
}


class Project(NamedTuple):
    """A git repository and the two linters' SARIF, which lies outside it."""

    root: Path
    ruff: Path
    bandit: Path


def real_project(name: str) -> Project:
    """The cached release of one of `PROJECTS`. Change only a `clone` of it."""
    root = CACHE / f"{name}-{PROJECTS[name]}"
    project = Project(root, _report(root, "ruff"), _report(root, "bandit"))
    if root.is_dir() and project.ruff.exists() and project.bandit.exists():
        return project
    shutil.rmtree(root, ignore_errors=True)
    with tarfile.open(_sdist(name)) as archive:
        archive.extractall(CACHE, filter="data")
    git(root, "init", "--quiet", "--initial-branch=main")
    commit(root, f"Add {root.name}")
    return lint(root)


def clone(project: Project, root: Path) -> Path:
    git(project.root, "clone", "--quiet", ".", str(root))
    return root


def lint(root: Path) -> Project:
    """Run both linters on a repository as it is now."""
    for tool, arguments in LINTERS.items():
        command = [sys.executable, "-m", tool, *arguments, "--exit-zero", "."]
        _report(root, tool).write_bytes(_run(command, root))
    return Project(root, _report(root, "ruff"), _report(root, "bandit"))


def commit(root: Path, message: str) -> None:
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "--message", message)


def git(root: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    _run(["git", *identity, *arguments], root, {**environment, "GIT_CONFIG_GLOBAL": os.devnull})


def check(root: Path, *arguments: str | Path) -> dict[str, Any]:
    """The JSON report of `reviewgate check`, run as users run it."""
    options = ("--format", "json", "--fail-on", "never")
    return json.loads(
        _run([sys.executable, "-m", "reviewgate", "check", *map(str, arguments), *options], root)
    )


def _sdist(name: str) -> Path:
    path = CACHE / f"{name}-{PROJECTS[name]}.tar.gz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            download = ["download", "--no-deps", "--no-binary", name, "--dest", folder]
            _run([sys.executable, "-m", "pip", *download, f"{name}=={PROJECTS[name]}"], CACHE)
            Path(folder, path.name).rename(path)
    return path


def _report(root: Path, tool: str) -> Path:
    return root.with_name(f"{root.name}.{tool}.sarif")


def _run(command: list[str], folder: Path, environment: dict[str, str] | None = None) -> bytes:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(
            f"{' '.join(command)} exited {done.returncode}:\n{done.stderr.decode(errors='replace')}"
        )
    return done.stdout
