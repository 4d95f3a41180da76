"""Read paths, lines and replacements from SARIF."""

import re
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from msgspec.structs import force_setattr

from reviewgate.decoding.values import as_int
from reviewgate.model.member import REDACTED, Edit, Folders, Json, Source
from reviewgate.sarif.access import NOTHING, array, at, facts_of, obj, text_of, word

Span = tuple[int | None, int | None, int | None, int | None]
"""First line, last line, first column, and the column after the last."""

_NOWHERE: Span = (None, None, None, None)
_LONGEST_CHAIN = 32
_MASKS = ("requires login", "redacted", "[redacted]", "<redacted>")


def folders_of(run: Json) -> Folders:
    recorded = obj(facts_of(run), "folders")
    return Folders(*(word(recorded.get(key)) or "" for key in Folders._fields))


def record_folders(source: Source, seen: dict[str, str]) -> None:
    """Complete a source that was just read, and its run, so that the stored forms keep the folders."""
    facts = facts_of(source.run)
    folders = {key: at for key, at in (seen | {"stated": working_directory(source.run)}).items() if at}
    if folders and facts and "folders" not in facts and "captured_from" not in facts:
        facts["folders"] = folders
        force_setattr(source, "folders", folders_of(source.run))


def working_directory(run: Json) -> str | None:
    """Return the folder in which the tool says that it ran, if it names just one."""
    paths = Paths(run)
    stated = {paths.of(obj(each).get("workingDirectory")) for each in array(run.get("invocations"))} - {None}
    return stated.pop() if len(stated) == 1 else None


class Paths:
    """Turns the artifact locations of one run into plain paths."""

    def __init__(self, run: Json) -> None:
        self._bases = obj(run, "originalUriBaseIds")
        self._artifacts = array(run.get("artifacts"))
        self._resolved = cache(self._resolve)

    def of(self, location: object) -> str | None:
        """Return the path. The `uri` outranks the index, which some tools get wrong."""
        if not isinstance(location, dict):
            location = {"uri": location}
        uri, base = location.get("uri"), location.get("uriBaseId")
        if type(uri) is not str or not uri:
            listed = obj(at(self._artifacts, location.get("index")), "location")
            uri, base = word(uri) or word(listed.get("uri")), listed.get("uriBaseId", base)
            if uri is None:
                return None
        return self._resolved(uri, base) if base and type(base) is str else self._resolved(uri)

    def _resolve(self, uri: str, base: str | None = None) -> str | None:
        path, seen = _decode(uri), set[str]()
        while base and base not in seen and len(seen) < _LONGEST_CHAIN and not _is_absolute(path):
            seen.add(base)
            entry = self._bases.get(base)
            prefix = word(entry.get("uri") if isinstance(entry, dict) else entry)
            if entry is None and _is_absolute(_decode(base)):
                prefix = base
            if prefix:
                path = f"{_decode(prefix).rstrip('/')}/{path}"
            base = word(obj(entry).get("uriBaseId"))
        return re.sub(r"^(?:\./+)+", "", path) or None


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or re.match(r"[A-Za-z][A-Za-z0-9+.-]{0,20}:/", path) is not None


def _decode(uri: str) -> str:
    path = uri.strip().replace("\\", "/")
    if is_file := path[:5].lower() == "file:":
        # Tools write `file://src/a.py` for a relative path far more often than they name a host.
        path = re.sub(r"(?i)^file:(?://(?:localhost(?=/))?)?", "", path)
    with suppress(UnicodeDecodeError):  # Then the tool did not encode it, and `%` is part of the name.
        path = unquote(path, errors="strict").replace("\\", "/")
    return path[1:] if re.match(r"/[A-Za-z]:/" if not is_file else r"/[A-Za-z]:(?:/|$)", path) else path


def physical_location(result: Json) -> Json:
    """Return the first location that names a file."""
    try:  # This runs several times for every result, and nearly all of them have this shape.
        first: Json = result["locations"][0]["physicalLocation"]
        if first["artifactLocation"]:
            return first
    except (LookupError, TypeError):
        pass
    for location in array(result.get("locations")):
        physical = location.get("physicalLocation") if isinstance(location, dict) else None
        if isinstance(physical, dict) and physical.get("artifactLocation"):
            return physical
    target = result.get("analysisTarget")
    return {"artifactLocation": target} if target else NOTHING


def span_of(region: Json) -> Span:
    """Return a region's numbers. One below 1 means "unknown"."""
    start, end = region.get("startLine"), region.get("endLine")
    left, right = region.get("startColumn"), region.get("endColumn")
    if type(start) is type(end) is type(left) is type(right) is int and (
        0 < start <= end < 1 << 31 and 0 < left < 1 << 31 and 0 < right < 1 << 31
    ):
        return start, end, left, right
    if isinstance(start, str) and (both := re.fullmatch(r"\s*(\d{1,15})\s*[-–]\s*(\d{1,15})\s*", start)):
        start, end = both[1], end or both[2]
    if (start := _positive(start)) is None:
        return _NOWHERE
    end = _positive(end) or start
    return (start, end, _positive(left), _positive(right)) if start <= end else (end, start, None, None)


def _positive(value: object) -> int | None:
    number = None if value is None else as_int(value)
    return number if number is not None and number > 0 else None


def starts_before_context(physical: Json, start: int | None) -> bool:
    """Detect Bandit's report of a call over several lines, whose snippet is some other line."""
    context = physical.get("contextRegion")
    first = context.get("startLine") if isinstance(context, dict) else None
    return isinstance(first, int) and start is not None and start < first


def quote_of(region: Json, start: int | None, end: int | None) -> str | None:
    """Return a region's snippet, without the numbered lines of context that gosec adds."""
    text = text_of(region.get("snippet"))
    if text is None:
        return None
    if len(text) < 20 and text.strip().lower() in _MASKS:
        return REDACTED
    if start and end and text[0].isdigit():
        lines = [re.match(r"(\d{1,15}): ?(.*)", line) for line in text.rstrip("\n").split("\n")]
        if all(lines) and (own := [line[2] for line in lines if line and start <= int(line[1]) <= end]):
            return text_of("\n".join(own))
    return text


def edits_of(fix: Json, paths: Paths, own_path: str | None) -> tuple[Edit, ...]:
    """Return a fix's replacements, or none if one cannot be placed, since part of a fix breaks the code."""
    edits = []
    for change in array(fix.get("artifactChanges")):
        if not isinstance(change, dict):
            return ()
        path = paths.of(change.get("artifactLocation")) or own_path
        for replacement in array(change.get("replacements")):
            start, end, left, right = span_of(obj(replacement, "deletedRegion"))
            if path is None or start is None or end is None:
                return ()
            inserted = obj(replacement, "insertedContent")
            text = inserted.get("text", None if "binary" in inserted else "")
            if not isinstance(text, str):
                return ()
            edits.append(
                Edit(
                    path=path, line_start=start, line_end=end, column_start=left, column_end=right, text=text
                )
            )
    return tuple(edits)
