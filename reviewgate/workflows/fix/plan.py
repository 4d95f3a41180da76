"""Decide for each chosen finding whose advice is followed and in which file, or why none is."""

import os
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from reviewgate.engine.verify import verify
from reviewgate.engine.verify.paths import is_absolute, is_inside, relative_to
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.member import Member
from reviewgate.model.placement import Placement
from reviewgate.model.report import Entry, Finding, Pair, Report
from reviewgate.project.project import Project
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.edit import NotFixedError, RefusedError, Splice, apply, replacements_of
from reviewgate.workflows.fix.locate import ALREADY, FixLocator
from reviewgate.workflows.fix.workspace import File, Workspace


class Task(Struct, frozen=True, kw_only=True, eq=False):
    """One finding's fix, placed in the files as the run found them."""

    finding: Finding
    entries: Sequence[Entry]
    """The members whose advice stands."""
    file: File | None = None
    splices: tuple[Splice, ...] = ()
    """These are empty for a fix in words."""
    span: tuple[int, int] | None = None
    """The characters of the finding's lines, for a fix in words."""


class Planner:
    def __init__(
        self,
        project: Project,
        report: Report,
        findings: Sequence[Finding],
        workspace: Workspace,
        journal: Journal,
    ) -> None:
        self._project, self._report, self._workspace, self._journal = project, report, workspace, journal
        self._rows = {row.entry: row for row in report.ledger}
        self._pairs: dict[Entry, list[Pair]] = {}
        for pair in (*report.conflicts, *(pair for pair in report.overlaps if pair.resolution)):
            for side in (pair.a, pair.b):
                self._pairs.setdefault(side, []).append(pair)
        # The report may be of other code than the working tree holds.
        chosen = [entry.member for each in findings for entry in each.entries]
        sources = {member.source for member in chosen}
        # All the members of a source choose its root.
        others = (m for row in report.ledger if (m := row.entry.member).source in sources and not m.malformed)
        members = list(dict.fromkeys([*chosen, *others]))
        places = verify(members, open_snapshot(project.repo, project.root, "worktree"))
        self._places = dict(zip(members, places, strict=True))
        self._locators: dict[tuple[object, ...], FixLocator] = {}

    def task(self, finding: Finding) -> Task:
        """Plan the fix of one finding, or raise `NotFixedError`."""
        entries = self._standing(finding)
        literal = [entry.member for entry in entries if replacements_of(entry.member)]
        refusals = []
        for member in literal or [entry.member for entry in entries]:
            try:
                return self._task(finding, entries, member)
            except RefusedError as error:  # Another member may put the same problem in a way that we can use.
                refusals.append(error)
        raise refusals[0]

    def _task(self, finding: Finding, entries: Sequence[Entry], member: Member) -> Task:
        place = self._places[member]
        if place.status == "stale":
            raise NotFixedError(f"stale: {place.reason}")
        if not member.path:
            return Task(finding=finding, entries=entries)
        if rival := next((each for each in place.rivals if each.status == "verified"), None):
            raise RefusedError(f"its path may mean {place.path} or {rival.path}")
        file = self._file(member.path, place, entries)
        if replacements_of(member):
            return Task(
                finding=finding, entries=entries, file=file, splices=self._splices(member, place, file)
            )
        if place.status != "verified":
            raise NotFixedError(f"its place cannot be verified: {place.reason}")
        starts, first, last = file.original.starts, place.line_start, place.line_end
        span = (starts[first - 1], starts[last]) if first and last and last < len(starts) else None
        return Task(finding=finding, entries=entries, file=file, span=span)

    def remember(self, paths: Sequence[str]) -> None:
        """Record the reviewed versions of files that are about to change, for unchosen findings too."""
        wanted = set(paths)
        for key, entries in self._groups.items():
            path = entries[0].place.path
            if path in wanted and any("fixes" in entry.member.raw for entry in entries):
                self._locator(key, self._workspace.files[path]).remember()

    def _standing(self, finding: Finding) -> list[Entry]:
        entries = list(finding.entries)
        for entry in finding.entries:
            for pair in self._pairs.get(entry, ()):
                other = pair.b if pair.a is entry else pair.a
                if pair.resolution is None:
                    raise RefusedError(
                        f"it is in the unresolved conflict {pair.id} with {other.id}; "
                        "settle that with `reviewgate resolve`"
                    )
                if pair.resolution.keep not in ("both", entry.id):
                    entries = [each for each in entries if each is not entry]
                    if other not in finding.entries or not entries:
                        kind = "conflict" if pair.nature else "overlap"
                        raise NotFixedError(f"it lost the {kind} {pair.id}: {pair.resolution.reason}")
        row = self._rows.get(finding.survivor)
        if row and row.disposition not in ("kept", "merged"):
            raise NotFixedError(": ".join(filter(None, [row.disposition.replace("_", " "), row.reason])))
        return entries

    def _file(self, cited: str, place: Placement, entries: Sequence[Entry]) -> File:
        named = {relative_to(self._project.root, each.member.path or "") for each in entries}
        if not (place.exists and place.path in named):
            self._refuse_indirect_path(cited)
        if not (place.exists and place.path):
            raise RefusedError(f"{place.reason}")
        return self._workspace.open(place.path)

    def _refuse_indirect_path(self, cited: str) -> None:
        """The engine finds a file by a link or by the tail of a path, which is too loose to write by."""
        root = self._project.root
        path = relative_to(root, cited)
        try:
            place = root / path
            if place.is_symlink() or (is_inside(path) and place.resolve() != place):
                raise RefusedError(f"{path} is a symbolic link, or lies behind one")
            elsewhere = os.path.lexists(place) or not is_absolute(path)  # Else it is another computer's path.
            if not is_inside(path) and elsewhere and not place.resolve().is_relative_to(root):
                raise RefusedError(f"{cited} is outside the repository")
        except (OSError, ValueError, RuntimeError):
            raise RefusedError(f"{cited} is no usable path") from None

    def _splices(self, member: Member, place: Placement, file: File) -> tuple[Splice, ...]:
        root = self._project.root
        own = {relative_to(root, member.path or ""), file.path}
        for replacement in replacements_of(member):
            if (path := relative_to(root, replacement.path or "")) not in own:
                raise RefusedError(f"its fix edits {path}, which is not the file of the finding")
        if file.path.endswith(".ipynb"):
            raise RefusedError("in a notebook, tools count the lines of a cell and not of the file")
        splices = self._locator(_key(member), file).place(member, place)
        if any(a.start < b.end and b.start < a.end and a != b for a in splices for b in splices):
            raise RefusedError("the replacements of its fix overlap each other")
        if apply(file.original.content, splices) == file.original.content:
            raise NotFixedError(ALREADY)
        for splice in splices:
            file.original.encode(splice.text)
        return splices

    def _locator(self, key: tuple[object, ...], file: File) -> FixLocator:
        if key not in self._locators:
            members = [entry.member for entry in self._groups[key]]
            self._locators[key] = FixLocator(self._project, self._journal, file, members)
        return self._locators[key]

    @cached_property
    def _groups(self) -> dict[tuple[object, ...], list[Entry]]:
        """The members that saw the same version of the same file."""
        groups: dict[tuple[object, ...], list[Entry]] = {}
        for row in self._report.ledger:
            groups.setdefault(_key(row.entry.member), []).append(row.entry)
        return groups


def _key(member: Member) -> tuple[object, ...]:
    return member.source, member.path, member.commit
