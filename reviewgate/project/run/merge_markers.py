"""Find the markers of an unresolved merge in the changed files, since many files have no linter."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from reviewgate.decoding.text import looks_binary
from reviewgate.model.member import Reviews
from reviewgate.project.load import from_runs
from reviewgate.project.run.session import Session
from reviewgate.sarif.build import make_region, make_result, make_run

_NAME = "merge-markers"
_SIZE = 7
_FIX = (
    "Resolve the conflict, and delete its markers. If they are meant, as in a test's data, "
    "give the file `conflict-marker-size=32` in .gitattributes."
)


def leftover_markers(session: Session) -> Reviews:
    """Give one finding for each conflict that a file gains. With none, there is no source either."""
    results, tree = [], session.project.snapshot.tree
    for path in sorted(session.changed & session.code.files):
        content = tree.read(path) or b""
        if not (b"<<<<<<< " in content or b">>>>>>> " in content) or looks_binary(content):
            continue
        before = session.before.tree.read(session.old_names.get(path, path)) if session.base else None
        results += [
            make_result(
                "A conflict marker of git is left in the file.",
                path=path,
                region=make_region(line),
                rule_id="conflict-marker",
                severity="high",
                category="correctness",
                fix=_FIX,
            )
            for line in _gained(before or b"", content, _marker_size(session, path))
        ]
    run = make_run("text", _NAME, results, slug=_NAME, input=_NAME, commit=session.code.commit, compared=True)
    return from_runs([run] if results else [])


def _marker_size(session: Session, path: str) -> int:
    repo = session.project.repo
    size = repo.run_list("check-attr", "-z", "conflict-marker-size", "--", path)[-1] if repo else ""
    return int(size) if re.fullmatch(r"[1-9][0-9]{0,3}", size) else _SIZE


def _gained(before: bytes, after: bytes, size: int) -> list[int]:
    """Return the first line of each new conflict. Among like markers, those beside other text are new."""
    old, new = (list(_markers(content, size)) for content in (before, after))
    left, known = Counter(marker for _, marker, _ in old), {each[1:] for each in old}
    gained = {}
    for line, marker, _ in sorted(new, key=lambda each: each[1:] not in known):
        left[marker] -= 1
        if left[marker] < 0:
            gained[line] = marker.startswith(b"<")
    closing = {b[0] for a, b in pairwise(new) if gained.get(a[0]) and b[1].startswith(b">")}
    return sorted(gained.keys() - closing)


def _markers(content: bytes, size: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each marker's line number, its text, and the line beside it within the conflict.

    The line of `=` between two markers is left out, because it also underlines headings.
    """
    lines = [b"", *(line.rstrip() for line in content.split(b"\n")), b""]
    is_marker = re.compile(rb"(?:<{%d}|>{%d}) [^\s<>]" % (size, size)).match
    for number, line in enumerate(lines):
        if is_marker(line):
            yield number, line, lines[number + (1 if line.startswith(b"<") else -1)]
