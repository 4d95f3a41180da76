"""Find the undefined names that a change may have caused from afar, by removing an import or a definition."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from reviewgate.engine.context import JudgeContext
from reviewgate.engine.verify.text import words
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot

_UNDEFINED = (
    r"[Uu]ndefined|not defined|[Uu]ndeclared|not declared|[Cc]annot find|implicit declaration|unknown type"
)
_NAME = r"""[`'"‘](\w+)[`'"’]|undefined: (\w+)|The (\w+) variable"""
_IMPORTS_ALL = r"(?m)^[ \t]*(?:#[ \t]*include.*|from \S+ import \*|(?:use|import) .*(?:::|\.)\*;)"


def orphaned(entries: Iterable[Entry], snapshot: Snapshot, context: JudgeContext) -> list[Entry]:
    """Select the entries whose file has lost a line that holds their name, or that imports every name."""

    @cache
    def removed(path: str) -> str:
        base = context.base()
        old = base.tree.read(base.touched().get(path) or path) if base else None
        before, after = (
            Counter(map(bytes.strip, (e or b"").split(b"\n"))) for e in (old, snapshot.tree.read(path))
        )
        return b"\n".join(before - after).decode(errors="replace")

    def is_orphaned(claim: str, path: str) -> bool:
        names = {name for groups in re.findall(_NAME, claim) for name in groups}
        return bool(names.intersection(words(removed(path))) or re.search(_IMPORTS_ALL, removed(path)))

    return [
        entry
        for entry in entries
        if entry.severity in ("critical", "high")
        and entry.place.path in (context.changes or ())
        and not entry.member.source.compared
        and re.search(_UNDEFINED, entry.member.claim)
        and is_orphaned(entry.member.claim, entry.place.path or "")
    ]
