"""Have the agent make a fix that is given in words, and take all of its work or none."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self, get_args

from msgspec import Struct

from reviewgate.model.member import Json
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import MAX_SOURCE_BYTES
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent, Answer, parse_answer
from reviewgate.runners.refusal import hedges
from reviewgate.workflows.agent import load_prompt, with_data
from reviewgate.workflows.fix.edit import NotFixedError, RefusedError, SourceFile, Splice, changed_blocks
from reviewgate.workflows.fix.guard import Guard, Undone
from reviewgate.workflows.fix.tester import weakens
from reviewgate.workflows.fix.workspace import File, Patch, Workspace, content_of, put_content
from reviewgate.workflows.review.rules import gather_rules
from reviewgate.writers.common.escape import clip, one_line
from reviewgate.writers.common.wording import some

_AROUND = 60
"""How many lines are shown on each side of a finding."""


class Rewrite(Struct, frozen=True):
    file: str
    old: str
    new: str


Outcome = Literal["fixed", "already-fixed", "not-fixed"]


class Closing(Answer, frozen=True, kw_only=True):
    """How the agent ends its answer."""

    outcome: Outcome | None = None
    reason: str = ""
    edits: tuple[Rewrite, ...] = ()

    @classmethod
    def respelled(cls, written: Json) -> Json:
        """An outcome that is not understood vouches for nothing."""
        found = super().respelled(written)
        if "outcome" in found:
            found["outcome"] = _outcome(str(found["outcome"])) or "not-fixed"
        return found

    def beside(self, prose: str, objects: list[Json]) -> Self:
        """A stated outcome goes before the words around it."""
        return self if self.outcome else super().beside(prose, objects)


class Edits(Closing, frozen=True, kw_only=True):
    """The fix, from an agent that cannot change files."""

    edits: tuple[Rewrite, ...]


def _outcome(value: str) -> Outcome | None:
    return next((each for each in get_args(Outcome) if each == re.sub("[ _]", "-", value.lower())), None)


def _closing(said: str) -> Closing:
    """Read the closing object. A script may instead end with a line `OUTCOME: REASON`, or with any line."""
    if '"outcome"' in said or '"edits"' in said:
        with suppress(ValueError):
            return parse_answer(said, Closing)
        if '"outcome"' in said:
            return Closing(outcome="not-fixed", reason="its closing object cannot be read")
    line = said.strip().rpartition("\n")[2]
    value, _, reason = line.partition(":")
    outcome = _outcome(value.strip(" ."))
    return Closing(outcome=outcome, reason=reason.strip() if outcome else line)


class Request(Struct, frozen=True, kw_only=True):
    entries: Sequence[Entry]
    """The members whose advice stands."""
    file: File | None
    lines: range
    """The finding's present lines, counted from 0. The range is empty if it has no lines."""
    hidden: Collection[str]
    """Lines that hold a secret."""


class AgentEditor:
    """`paths` are the reviewed files, and `intent` says what their change is for."""

    def __init__(
        self,
        project: Project,
        agent: Agent,
        workspace: Workspace,
        guard: Guard,
        paths: Sequence[str],
        intent: str,
    ) -> None:
        self._project, self._agent, self._workspace, self._guard = project, agent, workspace, guard
        self._files, self._paths, self._intent = workspace.files, paths, intent
        self._rules = gather_rules(project, paths)[0]
        self._instructions = load_prompt(project, "fix")
        self.undone = Undone()
        """What the last call did beyond its task."""
        self.said = ""
        """The sentence with which the last call ended."""
        self.outcome: Outcome | None = None
        self.vouches = True
        """Whether the last call stands by its edits. Only a script may do so without giving an outcome."""

    def patch(self, request: Request) -> Patch:
        """Return the agent's fix, if any, with the disk as it was. Raises `NotFixedError`, `AgentError`."""
        agent, prompt = self._agent, self._prompt(request)
        self.undone = Undone()
        if not agent.can_edit:
            answer: Closing = agent.ask(prompt, Edits, step="fix")
            edited, said = {}, answer.reason
        else:
            with self._guard.watching(self._files) as self.undone:
                self._stage()
                said = agent.edit(prompt)
                edited = dict(self._read_back())
            edited |= self._other_edits()
            answer = _closing(said := said.replace(prompt, ""))
        edited = edited or self._rewritten(answer)
        patch = {path: made for path, new in edited.items() if (made := _splices(self._files[path], new))}
        self.said, self.outcome = one_line(answer.reason, 300), answer.outcome
        is_due = agent.is_model and not answer.edits
        self.vouches = bool(answer.outcome) or not (is_due or hedges(said))
        if patch and answer.outcome == "not-fixed":
            raise NotFixedError(
                f"the agent did not finish, so its edits were undone: {self.said}".rstrip(": ")
            )
        for path, splices in patch.items():
            self._check(self._files[path], edited[path], splices, request)
        return patch

    def _stage(self) -> None:
        """In a dry run, the earlier fixes are on disk only while the agent works."""
        for path, file in self._files.items():
            place = self._project.root / path
            if content_of(place) != file.on_disk:
                raise NotFixedError(f"something else changed {path} while `fix` ran")
            if file.accepted != file.on_disk:
                put_content(place, file.accepted)

    def _read_back(self) -> Iterator[tuple[str, SourceFile]]:
        """Read the files that the run has open, while the guard still watches."""
        for path, file in self._files.items():
            place = self._project.root / path
            if place.is_symlink() or content_of(place) != file.accepted:
                yield path, _left_text(path, place, file)

    def _other_edits(self) -> dict[str, SourceFile]:
        """Take up the edits that the guard has moved aside. One that is not allowed refuses the whole fix."""
        root, folder = self._project.root, self.undone.folder
        assert folder
        if self.undone.lost:
            raise NotFixedError(f"the agent changed {some(self.undone.lost)}, which git ignores")
        inside = (
            each.relative_to(folder).as_posix()
            for path in self.undone.paths
            if not (folder / path).is_symlink()
            for each in (folder / path).rglob("*")
        )
        paths = [
            path
            for path in (*self.undone.paths, *sorted(inside))
            if path not in self._files and "__pycache__" not in path
            if (folder / path).is_symlink() or (root / path).is_file() or not (folder / path).is_dir()
        ]
        ignored, edited = self._ignored(paths), {}
        for path in paths:
            is_new = not os.path.lexists(root / path)
            if path in ignored and is_new and not self._workspace.is_protected(path):
                continue  # A tool's cache or output is no part of a fix.
            file = self._open(path, ignored)
            edited[path] = _left_text(path, folder / path, file)
            file.executable = is_new and os.access(folder / path, os.X_OK)
            if not is_new and (root / path).stat().st_mode != (folder / path).stat().st_mode:
                raise NotFixedError(f"the agent changed the mode of {path}")
        self.undone.paths = [path for path in paths if path not in edited]
        return edited

    def _ignored(self, paths: Sequence[str]) -> set[str]:
        repo, query = self._project.repo, "".join(f"{path}\0" for path in paths)
        listed = repo.run("check-ignore", "-z", "--stdin", stdin=query, check=False) if repo and paths else ""
        return set(listed.split("\0"))

    def _open(self, path: str, ignored: Collection[str]) -> File:
        if path in ignored and path not in self._files:
            raise RefusedError(f"the fix edits {path}, which git ignores")
        return self._workspace.open(path, create=True)

    def _rewritten(self, answer: Closing) -> dict[str, SourceFile]:
        edited: dict[str, SourceFile] = {}
        for edit in answer.edits:
            path = posixpath.normpath(edit.file.replace("\\", "/").replace("\0", ""))
            file = self._open(path, self._ignored([path]))
            content = edited.get(path, file.text).content.replace("\r\n", "\n")
            if content.count(edit.old) != 1:  # Only an empty file holds the empty text once.
                raise NotFixedError(f"the text that the agent would replace is not in {path} exactly once")
            edited[path] = SourceFile(content.replace(edit.old, edit.new), file.text.encoding)
        return edited

    def _check(self, file: File, new: SourceFile, splices: Sequence[Splice], request: Request) -> None:
        file.with_splices(splices)  # It raises if the file's encoding lacks a character.
        if new.content.count("\ufffd") > file.text.content.count("\ufffd"):
            raise NotFixedError(f"the agent garbled characters of {file.path}, which was undone")
        # A reviewer may ask for a test to go. A failing test asks for nothing of the kind.
        is_asked = file is request.file and all(e.member.kind != "failing_test" for e in request.entries)
        if not is_asked and weakens(file.path, file.text.content, new.content):
            raise NotFixedError(f"the agent removed or skipped a test or an assertion in {file.path}")
        repo = self._project.repo
        committed = SourceFile.decode((repo and repo.read("HEAD", file.path)) or b"")
        own = request.lines if file is request.file else range(0)
        if committed and (line := _discarded(committed.lines, file.text.lines, new.lines, own)) is not None:
            raise NotFixedError(
                f"the agent threw away uncommitted work at {file.path}:{line + 1}, which was undone"
            )

    def _prompt(self, request: Request) -> str:
        file, lines, code = request.file, request.lines, None
        place = "no single file"
        if file:
            first, last = (max(lines.start - _AROUND, 0), lines.stop + _AROUND) if lines else (0, 4 * _AROUND)
            shown = (
                "[hidden]" if line in request.hidden else line[:1000] for line in file.text.lines[first:last]
            )
            code = "\n".join(f"{number:>5} | {line}" for number, line in enumerate(shown, first + 1))
            place = f"{file.path}:{lines.start + 1}-{lines.stop}" if lines else file.path
        said = (
            f"{entry.id} ({entry.severity}), from {entry.member.source.slug}: {entry.member.claim}"
            + (f"\nSuggested fix: {entry.advice}" if entry.advice else "")
            for entry in request.entries
        )
        paths = dict.fromkeys([file.path, *self._paths] if file else self._paths)
        return with_data(
            self._instructions,
            finding="\n\n".join([f"Place: {place}", *said]),
            files="\n".join(paths),
            code=code,
            intent=clip(self._intent, 4000),
            rules="\n\n".join(f"Rule file: {name}\n{text}" for name, text in self._rules.items()),
        )


def _left_text(path: str, place: Path, file: File) -> SourceFile:
    """Read a file as the agent left it at `place`."""
    if place.is_symlink() or not place.is_file():
        raise NotFixedError(f"the agent removed {path}, or made a link of it")
    text = SourceFile.decode(place.read_bytes()) if place.stat().st_size <= MAX_SOURCE_BYTES else None
    if not text or (file.text.content.strip() and not text.content.strip()):
        raise NotFixedError(f"the agent left no text in {path}")
    return text


def _splices(file: File, new: SourceFile) -> tuple[Splice, ...]:
    return (Splice(0, 0, new.content),) if file.accepted is None else file.text.splices_to(new)


def beyond_task(undone: Undone) -> str | None:
    """Say what was undone."""
    parts = [f"its changes to {some(undone.paths)}"] * bool(undone.paths)
    parts += ["its changes to git (commits, staging or settings)"] * undone.git
    return f"undone: {' and '.join(parts)}" if parts else None


def _discarded(committed: list[str], before: list[str], after: list[str], own: range) -> int | None:
    """Find the first line of an uncommitted change, beyond the finding, of which the agent left no trace."""
    blocks = changed_blocks(before, after)
    removed = {number for start, end, _, _ in blocks for number in range(start, end)}
    added = [line for _, _, start, end in blocks for line in after[start:end]]
    fresh = list(set(added).difference(committed) | set(added).intersection(before))
    for a, b, c, d in changed_blocks(committed, before):
        at_finding = c < own.stop and own.start < max(d, c + 1)
        if at_finding and fresh:
            continue
        if written := [n for n in range(c, d) if before[n].strip() and n not in own]:
            if all(n in removed and not get_close_matches(before[n], fresh, 1, 0.8) for n in written):
                return written[0]
        elif not at_finding and (deleted := set(filter(str.strip, committed[a:b]))) and deleted <= set(added):
            return c
    return None
