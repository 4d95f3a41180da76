"""Check the agent's claims against the code, have it verify each, and turn them into results."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import decode
from reviewgate.engine.verify import verify
from reviewgate.engine.verify.text import squash
from reviewgate.model.member import Json, Member
from reviewgate.model.placement import Placement
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.load import from_runs
from reviewgate.sarif.build import KEY, make_region, make_result, make_run
from reviewgate.workflows.review import answers
from reviewgate.workflows.review.agent_review import AgentReviewers, Candidate
from reviewgate.workflows.review.answers import (
    Breach,
    Claim,
    Regression,
    Verification,
)
from reviewgate.workflows.review.discards import discard
from reviewgate.workflows.review.regression import FileHistories
from reviewgate.workflows.review.scope import Scope

_UNVERIFIED = Verification(reason="The verifier failed.", confidence=80)
"""This counts under every default threshold, so that a failure clears nothing."""
_AROUND = 60
_NEAR = 3
_EXCERPT = 6000
"""The verifier sees this many characters of the changes to the cited file, and to those that it names."""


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
        linted: Sequence[Member],
        no_intent: bool,
        tests_fail: bool,
    ) -> None:
        self._snapshot, self._rules, self._histories = snapshot, rules, histories
        self._no_intent, self._tests_fail = no_intent, tests_fail
        self._files = {file.path: file for file in scope.files}
        counted = [member for member in linted if not (member.malformed or member.suppressed)]
        self._linted = [
            (member, place)
            for member, place in zip(counted, verify(counted, snapshot), strict=True)
            if place.status == "verified" and place.line_start
        ]

    def results(
        self, agents: AgentReviewers, candidates: Sequence[Candidate], core: Sequence[Json]
    ) -> dict[str, list[Json]]:
        """Return each reviewer's results. Those of history, in `core`, give way to a surer one."""
        candidates = [replace(each, claim=self._unmarked(each.claim)) for each in candidates]
        cited = [
            make_result(c.claim, path=c.file, region=make_region(c.line), quote=c.quote, quote_is_own=True)
            for c in (candidate.claim for candidate in candidates)
        ]
        places = verify(from_runs([make_run("review", "agent", cited, prose=True)]).members, self._snapshot)
        sites = [
            self._site(candidate.claim, place) for candidate, place in zip(candidates, places, strict=True)
        ]
        verifications = agents.verify(
            candidates, [self._view(each.claim, site) for each, site in zip(candidates, sites, strict=True)]
        )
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

    def _unmarked(self, claim: Claim) -> Claim:
        """Models copy the diff's line numbers and marks into a quote, or put it in backticks."""
        if squash(claim.quote) in squash("".join(self._lines(claim.file))):
            return claim
        bare = re.sub(r"\A\s*(?:```\w*\n|`)|\n?`+\s*\Z", "", claim.quote)
        return replace(claim, quote=re.sub(r"(?m)^ *(?:\d+ [+ ] |\+ ?|\d+: )", "", bare))

    def _site(self, claim: Claim, place: Placement) -> _Site:
        path, quote = place.path or claim.file, squash(claim.quote.strip().removeprefix("-"))
        file = self._files.get(path)
        blocks = list(file.blocks()) if file else []
        first, last = place.line_start, place.line_end
        found = place.status == "verified" and (place.content_checked or not quote)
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
        if file and not (found and first):
            # The code has not changed since the agent read it, so a near miss is a slip in copying.
            added = (line for block in blocks for line in block.added)
            near = {
                line.text.strip(): line.number for line in added if abs(line.number - claim.line) <= _NEAR
            }
            for quoted in claim.quote.splitlines()[:_NEAR]:
                for text in get_close_matches(quoted.strip()[:500], filter(None, near), 1):
                    return _Site(path, near[text], near[text], text)
            # The engine judges this quote as it does any reviewer's.
            return _Site(path, claim.line, claim.line, claim.quote)
        return _Site(path, first, last, claim.quote, "the change did not touch its lines")

    def _lines(self, path: str | None) -> list[str]:
        tree = self._snapshot.tree
        found = tree.locate(path) if path and path in self._files else None
        content = tree.read(found) if found else None
        return decode(content).text.split("\n") if content else []

    def _view(self, claim: Claim, site: _Site) -> dict[str, str]:
        """Return the blocks for the verifier: the code around the claim, and only the changes it rests on."""
        own, words = site.path or claim.file, f"{claim.claim} {claim.evidence()} {claim.fix}"
        names = (path for path in self._files if path != own and path.rpartition("/")[2] in words)
        others = list(names)[:3]
        excerpts = [self._changes(own, site.first or claim.line, _EXCERPT)]
        excerpts += [self._changes(path, 0, _EXCERPT // len(others)) for path in others]
        return {"diff": "\n\n".join(filter(None, excerpts)), "code": self._code(site)}

    def _changes(self, path: str, line: int, size: int) -> str:
        """Return the changed lines of a file that are nearest to `line`, as many as fit."""
        if not (file := self._files.get(path)):
            return ""
        changed = [each for hunk in file.hunks for each in hunk.lines if each.sign != " "]
        rows = {}
        for index, each in sorted(enumerate(changed), key=lambda pair: abs(pair[1].number - line)):
            rows[index] = f"{'' if each.sign == '-' else each.number:>5} {each.sign} {each.text[:500]}"
            if (size := size - len(rows[index])) < 0:
                break
        more = f" ({len(rows)} of its {len(changed)} changed lines)" * (len(rows) < len(changed))
        return "\n".join([f"File: {path}{more}", *(rows[index] for index in sorted(rows))])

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
        at = site.first if site.quote and not site.fault and site.first and site.first < len(lines) else 0
        false_citation = self._false_citation(claim, site)
        evidence = discard(
            claim.claim,
            verification.discard,
            line=lines[at],
            line_above=lines[max(at - 1, 0)],
            linted=[
                member
                for member, place in self._linted
                if place.path == site.path and (place.line_start or 0) <= at <= (place.line_end or 0)
            ],
            breaks_rule=isinstance(claim, Breach) and not false_citation,
        )
        score = answers.score(
            verification,
            faults=[fault for fault in (site.fault, false_citation) if fault],
            corroborated=self._corroborated(claim, site),
            no_intent=self._no_intent,
        )
        where = "" if site.path else f"In the deleted {claim.file}: "
        grounds = f" Evidence: {claim.evidence().rstrip('.')}." if claim.evidence() else ""
        text = f"{where}{claim.claim.strip().rstrip('.')}.{grounds}"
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
            suppressed=evidence.reason if evidence else None,
            discard=evidence.name if evidence else None,
            extra={"verifier": verification.reason}
            | ({"uncertain": True} if score.uncertain and not evidence else {}),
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
