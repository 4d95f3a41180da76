"""Find the hook manager that owns the pre-push hook, and say what to add to it."""

import re
from pathlib import Path
from typing import NamedTuple

from reviewgate.store.files import read_text

_CALL = 'reviewgate hook pre-push "$@"'
_LEFTHOOK_SCRIPT = ".lefthook/pre-push/reviewgate.sh"


class Manager(NamedTuple):
    name: str
    home: str
    """The file, from the root, that has to call reviewgate."""
    addition: str
    """What to add, in words."""
    activation: str
    """The command that has it write its hooks."""

    def calls_reviewgate(self, root: Path, *, run: bool = False) -> bool:
        call = r"(?m)^[^#\n]*reviewgate\W+hook\W+pre-push" + r".*--run" * run
        return bool(re.search(call, read_text(root / self.home)))


def find_manager(root: Path, hooks: Path) -> Manager | None:
    """Find the manager that owns the folder `hooks`, or will take it over when the project is set up."""
    package = read_text(root / "package.json")
    generated = hooks.name == "_" and any((hooks / each).exists() for each in ("h", "husky.sh"))
    if (
        generated
        or ".husky" in hooks.parts[-2:]
        or re.search(r'"(?:prepare|postinstall)":.*\bhusky', package)
    ):
        own = hooks.parent if hooks.name == "_" else hooks if hooks.name == ".husky" else root / ".husky"
        home = (own.relative_to(root) if own.is_relative_to(root) else own).as_posix() + "/pre-push"
        return Manager("husky", home, f"Make `{_CALL}` the first command of {home}", "npx husky")
    if config := _first(root, "lefthook*.*", ".lefthook*.*", ".config/lefthook*.*"):
        # Lefthook skips a command, but no script, when the checked-out branch has no file to push.
        # It also makes the script executable, which would leave a committed one modified in every clone.
        addition = (
            f"Write `{_CALL}` into {_LEFTHOOK_SCRIPT}, make that executable, and add to {config}: "
            "`pre-push: {scripts: {reviewgate.sh: {runner: sh, use_stdin: true}}}`"
        )
        home = _LEFTHOOK_SCRIPT if "reviewgate.sh" in read_text(root / config) else ""
        return Manager("lefthook", home, addition, "lefthook install")
    if config := _first(root, ".overcommit.yml"):
        addition = (
            f"Add to {config}: `PrePush: {{Reviewgate: {{enabled: true, "
            "command: [sh, -c, 'reviewgate hook pre-push']}}`"
        )
        return Manager("overcommit", config, addition, "overcommit --install && overcommit --sign")
    entry = '`"pre-push": "reviewgate hook pre-push"`'
    if config := _first(root, ".simple-git-hooks.*", "simple-git-hooks.*"):
        return Manager("simple-git-hooks", config, f"Add {entry} to {config}", "npx simple-git-hooks")
    for name, key, activation in (
        ("simple-git-hooks", "simple-git-hooks", "npx simple-git-hooks"),
        ("husky", "husky", "npm rebuild husky"),
        ("yorkie", "gitHooks", "npm rebuild yorkie"),
    ):
        if re.search(rf'"{key}"\s*:\s*{{', package):
            addition = f"Add {entry} to the hooks under `{key}` in package.json"
            return Manager(name, "package.json", addition, activation)
    return None


def hand_written(home: str) -> Manager:
    """A hook that the project commits. The next checkout of it would undo an installation."""
    return Manager(
        "a committed script", home, f"Make `{_CALL}` the first command of {home}", f"chmod +x {home}"
    )


def _first(root: Path, *patterns: str) -> str | None:
    suffixes = (".yml", ".yaml", ".toml", ".json", ".jsonc", ".js", ".cjs", ".mjs")
    found = (path for each in patterns for path in sorted(root.glob(each), reverse=True))
    return next((path.relative_to(root).as_posix() for path in found if path.suffix in suffixes), None)
