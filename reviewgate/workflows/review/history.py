"""The regression reviewer's core, which needs no model: does a change undo an earlier fix?"""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from reviewgate.engine.verify.text import squash
from reviewgate.services.git import Repository
from reviewgate.services.patches import PATCH_OPTIONS, Block, FileDiff, Line, parse_patch, readable

_DEPTH = 500
"""Commits read for each file."""
_LARGEST_FIX = 150
"""A commit that changes more lines of a file is a rewrite, whatever it calls itself."""
_WIDEST_FIX = 8
"""A commit that changes more files of code does much besides fixing."""
_SMALL_FIX = 8
"""In a fix of up to this many lines, each of them matters."""
_DISTINCTIVE = 20
"""Code this long is unlikely to come back by chance."""

_FIX = (
    r"(?i)\b((bug|hot)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?|leaks?|race|deadlock|overflow|security"
    r"|vulnerabilit\w+|injection|cve-\d+|off.by.one|prevents?|guard against|repair(s|ed)?|correct(s|ed)?)\b"
)
_CLOSES = r"(?i)\b(fix(e[sd])?|bug):? +(\w+-|#|https?://)\S*\d"
_COSMETIC = (
    r"(?i)^(docs?|style|tests?|chore|ci|feat|refactor)\b[(:!]|^revert\b|\b(fix\w*|correct\w*):? "
    r"((a|the|some|minor|code) )?(typos?|spelling|lint\w*|formatting|whitespace|indentation|style|comments?"
    r"|docs?|docstrings?|readme)\b(?! (injection|handling|parsing|bug))"
)
_TEST_PATH = (
    r"(?i)(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)test_[^/]*$|[._-](test|spec)s?\.\w+$"
    r"|(?-i:Tests?\.\w+$)"
)
_PROSE_PATH = (
    r"(?i)\.(md|markdown|rst|adoc|po)$|(^|/)(changelog|changes|news|authors|readme)$"
    r"|(^|/)(?!requirements|constraints|cmakelists)[^/]*\.txt$"
)
_NOT_LOGIC = r"""#(\s|$|include)|//|/\*|\*(\s|/|$)|--\s|<!--|\"\"\"|(import|using|use)\s|from \S+ import\s"""
_GO_IMPORT = r'([_.] )?"[a-z][\w./-]*"'
_FILLER = frozenset({"else", "try", "finally", "end", "fi", "done", "pass", "do", "then", "esac"})


class Commit(Struct, frozen=True):
    sha: str
    subject: str
    is_fix: bool
    patch: str
    """Of one file."""


class Relapse(Struct, frozen=True):
    """A place where the change undoes a fix."""

    path: str
    block: Block
    lines: list[Line]
    """Those that came back; or else those of the fix that go."""
    brought_back: bool
    commit: Commit
    fix: Block


def file_log(repo: Repository, base: str | None, file: FileDiff) -> list[Commit]:
    """The commits up to `base` that changed the file, newest first, through renames."""
    if not (base and file.old_path):
        return []
    options = ("--follow", "--no-merges", "--no-show-signature", f"-{_DEPTH}", *PATCH_OPTIONS, "-U3")
    log = repo.run(
        "log", *options, "--format=%x00%H%x00%s%x00%b%x00", base, "--", f":(literal){file.old_path}"
    )
    fields = re.split(r"\0([0-9a-f]{40,64})\0([^\0]*)\0([^\0]*)\0", log)[1:]
    rows = list(zip(*(fields[n::4] for n in range(4)), strict=True))
    fixes = _narrow(repo, [sha for sha, subject, body, _ in rows if is_fix(subject, body)])
    return [Commit(sha, readable(subject), sha in fixes, patch) for sha, subject, _, patch in rows]


def _narrow(repo: Repository, commits: Sequence[str]) -> set[str]:
    """Those that touch few files."""
    query = ("diff-tree", "--stdin", "-r", "--name-only", "--format=%x00%H")
    listing = repo.run(*query, stdin="\n".join([*commits, ""])) if commits else ""
    entries = (entry.split("\n") for entry in listing.split("\0")[1:])
    return {sha for sha, *paths in entries if sum(map(is_code, filter(None, paths))) <= _WIDEST_FIX}


def relapses(files: Sequence[FileDiff], logs: dict[str, list[Commit]]) -> list[Relapse]:
    """At most one for each run of changed lines, naming the newest fix that it undoes."""
    blocks = {file.path: list(file.blocks()) for file in files}
    arrived = _keys(line for each in blocks.values() for block in each for line in block.added)
    found = []
    for file in files:
        if file.deleted or not is_code(file.path):
            continue
        fixes = list(_fixes(logs.get(file.path, [])))
        gone = _keys(line for block in blocks[file.path] for line in block.removed)
        for block in blocks[file.path] if fixes else ():
            site = _Site(file.path, block, _keys(block.added) - gone, _keys(block.removed) - arrived)
            undone = (site.brings_back(*fix) for fix in fixes), (site.removes(*fix) for fix in fixes)
            if relapse := next((each for kind in undone for each in kind if each), None):
                found.append(relapse)
    return found


def often_fixed(files: Sequence[FileDiff], logs: dict[str, list[Commit]]) -> list[str]:
    """If no test changes: the files whose last ten commits were fixes at least three times, and by half."""
    if any(re.search(_TEST_PATH, file.path) for file in files):
        return []
    found = []
    for file in files:
        recent = logs.get(file.path, [])[:10]
        fixes = sum(commit.is_fix for commit in recent)
        if fixes >= max(3, len(recent) / 2) and is_code(file.path) and not file.deleted:
            found.append(f"{file.path} ({fixes} of its last {len(recent)} commits)")
    return found


def is_code(path: str) -> bool:
    """Neither a test nor prose."""
    return not (re.search(_TEST_PATH, path) or re.search(_PROSE_PATH, path))


def is_fix(subject: str, body: str) -> bool:
    """Whether a commit says that it mends behaviour."""
    return bool(re.search(_FIX, subject) or re.search(_CLOSES, body)) and not re.search(_COSMETIC, subject)


def _key(line: Line) -> str:
    """The line without layout or comment. Empty if it carries no logic of its own."""
    text = line.text.strip()[:1000]
    if re.match(_NOT_LOGIC, text) or re.fullmatch(_GO_IMPORT, text):
        return ""
    key = squash(re.split(r"\s(?:#|//)\s", text, maxsplit=1)[0]).replace("'", '"').rstrip(",;")
    word = re.sub(r"\W", "", key)
    return key if word and word not in _FILLER else ""


def _keys(lines: Iterable[Line]) -> set[str]:
    return set(map(_key, lines)) - {""}


class _Fix(Struct, frozen=True):
    """One run of lines of a fix commit, less those that it only moved."""

    block: Block
    bad: set[str]
    good: set[str]
    around: set[str]


def _fixes(log: Sequence[Commit]) -> Iterator[tuple[Commit, _Fix]]:
    for commit in log:
        files = parse_patch(commit.patch) if commit.is_fix else []
        blocks = [block for file in files if file.old_path for block in file.blocks()]
        if sum(len(block.added) + len(block.removed) for block in blocks) <= _LARGEST_FIX:
            added = _keys(line for block in blocks for line in block.added)
            removed = _keys(line for block in blocks for line in block.removed)
            for block in blocks:
                bad, good = _keys(block.removed) - added, _keys(block.added) - removed
                yield commit, _Fix(block, bad, good, _keys(block.around))


class _Site:
    """One run of lines of the change. `new` and `lost` leave out the lines that it only moves."""

    def __init__(self, path: str, block: Block, new: set[str], lost: set[str]) -> None:
        self.path, self.block, self.new, self.lost = path, block, new, lost
        self.around, self.removed = _keys(block.around), _keys(block.removed)

    def brings_back(self, commit: Commit, fix: _Fix) -> Relapse | None:
        back = self.new & fix.bad
        if not back:
            return None
        # The same line elsewhere in a file is common, and innocent: it has to be the place of the fix.
        replaces_fix = bool(self.removed & fix.good)
        in_place = _same_place(self.around, fix.around) and (bool(self.removed) or not fix.good)
        whole = back == fix.bad and len(back) > 1 and 2 * len(back) >= len(self.new)
        distinctive = sum(map(len, back)) >= 2 * _DISTINCTIVE
        most_of_it = 2 * len(back) >= len(fix.bad) and (replaces_fix or in_place or (whole and distinctive))
        if most_of_it or (replaces_fix and back == self.new):
            lines = [line for line in self.block.added if _key(line) in back]
            return Relapse(self.path, self.block, lines, True, commit, fix.block)
        return None

    def removes(self, commit: Commit, fix: _Fix) -> Relapse | None:
        if not (taken := fix.good & self.lost):
            return None
        # A rewrite of the fix, or the removal of all the code round it, is ordinary work.
        others = len(self.lost - taken)
        all_of_it = taken == fix.good and len(self.new) <= others <= len(taken) / 2
        only_it = not (self.new or others) and len(fix.good) <= _SMALL_FIX
        if (all_of_it or only_it) and _same_place(self.around, fix.around | fix.good):
            lines = [line for line in self.block.removed if _key(line) in fix.good]
            return Relapse(self.path, self.block, lines, False, commit, fix.block)
        return None


def _same_place(here: set[str], there: set[str]) -> bool:
    return 2 * len(here & there) >= min(len(here), len(there))
