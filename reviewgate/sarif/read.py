"""Read a SARIF run as one source, its rules and its members."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from msgspec.structs import replace

from reviewgate.decoding.values import as_bool, as_float, as_text
from reviewgate.model.member import Json, Member, Retention, Reviews, Source
from reviewgate.model.scales import (
    SEVERITY_RANK,
    Severity,
    parse_category,
    parse_severity,
    parse_severity_phrase,
)
from reviewgate.sarif.access import NOTHING, array, facts_of, obj, parse_cwes, text_of, word
from reviewgate.sarif.build import KEY, OUTSIDE_SCOPE
from reviewgate.sarif.places import (
    Paths,
    edits_of,
    folders_of,
    physical_location,
    quote_of,
    span_of,
    starts_before_context,
)
from reviewgate.sarif.rules import (
    LABEL_KEYS,
    Rule,
    Rules,
    category_of,
    cwes_of,
    labels_of,
    names_a_secret,
    security_severity,
)

_AGAIN = "Put that right, and run it again."
_SHOWN = 3
_SHORT_NAMES = {
    "lgtm.com": "codeql",
    "gnu": "gcc",
    "microsoft (r) visual c# compiler": "roslyn",
    "golang security checks by gosec": "gosec",
}
_UNREAD_RULES = ("E902", "io-error")
"""Ruff and Flake8 report a file that they could not read as a finding."""
_CUT_SHORT = ("exitSignalName", "exitSignalNumber", "processStartFailureMessage")
_ONE_WORD_NAMES = ("codeql", "semgrep", "opengrep", "gnu")
_JUDGE = "CodeAgora-Review"
_RARE_KEYS = frozenset({"kind", "suppressions", "baselineState", "taxa"})
_NO_MITIGATION = frozenset(
    {
        "",
        "-",
        "?",
        "none",
        "none yet",
        "no",
        "n/a",
        "na",
        "null",
        "false",
        "true",
        "yes",
        "tbd",
        "todo",
        "unknown",
    }
)
_CATEGORY_OF_KIND = {
    "perf_regression": "performance",
    "benchmark_result": "performance",
    "codegen_observation": "performance",
    "failing_test": "correctness",
}
_PROPERTIES = LABEL_KEYS | {"severity", "suggestion", "security-severity", "mitigation"}


def read_run(run: Json) -> Reviews:
    """Read a run as one source, and one member for each result, in order. It never raises."""
    reader = _Reader(run)
    results = run.get("results")
    members = tuple(map(reader.member, results, range(len(results)))) if isinstance(results, list) else ()
    if warning := word(facts_of(run).get("warning")):
        reader.warn(warning)
    return Reviews(sources=(reader.source,), members=members, warnings=tuple(sorted(reader.warnings)))


def tool_name(run: Json) -> str | None:
    tool = obj(run, "tool")
    return word(obj(tool, "driver").get("name")) or word(tool.get("name"))


def tool_slug(name: str) -> str:
    """Shorten a tool's name: `Semgrep OSS` becomes `semgrep`, and `Snyk Container` `snyk-container`."""
    name = name.lower()
    if (first := name.partition(" ")[0]) in _ONE_WORD_NAMES:
        name = first
    return "-".join(re.findall(r"[\w+#]+(?:\.\w+)*", _SHORT_NAMES.get(name, name)[:200])) or "unknown"


def source_of(run: Json, rules: Mapping[str, Json]) -> Source:
    facts, name = facts_of(run), tool_name(run) or "unknown"
    slug = word(facts.get("slug")) or tool_slug(name)
    return Source(
        slug=slug,
        input=word(facts.get("input")) or slug,
        format=word(facts.get("format")) or "sarif",
        tool=name,
        run=run,
        rules=rules,
        commit=word(facts.get("commit")) or _revision(run),
        score=as_float(facts.get("score")),
        captured_at=word(facts.get("captured_at")),
        target=word(facts.get("target")),
        seen=word(facts.get("seen")),
        folders=folders_of(run),
        carried=next((each for each in get_args(Retention) if each == facts.get("carried")), None),
        merged_from_head=word(facts.get("merged_from_head")),
        no_agent=bool(facts.get("no_agent")),
        passed=frozenset(map(str, array(facts.get("passed")))),
        skipped=frozenset(map(str, array(facts.get("skipped")))),
        idle=bool(facts.get("idle")),
        compared=bool(facts.get("compared")),
        examined=frozenset(map(str, array(facts.get("examined")))),
        failures=tuple(filter(None, map(word, array(facts.get("failures"))))) or tuple(_failures(run, name)),
    )


def _revision(run: Json) -> str | None:
    """Return the commit, where the run names just one."""
    revisions = {word(obj(each).get("revisionId")) for each in array(run.get("versionControlProvenance"))}
    revision = revisions.pop() if len(revisions) == 1 else None
    return revision.lower() if revision and re.fullmatch(r"[0-9a-fA-F]{7,64}", revision) else None


def _errors(run: Json) -> Iterator[str]:
    """Yield the error-level notifications of either kind. In SARIF, each means that the run failed."""
    for invocation in map(obj, array(run.get("invocations"))):
        keys = ("toolExecutionNotifications", "toolConfigurationNotifications")
        for note in (obj(each) for key in keys for each in array(invocation.get(key))):
            if (word(note.get("level")) or "").lower() == "error":
                text = text_of(note.get("message")) or text_of(obj(note, "exception").get("message"))
                yield _placed(note, text)


def _placed(note: Json, text: str | None) -> str:
    file = word(obj(physical_location(note), "artifactLocation").get("uri"))
    return (f"{file}: " if file else "") + (text or "an unnamed error")


def _summarise(errors: list[str]) -> str:
    shown = "; ".join(" ".join(error[:300].split()).rstrip(".") for error in errors[:_SHOWN])
    return shown + (f"; and {len(errors) - _SHOWN} more" if len(errors) > _SHOWN else "")


def _read_no_file(run: Json) -> bool:
    """Bandit's SARIF keeps metrics for each file that it read."""
    return bool(facts_of(run).get("read_no_file")) or list(obj(run, "properties", "metrics")) == ["_totals"]


def _failures(run: Json, name: str) -> Iterator[str]:
    errors = list(_errors(run))
    invocations = map(obj, array(run.get("invocations")))
    if errors or any(as_bool(each.get("executionSuccessful")) is False for each in invocations):
        yield f"{name} reports that its run failed{': ' if errors else ''}{_summarise(errors)}. {_AGAIN}"
    elif not isinstance(run.get("results"), list):
        yield f"The run of {name} has no list of `results`, so it failed. Run it again."
    elif any(obj(each).get(key) for each in array(run.get("invocations")) for key in _CUT_SHORT):
        yield f"{name} was interrupted, or did not start. Run it again."
    elif unread := [
        each for each in run["results"] if type(each) is dict and each.get("ruleId") in _UNREAD_RULES
    ]:
        errors = [_placed(each, text_of(each.get("message"))) for each in unread]
        yield f"{name} could not read its files: {_summarise(errors)}. {_AGAIN}"
    elif not run["results"] and _read_no_file(run) and not facts_of(run).get("given_files"):
        yield f"{name} read no file. Check the paths that it is given, and run it again."
    if obj(run, "externalPropertyFileReferences").get("results"):
        yield f"{name} keeps results in other files, which are not read. Have it write them into the log."
    # Qodana leaves its run "successful" when it could not build the project.
    sanity = map(obj, array(obj(run, "properties").get("qodana.sanity.results")))
    if errors := [text_of(each.get("message")) or "" for each in sanity if each.get("level") == "error"]:
        yield f"{name} could not analyse the project: {_summarise(errors)}. {_AGAIN}"


class _Reader:
    def __init__(self, run: Json) -> None:
        self.rules, self.paths = Rules(run), Paths(run)
        self.source = source_of(run, self.rules.by_id)
        self.prose = facts_of(run).get("prose") is True or self.source.tool == _JUDGE
        self.warnings: set[str] = set()
        self._severities: dict[str, Severity] = {}
        self._blanks: dict[tuple[Rule, str], Member] = {}

    def warn(self, text: str) -> None:
        self.warnings.add(f"{self.source.input}: {text}")

    def severity(self, written: str) -> Severity:
        if (severity := self._severities.get(written)) is None:
            if (severity := parse_severity(written) or parse_severity_phrase(written)) is None:
                self.warn(f"the severity {written[:60]!r} is unknown, and is read as medium.")
            severity = self._severities[written] = severity or "medium"
        return severity

    def member(self, result: Any, index: int) -> Member:
        """Read the fields that nearly every result has. `refine` reads the rare ones, for speed."""
        if not isinstance(result, dict):
            return self.malformed(result, index, "it is not an object")
        rule = self.rules.of(result)
        claim = self.rules.message(result, rule)
        if claim is None and not self.prose:
            described = (text_of(rule.metadata.get(key)) for key in ("shortDescription", "fullDescription"))
            claim = next(filter(None, described), rule.id)
        if claim is None:
            return self.malformed(result, index, "it has no message")
        level = result.get("level")
        blank = self._blanks.get((rule, level)) if type(level) is str else None
        blank = blank or self.blank(rule, word(level) or self.rules.default_level(result, rule))
        if level == blank.severity_word and rule.id and result.get("ruleId") == rule.id:
            # The values stay the same. Sharing the two strings saves 4% of a large run's memory.
            result["level"], result["ruleId"] = blank.severity_word, rule.id
        path = quote = start = end = left = right = fix = None
        physical = physical_location(result)
        # A line means nothing without its file.
        if physical and (path := self.paths.of(physical["artifactLocation"])):
            region = physical.get("region")
            if isinstance(region, dict):
                start, end, left, right = span_of(region)
                if "snippet" in region and not starts_before_context(physical, start):
                    quote = quote_of(region, start, end)
            if start is None:
                start, end, _, _ = span_of(obj(physical, "contextRegion"))
        edits: Any = ()
        if "fixes" in result:
            for offered in map(obj, array(result["fixes"])):
                edits = edits_of(offered, self.paths, path)
                described_fix = text_of(offered.get("description"))
                fix = described_fix if edits else fix or described_fix
                if edits:
                    break
        member = replace(
            blank,
            raw=result,
            claim=claim,
            path=path,
            line_start=start,
            line_end=end,
            column_start=left,
            column_end=right,
            quote=quote,
            fix=fix,
            edits=edits,
        )
        properties = obj(result["properties"]) if "properties" in result else NOTHING
        if _RARE_KEYS.isdisjoint(result) and (not properties or _PROPERTIES.isdisjoint(properties)):
            return member
        return self.refine(member, rule, properties)

    def blank(self, rule: Rule, level: str) -> Member:
        """Return what the members of one rule and level have in common."""
        if (rule, level) not in self._blanks:
            self._blanks[rule, level] = Member(
                source=self.source,
                raw=NOTHING,
                claim="",
                severity=self.severity(level),
                severity_word=level,
                security_severity=rule.security_severity,
                rule_id=rule.id,
                cwes=rule.cwes,
                prose=self.prose,
                hinted_category=rule.category,
                commit=self.source.commit,
                secret=rule.secret,
            )
        return self._blanks[rule, level]

    def malformed(self, result: Any, index: int, cause: str) -> Member:
        return Member(
            source=self.source,
            raw=result if isinstance(result, dict) else {"properties": {KEY: {"extra": {"entry": result}}}},
            claim=f"Malformed finding at results[{index}]",
            severity="medium",
            malformed=f"results[{index}]: {cause}. Correct it, or run the reviewer again.",
        )

    def refine(self, member: Member, rule: Rule, properties: Json) -> Member:
        result, facts = member.raw, obj(properties, KEY)
        stated = word(facts.get("category")) or word(properties.get("category"))
        category = parse_category(stated) if stated else None
        suggestion = text_of(properties.get("suggestion"))
        prose = self.prose or (isinstance(properties.get("severity"), str) and bool(category or suggestion))
        severity, written = self.graded(member, facts, properties, prose)
        labels = labels_of(properties)
        labels += filter(None, [word(facts.get("category_hint"))])
        own_cwes = (*cwes_of(properties, array(result.get("taxa"))), *parse_cwes(facts.get("cwes")))
        cwes = tuple(dict.fromkeys((*rule.cwes, *own_cwes)))
        kind, extra = word(facts.get("kind")), obj(facts, "extra")
        labels += [_CATEGORY_OF_KIND[kind]] if kind in _CATEGORY_OF_KIND else []
        score = security_severity(properties)
        return replace(
            member,
            severity=severity,
            severity_word=written,
            security_severity=score or member.security_severity,
            own_id=word(facts.get("id")),
            cwes=cwes,
            prose=prose,
            stated_category=category,
            hinted_category=(category_of(labels) if labels else None)
            or ("security" if score else rule.category),
            kind=kind,
            test=word(extra.get("test")) if kind == "failing_test" else None,
            uncertain=bool(extra.get("uncertain")),
            fix_cost=word(extra.get("fix-cost-now") or extra.get("fix_cost_now")) if extra else None,
            type=word(facts.get("type")),
            confidence=as_float(facts.get("confidence")),
            section=word(facts.get("section")),
            quote=as_text(facts.get("quote")) or member.quote,
            quote_is_own=facts.get("quote_is_own") is True and as_text(facts.get("quote")) is not None,
            commit=word(facts.get("commit")) or member.commit,
            fix=word(facts.get("fix")) or word(suggestion) or member.fix or _mitigation(properties),
            mitigation=_mitigation(facts),
            secret=rule.secret or facts.get("secret") is True or names_a_secret(labels, cwes),
            suppressed=word(facts.get("suppressed")) or suppression_of(result),
            discard=word(facts["discard"]) if "discard" in facts else None,
            outside_scope=facts.get("suppressed") == OUTSIDE_SCOPE,
            malformed=word(facts.get("malformed")),
        )

    def graded(
        self, member: Member, facts: Json, properties: Json, prose: bool
    ) -> tuple[Severity, str | None]:
        """Return the severity, and the reviewer's own word for it."""
        written = word(facts.get("severity"))
        if means := word(facts.get("means")):
            return self.severity(means), written
        if written:
            return self.severity(written), written
        if self.source.is_drop and "malformed" not in facts:
            self.warn("a finding has no severity, and is read as medium.")
        if (written := word(properties.get("severity"))) and (
            prose or parse_severity(written) or parse_severity_phrase(written)
        ):
            severity = self.severity(written)
            # A screener's word is finer than its level. Any other may only raise the level.
            trusted = prose and parse_severity(written) is not None
            if trusted or SEVERITY_RANK[severity] <= SEVERITY_RANK[member.severity]:
                return severity, written
        kind = (word(member.raw.get("kind")) or "").lower()
        if kind in ("pass", "notapplicable", "informational", "open", "review") and "level" not in member.raw:
            return "info", kind
        return member.severity, None if KEY in properties else member.severity_word


def _mitigation(fields: Json) -> str | None:
    """Return the stated mitigation. Among a result's own properties, it is only the reviewer's advice."""
    text = word(fields.get("mitigation"))
    return None if (text or "").lower().rstrip(".") in _NO_MITIGATION else text


def suppression_of(result: Json) -> str | None:
    kind = (word(result.get("kind")) or "").lower()
    if kind in ("pass", "notapplicable"):
        return "the tool marks it as passing" if kind == "pass" else "the tool marks it as not applicable"
    if (word(result.get("baselineState")) or "").lower() == "absent":
        return "the tool marks it as gone since its baseline"
    suppressions = [each for each in array(result.get("suppressions")) if isinstance(each, dict) and each]
    states = {(word(each.get("status") or each.get("state")) or "accepted").lower() for each in suppressions}
    if states != {"accepted"}:
        return None
    where = "in the source" if suppressions[0].get("kind") == "inSource" else "by the tool's own settings"
    why = word(suppressions[0].get("justification"))
    return f"suppressed {where}: {why}" if why else f"suppressed {where}"
