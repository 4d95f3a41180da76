"""Draw the result of `pr` in the layout that the `age` adapter reads back."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reviewgate.model.evidence import Answered, NoClaim
from reviewgate.model.report import Entry
from reviewgate.model.results import FailedCheck, GradedClaim, Halt, PullResult, ReplyTarget
from reviewgate.model.scales import Severity
from reviewgate.writers.common import wording
from reviewgate.writers.common.blocks import bullets, folded
from reviewgate.writers.common.escape import code, markdown, markdown_block, one_line, prose
from reviewgate.writers.common.wording import count, some

_FOLD_FROM = 10
_SPAN = "\ue000"
"""This character holds the place of a code span while the text around it is escaped."""
_INVESTIGATE, _REJECTED, _FIXED = "Needs-investigation", "Reviewer-rejected", "Fixed"
_SECTIONS = ("Blocker", "High", "Medium", "Low", _INVESTIGATE, _REJECTED, _FIXED)
_ESTIMATED = (
    "each place was checked, the claim itself was not. Severity and cost are estimated from the harm and the "
    "files that a claim names, and nothing is rejected."
)
_SET_ASIDE = {
    "suppressed": "marked as addressed, praise or outside the change",
    "dismissed": "dismissed",
    "pre_existing": "not new",
    "below_threshold": "of too little confidence",
    "stale": "stale",
}


def halted_page(number: int | None, halt: Halt) -> str:
    """Draw the page of a pull request that could not be read."""
    head = f"status: halt: {halt.reason}\nnext: done"
    parts = [head, f"# Pull request {number or ''}".strip(), _text(halt.hint, 1000), "## Confidence"]
    return "\n\n".join([*parts, "don't know — nothing was judged."]) + "\n"


def render_page(found: PullResult, *, full: bool) -> str:
    return "\n\n".join(_Page(found, full).blocks()) + "\n"


def severity_word(severity: Severity) -> str:
    """Return the word that the page and the grading prompt use."""
    return "blocker" if severity == "critical" else severity


def rejection(item: GradedClaim) -> str:
    """Return the reply to a rejected claim, as Markdown."""
    return prose(item.grade.reply, 600)


def _section_of(item: GradedClaim) -> str:
    if item.fixed:
        return _FIXED
    if item.grade.standing == "needs-investigation":
        return _INVESTIGATE
    return _REJECTED if item.grade.rejected else severity_word(item.severity).capitalize()


def tally(items: Sequence[GradedClaim]) -> str:
    """Count the claims by section, as in `2 blocker, 1 high, 3 needs-investigation`."""
    sizes = Counter(map(_section_of, items))
    return (
        ", ".join(f"{sizes[name]:,} {name.lower()}" for name in _SECTIONS if sizes[name])
        or "no claim is listed"
    )


class _Page:
    def __init__(self, found: PullResult, full: bool) -> None:
        self._found, self._full = found, full
        self._items, self._report = found.items, found.report

    def blocks(self) -> Iterator[str]:
        found, pull = self._found, self._found.judged
        status = f"halt: {found.halt.reason}" if found.halt else "ok"
        yield f"status: {status}\nnext: {'fix' if any(map(_is_worth_fixing, self._items)) else 'done'}"
        yield f"# Pull request {pull.number}: {_text(pull.title or 'untitled', 200)}"
        if found.halt:
            yield f"**Halted.** {_text(found.halt.hint, 1000)}"
        yield from (f"**Caution.** {_text(doubt, 1000)}" for doubt in self._report.doubts)
        yield f"## Orientation\n\n{self._orientation()}"
        yield f"## PR status\n\n{bullets(self._status())}"
        if found.actions:
            yield f"## Actions\n\n{bullets(_text(action) for action in found.actions)}"
        if problems := [
            each for each in self._report.problems if not found.halt or each.input != found.halt.reason
        ]:
            yield "## Problems"
            yield bullets(f"{code(each.input)}: {_text(each.message, 1000)}" for each in problems)
        for name in _SECTIONS:
            if items := [item for item in self._items if _section_of(item) == name]:
                yield f"## {name}"
                yield self._section(name, items)
        if conflicts := [pair for pair in self._report.conflicts if pair.open]:
            lines = (
                f"{code(p.region)}: {code(p.a.id)} against {code(p.b.id)}. {_text(p.summary or '')}"
                for p in conflicts
            )
            yield f"## Conflicting advice\n\n{bullets(lines)}"
        yield f"## Confidence\n\n{self._confidence()}"
        if self._report.notes:
            yield folded("What ran, and what was skipped", [bullets(map(_text, self._report.notes))])

    def _orientation(self) -> str:
        found, report = self._found, self._report
        pull, claims = found.judged, sum(len(item.entries) for item in self._items)
        where = f"{code(pull.head.name or 'its branch')} at {code(pull.head.commit[:7])}"
        change = (
            f"{_link('The change', pull.url)} by {_text(pull.author)} brings {where} into "
            f"{code(pull.base.name or 'its base')}, and touches {count(found.changed_files, 'file')}."
        )
        merged = f"{count(claims, 'claim')} make " if claims > len(self._items) else ""
        listed = (
            f"{merged}{count(len(self._items), 'finding')}: {tally(self._items)}"
            if claims
            else "No claim is listed"
        )
        verdict = f"The verdict is **{report.verdict}**, {wording.outcome(report)}. {_text(report.why, 1500)}"
        return "\n\n".join([f"{change} {verdict}", bullets([listed, *self._overview()])])

    def _overview(self) -> Iterator[str]:
        authors = Counter(entry.member.source.slug for item in self._items for entry in item.entries)
        files = Counter(path for item in self._items if (path := item.entries[0].place.path))
        if authors:
            yield f"From: {', '.join(f'{_text(name)} ({n})' for name, n in authors.most_common(12))}"
        if len(files) > 1 and (crowded := [(path, n) for path, n in files.most_common(4) if n > 1]):
            yield f"Most in: {', '.join(f'{code(path)} ({n})' for path, n in crowded)}"
        if not self._found.agent and any(item.origins for item in self._items):
            yield "Graded with no agent, so the grades are estimates. `--agent` has a model check each claim"

    def _status(self) -> Iterator[str]:
        found, pull, comments = self._found, self._found.latest, self._found.comments
        states = {
            state: [
                _link(_text(check.name, 100), check.url) for check in found.checks if check.state == state
            ]
            for state in ("failing", "pending", "passing")
        }
        build = next((state for state, names in states.items() if names), "no checks")
        parts = [
            f"{state}: {', '.join(states[state][:10])}" for state in ("failing", "pending") if states[state]
        ]
        parts += [f"{len(states['passing'])} passed"] * bool(states["passing"])
        before = ", before the push" * (pull.head.commit != found.judged.head.commit)
        detail = f" ({'; '.join(parts).removeprefix(f'{build}: ')})" if parts else ""
        yield f"Build: **{build}**{before}{detail}"
        merge = "conflicting" if pull.conflicting else "mergeable" if pull.mergeable else "unknown"
        state = pull.obstacle if pull.mergeable else None
        if not pull.is_open:
            merge = pull.state
        yield f"Merge: **{merge}**{f' ({_text(state)})' if state else ''}{', draft' * bool(pull.draft)}"
        if comments.blocking:
            yield f"Reviews: changes requested by {_text(some(comments.blocking))}, which raises no grade"
        elif found.decision:
            yield f"Reviews: {_text(found.decision.lower().replace('_', ' '))}"
        skipped = comments.skipped_threads
        left = f"; {skipped.total():,} skipped ({_counts(skipped)})" if skipped else ""
        yield f"Threads: {comments.threads - skipped.total():,} open{left}"
        if comments.skipped_bodies:
            yield f"Claims in review bodies and the conversation, skipped: {_counts(comments.skipped_bodies)}"
        listed = {entry for item in self._items for entry in item.entries}
        rows = (row for row in self._report.ledger if row.entry not in listed)
        kinds = (
            "praise, questions or notes in threads and the conversation"
            if isinstance(row.evidence, NoClaim)
            else _SET_ASIDE.get(row.disposition, row.disposition)
            for row in rows
            if not isinstance(row.evidence, Answered)
        )
        if aside := Counter(kinds):
            yield f"Set aside: {_counts(aside)}. `--format json` lists them"

    def _section(self, name: str, items: Sequence[GradedClaim]) -> str:
        if name == "Low" and len(items) >= _FOLD_FROM and not self._full:
            title = f"{len(items):,} low findings, folded. --full shows them whole."
            return folded(title, [bullets(self._headline(item, 100) for item in items)])
        if name == _FIXED:  # Without a grade, so that it does not read back as a finding.
            return bullets(
                f"{_tags(item)} {_subject(item, 160).rstrip('.')}. {_text(item.outcome or '')}"
                for item in items
            )
        return "\n\n".join(map(self._entry, items))

    def _entry(self, item: GradedClaim) -> str:
        details = bullets(self._details(item))
        return bullets(["\n".join(filter(None, [self._headline(item, 240), details]))])

    def _headline(self, item: GradedClaim, limit: int) -> str:
        grade = f"{item.grade.dimension}:{severity_word(item.severity)}"
        return f"**{_tags(item)} [{grade}]** {_subject(item, limit)}"

    def _details(self, item: GradedClaim) -> Iterator[str]:
        grade, check = item.grade, item.check or FailedCheck("")
        if rest := _split(item.entries[0].member.claim, 240)[1]:
            yield _text(rest, 4000) if self._full else _text(_gist(rest, 500), 500)
        for entry in item.entries[1:]:
            if entry.member.claim != item.entries[0].member.claim:
                opening = _split(entry.member.claim, 200)[0]
                yield f"{_text(entry.member.source.slug)} puts it: {_text(opening, 200)}"
        yield from map(_text, check.diagnostics)
        if check.log:
            yield f"the {_link('log', check.url)} ends:\n{markdown_block(check.log, 'text')}"
        elif check.log_expired:
            yield "its log has expired"
        if grade.reason:
            yield f"{'agent' if grade.by_agent else 'why'}: {_text(grade.reason, 800)}"
        facts = [f"raised by {'; '.join(authors)}"] if (authors := list(self._raised_by(item))) else []
        if grade.location and not grade.rejected:
            costs = [f"fix-cost-now: {grade.cost_now}", f"fix-cost-later: {grade.cost_later}"]
            facts = [f"location: {grade.location}", *costs, *facts]
        if facts:
            yield " · ".join(facts)
        if grade.rejected:
            too_large = "right, but too large for this pull request, so it still counts"
            yield f"rejected as {'wrong' if grade.standing == 'wrong' else too_large}"
            yield f"draft reply: {rejection(item)}"
        elif advice := _advice(item, 60 if self._full else 12):
            yield f"recommendation: {advice}"
        if item.outcome:
            yield f"**{_text(item.outcome, 800)}**"

    def _raised_by(self, item: GradedClaim) -> Iterator[str]:
        for entry, origin in zip(item.entries, item.raised_by, strict=True):
            if isinstance(origin, ReplyTarget):
                member = entry.member
                word = member.severity_word and f"reviewer-asserted: {member.severity_word}"
                marks = [word, "outdated" * origin.outdated, "in the conversation" * origin.in_conversation]
                marks.append("answered, but not fixed" * origin.answered)
                marks.append("changes requested" * (origin.review_state == "CHANGES_REQUESTED"))
                marks.append(f"{len(origin.discussion)} more in the thread" * bool(origin.discussion))
                said = ", ".join(filter(None, marks))
                link = _link(_text(origin.comment.author), origin.comment.url)
                yield f"{link} ({_text(said)})" if said else link

    def _confidence(self) -> str:
        items, agent = self._items, self._found.agent
        estimated = [item for item in items if not (item.grade.by_agent or item.grade.certain)]
        doubtful = [item for item in items if item.grade.standing == "needs-investigation"]
        if self._found.halt and self._found.halt.reason != "merge-conflicts-need-human":
            return "don't know — part of the pull request's state could not be read."
        word = (
            "certain"
            if self._report.complete and all(item.grade.certain for item in items)
            else "speculating"
        )
        if self._found.comments.waiting or any(check.state == "pending" for check in self._found.checks):
            word = "speculating"
        word = "don't know" if items and doubtful == items else word
        if not (agent or any(item.origins for item in items)):
            return f"{word} — No comment needed a grade."
        if not agent:
            return f"{word} — With no agent, {_ESTIMATED}"
        how = f"The grades are a model's ({code(agent)}). It rejects a claim only by quoting the code."
        if estimated:
            how += f" {count(len(estimated), 'finding')} had to be graded with no agent: {_ESTIMATED}"
        return f"{word} — {how}"


def _is_worth_fixing(item: GradedClaim) -> bool:
    is_open = item.grade.standing == "grounded" and not item.fixed
    return is_open and (item.severity != "low" or item.grade.cost_now == "contained")


def _tags(item: GradedClaim) -> str:
    tags = []
    for entry, origin in zip(item.entries, item.raised_by, strict=True):
        member = entry.member
        if isinstance(origin, ReplyTarget):
            tags.append(f"from-comment:{_text(origin.tag)}")
        elif origin:
            jobs = (job.replace("[", "(").replace("]", ")") for job in (origin.check, *origin.also_in))
            tags += [f"from-check:{_text(job, 150)}" for job in jobs]
        else:
            tags.append(f"from-review:{_text(member.type or member.source.slug, 100)}")
    return " ".join(f"[{tag}]" for tag in dict.fromkeys(tags))


def _subject(item: GradedClaim, limit: int) -> str:
    entry = item.entries[0]
    place = f"{code(wording.where(entry))} " if entry.place.path else ""
    return f"{place}— {_text(_split(entry.member.claim, 240)[0], limit)}"


def _split(claim: str, limit: int) -> tuple[str, str]:
    """Split off a claim's title or first sentence. If that is too long, the rest is the whole claim."""
    claim = claim.strip()
    masked = re.sub(r"`[^`\n]*`", lambda span: "X" * len(span[0]), claim[: 2 * limit])
    end = re.search(r"\n|(?<=[^.]{12}[.!?]) (?=[A-Z])", masked)
    cut = end.start() if end else len(claim)
    return claim[:cut], claim[cut if cut <= limit else 0 :].strip()


def _advice(item: GradedClaim, lines: int) -> str | None:
    entry = max(item.entries, key=lambda each: (bool(each.member.edits), bool(each.member.fix)))
    if proposed := _proposed_code(entry):
        text, language = proposed
        shown = text.strip("\n").split("\n")
        words = f"{_text(item.grade.recommendation, 800)} " if item.grade.recommendation else ""
        if len(shown) > lines:
            return f"{words}The comment proposes a change of {count(len(shown), 'line')}."
        return f"{words}The proposed change:\n{markdown_block(chr(10).join(shown), language)}"
    advice = item.grade.recommendation or wording.advice(entry)
    return _text(advice, 800) if advice else None


def _proposed_code(entry: Entry) -> tuple[str, str] | None:
    member = entry.member
    if wording.concealed(entry):
        return None
    if text := "\n".join(edit.text for edit in member.edits if edit.text.strip()):
        return text, ""
    intro, _, diff = (member.fix or "").partition("\n")
    return (diff, "diff") if intro == "Apply this change:" else None


def _gist(text: str, limit: int) -> str:
    """Keep the paragraphs that fit, and leave out tables, which mean nothing on one line."""
    first, *rest = [part for part in text.split("\n\n") if not part.lstrip().startswith("|")] or [""]
    for part in rest:
        if len(first) + len(part) >= limit:
            return f"{first} …"
        first = f"{first} {part}"
    return first


def _text(text: str, limit: int = 400) -> str:
    """Escape the text as `markdown` does, but keep every code span, since it is not for a table cell."""
    parts = re.split(r"(?<![`\\])(`[^`]{1,200}`)(?!`)", one_line(text, limit).replace(_SPAN, ""))
    spans = iter(parts[1::2])
    return re.sub(_SPAN, lambda _: next(spans), markdown(_SPAN.join(parts[::2])))


def _link(label: str, url: str | None) -> str:
    return f"[{label}]({url})" if url and re.fullmatch(r"https?://[\w./:#?=&%+~-]+", url) else label


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{n:,} {what}" for what, n in counts.most_common())
