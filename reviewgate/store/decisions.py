"""Read and extend `.reviewgate/decisions.yaml`.

The layout lets two branches each add a decision and still merge. An entry goes under one of sixteen marker
comments, chosen by its id, so that two rarely meet. Where they do, or where both branches create the file,
git's `union` driver keeps both. That driver writes lines which the two have in common only once, unless they
stand within three lines of differing ones, so some lines end in a comment that holds the id.

That driver can also bring deleted lines back, so a decision is taken back by a further entry, an `undo`.

A member's `around` stands in that comment too. It only helps to find the code again, so it is no reason for a
new format version, and a reader of version 1 would refuse it as a key.
"""

import re
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewgate.decoding.text import decode_text
from reviewgate.model.config import Limits
from reviewgate.model.decision import PAIR_ACTIONS, Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.sarif.record import check_version
from reviewgate.store.files import write_atomically

DECISIONS_PATHS = (".reviewgate/decisions.yaml", ".reviewgate/decisions.yml")
FORMAT_VERSION = 2
"""The newest that is read. A file keeps an older one until an entry needs more."""

_EMPTY = (
    "# What people decided about findings. Commit this folder. `reviewgate undo` takes an entry back.\n"
    "# The markers keep the entries of different branches apart, so that they merge.\n"
    "format_version: 1\ndecisions:\n" + "".join(f"  # [{n:x}]\n" for n in range(16))
)
_VERSION = re.compile(r"^format_version: (\d{1,9})\b", re.MULTILINE)
_HEADER = re.compile(r"^(format_version(?=: \d+\r?$)|decisions(?=:\r?$)).*", re.MULTILINE)
_AROUND = re.compile(r"\}  # (\S+) member (\d+) around (\S+)\r?$", re.MULTILINE)


class _File(Struct, frozen=True):
    format_version: int
    decisions: tuple[Decision, ...] = ()


def parse_decisions(data: bytes, name: str) -> tuple[Decision, ...]:
    from reviewgate.decoding.yaml import parse_yaml
    from reviewgate.store.validate import build, conform

    text = _with_one_header(decode_text(data, name))
    if marker := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        remedy = "Keep the entries of both sides, and delete git's marker lines."
        raise ReviewgateError("it holds a merge conflict", remedy=remedy, where=f"{name}, line {line}")
    if (parsed := parse_yaml(text, name, Limits())) is None:
        return ()
    try:
        if isinstance(parsed, dict):
            version = next((v for key, v in parsed.items() if key.lower() == "format_version"), None)
            check_version(version, "decisions file", FORMAT_VERSION)
    except ReviewgateError as error:
        raise ReviewgateError(error.cause, remedy=error.remedy, where=name) from None
    decisions = build(conform(parsed, _File, name), _File, name).decisions
    for decision in decisions:
        _check(decision, f"{name}, decision {decision.id}")
    hints = {(owner, number): around for owner, number, around in _AROUND.findall(text)}
    return tuple(_with_hints(decision, hints) for decision in decisions)


def _with_one_header(text: str) -> str:
    """Where two branches create the file in different versions, git keeps both headers."""
    seen: set[str] = set()

    def first(line: re.Match[str]) -> str:
        repeated = line[1] in seen
        seen.add(line[1])
        return "" if repeated else line[0]

    return _at_least(max(map(int, _VERSION.findall(text)), default=0), _HEADER.sub(first, text))


def _at_least(version: int, text: str) -> str:
    return _VERSION.sub(lambda line: f"format_version: {max(version, int(line[1]))}", text)


def _with_hints(decision: Decision, hints: dict[tuple[str, str], str]) -> Decision:
    refs = (
        replace(ref, around=hints.get((decision.id, str(number))))
        for number, ref in enumerate(decision.members, 1)
    )
    return replace(decision, members=tuple(refs))


def _version_for(decision: Decision) -> int:
    return 2 if decision.action in ("fixed", "undo") or any(ref.fix_only for ref in decision.members) else 1


def check_date(text: str, where: str) -> str:
    """Return the day as YYYY-MM-DD."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(text).date().isoformat()
    except ValueError:
        raise ReviewgateError(f"`{text}` is no date", remedy="Write it as YYYY-MM-DD.", where=where) from None


def _check(decision: Decision, where: str) -> None:
    if decision.until and check_date(decision.until, where) != decision.until[:10]:
        raise ReviewgateError(f"`{decision.until}` is no date", remedy="Write it as YYYY-MM-DD.", where=where)
    if (decision.action == "undo") != bool(decision.undoes):
        cause = "`undoes` belongs to `undo` alone" if decision.undoes else "`undo` needs `undoes`"
        raise ReviewgateError(cause, remedy="Record it again.", where=where)
    if decision.undoes:
        return
    single = decision.action not in PAIR_ACTIONS
    if not (decision.members if single else len(decision.members) == 2):
        wanted = "at least one member" if single else "exactly two members"
        raise ReviewgateError(f"`{decision.action}` needs {wanted}", remedy="Record it again.", where=where)


def decisions_path(root: Path) -> Path:
    return next(
        (root / path for path in DECISIONS_PATHS if (root / path).exists()), root / DECISIONS_PATHS[0]
    )


def add_decisions(root: Path, *new: Decision) -> Path:
    """Add to the file, creating it if need be, and keep its comments."""
    path = decisions_path(root)
    before = path.read_bytes() if path.exists() else b""
    wanted = {*parse_decisions(before, str(path)), *new}
    text = (
        decode_text(before, str(path)).replace("\r\n", "\n").rstrip("\n") + "\n" if before.strip() else _EMPTY
    )
    text = _with_one_header(text)
    for decision in new:
        text = _insert(text, decision)
    if not (_VERSION.search(text) and _holds(text, wanted)):  # Someone laid it out differently.
        text = _EMPTY
        for decision in sorted(wanted, key=lambda each: each.id):
            text = _insert(text, decision)
    write_atomically(path, [text.encode()])
    attributes = path.with_name(".gitattributes")
    rules = attributes.read_bytes() if attributes.exists() else b""
    if path.name.encode() not in rules:
        kept = rules.rstrip(b"\n") + b"\n" if rules else b""
        write_atomically(attributes, [kept, f"{path.name} merge=union\n".encode()])
    return path


def _holds(text: str, wanted: set[Decision]) -> bool:
    try:
        return set(parse_decisions(text.encode(), "")) == wanted
    except ReviewgateError:
        return False


def _insert(text: str, decision: Decision) -> str:
    from reviewgate.decoding.yaml import dump_yaml

    flow = partial(dump_yaml, one_line=True)
    fields = msgspec.to_builtins(decision)
    tag = f"  # {decision.id.splitlines()[0]}"
    lines = [f"  - id: {flow(decision.id)}"]
    for key in ("action", "keep", "fix_only", "when", "who", "reason", "until", "by_model", "undoes"):
        if key in fields:
            lines.append(f"    {key}: {flow(fields[key])}{tag if key in ('when', 'undoes') else ''}")
    if decision.members:
        lines.append(f"    members:{tag}")
    for number, ref in enumerate(fields.get("members", ()), 1):
        hint = f" member {number} around {ref.pop('around')}" if "around" in ref else ""
        lines.append(f"      - {flow(ref)}{tag}{hint}")
    text = _at_least(_version_for(decision), text)
    head, marker, tail = text.partition(f"\n  # [{decision.id[-1:]}]\n")
    return head + marker + "\n".join(lines) + "\n" + tail
