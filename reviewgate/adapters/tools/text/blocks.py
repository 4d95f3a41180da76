"""Read the findings that span several lines: code frames, and the layouts of single tools."""

import re

from reviewgate.adapters.tools import shapes
from reviewgate.adapters.tools.diagnostic import Diagnostic
from reviewgate.adapters.tools.shapes import MARKS, NUMBER, PATH
from reviewgate.adapters.tools.text.parts import LONGEST, Match, compiled, is_path, to_number

_MOST_NOTES = 20


class BlockReader:
    """The position in a text, with the finding whose lines are being read."""

    def __init__(self, text: str) -> None:
        self.lines = text.replace("\xa0", " ").split("\n")
        self.at = 0
        self.found: list[Diagnostic] = []
        self.framed = False
        self._last: Diagnostic | None = None
        self._said_at = 0
        """The line on which the latest message ends."""
        self._heading = ""
        self._rules_by_message: dict[str, str] = {}
        self._waiting: Diagnostic | None = None
        """A finding whose message or place is on a later line."""
        self._waiting_at = 0
        self._block = ""
        """The tool, or `frame`, whose several lines about one finding are being read."""

    def _add(self, each: Diagnostic) -> None:
        self.found.append(each)
        self._last, self._said_at = each, self.at

    def _note(self, note: Diagnostic) -> None:
        if self._last and len(self._last.notes) < _MOST_NOTES:
            self._last.notes += (note,)

    def _following(self) -> str:
        return "".join(self.lines[self.at + 1 : self.at + 2])[:LONGEST]

    def _arrow(self, found: Match) -> bool:
        each, path = self._waiting, found["path"]
        if not is_path(path):
            return False
        place = Diagnostic(path, to_number(found["line"]), to_number(found["column"]))
        if each and (each.rule or each.severity not in ("note", "help") or not self._last):
            each.path, each.line, each.column = place.path, place.line, place.column
            if each.tool == "flake8" or (each.tool == "ruff" and path.endswith(".rs")):
                each.tool = "ruff" if not each.severity else ""
            if path.endswith(".rs"):
                each.rule = each.rule or self._rules_by_message.get(_skeleton(each.message), "")
                each.tool = "clippy"
            self._add(each)
        elif self._last and (each or self._block):
            place.message = each.message if each else ""
            self._note(place)
        else:
            return False
        self._waiting, self._block, self.framed = None, "frame", True
        return True

    def _in_block(self, line: str) -> bool:
        """Read a line that belongs to the finding above it. Return False for one that does not."""
        if self._block == "frame":
            return self._in_frame(line)
        if self._block == "biome":
            if self._last and (found := re.match(r"  ([×✖!⚠iℹ]) (.+)", line)):
                if not self._last.severity:
                    self._last.severity, self._last.message = MARKS[found[1]], found[2]
                elif fix := re.match(r"(?:Safe|Unsafe) fix: (.+)", found[2]):
                    self._last.fix = fix[1]
            if line[0] == " ":
                return True
        elif self._block == "shellcheck":
            if found := re.match(r"(\s*+)\^[-^]* (SC\d+)(?: \((\w+)\))?: (.+)", line):
                column, word = len(found[1]) + 1, found[3] or ""
                self._add(
                    Diagnostic(self._heading, self._waiting_at, column, found[4], word, found[2], self._block)
                )
                return True
            if self._last and self.lines[self.at - 1].rstrip() == "Did you mean:":
                self._last.fix = f"Write `{line.strip()}`."
            if self.lines[self.at - 1].strip() or line == "Did you mean:":
                return True
        elif self._block == "bandit" and self._waiting:
            return self._in_bandit(line, self._waiting)
        elif self._block == "semgrep" and line[0] == " ":
            return self._in_semgrep(line)
        self._block, self._waiting = "", None
        return False

    def _in_frame(self, line: str) -> bool:
        last = self._last
        if not last or compiled(shapes.ARROW).match(line):
            return False
        if found := re.match(r"\s*+(?:= )?(help|note|tip): (.+)", line):
            if compiled(shapes.ARROW).match(self._following()):
                return False
            if url := re.search(r"https://\S+", found[2]):
                last.url = last.url or url[0]
            if lint := re.search(
                r"rust-clippy/.*#(\w+)|`#\[(?:warn|deny|forbid)\(([\w:]+)\)\]`|^`-[DW] ([\w:-]+)`", found[2]
            ):
                last.rule = last.rule or (
                    f"clippy::{lint[1]}" if lint[1] else lint[2] or lint[3].replace("-", "_")
                )
                self._rules_by_message[_skeleton(last.message)] = last.rule
            elif found[1] == "help" and not url:
                last.fix = last.fix or found[2]
            return True
        return line[0] in " .0123456789|"

    def _in_bandit(self, line: str, each: Diagnostic) -> bool:
        if found := re.match(r"\s+Severity: (\w+)", line):
            each.severity = found[1].lower()
        elif found := re.match(r"\s+CWE: CWE-(\d{1,5})", line):
            each.cwes = (int(found[1]),)
        elif found := re.match(r"\s+More Info: (\S+)", line):
            each.url = found[1]
        elif found := re.match(rf"\s+Location: {PATH}:({NUMBER})(?::({NUMBER}))?$", line):
            each.path, each.line = found["path"], int(found[2])
            each.column = int(found[3]) + 1 if found[3] else 0
            self._add(each)
            self._waiting, self._block = None, ""
        return True

    def _in_semgrep(self, line: str) -> bool:
        text, each = line.strip(), self._waiting
        indent = len(line) - len(line.lstrip())
        if found := re.match(rf"({NUMBER})┆", text):
            if each and not each.line:
                each.line = int(found[1])
                self._add(each)
            elif each:
                each.end_line = int(found[1])
        elif each and text.startswith("⋮┆"):
            # The rule's next match follows, under the same message.
            self._waiting = Diagnostic(
                each.path, 0, 0, each.message, each.severity, each.rule, each.tool, url=each.url
            )
        elif found := re.match(r"(❯{0,3}❱) (\S+)$", text):
            self._waiting = Diagnostic(self._heading, 0, 0, "", MARKS[found[1]], found[2], "semgrep")
        elif indent <= 4 and is_path(text[:700]):
            self._heading, self._waiting = text, None
        elif each and text.startswith(("Details: ", "▶▶┆ Autofix ▶ ")):
            each.url, each.fix = (
                (text[9:], each.fix) if text[0] == "D" else (each.url, f"Write `{text[14:]}`.")
            )
        elif each and not each.line and not text.startswith("❰❰") and len(each.message) < LONGEST:
            if indent < 10 and not each.message:
                each.rule += text  # A long id is wrapped.
            else:
                each.message = f"{each.message} {text}".lstrip()
        elif text.startswith("Taint comes from"):
            self._waiting = None
        return True

    def _shellcheck(self, found: Match) -> None:
        self._block, self._heading, self._waiting_at = "shellcheck", found["path"], int(found[2])
        self._waiting, self.framed = None, True

    def _bandit(self, found: Match) -> None:
        self._block, self._waiting = "bandit", Diagnostic("", 0, 0, found[2], "", found[1], "bandit")

    def _semgrep(self, found: Match) -> bool:
        if self._heading:
            self._block = "semgrep"
        return bool(self._heading) and self._in_semgrep(found.string)


def _skeleton(message: str) -> str:
    """Return a message without its names. The Rust compiler names a lint only at its first finding."""
    return re.sub(r"`[^`]*`|s\b", "", message[:200]).partition(":")[0]
