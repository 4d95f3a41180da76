"""Read the text that linters and compilers print, by the shapes of its lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from urllib.parse import unquote

from reviewgate.adapters.document import Document
from reviewgate.adapters.tools import known, shapes
from reviewgate.adapters.tools.diagnostic import OPEN_END, Diagnostic, is_note_on, runs_of
from reviewgate.adapters.tools.shapes import MARKS, NUMBER, PATH
from reviewgate.model.config import PATTERN_GROUPS
from reviewgate.model.member import Json

Match = re.Match[str]
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)
_LONGEST = 4000
"""The rest of a longer line is not read."""
_LONGEST_ROW = 40
"""How many lines a row's message may span."""
_MOST_NOTES = 20
_HEAD = 40
_REVIEW = (
    r"(?m)^(?:# (?!\[[\w./~-]+\]$)[A-Z\W]|#{2,6} |```|~~~\w|(?:[-*] |\d+\. )?\*\*\w|\|[ :-]{3,}\|"
    r"|CODE REVIEW|(?:findings|source_slug|source_skill|format_version|review):|- \[P\d\])"
)
"""The marks of a review. `# [package]` is none, as Go prints that over its findings."""
_DATA = r'(?m)^(?:\[?\{"|\[\]$|[\[{]\n\s*["{]|<\?xml)'
_TAIL_FIELDS = ("message", "severity", "rule", "mark", "fix", "help")
_SOLE_AUTHORS = ("pyright", "zizmor", "oxlint", "stylelint", "eslint", "ruff", "cppcheck")
_NOTES_BY_INDENT = ("tsc", "pyright")
_C_FILE = r"\.(?:c|cc|cpp|cxx|h|hh|hpp|tcc)$|/include/"
_BY_SUFFIX = (
    ("mypy", r"\.pyi?$", r"[a-z-]+", ("error", "note")),
    ("cppcheck", r"\.(?:c|cc|cpp|cxx|h|hpp)$|^nofile$", r"[a-z]+[A-Z]\w*|uninitvar|zerodiv|memleak", None),
    ("gcc", _C_FILE, r"|-f.*", ("error", "fatal error", "warning", "note")),
    ("go-vet", r"\.go$", r"", ("",)),
    ("clippy", r"\.rs$", r".*", ("error", "warning")),
    ("actionlint", r"\.ya?ml$", r"[a-z-]+", ("",)),
)
"""Tools that print nothing else of their own: the files that they read, their rule ids, and their words."""


@lru_cache(maxsize=4096)
def _is_path(text: str) -> bool:
    return bool(_compiled(shapes.IS_A_PATH).search(text)) and not _compiled(shapes.NOT_A_PATH).search(text)


@cache
def _tails(in_row: bool) -> tuple[re.Pattern[str], dict[int | None, tuple[str, tuple[int, ...]]]]:
    """Join the shapes into one expression, and map the group of each to its tool and its fields' groups."""
    tails = shapes.ROW_TAILS if in_row else shapes.TAILS
    parts = (f"(?P<tail{n}>{tail.pattern.replace('(?P<', f'(?P<t{n}_')})" for n, tail in enumerate(tails))
    joined = re.compile(f"(?P<none>(?!))|{'|'.join(parts)}")
    index = joined.groupindex
    return joined, {
        index[f"tail{n}"]: (tail.tool, tuple(index.get(f"t{n}_{name}", 1) for name in _TAIL_FIELDS))
        for n, tail in enumerate(tails)
    }


@lru_cache(maxsize=4096)
def _tail(rest: str, in_row: bool = False) -> tuple[str, str, str, str, str]:
    """Return the message, the severity, the rule, the tool and the fix in what follows a place."""
    joined, rows = _tails(in_row)
    if not (found := joined.match(rest)):
        return "", "", "", "", ""
    tool, groups = rows[found.lastindex]
    message, word, rule, mark, fix, advice = found.group(*groups)
    word = word.lower() if word else MARKS[mark] if mark else ""
    if rule:
        tool = tool or (known.tool_of(rule) if word or " (" in rest else "")
        rule = known.spelling(tool, rule)
    return (
        message.rstrip() if message else "",
        word,
        rule or "",
        tool,
        f"Write {fix}." if fix else advice or "",
    )


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0


class Scan:
    """One pass over a text, which sorts each line into a finding, a total, a failure or the rest."""

    def __init__(self, text: str, patterns: Sequence[tuple[str, str]] = ()) -> None:
        self.found: list[Diagnostic] = []
        self.totals: list[tuple[shapes.Summary, int]] = []
        self.signs: dict[str, None] = {}
        self.failures: list[tuple[int, str]] = []
        self.gave_up: list[tuple[int, str]] = []
        self.unread: list[tuple[int, str]] = []
        self.others: list[int] = []
        """The lines that have no known shape."""
        self.closed: set[str] = set()
        self.framed = False
        self.matched_pattern = False
        self._patterns = [(name, re.compile(pattern)) for name, pattern in patterns]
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
        self.lines = text.replace("\xa0", " ").split("\n")
        self.at = 0
        self._scan()
        if " (typecheck)" in text:
            self._spread_typecheck()
        self._name_tools()

    @property
    def ends_open(self) -> bool:
        """Tell whether the last line lacks its line end, unless it is a summary or a remark under one."""
        number, end = len(self.lines) - 1, self.lines[-1]
        if not (end and (self.totals or self.closed)):
            return bool(end)
        return (bool(self.found) and self._said_at == number) or (number in self.others and end[0] != " ")

    def _scan(self) -> None:
        placed, lines = _compiled(shapes.PLACED[0]).match, self.lines
        coded = _compiled(shapes.CODED).match
        for self.at, line in enumerate(lines):
            line = line[:_LONGEST].rstrip()
            if not line:
                self._end_paragraph()
            elif (self._patterns and self._configured(line)) or (self._block and self._in_block(line)):
                continue
            elif not self._waiting and (found := coded(line)):
                path, row, column, rule, fixable, message = found.groups()
                tool = "ruff" if fixable else "flake8"
                self._last = Diagnostic(path, int(row), int(column), message, "", rule, tool)
                self._said_at, self._block = self.at, ""
                self.found.append(self._last)
            elif not ((found := placed(line)) and self._placed(found)):
                self._other(line)
        self._end_paragraph()

    def _end_paragraph(self) -> None:
        if self._block == "frame":
            self._block = ""
        if self._waiting and not self._block:
            if self._waiting.severity == "error":
                self.failures.append((self._waiting_at, self.lines[self._waiting_at]))
            elif re.search(shapes.CITATION, self._waiting.message):
                self.unread.append((self._waiting_at, self.lines[self._waiting_at]))
            self._waiting = None

    def _add(self, each: Diagnostic) -> None:
        self.found.append(each)
        self._last, self._said_at = each, self.at

    def _note(self, note: Diagnostic) -> None:
        if self._last and len(self._last.notes) < _MOST_NOTES:
            self._last.notes += (note,)

    def _configured(self, line: str) -> bool:
        for name, pattern in self._patterns:
            if found := pattern.search(line):
                get = {PATTERN_GROUPS.get(key): text for key, text in found.groupdict().items() if text}.get
                each = Diagnostic(get("path", "").strip(), _number(get("line")), _number(get("column")))
                each.end_line, each.end_column = _number(get("end_line")), _number(get("end_column"))
                each.message, each.rule = get("message", "").strip() or line, get("rule", "")
                each.severity, each.tool = MARKS.get(word := get("severity", ""), word), name
                self.matched_pattern = True
                self._add(each)
                return True
        return False

    def _is_quoted(self) -> bool:
        """Tell whether marks under this line show it to be source code."""
        following = self.lines[self.at + 1] if self.at + 1 < len(self.lines) else ""
        return ("^" in following or "~" in following) and bool(_compiled(shapes.CARETS).match(following))

    def _placed(self, found: Match) -> bool:
        path, line, column, end_line, end_column, rest = found.groups("")
        if not _is_path(path):
            return False
        message, word, rule, tool, fix = _tail(rest)
        each = Diagnostic(path, int(line), int(column) if column else 0, message, word, rule, tool)
        each.fix = fix
        if end_line:
            each.end_line, each.end_column = int(end_line), int(end_column)
        if rule and message and word != "note" and not self._waiting:
            self.found.append(each)
            self._last, self._said_at, self._block = each, self.at, ""
            return True
        if not (rule or word):
            if self._is_quoted() and self._last:
                return True
            if not column and _compiled(shapes.SHELL_FAILURE).match(rest):
                self.failures.append((self.at, found.string))
                return True
            if found.start("path") and self._last and (not message or self._last.tool in _NOTES_BY_INDENT):
                self._note(each)
                return True
            if found.string.endswith(f":   {rest}") and re.search(_C_FILE, path):
                return True  # The compiler says how it came to the template that its next error is in.
            marked = found.string[found.end("line") :][:1] in (":", ")") or ("/" in path and "." in path)
            # Without a column, a colon or a folder, `example.com:80 is down` would be a finding.
            if not message or not (column or marked):
                return False
        if self._waiting:
            self._block = ""
            self._end_paragraph()
        self._block = "biome" if tool == "biome" and not message else ""
        self.framed = self.framed or bool(self._block)
        if word == "note" and is_note_on(each, self._last):
            self._note(each)
        else:
            each.message = message or rule
            self._add(each)
        return True

    def _other(self, line: str) -> None:
        if _compiled(shapes.GUTTER).match(line) and "Finding" not in line and "Scan S" not in line:
            return
        if self._last and self._is_quoted():
            return
        for pattern, handle in _HANDLERS:
            if (found := _compiled(pattern).match(line)) and handle(self, found) is not False:
                return
        if self._summary(line):
            return
        if self._ends_wrapped_message(line):
            return
        over_arrow = not self._waiting and line[0] != " " and _compiled(shapes.ARROW).match(self._following())
        if over_arrow or _compiled(shapes.HEADER).match(line):
            self._header(line)
        elif _compiled(shapes.FAILURE).match(line) and not (self._last and line[0] == " "):
            self.failures.append((self.at, line))
        elif _compiled(shapes.GAVE_UP).match(line):
            self.gave_up.append((self.at, line))
        elif not self._continues(line):
            if re.search(shapes.CITATION, line) or re.match(_DATA, f"{line}\n{self._following()}"):
                self.unread.append((self.at, line))
            else:
                self.others.append(self.at)
                if _is_path(
                    heading := line.strip().removeprefix("== ").removesuffix(" ==").rstrip(":")[:700]
                ):
                    self._heading, self._last = heading, None

    def _ends_wrapped_message(self, line: str) -> bool:
        """Read the rest of a message that `mypy --pretty` wrapped, which ends in the rule."""
        last = self._last
        if not last or last.rule or not last.path.endswith((".py", ".pyi")) or self.at - self._said_at > 3:
            return False
        if found := re.fullmatch(r"(?:(\S.*)  )?\[([a-z-]{1,40})\]", line):
            between = self.lines[self._said_at + 1 : self.at]
            last.message, last.rule = " ".join([last.message, *between, found[1] or ""]).strip(), found[2]
        return bool(found)

    def _azure(self, found: Match) -> bool:
        """Read a logging command of Azure Pipelines."""
        get = {key: value for key, _, value in (pair.partition("=") for pair in found[1].split(";"))}.get
        path, rule = get("sourcepath", ""), get("code", "")
        if path:
            line, column, tool = _number(get("linenumber")), _number(get("columnnumber")), known.tool_of(rule)
            self._add(Diagnostic(path, line, column, found[2], get("type", ""), rule, tool))
        elif get("type") == "error":
            self.failures.append((self.at, found.string))
        return True

    def _following(self) -> str:
        return "".join(self.lines[self.at + 1 : self.at + 2])[:_LONGEST]

    def _summary(self, line: str) -> bool:
        for summary in shapes.SUMMARIES:
            if found := _compiled(summary.pattern).match(line):
                self.totals.append((summary, sum(map(_number, found.groups()))))
                if "errors prevented" in line:
                    self.failures.append((self.at, line))
                self._last = None
                return True
        for tool, pattern in shapes.SIGNS.items():
            if _compiled(pattern).match(line):
                self.signs[tool] = None
                if re.match(shapes.LAST_SIGN, line):
                    self.closed.add(tool)
                if tool == "clippy" and line.startswith("error"):
                    self.gave_up.append((self.at, line))
                elif tool == "semgrep" and (count := re.search(NUMBER, line)):
                    self.totals.append((shapes.Summary("semgrep", "heading"), int(count[0])))
                return True
        return False

    def _continues(self, line: str) -> bool:
        """Add an indented line to the message that stands above it."""
        last = self._waiting or self._last
        if not last or line[0] not in " \t" or self._said_at != self.at - 1:
            return False
        if re.search(shapes.CITATION, line) and last.tool not in _NOTES_BY_INDENT:
            return False
        if re.match(r"\s+at .*:\d", line) or (
            re.match(r"\s+\d+:\d", self._following()) and _is_path(line.strip())
        ):
            return False
        if line[0] == " " and re.match(r"  \S.*:\d+:\d+ - ", self._following()) and _is_path(line.strip()):
            return False
        if found := re.search(r" \((report\w{1,80})\)$", line):
            line, last.rule, last.tool = line[: found.start()], found[1], "pyright"
        self._said_at = self.at
        if len(last.message) < _LONGEST:
            last.message += f"\n{line.strip()}"
        return True

    def _header(self, line: str) -> None:
        if self._waiting:
            self._block = ""
            self._end_paragraph()
        if _compiled(shapes.FAILURE).match(line) and line.startswith("warning"):
            self.failures.append((self.at, line))
            return
        message, word, rule, tool, _ = _tail(line.strip())
        if not (word or rule) and (named := re.match(r"([a-z-]+): (.+)", line)):
            rule, message = named.groups()
        self._waiting, self._waiting_at = Diagnostic("", 0, 0, message, word, rule, tool), self.at
        self._said_at = self.at

    def _arrow(self, found: Match) -> bool:
        each, path = self._waiting, found["path"]
        if not _is_path(path):
            return False
        place = Diagnostic(path, _number(found["line"]), _number(found["column"]))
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
        if not last or _compiled(shapes.ARROW).match(line):
            return False
        if found := re.match(r"\s*+(?:= )?(help|note|tip): (.+)", line):
            if _compiled(shapes.ARROW).match(self._following()):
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
        elif indent <= 4 and _is_path(text[:700]):
            self._heading, self._waiting = text, None
        elif each and text.startswith(("Details: ", "▶▶┆ Autofix ▶ ")):
            each.url, each.fix = (
                (text[9:], each.fix) if text[0] == "D" else (each.url, f"Write `{text[14:]}`.")
            )
        elif each and not each.line and not text.startswith("❰❰") and len(each.message) < _LONGEST:
            if indent < 10 and not each.message:
                each.rule += text  # A long id is wrapped.
            else:
                each.message = f"{each.message} {text}".lstrip()
        elif text.startswith("Taint comes from"):
            self._waiting = None
        return True

    def _row(self, found: Match) -> bool:
        if not self._heading:
            self.unread.append((self.at, found.string))
            return True
        message, word, rule, tool, _ = _tail(found["rest"], True)
        if word and not rule and (rest := self._rest_of_row()):
            message, rule = f"{message}\n{rest[0]}", rest[1]
        self.framed = self.framed or tool != "flake8"
        if letter := found.groupdict().get("letter"):
            word, tool = MARKS[letter], "rubocop"
        if tool not in ("yamllint", "stylelint", "rubocop", "oxlint") and found["rest"].startswith(
            (f"{word}  ",)
        ):
            tool = "eslint" if re.search(r"\.(?:[cm]?[jt]sx?|vue|svelte|astro)$", self._heading) else ""
        self._add(
            Diagnostic(self._heading, int(found["line"]), _number(found["column"]), message, word, rule, tool)
        )
        return True

    def _rest_of_row(self) -> tuple[str, str] | None:
        """Take the further lines of a row's message, and return them with the rule in which they end."""
        start = self.at + 1
        for end, line in enumerate(self.lines[start : start + _LONGEST_ROW], start):
            if _compiled(shapes.ROW[0]).match(line) or line.startswith("✖"):
                break
            if found := _compiled(shapes.ROW_END).match(line[:_LONGEST].rstrip()):
                rest = "\n".join([*self.lines[start:end], found[1]])[:_LONGEST]
                self.lines[start : end + 1] = [""] * (end + 1 - start)
                return rest, found[2]
        return None

    def _command(self, found: Match) -> bool:
        """Read a workflow command of GitHub Actions."""
        pairs = (pair.partition("=") for pair in (found[2] or "").split(","))
        get = {key.strip().lower(): _unescaped(value) for key, _, value in pairs}.get
        path, title, message = get("file", ""), get("title", ""), _unescaped(found[3]).strip()
        if not path:
            if found[1] == "error":
                gave_up = _compiled(shapes.GAVE_UP).match(message)
                (self.gave_up if gave_up else self.failures).append((self.at, found.string))
            return found[1] == "error"
        each = Diagnostic(path, _number(get("line")), _number(get("col") or get("column")), "", found[1])
        each.end_line, each.end_column = _number(get("endline")), _number(get("endcolumn"))
        message, _, each.fix = message.partition("\n  help: ")
        if again := _compiled(shapes.PLACED[0]).match(message):
            message = again["rest"] + message[again.end() :] if again["path"] and again["column"] else message
        if named := re.fullmatch(r"([\w-]+) \((\S+)\)", title):
            each.tool, each.rule = named[1].lower(), named[2]
        elif row := re.match(r"\d+:\d+ \[([a-z-]+)\] ", message):
            each.tool, each.rule, message = "yamllint", row[1], message[row.end() :]
        elif title and message != (said := re.sub(r"^[^\s:]+\.ya?ml:\d+: ", "", message)):
            each.tool, each.rule, message = "zizmor", title, said
        elif title and " " not in title:
            each.rule, each.tool = title, known.tool_of(title)
        elif (lead := re.match(r"(\S+?):? ", message)) and known.tool_of(lead[1]):
            each.rule, each.tool = lead[1], known.tool_of(lead[1])
        if each.rule and each.tool != "yamllint":
            message = re.sub(rf"^{re.escape(each.rule)}:? ", "", message)
        if each.tool == "rubocop":
            each.severity = known.usual_word(each.tool, each.rule)
        each.message = message or title or found.string
        self._add(each)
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

    def _whole_file(self, found: Match) -> bool:
        if (
            not _is_path(found["path"])
            or "." not in found["path"]
            or re.match(r"internal|config", found["rest"])
        ):
            return False
        message, word, rule, tool, _ = _tail(found["rest"])
        self._add(Diagnostic(found["path"], 0, 0, message or rule, word, rule, tool))
        self._block = "" if message else "biome"
        return True

    def _unformatted(self, found: Match) -> bool:
        if _is_path(found[1][:700]):
            self._add(Diagnostic(found[1], 0, 0, "The file is not formatted.", "note", "format"))
        return _is_path(found[1][:700])

    def _vet(self, found: Match) -> bool:
        """Read the error for which `go vet` could not check a package."""
        inner = _compiled(shapes.PLACED[0]).match(found[1])
        if not (inner and self._placed(inner) and self._last):
            self.failures.append((self.at, found.string))
        elif self._last:
            self._last.severity, self._last.tool = "error", "go-vet"
        return True

    def _prefixed(self, found: Match) -> bool:
        """Read a finding whose severity stands before its place, as Maven's does."""
        count = len(self.found)
        line = re.sub(r":\[(\d{1,9}),(\d{1,9})\]", r":\1:\2:", found[2], count=1)
        inner = _compiled(shapes.PLACED[0]).match(line)
        if not (inner and self._placed(inner)):
            return False
        for each in self.found[count:]:
            each.severity = each.severity or found[1].lower()
        return True

    def _spread_typecheck(self) -> None:
        """golangci-lint wraps the compiler's lines in one finding, and names the rule only after the last."""
        if not any(line.endswith(" (typecheck)") and line[0] != " " for line in self.lines):
            return
        wrapped = [each for each in self.found if each.path.endswith(".go") and not each.rule]
        for each in wrapped:
            each.tool, each.rule = "golangci-lint", "typecheck"
            each.message = each.message.removesuffix(" (typecheck)")
        errors = [each for each in self.found if not re.match(r": # [^\n]+$", each.message)]
        if any(each.rule == "typecheck" for each in errors):
            self.found = errors

    def _name_tools(self) -> None:
        """Give each finding the tool that the rest of the text points to."""
        named = {each.tool for each in self.found}
        for summary, _ in self.totals:
            candidates = summary.tools.split()
            seen = {*named, *self.signs, *("ruff",) * ("flake8" in named)}
            self.signs[next((tool for tool in candidates if tool in seen), candidates[0])] = None
        shown = [tool for tool in self.signs if tool]
        for each in self.found:
            if not each.tool and not self.matched_pattern:
                each.tool = _tool_by_look(each.path[-8:], each.rule, each.severity, tuple(shown))
            elif each.tool == "flake8" and "ruff" in shown:
                each.tool = "ruff"
            elif each.tool == "shellcheck" and "hadolint" in named and "ockerfile" in each.path:
                each.tool = "hadolint"
            if each.tool in ("zizmor", "ruff"):
                each.rule = known.spelling(each.tool, each.rule)
            elif each.tool == "pylint":  # It counts columns from 0.
                each.column += 1


@lru_cache(maxsize=4096)
def _tool_by_look(path: str, rule: str, word: str, shown: tuple[str, ...]) -> str:
    if len(shown) == 1 and shown[0] in _SOLE_AUTHORS and not (shown[0] == "ruff" and word):
        return shown[0]
    if "golangci-lint" in shown and path.endswith(".go"):
        return "golangci-lint"
    for tool, suffix, rules, words in _BY_SUFFIX:
        if re.search(suffix, path) and re.fullmatch(rules, rule) and (not words or word in words):
            return tool
    return "mypy" if "mypy" in shown and path.endswith((".py", ".pyi")) else ""


def _skeleton(message: str) -> str:
    """Return a message without its names. The Rust compiler names a lint only at its first finding."""
    return re.sub(r"`[^`]*`|s\b", "", message[:200]).partition(":")[0]


def _unescaped(text: str) -> str:
    return re.sub(r"%(?:0[AD]|3A|2C|25)", lambda found: unquote(found[0]), text) if "%" in text else text


_HANDLERS: tuple[tuple[str, Callable[[Scan, Match], bool | None]], ...] = (
    (shapes.ARROW, Scan._arrow),
    *((pattern, Scan._row) for pattern in shapes.ROW),
    (r"\s*+::(error|warning|notice)(?: (.*?))?::(.*)", Scan._command),
    (rf"In {PATH} line ({NUMBER}):$", Scan._shellcheck),
    (r">> Issue: \[(\w+):[^\]]*\] (.+)", Scan._bandit),
    (r"\s++❯{0,3}❱ \S+$", Scan._semgrep),
    (r"##vso\[task\.logissue ([^\]]*)\](.+)", Scan._azure),
    (r"vet: (.+)", Scan._vet),
    (r"()hadolint:(\S.*)", Scan._prefixed),
    (r"\[?(?i:(error|warning|warn|info))(?:\]|:) (.+)", Scan._prefixed),
    *((pattern, Scan._placed) for pattern in shapes.PLACED[1:]),
    (rf"{PATH} (?P<rest>[\w/]+ ++(?:FIXABLE ++)?━+)$", Scan._whole_file),
    (rf"{PATH}: (?P<rest>(?:error|warning): .+)", Scan._whole_file),
    (r"(?:[Ww]ould reformat:?|\[warn\]) (\S+)$", Scan._unformatted),
)


def find_places(text: str) -> list[Diagnostic]:
    """Return the findings in any text, such as a CI job's log, without asking whether they are"""
    """all of them."""
    plain = Document(text.encode(errors="replace"), "log").text
    plain = re.sub(r"(?m)^(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:##\[(?:error|warning)\])?", "", plain)
    return [each for each in Scan(plain).found if each.path]


def _scan(doc: Document) -> Scan:
    if not isinstance(doc.scan, Scan):
        doc.scan = Scan(doc.text, doc.patterns)
    return doc.scan


def is_plainly_output(doc: Document) -> bool:
    """Tell from its first lines that an input is a tool's text, which spares parsing it as data."""
    head = doc.text[:8000]
    if re.match(r'\s*(?:<|\{\s*["}]|\[\s*[\[{"\]])', head) or re.search(
        _REVIEW, head.lstrip()[:200].split("\n")[0]
    ):
        return False
    if doc.patterns and _scan(doc).matched_pattern and not re.search(_DATA, head):
        return True
    start = Scan("\n".join(head.split("\n")[:_HEAD]))
    shown = start.found or start.totals or any(start.signs)
    named = any(each.tool and each.rule for each in start.found[:1]) and len(start.others) < 2
    return bool(shown and (named or not re.search(_REVIEW, head)) and not re.search(_DATA, head))


def recognises(doc: Document) -> bool:
    if not doc.text or doc.xml is not None:
        return False
    scan = _scan(doc)
    if not scan.found and re.search(_DATA, doc.text):
        return False  # The text is only the log around a tool's data.
    if scan.matched_pattern or scan.totals:
        return True
    return bool(scan.found or scan.failures or any(scan.signs)) and not re.search(_REVIEW, doc.text)


def read(doc: Document) -> list[Json]:
    scan = _scan(doc)
    for each in scan.found if doc.tool else ():
        each.tool = doc.tool
    tools = [doc.tool] if doc.tool else [tool for tool, _ in _totals(scan)]
    failures, unclosed = _failures(scan, doc), _unclosed(scan)
    warning = f"it lacks the summary of {unclosed[0]}, so a cut would not show." if unclosed else None
    if scan.ends_open:
        warning = "its last line has no end. If the tool was stopped, run it again."
    return runs_of("text", scan.found, tools, failures, None if failures else warning)


def _totals(scan: Scan) -> dict[tuple[str, str], int]:
    """Return how many findings each tool says that it has, and of which severity."""
    stated: Counter[tuple[str, str]] = Counter()
    repeated = any(summary.pattern == "heading" for summary, _ in scan.totals)
    for summary, count in scan.totals:
        if not (repeated and summary.tools == "semgrep" and summary.pattern != "heading"):
            named = [tool for tool in summary.tools.split() if tool in scan.signs]
            stated[(named or summary.tools.split())[0], summary.counts] += count
    return stated


def _quoted(lines: list[tuple[int, str]]) -> str:
    number, line = lines[0]
    more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
    return f"line {number + 1}, {line.strip()[:200]!r}{more}"


def unread_rules(found: Sequence[Diagnostic]) -> list[str]:
    """Return a failure if a tool reports, as a finding, that it could not do its work."""
    # Biome also mentions, as a mere notice, that the config names the schema of another version.
    found = [e for e in found if e.tool in shapes.UNREAD_RULES and e.severity not in ("notice", "info", "i")]
    rules = {(each.tool, each.rule) for each in found}
    bad = {(tool, rule) for tool, rule in rules if re.fullmatch(shapes.UNREAD_RULES[tool], rule)}
    first = next((each for each in found if (each.tool, each.rule) in bad), None) if bad else None
    if not first:
        return []
    said = f"{first.path}: {first.rule} {first.message[:200].rstrip('.')}"
    return [f"{first.tool} could not read its files or settings: {said}. Put that right, and run it again."]


def failures_around(prose: str, *, findings: bool = True) -> list[str]:
    """Return a failure if the text around a tool's data tells of a crash, or holds findings of its own."""
    scan = Scan(prose)
    said = [line for _, line in scan.failures]
    said += [f"{each.path}: {each.message}" for each in scan.found if findings]
    return [
        f"Beside its data stands {line.strip()[:200]!r}. Put that right, and run it again."
        for line in said[:1]
    ]


def _failures(scan: Scan, doc: Document) -> list[str]:
    failures = unread_rules(scan.found)
    if crashes := scan.failures or ([] if scan.found else scan.gave_up):
        # A traceback or a usage text names its cause last.
        last = f", and ends with {crashes[-1][1].strip()[:200]!r}" if len(crashes) > 1 else ""
        cause = "".join(scan.lines[crashes[0][0] + 1 : crashes[0][0] + 2]).strip()
        last = last or (f", then {cause[:200]!r}" if cause else "")
        return [
            *failures,
            f"The tool failed: see {_quoted(crashes[:1])}{last}. Put that right, and run it again.",
        ]
    if scan.unread:
        failures.append(
            f"Its {_quoted(scan.unread)} cites code or holds data, and has no known shape. "
            "Describe it under `patterns` in the config, or use another of the tool's formats."
        )
    read = Counter((each.tool, each.severity) for each in scan.found if scan.totals)
    wraps = any(each.rule == "typecheck" for each in scan.found)
    for (tool, word), stated in _totals(scan).items():
        count = sum(n for key, n in read.items() if key[0] in (tool, "", doc.tool) and word in ("", key[1]))
        if count < stated or (count > stated > 0 and not wraps and all(key[0] for key in read)):
            failures.append(
                f"{tool} counts {stated} finding(s), but {count} were read. "
                "Pass all that it prints, with `2>&1`, and lift any limit on how many it shows."
            )
    if not failures and (lack := _cut_off(scan, doc.is_piped)):
        failures.append(f"It is cut off: {lack}. Run the tool again, and let it finish writing.")
    if not failures and doc.keeps_last_line_end and scan.ends_open:
        failures.append(OPEN_END)
    if not (failures or scan.found or scan.totals or (doc.allow_empty and not scan.others)):
        failures.append(
            "It holds neither findings nor the tool's all-clear. Pass standard error too, with `2>&1`, "
            "and add --allow-empty if the tool says nothing when it finds nothing."
        )
    return failures


def _unclosed(scan: Scan) -> list[str]:
    """Return the tools that usually end their output with a summary, and have not."""
    closed = scan.closed | {tool for tool, _ in _totals(scan) if tool != "bandit"}
    tools = {each.tool for each in scan.found} | ({"bandit"} & set(scan.signs))
    expected = {tool for tool, when in shapes.CLOSING.items() if scan.framed or "frame" not in when}
    return sorted((tools - closed) & expected)


def _cut_off(scan: Scan, piped: bool) -> str | None:
    unclosed, end = _unclosed(scan), scan.lines[-1].rstrip()
    for tool in unclosed:
        sure = shapes.CLOSING[tool]
        if (
            sure == "always"
            or (sure == "announced" and tool in scan.signs)
            or (sure == "framed" and scan.framed)
            or (sure == "piped" and scan.framed and piped)
        ):
            return f"the output of {tool} lacks its summary"
    if "ruff" in unclosed and scan.framed and scan.lines[-2:][0].strip():
        return "it ends within a finding"
    if not (end and scan.found):
        return None
    # An editor may drop the last line break, so its absence alone proves nothing.
    last, before = scan.found[-1], scan.found[-2:][0]
    number = len(scan.lines) - 1
    in_code = number in scan.others or (re.match(shapes.GUTTER, end) and not re.search(r"[\^~|│]$", end))
    mid_sentence = last.tool == "tsc" and not scan.totals and end[-1] not in ".?~"
    if (
        (unclosed and end[-1] not in "])")
        or mid_sentence
        or (not scan.totals and (in_code or (before.rule and not last.rule)))
    ):
        return "it ends in the middle of a line"
    return None
