"""What Go's and Rust's tools print when code does not build, or is not formatted."""

import pytest

from tests.adapters.test_linters import is_whole, judged, read


def grades(text, folder):
    assert is_whole(text)
    return sorted((e.member.line_start, e.severity) for f in judged(text, folder).findings for e in f.entries)


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("a.go:3:8: no required module provides package x.org/y; to add it:\n\tgo get x.org/y\n", "high"),
        ("a.go:3:8: missing go.sum entry for module providing package x.org/y\n", "high"),
        ("a.go:3:8: pattern x.txt: no matching files found\n", "high"),
        ("a.go:3:8: package m/b is not in std (/go/src/m/b)\n", "high"),
        ("# m/a\na.go:3:8: declared and not used: x\n", "high"),
        ('# m/a\na.go:3:8: "os" imported and not used\n', "high"),
        ("# m\n# [m]\nvet: ./a.go:3:8: not enough arguments in call to A\n\thave ()\n\twant (int)\n", "high"),
        ("# m/a\na.go:3:8: break is not in a loop, switch, or select\n", "high"),
        ("a.go:3:8: a wording of a later Go\n", "high"),
        ("a.go:3:8: exported function A should have comment or be unexported\n", "medium"),
        ("# m\n# [m]\n./a.go:3:8: unreachable code\n", "medium"),
        ("a.go:3:8: result of fmt.Sprintf call not used\n", "medium"),
    ],
)
def test_go_vet_tells_a_failed_build_from_advice(tmp_path, text, severity):
    assert grades(text, tmp_path) == [(3, severity)]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('a.go:3:8: could not import y (to add:\n\tgo get y) (typecheck)\nimport "y"\n       ^\n', [3]),
        ("a.go:1: : # m\n./a.go:3:2: odd\n./a.go:5:2: odd too (typecheck)\npackage a\n", [3, 5]),
        ("a.go:1: : # m\n./a.go:3:2: odd\n\thave ()\n\twant (int) (typecheck)\npackage a\n", [3]),
    ],
)
def test_each_line_of_a_typecheck_finding_is_a_compile_error(tmp_path, text, lines):
    assert grades(f"{text}1 issues:\n* typecheck: 1\n", tmp_path) == [(line, "high") for line in lines]


@pytest.mark.parametrize("joint", [":", " at line "])
def test_the_diff_of_rustfmt_gives_fixes(joint):
    text = (
        f"Diff in /w/src/lib.rs{joint}1:\n\x1b[31m-fn a( ) {{}}\n\x1b(B\x1b[m+fn a() {{}}\n \n"
        f"Diff in /w/src/lib.rs{joint}9:\n fn b() {{\n-let x=1;\n+    let x = 1;\n }}\n"
    )
    assert is_whole(text)
    assert [(each.line_start, each.severity, each.source.slug) for each in read(text).members] == [
        (1, "low", "rustfmt"),
        (10, "low", "rustfmt"),
    ]
    assert not is_whole(f"{text}error: cannot read src/b.rs\n")


ADVICE = (
    '{\n\t"m/d": {\n\t\t"printf": [\n\t\t\t{\n\t\t\t\t"posn": "d.go:5:2",\n\t\t\t\t"message": "odd"\n'
    "\t\t\t}\n\t\t]\n\t}\n}\n"
)


@pytest.mark.parametrize("error", ["# m/c\nc.go:3:8: new words\n", "c.go:3:8: new words\n"])
def test_beside_the_json_of_go_vet_any_finding_is_a_build_error(tmp_path, error):
    for text in (error + ADVICE, f"# m/a\n{{}}\n# m/d\n{ADVICE}{error}"):
        assert grades(text, tmp_path) == [(3, "high"), (5, "medium")]
    assert not is_whole(error + ADVICE[:-2])


def test_an_import_cycle_is_a_build_error():
    text = "package m/a\n\timports m/b from a.go\n\timports m/a from b.go: import cycle not allowed\n"
    assert is_whole(text)
    assert [(each.severity, "cycle" in each.claim) for each in read(text).members] == [("high", True)]


@pytest.mark.parametrize(("head", "warns"), [("error", False), ("error[E0308]", True), ("warning", True)])
def test_no_summary_is_expected_after_a_syntax_error_of_rustfmt(head, warns):
    assert bool(read(f"{head}: odd\n --> a.rs:1:9\n  |\n1 | fn a( {{\n  |     ^\n\n").warnings) == warns
