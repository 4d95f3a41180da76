"""One run of `fix`: judge the working tree, try each chosen fix wave by wave, and judge what is left."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.diff import write_patch
from reviewgate.engine.intake import distinct
from reviewgate.engine.verify.text import squash
from reviewgate.git.snapshots import remembering
from reviewgate.model.member import Note, Problem, Reviews
from reviewgate.model.report import Finding, Fix, Report
from reviewgate.model.results import Progress, silent
from reviewgate.model.scales import SEVERITY_RANK
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent, AgentError
from reviewgate.runners.process import interruptible, uninterrupted
from reviewgate.store.files import locked
from reviewgate.store.fix_runs import Journal
from reviewgate.workflows.fix.agent_fix import AgentEditor, Request, beyond_task
from reviewgate.workflows.fix.edit import NotFixedError, Splice, carry, shift
from reviewgate.workflows.fix.guard import Guard
from reviewgate.workflows.fix.plan import Planner, Task
from reviewgate.workflows.fix.recovery import refuse_after_a_kill
from reviewgate.workflows.fix.select import select
from reviewgate.workflows.fix.tester import FixTester
from reviewgate.workflows.fix.workspace import File, Patch, Workspace
from reviewgate.writers.common.wording import some
from reviewgate.writers.views.summaries import fixes_sentence

_MOST_FAILURES = 3
_OVERTAKEN = "an earlier fix changed the same code; review it again"
_NO_AGENT = "it has no literal fix, and no agent is set; pass --agent, or set `agent` in the config"
_UNCHANGED = "the cited lines did not change"
_UNCONFIRMED = "the agent did not confirm the fix"
_STILL_COUNTS = "so it still counts; review it again, or dismiss it"
_UNSAFE = "Ruff's SARIF does not mark its unsafe fixes, so read the diff."


class Result(Struct, frozen=True, kw_only=True):
    """What a run did, or in a dry run would do."""

    fixes: tuple[Fix, ...] = ()
    """The outcome for each chosen finding, in the order given."""
    unproven: Mapping[Finding, str] = {}
    """Why each of these still counts, though the agent's edit was kept."""
    reverted: frozenset[Finding] = frozenset()
    """A fix of these was made, and taken back because it broke the syntax or a test."""
    changes: Mapping[Finding, str] = {}
    """What the agent says that it changed."""
    files: tuple[str, ...] = ()
    """The changed files, from the root."""
    diff: bytes = b""
    dry_run: bool = False
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Failures of the agent, each of which makes the run incomplete."""

    @property
    def summary(self) -> str:
        return fixes_sentence(self.fixes, len(self.files), dry_run=self.dry_run)


class Session:
    """Reviews that are judged before and after their fixes. `project` is set against the working tree.

    Judging the edited files would let a finding go stale merely because another's fix touched its line. So
    the code is judged as it was, less the findings that were fixed. `inputs` go into suggested commands.
    """

    def __init__(self, project: Project, reviews: Reviews, inputs: Sequence[str] = ()) -> None:
        refuse_after_a_kill(project)
        self._project = project.derive(snapshot=remembering(project.snapshot))
        self._reviews, self._inputs = reviews, inputs
        self.report = judge(self._project, reviews, inputs=inputs)
        """The report before any fix."""

    def select(self, selection: str) -> Sequence[Finding]:
        """Choose findings. An id may also be one that `check` showed, which judges HEAD."""
        head = self._project.derive(options=replace(self._project.options, against=None))
        return select(self.report, selection, earlier=lambda: judge(head, self._reviews))

    def fix(
        self,
        findings: Sequence[Finding],
        *,
        agent: Agent | None,
        tests: bool,
        dry_run: bool = False,
        files: Collection[str] = (),
        intent: str = "",
        progress: Progress = silent,
    ) -> tuple[Report, Result]:
        """Call `apply_fixes`, and return the report of what is left beside its result."""
        result = apply_fixes(
            self._project,
            self.report,
            findings,
            agent=agent,
            tests=tests,
            dry_run=dry_run,
            files=files,
            intent=intent,
            progress=progress,
        )
        return _remaining(self._project, self._reviews, result, self._inputs), result


def _remaining(project: Project, reviews: Reviews, result: Result, inputs: Sequence[str]) -> Report:
    """Judge the reviews again, with the run's outcomes and without the findings that it fixed."""
    recheck = project.config.recheck
    fixed = [
        fix
        for fix in result.fixes
        if fix.status == "applied"
        and not result.dry_run
        and fix.finding not in result.unproven
        and not (fix.by_agent and recheck and SEVERITY_RANK[fix.finding.severity] <= SEVERITY_RANK[recheck])
    ]
    reasons = {
        entry.member: "the agent's fix was applied" if fix.by_agent else "its fix was applied"
        for fix in fixed
        for entry in fix.finding.entries
    }
    sources, members = distinct(reviews)
    members = [replace(each, suppressed=reasons[each]) if each in reasons else each for each in members]
    reviews = replace(reviews, sources=tuple(sources), members=tuple(members))
    context = Reviews(problems=result.problems, notes=(result.summary,), typed_notes=result.notes)
    report = judge(project, reviews + context, inputs=inputs)
    unconfirmed = (
        f.finding.survivor for f in fixed if f.by_agent and f.finding.severity in ("critical", "high")
    )
    diff = result.diff if result.dry_run else b""
    return replace(report, fixes=result.fixes, diff=diff, unconfirmed=(*report.unconfirmed, *unconfirmed))


def apply_fixes(
    project: Project,
    report: Report,
    findings: Sequence[Finding],
    *,
    agent: Agent | None = None,
    tests: bool = True,
    dry_run: bool = False,
    files: Collection[str] = (),
    intent: str = "",
    progress: Progress = silent,
) -> Result:
    """Fix findings of `report` in the project's working tree. Nothing is staged or committed.

    `files` are the others that were reviewed. `intent` is what the change is for, which is otherwise read
    from its commits. On any exception, an interrupt too, every file is put back.
    """
    if not findings:
        return Result(dry_run=dry_run)
    journal = Journal(project.root, project.repo)
    with interruptible(), ExitStack() as stack:
        if agent or not dry_run:
            stack.enter_context(
                locked(journal.folder / "lock", lambda: progress("fix", "waiting for another run"))
            )
            journal.prune()
        run = _Run(project, report, journal, tests and not dry_run, dry_run, progress)
        stack.callback(run.guard.close)
        stack.callback(journal.finish)
        try:
            return run.fix(findings, agent, files, intent)
        except BaseException:
            with uninterrupted():
                run.workspace.roll_back()
                if run.guard.has_undone:
                    progress(
                        "fix", f"what changed while the agent ran is undone, and kept in {run.guard.aside}"
                    )
            raise


class _Run:
    def __init__(
        self,
        project: Project,
        report: Report,
        journal: Journal,
        tests: bool,
        dry_run: bool,
        progress: Progress,
    ) -> None:
        self._project, self._report, self._journal = project, report, journal
        self._dry_run, self._progress = dry_run, progress
        given = {row.entry.member.source.input for row in report.ledger} | {project.options.config or ""}
        self.workspace = Workspace(
            project.root, journal, {project.relative(project.cwd / name) for name in given}
        )
        self.guard = Guard(project, journal)
        self._tester = FixTester(project, self.workspace, tests, progress)
        self._fixes: dict[Finding, Fix] = {}
        self._unproven: dict[Finding, str] = {}
        self._reverted: set[Finding] = set()
        self._changes: dict[Finding, str] = {}
        self._problems: list[Problem] = []
        self._notes: list[Note] = []
        self._failures = 0

    def fix(
        self, findings: Sequence[Finding], agent: Agent | None, files: Collection[str], intent: str
    ) -> Result:
        planner = Planner(self._project, self._report, findings, self.workspace, self._journal)
        tasks = sorted(
            self._plan(planner, findings, agent, files), key=lambda t: (t.finding.wave, not t.splices)
        )
        editor = None
        if agent and not all(task.splices for task in tasks):
            paths = sorted({*files, *(task.file.path for task in tasks if task.file)})
            editor = AgentEditor(
                self._project, agent, self.workspace, self.guard, paths, intent or _messages(self._project)
            )
        if not self._dry_run:
            planner.remember(list(self.workspace.files))
        # Literal fixes wait until the agent needs to see them, so that one test run serves many waves.
        waiting: list[Task] = []
        for task in tasks:
            if task.splices:
                waiting.append(task)
            elif editor:
                self._literal(waiting)
                waiting = []
                self._prose(task, editor)
        self._literal(waiting)
        return self._result(findings)

    def _plan(
        self, planner: Planner, findings: Sequence[Finding], agent: Agent | None, files: Collection[str]
    ) -> Iterator[Task]:
        for finding in findings:
            try:
                task = planner.task(finding)
                if not (task.file or files):
                    raise NotFixedError("it names no file")
                if not (task.splices or agent):
                    raise NotFixedError(_NO_AGENT)
                yield task
            except NotFixedError as error:
                self._fixes[finding] = Fix(finding, "skipped", str(error))

    def _literal(self, tasks: Sequence[Task]) -> None:
        """A fix that meets another waits for the next round, since that one may yet be undone."""
        while tasks:
            edits: dict[tuple[str, tuple[Splice, ...]], list[Finding]] = {}
            taken: dict[str, list[Splice]] = {}
            later = []
            for task in tasks:
                assert task.file
                path, splices = task.file.path, carry(task.splices, task.file.history)
                if splices is None:
                    self._fixes[task.finding] = Fix(task.finding, "skipped", _OVERTAKEN)
                elif not splices:
                    self._fixes[task.finding] = Fix(task.finding, "applied", files=(path,))
                elif any(ours.clashes(other) for ours in splices for other in taken.get(path, ())):
                    later.append(task)
                else:
                    taken.setdefault(path, []).extend(splices)
                    edits.setdefault((path, splices), []).append(task.finding)
            self._settle([({path: splices}, same) for (path, splices), same in edits.items()])
            tasks = later

    def _prose(self, task: Task, editor: AgentEditor) -> None:
        finding, step = task.finding, f"agent on {task.finding.id}"
        if self._failures >= _MOST_FAILURES:
            reason = f"the agent failed {_MOST_FAILURES} times in a row, and was not asked again"
            self._fixes[finding] = Fix(finding, "skipped", reason)
            return
        request = Request(entries=task.entries, file=task.file, lines=_lines(task), hidden=self._secrets())
        self._progress(step, None)
        failures, self._failures = self._failures, 0
        try:
            patch = editor.patch(request)
        except (NotFixedError, AgentError) as error:
            self._progress(step, "no fix")
            self._fixes[finding] = Fix(finding, "deferred", str(error), by_agent=True)
            if isinstance(error, AgentError):
                self._failures = failures + 1
                self._problems.append(Problem("agent", f"{finding.id} was not fixed: {error}", finding.id))
        else:
            self._progress(step, f"edited {some(patch)}" if patch else "no edit")
            if patch:
                self._try(task, patch, editor.said, is_vouched=editor.vouches)
            else:
                self._unedited(task, editor.said, is_gone=editor.outcome == "already-fixed")
        if undone := beyond_task(editor.undone):
            fix = self._fixes[finding]
            self._fixes[finding] = replace(fix, reason="; ".join(filter(None, [fix.reason, undone])))
            kept = f"What was undone of the agent's work is kept in {self.guard.aside}."
            self._notes.append(Note("kept_work", kept))
        if lost := editor.undone.lost:
            message = f"Its change to {some(lost)} could not be undone. Restore or rebuild that yourself."
            self._problems.append(Problem("agent", message))

    def _try(self, task: Task, patch: Patch, said: str, *, is_vouched: bool) -> None:
        finding, copies, overtaken = task.finding, _copies(task), _rewritten(task)
        if reason := self._tester.fault_in_setup(patch):
            self.workspace.write()  # The tests ran, so this is no dry run.
            self._reverted.add(finding)
            self._fixes[finding] = Fix(finding, "deferred", reason, by_agent=True)
            return
        self._settle([(patch, [finding])], by_agent=True)
        if self._fixes[finding].status == "applied":
            self._changes[finding] = said or "The code is changed"
            is_changed = _rewritten(task) and (overtaken or _copies(task) < copies)
            if not (is_changed and is_vouched):
                self._unproven[finding] = why = _UNCONFIRMED if is_changed else _UNCHANGED
                self._fixes[finding] = replace(self._fixes[finding], reason=f"{why}, {_STILL_COUNTS}")

    def _unedited(self, task: Task, said: str, *, is_gone: bool) -> None:
        """It is fixed too if another's fix changed its file, and the agent finds nothing left to do."""
        finding, path = task.finding, task.file.path if task.file else None
        earlier = [fix for fix in self._fixes.values() if path in fix.files]
        if earlier and is_gone:
            other, reason = earlier[-1], f"the fix of {earlier[-1].finding.id} settled it"
            self._changes[finding] = self._changes.get(other.finding, "The fix of another finding settles it")
            if not _rewritten(task):
                self._unproven[finding] = _UNCHANGED
                reason = f"{reason}, the agent says; {_UNCHANGED}, {_STILL_COUNTS}"
            self._fixes[finding] = Fix(finding, "applied", reason, other.files, by_agent=True)
        else:
            reason = "the agent changed no file" + (f"; it said: {said}" if said else "")
            self._fixes[finding] = Fix(finding, "deferred", reason, by_agent=True)

    def _settle(self, edits: Sequence[tuple[Patch, Sequence[Finding]]], *, by_agent: bool = False) -> None:
        patches = [patch for patch, _ in edits]
        rejected = self._tester.rejects(patches)
        self.workspace.accept([patch for number, patch in enumerate(patches) if number not in rejected])
        if not self._dry_run:
            self.workspace.write()
        for number, (patch, findings) in enumerate(edits):
            self._reverted.update(findings if number in rejected else ())
            for finding in findings:
                self._fixes[finding] = (
                    Fix(finding, "deferred", rejected[number], by_agent=by_agent)
                    if number in rejected
                    else Fix(finding, "applied", files=tuple(patch), by_agent=by_agent)
                )

    def _secrets(self) -> set[str]:
        """Return the lines at which a reviewer found a credential."""
        lines: set[str] = set()
        for row in self._report.ledger:
            place = row.entry.place
            if (
                row.entry.member.secret
                and place.line_start
                and (file := self.workspace.files.get(place.path or ""))
            ):
                lines.update(file.original.lines[place.line_start - 1 : place.line_end])
        return lines

    def _result(self, findings: Sequence[Finding]) -> Result:
        changed = self.workspace.changed()
        if changed and not self._dry_run and (doubt := self._tester.doubt()):
            self._notes.append(Note("plain", doubt))
        applied = (
            fix.finding for fix in self._fixes.values() if fix.status == "applied" and not fix.by_agent
        )
        if any(
            entry.member.source.tool.lower() == "ruff" for finding in applied for entry in finding.entries
        ):
            self._notes.append(Note("plain", _UNSAFE))
        return Result(
            fixes=tuple(self._fixes[finding] for finding in findings),
            unproven=self._unproven,
            reverted=frozenset(self._reverted),
            changes=self._changes,
            files=tuple(changed),
            diff=b"".join(write_patch(changed)),
            dry_run=self._dry_run,
            notes=tuple(dict.fromkeys(self._notes)),
            problems=tuple(self._problems),
        )


def _messages(project: Project) -> str:
    """Return what the commits since the base say, or with no base the last one."""
    base = project.options.base or project.config.base
    commits = ("-20", "--end-of-options", f"{base}..HEAD") if base else ("-1", "HEAD")
    query = ("log", "--no-show-signature", "--no-merges", "--format=%B", *commits, "--")
    return project.repo.run(*query, check=False) if project.repo else ""


def _code(task: Task) -> str:
    """Return the code that a finding in words cites, without whitespace."""
    if not (task.file and task.span):
        return ""
    code = squash(task.file.original.content[slice(*task.span)])
    quote = squash(task.entries[0].member.quote or "")
    return quote if quote and quote in code else code


def _copies(task: Task) -> int:
    """Count how often that code stands in its file now. Code that only moved is not fixed."""
    return squash(task.file.text.content).count(_code(task)) if task.file else 0


def _span(file: File, start: int, end: int) -> tuple[int, int]:
    """Return where these characters are after the fixes so far."""
    for made in file.history:
        touching = [each for each in made if each.start < end and start < each.end]
        start, end = min([start, *(e.start for e in touching)]), max([end, *(e.end for e in touching)])
        start, end = shift(start, made), shift(end, (e for e in made if e.start < end))
    return start, end


def _rewritten(task: Task) -> bool:
    file, span = task.file, task.span
    return bool(file and span and _code(task) not in squash(file.text.content[slice(*_span(file, *span))]))


def _lines(task: Task) -> range:
    """Return a finding's lines after the fixes so far."""
    if not (task.file and task.span):
        return range(0)
    (start, end), text = _span(task.file, *task.span), task.file.text
    return range(text.line_at(start), text.line_at(max(start, end - 1)) + 1)
