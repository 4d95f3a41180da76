"""Judge, write the plan, and remove the drops that it absorbed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.files import read_limited
from reviewgate.decoding.text import decode_text
from reviewgate.engine.supersede import retried_runs
from reviewgate.git.diff import uncommitted_files
from reviewgate.git.lineage import Tie
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.evidence import Repeated
from reviewgate.model.member import Json, Retention, Reviews, Source
from reviewgate.model.report import LedgerRow, Report
from reviewgate.model.results import Merged, Progress, silent
from reviewgate.project.inputs import (
    Found,
    Input,
    Saved,
    branch_inputs,
    configured_inputs,
    named_inputs,
    out_folder,
    own_folder,
    saved_reviews,
)
from reviewgate.project.judge import judge, review_ages
from reviewgate.project.load import as_problem, read_one
from reviewgate.project.project import Project
from reviewgate.store.drops import DROPS, create_file, is_review, remove_unchanged
from reviewgate.store.plans import is_plan, next_sequence, plan_names, plan_sequence
from reviewgate.workflows.capture import prepare_folder
from reviewgate.writers.stored import render_plan


def pruned(project: Project, reviews: Reviews, report: Report, lasting: Collection[Source]) -> Report:
    """Remove the members that a later review repeats, and the earlier runs that this empties.

    `lasting` has the runs that later plans carry. Whatever is left out, the rest must be judged the same.
    """
    # A run that the plan does not carry cannot stand in for another.
    not_carried = {source.slug for source in report.sources if source not in lasting and not source.failures}
    settled = {s for s in report.sources if s.captured_at and not s.failures and s.slug not in not_carried}
    rows = [
        row
        for row in report.ledger
        if not (isinstance(row.evidence, Repeated) and row.entry.member.source in settled)
    ]
    needed = {row.entry.member.source for row in rows} | _latest(settled)
    fewer = tuple(source for source in report.sources if source in needed or source not in settled)
    for sources in dict.fromkeys((fewer, report.sources)):  # An empty run may be what supersedes a member.
        if (len(sources), len(rows)) == (len(report.sources), len(report.ledger)):
            break
        rest = replace(reviews, sources=sources, members=tuple(row.entry.member for row in rows))
        if _result(again := judge(project, rest), list(again.ledger)) == _result(report, rows):
            return replace(report, sources=sources, ledger=tuple(rows))
    return report


def _latest(sources: Collection[Source]) -> set[Source]:
    """Return the last run of each kind, which holds the reviewer's score and shows that it has reported."""

    def kind(source: Source) -> tuple[object, ...]:
        scope = (source.score is None, source.no_agent)
        return (source.slug, source.target, source.format, source.tool, *scope)

    last = {kind(each): each.captured_at for each in sorted(sources, key=lambda s: s.captured_at or "")}
    return {each for each in sources if each.captured_at == last[kind(each)]}


def _result(report: Report, rows: list[LedgerRow]) -> object:
    fates = {row.entry.member: (row.disposition, row.entry.severity) for row in rows}
    return (report.verdict, report.exit_status, report.scores, report.problems, fates)


class _Read(Struct, frozen=True):
    input: Input
    reviews: Reviews
    drop: Path | None
    """Set for a drop in one of the branch's folders."""
    shared: bool = False
    """It came with another branch's commits. That branch needs it too, so it is never removed."""
    redone: frozenset[Source] = frozenset()
    """The failed runs whose work a later review has done."""

    @property
    def whole(self) -> bool:
        reviews = self.reviews
        failed = any(source.failures and source not in self.redone for source in reviews.sources)
        return not (reviews.problems or failed or any(member.malformed for member in reviews.members))


def merge(
    project: Project,
    inputs: Sequence[str] = (),
    *,
    accept: Callable[[list[str]], bool] = lambda _: False,
    arbitrate: bool = False,
    agent: str | None = None,
    progress: Progress = silent,
) -> Merged:
    """Write the branch's next plan. `accept` is asked about drops from other lines of history."""
    folder = own_folder(project, "merge")
    with project.lock("merge", lambda: progress("lock", "waiting for another merge to finish")):
        # A plan passes up the stack, where the findings that this branch leaves out of such a review count.
        saved = [each for each in saved_reviews(project) if each.tie != "above"]
        found = _gather(project, inputs, saved)
        ties = {each.input.path.resolve(): each.tie for each in saved if each.input.path}
        reads = _with_redone([_read(project, each, ties) for each in found.inputs])
        _check_plans(reads)
        start = Reviews(problems=tuple(found.problems), notes=tuple(found.notes))
        reviews = Reviews.join([start, *(read.reviews for read in reads)])
        if (diverged := _diverged(project, reads)) and not accept(diverged):
            remedy = "After a rebase or an amend, merge with --allow-diverged. Delete a drop of other work."
            if project.repo and project.repo.is_shallow:
                remedy = "It is shallow: run `git fetch --unshallow`, or in CI set `fetch-depth: 0`."
            raise ReviewgateError(" ".join(diverged), remedy=remedy)
        if arbitrate:
            from reviewgate.workflows.arbitrate import with_rulings

            reviews = with_rulings(project, reviews, agent, progress)
        # The suggested commands name no inputs, because the plan has replaced those by the time they are run.
        report = judge(project, reviews)
        absorbed = [read for read in reads if read.drop and read.whole and not read.shared]
        facts = _facts(project, report, reads)
        # --decisions-from keeps rulings out of this verdict, which is no reason to lose them.
        whole = replace(report, rulings=tuple(dict.fromkeys(reviews.rulings)))
        lasting = {source for source, own in facts.items() if own["carried"] == "always"}
        plan = _write(
            project, folder, whole, pruned(project, reviews, whole, lasting), facts, absorbed, saved
        )
        left = [f"{read.input.name} is incomplete" for read in reads if read.drop and not read.whole]
        removed = []
        for read in absorbed:
            if why := remove_unchanged(read.drop or plan, read.input.content or b""):
                left.append(f"{read.input.name} {why}")
            else:
                removed.append(read.input.name)
    not_carried = sorted({s.input for s in report.sources if facts[s]["carried"] == "until_merge"})
    return Merged(
        report=report, plan=plan, removed=tuple(removed), left=tuple(left), not_carried=tuple(not_carried)
    )


def _gather(project: Project, words: Sequence[str], saved: Sequence[Saved]) -> Found:
    found = named_inputs(words, project.cwd, out_folder(project)) if words else configured_inputs(project)
    own = branch_inputs(project, [each.name for each in found.inputs], merging=True, saved=saved)
    if words:
        own.inputs = [each for each in own.inputs if is_plan(each.name)]
    named = {each.path.resolve() for each in own.inputs if each.path}
    inputs = [each for each in found.inputs if not (each.path and each.path.resolve() in named)] + own.inputs
    if not (inputs or found.problems):
        raise ReviewgateError(
            " ".join([f"there is nothing to merge in {DROPS}/{project.branch}/.", *own.notes]),
            remedy="Save a review there with `reviewgate capture`, or name the reviewers' files.",
        )
    return Found(inputs, found.problems, found.notes + own.notes)


def _read(project: Project, source: Input, ties: Mapping[Path, Tie | None]) -> _Read:
    """Read one input. A drop's bytes are kept, so that it is deleted only if it has not changed since."""
    path, config = source.path, project.config
    if not (path and path.resolve() in ties and is_review(path.name)) or is_plan(path):
        return _Read(source, read_one(source, config, project), None)
    try:
        source = replace(source, content=read_limited(path, config.limits))
    except ReviewgateError as error:
        return _Read(source, Reviews(problems=(as_problem(error, source),)), path)
    reviews = read_one(source, config)
    drop = path if reviews.sources or reviews.problems else None  # A plan holds no registry and no notes.
    return _Read(source, reviews, drop, shared=ties[path.resolve()] == "brought")


def _with_redone(reads: Sequence[_Read]) -> list[_Read]:
    """Mark the failed runs that a later one replaces. Only a run that goes into the plan can replace one."""
    lasting = Reviews.join([read.reviews for read in reads if read.whole or read.input.is_latest_plan])
    failed = [source for read in reads for source in read.reviews.sources if source.failures]
    redone = frozenset(retried_runs([*lasting.sources, *failed], lasting.members))
    return [replace(read, redone=redone) for read in reads]


def _check_plans(reads: Sequence[_Read]) -> None:
    """Refuse a plan that cannot be read, because a new plan would replace it and lose its findings."""
    for read in reads:
        path = read.input.path
        if (
            read.input.is_latest_plan
            and read.reviews.problems
            and (not path or plan_sequence(path) is not None)
        ):
            raise ReviewgateError(
                read.reviews.problems[0].message,
                remedy="Or leave this plan and its findings behind with --fresh.",
                where=read.input.name,
            )


def _diverged(project: Project, reads: Sequence[_Read]) -> list[str]:
    """Describe the new drops that are not from this line of history.

    A plan's were accepted when it was written. A shared drop stays on disk, and would come up at every merge.
    """
    drops = [
        (read.input.name, source)
        for read in reads
        for source in sorted(read.reviews.sources, key=lambda each: each.commit or "")
        if not (read.input.is_latest_plan or read.shared) and (read.drop or _is_drop(source))
    ]
    ages = review_ages(project, (source for _, source in drops))
    warnings = (age.warning(name) for name, source in drops if (age := ages.get(source.commit or "")))
    return list(dict.fromkeys(filter(None, warnings)))


def _is_drop(source: Source) -> bool:
    return source.is_drop or source.captured_at is not None or source.carried == "always"


def _facts(project: Project, report: Report, reads: Sequence[_Read]) -> dict[Source, Json]:
    """Work out how long each source is carried forward, and which code it saw if it names no commit."""
    dirty = uncommitted_files(project.repo) if project.repo else {}
    unsure = {row.entry.member.source for row in report.ledger if dirty.get(row.entry.place.path or "")}
    facts: dict[Source, Json] = {}
    for read in reads:
        for source in read.reviews.sources:
            retention: Retention = "no" if read.drop else "until_merge"
            if read.input.is_latest_plan or (read.whole and (read.drop or _is_drop(source))):
                retention = "always"
            facts[source] = {"carried": retention}
            pinned = source.merged_from_head
            if not (
                source.commit or source.is_drop or pinned or source in unsure or read.input.is_latest_plan
            ):
                facts[source]["merged_from_head"] = None if project.options.against else report.commit
    # A run that repeats another is left out of the report, so the one that stays has to last as long.
    lasting = {_series(s) for s in facts.keys() - set(report.sources) if facts[s]["carried"] == "always"}
    for source in report.sources:
        if _series(source) in lasting:
            facts[source]["carried"] = "always"
    return facts


def _series(source: Source) -> tuple[object, ...]:
    return (source.slug, source.format, source.commit, source.captured_at, source.target, source.failures)


def _write(
    project: Project,
    folder: Path,
    report: Report,
    record: Report,
    facts: dict[Source, Json],
    absorbed: Sequence[_Read],
    saved: Sequence[Saved],
) -> Path:
    now = datetime.now(UTC)
    plans = [each for each in saved if is_plan(each.input.name)]
    head: Json = {
        "sequence": next_sequence(each.input.sequence for each in plans),
        "merged_at": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        "merged_from_head": report.commit,
        "branch": project.branch,
    }
    if others := sorted({each.label for each in plans if each.stamp.branch != project.branch}):
        head["replaces"] = others
    # A scanner's own file holds the credentials that it found. The record has all the rest of it.
    texts = {
        read.input.name: decode_text(read.input.content or b"", read.input.name)
        for read in absorbed
        if not any(member.secret and not member.prose for member in read.reviews.members)
        or all(map(_is_drop, read.reviews.sources))
    }
    content = render_plan(report, head, facts, texts, record).encode()

    def read_back(draft: Path) -> None:
        back = read_one(Input(name="the new plan", path=draft), project.config)
        counts = (len(back.sources), len(back.members)) == (len(record.sources), len(record.ledger))
        if not counts or draft.read_bytes() != content or set(back.problems) != set(report.unread):
            cause = next((each.message for each in back.problems if each not in report.unread), "")
            raise ReviewgateError(f"the plan does not read back whole, so nothing was changed. {cause}")

    prepare_folder(project, folder)
    return create_file(folder, plan_names(report.commit, now), content, read_back)
