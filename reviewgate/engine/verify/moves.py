"""Looks for lost code in the other files that changed since the review."""

from collections import Counter
from collections.abc import Mapping

from reviewgate.engine.verify.outcomes import Lost, verified
from reviewgate.engine.verify.search import Finder
from reviewgate.engine.verify.text import Text, decode, words
from reviewgate.engine.verify.trail import Trail
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import History, Snapshot

_FEW = 50
"""So many words are sought faster one by one than by splitting the file."""
_GENERATED = 2**21
"""Nobody moves code by hand into a file of more bytes than this."""


def find_moved(lost: Mapping[Lost, Member], history: History, snapshot: Snapshot) -> dict[Lost, Placement]:
    """Each changed file is read once, and searched only for code whose words it holds."""
    needed = {item: _whole_words(item) for item in lost}
    by_word = _by_rarest_word(needed)
    best: dict[Lost, tuple[int, Placement]] = {}
    homes: Counter[Lost] = Counter()
    for path, old_path in history.touched().items():
        content = snapshot.tree.read(path)
        new = decode(content) if content and len(content) <= _GENERATED else None
        if new is None or (len(by_word) <= _FEW and not any(map(new.holds, by_word))):
            continue
        held = {"", *words("\n".join(new.lines))}
        old = (decode(history.tree.read(old_path)) if old_path else None) or Text("")
        trail = Trail(Finder(old), Finder(new))
        for word in held.intersection(by_word):
            for item in by_word[word]:
                possible = path != item.otherwise.path and held.issuperset(needed[item])
                found = trail.adopt(item.clues) if possible else None
                if found is None:
                    continue
                agreement, match = found
                homes[item] += 1
                if item not in best or agreement > best[item][0]:
                    first, last = match.first + item.margins[0], match.last + item.margins[1]
                    reason, member = f"moved from {item.otherwise.path}", lost[item]
                    best[item] = (
                        agreement,
                        verified(member, path, new, first, last, bool(member.quote), reason),
                    )
    # Code that several files gained, with nothing around it in common, is an idiom.
    return {item: place for item, (agreement, place) in best.items() if agreement or homes[item] == 1}


def _by_rarest_word(keys: Mapping[Lost, tuple[str, ...]]) -> dict[str, list[Lost]]:
    """Any word of the code would find the same files; a rare one is only faster."""
    counts = Counter(word for found in keys.values() for word in set(found))
    index: dict[str, list[Lost]] = {}
    for item, found in keys.items():
        index.setdefault(min(found, key=lambda word: (counts[word], -len(word)), default=""), []).append(item)
    return index


def _whole_words(item: Lost) -> tuple[str, ...]:
    clue = item.clues[0]
    found = tuple(words(clue.pattern.source))
    return found[1:-1] if clue.cut or len(clue.pattern.pieces) > 1 else found
