"""Tell the findings that the base has too from those that the change brings."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from posixpath import dirname

from reviewgate.engine.context import MatchCache
from reviewgate.engine.decisions import in_force
from reviewgate.engine.exclusion import ChangedLines
from reviewgate.engine.identify import identify
from reviewgate.engine.rematch import rematch
from reviewgate.engine.verify import verify
from reviewgate.model.config import FILES, Config, Reviewer
from reviewgate.model.member import Member, Problem, Reviews
from reviewgate.model.report import Entry
from reviewgate.model.snapshot import Snapshot
from reviewgate.project.dating import dated_decisions
from reviewgate.project.run import reviewer as tool
from reviewgate.project.run.crates import stops_another_crate
from reviewgate.project.run.dependencies import TYPE_CHECKERS
from reviewgate.project.run.importers import imports_any
from reviewgate.project.run.session import Session

_CONFIG_SUFFIXES = (".json", ".toml", ".ini", ".cfg")
_LAYOUT = b" \t\r\n'\",;()"
"""The characters that formatters add, remove or exchange."""
_UNPARSED_FILE = re.compile(
    r"ruff:(?:invalid-syntax|E999|)|flake8:E999|pylint:(?:E0001|syntax-error)|(?:eslint|oxlint):|biome:parse"
    r"|stylelint:CssSyntaxError|shellcheck:SC107[23]|rubocop:Lint/Syntax|yamllint:syntax|hadolint:DL1000"
    r"|cppcheck:(?:syntaxError|unknownMacro|internalAstError|preprocessorErrorDirective)"
)
"""After a serious finding of such a `tool:rule`, the tool checks nothing else in that file."""
_UNPARSED_PACKAGE = re.compile(r"go-vet:|golangci-lint:")
"""After one of these, it checks nothing else in that folder."""
_UNPARSED_PROJECT = re.compile(
    r"tsc:TS(?:100[235]|101[01]|1068|1109|1110|112[6-9]|113[014-8]|1146|116[01]|1185|138[12]|143[4-9]|1472"
    r"|1700[28]|2688)|go-vet:load|golangci-lint:typecheck|clippy:E\d{4}"
)
"""After one of these, the tool checks nothing else in any file."""


class Comparison:
    def __init__(self, session: Session) -> None:
        self._session, self._project, self._base = session, session.project, session.base
        self._changed, self._old_names = session.changed, session.old_names
        self.notes: list[str] = []
        self.problems: list[Problem] = []

    def placed(self, reviewer: Reviewer, reviews: Reviews, snapshot: Snapshot) -> list[Entry]:
        """Place the members that may be old.

        A fault in a config that the command names never is, as it can keep the tool from checking any code.
        Nor is a syntax error that keeps it from checking the change.
        """
        members = [
            each
            for each in (reviews.members if self._base else ())
            if not (each.malformed or each.suppressed or each.source.is_drop or each.kind == "failing_test")
        ]
        config = self._project.config
        entries = identify(members, verify(members, snapshot), config, MatchCache(config)) if members else []
        named = map(self._project.relative, tool.named_files(reviewer, self._project.root, ""))
        configs = {path for path in named if path.endswith(_CONFIG_SUFFIXES)}
        hiding = {entry for entry in entries if self._hides_the_change(reviewer, entry)}
        if hiding and snapshot is self._project.snapshot:
            if any(self._lines.are_away_from(each.member, each.place) for each in hiding):
                self.notes.append(
                    f"{reviewer.name} stops at code that does not compile, so such an error counts "
                    "even away from the change."
                )
            self._refuse_dismissals(reviewer, (each for each in entries if each in hiding))
        known = (each for each in entries if each.place.exists or _in_package(each))
        return [each for each in known if each.place.path not in configs and each not in hiding]

    def _hides_the_change(self, reviewer: Reviewer, entry: Entry) -> bool:
        if entry.severity not in ("critical", "high"):
            return False
        rule, path = _rule(entry), entry.place.path or ""
        if _UNPARSED_PACKAGE.fullmatch(rule):
            return any(dirname(each) == dirname(path) and each.endswith(".go") for each in self._changed)
        if (_UNPARSED_FILE.fullmatch(rule) and path in self._changed) or _UNPARSED_PROJECT.fullmatch(rule):
            return True
        if not (rule.startswith("clippy:") and entry.member.severity == "high"):
            return False
        above = (self._project.snapshot.tree.read(path) or b"").split(b"\n")[: entry.place.line_start]
        return stops_another_crate(path, b"\n".join(above), self._changed, reviewer.command)

    def _refuse_dismissals(self, reviewer: Reviewer, hiding: Iterable[Entry]) -> None:
        """To dismiss an error at which the tool stopped would pass all the code that it did not reach."""
        project = self._project
        wide = [each for each in hiding if not (each.advisory or _UNPARSED_FILE.fullmatch(_rule(each)))]
        holding, _ = in_force(dated_decisions(project, project.decisions), f"{datetime.now(UTC):%Y-%m-%d}")
        refs = (ref for each in holding if each.action == "dismiss" for ref in each.members)
        if stop := next(
            iter(rematch(refs, wide, project.snapshot, MatchCache(project.config)).values()), None
        ):
            cause = (
                f"It stops at {stop.place.path}:{stop.place.line_start}, so the change is not checked, "
                "although that finding is dismissed. Fix it, or have the tool itself allow it."
            )
            self.problems.append(Problem(reviewer.name, cause))

    def _may_come_from_a_package(self, entry: Entry) -> bool:
        """The base is checked with the packages that are installed now, so it shows their faults too."""
        own = TYPE_CHECKERS.get(_rule(entry).partition(":")[0])
        if not (own and (replaced := self._session.replaced)):
            return False
        if inner := _in_package(entry):
            content = f"import '{inner.removeprefix('@types/')}'".encode(errors="replace")
            return own in replaced or imports_any(content, replaced)
        return own in replaced or entry.place.path in self._session.users_of_replaced

    @cached_property
    def _lines(self) -> ChangedLines:
        return ChangedLines(self._project.snapshot.changes_since(self._base) if self._base else {})

    def old_members(
        self, jobs: Mapping[Reviewer, list[str] | None], entries: Mapping[Reviewer, list[Entry]]
    ) -> set[Member]:
        """Find the members that are older than the change.

        A change can break code far from itself, so a tool whose findings could block is run on the base
        too. For the others, and where that run fails, the distance from the changed lines decides.
        """
        project, base = self._project, self._base
        if not (base and any(entries.values())):
            return set()
        away = {
            entry.member
            for own in entries.values()
            for entry in own
            if all(self._lines.are_away_from(entry.member, p) for p in (entry.place, *entry.place.rivals))
        }
        if not (asked := [e for e in jobs if any(_could_block(x, project.config) for x in entries[e])]):
            return away
        code = self._session.code_at(base)
        then: dict[Reviewer, list[str] | None] = {}
        for each in asked:
            # A tool may follow imports, and report on files that it was not given.
            paths = {*(jobs[each] or ()), *tool.matching(each, (x.place.path or "" for x in entries[each]))}
            # A file that was none of the tool's under its old name had no findings.
            names = tool.matching(each, (self._old_names.get(path, path) for path in paths))
            files = tool.in_folder(each, (name for name in names if name in code.files))
            then[each] = (
                files if (files if FILES in each.command else tool.in_folder(each, code.files)) else None
            )
        snapshot, old = self._session.before, set(away)
        new_names = {then: now for now, then in self._old_names.items()}

        @cache
        def is_reformatted(path: str) -> bool:
            if path not in new_names:
                return False
            before, after = snapshot.tree.read(path), project.snapshot.tree.read(new_names[path])
            return bool(
                before and after and before.translate(None, _LAYOUT) == after.translate(None, _LAYOUT)
            )

        def identity(entry: Entry, path: str) -> tuple[object, ...]:
            if inner := _in_package(entry):
                return _identity(entry, inner, with_line=False)
            return _identity(entry, path, with_line=not is_reformatted(path))

        for each, reviews in self._session.run(code, then).items():
            if tool.has_failed(reviews):
                self.notes.append(f"{each.name} fails on {base[:7]}, so only findings near the change count.")
                continue
            before = self.placed(each, reviews, snapshot)
            known = Counter(identity(x, x.place.path or "") for x in before)
            # Where a finding has gained a copy, the one at the change is the new one.
            for entry in sorted(entries[each], key=lambda entry: entry.member not in away):
                path = entry.place.path or ""
                is_old = _take(known, identity(entry, self._old_names.get(path, path)))
                (old.add if is_old else old.discard)(entry.member)
            gone = [x for x in before if _take(known, identity(x, x.place.path or ""))]
            moved = Counter(_in_context(x, snapshot) for x in gone)
            new = [x for x in entries[each] if gone and x.member not in old and x.place.code]
            old.update(x.member for x in new if _take(moved, _in_context(x, project.snapshot)))
        for each in asked:
            serious = (x for x in entries[each] if x.member in old and _could_block(x, project.config))
            if suspect := {x.member for x in serious if self._may_come_from_a_package(x)}:
                old -= suspect
                self.notes.append(
                    f"The change replaces or removes packages, which may cause the errors of {each.name} "
                    "in the files that use them, so those count."
                )
        return old


def _in_package(entry: Entry) -> str:
    """Return its path within `node_modules`, if it is there. A copy of the code shares that folder."""
    _, found, inner = (entry.member.path or "").rpartition("node_modules/")
    return inner if found and not entry.place.exists else ""


def _rule(entry: Entry) -> str:
    return f"{(entry.member.source.tool or '').lower()}:{entry.member.rule_id or ''}"


def _take(counts: Counter[tuple[object, ...]], key: tuple[object, ...]) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _in_context(entry: Entry, snapshot: Snapshot) -> tuple[object, ...]:
    """What stays the same when a finding moves to another file, with the two lines on either side of it."""
    lines, at = (snapshot.tree.read(entry.place.path or "") or b"").split(b"\n"), entry.place.line_start or 0
    code = b"".join(lines[max(at - 3, 0) : at + 2]).translate(None, _LAYOUT)
    return *_identity(entry, "", with_line=True), code


def _could_block(entry: Entry, config: Config) -> bool:
    """Whether comparing it with the base is worth a run. A model does not say the same thing twice."""
    limits = [
        each
        for gate in (config.gate.passing, config.gate.conditional)
        for each in (gate, *gate.categories.values())
    ]
    lesser = {"medium", "low", "info"}.intersection(config.fail_on) or any(
        each.max_medium is not None or each.max_low is not None for each in limits
    )
    return not (entry.member.prose or entry.advisory) and bool(
        entry.severity in ("critical", "high") or lesser
    )


def _identity(entry: Entry, path: str, *, with_line: bool) -> tuple[object, ...]:
    """What stays the same when lines move. Messages may cite line numbers, so numbers are left out."""
    member = entry.member
    line = (entry.place.code or "").partition("\n")[0].encode(errors="replace").translate(None, _LAYOUT)
    words = re.sub(r"\b\d+\b", "", member.claim)
    return path, member.rule_id, entry.severity, words, line if with_line else None
