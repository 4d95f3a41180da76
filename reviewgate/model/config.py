"""The whole of `.reviewgate/config.yaml`. The descriptions end up in the config's JSON Schema."""

import posixpath
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from reviewgate.model.scales import Category, Severity


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Inputs past these limits are refused."""

    json_mib: Annotated[float, Meta(gt=0, description="The largest JSON, XML or text input, in MiB.")] = 512
    yaml_mib: Annotated[float, Meta(gt=0, description="The largest YAML input, in MiB.")] = 64
    depth: Annotated[int, Meta(gt=0, le=500, description="The deepest nesting.")] = 200
    alias_nodes: Annotated[int, Meta(ge=0, description="How many nodes YAML aliases may add.")] = 100_000


FailOn = Literal["fail", "conditional", "conflicts", "overlaps", "never", Severity]
PolicyName = Literal["standard", "strict"]
Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0)]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CountLimits(Settings, frozen=True, kw_only=True):
    """The most findings of each severity. null means no limit."""

    max_critical: Count | None = None
    max_high: Count | None = None
    max_medium: Count | None = None
    max_low: Count | None = None


class Thresholds(CountLimits, frozen=True, kw_only=True):
    """What one verdict requires. null means no limit."""

    max_unmitigated_critical: Count | None = None
    min_aggregate: Amount | None = None
    min_perspective: Amount | None = None
    max_unresolved_conflicts: Count | None = None
    categories: Annotated[dict[Category, CountLimits], Meta(description="Further limits per category.")] = {}


class Gate(Settings, frozen=True, kw_only=True):
    """The limits of PASS and CONDITIONAL. Anything else is FAIL."""

    passing: Thresholds = field(
        name="pass",
        default=Thresholds(
            max_critical=0, max_high=3, min_aggregate=3.5, min_perspective=3.0, max_unresolved_conflicts=0
        ),
    )
    conditional: Thresholds = Thresholds(
        max_critical=2, max_unmitigated_critical=0, max_high=8, min_aggregate=2.5
    )


class Override(Settings, frozen=True, kw_only=True):
    """Sets the severity or category of the findings that match all of source, rule and path (globs)."""

    source: str | None = None
    rule: str | None = None
    path: str | None = None
    severity: Severity | None = None
    category: Category | None = None

    def __post_init__(self) -> None:
        if not (self.severity or self.category):
            raise ValueError("An override needs a severity or a category")


class Confidence(Settings, frozen=True, kw_only=True, rename="kebab"):
    """The least confidence, from 0 to 100, at which a finding of each type counts."""

    state_bug: Amount = 65
    compliance: Amount = 80
    regression: Amount = 70


class Policy(Settings, frozen=True, kw_only=True):
    """Everything that the engine needs to know of the config."""

    policy: Annotated[
        PolicyName, Meta(description="Chooses the defaults. Under `strict`, any high finding is FAIL.")
    ] = "standard"
    gate: Gate = Gate()
    fail_on: Annotated[
        tuple[FailOn, ...], Meta(description="What blocks. A severity includes the worse ones.")
    ] = ("fail", "conflicts")
    weights: Annotated[dict[str, Amount], Meta(description="Each source's weight in the score.")] = {}
    require: Annotated[tuple[str, ...], Meta(description="Sources that must report.")] = ()
    advisory: Annotated[tuple[str, ...], Meta(description="Sources that are shown and never block.")] = ()
    escalating: Annotated[tuple[str, ...], Meta(description="Sources whose high findings are P1.")] = (
        "risk",
        "scalardb",
    )
    recheck: Annotated[
        Severity | None,
        Meta(description="From this severity up, findings whose lines were edited still count."),
    ] = None
    reviewer_mitigation: Annotated[
        bool, Meta(description="Whether a reviewer's own `mitigation` mitigates. Off under `strict`.")
    ] = True
    overrides: Annotated[tuple[Override, ...], Meta(description="Later entries win.")] = ()
    equivalent_rules: Annotated[
        tuple[tuple[str, ...], ...], Meta(description="Groups of `tool:rule` that report the same problem.")
    ] = ()
    confidence: Confidence = Confidence()


FILES = "{files}"


class Reviewer(Settings, frozen=True, kw_only=True):
    """A command that `--run` and `review` run, whose output is in any readable format."""

    name: str
    command: Annotated[str, Meta(description="A shell line. `{files}` stands for the changed files.")]
    files: Annotated[tuple[str, ...], Meta(description="Globs of its files. `!` excludes.")] = ()
    folder: Annotated[str, Meta(description="Where the command runs.")] = "."

    def __post_init__(self) -> None:
        if self.prefix.startswith(("/", "../")):
            raise ValueError("A reviewer's folder has to be inside the repository")
        if FILES in self.command:
            import shlex

            try:  # Quotation marks around it would undo those that protect each name from the shell.
                for end in range(1, self.command.count(FILES) + 1):
                    shlex.split(FILES.join(self.command.split(FILES)[:end]))
            except ValueError:
                raise ValueError(
                    f"{FILES} cannot stand in quotation marks, as each name gets its own"
                ) from None

    @property
    def prefix(self) -> str:
        """The start of the paths in its folder."""
        return f"{posixpath.normpath(self.folder)}/".removeprefix("./")


PATTERN_GROUPS = {
    **{
        name: name
        for name in ("path", "line", "column", "end_line", "end_column", "severity", "rule", "message")
    },
    "file": "path",
    "col": "column",
    "level": "severity",
    "code": "rule",
    "msg": "message",
}
"""The groups that an entry of `patterns` may name, and the field that each fills."""


class Config(Policy, frozen=True, kw_only=True):
    """reviewgate's settings. Paths are relative to the repository's root."""

    inputs: Annotated[tuple[str, ...], Meta(description="What to judge when no INPUT is given.")] = ()
    base: Annotated[str | None, Meta(description="Count only findings near changes since this rev.")] = None
    baseline: Annotated[str | None, Meta(description="An earlier report, whose findings are left out.")] = (
        None
    )
    registry: Annotated[str | None, Meta(description="A review-registry.json with limits and weights.")] = (
        None
    )
    require_review: Annotated[bool, Meta(description="The hook blocks a branch with no reviews.")] = False
    limits: Limits = Limits()
    patterns: Annotated[
        str | tuple[str, ...] | dict[str, str],
        Meta(description="Regular expressions for other tools' lines: one, a list, or one for each tool."),
    ] = ()
    reviewers: tuple[Reviewer, ...] = ()
    reviewer_timeout: Annotated[float, Meta(gt=0, description="Seconds for each of `reviewers`.")] = 600
    agent: Annotated[
        str | None, Meta(description="claude, codex, gemini, llm, ollama, or a command that reads a prompt.")
    ] = None
    agent_timeout: Annotated[float, Meta(gt=0, description="Seconds for one answer of the agent.")] = 600
    test_command: Annotated[str | None, Meta(description="How `review` and `fix` run the tests.")] = None
    test_timeout: Annotated[float, Meta(gt=0, description="Seconds for one run of the tests.")] = 900
    bots: Annotated[tuple[str, ...], Meta(description="Bots whose comments `pr --auto` may act on.")] = ()

    def __post_init__(self) -> None:
        for _, pattern in self.named_patterns:
            import re

            try:
                groups = re.compile(pattern).groupindex
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(
                    f"`patterns` holds {pattern!r}, which is no regular expression: {error}"
                ) from None
            if groups.keys() - PATTERN_GROUPS or not {"path", "message"} & set(
                map(PATTERN_GROUPS.get, groups)
            ):
                raise ValueError(
                    f"`patterns` holds {pattern!r}, which needs a group `file` or `message`, "
                    f"and may name only {', '.join(PATTERN_GROUPS)}"
                )

    @property
    def named_patterns(self) -> tuple[tuple[str, str], ...]:
        """Each of `patterns` with its tool's name, which may be empty."""
        if isinstance(self.patterns, dict):
            return tuple(self.patterns.items())
        listed = (self.patterns,) if isinstance(self.patterns, str) else self.patterns
        return tuple(("", pattern) for pattern in listed)
