"""Publish a saved report: read the request, make the plan, and carry it out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.diff import FileDiff
from reviewgate.git.diff import changed_lines
from reviewgate.git.repository import Repository
from reviewgate.hosts import Host, HostError, marks
from reviewgate.hosts.detect import open_host, ranked, read_reference
from reviewgate.model.errors import capitalised
from reviewgate.model.host import ChangeRequest, Discussion, InlineDraft, Thread
from reviewgate.model.results import Progress, silent
from reviewgate.project.project import Project
from reviewgate.workflows.publish import keep_summary, summary_among
from reviewgate.workflows.publish.lines import Diff
from reviewgate.workflows.publish.plan import MOST_THREADS, Plan, Threads, name_of, plan
from reviewgate.workflows.publish.saved import Subject, parse_saved, read_text, subjects_of
from reviewgate.writers.common.blocks import CUT_TO_FIT, length
from reviewgate.writers.common.wording import count
from reviewgate.writers.views.inline_comment import annotations
from reviewgate.writers.views.summary_comment import Saved, render_comment

_MOST_FILES = 3000
"""Neither host shows more of one request."""
_MOST_CHANGES = 100
"""The most threads that one run updates or resolves. GitHub allows 500 writes an hour."""
_MOST_COMMITS = 20
_MARKS = 3000
"""The room for the hidden marks of the summary."""
_REVIEW = f"{marks.REVIEW}\nreviewgate has commented on these lines. Its summary comment has the verdict."
_STANDINGS = {
    "ours": "On their lines: {}.",
    "raised": "Already raised by someone else: {}.",
    "settled": "In a thread that a person resolved: {}.",
    "outside": "Outside the diff, and only in the summary: {}.",
    "refused": "Not accepted on their lines, and only in the summary: {}.",
    "beyond": f"Left out by the limit of {MOST_THREADS} threads, and only in the summary: {{}}.",
}


class Published(Struct):
    said: list[str] = []
    """What was done, a line each."""
    warnings: list[str] = []
    errors: list[str] = []
    """Why something that was asked for is not posted."""
    annotations: list[str] = []
    """Workflow commands, which stand in for the comments where the token cannot write."""


def publish(
    project: Project,
    path: Path,
    reference: str | None = None,
    *,
    inline: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Published:
    """Keep the summary comment up to date, and with `inline` the threads too."""
    text, done = read_text(path), Published()
    report = parse_saved(text, str(path))
    subjects = subjects_of(report, text, str(path)) if inline and isinstance(report, Saved) else None
    number, url = read_reference(reference)
    remotes = project.repo.remotes() if project.repo else []
    with open_host(remotes, url, progress) as host:
        number = number or host.find(project.branch, ranked(remotes))
        run = _Run(host, number, done, dry_run)
        try:
            if isinstance(report, str):
                run.summary(_cut(report, host.max_comment_chars - _MARKS))
            else:
                run.report(report, subjects, project.repo)
        except HostError as error:
            if not error.read_only:
                raise
            done.errors.append(str(error))
            if isinstance(report, Saved) and host.has_annotations:
                done.annotations += annotations(report)
                done.warnings.append("Annotations show the findings instead.")
            elif isinstance(report, Saved):
                done.warnings.append("The Code Quality report of the job still shows the findings.")
    return done


class _Run:
    def __init__(self, host: Host, number: int, done: Published, dry_run: bool) -> None:
        self._host, self._number, self._done, self._dry_run = host, number, done, dry_run
        self._resolved: set[str] | None = None

    def report(self, report: Saved, subjects: Sequence[Subject] | None, repo: Repository | None) -> None:
        """The summary is written even if the threads fail, lest an earlier verdict stay on the request."""
        host, current = self._host, None
        notes: list[str] = []
        threaded: set[int] = set()
        try:
            request = host.request(self._number)
            head = request.head.commit
            if _is_of(head, report, repo):
                current = head
            elif self._is_overtaken(head, report, repo):
                self._done.warnings.append(
                    f"Nothing is posted: unlike this report, the summary is of the newest commit, {head[:7]}."
                )
                return
            elif report.commit:
                report = replace(report, caveats=(*report.caveats, f"Not of the newest commit, {head[:7]}."))
            if subjects is not None:
                notes, threaded = self._inline(request, report, subjects, repo)
        except HostError as error:
            if error.read_only or error.status == 401:
                raise
            if subjects is not None:
                self._done.errors.append(f"the inline comments are not up to date: {error}")
                notes = ["The inline comments are not up to date."]
        self.summary(render_comment(report, host.max_comment_chars - _MARKS, notes, threaded), current)

    def _is_overtaken(self, head: str, report: Saved, repo: Repository | None) -> bool:
        """A report that blocks is held back only if its commit is known to be an earlier one."""
        is_earlier = repo and report.commit and repo.relation(report.commit, head) == "ancestor"
        if not (is_earlier or report.exit_status == 0):
            return False
        return marks.is_about(summary_among(self._host, self._host.conversation(self._number)), head)

    def summary(self, text: str, head: str | None = None) -> None:
        host, where = self._host, f"{self._host.sigil}{self._number}"
        if self._dry_run:
            self._done.said += [f"Would keep this summary comment on {where}:", "", text]
            return
        state = keep_summary(host, self._number, text, self._resolved, head)
        self._done.said.append(f"The summary comment on {where} is {state}.")

    def _inline(
        self, request: ChangeRequest, report: Saved, subjects: Sequence[Subject], repo: Repository | None
    ) -> tuple[list[str], set[int]]:
        """Return what the summary is to say of the threads, and the findings that have one."""
        threads = self._threads(request)
        diff = _diff(self._host, request, repo, report, threads)
        planned = plan(report, subjects, diff, threads)
        self._resolved = set(threads.resolved_by_us)
        if self._dry_run:
            self._done.said += _intentions(planned, report)
        else:
            self._post(planned, request)
            self._change(planned)
        counts = planned.count()
        notes = [
            words.format(count(counts[key], "finding")) for key, words in _STANDINGS.items() if counts[key]
        ]
        if len(diff.files) >= _MOST_FILES and counts["outside"]:
            notes.append(f"{self._host.name} shows only the first {_MOST_FILES:,} changed files.")
        if planned.unheard:
            left = count(len(planned.unheard), "thread")
            notes.append(f"Left open, because the report lacks a reviewer that raised them: {left}.")
        if not diff.is_judged:
            notes.append(
                f"The report is not of the newest commit, {diff.head[:7]}, so it resolves no thread."
            )
        self._done.said += notes
        return notes, {n for n, standing in planned.standing.items() if standing in ("ours", "raised")}

    def _threads(self, request: ChangeRequest) -> Threads:
        host = self._host
        try:
            discussion = host.discussion(request)
        except HostError as error:
            if error.status not in (400, 403, 404):
                raise
            self._done.warnings.append(f"No thread is resolved, because their state cannot be read: {error}")
            lone = tuple(Thread(id=None, comments=(each,)) for each in host.inline_comments(request.number))
            discussion = Discussion(threads=lone, reviews=())
        ours: list[Thread] = []
        others: list[Thread] = []
        for thread in discussion.threads:
            first = thread.comments[0]
            is_ours = marks.finding_keys(first) and (first.by_token or host.is_ours(first))
            (ours if is_ours else others).append(thread)
        conversation = host.conversation(request.number)
        resolved = marks.resolved_by_us(summary_among(host, conversation))
        known = resolved.intersection(map(name_of, ours))
        return Threads(
            ours=ours,
            others=others,
            remarks=[*discussion.reviews, *conversation],
            resolved_by_us=known,
            author=request.author,
        )

    def _post(self, planned: Plan, request: ChangeRequest) -> None:
        """Read the threads again after each attempt, because only they show what has arrived."""
        host, missing = self._host, dict(planned.post)
        if not missing:
            return

        def arrived() -> bool:
            marked = {_mark(each.comments[0].body) for each in self._threads(request).ours}
            for position in [n for n, draft in missing.items() if _mark(draft.body) in marked]:
                del missing[position]
            return not missing

        try:
            host.write_once(lambda: host.post_inline(request, list(missing.values()), _REVIEW), arrived)
        except HostError as error:
            if error.read_only or error.status == 401:
                raise
            self._done.errors.append(f"not every inline comment was posted: {error}")
        if not arrived() and not self._done.errors:
            self._done.warnings.append(f"{host.name} refused the lines of {count(len(missing), 'comment')}.")
        planned.standing |= dict.fromkeys(missing, "refused")
        if posted := len(planned.post) - len(missing):
            self._done.said.append(f"Posted {count(posted, 'inline comment')}.")

    def _change(self, planned: Plan) -> None:
        """These steps only tidy up, so a failure is a warning and the summary is still posted."""
        steps: dict[str, Sequence[tuple[Thread, InlineDraft | bool]]] = {
            "reopened": [(each, False) for each in planned.reopen],
            "resolved": [(each, True) for each in planned.resolve if each.id],
            "updated": planned.update,
        }
        room, resolved = _MOST_CHANGES, self._resolved or set()
        for verb, changes in steps.items():
            made, why = 0, "the next run goes on"
            try:
                for thread, change in changes[:room]:
                    if isinstance(change, InlineDraft):
                        self._host.edit_inline(thread, change)
                    else:
                        self._host.resolve(thread, change)
                        (resolved.add if change else resolved.discard)(name_of(thread))
                    made += 1
            except HostError as error:
                why = str(error)
            room -= made
            self._done.said += [f"{capitalised(verb)} {count(made, 'thread')}."] * bool(made)
            if left := len(changes) - made:
                self._done.warnings.append(f"{count(left, 'thread')} could not be {verb}: {why.rstrip('.')}.")
        self._resolved = resolved


def _mark(body: str) -> str:
    return body.partition("-->")[0]


def _is_of(head: str, report: Saved, repo: Repository | None) -> bool:
    """Tell whether the report judges the head, or a trial merge of it into the base."""
    if not (commit := report.commit) or commit == head:
        return commit == head
    return bool(repo and commit.isalnum() and repo.resolve(commit) and repo.parents(commit)[1:] == [head])


def _diff(
    host: Host, request: ChangeRequest, repo: Repository | None, report: Saved, threads: Threads
) -> Diff:
    """Take the diff from the host, and from the clone how other commits differ from the head."""
    head, files = request.head.commit, {each.path: each for each in host.changed_files(request)}
    is_judged = _is_of(head, report, repo)
    if not repo:
        return Diff(head=head, files=files, is_judged=is_judged)
    anchors = (each.comments[0].anchor for each in reversed([*threads.others, *threads.ours]))
    named = dict.fromkeys([report.commit, *(each.commit for each in anchors)])
    commits = [each for each in named if each and each != head and each.isalnum() and repo.resolve(each)]
    since: dict[str | None, dict[str | None, FileDiff]] = {
        commit: {each.old_path: each for each in changed_lines(repo, commit, head)}
        for commit in (commits[:_MOST_COMMITS] if repo.resolve(head) else ())
    }
    return Diff(head=head, files=files, since=since, is_judged=is_judged)


def _intentions(planned: Plan, report: Saved) -> Iterator[str]:
    for position, draft in planned.post.items():
        finding, fix = report.findings[position], " with a suggestion" * (draft.replacement is not None)
        claim = " ".join(finding.claim.split())[:200]
        yield f"Would comment on {draft.path}:{draft.lines[0]}{fix}: {finding.severity}: {claim}"
    updated = [thread for thread, _ in planned.update]
    for verb, threads in (("update", updated), ("reopen", planned.reopen), ("resolve", planned.resolve)):
        for anchor in (each.comments[0].anchor for each in threads):
            yield f"Would {verb} the thread on {anchor.path}:{anchor.line_start}."


def _cut(text: str, room: int) -> str:
    if length(text) <= room:
        return text
    # The notice goes under the heading, since the cut may leave a fold or a code block open.
    heading, _, rest = text.partition("\n")
    text = f"{heading}\n\n{CUT_TO_FIT}\n{rest}"
    kept = text.encode("utf-16-le", "replace")[: 2 * room].decode("utf-16-le", "ignore")
    return kept.rpartition("\n")[0]
