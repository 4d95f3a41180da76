"""The promises, on generated reviews. The code is a plain folder, which keeps each example quick."""

import tempfile
from itertools import combinations
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import reviewgate
from tests.support.repo import Repo
from tests.support.reviews import APP, as_json, drop, finding, result, sarif, save

CLAIMS = [
    "The handle is never closed",
    "Leaks the file handle",
    "Use of assert",
    "SQL injection in the query",
]
FIXES = [None, "Inline this function", "Extract this into a helper function", "Add a docstring"]
SEVERITIES = ["critical", "high", "medium", "low", "odd"]
lines = st.integers(1, 14)

prose = st.one_of(
    st.builds(
        finding,
        st.sampled_from("abcdef"),
        st.none() | lines,
        *map(st.sampled_from, (CLAIMS, SEVERITIES, FIXES)),
    ),
    st.builds(finding, st.just("gone"), lines, code_quote=st.just("no_such_call(at, all)")),
    st.builds(
        lambda line, fix: finding("wide", line, fix=fix, line_end=line + 4, code_quote=None),
        lines,
        st.sampled_from(FIXES),
    ),
    st.just({"id": "broken"}),
)


def results(*rules):
    one = st.builds(result, st.sampled_from(rules), lines, level=st.sampled_from(["error", "note"]))
    return st.lists(one | one.map(lambda each: each | {"suppressions": [{"kind": "inSource"}]}), max_size=6)


contents = st.tuples(
    *[st.lists(prose, max_size=5)] * 3, results("S101", "S608", "E501"), results("B101", "B608")
)


def reviews(parts):
    *drops, ruff, bandit = parts
    return [
        *(drop(f"bot{n}", *each) for n, each in enumerate(drops)),
        sarif("ruff", *ruff),
        sarif("Bandit", *bandit),
    ]


class Folder(Repo):
    def __enter__(self):
        self.write("app.py", APP)
        return self

    def __init__(self):
        self.temporary = tempfile.TemporaryDirectory()
        super().__init__(Path(self.temporary.name))

    def __exit__(self, *_):
        self.temporary.cleanup()

    def judge(self, names):
        return reviewgate.check(names, path=self.root)


@given(contents)
def test_one_ledger_row_for_each_input_finding(parts):
    with Folder() as folder:
        report = as_json(folder.judge(save(folder, *reviews(parts))))
    ids = [row["id"] for row in report["ledger"]]
    assert len(set(ids)) == len(ids) == sum(map(len, parts))
    counted = [row["id"] for row in report["ledger"] if row["disposition"] in ("kept", "merged")]
    assert sorted(counted) == sorted(name for each in report["findings"] for name in each["merged_from"])
    assert len({each["fingerprint"] for each in report["findings"]}) == len(report["findings"])


@given(contents, st.randoms())
def test_input_order_changes_nothing(parts, random):
    parts = [
        [each for each in part if each != {"id": "broken"}] for part in parts
    ]  # Its message gives its index.
    with Folder() as folder:
        before = as_json(folder.judge(save(folder, *reviews(parts))))
        names = save(folder, *reviews([random.sample(part, len(part)) for part in parts]))
        assert as_json(folder.judge(random.sample(names, len(names)))) == before


@given(contents, st.sampled_from(["json", "sarif"]), st.booleans())
def test_judging_our_own_output_changes_nothing(parts, format, beside_the_inputs):
    with Folder() as folder:
        names = save(folder, *reviews(parts))
        report = folder.judge(names)
        folder.write("again", reviewgate.write(report, format))
        assert as_json(folder.judge(["again", *(names if beside_the_inputs else ())])) == as_json(report)


@given(contents)
def test_no_two_findings_of_a_wave_overlap(parts):
    with Folder() as folder:
        placed = [
            each
            for each in as_json(folder.judge(save(folder, *reviews(parts))))["findings"]
            if each["line_start"]
        ]
    for a, b in combinations(placed, 2):
        assert a["wave"] != b["wave"] or a["line_end"] < b["line_start"] or b["line_end"] < a["line_start"]


@given(contents, st.sampled_from(SEVERITIES))
def test_a_separate_finding_never_improves_the_verdict(parts, severity):
    order = ["FAIL", "CONDITIONAL", "PASS"]
    with Folder() as folder:
        before = folder.judge(save(folder, *reviews(parts)))
        after = folder.judge(
            save(folder, *reviews(parts), drop("more", finding("z", 100, severity=severity)))
        )
    assert len(after.findings) == len(before.findings) + 1
    assert order.index(after.verdict) <= order.index(before.verdict)
