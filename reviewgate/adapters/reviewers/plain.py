"""Read a plain list of findings, as a model writes one: bare, wrapped, or grouped by file or severity."""

import re
from typing import NamedTuple

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import (
    Fields,
    failed,
    listed,
    malformed,
    objects,
    parse_place,
    rejection_of,
    with_rejection,
)
from reviewgate.adapters.markdown.markers import read_marker
from reviewgate.adapters.reviewers.entry import (
    FIXES,
    PATHS,
    STARTS,
    TEXTS,
    TITLES,
    Entry,
    is_finding,
    is_serious,
    place_of,
    read_entry,
    severity_of,
    spaced,
)
from reviewgate.decoding.values import as_bool
from reviewgate.model.member import Json
from reviewgate.model.scales import (
    parse_severity,
)
from reviewgate.sarif.access import facts_of, obj
from reviewgate.sarif.build import make_result, make_run

_FAULTS = (
    r"(?:\w+ ){0,2}(?:findings|issues|problems|violations|vulnerabilities|bugs|defects|concerns"
    r"|blockers|flaws)(?: found| identified| detected)?|required (?:changes|fixes)|(?:changes|fixes) required"
)
_LIST = rf"{_FAULTS}|(?:\w+ )?comments|results|annotations|diagnostics|suggestions|items|reviews"
_NO_FINDINGS = r"strength|^positives?\b|praise|^good|^meta|^stat(?:istic)?s$|counts?$"
_SETTLED = r"^(?:resolved|fixed|dismissed|suppressed|false positives?|rejected|excluded|ignored)\b"
_BROKEN = r"error|errored|time[d _-]*out|cancell?ed|aborted|crashed|incomplete|partial|skipped|degraded"
_UNFINISHED = r"pending|running|in[ _-]progress|queued|interrupted|rate[ _-]limited"
_REPEATS = r"top |key |(?:result|response|output)$"
_POINTERS = ("severity", "priority", "claim", "issue", "problem", "location", "range")
_VAGUE = ("items", "warnings", "annotations", "suggestions")
_NO_TEXT = ("the finding has no text", "Add `message` or `description`, or remove the entry.")


def _bucket(name: str) -> str | None:
    """Return the severity that a key such as `critical`, `warnings` or `major_issues` gives its entries."""
    word = re.sub(r"(?: (?:priority|severity))?(?: (?:issues|findings|problems|bugs))?$", "", name)
    return next((each for each in (word, word.removesuffix("s")) if parse_severity(each)), None)


def _names_faults(name: str) -> bool:
    """Tell whether a list under this key holds findings, whatever its entries look like."""
    if re.match(r"(?:related|linked|closed|closing) ", name):
        return False  # These are a tracker's issues.
    return bool(re.fullmatch(_FAULTS, name)) or (is_serious(_bucket(name)) and not name.startswith("error"))


def _is_sentence(item: object) -> bool:
    return isinstance(item, str) and " " in item.strip()


def _failure(top: Fields) -> object:
    """Return what an object says went wrong with the review, if anything."""
    error = top.get("error", "error_message", "exception")
    if error and as_bool(error) is not False and str(error).lower() not in ("none", "null"):
        return top.text("message") or error if error is True else error
    errors = top.get("errors")
    if (
        isinstance(errors, list | str)
        and errors
        and not any(Fields(e).has("line", "severity") for e in listed(errors))
    ):
        return errors
    status = top.text("status", "state") or (None if top.has(*PATHS) else top.text("type")) or ""
    if (
        re.fullmatch(f"{_BROKEN}|{_UNFINISHED}", status.lower())
        or as_bool(top.get("is_error", "truncated", "timed_out"))
        or as_bool(top.get("completed", "complete", "review_completed")) is False
        or top.has("documentation_url")
    ):
        return top.text("message", "reason", "result") or f"its status is `{status or 'unfinished'}`"
    return None


def _is_pointed(value: object) -> bool:
    """Tell whether this is a finding even under an unknown key. A note on a changed file is not."""
    entry = Fields(value)
    return is_finding(value) and entry.has(*STARTS, *FIXES, *_POINTERS)


def _holds_findings(value: Json) -> bool:
    """Tell whether an object groups findings. A finding's own `suggestions` do not count."""
    lists = [(key, items) for key, items in value.items() if isinstance(items, list)]
    if not lists:
        return False
    entry = Fields(value)
    if entry.has("line", "line_start", "start_line") or (entry.has("severity") and entry.has(*PATHS)):
        return any(
            (key.lower() in ("findings", "issues") and objects(items))
            or (_names_faults(spaced(key)) and any(map(_is_pointed, items)))
            for key, items in lists
        )
    return any(
        spaced(key) in ("findings", "issues")
        or any(map(is_finding, items[:5]))
        or (_names_faults(spaced(key)) and any(map(_is_sentence, items)) and not is_finding(value))
        or (not items and re.fullmatch(_LIST, spaced(key)) and not entry.has("severity"))
        for key, items in lists
    )


def _is_single(value: object) -> bool:
    """Tell whether this is one finding, and neither a group of them nor an error that names a path."""
    if not isinstance(value, dict) or not is_finding(value) or _holds_findings(value):
        return False
    return _is_pointed(value) or not (_failure(Fields(value)) or Fields(value).has("verdict", "review"))


class _Context(NamedTuple):
    """What the keys around an entry say about it."""

    path: str | None = None
    word: str | None = None
    settled: str | None = None


class _Reader:
    """Collects the findings of a document, wherever its author nested them."""

    def __init__(self, doc: Document, *, embedded: bool = False) -> None:
        self.doc = doc
        self.embedded = embedded
        self.results: list[Json] = []
        self.failures: list[str] = []
        self.rejection: str | None = None
        self.is_review = False
        self.extra: Json = {}
        for value in doc.values:
            self._top(value)

    def _top(self, value: object) -> None:
        self.is_review |= value == []
        for entry in listed(value):
            single = _is_single(entry)
            self.is_review |= single
            if isinstance(entry, list):
                self._top(entry)
            elif single or not (isinstance(entry, dict) and self._wrapper(entry, "", _Context())):
                self._entry(entry, f"[{len(self.results)}]", _Context())

    def _wrapper(self, value: Json, prefix: str, context: _Context) -> bool:
        """Read the lists in an object. False if it has none, and reports no failure either."""
        top = Fields(value)
        context = context._replace(path=top.text(*PATHS) or context.path)
        found = False
        if prefix.count(".") <= 1 and (failure := _failure(top)):
            self.failures.append(failed("the reviewer", failure))
            found = True
        self.rejection = self.rejection or rejection_of(top)
        # What may only repeat the findings is read after them.
        for key in sorted(value, key=lambda key: bool(re.match(_REPEATS, spaced(key)))):
            if self._member(key, value[key], f"{prefix}{key}", context):
                found = True
            elif not prefix:
                self.extra[key] = value[key]
        self.is_review |= found
        return found

    def _member(self, key: str, value: object, position: str, context: _Context) -> bool:
        name = spaced(key)
        is_list = re.fullmatch(_LIST, name) is not None
        if is_path := re.fullmatch(r"\S*(?:/\S+|\.[A-Za-z]\w{0,7})", key[:300]) is not None:
            context = context._replace(path=key)
        elif re.search(_NO_FINDINGS, name):
            return False
        elif re.search(_SETTLED, name):
            context = context._replace(settled=f"the reviewer lists it under `{key}`")
        elif word := _bucket(name):
            context = context._replace(word=word)
            is_list = is_list or name not in ("notes", "info", "error", "errors")
        if isinstance(value, dict):
            if is_list and value and all(map(_is_single, value.values())):
                value = list(value.values())
            elif _is_single(value) and _is_pointed(value):
                value = [value]
            else:
                return self._wrapper(value, f"{position}.", context)
        if isinstance(value, list):
            return self._list(name, value, position, context, wanted=is_list or is_path)
        if isinstance(value, str) and name in ("result", "response", "output"):
            return not self.results and not self.embedded and self._embedded(value)
        if name in ("findings", "issues") and not isinstance(value, int) and "." not in position:
            remedy = "Write `[]` for a review with no findings."
            self.results.append(malformed(value, position, "it is not a list", remedy))
            return True
        return False

    def _list(
        self, name: str, items: list[object], position: str, context: _Context, *, wanted: bool
    ) -> bool:
        wanted = wanted or any(is_serious(read_marker(str(e)[:200]).word) for e in items if _is_sentence(e))
        is_about_files = not wanted and "file" in name
        if not wanted and not any(_is_pointed(item) or _holds_findings(item) for item in objects(items)):
            return False
        known = {_identity(result) for result in self.results} if re.match(_REPEATS, name) else set()
        for index, item in enumerate(items):
            if isinstance(item, dict) and _holds_findings(item):
                self._wrapper(item, f"{position}[{index}].", context)
            elif not (is_about_files and not _is_pointed(item)) and not (known and isinstance(item, str)):
                self._entry(item, f"{position}[{index}]", context)
                if known and _identity(self.results[-1]) in known:
                    self.results.pop()
        # An empty `warnings` or `items` stands in all kinds of files that are no review.
        return bool(items) or not (name in _VAGUE or re.search(r"[./]", name))

    def _embedded(self, text: str) -> bool:
        """Read the model's answer from the string in which an agent's command line wraps it."""
        answer = Document(text.encode(errors="replace"), self.doc.name, self.doc.limits)
        inner = _Reader(answer, embedded=True)
        if not inner.is_review or (answer.prose and not inner.results):
            return False  # The findings may be in the prose.
        self.results += inner.results
        self.failures += inner.failures
        self.rejection = self.rejection or inner.rejection
        return True

    def _entry(self, item: object, position: str, context: _Context) -> None:
        path, word, settled = context
        result = None
        if isinstance(item, dict):
            result = read_entry(Entry(item), path=path, word=word, suppressed=settled)
        elif isinstance(item, str) and " " in item.strip() and not position.startswith("["):
            marker = read_marker(item)
            place = parse_place(next(iter(marker.rest.split(maxsplit=1)), "").rstrip(":"))
            result = make_result(
                item.strip(),
                path=place.path if place.line_start else path,
                region=place.region,
                severity=marker.word or word,
                means=marker.means,
                suppressed=settled,
            )
        self.results.append(result or malformed(item, position, *_NO_TEXT))


class _Beside(_Reader):
    """Collects the findings under the keys that another format's reader left, except those that it read."""

    def __init__(self, rest: Json, read: list[Json]) -> None:
        super().__init__(Document(b"[]", "review"), embedded=True)
        self._ids = {str(facts_of(result).get("id")) for result in read}
        self._said = [(_bare(str(obj(result, "message").get("text"))), result) for result in read]
        for key, value in rest.items():
            if isinstance(value, list | dict):
                self._member(key, value, key, _Context())

    def _list(
        self, name: str, items: list[object], position: str, context: _Context, *, wanted: bool
    ) -> bool:
        wanted = _names_faults(name) or (wanted and is_serious(context.word) and "error" not in name)
        items = [] if context.settled else [item for item in items if not self._repeats(item, context)]
        return super()._list(name, items, position, context, wanted=wanted)

    def _repeats(self, item: object, context: _Context) -> bool:
        """Tell whether an entry only points at a finding, or says it again in the same file."""
        if not isinstance(item, dict) and not _is_sentence(item):
            return str(item) in self._ids or not str(item).isalpha() or str(item).lower() == "none"
        entry = Entry(item)
        text = _bare(item if isinstance(item, str) else entry.text(*TITLES, *TEXTS) or "")
        path, word = place_of(entry).path, severity_of(entry)[0] or context.word
        return bool(text) and any(
            said.startswith(text)
            and (not path or path in str(result.get("locations")))
            and (result.get("level") == "error" or not is_serious(word))
            for said, result in self._said
        )


def _bare(text: str) -> str:
    return " ".join(re.findall(r"\w+", text[:500].lower()))


def findings_beside(rest: Json, read: list[Json]) -> list[Json]:
    """Return the findings in further lists, such as `blockers`, that a model adds to a known format."""
    return _Beside(rest, read).results if any(isinstance(e, list | dict) for e in rest.values()) else []


def _identity(result: Json) -> str:
    return repr((result["message"], result["level"], result.get("locations")))


def recognises(doc: Document) -> bool:
    entries = listed(doc.data)
    return any(map(_is_single, entries[:5])) or _Reader(doc).is_review


def read(doc: Document) -> list[Json]:
    reader = _Reader(doc)
    top = Fields(reader.extra)
    name = top.text("source_slug", "reviewer", "tool", "agent")
    name = name if name and len(name) <= 60 else None
    commit = top.text("head_sha", "commit", "commit_sha", "commit_id")
    run = make_run(
        "findings-list",
        name or "reviewer",
        reader.results,
        slug=name,
        prose=True,
        commit=commit if re.fullmatch(r"[0-9a-f]{7,64}", commit or "") else None,
        failures=reader.failures,
        extra=reader.extra,
    )
    return [with_rejection(run, reader.rejection)]
