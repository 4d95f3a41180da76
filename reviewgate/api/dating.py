"""Find out which commit a decision or a baseline describes, and how old a tool's report is."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from reviewgate.api.project import Project
from reviewgate.engine.case import Written
from reviewgate.engine.verify.text import Text, decode, squash
from reviewgate.model.decision import Decision, Mark
from reviewgate.model.member import Source
from reviewgate.services.git import Repository
from reviewgate.store.decisions import DECISIONS_PATHS


def dated_decisions(project: Project, decisions: tuple[Decision, ...]) -> tuple[Decision, ...]:
    """The decisions, with a stand-in for each commit that this clone lacks, as after a squash merge."""
    repo = project.repo
    marks = [mark for decision in decisions for mark in decision.members]
    if not (repo and (lost := lost_commits(repo, marks))):
        return decisions
    brought: dict[str, str] = {}
    rev = project.options.decisions_from or "HEAD"
    options = ("-p", "-U0", "--text", "--no-ext-diff", "--no-textconv")
    for commit, patch in log(repo, rev, options, DECISIONS_PATHS):
        brought |= dict.fromkeys(lost.intersection(re.findall(r"[0-9a-f]{40,64}", patch)), commit)
    dated = iter(with_stand_ins(repo, marks, brought.get))
    return tuple(replace(each, members=tuple(next(dated) for _ in each.members)) for each in decisions)


def lost_commits(repo: Repository, marks: Iterable[Mark]) -> set[str]:
    return {commit for commit in {mark.commit for mark in marks} if commit and not repo.resolve(commit)}


def with_stand_ins(
    repo: Repository, marks: Iterable[Mark], brought_by: Callable[[str], str | None]
) -> list[Mark]:
    """Date marks by the commit that brought them, or its parent, if their code stands there as marked."""

    @lru_cache(maxsize=8)
    def text_at(rev: str, path: str) -> Text | None:
        return decode(repo.read(rev, path))

    def dated(mark: Mark) -> Mark:
        if not (mark.path and mark.commit and (commit := brought_by(mark.commit))):
            return mark
        fitting = (rev for rev in (commit, f"{commit}^") if _fits(mark, text_at(rev, mark.path)))
        return replace(mark, commit=repo.resolve(rev)) if (rev := next(fitting, None)) else mark

    return [dated(mark) for mark in marks]


def _fits(mark: Mark, text: Text | None) -> bool:
    if not (text and mark.line):
        return text is not None
    last = mark.line + (mark.quote or "").count("\n")
    if not mark.quote or not 0 < mark.line <= last <= len(text.lines):
        return False
    code, _, copies = text.excerpt(mark.line, last)
    return (squash(code), copies) == (squash(mark.quote), mark.copies)


def log(repo: Repository, rev: str, options: Sequence[str], paths: Sequence[str]) -> list[tuple[str, str]]:
    """The commits up to `rev` that changed the paths, newest first, with what the options print."""
    if not (start := repo.resolve(rev)):
        return []
    plain = ("--format=%x01%H", "--no-show-signature", "--no-renames", "--no-follow", "--root")
    literal = (f":(literal){path}" for path in paths)
    parts = re.split(r"\x01([0-9a-f]{40,64})", repo.run("log", *plain, *options, start, "--", *literal))
    return list(zip(parts[1::2], parts[2::2], strict=True))


def written_at(project: Project, sources: Iterable[Source]) -> dict[str, Written]:
    """When each input that states no time was last written."""
    times = {}
    for name in {source.input for source in sources if not source.captured_at}:
        path = next((p for p in (project.cwd / name, project.root / name) if p.is_file()), None)
        if path:
            committed = project.repo and project.repo.read("HEAD", project.relative(path))
            times[name] = Written(path.stat().st_mtime, bool(committed) and committed == path.read_bytes())
    return times
