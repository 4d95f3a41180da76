"""What the agent has to answer in each step, and the limits that hold whatever it answers."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from urllib.parse import unquote

from msgspec import Meta, Struct

from reviewgate.adapters.fields import Fields, parse_confidence, reported_failure
from reviewgate.adapters.reviewers.entry import Entry, is_finding, read_entry
from reviewgate.decoding.values import as_float
from reviewgate.model.member import Json
from reviewgate.model.scales import Severity
from reviewgate.runners.agent import Answer, is_nothing
from reviewgate.runners.refusal import refusal_in
from reviewgate.sarif.access import facts_of, text_of
from reviewgate.sarif.places import physical_location, span_of

Text = Annotated[str, Meta(min_length=1)]


class Intent(Answer, frozen=True, kw_only=True):
    goal: str
    clarity: Literal["clear", "ambiguous", "missing"]
    files: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()

    @classmethod
    def respelled(cls, written: Json) -> Json:
        found = super().respelled(written)
        if "goal" not in found and (goal := Fields(written).text("intent", "purpose")):
            found["goal"] = goal
        return found | {"goal": ""} if "goal" in found and is_nothing(found["goal"]) else found


class _Claim(Struct, frozen=True, kw_only=True):
    file: Text
    line: Annotated[int, Meta(ge=0, le=10**9)]
    quote: str
    claim: Text
    fix: str

    @classmethod
    def read(cls, written: object) -> Self | None:
        """Read a finding in any spelling of a plain list. Return None if it says nothing, or not where."""
        given = {key: value for key, value in Fields(written).entry.items() if not is_nothing(value)}
        entry = Entry(given)
        if not (result := read_entry(entry, path=None, word=None, suppressed=None)):
            return None
        place, facts = physical_location(result), facts_of(result)
        if not (file := unquote(place.get("artifactLocation", {}).get("uri", "")).removeprefix("file://")):
            return None
        common = {
            "file": file,
            "line": min(span_of(place.get("region", {}))[0] or 0, 10**9),
            "quote": facts.get("quote") or entry.verbatim("code") or "",
            "claim": text_of(result["message"]),
            "fix": facts.get("fix", ""),
        }
        own = {name: entry.text(name, *_OTHER_NAMES.get(name, ())) or "" for name in cls.__struct_fields__}
        fields: dict[str, Any] = own | common
        return cls(**fields)


_OTHER_NAMES = {
    "variable": ("state", "var"),
    "path": ("code_path", "execution_path", "trigger", "scenario"),
    "rule": ("rule_text", "rule_quote", "violated_rule"),
    "rule_file": ("rule_source", "source"),
    "history": ("evidence",),
    "commit": ("sha", "commit_hash", "commit_sha"),
}


class StateBug(_Claim, frozen=True, kw_only=True):
    variable: str
    path: str
    invariant: str

    def evidence(self) -> str:
        route = "" if self.path == self.file else self.path.rstrip(".")
        parts = {"variable": self.variable, "path:": route, "invariant:": self.invariant}
        return "; ".join(f"{label} {text}" for label, text in parts.items() if text)


class Breach(_Claim, frozen=True, kw_only=True):
    rule: str
    rule_file: str

    def evidence(self) -> str:
        return f'{self.rule_file or "a rule"} says "{self.rule}"' if self.rule else ""


class Regression(_Claim, frozen=True, kw_only=True):
    history: str
    commit: str | None = None
    comment: str | None = None

    def evidence(self) -> str:
        cited = ", ".join(filter(None, [self.commit, self.comment]))
        return f"{self.history} ({cited})" if cited else self.history


Claim = StateBug | Breach | Regression


_LISTS = (
    "findings",
    "issues",
    "bugs",
    "problems",
    "violations",
    "breaches",
    "regressions",
    "results",
    "comments",
)


class _Findings(Answer, frozen=True, dict=True):
    kind: ClassVar[type[Claim]]

    @classmethod
    def respelled(cls, written: Json) -> Json:
        fields = Fields(written)
        lists = [fields.get(name) for name in _LISTS if fields.has(name)]
        if not lists:
            return {"findings": [written]} if is_finding(written) else {}
        lists = [each if isinstance(each, list) else [each] for each in lists]
        return {"findings": [entry for each in lists for entry in each if not is_nothing(entry)]}

    @classmethod
    def read_all(cls, objects: list[Json]) -> Self:
        """Join the findings. One that cannot be read is kept in `unread`, unless none can be read."""
        if failures := [why for each in objects for why in reported_failure(Fields(each))]:
            raise ValueError(f"it is no review. {failures[0]}")
        entries = [entry for each in objects for entry in cls.respelled(each)["findings"]]
        claims = [cls.kind.read(entry) for entry in entries]
        if entries and not any(claims):
            raise ValueError("it does not fit the schema: each finding needs a `file` and a `claim`")
        fields: dict[str, Any] = {"findings": tuple(filter(None, claims))}
        answer = cls(**fields)
        vars(answer)["unread"] = [entry for entry, claim in zip(entries, claims, strict=True) if not claim]
        return answer

    def beside(self, prose: str, objects: list[Json]) -> Self:
        """Findings count whatever stands beside them, but a refusal leaves the review incomplete."""
        remarks = (value for each in objects if not is_finding(each) for value in each.values())
        prose = "\n".join([prose, *(each for each in remarks if isinstance(each, str))])
        if not getattr(self, "findings", None):
            return super().beside(prose, objects)
        vars(self)["refusal"] = refusal_in(prose)
        return self

    @property
    def refusal(self) -> str | None:
        """The words in which the agent says that it read only a part."""
        said: str | None = vars(self).get("refusal")
        return said

    @property
    def unread(self) -> Sequence[object]:
        """The entries that are no findings. They are no field, so that the schema does not show them."""
        entries: Sequence[object] = vars(self).get("unread", ())
        return entries

    @property
    def is_whole(self) -> bool:
        return not (self.unread or self.refusal)


class StateBugs(_Findings, frozen=True):
    findings: tuple[StateBug, ...]
    kind = StateBug


class Breaches(_Findings, frozen=True):
    findings: tuple[Breach, ...]
    kind = Breach


class Regressions(_Findings, frozen=True):
    findings: tuple[Regression, ...]
    kind = Regression


Doubt = Literal["irrelevant", "untraceable", "unread-definition", "parent-owns-cleanup", "only-removes-fix"]
Discard = Literal["linter", "nit", "style", "wish", "silenced"]


_CONFIDENCE = ("confidence", "confidence_score", "score")
_SURENESS = {"certain": 95, "very high": 95, "high": 85, "medium": 65, "moderate": 65, "low": 25}


class Verification(Answer, frozen=True, kw_only=True):
    reason: str
    confidence: Annotated[float, Meta(ge=0, le=100)]
    doubts: tuple[Doubt, ...] = ()
    discard: Discard | None = None

    @classmethod
    def respelled(cls, written: Json) -> Json:
        """A doubt or a discard that is not understood is left out, so that it clears nothing."""
        fields = Fields(written)
        if not fields.has(*_CONFIDENCE, "reason"):
            return {}
        sure = fields.get(*_CONFIDENCE)
        if ratio := re.fullmatch(r"([\d.]+) ?(?:/|out of) ?(10|100)", str(sure)):
            sure = f"{float(ratio[1]) * 100 / int(ratio[2])}%"
        doubts, discard = (
            re.sub(r"[ _]", "-", fields.text(name) or "").lower() for name in ("doubts", "discard")
        )
        return {
            "reason": fields.text("reason", "reasoning", "rationale", "explanation") or "",
            "confidence": _SURENESS.get(str(sure).lower(), parse_confidence(sure)),
            "doubts": [doubt for doubt in get_args(Doubt) if doubt in re.split(r"\n|,-?", doubts)],
            "discard": discard if discard in get_args(Discard) else None,
        }

    @classmethod
    def read_all(cls, objects: list[Json]) -> Self:
        """Of several verdicts the surest stands. A number that would count on a scale of ten is refused."""
        rated = [each for each in objects if cls.respelled(each)["confidence"] is not None] or objects
        written = max(rated, key=lambda each: cls.respelled(each)["confidence"] or 0)
        answer = cls.read(written)
        is_bare = as_float(Fields(written).get(*_CONFIDENCE)) == answer.confidence
        if is_bare and IMPORTANT / 10 <= answer.confidence <= 10:
            raise ValueError(
                f"a confidence of {answer.confidence:g} may be out of 10 or out of 100; "
                "give 0 if the finding is false, and otherwise 25 to 100"
            )
        return answer


CAP, IMPORTANT, LIKELY, CERTAIN_ENOUGH = 50, 65, 75, 90
NO_INTENT_PENALTY = 15

_DOUBTS: dict[Doubt, str] = {
    "irrelevant": "it is irrelevant to the intent",
    "untraceable": "it cannot be traced in the code",
    "unread-definition": "it depends on a definition that nobody read",
    "parent-owns-cleanup": "a parent object owns the clean-up",
    "only-removes-fix": "it rests only on the removal of an earlier fix",
}


class Score(Struct, frozen=True):
    confidence: float
    remarks: tuple[str, ...]
    """Why it is lower than the verifier said."""
    uncertain: bool


def severity_of(confidence: float) -> Severity:
    return "critical" if confidence >= CERTAIN_ENOUGH else "high" if confidence >= IMPORTANT else "medium"


def score(verification: Verification, *, faults: Sequence[str], corroborated: bool, no_intent: bool) -> Score:
    """Apply the caps. `faults` were found by code, and `corroborated` means history and a comment agree."""
    doubts = {doubt for doubt in verification.doubts if not (corroborated and doubt == "only-removes-fix")}
    caps = [*faults, *(_DOUBTS[doubt] for doubt in sorted(doubts))]
    confidence = verification.confidence
    if corroborated and confidence >= CAP:
        confidence = max(confidence, CERTAIN_ENOUGH)
    remarks = []
    if caps:
        confidence = min(confidence, CAP)
        remarks.append(f"Capped at {CAP}: {'; '.join(caps)}.")
    if no_intent:
        confidence = max(confidence - NO_INTENT_PENALTY, 0)
    return Score(confidence, tuple(remarks), "only-removes-fix" in doubts)
