"""Put the pre-push script where git looks for it, and take it away again."""

import os
import re
import shlex
import sys
from pathlib import Path

from reviewgate.api.project import Project
from reviewgate.model.errors import ReviewgateError
from reviewgate.store.atomic import write_atomically
from reviewgate.store.drops import DROPS

_MARK = "# Written by `reviewgate hook install`."
_KEPT = "pre-push.before-reviewgate"

_SCRIPT = r"""#!/bin/sh
@MARK@ Remove it with `reviewgate hook uninstall`.
python=@PYTHON@
package=@PACKAGE@
kept="$(dirname "$0")/@KEPT@"
pushes=$(cat)
feed() { [ -z "$pushes" ] || printf '%s\n' "$pushes"; }

# The hook that was here before.
if [ -x "$kept" ]; then
    feed | @RUN_KEPT@ || exit
fi

# Graphical clients have their own PATH, so the installation is named in full.
if [ -x "$python" ] && [ -d "$package" ]; then
    set -- "$python" -P -m reviewgate hook pre-push -- "$@"
elif command -v reviewgate >/dev/null; then
    set -- reviewgate hook pre-push -- "$@"
else
    echo "reviewgate: error: it is no longer installed for $python, so this push cannot be judged." >&2
    echo "Install it and run 'reviewgate hook install' again, or delete $0." >&2
    exit 2
fi

# Succeeds, naming the branches, if there is plainly nothing to judge. That spares starting Python.
unreviewed() {
    cat .reviewgate/config.y*ml 2>/dev/null | tr -d '\000' | grep -i '^[^#]*require.*review' |
        grep -qiv '^require_review: *false' && return 1
    while read -r ref sha target _; do
        case $target in refs/tags/* | '') continue ;; esac
        case $ref in
            '(delete)') continue ;;
            HEAD) ref=$(git symbolic-ref --quiet HEAD) || return 1 ;;
            refs/heads/*[~^{]*) return 1 ;;
            refs/heads/*) ;;
            *) return 1 ;;
        esac
        drops="@DROPS@/${ref#refs/heads/}"
        [ -e "$drops" ] || git cat-file -e "$sha:$drops" 2>/dev/null && return 1
        git worktree list --porcelain | while IFS= read -r line; do
            [ ! -e "${line#worktree }/$drops" ] || exit 1
        done || return 1
        printf '%s\n' "reviewgate: ${ref#refs/heads/}: no reviews: not judged"
    done
}
if said=$(feed | unreviewed); then
    [ -z "$said" ] || printf '%s\n' "$said"
    exit 0
fi
feed | "$@"
"""


def install(project: Project) -> Path:
    """Install or refresh the hook, and return its path. One that is there already goes on running first."""
    hook = _hook(project)
    kept = hook.with_name(_KEPT)
    if _is_ours(legacy := hook.with_name("pre-push.legacy")) and hook.exists():
        hook = legacy  # pre-commit has moved it there, and runs it.
    displaced = os.path.lexists(hook) and not _is_ours(hook)
    if displaced and os.path.lexists(kept) and not (hook.exists() and _content(hook) == _content(kept)):
        raise ReviewgateError(
            f"another hook has replaced reviewgate's, and {_KEPT} holds an earlier one",
            remedy="Join the two or delete one, and install again.",
            where=str(hook),
        )
    values = {
        "MARK": _MARK,
        "PYTHON": shlex.quote(Path(sys.executable).as_posix()),
        "PACKAGE": shlex.quote(Path(__file__).parents[1].as_posix()),
        "KEPT": _KEPT,
        "RUN_KEPT": _kept_command(hook if displaced else kept),
        "DROPS": DROPS,
    }
    draft = hook.with_name(".pre-push.reviewgate")
    write_atomically(draft, [os.fsencode(re.sub(r"@([A-Z_]+)@", lambda name: values[name[1]], _SCRIPT))])
    draft.chmod(0o755)
    if displaced:
        hook.replace(kept)
    draft.replace(hook)
    return hook


def uninstall(project: Project) -> Path | None:
    """Remove the hook and put back the one that it displaced. None if it was not installed."""
    hook = _hook(project)
    ours = next(filter(_is_ours, (hook, hook.with_name("pre-push.legacy"))), None)
    if ours and os.path.lexists(kept := hook.with_name(_KEPT)):
        kept.replace(ours)
    elif ours:
        ours.unlink()
    return ours


def _hook(project: Project) -> Path:
    """Git knows about core.hooksPath and linked worktrees."""
    folder = project.root / project.require_repo("the hook").run("rev-parse", "--git-path", "hooks")
    if folder.exists() and not folder.is_dir():
        raise ReviewgateError(
            f"hooks are turned off: {folder} is no folder", remedy="Run: git config --unset core.hooksPath"
        )
    return folder / "pre-push"


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _is_ours(path: Path) -> bool:
    return _MARK.encode() in _content(path)[:200]


def _kept_command(hook: Path) -> str:
    """Hook managers such as husky go by the script's name, so a plain shell script keeps its `$0`."""
    content = _content(hook)
    shell = re.match(rb"#! ?((?:/usr/bin/env |/bin/|/usr/bin/)(?:ba)?sh)\n", content)
    if not shell or hook.is_symlink() or re.search(rb"BASH_SOURCE|exec\b.*\$\{?0", content):
        return '"$kept" "$@"'
    return f'REVIEWGATE_KEPT=$kept {shell[1].decode()} -c \'. "$REVIEWGATE_KEPT"\' "$0" "$@"'
