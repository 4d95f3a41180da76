"""Read the baseline, and place its findings in the code that it describes."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import msgspec
from msgspec.structs import replace

from reviewgate.adapters.registry import read_input
from reviewgate.decoding.text import decode_text
from reviewgate.engine import pipeline
from reviewgate.engine.context import JudgeContext, MatchCache
from reviewgate.engine.identify import calibrate
from reviewgate.engine.verify import verify
from reviewgate.engine.verify.text import decode
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import MAIN_BRANCHES
from reviewgate.model.config import Policy
from reviewgate.model.decision import FindingRef
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Member, Reviews
from reviewgate.model.report import Entry
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.project.dating import log, lost_commits, with_stand_ins
from reviewgate.project.inputs import Input
from reviewgate.project.load import from_runs, record_folders, recorded_entries
from reviewgate.project.project import Project
from reviewgate.sarif.record import Record

_AGAIN = "Write the baseline with `reviewgate check --format json`, which records the code."


def read_baseline(project: Project, data: bytes, name: str) -> tuple[list[FindingRef], Reviews]:
    """Return the baseline's findings, and the notes and warnings about it."""
    if len(data) < 16 and not decode_text(data, name).strip():
        # The shell empties the file before the command that refreshes it starts.
        warning = f"The baseline {name} is empty, as it is while being rewritten, so it leaves nothing out."
        return [], Reviews(warnings=(warning,))
    record = read_input(data, name, project.config.limits, patterns=project.config.named_patterns)
    if record.sightings is None:
        reviews, folder = from_runs(record.runs), project.cwd if project.options.baseline else project.root
        record_folders(reviews, Input(name=name, path=folder / name), project)
        return _placed(project, reviews, data, name)
    refs = _recorded(record, name)
    if project.repo and lost_commits(project.repo, refs[:1]):
        commit = _Origins(project, project.repo, data).committed_by
        refs = with_stand_ins(project.repo, refs, lambda _: commit)
    return refs, Reviews()


def _recorded(record: Record, name: str) -> list[FindingRef]:
    try:
        entries = recorded_entries(record)
    except msgspec.ValidationError as error:
        raise ReviewgateError(
            f"its record is damaged: {error}", remedy="Write it again.", where=name
        ) from None
    matches = MatchCache(Policy())
    return [_regraded(entry, matches).mark(record.commit) for entry in entries]


def _regraded(entry: Entry, matches: MatchCache) -> Entry:
    """A finding is no newer because reviewgate grades its rule higher than when the baseline was written."""
    member = entry.member
    severity = calibrate(member, matches.rule(member), entry.place.path, ())[0]
    return replace(entry, severity=min(severity, entry.severity, key=SEVERITY_RANK.__getitem__))


def _placed(project: Project, reviews: Reviews, data: bytes, name: str) -> tuple[list[FindingRef], Reviews]:
    """Place a reviewer's own file, whose line numbers hold only in the commit that it describes."""
    snapshot, members, notes = project.snapshot, reviews.members, []
    if project.repo:
        members = _with_commits(project, _Origins(project, project.repo, data), members)
        taken = {
            new.commit or "" for old, new in zip(reviews.members, members, strict=True) if old is not new
        }
        if taken:
            commits = ", ".join(sorted(commit[:7] for commit in taken)[:3]) + " and others" * (len(taken) > 3)
            notes.append(
                f"The baseline {name} names no commit of this clone, so its lines are read at {commits}."
            )
    earlier = pipeline.judge(replace(reviews, members=members), snapshot, JudgeContext(policy=project.config))

    @cache
    def length(commit: str, path: str) -> int:
        history = snapshot.history(commit)
        text = decode(history.tree.read(history.touched().get(path) or path)) if history else None
        return len(text.lines) if text else 0

    entries = [entry for finding in earlier.findings for entry in finding.entries]
    sure = [entry for entry in entries if _is_numbered(entry, length)]
    warnings = []
    if unplaced := len(entries) - len(sure):
        warnings.append(
            f"The baseline {name} does not show which code {unplaced:,} of its findings were on, "
            f"so those leave nothing out. {_AGAIN}"
        )
    return [entry.mark(earlier.commit) for entry in sure], Reviews(
        notes=tuple(notes), warnings=tuple(warnings)
    )


def _is_numbered(entry: Entry, length: Callable[[str, str], int]) -> bool:
    """Whether its place rests on its snippet or on history, and not on a line number in today's code."""
    member, place = entry.member, entry.place
    if place.rivals:
        return False
    if not member.line_start or place.content_checked:
        return True
    if not (place.located and place.path and member.commit):
        return False
    return member.line_start <= length(member.commit, place.path)


def _with_commits(project: Project, origins: "_Origins", members: Sequence[Member]) -> tuple[Member, ...]:
    snapshot = project.snapshot
    undated = [m for m in members if m.line_start and not (m.commit and snapshot.history(m.commit))]
    commit_for = cache(origins.commit_for)
    commits = {
        member: commit_for(place.path)
        for member, place in zip(undated, verify(undated, snapshot), strict=True)
        if place.path
    }
    return tuple(replace(m, commit=commits[m]) if commits.get(m) else m for m in members)


class _Origins:
    """The commits that a baseline may describe. None of them is the change that is judged."""

    def __init__(self, project: Project, repo: Repository, data: bytes) -> None:
        self._project, self._repo, self._data = project, repo, data
        self._head = project.snapshot.commit or "HEAD"

    def commit_for(self, path: str) -> str | None:
        """Return the commit that added the baseline, else the branch's fork, else the file's first commit."""
        repo = self._repo
        if commit := self.committed_by:
            # That commit may hold new code too, as a squashed one does.
            parent = repo.resolve(f"{commit}^")
            if parent or not repo.is_shallow:
                return parent if parent and repo.read(parent, path) is not None else commit
        if self._fork and repo.read(self._fork, path) is not None:
            return self._fork
        return self._beginnings.get(path)

    @cached_property
    def committed_by(self) -> str | None:
        """The commit that gave the baseline its present content."""
        project = self._project
        flag, rev = project.options.baseline, project.options.config_from
        named = (
            project.cwd / flag if flag else project.root / (project.config.baseline or "").replace("\\", "/")
        )
        path, rev = project.relative(named), rev if rev and not flag else self._head
        stored = self._repo.read(rev, path)
        if stored is None or stored.split() != self._data.split():
            return None
        return next((commit for commit, _ in log(self._repo, rev, ("-1",), (path,))), None)

    @cached_property
    def _fork(self) -> str | None:
        project, repo = self._project, self._repo
        named = [rev for rev in (project.config.base, project.options.config_from) if rev]
        forks = {repo.merge_base(rev, self._head) for rev in named or MAIN_BRANCHES}
        earlier = sorted(fork for fork in forks if fork and fork != self._head)
        return min(earlier, key=lambda fork: repo.distance(fork, self._head) or 0, default=None)

    @cached_property
    def _beginnings(self) -> dict[str, str]:
        """The commit that first added each file. What stood in it then is no newer than a report on it."""
        if self._repo.is_shallow:
            return {}
        added = log(self._repo, self._head, ("--diff-filter=A", "--name-only", "-z"), ())
        return {path: commit for commit, names in added for path in names.lstrip("\0\n").split("\0")}
