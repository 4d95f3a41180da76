"""Find out from history and from earlier comments whether a change undoes a fix."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from reviewgate.decoding.diff import Block, FileDiff, Line, parse_patch, readable
from reviewgate.engine.verify.text import squash
from reviewgate.git.diff import PATCH_OPTIONS
from reviewgate.git.repository import Repository
from reviewgate.model.evidence import Silenced
from reviewgate.model.member import Json, Note
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.build import make_region, make_result
from reviewgate.workflows.review.answers import (
    CAP,
    CERTAIN_ENOUGH,
    LIKELY,
    severity_of,
)
from reviewgate.workflows.review.discards import silencing
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.common.wording import listing

_DEPTH = 500
"""How many commits are read for each file."""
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
TEST_PATH = (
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
    """The commit's patch of one file."""


class UndoneFix(Struct, frozen=True):
    """A place where the change undoes a fix."""

    path: str
    block: Block
    lines: list[Line]
    """The lines that came back, or else the lines of the fix that are removed."""
    brought_back: bool
    commit: Commit
    fix: Block


def file_log(repo: Repository, base: str | None, file: FileDiff) -> list[Commit]:
    """Return the commits up to `base` that changed the file, newest first, following renames."""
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
    """Return the commits that touch few files."""
    query = ("diff-tree", "--stdin", "-r", "--name-only", "--format=%x00%H")
    listing = repo.run(*query, stdin="\n".join([*commits, ""])) if commits else ""
    entries = (entry.split("\n") for entry in listing.split("\0")[1:])
    return {sha for sha, *paths in entries if sum(map(is_code, filter(None, paths))) <= _WIDEST_FIX}


def undone_fixes(files: Sequence[FileDiff], logs: dict[str, list[Commit]]) -> list[UndoneFix]:
    """Find at most one undone fix, the newest, for each run of changed lines."""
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
            if undone_fix := next((each for kind in undone for each in kind if each), None):
                found.append(undone_fix)
    return found


def often_fixed(files: Sequence[FileDiff], logs: dict[str, list[Commit]]) -> list[str]:
    """Unless a test changes, list the files whose last ten commits hold three fixes and half are fixes."""
    if any(re.search(TEST_PATH, file.path) for file in files):
        return []
    found = []
    for file in files:
        recent = logs.get(file.path, [])[:10]
        fixes = sum(commit.is_fix for commit in recent)
        if fixes >= max(3, len(recent) / 2) and is_code(file.path) and not file.deleted:
            found.append(f"{file.path} ({fixes} of its last {len(recent)} commits)")
    return found


def is_code(path: str) -> bool:
    """Whether the file is neither a test nor prose."""
    return not (re.search(TEST_PATH, path) or re.search(_PROSE_PATH, path))


def is_fix(subject: str, body: str) -> bool:
    """Whether a commit says that it mends behaviour."""
    return bool(re.search(_FIX, subject) or re.search(_CLOSES, body)) and not re.search(_COSMETIC, subject)


def _key(line: Line) -> str:
    """Return the line without layout or comment, or nothing if it carries no logic of its own."""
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

    def brings_back(self, commit: Commit, fix: _Fix) -> UndoneFix | None:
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
            return UndoneFix(self.path, self.block, lines, True, commit, fix.block)
        return None

    def removes(self, commit: Commit, fix: _Fix) -> UndoneFix | None:
        if not (taken := fix.good & self.lost):
            return None
        # A rewrite of the fix, or the removal of all the code round it, is ordinary work.
        others = len(self.lost - taken)
        all_of_it = taken == fix.good and len(self.new) <= others <= len(taken) / 2
        only_it = not (self.new or others) and len(fix.good) <= _SMALL_FIX
        if (all_of_it or only_it) and _same_place(self.around, fix.around | fix.good):
            lines = [line for line in self.block.removed if _key(line) in fix.good]
            return UndoneFix(self.path, self.block, lines, False, commit, fix.block)
        return None


def _same_place(here: set[str], there: set[str]) -> bool:
    return 2 * len(here & there) >= min(len(here), len(there))


class EarlierComment(Struct, frozen=True, kw_only=True):
    """A review comment from an earlier pull request."""

    path: str
    body: str
    reference: str
    """Where to find it: a URL, or `#12`."""
    code: str = ""
    """The lines that it was about."""


CommentProvider = Callable[[Sequence[str]], Sequence[EarlierComment]]
"""A function that returns the earlier comments on these paths. It may raise `ReviewgateError`."""


class FileHistories:
    """The history of the files in a scope."""

    def __init__(self, repo: Repository, scope: Scope, comments: Sequence[EarlierComment]) -> None:
        self._repo, self._scope, self.comments = repo, scope, comments
        self._files = {file.path: file for file in (*scope.files, *scope.changes)}
        self._logs: dict[str, list[Commit]] = {}
        in_parallel([partial(self._log, file.path) for file in scope.changes if is_code(file.path)], 4)
        self.undone_fixes = undone_fixes(scope.changes, self._logs)

    def results(self) -> list[Json]:
        """Return a result for each undone fix."""
        return [self._result(each) for each in self.undone_fixes]

    def notes(self) -> list[Note]:
        notes = []
        if files := often_fixed(self._scope.changes, self._logs):
            notes.append(Note("often_fixed", f"{listing(files)}, and no test changes here."))
        if self._repo.is_shallow:
            text = "the history that this shallow clone lacks. Fetch it to find undone fixes."
            notes.append(Note("skipped", text))
        return notes

    def describe(self, paths: Sequence[str]) -> str:
        """Give the agent each file's log, the blame of the removed lines, and its latest fixes."""
        parts = []
        for path in paths:
            if log := self._log(path):
                parts += [f"Log of {path}:", *(f"{commit.sha[:10]} {commit.subject}" for commit in log[:20])]
                parts += self._blame(path)
                for commit in [commit for commit in log if commit.is_fix and len(commit.patch) < 3000][:3]:
                    parts.append(f"The fix {commit.sha[:10]}:\n{commit.patch.strip()}")
        return "\n".join(parts)

    def describe_comments(self, paths: Sequence[str]) -> str:
        return "\n\n".join(
            f"{each.reference} on {each.path}:\n{each.code[-500:]}\n{each.body[:2000]}"
            for each in self.comments
            if each.path in paths
        )

    def knows(self, path: str, sha: str) -> bool:
        return len(sha) >= 7 and any(commit.sha.startswith(sha) for commit in self._log(path))

    def _log(self, path: str) -> list[Commit]:
        if path not in self._logs and path in self._files:
            self._logs[path] = file_log(self._repo, self._scope.base, self._files[path])
        return self._logs.get(path, [])

    def _blame(self, path: str) -> list[str]:
        file, base = self._files[path], self._scope.base
        gone = {line.text.strip() for block in file.blocks() for line in block.removed} - {""}
        if not (gone and base and file.old_path):
            return []
        rows = self._repo.run("blame", "-s", "--no-textconv", base, "--", file.old_path, check=False)
        hits = [row for row in map(readable, rows.split("\n")) if row.partition(") ")[2].strip() in gone]
        return ["Blame of the removed lines:", *hits[:100]] if hits else []

    def _result(self, undone_fix: UndoneFix) -> Json:
        commit, lines = undone_fix.commit, undone_fix.lines
        named, code = f'the fix {commit.sha[:7]} ("{commit.subject}")', _show(lines)
        comment = next((each for each in self.comments if _agrees(each, undone_fix)), None)
        confidence = CERTAIN_ENOUGH if comment else LIKELY if undone_fix.brought_back else CAP
        if undone_fix.brought_back:
            claim = f"This brings back code that {named} removed."
            first, last = lines[0].number, lines[-1].number
            quote = "\n".join(line.text for line in undone_fix.block.added if first <= line.number <= last)
        else:
            claim = f"This removes code that {named} added: {code}."
            beside = [line for line in undone_fix.block.added + undone_fix.block.around if line.text.strip()]
            nearest = min(beside, key=lambda line: abs(line.number - lines[0].number), default=None)
            first = last = nearest.number if nearest else 0
            quote = nearest.text if nearest else ""
        if comment:
            claim += (
                f" An earlier comment ({comment.reference}) agrees: {' '.join(comment.body.split())[:200]}"
            )
        fix = f"Keep the fix: see `git show {commit.sha[:7]}`."
        if undone_fix.brought_back:
            fix += (
                f" It put {_show(undone_fix.fix.added)} here."
                if undone_fix.fix.added
                else " It deleted this code."
            )
        silenced = _silenced(undone_fix) if undone_fix.brought_back else None
        return make_result(
            claim,
            path=undone_fix.path,
            region=make_region(first, last),
            severity=severity_of(confidence),
            type="regression",
            confidence=confidence,
            category_hint="correctness",
            quote=quote,
            quote_is_own=True,
            fix=fix,
            suppressed=silenced.reason if silenced else None,
            discard=silenced.name if silenced else None,
            extra={"uncertain": True} if confidence == CAP else None,
        )


def _silenced(undone_fix: UndoneFix) -> Silenced | None:
    """No linter has a rule for an undone fix, so only our own comment, on each line, names it."""
    texts = {line.number: line.text for line in (*undone_fix.block.around, *undone_fix.block.added)}
    found = [silencing("", line.text, texts.get(line.number - 1, "")) for line in undone_fix.lines]
    return found[0] if found and all(found) else None


def _show(lines: Sequence[Line]) -> str:
    return listing([f"`{line.text.strip()[:120]}`" for line in lines if line.text.strip()], 3)


def _agrees(comment: EarlierComment, undone_fix: UndoneFix) -> bool:
    """Whether the comment names the fix, or was about the code that the fix removed."""
    if comment.path != undone_fix.path:
        return False
    said = squash("\n".join([*comment.code.splitlines()[-3:], comment.body]))
    faulty = undone_fix.lines if undone_fix.brought_back else undone_fix.fix.removed
    quotes = [undone_fix.commit.sha[:7], *(key for line in faulty if len(key := squash(line.text)) >= 10)]
    return any(quote in said for quote in quotes)
