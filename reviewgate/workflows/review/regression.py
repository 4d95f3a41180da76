"""What history and earlier pull request comments say about a change."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from reviewgate.engine.verify.text import squash
from reviewgate.model.member import Json
from reviewgate.sarif.build import make_region, make_result
from reviewgate.services.git import Repository
from reviewgate.services.patches import Line, readable
from reviewgate.services.process import in_parallel
from reviewgate.workflows.review import history
from reviewgate.workflows.review.confidence import (
    CAP,
    CERTAIN_ENOUGH,
    LIKELY,
    SILENCED,
    UNCERTAIN,
    is_silenced,
    severity_of,
)
from reviewgate.workflows.review.scope import Scope
from reviewgate.writers.wording import listing


class EarlierComment(Struct, frozen=True, kw_only=True):
    """A review comment from an earlier pull request."""

    path: str
    body: str
    reference: str
    """Where to find it: a URL, or `#12`."""
    code: str = ""
    """The lines that it was about."""


CommentProvider = Callable[[Sequence[str]], Sequence[EarlierComment]]
"""Gives the earlier comments on these paths. It may raise `ReviewgateError`."""


class Past:
    """The history of the files in a scope."""

    def __init__(self, repo: Repository, scope: Scope, comments: Sequence[EarlierComment]) -> None:
        self._repo, self._scope, self.comments = repo, scope, comments
        self._files = {file.path: file for file in (*scope.files, *scope.changes)}
        self._logs: dict[str, list[history.Commit]] = {}
        in_parallel(
            [partial(self._log, file.path) for file in scope.changes if history.is_code(file.path)], 4
        )
        self.relapses = history.relapses(scope.changes, self._logs)

    def results(self) -> list[Json]:
        """One for each of `relapses`."""
        return [self._result(each) for each in self.relapses]

    def notes(self) -> list[str]:
        notes = []
        if files := history.often_fixed(self._scope.changes, self._logs):
            notes.append(f"Often fixed: {listing(files)}, and no test changes here.")
        if self._repo.is_shallow:
            notes.append("Skipped: the history that this shallow clone lacks. Fetch it to find undone fixes.")
        return notes

    def describe(self, paths: Sequence[str]) -> str:
        """For the agent: each file's log, the blame of the lines that go, and its latest fixes."""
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

    def _log(self, path: str) -> list[history.Commit]:
        if path not in self._logs and path in self._files:
            self._logs[path] = history.file_log(self._repo, self._scope.base, self._files[path])
        return self._logs.get(path, [])

    def _blame(self, path: str) -> list[str]:
        file, base = self._files[path], self._scope.base
        gone = {line.text.strip() for block in file.blocks() for line in block.removed} - {""}
        if not (gone and base and file.old_path):
            return []
        rows = self._repo.run("blame", "-s", "--no-textconv", base, "--", file.old_path, check=False)
        hits = [row for row in map(readable, rows.split("\n")) if row.partition(") ")[2].strip() in gone]
        return ["Blame of the removed lines:", *hits[:100]] if hits else []

    def _result(self, relapse: history.Relapse) -> Json:
        commit, lines = relapse.commit, relapse.lines
        named, code = f'the fix {commit.sha[:7]} ("{commit.subject}")', _show(lines)
        comment = next((each for each in self.comments if _agrees(each, relapse)), None)
        confidence = CERTAIN_ENOUGH if comment else LIKELY if relapse.brought_back else CAP
        if relapse.brought_back:
            claim = f"This brings back code that {named} removed."
            first, last = lines[0].number, lines[-1].number
            quote = "\n".join(line.text for line in relapse.block.added if first <= line.number <= last)
        else:
            claim = f"This removes code that {named} added: {code}."
            beside = [line for line in relapse.block.added + relapse.block.around if line.text.strip()]
            nearest = min(beside, key=lambda line: abs(line.number - lines[0].number), default=None)
            first = last = nearest.number if nearest else 0
            quote = nearest.text if nearest else ""
        if comment:
            claim += (
                f" An earlier comment ({comment.reference}) agrees: {' '.join(comment.body.split())[:200]}"
            )
        fix = f"Keep the fix: see `git show {commit.sha[:7]}`."
        if relapse.brought_back:
            fix += (
                f" It put {_show(relapse.fix.added)} here." if relapse.fix.added else " It deleted this code."
            )
        return make_result(
            claim,
            path=relapse.path,
            region=make_region(first, last),
            severity=severity_of(confidence),
            type="regression",
            confidence=confidence,
            category_hint="correctness",
            quote=quote,
            quote_is_own=True,
            fix=fix,
            suppressed=SILENCED if relapse.brought_back and _silenced(relapse) else None,
            extra={UNCERTAIN: True} if confidence == CAP else None,
        )


def _silenced(relapse: history.Relapse) -> bool:
    texts = {line.number: line.text for line in (*relapse.block.around, *relapse.block.added)}
    return all(is_silenced(line.text, texts.get(line.number - 1, "")) for line in relapse.lines)


def _show(lines: Sequence[Line]) -> str:
    return listing([f"`{line.text.strip()[:120]}`" for line in lines if line.text.strip()], 3)


def _agrees(comment: EarlierComment, relapse: history.Relapse) -> bool:
    """Whether the comment names the fix, or was about the code that the fix removed."""
    if comment.path != relapse.path:
        return False
    said = squash("\n".join([*comment.code.splitlines()[-3:], comment.body]))
    faulty = relapse.lines if relapse.brought_back else relapse.fix.removed
    quotes = [relapse.commit.sha[:7], *(key for line in faulty if len(key := squash(line.text)) >= 10)]
    return any(quote in said for quote in quotes)
