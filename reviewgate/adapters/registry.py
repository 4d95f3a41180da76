"""Recognise an input by its content, and hand it to its reader."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePosixPath
from typing import Protocol, cast

from reviewgate.adapters.document import Document
from reviewgate.decoding.files import check_size
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, facts_of, obj
from reviewgate.sarif.build import KEY
from reviewgate.sarif.record import Record, unpack
from reviewgate.sarif.secrets import scrub

MORE: tuple[str, ...] = (
    "reviewgate.adapters.tools.checkstyle",
    "reviewgate.adapters.tools.junit",
    "reviewgate.adapters.reviewers.codex",
    "reviewgate.adapters.reviewers.coderabbit",
    "reviewgate.adapters.reviewers.claude_security",
    "reviewgate.adapters.reviewers.compound",
    "reviewgate.adapters.reviewers.pr_agent",
    "reviewgate.adapters.comments",
    "reviewgate.adapters.tools.rdjson",
    "reviewgate.adapters.tools.codequality",
    "reviewgate.adapters.tools.pylint",
    "reviewgate.adapters.tools.native",
    "reviewgate.adapters.reviewers.staged",
    "reviewgate.adapters.reviewers.age",
    "reviewgate.adapters.reviewers.codex_report",
    "reviewgate.adapters.reviewers.codex_text",
    "reviewgate.adapters.reviewers.plain",
)
"""Module names, in the order of detection. The plain list accepts the most, so it comes last."""


Input = Record

_FIRST = ("sarif", "captured", "drop", "reviewers.perspective", "reviewers.screener")
_PIECE_OF_DATA = r"""(?m)["']: ?["\[{\d].*[,}\]]$|^[ \t]*[}\]],?$|(?:```|~~~)\w+\s*\Z"""
_FAILURE = (
    r"(?im)^[^\w\n]{0,9}(?:\w*error|fatal|traceback|panic|killed)\b(?! handling)"
    r"|(?:could not|couldn't|unable to|failed to|cannot|can't) (?!find any|see any|identify any)"
    r"|timed out|rate limit"
)
_CITATION = r"\w\.[A-Za-z]{1,5}`?(?::| line |, line )\d"


class UnrecognisedError(ReviewgateError):
    """The input is in no known format, as opposed to a damaged one of a known format."""


class RegistryError(ReviewgateError):
    """The input holds settings, not findings."""


class Adapter(Protocol):
    """What a module of this package offers."""

    def recognises(self, doc: Document) -> bool: ...

    def read(self, doc: Document) -> list[Json]: ...


def read_input(data: bytes, name: str, limits: Limits, slug: str | None = None) -> Input:
    """One input as SARIF runs. Raises if it is empty, cut off, past a limit or in no known format."""
    check_size(len(data), name, limits)
    doc = Document(data, name, limits)
    if data[:1] not in (b"{", b"[") and not doc.text.strip():
        raise ReviewgateError(
            "it is empty",
            remedy="Check that the reviewer ran. A clean review is `[]`.",
            where=name,
        )
    try:
        if not doc.prose:
            found = _read_data(doc, slug)
        # A report in prose may quote data, so its own format comes first.
        elif (found := _adapt(doc.as_text(), slug)) is None and (found := _read_data(doc, slug)):
            _check_prose(doc, found)
    except ReviewgateError as error:
        error.where = error.where or name
        raise
    if found is None:
        raise doc.fault or _unrecognised(doc)
    return found


def _adapters() -> Iterator[Adapter]:
    for name in _FIRST:
        yield cast(Adapter, import_module(f"reviewgate.adapters.{name}"))
    for name in MORE:
        yield cast(Adapter, import_module(name))


def _read_data(doc: Document, slug: str | None) -> Input | None:
    """The input as one review, or as several that were joined into one file."""
    data = doc.data
    if not isinstance(data, list) or not data:
        return _adapt(doc, slug)
    if all(isinstance(page, list) for page in data):
        return _adapt(doc.holding([entry for page in data for entry in page]), slug)
    if not any(map(_is_whole_review, data)):
        return _adapt(doc, slug)
    parts = []
    for number, value in enumerate(data, 1):
        if (part := _adapt(doc.holding(value), slug)) is None:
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


def _adapt(doc: Document, slug: str | None) -> Input | None:
    if (record := unpack(doc.data)) is not None:
        if record.sightings is None:  # Other tools' runs were joined with ours.
            for run in record.runs:
                _stamp_foreign(run, doc)
        return record
    _refuse_summaries(obj(doc.data))
    for adapter in _adapters():
        if adapter.recognises(doc):
            runs = [_stamp(run, doc.name, slug) for run in adapter.read(doc)]
            return Input(runs=runs, rulings=adapter.rulings(doc) if hasattr(adapter, "rulings") else ())
    return None


def _stamp_foreign(run: object, doc: Document) -> None:
    if not isinstance(run, dict):
        raise ReviewgateError("one of its `runs` is not an object", remedy="Join the reports again.")
    if "input" not in facts_of(run):
        from reviewgate.adapters import sarif

        run.update(_stamp(sarif.read(doc.holding({"runs": [run]}))[0], doc.name, None))


def _stamp(run: Json, name: str, slug: str | None) -> Json:
    scrub(run)
    facts = run["properties"][KEY]
    facts["input"] = facts.get("input") or name
    facts["slug"] = slug or facts.get("slug") or _stem(name)
    return run


def _stem(name: str) -> str:
    if name in ("-", "<stdin>"):
        return "stdin"
    stem = PurePosixPath(name.replace("\\", "/")).stem
    return re.sub(r"\.(?:sarif|junit|checkstyle|codequality)$", "", stem) or "unknown"


def _refuse_summaries(data: Json) -> None:
    """These hold a verdict or settings but not the findings, so a lenient adapter would find them clean."""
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
    empty = not any(run.get("results") for run in found.runs)
    if re.search(_PIECE_OF_DATA, "\n".join(line[-300:] for line in doc.prose.split("\n"))):
        failure = "Beside its data stands a piece of more, so it was cut off or damaged."
    elif empty and (re.search(_FAILURE, doc.prose) or re.search(_CITATION, doc.prose)):
        failure = "Its data is empty, but the text around it tells of an error or cites code."
    else:
        return
    for run in found.runs[:1]:
        facts = facts_of(run)
        failures = [
            *array(facts.get("failures")),
            f"{failure} Run the reviewer again, and save only its data.",
        ]
        run["properties"] = {**obj(run, "properties"), KEY: {**facts, "failures": failures}}


def _unrecognised(doc: Document) -> ReviewgateError:
    if isinstance(doc.data, dict):
        seen = f" (its keys: {', '.join(repr(key[:40]) for key in list(doc.data)[:6]) or 'none'})"
    elif doc.data is None:
        seen = f" (it begins {doc.text.lstrip()[:60].splitlines()[0]!r})" if doc.text.strip() else ""
    else:
        seen = ""
    return UnrecognisedError(
        f"its format is not recognised{seen}",
        remedy="Have the tool write SARIF, or write the findings as a review drop.",
        where=doc.name,
    )
