"""Show a change to a model in parts that fit a prompt."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from reviewgate.decoding.diff import FileDiff


class Part(Struct, frozen=True):
    """As much of a change as goes into one prompt."""

    paths: tuple[str, ...]
    text: str


def split(files: Sequence[FileDiff], size: int) -> list[Part]:
    """Divide the files into parts of about `size` characters. Only a longer file is split itself."""
    parts: list[Part] = []
    for file in files:
        for piece in _pieces(file, size):
            if parts and len(parts[-1].text) + len(piece) <= size:
                paths = tuple(dict.fromkeys((*parts[-1].paths, file.path)))
                parts[-1] = Part(paths, f"{parts[-1].text}\n\n{piece}")
            else:
                parts.append(Part((file.path,), piece))
    return parts


def _pieces(file: FileDiff, size: int) -> Iterator[str]:
    fate = " (deleted)" if file.deleted else " (new)" if file.old_path is None else ""
    if file.old_path not in (None, file.path):
        fate = f" (renamed from {file.old_path})"
    rows, used = [f"File: {file.path}{fate}"], 0
    for index, hunk in enumerate(file.hunks):
        rows += ["   ..."] if index else []
        for line in hunk.lines:
            row = f"{'' if line.sign == '-' else line.number:>5} {line.sign} {line.text}"
            if used and used + len(row) > size:
                yield "\n".join(rows)
                rows, used = [f"File: {file.path} (continued)"], 0
            rows.append(row)
            used += len(row) + 1
    yield "\n".join(rows)
