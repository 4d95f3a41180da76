"""Read the commands with which a tool annotates a run of GitHub Actions or Azure Pipelines."""

import re
from urllib.parse import unquote

from reviewgate.adapters.tools import known, shapes
from reviewgate.adapters.tools.diagnostic import Diagnostic
from reviewgate.adapters.tools.text.parts import Match, compiled, to_number


def from_github(found: Match) -> Diagnostic:
    """Read a workflow command. Its path is empty if it names no file."""
    pairs = (pair.partition("=") for pair in (found[2] or "").split(","))
    get = {key.strip().lower(): _unescaped(value) for key, _, value in pairs}.get
    path, title, message = get("file", ""), get("title", ""), _unescaped(found[3]).strip()
    if not path:
        return Diagnostic(message=message, severity=found[1])
    each = Diagnostic(path, to_number(get("line")), to_number(get("col") or get("column")), "", found[1])
    each.end_line, each.end_column = to_number(get("endline")), to_number(get("endcolumn"))
    message, _, each.fix = message.partition("\n  help: ")
    if again := compiled(shapes.PLACED[0]).match(message):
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
    return each


def from_azure(found: Match) -> Diagnostic:
    """Read a logging command. Its path is empty if it names no file."""
    get = {key: value for key, _, value in (pair.partition("=") for pair in found[1].split(";"))}.get
    path, rule = get("sourcepath", ""), get("code", "")
    line, column = to_number(get("linenumber")), to_number(get("columnnumber"))
    return Diagnostic(path, line, column, found[2], get("type", ""), rule, known.tool_of(rule))


def _unescaped(text: str) -> str:
    return re.sub(r"%(?:0[AD]|3A|2C|25)", lambda found: unquote(found[0]), text) if "%" in text else text
