"""Tell whether a tool's text stands for a whole run: nothing crashed, went unread or was cut off."""

import re
from collections import Counter
from collections.abc import Sequence

from reviewgate.adapters.document import Document
from reviewgate.adapters.tools import shapes
from reviewgate.adapters.tools.diagnostic import OPEN_END, Diagnostic
from reviewgate.adapters.tools.text.parts import LONGEST
from reviewgate.adapters.tools.text.scan import Scan

_LAST_LINES = 60


def stated_totals(scan: Scan) -> dict[tuple[str, str], int]:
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


def failures_of(scan: Scan, doc: Document) -> list[str]:
    failures = unread_rules(scan.found)
    if scan.failures and doc.test_log:
        runner, remedy = doc.test_log
        return [*failures, f"It is the output of `{runner}`: see {_quoted(scan.failures[:1])}. {remedy}"]
    if crashes := scan.failures or ([] if scan.found else scan.gave_up):
        if fatal := next((each for each in scan.found if each.severity == "fatal error"), None):
            said = f"{fatal.path}:{fatal.line}, {fatal.message[:200]!r}"
            remedy = "Put that right. If it is a header that exists, give the command its folder with -I."
            return [*failures, f"The compiler stopped at {said}. {remedy}"]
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
    for (tool, word), stated in stated_totals(scan).items():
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


def unclosed_tools(scan: Scan) -> list[str]:
    """Return the tools that usually end their output with a summary, and have not."""
    closed = scan.closed | {tool for tool, _ in stated_totals(scan) if tool != "bandit"}
    tools = {each.tool for each in scan.found} | ({"bandit"} & set(scan.signs))
    if "clippy" not in scan.signs and all(_stops_rustfmt(e) for e in scan.found if e.tool == "clippy"):
        tools.discard("clippy")
    if not scan.framed:  # Biome's other reporters print no summary.
        tools.discard("biome")
    expected = {tool for tool, when in shapes.CLOSING.items() if scan.framed or "frame" not in when}
    return sorted((tools - closed) & expected)


def _owes_a_total(scan: Scan) -> bool:
    patterns = {summary.pattern for summary, _ in scan.totals}
    for line in (each[:LONGEST].rstrip() for each in reversed(scan.lines[-_LAST_LINES:])):
        if any(re.match(pattern, line) for pattern in patterns):
            return False
        if re.match(shapes.OWES_A_TOTAL, line):
            return True
    return False


def _stops_rustfmt(each: Diagnostic) -> bool:
    """Tell whether it may be a syntax error, which rustfmt prints as the compiler does, with no summary."""
    return each.severity == "error" and bool(re.fullmatch(r"|E07[4-6]\d|E058[3-6]", each.rule))


def _cut_off(scan: Scan, piped: bool) -> str | None:
    unclosed, end = unclosed_tools(scan), scan.lines[-1].rstrip()
    for tool in unclosed:
        sure = shapes.CLOSING[tool]
        if (
            sure == "always"
            or (sure == "announced" and tool in scan.signs)
            or (sure == "framed" and scan.framed)
            or (sure == "piped" and scan.framed and piped)
        ):
            return f"the output of {tool} lacks its summary"
    if _owes_a_total(scan):
        return "it lacks the total with which this layout ends"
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
