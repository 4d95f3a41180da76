"""Find the commit that a decision or a baseline describes, and when an input was written."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from reviewgate.engine.context import Written
from reviewgate.engine.verify.text import Text, decode, squash
from reviewgate.git.repository import Repository
from reviewgate.model.decision import Decision, FindingRef
from reviewgate.model.member import Source
from reviewgate.project.project import Project
from reviewgate.store.decisions import DECISIONS_PATHS


def dated_decisions(project: Project, decisions: tuple[Decision, ...]) -> tuple[Decision, ...]:
    """Replace each commit that this clone lacks, as after a squash merge, with one that it has."""
    repo = project.repo
    refs = [ref for decision in decisions for ref in decision.members]
    if not (repo and (lost := lost_commits(repo, refs))):
        return decisions
    brought: dict[str, str] = {}
    rev = project.options.decisions_from or "HEAD"
    options = ("-p", "-U0", "--text", "--no-ext-diff", "--no-textconv")
    for commit, patch in log(repo, rev, options, DECISIONS_PATHS):
        brought |= dict.fromkeys(lost.intersection(re.findall(r"[0-9a-f]{40,64}", patch)), commit)
    dated = iter(with_stand_ins(repo, refs, brought.get))
    return tuple(replace(each, members=tuple(next(dated) for _ in each.members)) for each in decisions)


def lost_commits(repo: Repository, refs: Iterable[FindingRef]) -> set[str]:
    return {commit for commit in {ref.commit for ref in refs} if commit and not repo.resolve(commit)}


def with_stand_ins(
    repo: Repository, refs: Iterable[FindingRef], brought_by: Callable[[str], str | None]
) -> list[FindingRef]:
    """Give each reference the commit that added it, or that commit's parent, if its code stands there."""

    @lru_cache(maxsize=8)
    def text_at(rev: str, path: str) -> Text | None:
        return decode(repo.read(rev, path))

    def dated(ref: FindingRef) -> FindingRef:
        if not (ref.path and ref.commit and (commit := brought_by(ref.commit))):
            return ref
        if ref.report and ref.quote and ref.copies == 1 and (text := text_at(commit, ref.path)):
            # Without a commit, the revert of a fix is not noticed, so `fixed` follows lines that shifted.
            top = squash(ref.quote.partition("\n")[0])
            moved = (replace(ref, line=n) for n, line in enumerate(text.lines, 1) if squash(line) == top)
            ref = next((each for each in moved if _fits(each, text)), ref)
        fitting = (rev for rev in (commit, f"{commit}^") if _fits(ref, text_at(rev, ref.path)))
        return replace(ref, commit=repo.resolve(rev)) if (rev := next(fitting, None)) else ref

    return [dated(ref) for ref in refs]


def _fits(ref: FindingRef, text: Text | None) -> bool:
    if not (text and ref.line):
        return text is not None
    last = ref.line + (ref.quote or "").count("\n")
    if not ref.quote or not 0 < ref.line <= last <= len(text.lines):
        return False
    code, _, copies = text.excerpt(ref.line, last)
    return (squash(code), copies) == (squash(ref.quote), ref.copies)


def log(repo: Repository, rev: str, options: Sequence[str], paths: Sequence[str]) -> list[tuple[str, str]]:
    """List the commits up to `rev` that changed the paths, newest first, with what the options print."""
    if not (start := repo.resolve(rev)):
        return []
    plain = ("--format=%x01%H", "--no-show-signature", "--no-renames", "--no-follow", "--root")
    literal = (f":(literal){path}" for path in paths)
    parts = re.split(r"\x01([0-9a-f]{40,64})", repo.run("log", *plain, *options, start, "--", *literal))
    return list(zip(parts[1::2], parts[2::2], strict=True))


def written_at(project: Project, sources: Iterable[Source]) -> dict[str, Written]:
    """Return when each input that states no time was last written."""
    times = {}
    for name in {source.input for source in sources if not source.captured_at}:
        path = next((p for p in (project.cwd / name, project.root / name) if p.is_file()), None)
        if path:
            committed = project.repo and project.repo.read("HEAD", project.relative(path))
            times[name] = Written(path.stat().st_mtime, bool(committed) and committed == path.read_bytes())
    return times
