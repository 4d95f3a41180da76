"""Record a person's decision on a finding, a conflict or an overlap, or take one back."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

from msgspec.structs import replace

from reviewgate.engine.decisions import Reports
from reviewgate.engine.identify import digest
from reviewgate.engine.verify import as_meant, verify
from reviewgate.git.diff import INDEX, WORKTREE, commit_uncommitted, uncommitted_files
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.decision import Decision, FindingRef, undone
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.report import Entry, Finding, Pair, Report
from reviewgate.model.results import Recorded
from reviewgate.model.snapshot import OWN_FOLDERS
from reviewgate.project.inputs import branch_inputs
from reviewgate.project.judge import judge
from reviewgate.project.load import read_all
from reviewgate.project.project import Project
from reviewgate.store.decisions import add_decisions, check_date
from reviewgate.workflows.check import check
from reviewgate.workflows.lookup import find_row, hint, members_of

_LISTED = "`reviewgate list --decisions` lists the decisions."


def report_for(project: Project, inputs: Sequence[str], name: str | None = None) -> Report:
    """Judge the inputs in order to decide on the finding or pair with the id `name`."""
    report = check(project, inputs)
    if name and not inputs and project.config.inputs and not _knows(report, name):
        # The hook leaves out the config's inputs, and an id that one of them also uses changes beside it.
        own = judge(project, read_all(branch_inputs(project), project.config))
        return own if _knows(own, name) else report
    return report


def _knows(report: Report, name: str) -> bool:
    ids = {row.entry.id for row in report.ledger} | {p.id for p in (*report.conflicts, *report.overlaps)}
    return name in ids or ids.issuperset(_parts(name))


def _parts(names: str) -> list[str]:
    return [part.strip() for part in names.split(",") if part.strip()] or [names]


def _is_one_id(report: Report, names: str) -> bool:
    return any(names in (row.entry.id, row.entry.member.own_id) for row in report.ledger)


def split_ids(report: Report, names: str) -> list[str]:
    """Return one id for each finding in a list with commas. One bad id refuses them all."""
    found: dict[Entry, str] = {}
    for name in [names] if _is_one_id(report, names) else _parts(names):
        found.setdefault(_members(report, name)[0], name)
    return list(found.values())


def dismiss(project: Project, report: Report, name: str, reason: str, until: str | None = None) -> Recorded:
    """Take a finding out of the count, for good or until a day."""
    if until is not None:
        until = check_date(until, "--until")
        if until <= datetime.now(UTC).date().isoformat():
            raise ReviewgateError(
                f"{until} is not in the future", remedy="Give a later day.", where="--until"
            )
    return _record(project, "dismiss", reason, _refs(report, name), until=until)


def fixed(project: Project, report: Report, name: str, reason: str) -> Recorded:
    """Record that a finding was fixed. It holds until a later review repeats it, or the fix is taken back."""
    reports, entries = Reports([row.entry for row in report.ledger]), _members(report, name)
    code = open_snapshot(project.repo, project.root, project.options.against or WORKTREE)
    members, seen, refs = [entry.member for entry in entries], _uncommitted_fix(project, entries), []
    for entry, place in zip(entries, as_meant(members, verify(members, code), code), strict=True):
        edited = place.status == "stale" and not place.never_there
        ref = replace(entry, place=place).mark(seen) if seen and not edited else entry.mark(report.commit)
        refs.append(
            replace(ref, report=reports.of(entry), reviewed_at=entry.member.source.captured_at, edited=edited)
        )
    return _record(project, "fixed", reason, refs)


def _uncommitted_fix(project: Project, entries: Sequence[Entry]) -> str | None:
    """Return a commit of the uncommitted work, if it edits the finding's file or HEAD was reviewed."""
    repo, against = project.repo, project.options.against or WORKTREE
    if not (repo and against in (INDEX, WORKTREE)):
        return None
    edited = {path for path, known in uncommitted_files(repo).items() if known}
    edited = {path for path in edited if not path.startswith(OWN_FOLDERS)}
    head = project.snapshot.commit or ""
    holds_fix = any(e.place.path in edited or head.startswith(e.member.commit or "-") for e in entries)
    return commit_uncommitted(repo, staged=against == INDEX) if edited and holds_fix else None


def mitigate(project: Project, report: Report, name: str, reason: str) -> Recorded:
    return _record(project, "mitigate", reason, _refs(report, name))


def resolve(project: Project, report: Report, name: str, keep: str, reason: str) -> Recorded:
    """Settle a pair. `keep` is `both`, `neither`, or the id of any member of a side's finding."""
    pair = find_pair(report, name)
    ours, theirs = _finding_of(report, pair.a), _finding_of(report, pair.b)
    sides = [
        side.mark(report.commit).as_side((finding or side).severity)
        for side, finding in ((pair.a, ours), (pair.b, theirs))
    ]
    names: dict[str, str] = {"both": "both", "neither": "neither"}
    if pair.a.member.own_id != pair.b.member.own_id:
        names |= {pair.a.member.own_id or pair.a.id: "first", pair.b.member.own_id or pair.b.id: "second"}
    if ours is not theirs:
        names |= dict.fromkeys(ours.merged_from if ours else (), "first")
        names |= dict.fromkeys(theirs.merged_from if theirs else (), "second")
    names |= {pair.a.id: "first", pair.b.id: "second"}
    if not (kept := names.get(keep) or names.get(keep.lower())):
        remedy = f"Keep {pair.a.id}, {pair.b.id}, both or neither."
        raise ReviewgateError(f"`{keep}` is no side of {pair.id}", remedy=remedy, where="--keep")
    rejected = {"first": sides[1:], "second": sides[:1], "neither": sides}.get(kept, [])
    serious = {side.fix_only for side in rejected}
    fix_only = (ours is not None and ours is theirs) or serious == {True}
    if fix_only or True not in serious:  # One flag covers both sides, as in format version 1.
        sides = [replace(side, fix_only=False) for side in sides]
    return _record(project, "resolve", reason, sides, keep=kept, fix_only=fix_only)


def merged_claims(decision: Decision) -> list[FindingRef]:
    """Return one member for each wording, if prose was merged by its words, which can be a mistake."""
    wordings = list({ref.claim: ref for ref in decision.members}.values())
    in_doubt = len(wordings) > 1 and not decision.is_on_pair and not all(ref.tool for ref in wordings)
    return wordings if in_doubt else []


def undoable(project: Project, inputs: Sequence[str], names: str) -> list[Decision]:
    """Return the decisions that a list of ids with commas means. One bad id refuses them all."""
    report = cache(lambda: report_for(project, inputs, names))
    parts = _parts(names)
    if len(parts) > 1 and not all(map(_is_decision_id, parts)) and _is_one_id(report(), names):
        parts = [names]
    return list(dict.fromkeys(each for name in parts for each in _decisions_on(project, report, name)))


def _is_decision_id(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)D-[0-9a-f]{8}", name))


def _is_digest_id(name: str) -> bool:
    """Such an id means one finding for good, whereas a reviewer's own may be used again."""
    return bool(re.fullmatch(r".+-[0-9a-f]{8}", name))


def _decisions_on(project: Project, judged: Callable[[], Report], name: str) -> list[Decision]:
    """Return the decision with this id, which takes no review, or else those on this finding or pair."""
    recorded = project.decisions
    if named := next((each for each in recorded if each.id.lower() == name.lower()), None):
        if named.undoes:
            raise ReviewgateError(f"{named.id} is itself an undo", remedy="Record the decision again.")
        if earlier := undone(recorded).get(named.id):
            raise ReviewgateError(f"{named.id} is already undone, by {earlier.who}", remedy=_LISTED)
        return [named]
    if _is_decision_id(name):
        raise ReviewgateError(f"there is no decision `{name}`", remedy=_LISTED)
    # It would take a run to judge a linter's finding again, and a finding's id changes with its file's name.
    standing_now = (e for e in recorded if e.action != "undo" and e.id not in undone(recorded))
    by_id = [e for e in standing_now if _is_digest_id(name) and any(r.id == name for r in e.members)]
    if by_id and not any(each.is_on_pair for each in by_id):
        return by_id
    report = judged()
    standing = [each for each in report.decisions if not each.undo]
    if pair := next((p for p in (*report.conflicts, *report.overlaps) if p.id.lower() == name.lower()), None):
        sides = [members_of(report, side) for side in (pair.a, pair.b)]
        found = [s.decision for s in standing if s.decision.is_on_pair and all(map(s.concerns, sides))]
    elif re.fullmatch(r"[CO]-[0-9a-f]{8}", name) and not _knows(report, name):
        remedy = f"A pair's id changes with its code, so give the decision's own id. {_LISTED}"
        raise ReviewgateError(f"there is no conflict or overlap `{name}`", remedy=remedy)
    else:
        members = members_of(report, find_row(report, name).entry)
        found = [each.decision for each in standing if each.concerns(members)]
        # A settled pair is also about another finding, so it stays while this one has a decision of its own.
        found = [each for each in found if not each.is_on_pair] or found
    if not found:
        remedy = f"{_LISTED} A resolution that was written in a plan is cleared there."
        raise ReviewgateError(f"there is no decision on {name}", remedy=remedy)
    return found


def undo(project: Project, decision: Decision, reason: str | None = None) -> Recorded:
    """Take a decision back by adding an entry, as a merge could bring a deleted one back."""
    return _record(project, "undo", "Taken back" if reason is None else reason, [], undoes=decision.id)


def find_pair(report: Report, name: str) -> Pair:
    pairs = (*report.conflicts, *report.overlaps)
    if found := next((pair for pair in pairs if pair.id.lower() == name.lower()), None):
        return found
    remedy = hint(name, (pair.id for pair in pairs))
    raise ReviewgateError(f"there is no conflict or overlap `{name}`", remedy=remedy)


def open_pairs(report: Report) -> list[Pair]:
    return [pair for pair in (*report.conflicts, *report.overlaps) if pair.open]


def _finding_of(report: Report, entry: Entry) -> Finding | None:
    return next((finding for finding in report.findings if entry in finding.entries), None)


def _refs(report: Report, name: str) -> list[FindingRef]:
    return [entry.mark(report.commit) for entry in _members(report, name)]


def _members(report: Report, name: str) -> Sequence[Entry]:
    """Return the members of the finding with this id or fingerprint, if it can still be decided on."""
    row = find_row(report, name)
    if row.disposition in ("malformed", "dismissed"):
        remedy = "Mend the input." if row.disposition == "malformed" else "`reviewgate undo` takes that back."
        raise ReviewgateError(f"{name} is {row.disposition}: {row.reason}", remedy=remedy)
    finding = _finding_of(report, row.entry)
    return finding.entries if finding else (row.entry,)


def _is_placeholder(reason: str) -> bool:
    """Whether it is the word that suggested commands and the help leave for a person to replace."""
    return reason.strip().strip("\"'<>.?").upper() in ("WHY", "TEXT")


def _record(
    project: Project,
    action: Literal["dismiss", "fixed", "mitigate", "resolve", "undo"],
    reason: str,
    refs: list[FindingRef],
    **details: Any,
) -> Recorded:
    if not reason.strip() or _is_placeholder(reason):
        cause = f"`{reason.strip()}` is a placeholder" if reason.strip() else "the reason is empty"
        remedy = "Say why in your own words, for whoever reads it next."
        raise ReviewgateError(cause, remedy=remedy, where="--reason")
    who = project.repo.identity() if project.repo else _login()
    when = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    name = digest(
        " ".join([action, who, when, details.get("undoes", ""), *(ref.fingerprint for ref in refs)]), 4
    )
    reason = reason.strip().encode("utf-8", "replace").decode()
    decision = Decision(
        id=f"D-{name}", action=action, who=who, when=when, reason=reason, members=tuple(refs), **details
    )
    with project.lock("decisions"):
        warnings = project.restore_settings()
        path = add_decisions(project.root, decision)
    return Recorded(decision, project.relative(path), [*project.warnings, *warnings])


def _login() -> str:
    import getpass

    return getpass.getuser()
