"""Write the shell lines with which a CI job installs the project's linters."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from reviewgate.store.files import read_text
from reviewgate.workflows.linters import Found

_LOCKS = {
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes corepack yarn install",
    "bun.lock": "npx --yes bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_INSTALLS = {
    "apt": "sudo apt-get update && sudo apt-get install --yes {}",
    "go": 'sudo env GOBIN=/usr/local/bin "$(command -v go)" install {}',
    "gem": "sudo gem install {}",
    "rustup": "rustup component add {}",
}
_IMPORTING = ("mypy", "pyright", "pylint")
"""These read the project's dependencies too."""


def install_commands(root: Path, found: Sequence[Found]) -> list[str]:
    """Return the shell lines that install the linters in a fresh checkout on Debian or Ubuntu."""
    python: list[str] = []
    lines = []
    for each in found:
        installer, _, package = each.linter.package.partition(" ")
        folder = each.reviewer.prefix
        if installer == "pip":
            python.append(package + _pin(each.program, package))
            if each.linter.name in _IMPORTING and (root / folder / "requirements.txt").is_file():
                python.append(f"-r {shlex.quote(f'{folder}requirements.txt')}")
            elif each.linter.name in _IMPORTING and "[project]" in read_text(
                root / folder / "pyproject.toml"
            ):
                python.append(f"-e {shlex.quote(f'./{folder}')}")
        elif installer == "npm":
            lines.append(_node_install(root, folder, package))
        elif package:
            lines.append(_INSTALLS[installer].format(package))
    venv = ["python3 -m venv .venv", f".venv/bin/pip install {' '.join(dict.fromkeys(python))}"]
    return list(dict.fromkeys([*venv * bool(python), *lines]))


def _pin(program: str | None, package: str) -> str:
    """Return the version of the environment that holds the program, so that CI finds the same."""
    records = (
        Path(program).resolve().parent.parent.glob(f"lib/*/site-packages/{package}-[0-9]*-info")
        if program
        else ()
    )
    return next((f"=={each.stem.partition('-')[2]}" for each in records), "")


def _node_install(root: Path, folder: str, package: str) -> str:
    places = (Path(folder), *Path(folder).parents)
    listing = [place for place in places if f'"{package}"' in read_text(root / place / "package.json")]
    if not listing:
        return f"sudo npm install --global {package}"
    locks = ((at, line) for at in places for lock, line in _LOCKS.items() if (root / at / lock).is_file())
    place, line = next(locks, (listing[0], "npm install --no-package-lock"))
    return f"(cd {shlex.quote(place.as_posix())} && {line})" if place.name else line
