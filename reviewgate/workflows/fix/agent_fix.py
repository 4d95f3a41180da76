"""Have the agent make a fix that is given in words, and take from its work only what is allowed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches

from msgspec import Struct

from reviewgate.model.report import Entry
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent, Answer, parse_answer
from reviewgate.workflows.agent import load_prompt, with_data
from reviewgate.workflows.fix.edit import NotFixedError, SourceFile, Splice, changed_blocks
from reviewgate.workflows.fix.guard import Guard, Undone
from reviewgate.workflows.fix.workspace import File, Patch, Workspace, replace_content
from reviewgate.writers.common.escape import one_line
from reviewgate.writers.common.wording import some

_AROUND = 60
"""How many lines are shown on each side of a finding."""


class Rewrite(Struct, frozen=True):
    file: str
    old: str
    new: str


class Edits(Answer, frozen=True):
    """The fix, from an agent that cannot change files."""

    edits: list[Rewrite]
    reason: str = ""


class Request(Struct, frozen=True, kw_only=True):
    entries: Sequence[Entry]
    """The members whose advice stands."""
    file: File | None
    lines: range
    """The finding's present lines, counted from 0. The range is empty if it has no lines."""
    hidden: Collection[str]
    """Lines that hold a secret."""


class AgentEditor:
    def __init__(
        self, project: Project, agent: Agent, workspace: Workspace, guard: Guard, paths: Sequence[str]
    ) -> None:
        self._project, self._agent, self._workspace, self._guard = project, agent, workspace, guard
        self._files: dict[str, File] = {}
        for path in paths:
            with suppress(NotFixedError):
                self._files[path] = workspace.open(path)
        self._instructions = load_prompt(project, "fix")
        self.undone = Undone()
        """What the last call did beyond its task."""
        self.said = ""
        """The sentence with which the last call ended."""

    def patch(self, request: Request) -> Patch:
        """Return the agent's fix, if any, with the disk as it was. Raises `NotFixedError`, `AgentError`."""
        agent, prompt = self._agent, self._prompt(request)
        self.undone = Undone()
        if not agent.can_edit:
            answer = agent.ask(prompt, Edits, step="fix")
            edited, said = self._rewritten(answer), answer.reason
        else:
            with self._guard.watching(self._files) as self.undone:
                self._stage()
                said = agent.edit(prompt)
                edited = dict(self._read_back())
            if not edited and '"edits"' in said:
                with suppress(ValueError):
                    answer = parse_answer(said.replace(prompt, ""), Edits)
                    edited, said = self._rewritten(answer), answer.reason
        patch = {
            path: made for path, new in edited.items() if (made := self._files[path].text.splices_to(new))
        }
        self.said = one_line(said.strip().rpartition("\n")[2], 300)
        for path, splices in patch.items():
            self._check(self._files[path], edited[path], splices, request)
        return patch

    def _stage(self) -> None:
        """In a dry run, the earlier fixes are on disk only while the agent works."""
        for path, file in self._files.items():
            place = self._project.root / path
            if not place.is_file() or place.read_bytes() != file.on_disk:
                raise NotFixedError(f"something else changed {path} while `fix` ran")
            if file.history and (data := file.with_splices()) != file.on_disk:
                replace_content(place, data)

    def _read_back(self) -> Iterator[tuple[str, SourceFile]]:
        for path, file in self._files.items():
            place = self._project.root / path
            if place.resolve() != place or not place.is_file():
                raise NotFixedError(f"the agent removed {path}, which was undone")
            if (data := place.read_bytes()) != file.with_splices():
                if not (text := SourceFile.decode(data)) or not text.content.strip():
                    raise NotFixedError(f"the agent left no text in {path}, which was undone")
                yield path, text

    def _rewritten(self, answer: Edits) -> dict[str, SourceFile]:
        edited: dict[str, SourceFile] = {}
        for edit in answer.edits:
            if not (file := self._files.get(edit.file.removeprefix("./"))):
                raise NotFixedError(f"refused: the agent's answer edits {edit.file}, which was not reviewed")
            content = edited.get(file.path, file.text).content.replace("\r\n", "\n")
            if not edit.old or content.count(edit.old) != 1:
                raise NotFixedError(
                    f"the text that the agent would replace is not in {file.path} exactly once"
                )
            edited[file.path] = SourceFile(content.replace(edit.old, edit.new), file.text.encoding)
        return edited

    def _check(self, file: File, new: SourceFile, splices: Sequence[Splice], request: Request) -> None:
        file.with_splices(splices)  # It raises if the file's encoding lacks a character.
        if new.content.count("\ufffd") > file.text.content.count("\ufffd"):
            raise NotFixedError(f"the agent garbled characters of {file.path}, which was undone")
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
        others = [path for path, each in self._files.items() if each is not file]
        return with_data(
            self._instructions,
            finding="\n\n".join([f"Place: {place}", *said]),
            files="\n".join([file.path, *others] if file else others),
            code=code,
        )


def beyond_task(undone: Undone) -> str | None:
    """Say what was undone."""
    parts = [f"its edits outside the reviewed files ({some(undone.paths)})"] * bool(undone.paths)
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
