"""Offer one input as text, data or XML, whichever its reader needs."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from reviewgate.decoding.files import LimitError
from reviewgate.decoding.json import IRREGULAR, JSON_START, find_json, parse_regular, place
from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_TEST_LOGS = (
    (
        "pytest",
        r"\d+ (?:passed|failed|errors?|skipped)\b[\w ,]* in [\d.]+s\b[ ()\d:=]*\s*\Z",
        "pytest --junitxml FILE",
    ),
    (
        "go test",
        r'(?m)^(?:ok  |FAIL|\?   )\t\S+[\t ][\d(\[]|"Action":"(?:pass|fail|skip)","Package":"',
        "gotestsum --junitfile FILE",
    ),
)
"""Each test runner whose output is not read, how that output ends, and the command for a JUnit report."""
_XML_START = r"\s*<(?:\?xml|!DOCTYPE\s+(?!html)|(?:testsuites?|checkstyle)\b)"
# A review in Markdown may count its `findings:` in front matter, or wrap a sentence before either word.
_YAML_REVIEW_KEY = (
    r"(?m)^(?:source_slug:|source_skill:|format_version:|review:(?=\s*+\Z| *+(?:\{|\n+ +\w))"
    r"|findings:(?! +[\w`*]|\n +(?:critical|blocker|high|warning|total): \d))"
)
_YAML_FENCE = r"(?mi)^(?:`{3,}|~{3,})[ \t]*(?:ya?ml[ \t]*\n|\n(?=[a-z_]+:\s))"
# An indented fence belongs to a YAML string, and a Markdown fence only wraps the answer.
_NO_FENCE = r"(?mi)^(?:[ \t]|(?=[`~]{3,}+[ \t]*+(?:markdown|md)\b))"
_COLOUR = r"\x1b(?:\[[0-9;]*[mK]|\(B|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))"


class _Parsed(NamedTuple):
    values: list[Any]
    prose: str = ""
    fault: ReviewgateError | None = None


class Document:
    """An input's text, data and XML, each worked out when first asked for.

    Asking for `data` or `xml` raises `ReviewgateError` where the input is plainly of that kind and broken, so
    that no adapter reads the part of it that is left.
    """

    def __init__(self, content: bytes, name: str, limits: Limits | None = None) -> None:
        self.name = name
        self.patterns: tuple[tuple[str, str], ...] = ()
        """The config's shapes of lines, each with its tool's name."""
        self.allow_empty = False
        """Whether a tool that says nothing has found nothing."""
        self.tool = ""
        """The tool that the user says wrote it."""
        self.scan: object = None
        """The reader of tools' text keeps its work here, between recognising and reading."""
        self.limits = limits or Limits()
        self._content = content

    @cached_property
    def text(self) -> str:
        """Return the text with LF line ends, and without terminal colours."""
        text = decode_text(self._content, self.name)
        if "\r" in text:
            text = re.sub(r"\r+\n?", "\n", text) if "\r\r\n" in text else re.sub(r"\r\n?", "\n", text)
        return re.sub(_COLOUR, "", text) if "\x1b" in text else text

    @property
    def begins_as_data(self) -> bool:
        """Tell whether it starts as JSON, XML or a review drop does."""
        start = rb'\s*(?:<|\{\s*["}]|\[\s*[\[{"\]]|(?:---\s+)?(?:source_slug|format_version|findings):)'
        return re.match(start, self._content[:200]) is not None

    @property
    def may_be_go_vet(self) -> bool:
        """Tell, without decoding it, whether it could hold the JSON of `go vet`."""
        head = self._content[:100_000]
        return head.startswith(b"# go vet ") or re.search(rb'\{(?:\}\n|\n\t")', head) is not None

    @property
    def is_piped(self) -> bool:
        return self.name in ("-", "stdin", "<stdin>")

    @property
    def test_log(self) -> tuple[str, str] | None:
        """The test runner whose own output this is, and what to do instead."""
        for runner, ending, command in _TEST_LOGS:
            if re.search(ending, self.text[-300:]):
                return runner, f"Run `{command}`, and pass that file."
        return None

    @property
    def keeps_last_line_end(self) -> bool:
        """Tell whether a missing last line end shows a cut. An editor may drop it from a saved file.

        A pipe drops nothing, and a file that ends with a whole disk block was likely still being written.
        """
        return self.is_piped or len(self._content) % 4096 == 0

    @cached_property
    def data(self) -> Any:
        """Return its JSON or YAML: a list if it holds several values, and None if it holds none."""
        values = self.values
        return values[0] if len(values) == 1 else values or None

    @property
    def values(self) -> list[Any]:
        """Return each JSON line, YAML document or fenced block."""
        return self._parsed.values

    @property
    def prose(self) -> str:
        """Return the text around the data, if any."""
        return self._parsed.prose

    @property
    def fault(self) -> ReviewgateError | None:
        """Return why apparent data could not be parsed. It matters if no text format matches either."""
        return self._parsed.fault

    @cached_property
    def xml(self) -> "Element | None":
        """Return the root element."""
        if self._content[:1] in (b"{", b"[") or not re.match(r"\s*<", self.text):
            return None
        from reviewgate.decoding.xml import parse_xml

        try:
            return parse_xml(self.text, self.name, self.limits)
        except ReviewgateError as error:
            if isinstance(error, LimitError) or re.match(_XML_START, self.text):
                raise
            return None  # Markdown may begin with a tag or a comment.

    def holding(self, value: Any) -> "Document":
        """Return a document of the same name whose data is `value`, and which has no text."""
        part = Document(b"", self.name, self.limits)
        part._parsed = _Parsed([value])
        return part

    def as_text(self) -> "Document":
        """Return the same input, with any data in it ignored."""
        plain = Document(self._content, self.name, self.limits)
        plain.text, plain._parsed = self.text, _Parsed([])
        plain.patterns, plain.allow_empty, plain.scan = self.patterns, self.allow_empty, self.scan
        plain.tool = self.tool
        return plain

    @cached_property
    def _parsed(self) -> _Parsed:
        value = parse_regular(self._content, self.name, self.limits)
        if value is IRREGULAR and re.match(rf"\s*{JSON_START}", self.text):
            if not self._content.startswith((b"{\n", b'{"', b"[\n", b"[{")):
                value = parse_regular(self.text, self.name, self.limits)
            if value is IRREGULAR:
                return self._json_lines() or self._json_values()
        if value is not IRREGULAR:
            return _Parsed([value] if isinstance(value, dict | list) else [])
        if self.xml is not None:
            return _Parsed([])
        return self._yaml_or_embedded()

    def _json_lines(self) -> _Parsed | None:
        """Parse regular JSON Lines in one call."""
        lines = [line for line in self.text.split("\n") if line]
        if all(line[0] == "{" and line[-1] == "}" for line in lines):
            values = parse_regular(f"[{','.join(lines)}]", self.name, self.limits)
            if values is not IRREGULAR and len(values) == len(lines):
                return _Parsed(values)
        return None

    def _json_values(self) -> _Parsed:
        """Parse each JSON value that begins a line or follows another. A broken one fails them all."""
        # Code Climate's engines end each value with NUL.
        text, values, prose, end = self.text.replace("}\0", "}\n"), [], [], 0
        for found in find_json(text, self.name, self.limits):
            if found.error:
                raise found.error
            prose.append(text[end : found.start])
            values.append(found.value)
            end = found.end
            if re.compile(r"\s*[,\]}:\"]").match(text, end):
                raise ReviewgateError(
                    "invalid JSON: a value ends here, and the rest belongs to none",
                    remedy="Check the brackets, or run the reviewer again.",
                    where=place(text, end, self.name),
                )
        return _Parsed(values, "".join([*prose, text[end:]]).strip() if values else "")

    def _yaml_or_embedded(self) -> _Parsed:
        text, fault = self.text, None
        fenced = re.search(r"(?m)^(?:```|~~~)", text)
        outside = text[: fenced.start()] if fenced else text
        is_review = re.search(_YAML_REVIEW_KEY, outside) is not None
        if is_review or re.search(r"""(?m)^[-{\[ ]*+["']?[\w-]++["']?:(?:\s|$)""", outside[:65536]):
            try:
                if values := self._yaml(text):
                    return _Parsed(values)
            except ReviewgateError as error:
                if is_review:
                    raise
                if isinstance(error, LimitError) or self.name.endswith((".yaml", ".yml")):
                    fault = error
        try:
            found = self._fenced_yaml() or self._json_values()
        except ReviewgateError as error:
            return _Parsed([], fault=error)
        return found if found.values else _Parsed([], fault=fault)

    def _yaml(self, text: str) -> list[Any]:
        from reviewgate.decoding.yaml import parse_yaml_documents

        values = parse_yaml_documents(text, self.name, self.limits)
        return values if all(isinstance(value, dict | list) for value in values) else []

    def _fenced_yaml(self) -> _Parsed | None:
        if not re.search(_YAML_FENCE, self.text):
            return None
        from markdown_it import MarkdownIt

        values: list[Any] = []
        lines, prose, done = self.text.split("\n"), [], 0
        parser = MarkdownIt("zero").enable("fence").disable("inline")
        for token in parser.parse(re.sub(_NO_FENCE, ".", self.text) + "\n"):
            start, end = token.map or (0, 0)
            if token.type != "fence" or not re.match(_YAML_FENCE, "\n".join(lines[start : start + 3])):
                continue
            if token.content.count("\n") != end - start - 2:
                raise ReviewgateError(
                    "a code fence is never closed, so the review is cut off",
                    remedy="Run the reviewer again, and let it finish writing.",
                    where=self.name,
                )
            prose += [*lines[done:start], ""]
            # The blank lines keep the line numbers of messages true.
            padding = "\n" * (start + 1) if len(values) < 100 else ""
            values += self._yaml(padding + "\n".join([*lines[start + 1 : end - 1], ""]))
            done = end
        if not values:
            return None
        rest = "\n".join(prose + lines[done:])
        around = Document(rest.encode(), self.name, self.limits)._json_values()
        return _Parsed(values + around.values, around.prose or rest.strip() or "```")
