"""Find the resolved threads whose fix was taken back, which count as open."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reviewgate.adapters.comments import comment_runs
from reviewgate.engine.changes import Changes
from reviewgate.model.host import Discussion, Thread
from reviewgate.model.member import Member, Reviews
from reviewgate.model.report import Entry
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs
from reviewgate.project.project import Project
from reviewgate.sarif.access import extra_of


def reopened(thread: Thread) -> Thread:
    first, *replies = thread.comments
    return replace(thread, resolved=False, comments=(replace(first, set_aside=None), *replies))


def resolved_members(host: str, threads: Iterable[Thread]) -> dict[Member, Thread]:
    """Return the resolved threads, by their members as they would be if they were open."""
    by_id = {each.id: each for each in threads if each.resolved and each.comments}
    members = from_runs(comment_runs(host, map(reopened, by_id.values()), ())).members
    return {each: thread for each in members if (thread := by_id.get(extra_of(each.raw).get("thread_id")))}


def reopen_reverted(
    project: Project, host: str, discussion: Discussion, base: str
) -> tuple[Discussion, Reviews]:
    """Open each thread whose code changed after the comment and is back, with a note that says so."""
    resolved = resolved_members(host, discussion.threads)
    if not resolved:
        return discussion, Reviews()
    reviews = Reviews(sources=tuple(dict.fromkeys(m.source for m in resolved)), members=tuple(resolved))
    changes, notes = Changes(project.snapshot), {}
    for entry in (row.entry for row in judge(project, reviews, related=False).ledger):
        thread = resolved[entry.member]
        since = _commits_since(project, thread.opened_on or entry.member.commit or "", base, entry)
        if not entry.member.suppressed and (commit := changes.came_back(entry, since)):
            notes[thread.id] = (
                f"The resolved thread {thread.comments[0].url or thread.id} is judged as open: its code "
                f"changed in {commit[:7]}, and is back as the comment saw it. If that is meant, dismiss it."
            )
    threads = tuple(reopened(each) if each.id in notes else each for each in discussion.threads)
    return replace(discussion, threads=threads), Reviews(notes=tuple(notes.values()))


def _commits_since(project: Project, opened: str, base: str, entry: Entry) -> Iterator[str]:
    """Yield the judged commits that changed the entry's file after the one that was commented on."""
    repo, judged, place = project.require_repo("--pr"), project.snapshot.commit or "", entry.place
    paths = [f":(literal){path}" for path in (place.path, place.renamed_from) if path]

    def log(*arguments: str) -> dict[str, tuple[int, str]]:
        options = ("-z", "--no-show-signature", "--no-follow", "--full-history", "--format=%H %at %s")
        rows = (each.split(" ", 2) for each in repo.run_list("log", *options, *arguments, check=False))
        return {commit: (int(written), subject) for commit, written, subject in rows}

    if not (seen := repo.resolve(opened)):
        return
    if repo.relation(seen, judged) in ("same", "ancestor"):
        yield from log("--ancestry-path", f"{seen}..{judged}", "--", *paths)
    elif fork := repo.resolve(base):
        # A rebase also copies the commits before the comment. Each keeps its date and its subject.
        before = log(f"{fork}..{seen}", "--")
        start = before.pop(seen, None)
        for commit, made in log(f"{seen}..{judged}", f"^{fork}", "--", *paths).items():
            if start and made[0] >= start[0] and made not in before.values():
                yield commit
