"""List the shapes of the lines that tools print. A named group fills the field of that name."""

from typing import NamedTuple

NUMBER = r"\d{1,9}"
PATH = r"(?P<path>(?:[A-Za-z]:(?=[\\/]))?[^\s:][^:]{0,600}?)"
_LEVEL = "critical|blocker|high|major|medium|minor|low"
_WORD = (
    rf"(?P<severity>(?i:fatal error|fatal|error|warning|warn|note|information|info|hint|help|style|{_LEVEL}))"
)
_RULE = r"(?P<rule>[^\s\[\]]{1,120})"
_MESSAGE = r"(?P<message>\S.*)"
_TO_END = rf"(?:[-:](?P<end_line>{NUMBER}):(?P<end_column>{NUMBER})(?=:)|-{NUMBER}(?:\.{NUMBER})?)?"

PLACED = (
    rf"\s*+{PATH.removesuffix('?)')}+)(?::cell {NUMBER})?:(?P<line>{NUMBER})"
    rf"(?:[:.](?P<column>{NUMBER}))?{_TO_END}"
    r"(?::\s*+|\s++(?:- )?|$)(?P<rest>.*)",
    rf"\s*+{PATH} ?\((?P<line>{NUMBER})(?:, ?(?P<column>{NUMBER}))?"
    rf"(?:,(?P<end_line>{NUMBER}),(?P<end_column>{NUMBER}))?\) ?:\s*+(?P<rest>.*)",
    rf"\s*+{PATH}: line (?P<line>{NUMBER})(?:, col (?P<column>{NUMBER}))?"
    r"(?P<end_line>)(?P<end_column>)[,:] (?P<rest>.*)",
)
"""`file:line:column: rest`, `file(line,column): rest` and `file: line 1, col 2, rest`."""
CODED = rf"(\w[\w./-]{{0,500}}\.py):({NUMBER}):({NUMBER}): ([A-Z]{{1,8}}\d{{1,4}}) (\[\*\] )?(\S.*)"
"""A short way through `PLACED` and `TAILS` for Ruff and Flake8, whose outputs are by far the longest."""
CODED_HEADER = r"[A-Z]{1,8}\d{1,4} "
"""The same for the first line of Ruff's code frames."""
KOTLIN = r"([ew]): (?:file://(?:/(?=[A-Za-z]:))?)?(.{1,600}?\.kts?):(?:(\d+):(\d+):?| \((\d+), (\d+)\):) (.+)"
SVELTE = r'\d{13} (ERROR|WARNING) "(.{1,600}?)" (\d{1,9}):(\d{1,9}) "(.*)"$'
ROW = (
    rf"\s++(?P<line>{NUMBER}):(?P<column>{NUMBER})?\s++(?P<rest>\S.*)",
    rf"(?P<letter>[CRWEF]): *(?P<line>{NUMBER}): *(?P<column>{NUMBER}): (?P<rest>.*)",
)
"""A row under a file's heading."""
ARROW = (
    rf"\s*+(?:-->|:::|┌─|[╭,├][─-]\[|╭▸) ?{PATH}"
    rf"(?::cell {NUMBER})?(?::(?P<line>{NUMBER})(?::(?P<column>{NUMBER}))?)?\]?$"
)
"""The place of a code frame, under the line that holds its message."""
HEADER = (
    r"(?i:error|warning|info|help|note)(?:\[[^\]]{1,120}\])?: |[A-Z]{1,8}\d{1,4} "
    r"|[a-z]+(?:-[a-z]+)+: | {1,2}[×x⚠!☞] "
)
"""The start of a line that an arrow may follow."""
GUTTER = (
    r"\s*+(?:> *+)?(?:\d++ *+){0,2}(?:[|│┆·]|:(?: |$))|\s*+[`╰][-─]{4}|\d++\t|\s*+\^[\^~ -]*$|\s*+~[~^ ]*$"
)
"""A line of quoted code, or of marks under it."""
CARETS = r"\s*+[\^~][\^~ -]*+(?:$|SC\d)"
NOT_A_PATH = (
    r"""["'`<>|*?=;]|^\W*$|^\W+\[|^--> |^[┌╭]|^[\d\W]*(?:T\d+)?$|^[-+•#] |(?: \S+){6}"""
    r"""|\d\d?/\d\d?/\d|^\[[^\]]*\] """
    r"|^(?i:at|in|from|see|error|warning|note|file|on|line|the|this|and)\b[^./\\]*? |^\d+[.)] "
)
IS_A_PATH = r"\.\w{1,12}$|^[\w.+@/\\:-]+$|[/\\][\w.+-]+$"
CITATION = r"""(?:\w\.[A-Za-z]\w{0,7}|[a-z]file)["'`]?(?::| line |, line |: line |\(|#L|:\[)\d"""


class Tail(NamedTuple):
    """What follows the place. The tool is named where only one tool prints that shape."""

    tool: str
    pattern: str


TAILS = (
    Tail("pylint", rf"(?P<rule>[CRWEFI]\d{{4}}): {_MESSAGE} \([a-z\d-]{{1,80}}\)$"),
    Tail("pylint", rf"\[(?P<rule>[CRWEFI]\d{{4}})\([a-z\d-]+\)[^\]]*\] ?{_MESSAGE}"),
    Tail("pylint", rf"(?P<rule>[CRWEFI]\d{{4}}): {_MESSAGE}"),
    Tail("hadolint", rf"(?P<rule>(?:DL|SC)\d{{4}}) {_WORD}: {_MESSAGE}"),
    Tail("markdownlint", rf"(?:{_WORD} )?(?P<rule>MD\d{{3}})/\S+ {_MESSAGE}"),
    Tail("ruff", rf"(?P<rule>[A-Z]{{1,8}}\d{{1,4}}|[a-z]+(?:-[a-z]+)+):? \[\*\] {_MESSAGE}"),
    Tail("flake8", rf"(?P<rule>[A-Z]{{1,8}}\d{{1,4}}) {_MESSAGE}"),
    Tail("flake8", rf"\[(?P<rule>[A-Z]{{1,8}}\d{{1,4}})\] {_MESSAGE}"),
    Tail("ruff", rf"(?P<rule>invalid-syntax|unformatted): {_MESSAGE}"),
    Tail("biome", r"(?P<rule>[\w/]+) ++(?:FIXABLE ++)?━+$"),
    Tail("rubocop", rf"(?P<mark>[CRWEFI]): (?:\[\w+\] )*(?:(?P<rule>\w+/[\w/]+): )?{_MESSAGE}"),
    Tail("codespell", r"(?P<message>\S+ ==> (?P<fix>.+))"),
    Tail("yamllint", rf"\[{_WORD}\] {_MESSAGE} \((?P<rule>[a-z-]{{1,40}})\)$"),
    Tail("", rf"\[{_WORD}\]:? {_MESSAGE}"),
    Tail("", rf"{_MESSAGE} \[(?P<severity>Error|Warning)(?:/{_RULE})?\]$"),
    Tail("stylelint", rf"{_MESSAGE} \((?P<rule>[\w/@-]{{1,80}})\) \[{_WORD}\]$"),
    Tail("eslint", rf"(?P<severity>Error|Warning) - {_MESSAGE} \((?P<rule>[\w/@-]{{1,80}})\)$"),
    Tail("stylelint", rf"(?P<severity>error|warning) - {_MESSAGE} \((?P<rule>[\w/@-]{{1,80}})\)$"),
    Tail("oxlint", rf"{_WORD} (?P<rule>[\w-]+\([\w/-]+\)): (?P<message>.+?)(?: help: (?P<help>.+))?$"),
    Tail("", rf"{_WORD}(?: ?\[| )(?P<rule>[A-Za-z]+\d+)\]?: {_MESSAGE}"),
    Tail("", rf"{_WORD}\[{_RULE}\]:? (?:\[\*\] )?{_MESSAGE}"),
    Tail("", rf"{_WORD}: {_MESSAGE} \[{_RULE}\]$"),
    Tail("cppcheck", rf"(?P<severity>performance|portability): {_MESSAGE} \[{_RULE}\]$"),
    Tail("pyright", rf"{_WORD}: {_MESSAGE} \((?P<rule>report\w{{1,80}})\)$"),
    Tail("", rf"{_WORD}(?::| -) ++{_MESSAGE}"),
    Tail("", rf"(?P<mark>[×x⚠!☞]) (?P<rule>[\w-]+\([\w/-]+\)): {_MESSAGE}"),
    Tail("", rf"(?P<mark>[×x⚠!☞]) {_MESSAGE}"),
    Tail("", rf"{_WORD} ?\((?P<rule>[\w./-]{{1,120}})\): ?{_MESSAGE}"),
    Tail("", rf"(?P<mark>[EWI]):(?P<rule>[\w./-]{{1,200}}):{_MESSAGE}"),
    Tail("", rf"(?P<severity>FATAL|ERROR|WARNING|{_LEVEL.upper()}) ++{_MESSAGE}"),
    Tail("", rf"{_MESSAGE} [\[(](?i:severity: ?)?(?P<severity>(?i:fatal|error|warning|{_LEVEL}))[\])]$"),
    Tail("", r"(?P<message>(?i:runtime|parse|parser|type|compile) (?P<severity>(?i:error)) ?: .+)"),
    Tail("", rf"{_MESSAGE} \[(?P<rule>[a-z][\w./-]{{1,80}})\]$"),
    Tail("", rf"{_MESSAGE} \((?P<rule>[A-Za-z][\w/-]{{1,80}})\)$"),
    Tail("", _MESSAGE),
)
ROW_TAILS = (
    Tail("yamllint", rf"{_WORD} ++{_MESSAGE} \((?P<rule>[a-z-]{{1,40}})\)$"),
    Tail("stylelint", rf"(?P<mark>[✖×⚠‼ℹ]) ++{_MESSAGE}  (?P<rule>\S{{1,120}})$"),
    Tail("", rf"{_WORD} ++{_MESSAGE}  (?P<rule>\S{{1,120}})$"),
    Tail("", rf"{_WORD}  ++{_MESSAGE}"),
    Tail("stylelint", rf"(?P<mark>[✖×⚠‼ℹ]) ++{_MESSAGE}"),
    Tail("rubocop", rf"(?:\[\w+\] )*(?P<rule>[A-Z]\w+/[\w/]+): {_MESSAGE}"),
    *TAILS,
)
ROW_END = r"(.*\S)  ++(@?[a-z][\w/-]{1,120})$"
"""The last line of a row whose message spans lines. It ends in the rule."""
MARKS = {
    **dict.fromkeys(("×", "x", "✖", "E", "F", "❯❯❱"), "error"),
    **dict.fromkeys(("⚠", "!", "‼", "W", "❯❱"), "warning"),
    **dict.fromkeys(("i", "ℹ", "☞", "I", "❱"), "info"),
    "C": "convention",
    "R": "refactor",
    "❯❯❯❱": "critical",
}
"""The signs and letters that stand for a severity."""


class Summary(NamedTuple):
    """A line that closes a tool's output. The numbers in its groups add up to the findings."""

    tools: str
    """The tools that print it, the likeliest first."""
    pattern: str
    counts: str = ""
    """The severity that it counts, if not all."""


_N = f"({NUMBER})"
SUMMARIES = (
    Summary("mypy", rf"Found {_N} errors? in \d+ files? \(", "error"),
    Summary("mypy", r"Success: no issues found in [1-9]"),
    Summary("tsc", rf"Found {_N} errors?(?: in |\. Watching)"),
    Summary("svelte-check", rf"\d{{13}} COMPLETED [1-9]\d* FILES {_N} ERRORS {_N} WARNINGS"),
    Summary("oxlint", rf"Found {_N} warnings? and {_N} errors?\."),
    Summary("ruff", rf"Found \d+ errors? \(\d+ fixed, {_N} remaining\)"),
    Summary("ruff biome tsc", rf"Found {_N} (?:errors?|warnings?|infos?|diagnostics?)\.?$"),
    Summary("ruff", r"All checks passed!"),
    Summary("biome", r"Checked [1-9]\d* files? in "),
    Summary("pyright", rf"{_N} errors?, {_N} warnings?, {_N} (?:informations?|notes?)"),
    Summary("eslint stylelint oxlint", rf"(?:[✖⚠×‼] )?{_N} problems?(?: \(\d+ errors?, \d+ warnings?\))?$"),
    Summary("rubocop", rf"[1-9]\d* files? inspected, (?:no|{_N}) offenses? detected"),
    Summary("semgrep", rf"Ran [1-9]\d* rules? on [1-9]\d* files?: {_N} findings?"),
    Summary("golangci-lint", rf"{_N} issues?[:.]$"),
    Summary("markdownlint", rf"Summary: {_N} (?:error|issue)"),
    Summary("zizmor", r"No findings to report"),
    Summary(
        "zizmor", rf"\d+ findings?.*: (?:{_N} unknown, )?{_N} informational, {_N} low, {_N} medium, {_N} high"
    ),
    Summary("pylint", r"Your code has been rated at 10\.00/10"),
    Summary("bandit", r"\tNo issues identified\."),
    Summary("clippy", r"\s+Finished .{0,80}target\(s\) in "),
    Summary("ruff black", rf"{_N} files? would be reformatted"),
    Summary("prettier", rf"\[warn\] Code style issues found in {_N} files"),
    Summary("black", r"\d+ files? (?:would be )?left unchanged\.$"),
    Summary("ruff", r"[1-9]\d* files? already formatted$"),
    Summary("prettier", r"All matched files use Prettier code style!"),
)
"""With no group, or with numbers that are all 0, such a line is an all-clear."""

SIGNS = {
    "pylint": r"\*{13} Module |Your code has been rated at ",
    "bandit": r"\[main\]\tINFO|Run started:|Test results:|Files skipped \(0\)",
    "semgrep": r"│ (?:Scan Status|Scan Summary|\d+ .*Findings?) │",
    "cppcheck": r"Checking \S.* \.\.\.$|Checking \S+: .*\.\.\.$|\d+/\d+ files checked",
    "clippy": r"\s+(?:Checking|Compiling) \S+ v\d|warning: `\S+` \(.*\) generated \d"
    r"|error: could not compile `"
    r"|error: aborting due to",
    "shellcheck": r"For more information:$|  https://www\.shellcheck\.net/",
    "svelte-check": r'\d{13} START "',
    "rubocop": r"Inspecting \d+ files?$",
    "markdownlint": r"markdownlint-cli2 v",
    "zizmor": r"\s*INFO .*zizmor",
    "oxlint": r"Finished in \S+ on [1-9]",
    "ruff": r"\[\*\] \d+ fixable|No fixes available",
    "black": r"Oh no! ",
    "prettier": r"Checking formatting\.\.\.$|\[warn\] Code style issues found in the above",
    "gcc": r"(?:In file included| +) from \S|\S+: (?:In |At )|\s+inlined from |cc1\w*: \w+ warnings being",
    "biome": r"  [×✖!⚠] Some (?:errors|warnings) were emitted",
    "": r"\s+\d+ +\S+:\d+$|::(?:group|endgroup|debug)::|##\[(?:group|endgroup)\]",
}
"""Lines that are no findings, though some cite code or speak of errors, and whose tool they show."""

LAST_SIGN = (
    r"For more inf|Files skipped|Your code has been|warning: `|error: (?:could not|aborting)"
    r"|  . Some "
)
"""The signs that close a tool's output without counting its findings."""
CLOSING = {
    **dict.fromkeys(("pyright", "bandit"), "always"),
    **dict.fromkeys(("rubocop", "clippy", "svelte-check"), "announced"),
    **dict.fromkeys(("eslint", "zizmor", "oxlint"), "framed"),
    "biome": "piped",
    **dict.fromkeys(("ruff", "pylint", "mypy", "semgrep", "golangci-lint"), "optional"),
    "stylelint": "framed",
    "shellcheck": "optional frame",
}
"""The tools that end with a summary: always, after a progress line, in their default layout, or by option.

Biome writes its summary to another stream than its findings, so it is demanded only of a pipe.
"""
OWES_A_TOTAL = (
    r"\S+:\d+:\d+ - error TS\d+: "
    r"|[^:]+:\d+:\d+: .* (?:\[(?:Error|Warning)/\S+\]|\([\w/@-]+\) \[(?:error|warning)\])$"
    r"|[^:]+: line \d+, col \d+, (?:Error|Warning) - .*\)$|[CRWEF]: *\d+: *\d+: "
)
"""A finding in a layout that ends with a total: tsc's pretty, unix, ESLint's compact, RuboCop's simple."""

FAILURE = (
    r"Traceback \(most recent|Oops! Something went wrong|[Uu]sage: |panic: |thread '.*' .{0,20}panicked"
    r"|(?:[\w./-]{1,80}: )?(?:[\w.]{0,80}(?:Error|Exception)|(?i:(?:fatal |internal )?error"
    r"|fatal))(?: \w+\d)?: "
    r"|\[(?:ERROR|FATAL)\]|\[\w+\]\tERROR|ERRO(?:R\b| )|level=(?:error|fatal)|npm (?:ERR!|error)"
    r"|\S+ (?:failed|error: .*)$"
    r"|Killed|Terminated|Aborted|KeyboardInterrupt|Files skipped \([1-9]|\tTotal lines of code: 0$"
    r"|(?:internalError|configuration|project)\S* +━|warning: (?:No Python files|Failed to )"
    r"|compilation terminated|.{0,200}: (?:undefined reference to|multiple definition of) "
    r"|Found \d+ errors? in .*\(errors prevented|(?:Checked|Linting:) 0 file|0 files inspected"
    r"|Finished in \S+ on 0 "
    r"|Ran \d+ rules? on 0 |The number of diagnostics exceeds|An error occurred while"
    r"|No files found|invalid config|Error occurred|Broken \d+ paths|PHP \w+ error: |\[(?:error|fatal)\] "
    r"|(?:Cannot|Could not|Couldn't|Unable to|Failed to) (?!\w+ any (?:\w+ )?(?:issue|problem|bug))"
    r"|(?i:(?!warn|note|help|info|hint)\S{1,200}: (?:cannot|can't|could not|unable to|failed to|timed out"
    r"|no module named|(?:unknown|unrecognized|invalid|illegal) (?:option|flag|argument|command))\b)"
    r"|e: |flag provided but not defined|.{0,200} is not recognized as "
    r"|FAILED \S|--- FAIL: |FAIL\s|(?:=+ )?[1-9]\d* failed\b"
    r"|.{0,200}(?:\] Error|exit(?:ed with)? (?:code|status):?) (?:12[4-7]|13\d|143)\b"
    r"|\S*make(?:\[\d+\])?: \*\*\* (?:No rule|.{0,200}\] (?!Error))"
    r"|.{0,200}(?:command not found|: not found$|Segmentation fault|INTERNAL ERROR|internal compiler error"
    r"|[Nn]o such file or directory|(?:does not|doesn't) exist[.!]?$|Permission denied|out of memory)"
)
"""A line without a place that tells of a crash, a usage error, or files that were not read."""
SHELL_FAILURE = (
    r"(?:[^:]{1,200}: ){0,2}(?i:command not found|not found$|no such file or directory|permission denied"
    r"|cannot execute|unbound variable|bad substitution|argument list too long|bad interpreter)"
    r"|\d+ (?:Killed|Terminated|Abort|Segmentation fault|Bus error|Illegal instruction)|\*\*\* .*Stop\.$"
)
"""What a shell or Make says, after a place in its own script, when it could not run a tool."""
GAVE_UP = r"\S*make(?:\[\d+\])?: \*\*\*|.{0,80}(?:exit(?:ed with)? (?:code|status):? [1-9]|\.\.\.Failed$)"
"""A line that says that a command failed, which its findings may explain."""
UNREAD_RULES = {
    "flake8": r"E902",
    "ruff": r"E902|io-error",
    "pylint": r"F\d{4}|E0015|E0011",
    "tsc": r"TS(?:5\d{3}|18003|6053|6046)",
    "biome": r"internalError.*|configuration|deserialize",
    "cppcheck": r"internalError|cppcheckError",
}
"""The rules by which a tool says that it could not do its work."""
