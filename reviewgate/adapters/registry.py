"""Recognise an input by its content, and hand it to its reader."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, get_args

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import grade_unstated
from reviewgate.adapters.tools import known
from reviewgate.decoding.files import check_size
from reviewgate.model.config import Limits
from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, facts_of, obj
from reviewgate.sarif.build import KEY, make_run
from reviewgate.sarif.record import Record, unpack
from reviewgate.sarif.secrets import scrub

Input = Record
Syntax = Literal["data", "xml", "text"]
"""The view of a document that a reader looks at. `data` is JSON or YAML."""
Tier = Literal["exact", "shaped", "fallback"]
"""An exact format has a specification, a shaped one is known by its look, and a fallback takes the rest."""

_ALIASES = {"github": "text", "gitlab": "codequality", "rdjsonl": "rdjson"}
_OF_TOOLS = ("text", "diff")
_PIECE_OF_DATA = r"""(?m)["']: ?["\[{\d].*[,}\]]$|^[ \t]*[}\]],?$|(?:```|~~~)\w+\s*\Z"""
_MORE_DATA = r'(?m)^[^\w\s`]{1,4} ?\{"\w+":'
"""An object after a separator that is not known."""
_FAILURE = (
    r"(?im)^[^\w\n]{0,9}(?:\w*error|fatal|traceback|panic|killed)\b(?! handling)"
    r"|(?:could not|couldn't|unable to|failed to|cannot|can't) (?!find any|see any|identify any)"
    r"|timed out|rate limit"
)
_CITATION = r"\w\.[A-Za-z]{1,5}`?(?::| line |, line )\d"
_FOR_PEOPLE = (
    r"\s*<(?i:!doctype html|html)[\s>]|## \S+ reviewgate: [A-Z]{4}"
    r"|(?:.*\n){1,9}(?:Blocked|Let through|Could not judge everything)[ a-z]*\. Risk \w+: "
    r"|<\?xml [^>]*>\s*<testsuites name=\"reviewgate\"[^>]*>\s*<testsuite [^>]*name=\"reviewgate\.gate\""
)
"""How a web page begins, and our own Markdown, text and JUnit. Each could pass for a milder review."""
_OUR_ANNOTATIONS = r"(?m)^reviewgate: (?:PASS|CONDITIONAL|FAIL), .*\s*\Z"
"""How our annotations for GitHub end. They have one word for critical and high."""


class UnrecognisedError(ReviewgateError):
    """The input is in no known format, as opposed to a damaged one of a known format."""


class RegistryError(ReviewgateError):
    """The input holds settings, not findings."""


class Reader(NamedTuple):
    """How one format is recognised and turned into SARIF runs."""

    name: str
    syntax: Syntax
    tier: Tier
    recognises: Callable[[Document], bool]
    read: Callable[[Document], list[Json]]
    outranks: tuple[str, ...] = ()
    """Later rows of its tier that are known to match some of its inputs too, and give way."""
    rulings: Callable[[Document], tuple[Decision, ...]] = lambda doc: ()


def readers(last: Tier = "fallback") -> Iterator[Reader]:
    """Yield the table of readers up to the tier `last`, importing no later one."""
    from reviewgate.adapters import drop, sarif
    from reviewgate.adapters.reviewers import perspective
    from reviewgate.adapters.tools import checkstyle, junit

    yield Reader("sarif", "data", "exact", sarif.recognises, sarif.read, ("screener",))
    yield Reader(
        "drop", "data", "exact", drop.recognises, drop.read, ("perspective", "screener"), drop.rulings
    )
    yield Reader("perspective", "data", "exact", perspective.recognises, perspective.read, ("screener",))
    yield Reader("screener", "data", "exact", sarif.recognises_results, sarif.read_results)
    yield Reader("checkstyle", "xml", "exact", checkstyle.recognises, checkstyle.read)
    yield Reader("junit", "xml", "exact", junit.recognises, junit.read)
    if last == "exact":
        return
    from reviewgate.adapters import comments
    from reviewgate.adapters.reviewers import age, coderabbit, codex, compound, plain, pr_agent, staged
    from reviewgate.adapters.reviewers import claude_security as security
    from reviewgate.adapters.tools import codequality, formatter, native, rdjson, text

    yield Reader("codex", "data", "shaped", codex.recognises, codex.read, ("claude-security", "compound"))
    yield Reader("coderabbit", "data", "shaped", coderabbit.recognises, coderabbit.read)
    yield Reader("claude-security", "data", "shaped", security.recognises, security.read, ("compound",))
    yield Reader("compound", "data", "shaped", compound.recognises, compound.read)
    yield Reader("pr-agent", "data", "shaped", pr_agent.recognises, pr_agent.read)
    yield Reader("github-comments", "data", "shaped", comments.recognises, comments.read)
    yield Reader("rdjson", "data", "shaped", rdjson.recognises, rdjson.read)
    yield Reader("codequality", "data", "shaped", codequality.recognises, codequality.read)
    yield Reader("cppcheck-xml", "xml", "shaped", native.recognises_cppcheck, native.read_cppcheck)
    yield Reader("staged", "text", "shaped", staged.recognises, staged.read, ("age", "codex-text"))
    yield Reader("age", "text", "shaped", age.recognises, age.read, ("codex-text",))
    yield Reader(
        "codex-report", "text", "shaped", codex.recognises_report, codex.read_report, ("codex-text",)
    )
    yield Reader("codex-text", "text", "shaped", codex.recognises_text, codex.read_text)
    yield Reader(
        "coderabbit-text", "text", "shaped", coderabbit.recognises_text, coderabbit.read_text, ("diff",)
    )
    yield Reader("diff", "text", "shaped", formatter.recognises, formatter.read)
    yield Reader("markdown", "text", "fallback", _recognises_prose, _read_prose, ("text",))
    yield Reader("text", "text", "fallback", text.recognises, text.read)
    yield Reader("native-json", "data", "fallback", native.recognises, native.read, ("list",))
    yield Reader("list", "data", "fallback", plain.recognises, plain.read)


def _recognises_prose(doc: Document) -> bool:
    from reviewgate.adapters.reviewers import prose

    return prose.recognises(doc)


def _read_prose(doc: Document) -> list[Json]:
    from reviewgate.adapters.reviewers import prose

    return prose.read(doc)


def read_input(
    data: bytes,
    name: str,
    limits: Limits,
    slug: str | None = None,
    format: str | None = None,
    *,
    allow_empty: bool = False,
    patterns: tuple[tuple[str, str], ...] = (),
) -> Input:
    """Read one input as SARIF runs. `format` names its reader, in place of detection, or its tool.

    With `allow_empty`, a tool that says nothing has found nothing.
    `patterns` is the config's `named_patterns`.

    Raises `ReviewgateError` if the input is empty, cut off, past a limit or in no known format.
    """
    tool = format if format in known.NAMES else None
    named = _named(format) if format and not tool else None
    check_size(len(data), name, limits)
    doc = Document(data, name, limits)
    doc.patterns, doc.allow_empty, doc.tool = patterns, allow_empty, tool or ""
    silent = (
        allow_empty and len(data) < 100_000 and re.fullmatch(rb"(?:(?:# \S+\n)*+\{\}\s*+)+", data)
    )  # As `go vet` is.
    if silent or (data[:1] not in (b"{", b"[") and not doc.text.strip()):
        if allow_empty:
            return Input(runs=[_stamp(make_run("text", tool or "linter", [], slug=tool), name, slug)])
        raise ReviewgateError(
            "it is empty",
            remedy="Check that the reviewer ran. A clean review is `[]`. "
            "If the tool prints nothing when it finds nothing, add --allow-empty.",
            where=name,
        )
    if data[:1] not in (b"{", b"[") and (
        re.match(_FOR_PEOPLE, doc.text[:5000]) or re.search(_OUR_ANNOTATIONS, doc.text[-5000:])
    ):
        raise UnrecognisedError(
            "it is a web page, or one of reviewgate's reports for people, so it holds no whole review",
            remedy="Pass the reviewers' own files, or reviewgate's JSON or SARIF report.",
            where=name,
        )
    try:
        if reader := named if named and named.name in _OF_TOOLS else None if named else _for_tools(doc):
            forced = reader._replace(recognises=bool) if reader.name == "text" else reader
            found = _adapt(doc.as_text(), slug, forced)
        else:
            found = _read_mixed(doc, slug, named) if doc.prose else _read_data(doc, slug, named)
    except ReviewgateError as error:
        error.where = error.where or name
        raise
    if found is None and named and not doc.fault:
        remedy = "Check the file, or leave the format to be detected."
        raise ReviewgateError(f"it is not in the format {named.name}", remedy=remedy, where=name)
    if found is None:
        raise doc.fault or _unrecognised(doc)
    return found


def _for_tools(doc: Document) -> Reader | None:
    """Return the reader of an input that is plainly a tool's text, so that it is not parsed as data."""
    if doc.may_be_go_vet:
        from reviewgate.adapters.tools import go_vet

        if go_vet.recognises(doc):
            return Reader("go-vet", "text", "shaped", bool, go_vet.read)
    if doc.begins_as_data:
        return None
    from reviewgate.adapters.tools import formatter, text

    if formatter.recognises(doc):
        return Reader("diff", "text", "shaped", formatter.recognises, formatter.read)
    return Reader("text", "text", "shaped", bool, text.read) if text.is_plainly_output(doc) else None


def _choose(doc: Document, named: Reader | None) -> Reader | None:
    """Return the one reader of the first tier that recognises the document."""
    if named:
        return named if named.recognises(doc) else None
    # Data comes before text in each tier, so that JSON is not decoded and searched as text.
    for tier, syntax in product(get_args(Tier), get_args(Syntax)):
        matches: list[Reader] = []
        for row in readers(tier):
            outranked = any(row.name in match.outranks for match in matches)
            if (row.tier, row.syntax) == (tier, syntax) and not outranked and row.recognises(doc):
                matches.append(row)
        if len(matches) > 1:
            raise ReviewgateError(
                f"it matches more than one format: {' and '.join(row.name for row in matches)}",
                remedy="Save each review in a file of its own, as its reviewer wrote it.",
            )
        if matches:
            return matches[0]
    return None


def _named(format: str) -> Reader:
    table = {reader.name: reader for reader in readers()}
    table |= {alias: table[name] for alias, name in _ALIASES.items()}
    if format not in table:
        remedy = f"Choose from {', '.join(table)}, or a tool: {', '.join(sorted(known.NAMES))}."
        raise ReviewgateError(f"unknown input format {format!r}", remedy=remedy)
    return table[format]


def _read_mixed(doc: Document, slug: str | None, named: Reader | None) -> Input | None:
    """Read text with data in it. A report in a known format may quote data, so that format comes first."""
    text = _adapt(doc.as_text(), slug, named)
    if text and (named or not _is_markdown(text)):
        return text
    data = _read_data(doc, slug, named)
    if data is None or _is_markdown(data):
        return text
    said, listed = (_count(each) if each else 0 for each in (text, data))
    # The text is more than a summary of the data.
    if text and (said > listed or (any(map(_is_placed, _serious(text))) and not _serious(data))):
        return (
            Input(runs=[*text.runs, *data.runs], problems=data.problems, rulings=data.rulings)
            if listed
            else text
        )
    _check_prose(doc, data)
    return data


def _count(found: Input) -> int:
    results = (result for run in found.runs for result in array(run.get("results")))
    return sum("malformed" not in obj(result, "properties", KEY) for result in results)


def _serious(found: Input) -> list[Json]:
    results = (obj(result) for run in found.runs for result in array(run.get("results")))
    return [result for result in results if result.get("level") == "error"]


def _is_placed(result: Json) -> bool:
    return any(obj(each, "physicalLocation", "region") for each in array(result.get("locations")))


def _is_markdown(found: Input) -> bool:
    return any(facts_of(run).get("format") == "markdown" for run in found.runs)


def _read_data(doc: Document, slug: str | None, named: Reader | None) -> Input | None:
    """Read the input as one review, or as several that were joined into one file."""
    data = doc.data
    if not isinstance(data, list) or not data:
        return _adapt(doc, slug, named)
    if all(isinstance(page, list) for page in data):
        return _adapt(doc.holding([entry for page in data for entry in page]), slug, named)
    if not any(map(_is_whole_review, data)):
        return _adapt(doc, slug, named)
    parts = []
    for number, value in enumerate(data, 1):
        if (part := _adapt(doc.holding(value), slug, named)) is None:
            raise ReviewgateError(
                f"part {number} of its {len(data)} is in no known format",
                remedy="Save each review in a file of its own.",
            )
        parts.append(part)
    return Input(
        runs=[run for part in parts for run in part.runs],
        problems=tuple(problem for part in parts for problem in part.problems),
        rulings=tuple(ruling for part in parts for ruling in part.rulings),
    )


def _is_whole_review(value: object) -> bool:
    review = obj(value)
    lists = (review.get(key) for key in ("runs", "findings", "dimensions"))
    return "type" not in review and any(isinstance(each, list) for each in lists)


def _adapt(doc: Document, slug: str | None, named: Reader | None) -> Input | None:
    if (record := unpack(doc.data)) is not None:
        if record.sightings is None:  # Other tools' runs were joined with ours.
            for run in record.runs:
                _stamp_foreign(run, doc)
        return record
    _refuse_summaries(obj(doc.data))
    if (reader := _choose(doc, named)) is None:
        return None
    return Input(runs=[_stamp(run, doc.name, slug) for run in reader.read(doc)], rulings=reader.rulings(doc))


def _stamp_foreign(run: object, doc: Document) -> None:
    if not isinstance(run, dict):
        raise ReviewgateError("one of its `runs` is not an object", remedy="Join the reports again.")
    if "input" not in facts_of(run):
        from reviewgate.adapters import sarif

        run.update(_stamp(sarif.read(doc.holding({"runs": [run]}))[0], doc.name, None))


def _stamp(run: Json, name: str, slug: str | None) -> Json:
    scrub(run)
    facts = run["properties"][KEY]
    if facts.get("prose") and facts.get("format") != "drop":
        grade_unstated(run)
    facts["input"] = facts.get("input") or name
    if facts.pop("renamed", False) and not slug:
        facts["alias"] = _stem(name)
    facts["slug"] = slug or facts.get("slug") or _stem(name)
    return run


def _stem(name: str) -> str:
    if name in ("-", "<stdin>"):
        return "stdin"
    stem = PurePosixPath(name.replace("\\", "/")).stem
    return re.sub(r"\.(?:sarif|junit|checkstyle|codequality)$", "", stem) or "unknown"


def _refuse_summaries(data: Json) -> None:
    """Refuse files with a verdict or settings but no findings, which a lenient reader would call clean."""
    if "verdict" in data and ("perspective_scores" in data or "findings_summary" in data):
        raise ReviewgateError(
            "it is a synthesis, which sums reviews up and does not hold them whole",
            remedy="Pass the individual reviews, or reviewgate's JSON report.",
        )
    if "perspectives" in data and "quality_gates" in data:
        raise RegistryError("it is a review registry, not a review", remedy="Pass it with --registry.")
    if "waves" in data and ("merged_at" in data or "stale_findings" in data):
        raise ReviewgateError(
            "it is a merged plan without a `format_version`, so reviewgate did not write it",
            remedy="Pass the drops that it was made from, or move it away.",
        )


def _check_prose(doc: Document, found: Input) -> None:
    """Fail a review whose surrounding text shows that the data is not all of it."""
    from reviewgate.adapters.tools.text.failures import failures_around

    empty = not any(run.get("results") for run in found.runs)
    of_tools = not any(facts_of(run).get("prose") for run in found.runs)
    remedy = "Run the reviewer again, and save only its data."
    ends = "\n".join(line[-300:] for line in doc.prose.split("\n"))
    if re.search(_PIECE_OF_DATA, ends) or re.search(_MORE_DATA, doc.prose):
        failure = f"Beside its data stands a piece of more, so it was cut off or damaged. {remedy}"
    elif empty and (re.search(_FAILURE, doc.prose) or re.search(_CITATION, doc.prose)):
        failure = f"Its data is empty, but the text around it tells of an error or cites code. {remedy}"
    elif (empty or of_tools) and (crashes := failures_around(doc.prose, findings=False)):
        failure = crashes[0]
    else:
        return
    for run in found.runs[:1]:
        facts = facts_of(run)
        failures = [*(each for each in array(facts.get("failures")) if each != failure), failure]
        run["properties"] = {**obj(run, "properties"), KEY: {**facts, "failures": failures}}


def _unrecognised(doc: Document) -> ReviewgateError:
    if doc.test_log:
        runner, remedy = doc.test_log
        return UnrecognisedError(f"the output of `{runner}` is not read", remedy=remedy, where=doc.name)
    if doc.data is None and "\n<?xml " in doc.text:
        remedy = "If that is only a notice on standard error, pass the output without `2>&1`."
        return UnrecognisedError("other text stands before its XML", remedy=remedy, where=doc.name)
    if isinstance(doc.data, dict):
        seen = f" (its keys: {', '.join(repr(key[:40]) for key in list(doc.data)[:6]) or 'none'})"
    elif doc.data is None:
        seen = f" (it begins {doc.text.lstrip()[:60].splitlines()[0]!r})" if doc.text.strip() else ""
    else:
        seen = ""
    return UnrecognisedError(
        f"its format is not recognised{seen}",
        remedy="Check that the tool ran. Have it write SARIF, describe its lines under `patterns` "
        "in the config, or write the findings as a review drop.",
        where=doc.name,
    )
