"""Look for lost code in other files: those that changed since the review, or without history all of them."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from reviewgate.engine.verify.placer import Lost, as_cited, verified
from reviewgate.engine.verify.search import Finder, readings, reduced
from reviewgate.engine.verify.text import Text, decode, words
from reviewgate.engine.verify.tokens import same_language
from reviewgate.engine.verify.trail import Trail
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import OWN_FOLDERS, History, Snapshot

_FEW = 50
"""So many words are sought faster one by one than by splitting the file."""
_GENERATED = 2**21
"""Nobody moves code by hand into a file of more bytes than this."""


def find_moved(
    lost: Mapping[Lost, Member], history: History | None, snapshot: Snapshot
) -> dict[Lost, Placement]:
    """Each file is read once, and searched only for code whose names it holds."""
    needed = {item: _names(item, member) for item, member in lost.items()}
    by_word = _by_rarest_word(needed)
    certain = {item: item.certain for item in lost if item.certain}
    best: dict[Lost, tuple[int, Placement]] = {}
    for path, old_path in _files(lost, history, snapshot):
        content = snapshot.tree.read(path)
        new = decode(content, path) if content and len(content) <= _GENERATED else None
        code = "\n".join(new.lines) if new else ""
        if new is None or not (certain or len(by_word) > _FEW or any(word in code for word in by_word)):
            continue
        held = {"", *words(code)}
        old = (decode(history.tree.read(old_path), path) if history and old_path else None) or Text("", path)
        trail = Trail(Finder(old), Finder(new))
        if certain:
            certain = _not_rewritten(certain, lost, trail)
        for item in (item for word in held.intersection(by_word) for item in by_word[word]):
            if path != item.otherwise.path and held.issuperset(needed[item]):
                found = _in_file(item, lost[item], trail)
                if found and (item not in best or found[0] > best[item][0]):
                    best[item] = found
    return certain | {item: place for item, (_, place) in best.items()}


def _files(
    lost: Mapping[Lost, Member], history: History | None, snapshot: Snapshot
) -> Iterator[tuple[str, str | None]]:
    """Each file to search, with its path at the time of the review."""
    cited = {item.otherwise.path or "" for item in lost}
    files = history.touched() if history else dict.fromkeys(sorted(snapshot.tree.paths()))
    for path, old_path in files.items():
        if not path.startswith(OWN_FOLDERS) and (history or any(same_language(path, each) for each in cited)):
            yield path, old_path


def _in_file(item: Lost, member: Member, trail: Trail) -> tuple[int, Placement] | None:
    """The item's place in this file, and how sure that is."""
    text, cited = trail.new.text, item.otherwise.path or ""
    if item.clues:
        if not (found := trail.adopt(item.clues[:1]) or trail.adopt(item.clues[1:])):
            return None
        if not (found[0] or same_language(text.path, cited)):  # A saved review quotes the code too.
            return None
        first, last = found[1].first + item.margins[0], found[1].last + item.margins[1]
        place = verified(member, text.path, text, first, last, bool(member.quote), f"moved from {cited}")
        return found[0], replace(place, moved_from=item.otherwise.renamed_from or cited)
    quote = member.quote or ""
    hits = (trail.new.quote(quote) or trail.new.tokens(quote)) if same_language(text.path, cited) else None
    if hits is None or hits.pattern.is_weak or hits.pattern.is_import:
        return None
    if not (match := next(filter(trail.is_new, hits.matches), None)):
        return None
    reason = f"the code is not there, and may have moved to {text.path}:{match.first}"
    return 0, as_cited("unanchored", member, cited, item.otherwise.exists, reason)


def _not_rewritten(
    certain: Mapping[Lost, Placement], lost: Mapping[Lost, Member], trail: Trail
) -> dict[Lost, Placement]:
    """Code may live on, rewritten, in a file that gained half of its words or more."""
    old, new = set(trail.old.text.keys), trail.new.text
    added = (line for line, key in zip(new.lines, new.keys, strict=True) if key not in old)
    gained = set(words("\n".join(added)))

    def is_rewritten(item: Lost) -> bool:
        own = set(item.clues[0].pattern.words if item.clues else words(lost[item].quote or ""))
        return same_language(new.path, item.otherwise.path or "") and 2 * len(own & gained) >= max(
            len(own), 1
        )

    return {item: place for item, place in certain.items() if not is_rewritten(item)}


def _by_rarest_word(keys: Mapping[Lost, tuple[str, ...]]) -> dict[str, list[Lost]]:
    """Any word of the code would find the same files; a rare one is only faster."""
    counts = Counter(word for found in keys.values() for word in set(found))
    index: dict[str, list[Lost]] = {}
    for item, found in keys.items():
        index.setdefault(min(found, key=lambda word: (counts[word], -len(word)), default=""), []).append(item)
    return index


def _names(item: Lost, member: Member) -> tuple[str, ...]:
    """The words that the code holds in every view and every reading."""
    path = item.otherwise.path or ""
    patterns = [clue.pattern for clue in item.clues] or [
        reduced(each, path, "code") for each in readings(member.quote or "") if len(each.pieces) == 1
    ]
    found = [each.words for each in patterns if each.words] or [()]
    shared = set(found[0]).intersection(*found)
    whole = item.clues and not item.clues[0].cut and len(item.clues[0].pattern.pieces) == 1
    return tuple(
        w for w in (found[0] if whole else found[0][1:-1]) if w in shared and len(w) > 2 and w[0].isalpha()
    )
