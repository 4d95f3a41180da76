"""A plain list of findings, as a model writes one when asked: bare, wrapped, or grouped by file or severity."""

import re

from reviewgate.adapters.document import Document
from reviewgate.adapters.entries import RUN_AGAIN, failed, listed, unlisted
from reviewgate.adapters.fields import Fields, malformed, parse_place
from reviewgate.adapters.reviewers.plain_entry import PATHS, is_finding, read_entry
from reviewgate.decoding.values import as_bool
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_severity
from reviewgate.sarif.build import make_result, make_run

_LIST = (
    r"(?:\w+ )?(?:findings|issues|comments|problems|violations|vulnerabilities|bugs|defects|concerns)"
    r"|results|annotations|diagnostics|suggestions|items|reviews"
)
_NO_FINDINGS = (
    r"strength|positive (?:\w+)|^positives|praise|highlight|good|summary|meta|stat(?:istic)?s|count|scope"
)
_SETTLED = r"^(?:resolved|fixed|dismissed|suppressed|false positives?|rejected|excluded|ignored)\b"
_BROKEN = r"error|errored|time[d _-]*out|cancell?ed|aborted|crashed|incomplete|partial|skipped|degraded"
_UNFINISHED = r"pending|running|in[ _-]progress|queued|interrupted|rate[ _-]limited"
_REJECTS = (
    r"fail(?:ed|ure)?|block(?:ed)?|reject(?:ed)?|request[ _-]changes|changes[ _-]requested|needs[ _-]\w+"
)
_TELLING_PROSE = (
    r"(?i)\w\.[a-z]{1,5}(?::| line )\d|\b(?:could ?n[o']t|cannot|can't|unable to|failed to) "
    r"(?:review|read|access|complete|analy[sz]e|open|finish)|^(?:error|fatal|traceback)\b|rate limit|timed out"
)
_NO_TEXT = ("the finding has no text", "Add `message` or `description`, or remove the entry.")


def _spaced(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", key[:100]).lower()


def _bucket(name: str) -> str | None:
    """The severity that a key such as `critical`, `warnings` or `major_issues` gives its entries."""
    word = re.sub(r"(?: (?:priority|severity))?(?: (?:issues|findings|problems|bugs))?$", "", name)
    return next((each for each in (word, word.removesuffix("s")) if parse_severity(each)), None)


def _failure(top: Fields) -> object:
    """What an object says went wrong with the review, if anything."""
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
    status = top.text("status", "state", "type") or ""
    if (
        re.fullmatch(f"{_BROKEN}|{_UNFINISHED}", status.lower())
        or as_bool(top.get("is_error", "truncated", "timed_out"))
        or as_bool(top.get("completed", "complete", "review_completed")) is False
        or top.has("documentation_url")
    ):
        return top.text("message", "reason", "result") or f"its status is `{status or 'unfinished'}`"
    return None


class _Reader:
    """Collects the findings of a document, wherever its author nested them."""

    def __init__(self, doc: Document) -> None:
        self.doc = doc
        self.results: list[Json] = []
        self.failures: list[str] = []
        self.rejection: str | None = None
        self.is_review = False
        self.extra: Json = {}
        for value in doc.values:
            self._top(value)

    def _top(self, value: object) -> None:
        for index, entry in enumerate(listed(value)):
            self.is_review |= is_finding(entry)
            position = f"[{index}]" if isinstance(value, list) else f"[{len(self.results)}]"
            if isinstance(entry, list):
                self._top(entry)
            elif not is_finding(entry) or self._holds_findings(entry):
                if not (isinstance(entry, dict) and self._wrapper(entry, "", None, None)):
                    self._entry(entry, position, None, None, None)
            else:
                self._entry(entry, position, None, None, None)
        self.is_review |= value == []

    def _holds_findings(self, value: Json) -> bool:
        """Whether an object groups findings. A finding's own `suggestions` and `comments` do not make it one."""
        entry = Fields(value)
        is_one = entry.has("line", "line_start", "start_line") or (
            entry.has("severity") and entry.has(*PATHS)
        )
        return any(
            isinstance(items, list)
            and (key.lower() in ("findings", "issues") or (not is_one and any(map(is_finding, items[:5]))))
            and (not is_one or any(isinstance(item, dict) for item in items))
            for key, items in value.items()
        )

    def _wrapper(self, value: Json, prefix: str, path: str | None, word: str | None) -> bool:
        """Read the lists in an object. False if it has none, and reports no failure either."""
        top = Fields(value)
        path = top.text(*PATHS) or path
        found = False
        if not prefix.count(".") > 1 and (failure := _failure(top)):
            self.failures.append(failed("the reviewer", failure))
            found = True
        verdict = top.text("verdict", "decision", "status", "result") or ""
        if re.fullmatch(_REJECTS, verdict.lower()) or as_bool(top.get("success", "ok", "approved")) is False:
            self.rejection = verdict or "not successful"
        for key, inner in value.items():
            if self._member(key, inner, f"{prefix}{key}", path, word):
                found = True
            elif not prefix:
                self.extra[key] = inner
        self.is_review |= found
        return found

    def _member(self, key: str, value: object, position: str, path: str | None, word: str | None) -> bool:
        name = _spaced(key)
        settled = f"the reviewer lists it under `{key}`" if re.search(_SETTLED, name) else None
        is_list = re.fullmatch(_LIST, name) is not None
        if (
            not settled
            and not is_list
            and " " not in key
            and "." not in key
            and re.search(_NO_FINDINGS, name)
        ):
            return False
        is_path = re.fullmatch(r"\S*(?:/\S+|\.[A-Za-z]\w{0,7})", key[:300]) is not None
        path, word = key if is_path else path, _bucket(name) or word
        if isinstance(value, dict):
            if is_list and value and all(map(is_finding, value.values())):
                value = list(value.values())
            elif is_list and is_finding(value) and not self._holds_findings(value):
                value = [value]
            else:
                return self._wrapper(value, f"{position}.", path, word)
        if isinstance(value, str) and name in ("result", "response", "output") and re.search(r"[\[{]", value):
            return self._embedded(value)
        if not isinstance(value, list):
            if name in ("findings", "issues") and not isinstance(value, int) and "." not in position:
                remedy = "Write `[]` for a review with no findings."
                self.results.append(malformed(value, position, "it is not a list", remedy))
                return True
            return False
        wanted = is_list or (_bucket(name) and name not in ("notes", "info", "errors"))
        if not wanted and not any(
            is_finding(item) or (isinstance(item, dict) and (is_path or self._holds_findings(item)))
            for item in value[:20]
        ):
            return False
        if name.startswith(("top ", "key ")) and self.results:
            return False  # It repeats the worst of the list before it.
        for index, item in enumerate(value):
            if isinstance(item, dict) and self._holds_findings(item):
                self._wrapper(item, f"{position}[{index}].", path, word)
            elif not (isinstance(item, dict) and name == "files" and not is_finding(item)):
                self._entry(item, f"{position}[{index}]", path, word, settled)
        # An empty `warnings` or `items` stands in all kinds of files that are no review.
        return bool(value) or name not in ("items", "warnings", "annotations", "suggestions")

    def _embedded(self, text: str) -> bool:
        """An agent's command line wraps the model's answer in a string."""
        inner = _Reader(Document(text.encode(errors="replace"), self.doc.name, self.doc.limits))
        if inner.is_review and not self.results:
            self.results += inner.results
            self.failures += inner.all_failures()
        return inner.is_review

    def _entry(
        self, item: object, position: str, path: str | None, word: str | None, settled: str | None
    ) -> None:
        result = None
        if isinstance(item, dict):
            result = read_entry(Fields(item), path=path, word=word, suppressed=settled)
        elif isinstance(item, str) and " " in item.strip() and not position.startswith("["):
            place = parse_place(item.split(maxsplit=1)[0].rstrip(":"))
            path = place.path if place.line_start else path
            result = make_result(
                item.strip(), path=path, region=place.region, severity=word, suppressed=settled
            )
        self.results.append(result or malformed(item, position, *_NO_TEXT))

    def all_failures(self) -> list[str]:
        """What the reviewer reported, else the signs that an empty list is not the whole story."""
        if self.failures or self.results:
            return self.failures
        if self.rejection:
            return [unlisted(self.rejection)]
        if len(self.doc.prose) > 2000 or re.search(_TELLING_PROSE, self.doc.prose):
            return [f"the list is empty, but the text around it names a problem or a failure. {RUN_AGAIN}"]
        return []


def recognises(doc: Document) -> bool:
    entries = listed(doc.data)
    return any(map(is_finding, entries[:5])) or _Reader(doc).is_review


def read(doc: Document) -> list[Json]:
    reader = _Reader(doc)
    top = Fields(reader.extra)
    name = top.text("source_slug", "reviewer", "tool", "agent")
    name = name if name and len(name) <= 60 else None
    commit = top.text("head_sha", "commit", "commit_sha", "commit_id")
    return [
        make_run(
            "findings-list",
            name or "reviewer",
            reader.results,
            slug=name,
            prose=True,
            commit=commit if re.fullmatch(r"[0-9a-f]{7,64}", commit or "") else None,
            failures=reader.all_failures(),
            extra=reader.extra,
        )
    ]
