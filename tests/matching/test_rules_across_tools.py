"""Duplicates among linters of other languages, and among dependency scanners."""

import json
import subprocess
import sys

import pytest

from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe import dedupe
from reviewgate.engine.identify import identify
from reviewgate.matching.rules import RuleBook, same_rule
from reviewgate.model.config import Policy
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import Placement


def result(text, line=3, code=None, metadata=None):
    """A member and its place, from `tool id message`."""
    tool, rule_id, claim = text.split(" ", 2)
    rules = {rule_id: metadata} if metadata else {}
    source = Source(slug=tool, input="", format="sarif", tool=tool, run={}, rules=rules)
    member = Member(source=source, raw={}, claim=claim, severity="high", rule_id=rule_id, line_start=line)
    return member, Placement(status="verified", path="file", line_start=line, line_end=line, code=code)


def groups(*results):
    matches = MatchCache(Policy())
    entries = identify(*zip(*results, strict=True), Policy(), matches)
    return [[entry.member for entry in group] for group in dedupe(entries, matches, {}).groups]


UNUSED = "eslint @typescript-eslint/no-unused-vars 'a' is defined but never used."
INJECTION = 'actionlint expression "github.head_ref" is potentially untrusted. avoid using it directly'
EXPANSION = "zizmor zizmor/template-injection code injection via template expansion"
NO_MEMBER = 'mypy attr-defined "A" has no attribute "x"'
ALIKE = [
    ("eslint eqeqeq Expected '==='.", "report lint/suspicious/noDoubleEquals Using == may be unsafe."),
    ("eslint no-debugger Unexpected debugger.", "oxlint eslint(no-debugger) Unexpected debugger."),
    ("eslint react/jsx-key Missing key.", "oxlint eslint-plugin-react(jsx-key) No key in iterator."),
    ("eslint jsx-a11y/alt-text Needs alt.", "oxlint jsx_a11y(alt-text) Missing `alt` attribute."),
    ("tsc TS2588 Cannot assign to 'a'.", "biome lint/correctness/noConstAssign Can't assign a."),
    ("tsc TS2304 Cannot find name 'a'.", "eslint no-undef 'a' is not defined."),
    (NO_MEMBER, 'pyright reportAttributeAccessIssue Cannot access attribute "x" for class "A*"'),
    ('mypy misc "None" not callable', 'pyright reportOptionalCall Object of type "None" cannot be called'),
    ('mypy name-defined Name "a" is not defined', "ruff F821 Undefined name `a`"),
    ("gcc -Wunused-variable unused variable ‘a’", "cppcheck unusedVariable Unused variable: a"),
    ("gcc -Wformat= format ‘%s’ expects a string", "cppcheck invalidPrintfArgType_s %s requires 'char *'"),
    ("gcc -Wanalyzer-null-dereference NULL ‘p’", "cppcheck nullPointerOutOfMemory If allocation fails: p"),
    ("stylelint block-no-empty Unexpected empty block", "biome lint/suspicious/noEmptyBlock Not allowed."),
    (INJECTION, EXPANSION),
]


@pytest.mark.parametrize(("a", "b"), ALIKE)
def test_one_defect_on_one_line_is_one_finding(a, b):
    assert len(groups(result(a), result(b))) == 1


@pytest.mark.parametrize(("a", "b"), ALIKE)
def test_the_next_line_has_a_defect_of_its_own(a, b):
    assert len(groups(result(a, 3), result(b, 4))) == 2


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (UNUSED, "tsc TS6133 'b' is declared but its value is never read."),
        (UNUSED, "biome lint/correctness/noUnusedVariables This variable b is unused."),
        (UNUSED, "tsc TS2304 Cannot find name 'a'."),
        (NO_MEMBER, 'pyright reportOptionalMemberAccess "y" is not a known attribute of "None"'),
        ("gcc -Wunused-variable unused variable ‘a’", "cppcheck unusedVariable Unused variable: b"),
        ("gcc -Wanalyzer-malloc-leak leak of ‘p’", "cppcheck nullPointer Null pointer dereference: p"),
        ('actionlint expression property "foo" is not defined in object type', EXPANSION),
    ],
)
def test_other_names_and_problems_on_one_line_stay_apart(a, b):
    assert len(groups(result(a), result(b))) == 2


def test_a_scanner_that_prints_no_cwe_is_known_by_its_message():
    bandit = "bandit B602 subprocess call with shell=True identified, security issue."
    assert len(groups(result(bandit), result("semgrep my.rule This allows command injection."))) == 1
    assert len(groups(result(bandit), result("semgrep my.rule The exit status is not checked."))) == 2


def test_a_problem_with_two_ends_merges_across_lines_where_the_names_agree():
    assert len(groups(result(INJECTION, 3), result(EXPANSION, 5, "echo ${{ github.head_ref }}"))) == 1
    assert len(groups(result(INJECTION, 3), result(EXPANSION, 5, "echo ${{ inputs.name }}"))) == 2


def test_two_rules_of_one_tool_never_match_through_a_third():
    """Otherwise a decision on one of them would cover the other."""
    book = RuleBook()
    a, b = (book.lookup("pyright", name, "") for name in ("reportOptionalCall", "reportCallIssue"))
    assert set(a.keys) & set(b.keys)
    assert same_rule(a, b) is None
    assert same_rule(book.lookup("mypy", "misc", "one"), book.lookup("mypy", "misc", "two")) is None


def test_borrowing_changes_nothing_that_a_fingerprint_hashes():
    book = RuleBook()
    assert not book.lookup("mypy", "misc", "anything").specific
    assert not book.lookup("tsc", None, "TS2304 Cannot find name").specific
    assert book.lookup("tsc", "TS2304", "").id == "TS2304"


def test_only_the_table_of_the_tool_at_hand_is_read():
    script = (
        "import json, sys; opened = [];"
        "sys.addaudithook(lambda event, a: event == 'open' and opened.append(a));"
        "from reviewgate.matching.rules import RuleBook; RuleBook().lookup('tsc', 'TS2304', '');"
        "print(json.dumps([str(one[0]).rpartition('/')[2] for one in opened]))"
    )
    opened = set(json.loads(subprocess.check_output([sys.executable, "-c", script])))
    assert opened & {"tsc.txt", "biome.txt", "pyright.txt", "cppcheck.txt"} == {"tsc.txt"}


CVE, GHSA = "CVE-2021-23424", "GHSA-whgm-jr23-g3j9"


def osv(package="ansi-html@0.0.1"):
    return result(
        f"osv-scanner {CVE} Package '{package}' is vulnerable to '{CVE}' (also known as '{GHSA}').", None
    )


def grype(package="ansi-html", version="0.0.1", advisory=GHSA):
    message = f"A high vulnerability in npm package: {package}, version {version} was found at: /lock.json"
    return result(f"grype {advisory}-{package} {message}", 1)


def trivy(advisory=CVE):
    return result(
        f"Trivy {advisory} Package: ansi-html\nInstalled Version: 0.0.1\nVulnerability {advisory}", 40
    )


def snyk(description):
    message = "This file introduces a vulnerable ansi-html package with a high severity vulnerability."
    return result(
        f"Snyk SNYK-JS-ANSIHTML-1296849 {message}", 1, metadata={"fullDescription": {"text": description}}
    )


def test_one_advisory_under_two_aliases_is_one_finding_wherever_the_scanners_point():
    assert len(groups(osv(), grype())) == 1
    assert len(groups(osv(), trivy(GHSA))) == 1
    assert len(groups(snyk(f"({CVE}) ansi-html@0.0.1"), trivy())) == 1


def test_another_advisory_package_or_release_stays_apart():
    assert len(groups(osv(), grype(advisory="GHSA-2222-3333-4444"))) == 2
    assert len(groups(osv(), grype(package="ansi-html-community"))) == 2
    assert len(groups(osv(), grype(version="0.0.2"))) == 2
    assert len(groups(snyk(f"An incomplete fix for {CVE}"), trivy())) == 2


def test_many_packages_with_one_advisory_pair_off_by_package():
    names = [f"package{number}" for number in range(20)]
    found = groups(*(osv(f"{name}@0.0.1") for name in names), *(grype(name) for name in names[5:]))
    assert sorted(map(len, found)) == [1] * 5 + [2] * 15
