"""Find the markers of an unresolved merge in the changed files, since many files have no linter."""

import re
from collections import Counter

from reviewgate.decoding.text import looks_binary
from reviewgate.model.member import Reviews
from reviewgate.project.load import from_runs
from reviewgate.project.run.session import Session
from reviewgate.sarif.build import make_region, make_result, make_run

_NAME = "merge-markers"
_MARKER = rb"(?m)^(?:<{7}|>{7}) [^\s<>].*"
"""The line of `=` between them is left out, because it also underlines headings."""


def leftover_markers(session: Session) -> Reviews:
    """Give one finding for each file that gains a marker. With none, there is no source either."""
    results, tree = [], session.project.snapshot.tree
    for path in sorted(session.changed & session.code.files):
        content = tree.read(path) or b""
        if not (b"<<<<<<< " in content or b">>>>>>> " in content) or looks_binary(content):
            continue
        before = session.before.tree.read(session.old_names.get(path, path)) if session.base else None
        old = Counter(map(bytes.strip, re.findall(_MARKER, before or b"")))
        for found in re.finditer(_MARKER, content):
            old[found[0].strip()] -= 1
            if old[found[0].strip()] < 0:
                results.append(
                    make_result(
                        "A conflict marker of git is left in the file.",
                        path=path,
                        region=make_region(content.count(b"\n", 0, found.start()) + 1),
                        rule_id="conflict-marker",
                        severity="high",
                        category="correctness",
                        fix="Resolve the conflict, and delete its markers.",
                    )
                )
                break
    run = make_run("text", _NAME, results, slug=_NAME, input=_NAME, commit=session.code.commit, compared=True)
    return from_runs([run] if results else [])
