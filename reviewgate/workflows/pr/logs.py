"""What a CI job's log says went wrong."""

import re

from msgspec import Struct

from reviewgate.services.process import tail
from reviewgate.services.testrunner import failed_tests

_TAIL_LINES = 20
_STAMP = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?"
_NOISE = r"##\[(?:end)?group\]|##\[debug\]|\[command\]"
_FILE = r"(?P<path>[\w./\\@+-]+\.[A-Za-z]\w{0,7})"
_COMPILERS = (
    rf"^{_FILE}:(?P<line>\d+):(?:\d+:)? (?:fatal )?error\b(?:\[\w+\])?:? *(?P<text>.+)",  # gcc, javac, mypy
    rf"^(?P<text>error(?:\[E\d+\])?: .+)\n *--> {_FILE}:(?P<line>\d+)",  # rustc
    r"^(?P<path>[\w./\\@+-]+\.go):(?P<line>\d+):\d+: (?P<text>.+)",  # go
    rf"^{_FILE}[(:](?P<line>\d+)[,:]\d+\)?(?::| -) error (?P<text>\w+: .+)",  # tsc, csc
    rf"^\[ERROR\] {_FILE}:\[(?P<line>\d+),\d+\] (?P<text>.+)",  # maven
    rf'^(?:E)? *File "{_FILE}", line (?P<line>\d+)\n(?:.*\n){{1,2}}'
    r"(?:E +)?(?P<text>(?:Syntax|Indentation)Error: .+)",
)


class Diagnostic(Struct, frozen=True):
    path: str
    line: int | None
    text: str


class Log(Struct, frozen=True, kw_only=True):
    failed_tests: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    """A compiler's."""
    tail: str = ""


def read_log(content: bytes) -> Log:
    text = re.sub(_STAMP, "", tail(content, 200_000, 4_000_000))
    lines = [line[:500] for line in text.split("\n") if not re.match(_NOISE, line)]
    # The clean-up of every action follows the step that failed.
    end = max((n for n, line in enumerate(lines, 1) if line.startswith("##[error]")), default=len(lines))
    lines = [line.removeprefix("##[error]") for line in lines]
    text = "\n".join(lines)
    errors = (
        Diagnostic(match["path"].replace("\\", "/"), int(match["line"][:9]), match["text"].strip())
        for pattern in _COMPILERS
        for match in re.finditer(pattern, text, re.MULTILINE)
    )
    return Log(
        failed_tests=failed_tests(text),
        errors=tuple(dict.fromkeys(errors)),
        tail="\n".join([line for line in lines[:end] if line.strip()][-_TAIL_LINES:]),
    )
