"""Where a branch's drops and plans are."""

import re
from collections.abc import Iterable
from pathlib import Path

from reviewgate.model.errors import ReviewgateError

DROPS = ".claude/review-drops"
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".sarif", ".xml", ".rdjson", ".rdjsonl")


def drop_folders(roots: Iterable[Path], branch: str) -> list[Path]:
    """The branch's folder under each root, whether or not it exists. New files go in the first."""
    if not branch or branch.startswith("/") or ".." in branch or "\0" in branch:
        raise ReviewgateError(f"`{branch}` is no branch name", remedy="Pass --branch NAME.")
    return [root / DROPS / branch for root in dict.fromkeys(roots)]


def is_plan(path: Path) -> bool:
    return path.name.startswith("_merged-")


def files_in(folders: Iterable[Path]) -> list[Path]:
    """The drops and plans directly in the folders. Subfolders belong to other branches."""
    found = []
    for folder in folders:
        try:
            found += sorted(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            remedy = "Check its permissions."
            raise ReviewgateError(
                f"it cannot be listed: {error.strerror}", remedy=remedy, where=str(folder)
            ) from None
    return [
        p
        for p in found
        if p.suffix.lower() in DATA_SUFFIXES and not p.name.startswith(".") and not p.is_dir()
    ]


def plan_header(path: Path) -> tuple[int | None, str | None]:
    """A plan's `sequence` and `merged_at`, without the cost of parsing it."""
    from reviewgate.decoding.text import decode_text

    try:
        text = decode_text(path.read_bytes(), str(path))
    except (OSError, ReviewgateError):
        return None, None
    sequence = re.search(r"""^sequence: *['"]?(\d{1,18})""", text, re.MULTILINE)
    merged_at = re.search(r"""^merged_at: *['"]?([^'"\r\n]+)""", text, re.MULTILINE)
    return int(sequence[1]) if sequence else None, merged_at[1].strip() if merged_at else None


def newest_plans(files: Iterable[Path]) -> list[Path]:
    """The plans with the highest sequence: one, unless two clones or worktrees each made the next.

    A plan whose sequence cannot be read may be the newest, so it is returned too, and reading it fails.
    """
    sequences = {path: plan_header(path)[0] for path in files if is_plan(path)}
    highest = max(filter(None, sequences.values()), default=None)
    return [path for path, sequence in sequences.items() if sequence in (None, highest)]
