"""What the inputs said, before any judging."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal, NamedTuple, Self, get_args

from msgspec import Struct

from reviewgate.model.decision import Decision
from reviewgate.model.scales import Category, Severity

Json = dict[str, Any]

REDACTED = "REDACTED"
"""The quote of a member whose tool masked the snippet."""


def parse_moment(text: str | None) -> datetime | None:
    """A time as reviews and decisions state it. One without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Problem(Struct, frozen=True, order=True, omit_defaults=True):
    """Why a run is incomplete. The message gives place, cause and remedy."""

    input: str
    message: str
    finding: str = ""
    """The id of the finding that a failed step was working on, if it was working on one."""

    def __str__(self) -> str:
        return f"{self.input}: {self.message}"


NoteKind = Literal[
    "scope",
    "files",
    "left_out",
    "not_reviewed",
    "intent",
    "rules",
    "reviewers",
    "tests",
    "linter",
    "skipped",
    "often_fixed",
    "plain",
    "kept_work",
    "critical",
    "important",
    "uncertain",
    "clean_areas",
    "in_short",
]
NOTE_KINDS: tuple[NoteKind, ...] = get_args(NoteKind)
"""The kinds in the order in which `review` shows them."""


class Note(Struct, frozen=True):
    """Context that belongs in a report. The text leaves out the label, which follows from the kind."""

    kind: NoteKind
    text: str

    @property
    def label(self) -> str | None:
        if self.kind in ("plain", "kept_work"):
            return None
        words = self.kind.replace("_", " ")
        return words.upper() if self.kind in ("critical", "important", "uncertain") else words.capitalize()

    def __str__(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text


_LITERAL_MARK = "Replace with: "


class Advice(Struct, frozen=True):
    """A suggested fix. Drops and records store only its text, in which a prefix marks literal code."""

    text: str
    code: str | None = None
    """The replacement, if the fix is literal code and not words."""

    @classmethod
    def literal(cls, code: str) -> Self:
        return cls(_LITERAL_MARK + code, code)

    @classmethod
    def from_stored(cls, text: str) -> Self:
        return cls(text, text.removeprefix(_LITERAL_MARK) if text.startswith(_LITERAL_MARK) else None)


class Folders(NamedTuple):
    """Where a run's paths may start. The empty string is the repository's root."""

    stated: str = ""
    """The tool's working directory, as the tool spelled it. Empty if it names none."""
    current: str = ""
    """The folder in which reviewgate first read the run."""
    report: str = ""
    """The folder in which the run's file lay."""


Retention = Literal["always", "until_merge", "no"]
"""How long a plan carries a run forward. An incomplete drop stays on disk, so its plan does not carry it."""


class Source(Struct, frozen=True, kw_only=True, eq=False):
    """One run of one reviewer. Several may share a slug, and the engine then counts them as one reviewer."""

    slug: str
    input: str
    """The file that it was first read from, as the user named it."""
    format: str
    """The adapter that first read it. A captured drop keeps the format of its origin."""
    tool: str
    """The program's own name, which `SLUG=INPUT` does not change."""
    run: Json
    """The SARIF run, referred to and never changed."""
    rules: Mapping[str, Json] = {}
    """The run's rule metadata, by rule id."""
    commit: str | None = None
    """The reviewed commit, perhaps abbreviated."""
    score: float | None = None
    captured_at: str | None = None
    target: str | None = None
    failures: tuple[str, ...] = ()
    """What the run says went wrong with it. Any makes the judgement incomplete."""
    seen: str | None = None
    """A commit that holds the code as it was reviewed, with what was uncommitted then."""
    no_agent: bool = False
    """`review` ran only the part of this reviewer that needs no model."""
    passed: frozenset[str] = frozenset()
    """The tests that the run lists as passing."""
    skipped: frozenset[str] = frozenset()
    examined: frozenset[str] = frozenset()
    """The files on which reviewgate itself ran the tool."""
    idle: bool = False
    """reviewgate did not run the tool, as it had no file for it."""
    compared: bool = False
    """`--run` has marked the findings that the base has too, so the others are new wherever they stand."""
    folders: Folders = Folders()
    carried: Retention | None = None
    """None unless the run was read from a plan."""
    merged_from_head: str | None = None
    """For a run that names no commit, the commit at which `merge` first read it."""

    @property
    def is_drop(self) -> bool:
        """Whether the findings were written as a review drop, so that their paths and quotes are exact."""
        return self.format == "drop"


class Edit(Struct, frozen=True, kw_only=True):
    """A literal replacement, at the lines as reviewed. With no columns it replaces whole lines."""

    path: str
    line_start: int
    line_end: int
    column_start: int | None = None
    column_end: int | None = None
    """Exclusive, as in SARIF."""
    text: str = ""


class Member(Struct, frozen=True, kw_only=True, eq=False, gc=False):
    """One input finding, at its original place."""

    source: Source
    raw: Json
    """The SARIF result, referred to and never changed."""
    claim: str
    severity: Severity
    """The reviewer's own, before calibration."""
    severity_word: str | None = None
    security_severity: float | None = None
    own_id: str | None = None
    rule_id: str | None = None
    cwes: tuple[int, ...] = ()
    prose: bool = False
    """A person or a model wrote the claim. Its rule id, if any, is a label that unrelated findings share."""
    stated_category: Category | None = None
    hinted_category: Category | None = None
    """Inferred from its kind, or from the input's own rule metadata."""
    kind: str | None = None
    """A drop's kind, such as `test_gap`; or `failing_test`."""
    test: str | None = None
    """The name of a failing test."""
    type: str | None = None
    """`state-bug`, `compliance` or `regression`: the types that a confidence threshold applies to."""
    confidence: float | None = None
    """From 0 to 100."""
    uncertain: bool = False
    """It rests only on the removal of an earlier fix, so `review` lists it even where it does not count."""
    fix_cost: str | None = None
    """What the fix would cost now, in the reviewer's word. A `contained` fix is cheap."""
    path: str | None = None
    """Decoded, with forward slashes, but not yet matched to the repository: it may be absolute."""
    section: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    """Set whenever `line_start` is, and never below it."""
    column_start: int | None = None
    column_end: int | None = None
    quote: str | None = None
    quote_is_own: bool = False
    """The author of a drop wrote the quote, so its absence from the code is evidence."""
    commit: str | None = None
    """The reviewed commit: the finding's own, else its source's."""
    fix: str | None = None
    """The advice in words."""
    edits: tuple[Edit, ...] = ()
    """The first literal fix on offer."""
    mitigation: str | None = None
    secret: bool = False
    """It points at a credential, so neither its snippet nor that line may appear in a report."""
    suppressed: str | None = None
    """Why the input itself does not count it."""
    discard: str | None = None
    """The name of the evidence on which `review` or `pr` suppressed it."""
    outside_scope: bool = False
    """It is suppressed because `review` found it outside the reviewed change."""
    malformed: str | None = None
    """Why it cannot be judged: place, cause and remedy."""


class Reviews(Struct, frozen=True, kw_only=True):
    """Everything that was read. Each source's members are in the order of its run's results."""

    sources: tuple[Source, ...] = ()
    members: tuple[Member, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Inputs that could not be read. Failed runs and malformed findings are added when judging."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Notes of the kind `plain`."""
    typed_notes: tuple[Note, ...] = ()
    registries: tuple[tuple[bytes, str], ...] = ()
    """Each `review-registry.json` that stood among the inputs, with its name."""
    rulings: tuple[Decision, ...] = ()
    """Rulings on pairs that came with the inputs: a plan's resolutions, or a model's."""

    def __add__(self, other: "Reviews") -> "Reviews":
        return Reviews.join([self, other])

    @classmethod
    def join(cls, parts: Sequence["Reviews"]) -> Self:
        """Add up many in one pass."""
        return cls(
            **{name: tuple(chain(*(getattr(p, name) for p in parts))) for name in cls.__struct_fields__}
        )
