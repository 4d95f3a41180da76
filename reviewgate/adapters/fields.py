"""Read the fields of a finding, however its author spelled them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from reviewgate.decoding.values import as_bool, as_float, as_int, as_text
from reviewgate.decoding.yaml import line_of
from reviewgate.model.member import Json
from reviewgate.model.scales import parse_severity_phrase
from reviewgate.sarif.access import array, obj
from reviewgate.sarif.build import KEY, LEVEL_OF, make_region, make_result

_NUMBER = r"L?(\d{1,15})"
_RANGE = rf"{_NUMBER}(?:\s*(?:-|–|—|\.\.|to)\s*{_NUMBER})?"
_NO_FILE = {"", "-", "n/a", "none", "null", "unknown", "various", "multiple", "multiple files"}


@lru_cache(maxsize=4096)
def _fold(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")


class _Shape(dict[tuple[str, ...], tuple[str, ...]]):
    """For the entries that share their keys: which of these answer to some names, best first."""

    def __init__(self, keys: tuple[str, ...]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for key in keys:
            self._spellings.setdefault(_fold(key), []).append(key)

    def __missing__(self, names: tuple[str, ...]) -> tuple[str, ...]:
        found = [sorted(self._spellings.get(_fold(name), ()), key=name.__ne__) for name in names]
        self[names] = tuple(key for keys in found for key in keys)
        return self[names]


_shape = lru_cache(maxsize=256)(_Shape)


class Fields:
    """A mapping whose keys match in any letter case, with or without `_` and `-`.

    Each reader takes several names and gives the first value that it can use, else None. Anything but a
    mapping has no fields.
    """

    def __init__(self, entry: object) -> None:
        self.entry: Json = entry if isinstance(entry, dict) else {}
        self._keys = _shape(tuple(self.entry))
        self._used: set[str] = set()

    def has(self, *names: str) -> bool:
        """Tell whether any of the keys is there, even with no value."""
        return bool(self._keys[names])

    def _first(self, names: tuple[str, ...], convert: Any) -> Any:
        for key in self._keys[names]:
            if (value := convert(self.entry[key])) is not None:
                self._used.add(key)
                return value
        return None

    def get(self, *names: str) -> Any:
        return self._first(names, _itself) if self._keys[names] else None

    def text(self, *names: str) -> str | None:
        """Return trimmed text. A list of texts gives one to a line."""
        for key in self._keys[names]:
            value = self.entry[key]
            if (text := value if type(value) is str else _joined(value)) and not text.isspace():
                self._used.add(key)
                return text.strip()
        return None

    def verbatim(self, *names: str) -> str | None:
        """Return text with its indentation."""
        text: str | None = self._first(names, _joined)
        return text

    def integer(self, *names: str) -> int | None:
        number: int | None = self._first(names, as_int)
        return number

    def number(self, *names: str) -> float | None:
        number: float | None = self._first(names, as_float)
        return number

    def lines(self, *names: str) -> tuple[int | None, int | None]:
        """Return the first and last line of a field such as `line: 10-14`."""
        return self._first(names, _line_range) or (None, None)

    def severity(self) -> str | None:
        """Return the word under `severity`, else under `priority`, where 0 to 3 stand for P0 to P3."""
        written = self.text("severity")
        if not self.has("priority") or (written and parse_severity_phrase(written)):
            return written
        priority = re.sub(r"^(?=[0-3]$)", "P", Fields(self.entry).text("priority") or "")
        return priority if parse_severity_phrase(priority) else written

    def place(self) -> "Place":
        """Return the place, from the keys that are usual for it."""
        written = self.text("file", "path", "file_path", "file_name")
        inner = None if written else self._first(("location",), _mapping)
        # Of a list of files, the first.
        place = Fields(inner).place() if inner else parse_place(written and written.partition("\n")[0])
        if not written and not inner and (written := self.text("location")):
            place = parse_place(written.partition("\n")[0])
            if place.path and not place.line_start and not re.search(r"\w/\w|\.\w+$", place.path[-300:]):
                place = Place(section=written)  # Words such as "in the login flow" name no file.
        start, end = self.lines("line_start", "start_line", "line", "lines", "line_number", "line_range")
        end = self.lines("line_end", "end_line")[0] or end
        if start is None:
            start, end = place.line_start or end, end or place.line_end
        return Place(place.path, start, end, self.text("section") or place.section)

    def rest(self) -> Json:
        """Return the fields that no reader has taken."""
        if len(self._used) == len(self.entry):
            return {}
        return {
            key: value for key, value in self.entry.items() if key not in self._used and value is not None
        }


def _itself(value: object) -> object:
    return value


def _line_range(value: object) -> object:
    return pair if (pair := parse_lines(value))[0] else None


def _mapping(value: object) -> object:
    return value if isinstance(value, dict) else None


def _joined(value: object) -> str | None:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return "\n".join(text for item in value if (text := as_text(item))) or None
    return as_text(value)


class Place(NamedTuple):
    path: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    section: str | None = None

    @property
    def region(self) -> Json:
        return make_region(self.line_start, self.line_end)


def parse_lines(value: object) -> tuple[int | None, int | None]:
    """Return the lines in `12`, `"10-14"`, `"L10-L14"`, `"lines 3 to 5"`, `[10, 14]` or `{start, end}`."""
    if (number := as_int(value)) is not None:
        return (number if number > 0 else None), None
    if isinstance(value, dict):
        return as_int(value.get("start", value.get("begin"))), as_int(value.get("end"))
    if isinstance(value, list):
        numbers = [n for item in value if (n := as_int(item)) and n > 0]
        return (min(numbers), max(numbers)) if numbers else (None, None)
    if isinstance(value, str) and (found := re.match(rf"(?i)(?:lines?|~)?\s*{_RANGE}", value.strip()[:80])):
        return int(found[1]) or None, int(found[2]) if found[2] else None
    return None, None


@lru_cache(maxsize=1024)
def parse_place(text: str | None) -> Place:
    """Read `path`, `path:12`, `path:10-14`, `path:12:5`, `path#L10-L14` or `path:Section`."""
    text = (text or "").strip().strip("`")
    if text.lower().strip("()<>") in _NO_FILE:
        return Place()
    if found := re.search(rf"(?i),? \(?lines? {_RANGE}\)?$", text[-60:]) if " " in text else None:
        path = text[: -len(found[0])].rstrip(": ").strip("`")
        return Place(path or None, int(found[1]) or None, int(found[2]) if found[2] else None)
    if len(text) > 4096 or (":" not in text and "#" not in text):
        return Place(text)
    if found := re.search(rf"(?::\s?|#(?=L)){_RANGE}(?::\d+(?:-[\d:]+)?|,[\d, -]+| \(.*\))?$", text):
        end = int(found[2]) if found[2] else None
        return Place(text[: found.start()] or None, int(found[1]) or None, end)
    # A drive letter's colon and a URL's are followed by a slash.
    if found := re.search(r":(?![/\\])", text):
        return Place(text[: found.start()].strip() or None, section=text[found.end() :].strip(": ") or None)
    return Place(text)


def parse_confidence(value: object) -> float | None:
    """Read a fraction or a percentage as 0 to 100. 1 means 100, so that it is never filtered out."""
    percent = isinstance(value, str) and value.rstrip().endswith("%")
    number = as_float(str(value).rstrip("% ") if percent else value)
    if number is None or not 0 <= number <= 100:
        return None
    return round(number * 100, 6) if number <= 1 and not percent else number


def read_score(fields: Fields, *names: str) -> tuple[float | None, list[str]]:
    """Return a review's score. An unusable one is a failure, since omitting it would skip its conditions."""
    written = fields.get(*names)
    score = as_float(
        re.sub(r"/ ?5(?:\.0)?$", "", written).replace(",", ".") if isinstance(written, str) else written
    )
    if written is None or (score is not None and 0 <= score <= 5):
        return score, []
    return None, [f"`{names[0]}` is {str(written)[:40]!r}, which is no score. Write a number from 1 to 5."]


def reported_failure(fields: Fields) -> list[str]:
    """Return what a review says at its top level about having failed."""
    error = fields.get("error", "errors")
    status = (as_text(Fields(fields.entry).get("status")) or "").lower()
    if error and str(error).lower() not in ("none", "no", "false"):
        return [f"The reviewer reports an error: {str(error)[:300].rstrip('.')}. Run it again."]
    if status in ("failed", "failure", "error", "incomplete", "partial", "timeout", "aborted", "cancelled"):
        return [f"The review has the status {status!r}. Run it again."]
    if as_bool(Fields(fields.entry).get("complete")) is False:
        return ["The review says that it is not complete. Run it again."]
    if not any(value and isinstance(value, list) for value in fields.entry.values()):
        from reviewgate.runners.refusal import refusal_in

        words = "\n".join(value[:2000] for value in fields.entry.values() if isinstance(value, str))
        if refusal := refusal_in(words):
            return [f"The review lists nothing, and says: {refusal}. Run it again."]
    return []


def malformed(entry: object, position: str, cause: str, remedy: str) -> Json:
    """Return the result that stands for an entry which cannot be judged. `position` is like `findings[3]`."""
    line = line_of(entry)
    where = f"{position}, line {line}" if line else position
    return make_result(
        f"Malformed finding at {position}",
        id=Fields(entry).text("id"),
        malformed=f"{where}: {cause}. {remedy}",
        extra={"entry": entry},
    )


def as_results(entries: list[Any]) -> list[Json]:
    """Return SARIF results as they are, with a malformed one in place of each that is not an object."""
    remedy = "Correct it, or run the reviewer again."
    return [
        entry if isinstance(entry, dict) else malformed(entry, f"results[{n}]", "it is not an object", remedy)
        for n, entry in enumerate(entries)
    ]


RUN_AGAIN = "Run the reviewer again."


def listed(data: object) -> list[Any]:
    """Return the entries of an array or of JSON Lines, which may have just one line."""
    return data if isinstance(data, list) else [data] if isinstance(data, dict) else []


def objects(data: object) -> list[Json]:
    """Return the entries that are objects."""
    return [entry for entry in listed(data) if isinstance(entry, dict)]


def lines_of(text: str) -> list[str]:
    """Split a text report into lines. One that was copied from a web page has no-break spaces."""
    return text.replace("\xa0", " ").split("\n")


def paragraphs(*texts: str | None) -> str:
    """Return a title and its explanation as one claim, without saying anything twice."""
    kept: list[str] = []
    for text in filter(None, texts):
        if kept and text.startswith(kept[-1]):
            kept[-1] = text
        elif text not in kept:
            kept.append(text)
    return "\n\n".join(kept)


def read_each(entries: object, name: str, read: Callable[[Fields], Json | None], needs: str) -> list[Json]:
    """Read each entry as a result. If `read` returns None, the entry lacks `needs` and is malformed."""
    if not isinstance(entries, list):
        return [malformed(entries, name, "it is not a list", "Write `[]` for a review with no findings.")]
    return [
        (read(Fields(entry)) if isinstance(entry, dict) else None)
        or malformed(entry, f"{name}[{index}]", f"the finding has no {needs}", "Add it, or remove the entry.")
        for index, entry in enumerate(entries)
    ]


def grade_unstated(run: Json) -> None:
    """Grade by their words those findings of a review in prose that state no severity."""
    for result in array(run.get("results")):
        facts = obj(result, "properties", KEY)
        if KEY in obj(result, "properties") and not facts.keys() & {"severity", "means", "malformed"}:
            from reviewgate.matching.severity import grade

            is_security = "security" in (facts.get("category"), facts.get("category_hint"))
            severity = grade(str(obj(result, "message").get("text")), is_security=is_security).severity
            result["level"], result["properties"][KEY] = LEVEL_OF[severity], {**facts, "means": severity}


def failed(who: str, detail: object = None) -> str:
    """Return the message for a reviewer that reports its own failure."""
    if isinstance(detail, list) and detail:
        detail = detail[0]
    if isinstance(detail, dict):
        detail = Fields(detail).text("message", "error", "reason", "type") or detail
    said = " ".join(str(detail)[:300].split()).rstrip(".") if detail and detail is not True else ""
    return f"{who} failed: {said}. {RUN_AGAIN}" if said else f"{who} failed. {RUN_AGAIN}"


_REJECTS = (
    r"fail(?:ed|ure)?|block(?:ed)?|reject(?:ed)?|request(?:ed)? changes|changes (?:requested|required)"
    r"|needs \w+|not (?:ready|approved)(?: .*)?|do not merge|no go|(?:patch is )?incorrect"
)


def rejection_of(top: Fields) -> str | None:
    """Return the words in which a review's own verdict rejects the change. They still count as unread."""
    top = Fields(top.entry)
    for word in map(top.text, ("verdict", "decision", "overall_correctness", "event", "status", "result")):
        if word and re.fullmatch(_REJECTS, re.sub("[_-]", " ", word[:80].lower()).rstrip(".")):
            return word
    return "not approved" if as_bool(top.get("success", "ok", "approved")) is False else None


def with_rejection(run: Json, verdict: str | None) -> Json:
    """Record that the review rejects the change. If it gives no open finding as its reason, it has failed."""
    facts = run["properties"][KEY]
    if verdict and any(
        "suppressed" not in obj(each, "properties", KEY) for each in array(run.get("results"))
    ):
        facts["rejection"] = verdict[:80]
    elif verdict and not facts.get("failures"):
        facts["failures"], run["invocations"] = [unlisted(verdict)], [{"executionSuccessful": False}]
    return run


def unlisted(verdict: str) -> str:
    """Return the message for a review that rejects the change and gives nothing to count."""
    return f"the review says `{verdict[:80]}` but lists no finding. Read its summary, or run it again."
