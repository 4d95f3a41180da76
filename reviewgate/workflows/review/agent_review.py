"""Run the agent's three reviewers, and verify what they find."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import decode
from reviewgate.engine.verify import verify
from reviewgate.engine.verify.text import squash
from reviewgate.model.member import Json
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.load import from_runs
from reviewgate.runners.agent import Agent, AgentError
from reviewgate.runners.process import in_parallel
from reviewgate.sarif.build import KEY, make_region, make_result, make_run
from reviewgate.workflows.agent import with_data
from reviewgate.workflows.review import answers
from reviewgate.workflows.review.answers import (
    Breach,
    Breaches,
    Claim,
    Intent,
    Regression,
    Regressions,
    StateBugs,
    Verification,
)
from reviewgate.workflows.review.regression import FileHistories
from reviewgate.workflows.review.scope import Part, Scope

REVIEWERS = ("state-bug", "compliance", "regression")
PROMPTS = ("intent", *REVIEWERS, "verify")
PART_SIZE = 60_000
"""How many characters of diff go into one prompt."""
WORKERS = 6

_SCHEMAS: dict[str, type[StateBugs | Breaches | Regressions]] = {
    "state-bug": StateBugs,
    "compliance": Breaches,
    "regression": Regressions,
}


class Candidate(Struct, frozen=True):
    """A reviewer's claim, before verification."""

    type: str
    claim: Claim
    part: Part


class AgentReviewers:
    """Asks the agent, on worker threads. A failed step is recorded in `failures`, by reviewer."""

    def __init__(self, agent: Agent, prompts: Mapping[str, str], parts: Sequence[Part], state: str) -> None:
        self._agent, self._prompts, self._parts, self._state = agent, prompts, parts, state
        self._briefing: dict[str, str] = {}
        self._histories: FileHistories | None = None
        self.failures: dict[str, list[str]] = {}

    def infer_intent(self, message: str, paths: Sequence[str]) -> Intent:
        """Ask what the change is for, which its first part is enough to tell. Raises `AgentError`."""
        prompt = with_data(
            self._prompts["intent"], message=message, files="\n".join(paths), diff=self._parts[0].text
        )
        return self._agent.ask(prompt, Intent, context=self._state)

    def brief(self, intent: Intent, rules: Mapping[str, str], tests: str, histories: FileHistories) -> None:
        constraints = "".join(f"\nConstraint: {each}" for each in intent.constraints)
        self._histories = histories
        self._briefing = {
            "intent": f"({intent.clarity}) {intent.goal}{constraints}",
            "rules": "\n\n".join(f"Rule file: {name}\n{text}" for name, text in rules.items()),
            "tests": tests,
        }

    def tasks(self, name: str) -> list[Callable[[], list[Candidate]]]:
        """Return one reviewer's work, as a task for each part of the change."""
        return [partial(self._review, name, part) for part in self._parts]

    def verify(self, candidates: Sequence[Candidate], code: Sequence[str]) -> list[Verification | None]:
        """Verify each candidate by itself, beside the code that it cites. A failure gives None."""
        return in_parallel(
            [partial(self._verify, *each) for each in zip(candidates, code, strict=True)], WORKERS
        )

    def _review(self, name: str, part: Part) -> list[Candidate]:
        prompt = with_data(self._prompts[name], **self._data(name, part))
        try:
            answer: StateBugs | Breaches | Regressions = self._agent.ask(
                prompt, _SCHEMAS[name], context=self._state
            )
        except AgentError as error:
            which = f" of the part with {part.paths[0]}" if len(self._parts) > 1 else ""
            self.failures.setdefault(name, []).append(f"No review{which}: {error}")
            return []
        claims: Sequence[Claim] = answer.findings
        return [Candidate(name, claim, part) for claim in dict.fromkeys(claims)]

    def _verify(self, candidate: Candidate, code: str) -> Verification | None:
        claim = candidate.claim
        finding: Json = {
            "Type": candidate.type,
            "Place": f"{claim.file}:{claim.line}",
            "Quote": claim.quote,
            "Claim": claim.claim,
            "Evidence": claim.evidence(),
        }
        text = "\n".join(f"{label}: {value}" for label, value in finding.items())
        prompt = with_data(
            self._prompts["verify"], **self._data(candidate.type, candidate.part), code=code, finding=text
        )
        try:
            return self._agent.ask(prompt, Verification, context=self._state)
        except AgentError as error:
            self.failures.setdefault(candidate.type, []).append(f"A finding was not verified: {error}")
            return None

    def _data(self, name: str, part: Part) -> dict[str, str]:
        data = {**self._briefing, "diff": part.text}
        if name == "regression" and self._histories:
            data["history"] = self._histories.describe(part.paths)
            data["comments"] = self._histories.describe_comments(part.paths)
        return data


_UNVERIFIED = Verification(reason="The verifier failed.", confidence=80)
"""This counts under every default threshold, so that a failure clears nothing."""
_AROUND = 60


class _Site(Struct, frozen=True):
    path: str | None
    first: int | None = None
    last: int | None = None
    quote: str | None = None
    fault: str | None = None
    invented: bool = False


class Verifier:
    """Turns candidates into results. It reads the snapshot, so only the main thread may use it."""

    def __init__(
        self,
        scope: Scope,
        snapshot: Snapshot,
        rules: Mapping[str, str],
        histories: FileHistories,
        *,
        no_intent: bool,
        tests_fail: bool,
    ) -> None:
        self._snapshot, self._rules, self._histories = snapshot, rules, histories
        self._no_intent, self._tests_fail = no_intent, tests_fail
        self._files = {file.path: file for file in scope.files}

    def results(
        self, agents: AgentReviewers, candidates: Sequence[Candidate], core: Sequence[Json]
    ) -> dict[str, list[Json]]:
        """Return each reviewer's results. Those of history, in `core`, give way to a surer one."""
        cited = [
            make_result(c.claim, path=c.file, region=make_region(c.line), quote=c.quote, quote_is_own=True)
            for c in (candidate.claim for candidate in candidates)
        ]
        places = verify(from_runs([make_run("review", "agent", cited, prose=True)]).members, self._snapshot)
        sites = [
            self._site(candidate.claim, place) for candidate, place in zip(candidates, places, strict=True)
        ]
        verifications = agents.verify(candidates, [self._code(site) for site in sites])
        results: dict[str, list[Json]] = {}
        for candidate, site, verification in zip(candidates, sites, verifications, strict=True):
            result = self._result(candidate, site, verification or _UNVERIFIED)
            if (index := self._undone_fix_at(candidate.claim, site)) is not None:
                _keep_surer(core[index], result)
            results.setdefault(candidate.type, []).append(result)
        for name in results:
            own = [site for candidate, site in zip(candidates, sites, strict=True) if candidate.type == name]
            if all(site.invented for site in own):
                agents.failures.setdefault(name, []).append(
                    f"The agent cites only files that do not exist, such as {own[0].path}, so it has not "
                    "reviewed this change. Run it again with --no-cache, or use a stronger model."
                )
        return results

    def _site(self, claim: Claim, place: Placement) -> _Site:
        path, quote = place.path or claim.file, squash(claim.quote.strip().removeprefix("-"))
        file = self._files.get(path)
        blocks = list(file.blocks()) if file else []
        first, last = place.line_start, place.line_end
        found = place.status == "verified" and place.content_checked
        if found and first and last and any(b.span[0] <= last and first <= b.span[1] for b in blocks):
            return _Site(path, first, last, claim.quote)
        # What is wrong with a change may be what it takes away.
        removals = [b for b in blocks if quote and quote in squash("".join(line.text for line in b.removed))]
        if file and removals:
            if file.deleted:
                return _Site(None)
            line = min((block.span[0] for block in removals), key=lambda start: abs(start - claim.line))
            return _Site(path, line, line)
        if not place.exists:
            return _Site(path, claim.line, claim.line, claim.quote, "its file does not exist", file is None)
        if not found:
            return _Site(path, claim.line, claim.line, claim.quote, "its quote is not in the file")
        return _Site(path, first, last, claim.quote, "the change did not touch its lines")

    def _lines(self, path: str | None) -> list[str]:
        tree = self._snapshot.tree
        found = tree.locate(path) if path and path in self._files else None
        content = tree.read(found) if found else None
        return decode(content).text.split("\n") if content else []

    def _code(self, site: _Site) -> str:
        start = max((site.first or 1) - _AROUND, 1)
        lines = self._lines(site.path)[start - 1 : (site.last or 1) + _AROUND]
        return "\n".join(f"{number:>5}   {text[:500]}" for number, text in enumerate(lines, start))

    def _undone_fix_at(self, claim: Claim, site: _Site) -> int | None:
        """Return the index of history's own finding about the same lines and the same commit."""
        if not (isinstance(claim, Regression) and claim.commit and site.first and not site.fault):
            return None
        for index, each in enumerate(self._histories.undone_fixes):
            first, last = each.block.span
            if (
                each.path == site.path
                and first <= site.first <= last
                and each.commit.sha.startswith(claim.commit)
            ):
                return index
        return None

    def _result(self, candidate: Candidate, site: _Site, verification: Verification) -> Json:
        claim, index = candidate.claim, self._undone_fix_at(candidate.claim, site)
        if index is not None and not (self._histories.undone_fixes[index].brought_back or self._tests_fail):
            verification = replace(verification, doubts=(*verification.doubts, "only-removes-fix"))
        lines = ["", *self._lines(site.path)]
        at = site.first if site.quote and not site.fault and site.first and site.first < len(lines) else None
        score = answers.score(
            verification,
            faults=[fault for fault in (site.fault, self._false_citation(claim, site)) if fault],
            silenced=bool(at and answers.is_silenced(lines[at], lines[at - 1])),
            corroborated=self._corroborated(claim, site),
            no_intent=self._no_intent,
        )
        where = "" if site.path else f"In the deleted {claim.file}: "
        text = f"{where}{claim.claim.strip().rstrip('.')}. Evidence: {claim.evidence().rstrip('.')}."
        return make_result(
            " ".join([text, *score.remarks]),
            path=site.path,
            region=make_region(site.first, site.last),
            severity=answers.severity_of(score.confidence),
            type=candidate.type,
            confidence=score.confidence,
            category_hint=None if candidate.type == "compliance" else "correctness",
            quote=site.quote,
            quote_is_own=True,
            fix=claim.fix,
            suppressed=score.discarded,
            extra={"verifier": verification.reason} | ({"uncertain": True} if score.uncertain else {}),
        )

    def _false_citation(self, claim: Claim, site: _Site) -> str | None:
        if isinstance(claim, Breach):
            quoted = _letters(claim.rule)
            if not (quoted and any(quoted in _letters(text) for text in self._rules.values())):
                return "no rule file holds the rule that it quotes"
        if isinstance(claim, Regression) and not any(self._sources(claim, site)):
            return "it names no commit or comment of the file's history"
        return None

    def _corroborated(self, claim: Claim, site: _Site) -> bool:
        return isinstance(claim, Regression) and all(self._sources(claim, site))

    def _sources(self, claim: Regression, site: _Site) -> tuple[bool, bool]:
        """Whether its commit is real, and whether its comment is."""
        path = site.path or claim.file
        comment = any(
            each.reference == claim.comment and each.path == path for each in self._histories.comments
        )
        return self._histories.knows(path, claim.commit or ""), comment


def _keep_surer(core: Json, agent: Json) -> None:
    """Suppress the less sure result. Both belong to one reviewer, so the engine would count both."""
    ours, theirs = core["properties"][KEY], agent["properties"][KEY]
    if "suppressed" not in ours and "suppressed" not in theirs:
        lesser = ours if theirs["confidence"] > ours["confidence"] else theirs
        lesser["suppressed"] = "another finding reports the same undone fix, with at least this confidence"


def _letters(text: str) -> str:
    return "".join(char for char in text.casefold() if char.isalnum())
