"""Parse and write YAML without changing the type of any value.

PyYAML's own loader turns the commit `0123456` into a number and `no` into False, and keeps only the last of a
repeated key. So the data is built here, from its parser's events.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from sys import intern
from typing import TYPE_CHECKING, Any

from reviewgate.decoding.files import LimitError, check_size, too_deep
from reviewgate.decoding.text import mend_surrogates
from reviewgate.decoding.values import as_bool, as_float, as_int
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

if TYPE_CHECKING:
    import yaml

_TAG = "tag:yaml.org,2002:"
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_TYPED = {_TAG + "int": as_int, _TAG + "float": as_float, _TAG + "bool": as_bool}
_HARMLESS_TAGS = {"!", *(_TAG + name for name in ("str", "map", "seq", "timestamp", "binary", "merge"))}
_CHARACTERS_PER_NODE = 256
"""An alias of a long string costs as much as the nodes that would fill the same room."""
_RETYPED_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
# YAML 1.1 and 1.2 disagree on which of these end a line, so they are only safe as escapes.
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029\ufeff]")
_LIKE_AN_EXPONENT = re.compile(r"[eE][-+]?\d+")


class _Located(dict[str, Any]):
    """A mapping that remembers its lines."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


def line_of(mapping: object, key: str | None = None) -> int | None:
    """Return the line of a key of a parsed mapping, else of the mapping, or None for data from elsewhere."""
    if not isinstance(mapping, _Located):
        return None
    return mapping.line if key is None else mapping.lines.get(key, mapping.line)


def parse_yaml(text: str, name: str, limits: Limits) -> Any:
    """Return the one document of `text`, or None if there is none. Keys are always strings."""
    documents = parse_yaml_documents(text, name, limits)
    if len(documents) > 1:
        raise ReviewgateError(
            f"it holds {len(documents)} YAML documents, and one is expected",
            remedy="Remove the `---` between them.",
            where=f"{name}, line {line}" if (line := line_of(documents[1])) else name,
        )
    return documents[0] if documents else None


def parse_yaml_documents(text: str, name: str, limits: Limits) -> list[Any]:
    """Return every document of `text` that is not empty."""
    import yaml

    check_size(len(text), name, limits, "yaml_mib")
    try:
        try:
            return _Builder(getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text), name, limits).documents()
        except yaml.MarkedYAMLError as error:
            if "Unicode character escape" not in str(error.problem):
                raise
            # libyaml refuses the surrogate pairs that JSON writers spell an emoji with.
            return _Builder(yaml.BaseLoader(text), name, limits, mend=True).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        if "nesting depth" in str(error.problem):  # The scanner reads ahead, and meets its own limit first.
            raise too_deep(name, limits) from None
        if mark and "\t" in text.split("\n", mark.line + 1)[: mark.line + 1][-1][: mark.column + 1]:
            error.problem, error.context = "a tab stands where YAML needs spaces", None
        raise ReviewgateError(
            f"invalid YAML: {error.problem}" + (f" ({error.context})" if error.context else ""),
            remedy="Check the indentation there, quote text that holds `: `, and see that the file is whole.",
            where=f"{name}, line {mark.line + 1}, column {mark.column + 1}" if mark else name,
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        found = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise ReviewgateError(
            "invalid YAML: it holds a character that YAML does not allow",
            remedy="Remove the control character, or escape it in double quotes.",
            where=f"{name}, line {line}" if line else name,
        ) from None


def _plain(text: str) -> Any:
    """Read a scalar as a number only if writing that number gives the same text back."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "-0123456789" or len(text) > 400:
        return text
    try:
        number = float(text) if "." in text else int(text)
    except ValueError:
        return text
    return number if repr(number) == text else text


class _Builder:
    """Builds data from events, and counts what aliases add."""

    def __init__(self, parser: Any, name: str, limits: Limits, *, mend: bool = False) -> None:
        import yaml

        self.yaml, self.name, self.limits, self.mend = yaml, name, limits, mend
        self.next = parser.get_event
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.aliased = 0

    def documents(self) -> list[Any]:
        found = []
        while (event := self.next()) is not None:
            if isinstance(event, self.yaml.NodeEvent) and (value := self.node(event, 1)) is not None:
                found.append(value)
        return found

    def where(self, event: Any) -> str:
        return f"{self.name}, line {event.start_mark.line + 1}"

    def node(self, event: Any, depth: int) -> Any:
        kind, yaml = type(event), self.yaml
        if kind is yaml.AliasEvent:
            return self.alias(event, depth)
        value: Any
        if kind is yaml.ScalarEvent:
            value = mend_surrogates(event.value) if self.mend else event.value
            if not event.style and event.tag is None:
                value = _plain(value)
        elif depth > self.limits.depth:
            raise too_deep(self.where(event), self.limits)
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                value.append(self.node(item, depth + 1))
        else:
            value = _Located()
            value.line, value.lines = event.start_mark.line + 1, {}
            self.fill(value, depth + 1)
            if "<<" in value and "<<" not in value.lines:
                self.merge(value, event)
        if event.tag is not None:
            value = self.tagged(event, value)
        if event.anchor is not None:
            self.anchors[event.anchor] = (value, *self.measure(value, event))
        return value

    def fill(self, mapping: _Located, depth: int) -> None:
        """Read the keys and values of a mapping. Most values are bare scalars, and are read in place."""
        scalar: Any = self.yaml.ScalarEvent
        end, lines = self.yaml.MappingEndEvent, mapping.lines
        while type(event := self.next()) is not end:
            if type(event) is not scalar:
                raise ReviewgateError("a key is not plain text", remedy="Quote it.", where=self.where(event))
            key = intern(mend_surrogates(event.value) if self.mend else event.value)
            if key in mapping:
                raise ReviewgateError(
                    f"duplicate key {key[:80]!r}, first on line {line_of(mapping, key)}: "
                    "one value would be lost",
                    remedy="Join the two, or remove one.",
                    where=self.where(event),
                )
            if key != "<<" or event.style:  # A merge key is known later by having no line.
                lines[key] = event.start_mark.line + 1
            event = self.next()
            if type(event) is scalar and event.tag is None and event.anchor is None and not self.mend:
                mapping[key] = event.value if event.style else _plain(event.value)
            else:
                mapping[key] = self.node(event, depth)

    def merge(self, mapping: _Located, event: Any) -> None:
        merged = mapping.pop("<<")
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ReviewgateError("`<<` takes mappings", remedy="Correct it.", where=self.where(event))
            for key, value in other.items():
                mapping.setdefault(key, value)

    def tagged(self, event: Any, value: Any) -> Any:
        if event.tag in _HARMLESS_TAGS:
            return value
        if event.tag == _TAG + "null" and isinstance(value, str):
            return None
        if event.tag in _TYPED and (typed := _TYPED[event.tag](value)) is not None:
            return typed
        raise ReviewgateError(
            f"the YAML tag {event.tag[:80]!r} is not supported here",
            remedy="Remove it, or quote the value.",
            where=self.where(event),
        )

    def measure(self, value: Any, event: Any) -> tuple[int, int]:
        """Return the size and height of an anchored value."""
        size, height, level = 0, -1, [value]
        while level and size <= self.limits.alias_nodes:
            size += sum(1 + (len(v) // _CHARACTERS_PER_NODE if isinstance(v, str) else 0) for v in level)
            size += sum(len(key) // _CHARACTERS_PER_NODE for v in level if isinstance(v, dict) for key in v)
            height += 1
            level = [
                child
                for v in level
                if isinstance(v, dict | list)
                for child in (v.values() if isinstance(v, dict) else v)
            ]
        return size, height

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise ReviewgateError(
                f"the alias *{event.anchor[:80]} names no finished anchor",
                remedy="Quote text that begins with `*`, or define the anchor first.",
                where=self.where(event),
            )
        value, size, height = self.anchors[event.anchor]
        self.aliased += size
        if self.aliased > self.limits.alias_nodes:
            raise LimitError(
                f"its aliases expand past the limit of {self.limits.alias_nodes:,} nodes",
                remedy="Write the values out, or raise `limits.alias_nodes` in the config.",
                where=self.where(event),
            )
        if depth + height - 1 > self.limits.depth:
            raise too_deep(self.where(event), self.limits)
        return value


def dump_yaml(data: object, *, one_line: bool = False) -> str:
    """Write JSON-shaped data, in its key order, as YAML that versions 1.1 and 1.2 both read back exactly.

    With `one_line`, the result is a value in flow style, which can stand within a line of another document.
    """
    import yaml

    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(),
        *_events([data] if one_line else data, one_line),
    ]
    events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    # The two emitters escape different characters, and stored decisions have those of the slower one.
    dumper = yaml.SafeDumper if one_line else getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.emit(events, Dumper=dumper, allow_unicode=True, width=2**30)
    return text.strip()[1:-1] if one_line else text


def _events(value: object, flow: bool) -> "Iterator[yaml.Event]":
    import yaml

    if isinstance(value, str):
        yield _flow_string_event(value) if flow else _string_event(value)
    elif isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, True, flow_style=flow)
        for key, item in value.items():
            yield (_flow_string_event if flow else _string_event)(str(key))
            yield from _events(item, flow)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=flow)
        for item in value:
            yield from _events(item, flow)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar_event(value)


def _flow_string_event(text: str) -> "yaml.Event":
    import yaml

    style = None if re.fullmatch(r"[A-Za-z][\w./-]*", text, re.ASCII) else '"'
    plain = text.lower() not in _RETYPED_WORDS - {"y", "n"} or text not in (
        text.lower(),
        text.title(),
        text.upper(),
    )
    return yaml.ScalarEvent(None, None, (plain, True), text, style=style)


@lru_cache(maxsize=1024)
def _string_event(text: str) -> "yaml.Event":
    import yaml

    text = mend_surrogates(text)
    style = None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    elif "\n" in text:
        # The emitter falls back on quotes by itself where a block cannot hold the text.
        style = "|" if text[0] != "\n" and not text.endswith("\n\n") else '"'
    plain = (
        text[:1].isalpha() and text.lower() not in _RETYPED_WORDS and not _LIKE_AN_EXPONENT.fullmatch(text)
    )
    return yaml.ScalarEvent(None, None, (plain, True), text, style=style)


def _scalar_event(value: object) -> "yaml.Event":
    import yaml

    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        text = "null"
    elif isinstance(value, bool | int | float):
        text = repr(value).lower()
    else:
        raise TypeError(f"{type(value).__name__} is not JSON data")
    if isinstance(value, float) and "e" in text and "." not in text:
        # YAML 1.1 needs the point, and with it the spelling is no longer the canonical one.
        return yaml.ScalarEvent(None, "tag:yaml.org,2002:float", (False, False), text.replace("e", ".0e"))
    return yaml.ScalarEvent(None, None, (True, False), text)
