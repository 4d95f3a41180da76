"""Linters' own output. `fixtures/linters/record.sh` makes the samples with the real tools."""

import json
import random
import shutil
import tempfile
from contextlib import suppress
from functools import cache

import pytest

from reviewgate.adapters.registry import read_input
from reviewgate.adapters.tools.text import find_places
from reviewgate.model.config import Config, Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.project.judge import judge
from reviewgate.project.load import from_runs, load
from reviewgate.project.project import Options, Project
from tests.support.reading import troubles
from tests.support.shared import DATA, ROOT, needs_data

LINTERS = ROOT / "fixtures" / "linters"
SAMPLES = {path.name: path.read_bytes() for path in sorted((LINTERS / "samples").iterdir())}
WITHOUT_RULES = ("clippy.short", "govet", "rubocop.emacs", "rubocop.simple", "rubocop.github")
COUNTS = {
    "actionlint": 2,
    "bandit": 5,
    "biome": 6,
    "black": 3,
    "clippy": 6,
    "codespell": 3,
    "cppcheck": 8,
    "eslint": 4,
    "flake8": 7,
    "gcc": 6,
    "gofmt": 1,
    "golangci-lint": 4,
    "govet": 4,
    "hadolint": 10,
    "markdownlint": 9,
    "mypy": 3,
    "oxlint": 9,
    "pylint": 12,
    "pyright": 3,
    "rubocop": 4,
    "ruff": 8,
    "semgrep": 4,
    "shellcheck": 12,
    "stylelint": 4,
    "tsc": 10,
    "yamllint": 8,
    "zizmor": 5,
}


def read(data, **settings):
    data = data.encode() if isinstance(data, str) else data
    return from_runs(read_input(data, "-", Limits(), **settings).runs)


def is_whole(data, **settings):
    try:
        return not troubles(read(data, **settings))
    except ReviewgateError:
        return False


@cache
def project_copy():
    """In place, it would be judged with this repository's own history and decisions."""
    folder = tempfile.TemporaryDirectory()
    shutil.copytree(LINTERS / "project", folder.name, dirs_exist_ok=True)
    return folder


def judged(data, folder=None):
    with Project(folder or project_copy().name, Options(against="worktree")) as project:
        return judge(project.derive(config=Config()), read(data))


@cache
def graded(name):
    entries = [entry for finding in judged(SAMPLES[name]).findings for entry in finding.entries]
    return sorted(
        (e.member.path.rpartition("/")[2], e.member.line_start, e.member.rule_id or "", e.severity)
        for e in entries
    )


@pytest.mark.parametrize("tool", COUNTS)
def test_every_format_of_a_tool_gives_the_same_findings(tool):
    names = [n for n in SAMPLES if n.startswith(f"{tool}.") and "clean" not in n and "crash" not in n]
    default = graded(f"{tool}.txt" if f"{tool}.txt" in SAMPLES else f"{tool}.diff")
    assert len(default) == COUNTS[tool]
    for name in names:
        width = 2 if name.startswith(WITHOUT_RULES) else 4
        assert [row[:width] for row in graded(name)] == [row[:width] for row in default], name
        assert is_whole(SAMPLES[name]), name


@pytest.mark.parametrize("name", [name for name in SAMPLES if ".crash." in name])
def test_a_crash_is_never_clean(name):
    assert not is_whole(SAMPLES[name], allow_empty=True)


@pytest.mark.parametrize("name", [name for name in SAMPLES if ".clean." in name])
def test_a_clean_run_is_clean(name):
    silent = name.startswith("cppcheck")  # Its progress lines look the same when its findings are lost.
    assert is_whole(SAMPLES[name]) != silent
    assert is_whole(SAMPLES[name], allow_empty=True)
    assert not read(SAMPLES[name], allow_empty=True).members


@needs_data
def test_recorded_runs_of_twelve_linters():
    grades = {}
    for name, truth in json.loads((DATA / "linters" / "truth.json").read_bytes()).items():
        data = (DATA / "linters" / "samples" / name).read_bytes()
        assert is_whole(data, allow_empty=True) != truth.get("crashed", False), name
        if truth.get("findings"):
            report = judged(data, DATA / "linters" / "project")
            entries = [entry for finding in report.findings for entry in finding.entries]
            found = sorted((e.place.path, e.member.line_start, e.member.rule_id, e.severity) for e in entries)
            assert [row[:3] for row in found] == sorted(
                (each["file"], each["line"], each["rule"]) for each in truth["findings"]
            ), name
            assert grades.setdefault(truth["tool"], found) == found, name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("src/my file.x:3:7: error: bad thing [a-rule]\n", ("src/my file.x", 3, "high", "a-rule")),
        ("C:\\w\\a.cs(3,7): warning CS0168: bad thing\r\n", ("C:/w/a.cs", 3, "medium", "CS0168")),
        ("a.x\n  3:7  warning  bad thing  a-rule\n", ("a.x", 3, "medium", "a-rule")),
        ("error[X1]: bad thing\n --> a.x:3:7\n  |\n3 | b.x:9: no\n  | ^^^\n", ("a.x", 3, "high", "X1")),
        ("::error file=a.x,line=3,title=a-rule::bad thing\n", ("a.x", 3, "high", "a-rule")),
        ("\x1b[1ma.x:3:\x1b[0m bad thing\na.x:1: note: see here\n", ("a.x", 3, "medium", None)),
        ("e: file:///w/my%20app/A.kt:3:7 bad thing\n", ("/w/my app/A.kt", 3, "high", None)),
        ("w: /w/A.kt: (3, 7): bad thing\n", ("/w/A.kt", 3, "medium", None)),
        ("[ERROR] src/A.java:[3,7] bad thing\n", ("src/A.java", 3, "high", None)),
    ],
)
def test_general_shapes_of_unknown_tools(text, expected):
    reviews = read(text)
    (member,) = reviews.members
    assert (member.path, member.line_start, member.severity, member.rule_id) == expected
    assert (member.claim, troubles(reviews)) == ("bad thing", [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.py:1:1: F401 unused\nFound 2 errors.\n", "counts 2"),
        ("a.py:1:1: F401 unused\nTraceback (most recent call last):\nKeyError: 1\n", "KeyError"),
        ("All checks passed!\nsomething is off at a.py:3\n", "cites code"),
        ("warning: No Python files found under the given path(s)\nAll checks passed!\n", "No Python files"),
        ("a.js\n  1:1  error  bad  no-undef\n", "cut off"),
        ("--- a.py\n+++ a.py\n@@ -1,3 +1,3 @@\n-x=1\n+x = 1\n", "cut off"),
    ],
)
def test_what_was_not_read_is_named(text, cause):
    assert cause in str(troubles(read(text)))


@pytest.mark.parametrize(
    "line",
    [
        "./lint.sh: line 3: mypy: command not found",
        "./lint.sh: line 3:  4242 Killed                  mypy .",
        "zsh:1: command not found: mypy",
        "Makefile:2: *** missing separator.  Stop.",
        "make: *** [Makefile:2: lint] Error 127",
        "make: *** [Makefile:2: lint] Killed",
        "/usr/bin/python3: No module named mypy",
        "[error] j.js: SyntaxError: Unexpected token (2:5)",
        "Broken 1 paths",
        "e: java.lang.OutOfMemoryError: Metaspace",
        "PHP Parse error:  syntax error, unexpected end of file in a.php on line 3",
        "FAILED tests/test_a.py::test_x - assert 1 == 2",
        "--- FAIL: TestSum (0.00s)",
    ],
)
def test_a_second_tool_that_failed_is_not_hidden_by_the_first(line):
    for first in ("All checks passed!\n", "a.py:1:1: F401 unused\n", ""):
        assert not is_whole(f"{first}{line}\n")


@pytest.mark.parametrize(
    "name", ["semgrep.sarif", "ruff.rdjson", "hadolint.gitlab.json", "hadolint.clean.json"]
)
def test_a_failure_beside_data_is_not_hidden(name):
    for line in (b"bash: line 1: mypy: command not found\n", b"warning: No Python files found\n"):
        assert not is_whole(line + SAMPLES[name])
        assert not is_whole(SAMPLES[name] + b"\n" + line)
    assert is_whole(b"Scanning 2 files\n" + SAMPLES[name])


def test_findings_explain_an_ordinary_exit_status():
    assert is_whole("a.py:1:1: F401 unused\nmake: *** [Makefile:2: lint] Error 1\n")


@pytest.mark.parametrize(
    ("rest", "severity"),
    [
        ("[HIGH] bad thing", "high"),
        ("critical: bad thing", "critical"),
        ("bad thing [CRITICAL]", "critical"),
        ("bad thing (severity: high)", "high"),
        ("ERROR bad thing", "high"),
        ("error(a-rule):bad thing", "high"),
        ("E:a-rule:bad thing", "high"),
        ("runtime error: signed integer overflow", "high"),
        ("'(' was never closed", "high"),
        ("expected ':'", "high"),
        ("cannot use x (variable of type int) as string value", "high"),
        ("high complexity in f", "medium"),
    ],
)
def test_an_unknown_tool_keeps_its_grade(rest, severity):
    (finding,) = judged(f"app/orders.py:3:1: {rest}\n").findings
    assert finding.entries[0].severity == severity


def test_a_row_keeps_its_rule_when_its_message_spans_lines():
    reviews = read(
        "a.ts\n  1:15  error  Parsing error: no\n\nb.ts\n"
        "  1:15  error  The `Function` type accepts any value.\n\n- Prefer a signature    ts/no-function\n"
        "  3:15  error  Unexpected any    ts/no-any\n\n✖ 3 problems (3 errors, 0 warnings)\n"
    )
    assert [member.rule_id for member in reviews.members] == [None, "ts/no-function", "ts/no-any"]
    assert (reviews.members[1].claim.split("\n")[-1], troubles(reviews)) == ("- Prefer a signature", [])


@pytest.mark.parametrize("name", ["flake8.txt", "gcc.txt", "ruff.concise.txt", "govet.txt", "black.diff"])
def test_a_pipe_that_is_cut_within_a_line_loses_nothing_unnoticed(name):
    data = SAMPLES[name]
    whole = len(read(data).members)
    for cut in random.Random(13).sample(range(1, len(data)), 40):
        if data[cut - 1 : cut] != b"\n" and is_whole(data[:cut]):
            assert len(read(data[:cut]).members) == whole, cut


def test_a_saved_file_or_a_summary_may_lack_the_last_line_end():
    saved = read_input(SAMPLES["flake8.txt"].rstrip(), "flake8.txt", Limits())
    assert not from_runs(saved.runs).problems
    assert is_whole(SAMPLES["ruff.concise.txt"].rstrip())
    assert not is_whole(b"All checks passed!\n" + SAMPLES["flake8.txt"][:30])


@pytest.mark.parametrize("name", ["tsc.pretty", "oxlint.unix", "stylelint.unix", "rubocop.simple"])
def test_a_layout_that_ends_with_a_total_is_not_whole_without_it(name):
    lines = SAMPLES[f"{name}.txt"].splitlines(keepends=True)
    assert not any(is_whole(b"".join(lines[:count])) for count in range(1, min(len(lines), 20)))


def test_bandits_yaml_is_cut_off_where_its_metrics_show_that():
    head, *entries = SAMPLES["bandit.yaml"].split(b"\n- code")
    assert not is_whole(head + b"\n")
    assert not is_whole(SAMPLES["bandit.yaml"].rpartition(b"  test_id")[0])
    assert not is_whole(b"\n- code".join([head, *entries[:3]]) + b"\n")
    assert is_whole(b"\n- code".join([head, entries[0], entries[4]]))  # As with `-lll`.


def test_a_lone_count_is_the_total_of_flake8():
    assert (is_whole("0\n"), is_whole("3\n")) == (True, False)


def test_biome_always_ends_with_a_summary():
    assert not is_whole(b"".join(SAMPLES["biome.txt"].splitlines(keepends=True)[:12]))


def test_patterns_read_any_line():
    config = Config(
        patterns={"own": r"^BAD (?P<file>\S+) at (?P<line>\d+) (?P<severity>\w+) (?P<message>.+)"}
    )
    (member,) = read("BAD a.x at 3 high it leaks\n", patterns=config.named_patterns).members
    assert (member.source.slug, member.path, member.line_start, member.severity) == ("own", "a.x", 3, "high")
    with pytest.raises(ValueError, match="no regular expression"):
        Config(patterns="(")


def test_the_options_say_how_an_input_is_read(tmp_path):
    (tmp_path / "out").write_text("")
    with Project(tmp_path) as project:
        assert "--allow-empty" in load(project, ["out"]).problems[0].message
    with Project(tmp_path, Options(allow_empty=True, input_format="tsc")) as project:
        reviews = load(project, ["out"])
    assert ([source.slug for source in reviews.sources], reviews.problems) == (["tsc"], ())


def test_a_diff_gives_literal_fixes():
    (member,) = read(SAMPLES["gofmt.diff"]).members
    assert [(e.path, e.line_start, e.line_end, e.text) for e in member.edits] == [
        ("ugly.go", 2, 2, "\nfunc f() {")
    ]


def test_places_are_found_in_a_log():
    log = "2026-01-02T03:04:05.1Z Run make\n2026-01-02T03:04:06.1Z ##[error]a.py:3:1: F821 undefined name\n"
    assert [(each.path, each.line, each.rule) for each in find_places(log)] == [("a.py", 3, "F821")]


def test_harm_ranks_above_hygiene_that_three_tools_report():
    with Project(LINTERS / "project", Options(against="worktree")) as project:
        reviews = [read(SAMPLES[f"{tool}.txt"]) for tool in ("ruff", "flake8", "pylint", "bandit")]
        findings = judge(project.derive(config=Config()), type(reviews[0]).join(reviews)).findings
    rank = {rule: n for n, finding in enumerate(findings) for rule in finding.related_rule_ids}
    unused = findings[rank["F401"]]
    assert (len(unused.sources), unused.priority, unused.entries[0].severity) == (3, "P3", "medium")
    assert rank["F821"] < rank["B608"] < rank["B404"] < rank["F401"]


def test_damaged_samples_are_read_or_refused():
    chance = random.Random(13)
    for data in SAMPLES.values():
        lines = data[:6000].split(b"\n")
        for _ in range(2):
            line = chance.randrange(len(lines))
            lines[line] = chance.choice(lines)[: chance.randrange(80)]
            with suppress(ReviewgateError):
                assert all(member.claim for member in read(b"\n".join(lines)).members)


RUFF_FRAME = "unformatted: File would be reformatted\n --> {}:1:2\n  |\n  - x=1\n1 + x = 1\n  |\n\n"
TWO_FILES = "2 files would be reformatted, 1 file already formatted\n"


@pytest.mark.parametrize(
    ("tool", "start", "row", "end"),
    [
        (
            "prettier",
            "Checking formatting...\n",
            "[warn] {}\n",
            "[warn] Code style issues found in 2 files.\n",
        ),
        ("black", "", "would reformat {}\n", "\nOh no! 💥 💔 💥\n2 files would be reformatted.\n"),
        ("ruff", "", "Would reformat: {}\n", TWO_FILES),
        ("ruff", "", "{}:1:2: unformatted: File would be reformatted\n", TWO_FILES),
        ("ruff", "", RUFF_FRAME, TWO_FILES),
    ],
)
def test_a_formatters_check_gives_a_low_finding_for_each_file(tmp_path, tool, start, row, end):
    first, second = row.format("a.py"), row.format("b c.py")
    report = judged(f"{start}{first}{second}{end}".encode(), tmp_path)
    assert (report.complete, [source.slug for source in report.sources]) == (True, [tool])
    assert [each.severity for each in report.findings] == ["low", "low"]
    assert not is_whole(f"{start}{first}{end}".encode())
