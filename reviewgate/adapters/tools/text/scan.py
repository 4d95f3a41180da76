"""Sort each line of a tool's text into a finding, a total, a failure or the rest."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from reviewgate.adapters.tools import shapes
from reviewgate.adapters.tools.diagnostic import Diagnostic, is_note_on
from reviewgate.adapters.tools.shapes import MARKS, NUMBER, PATH
from reviewgate.adapters.tools.text.blocks import BlockReader
from reviewgate.adapters.tools.text.commands import from_azure, from_github
from reviewgate.adapters.tools.text.naming import C_FILE, name_tools
from reviewgate.adapters.tools.text.parts import DATA, LONGEST, Match, compiled, is_path, read_tail, to_number
from reviewgate.model.config import PATTERN_GROUPS

_LONGEST_ROW = 40
"""How many lines a row's message may span."""
_NOTES_BY_INDENT = ("tsc", "pyright")


class Scan(BlockReader):
    """One pass over a text, which sorts each line into a finding, a total, a failure or the rest."""

    def __init__(self, text: str, patterns: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(text)
        self.totals: list[tuple[shapes.Summary, int]] = []
        self.signs: dict[str, None] = {}
        self.failures: list[tuple[int, str]] = []
        self.gave_up: list[tuple[int, str]] = []
        self.unread: list[tuple[int, str]] = []
        self.others: list[int] = []
        """The lines that have no known shape."""
        self.closed: set[str] = set()
        self.matched_pattern = False
        self._patterns = [(name, re.compile(pattern)) for name, pattern in patterns]
        self._scan()
        if count := re.fullmatch(rf"({NUMBER})\s*", text):  # `flake8 --count` may print nothing else.
            self.totals.append((shapes.Summary("flake8", NUMBER), int(count[1])))
        if " (typecheck)" in text:
            self._spread_typecheck()
        name_tools(self.found, [each for each, _ in self.totals], self.signs, guess=not self.matched_pattern)

    @property
    def ends_open(self) -> bool:
        """Tell whether the last line lacks its line end, unless it is a summary or a remark under one."""
        number, end = len(self.lines) - 1, self.lines[-1]
        if not (end and (self.totals or self.closed)):
            return bool(end)
        return (bool(self.found) and self._said_at == number) or (number in self.others and end[0] != " ")

    def _scan(self) -> None:
        placed, lines = compiled(shapes.PLACED[0]).match, self.lines
        coded = compiled(shapes.CODED).match
        quoted, heads = compiled(r"[ \d]*+\|").match, compiled(shapes.CODED_HEADER).match
        arrow = compiled(shapes.ARROW).match
        for self.at, line in enumerate(lines):
            if self._block == "frame" and not self._patterns and quoted(line):
                continue
            line = line[:LONGEST].rstrip()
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
            elif self._waiting and line[0] == " " and (found := arrow(line)) and self._arrow(found):
                continue
            elif heads(line) and "-->" in self._following():
                self._header(line)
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

    def _configured(self, line: str) -> bool:
        for name, pattern in self._patterns:
            if found := pattern.search(line):
                get = {PATTERN_GROUPS.get(key): text for key, text in found.groupdict().items() if text}.get
                each = Diagnostic(get("path", "").strip(), to_number(get("line")), to_number(get("column")))
                each.end_line, each.end_column = to_number(get("end_line")), to_number(get("end_column"))
                each.message, each.rule = get("message", "").strip() or line, get("rule", "")
                each.severity, each.tool = MARKS.get(word := get("severity", ""), word), name
                self.matched_pattern = True
                self._add(each)
                return True
        return False

    def _is_quoted(self) -> bool:
        """Tell whether marks under this line show it to be source code."""
        following = self.lines[self.at + 1] if self.at + 1 < len(self.lines) else ""
        return ("^" in following or "~" in following) and bool(compiled(shapes.CARETS).match(following))

    def _placed(self, found: Match) -> bool:
        path, line, column, end_line, end_column, rest = found.groups("")
        if not is_path(path):
            return False
        message, word, rule, tool, fix = read_tail(rest)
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
            if not column and compiled(shapes.SHELL_FAILURE).match(rest):
                self.failures.append((self.at, found.string))
                return True
            if found.start("path") and self._last and (not message or self._last.tool in _NOTES_BY_INDENT):
                self._note(each)
                return True
            if found.string.endswith(f":   {rest}") and re.search(C_FILE, path):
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
        if compiled(shapes.GUTTER).match(line) and "Finding" not in line and "Scan S" not in line:
            return
        if self._last and self._is_quoted():
            return
        for pattern, handle in _HANDLERS:
            if (found := compiled(pattern).match(line)) and handle(self, found) is not False:
                return
        if self._summary(line):
            return
        if self._ends_wrapped_message(line):
            return
        over_arrow = not self._waiting and line[0] != " " and compiled(shapes.ARROW).match(self._following())
        if over_arrow or compiled(shapes.HEADER).match(line):
            self._header(line)
        elif compiled(shapes.FAILURE).match(line) and not (self._last and line[0] == " "):
            self.failures.append((self.at, line))
        elif compiled(shapes.GAVE_UP).match(line):
            self.gave_up.append((self.at, line))
        elif not self._continues(line):
            if re.search(shapes.CITATION, line) or re.match(DATA, f"{line}\n{self._following()}"):
                self.unread.append((self.at, line))
            else:
                self.others.append(self.at)
                if is_path(heading := line.strip().removeprefix("== ").removesuffix(" ==").rstrip(":")[:700]):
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
        if (each := from_azure(found)).path:
            self._add(each)
        elif each.severity == "error":
            self.failures.append((self.at, found.string))
        return True

    def _command(self, found: Match) -> bool:
        if (each := from_github(found)).path:
            self._add(each)
        elif each.severity == "error":
            gave_up = compiled(shapes.GAVE_UP).match(each.message)
            (self.gave_up if gave_up else self.failures).append((self.at, found.string))
        return bool(each.path) or each.severity == "error"

    def _summary(self, line: str) -> bool:
        for summary in shapes.SUMMARIES:
            if found := compiled(summary.pattern).match(line):
                self.totals.append((summary, sum(map(to_number, found.groups()))))
                if "errors prevented" in line:
                    self.failures.append((self.at, line))
                self._last = None
                return True
        for tool, pattern in shapes.SIGNS.items():
            if compiled(pattern).match(line):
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
            re.match(r"\s+\d+:\d", self._following()) and is_path(line.strip())
        ):
            return False
        if line[0] == " " and re.match(r"  \S.*:\d+:\d+ - ", self._following()) and is_path(line.strip()):
            return False
        if found := re.search(r" \((report\w{1,80})\)$", line):
            line, last.rule, last.tool = line[: found.start()], found[1], "pyright"
        self._said_at = self.at
        if len(last.message) < LONGEST:
            last.message += f"\n{line.strip()}"
        return True

    def _header(self, line: str) -> None:
        if self._waiting:
            self._block = ""
            self._end_paragraph()
        if line.startswith("warning") and compiled(shapes.FAILURE).match(line):
            self.failures.append((self.at, line))
            return
        message, word, rule, tool, _ = read_tail(line.strip())
        if not (word or rule) and (named := re.match(r"([a-z-]+): (.+)", line)):
            rule, message = named.groups()
        self._waiting, self._waiting_at = Diagnostic("", 0, 0, message, word, rule, tool), self.at
        self._said_at = self.at

    def _row(self, found: Match) -> bool:
        if not self._heading:
            self.unread.append((self.at, found.string))
            return True
        message, word, rule, tool, _ = read_tail(found["rest"], True)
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
            Diagnostic(
                self._heading, int(found["line"]), to_number(found["column"]), message, word, rule, tool
            )
        )
        return True

    def _rest_of_row(self) -> tuple[str, str] | None:
        """Take the further lines of a row's message, and return them with the rule in which they end."""
        start = self.at + 1
        for end, line in enumerate(self.lines[start : start + _LONGEST_ROW], start):
            if compiled(shapes.ROW[0]).match(line) or line.startswith("✖"):
                break
            if found := compiled(shapes.ROW_END).match(line[:LONGEST].rstrip()):
                rest = "\n".join([*self.lines[start:end], found[1]])[:LONGEST]
                self.lines[start : end + 1] = [""] * (end + 1 - start)
                return rest, found[2]
        return None

    def _whole_file(self, found: Match) -> bool:
        if (
            not is_path(found["path"])
            or "." not in found["path"]
            or re.match(r"internal|config", found["rest"])
        ):
            return False
        message, word, rule, tool, _ = read_tail(found["rest"])
        self._add(Diagnostic(found["path"], 0, 0, message or rule, word, rule, tool))
        self._block = "" if message else "biome"
        return True

    def _unformatted(self, found: Match) -> bool:
        tool, path = _FORMATTERS[found[1]], found[2]
        # Other tools write sentences after `[warn]`.
        may_hold_spaces = (tool != "prettier" or tool in self.signs) and re.search(r"\.\w{1,12}$", path[-13:])
        if not (is_path(path[:700]) and (may_hold_spaces or " " not in path)):
            return False
        self._add(Diagnostic(path, 0, 0, "The file is not formatted.", "note", "format", tool))
        self.signs[tool] = None
        return True

    def _vet(self, found: Match) -> bool:
        """Read the error for which `go vet` could not check a package."""
        inner = compiled(shapes.PLACED[0]).match(found[1])
        if not (inner and self._placed(inner) and self._last):
            self.failures.append((self.at, found.string))
        elif self._last:
            self._last.severity, self._last.tool = "error", "go-vet"
        return True

    def _kotlin(self, found: Match) -> None:
        letter, path, *numbers, message = found.groups()
        line, column = map(to_number, filter(None, numbers))
        path = unquote(path) if "file://" in found.string else path
        self._add(Diagnostic(path, line, column, message, MARKS[letter.upper()], "", "kotlin"))

    def _svelte(self, found: Match) -> None:
        word, path, line, column, quoted = found.groups()
        message = quoted.replace("\\n", " ").replace('\\"', '"')
        self._add(Diagnostic(path, int(line), int(column), message, word.lower(), "", "svelte-check"))

    def _go_import(self, found: Match) -> bool:
        """Read the end of a chain of imports that Go could not load, such as a cycle."""
        self._add(Diagnostic(message=found[0].strip(), severity="error", tool="go-vet"))
        return True

    def _prefixed(self, found: Match) -> bool:
        """Read a finding whose severity stands before its place, as Maven's does."""
        count = len(self.found)
        line = re.sub(r":\[(\d{1,9}),(\d{1,9})\]", r":\1:\2:", found[2], count=1)
        inner = compiled(shapes.PLACED[0]).match(line)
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


_FORMATTERS = {"would reformat": "black", "Would reformat:": "ruff", "[warn]": "prettier"}
_HANDLERS: tuple[tuple[str, Callable[[Scan, Match], bool | None]], ...] = (
    (shapes.ARROW, Scan._arrow),
    *((pattern, Scan._row) for pattern in shapes.ROW),
    (r"\s*+::(error|warning|notice)(?: (.*?))?::(.*)", Scan._command),
    (rf"In {PATH} line ({NUMBER}):$", Scan._shellcheck),
    (r">> Issue: \[(\w+):[^\]]*\] (.+)", Scan._bandit),
    (r"\s++❯{0,3}❱ \S+$", Scan._semgrep),
    (r"##vso\[task\.logissue ([^\]]*)\](.+)", Scan._azure),
    (shapes.KOTLIN, Scan._kotlin),
    (shapes.SVELTE, Scan._svelte),
    (r"vet: (.+)", Scan._vet),
    (r"\timports \S+(?: from [^:]+\.go)?: .+", Scan._go_import),
    (r"()hadolint:(\S.*)", Scan._prefixed),
    (r"\[?(?i:(error|warning|warn|info))(?:\]|:) (.+)", Scan._prefixed),
    *((pattern, Scan._placed) for pattern in shapes.PLACED[1:]),
    (rf"{PATH} (?P<rest>[\w/]+ ++(?:FIXABLE ++)?━+)$", Scan._whole_file),
    (rf"{PATH}: (?P<rest>(?:error|warning): .+)", Scan._whole_file),
    (r"(would reformat|Would reformat:|\[warn\]) (\S.*)$", Scan._unformatted),
)
