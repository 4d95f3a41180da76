import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewgate.engine.verify import verify
from reviewgate.engine.verify.linemap import LineMap
from reviewgate.engine.verify.text import Text
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.member import Member, Source
from tests.support.repo import Repo
from tests.support.reviews import numbered

APP = "src/app.py"
BUG = "rows = db.execute(query + name)"


def function(name, body=BUG):
    return f"def {name}(db, name):\n    query = build_{name}_query(db)\n    {body}\n    return rows\n\n\n"


def finding(line=None, quote=None, commit=None, *, path=APP, end=None, drop=True, **more):
    source = Source(slug="s", input="s", format="drop" if drop else "sarif", tool="s", run={})
    return Member(
        source=source, raw={}, claim="c", severity="high", path=path, line_start=line, line_end=end or line,
        quote=quote, quote_is_own=drop and quote is not None, commit=commit, **more,
    )  # fmt: skip


def places(root, members, against=None):
    git = Repository.find(root)
    try:
        return verify(members, open_snapshot(git, root, against))
    finally:
        if git:
            git.close()


def place(repo, member, against=None):
    return places(repo.root, [member], against)[0]


def where(repo, member, against=None):
    found = place(repo, member, against)
    return found.line_start if found.status == "verified" else found.status


@pytest.mark.parametrize(
    ("quote", "end"),
    [
        ("value_10=compute( 10 )", 10),
        ("compute(10)", 10),
        ("`value_10 = compute(10)`", 10),
        ("```python\nvalue_10 = compute(10)\r\nvalue_11 = compute(11)\n```", 11),
        ("  7: value_10 = compute(10)\n  8: value_11 = compute(11)", 11),
        ("7 | value_10 = compute(10)", 10),
        ("L7: + value_10 = compute(10)", 10),
        ("src/app.py:7:value_10 = compute(10)", 10),
        ("> value_10 = compute(10)", 10),
        ("@@ -1,2 +1,2 @@\n-value_10 = old()\n+value_10 = compute(10)\n value_11 = compute(11)", 11),
        ("-value_10 = compute(10)\n+value_10 = better()", 10),
        ("value_10 = compute(10)\n...\nvalue_25 = compute(25)", 25),
        ("value_10 = compute(10)\n# ... more values ...\nvalue_25 = compute(25)", 25),
        ("value_10 = compute(10)\nvalue_12 = compute(12)", 12),
        ("value_10 = compute(…)", 10),
        ("value_10 = comp...", 10),
    ],
)
def test_wrapping_is_ignored_and_lines_are_corrected(tmp_path, quote, end):
    (tmp_path / "app.py").write_text(numbered(30))
    [found] = places(tmp_path, [finding(7, quote, path="app.py")])
    assert (found.status, found.line_start, found.line_end, found.drift) == ("verified", 10, end, 3)
    assert found.content_checked


@pytest.mark.parametrize(
    "quote",
    [
        "if size &lt; limit &amp;&amp; kind == &quot;big&quot;:",
        "2: if size &#60; limit &amp;&amp; kind == “big”:",
        "if size < limit && kind == “big”:",
        r"if size \u003c limit \&\& kind == \"big\":",
    ],
)
def test_a_quote_may_come_through_html_or_a_word_processor(tmp_path, quote):
    (tmp_path / "app.py").write_text('start()\nif size < limit && kind == "big":\n')
    [found] = places(tmp_path, [finding(1, quote, path="app.py")])
    assert (found.status, found.line_start) == ("verified", 2)


@pytest.mark.parametrize(
    ("quote", "place_now"),
    [
        ("reader = open_file(root + name)", 3),
        ("N/A", 3),
        ("(see lines 2-3)", 3),
        ("reader = open_file(root + other)", "stale"),
        ("reader = await open_file(self.root - name)", "stale"),
    ],
)
def test_a_quote_that_leaves_words_out_stands_for_the_reviewed_line(repo, quote, place_now):
    code = "start()\nreader = await open_file(self.root + name)\nend()\n"
    member = finding(2, quote, repo.commit({APP: code}))
    repo.commit({APP: f"import os\n{code}"})
    assert where(repo, member) == place_now
    repo.commit({APP: "start()\nreader = await open_file(inside(self.base, path))\nend()\n"})
    assert where(repo, member) == "stale"


def test_stale_says_whether_the_code_changed_or_was_never_there(repo):
    old = repo.commit({APP: "timeout = 30\n" + numbered(5), "gone.py": numbered(3, "g")})
    repo.commit({APP: "timeout = 300\n" + numbered(5), "gone.py": None})
    members = [
        finding(1, "timeout = 30", old),
        finding(1, None, old, drop=False),
        finding(1, "invented()", old),
        finding(1, "g_1", old, path="gone.py"),
        finding(1, "x", old, path="never.py"),
        finding(1, "invented()", "1234567"),
    ]
    assert [(p.status, p.edited, p.never_there) for p in places(repo.root, members)] == [
        ("stale", True, False),
        ("stale", True, False),
        ("stale", False, True),
        ("stale", False, False),
        ("stale", False, True),
        ("stale", True, False),
    ]


def test_a_quote_that_the_change_put_in_another_file_counts(repo):
    repo.commit({APP: numbered(5), "old.py": "session = connect(old_address, old_token)\n"})
    repo.git("checkout", "-qb", "topic")
    head = repo.commit({"pkg/query.py": function("find")})
    members = [
        finding(3, BUG, head),
        finding(3, BUG, head, path="@scope/pkg/search.py"),
        finding(1, "session = connect(old_address, old_token)", head),
    ]
    assert [p.status for p in places(repo.root, members)] == ["unanchored", "unanchored", "stale"]


def test_prose_may_shorten_one_path_that_fits_only_one_file(repo):
    repo.commit({APP: numbered(5), "packages/web/view.js": numbered(5)})
    full = finding(2)
    short = Member(source=full.source, raw={}, claim="c", severity="high", path="view.js", line_start=2)
    found = places(repo.root, [full, short])[1]
    assert (found.status, found.path, found.rivals) == ("verified", "packages/web/view.js", ())


def test_a_tools_finding_is_never_stale_on_mere_absence(repo):
    old = repo.commit({APP: numbered(5)})
    repo.commit({APP: "\n" + numbered(5)})
    members = [
        finding(2, "REDACTED", old, drop=False),
        finding(2, "REDACTED", drop=False),
        finding(2, None, old, path="usr/lib/libc.so", drop=False),
        finding(99, None, old, drop=False),
        finding(path=None),
    ]
    assert [p.status for p in places(repo.root, members)] == ["unanchored"] * 5


def test_what_is_about_a_file_lives_while_it_does(repo):
    old = repo.commit({APP: numbered(5)})
    repo.commit({APP: "other\n"})
    members = [
        finding(3, "value_3", old, kind="test_gap"),
        finding(commit=old),
        finding(None, "x y", section="Use"),
    ]
    assert [p.status for p in places(repo.root, members)] == ["verified"] * 3


def test_history_picks_among_copies(repo):
    old = repo.commit({APP: function("a") + function("b") + function("c")})
    repo.commit({APP: function("new") + function("c") + function("a") + function("b", "rows = safe(db)")})
    for quote in (BUG, None):
        assert [where(repo, finding(line, quote, old)) for line in (3, 9, 15)] == [15, "stale", 9]
    assert where(repo, finding(10, "return rows", old)) == 22


def test_a_common_token_does_not_latch_on(repo):
    old = repo.commit({APP: "def a():\n    pass\n" + numbered(40)})
    repo.commit({APP: "def a():\n    work()\n" + numbered(40) + "class B:\n    pass\n" * 2, "b.py": "pass\n"})
    assert where(repo, finding(2, "pass", old)) == "stale"
    assert where(repo, finding(2, "pass")) == "unanchored"


def test_renames_over_several_commits(repo):
    lines = numbered(20).splitlines(keepends=True)
    old = repo.commit({APP: "".join(lines)})
    name = APP
    for step in range(3):
        lines[step * 6 : step * 6 + 6] = numbered(6, f"step{step}").splitlines(keepends=True)
        repo.commit({name: None, f"lib/m{step}.py": "".join(lines)})
        name = f"lib/m{step}.py"
    for member in (finding(20, "compute(20)", old), finding(commit=old)):
        found = place(repo, member)
        assert (found.status, found.path, found.reason) == ("verified", name, f"renamed from {APP}")


def test_code_moved_to_another_file_but_not_a_copy_that_was_there(repo):
    old = repo.commit({APP: numbered(30) + function("a") + function("b"), "copy.py": function("b")})
    repo.commit({APP: numbered(30), "db.py": "import db\n" + function("a"), "copy.py": "\n" + function("b")})
    found = place(repo, finding(33, BUG, old))
    assert (found.status, found.path, found.line_start) == ("verified", "db.py", 4)
    repo.commit({"db.py": None})
    assert where(repo, finding(39, BUG, old)) == "stale"


@pytest.mark.parametrize("quote", ["total = charge(user, 'eur') + fee", None])
def test_rewrapped_code_lives_but_changed_code_does_not(repo, quote):
    old = repo.commit({APP: "start()\ntotal = charge(user, 'eur') + fee\nend()\n"})
    wrapped = 'total = (\n    charge(\n        user,\n        "eur",\n    )\n    + fee\n)'
    repo.commit({APP: f"start()\n\n{wrapped}\nend()\n"})
    assert where(repo, finding(2, quote, old)) == 3
    repo.commit({APP: "start()\ntotal = charge(user, 'eur', key) + fee\nend()\n"})
    assert where(repo, finding(2, quote, old)) == "stale"


def test_a_snippets_context_may_change(repo):
    old = repo.commit({APP: numbered(9)})
    member = finding(
        5, "4 value_4 = compute(4)\n5 value_5 = compute(5)\n6 value_6 = compute(6)\n", old, drop=False
    )
    assert where(repo, member) == 5
    repo.commit({APP: "\n\n" + numbered(9).replace("compute(4)", "other()")})
    assert where(repo, member) == 7


def test_a_range_lives_while_part_of_it_does(repo):
    old = repo.commit({APP: numbered(9)})
    repo.commit({APP: "\n" + numbered(9).replace("compute(3)", "other()")})
    found = place(repo, finding(3, None, old, end=6, drop=False))
    assert (found.status, found.line_start, found.line_end) == ("verified", 4, 7)


def test_a_review_of_uncommitted_code(repo):
    old = repo.commit({APP: function("a") + numbered(30)})
    repo.write(APP, function("a") + numbered(30) + function("b") + "leak(secret_key)\n")
    repo.write("new.py", "x = 1\n")
    copy, leak = finding(39, BUG, old), finding(43, "leak(secret_key)", old)
    members = [copy, leak, finding(43, None, old), finding(1, "x = 1", old, path="new.py")]
    for found in places(repo.root, members):
        assert (found.status, "uncommitted" in found.reason) == ("unanchored", True)
    assert [p.line_start for p in places(repo.root, members, "worktree") if p.status == "verified"] == [
        39,
        43,
        43,
        1,
    ]
    assert where(repo, leak, "HEAD") == "stale"

    repo.commit({APP: "\n" + (repo.root / APP).read_text()})
    assert (where(repo, copy), where(repo, leak)) == (40, 44)
    repo.commit({APP: numbered(30)})
    found = place(repo, leak)
    assert (found.status, found.edited, found.never_there) == ("stale", True, False)


def test_a_linter_cites_the_working_tree(repo):
    repo.commit({APP: numbered(5)})
    repo.write(APP, "import os\n\n" + numbered(5))
    assert [where(repo, finding(line, drop=False)) for line in (1, 3, 7)] == ["unanchored", 1, 5]


@pytest.mark.parametrize("against", [None, "index", "worktree"])
def test_paths(repo, tmp_path, against):
    (tmp_path / "secret").write_text("value_1\n")
    repo.commit(dict.fromkeys([APP, "a/util.py", "b/util.py", "src/my café.py"], numbered(3)))
    (repo.root / "link.py").symlink_to(APP)
    (repo.root / "out").symlink_to("..")
    repo.git("add", "link.py", "out")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.commit({})
    expected = dict.fromkeys(
        [
            "./src//app.py",
            f"{repo.root}/{APP}",
            "/ci/work/src/app.py",
            "C:/Work/SRC/App.py",
            "app.py",
            "link.py",
        ],
        APP,
    )
    expected |= {"../src/app.py": APP, "src/my cafe\u0301.py": "src/my café.py", "/x/a/util.py": "a/util.py"}
    unmatched = [
        "util.py",
        "../secret",
        str(tmp_path / "secret"),
        "out/secret",
        "vendor/x.c",
        "src",
        "/usr/lib/app.py",
    ]
    found = places(repo.root, [finding(1, "value_1", path=path) for path in [*expected, *unmatched]], against)
    assert [p.path if p.status == "verified" else p.status for p in found] == [
        *expected.values(),
        *["unanchored"] * len(unmatched),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(repo, encoding):
    old = repo.commit({APP: "name = 'café'\r\n\f\r\n".encode(encoding), "logo.png": b"\0\1"})
    repo.commit({APP: "\f\r\nname = 'café'\r\n".encode(encoding)})
    assert where(repo, finding(1, "name = 'café'", old)) == 2
    assert where(repo, finding(1, "text", old, path="logo.png")) == "unanchored"


def test_identity_does_not_depend_on_lines_or_other_members(repo):
    repo.commit({APP: "assert a\nassert b\n  assert  a\n\nassert b\n"})
    members = [finding(3), finding(3, end=5), finding(1, end=2)]
    assert [(p.occurrence, p.copies) for p in places(repo.root, members)] == [(1, 2), (1, 2), (0, 2)]
    assert place(repo, members[0]).code == "  assert  a"


@pytest.mark.parametrize("earlier", [0, 1020], ids=["scanned", "indexed"])
def test_a_huge_file_is_searched_like_a_small_one(tmp_path, earlier):
    (tmp_path / "big.py").write_text(numbered(15000))
    quotes = ["value_4000=compute(4000)", "value_4000 = comp", "value_4000 = comp...\nvalue_4002"]
    quotes = [*(f"value_{n} = compute({n})" for n in range(100, 100 + earlier)), *quotes]
    found = places(tmp_path, [finding(1, quote, path="big.py") for quote in quotes])
    assert [each.line_start for each in found] == [*range(100, 100 + earlier), 4000, 4000, 4000]


LINES = st.lists(st.sampled_from(["", "}", "a = 1", "return x", *numbered(8).splitlines()]), max_size=40)


def paired(numbers):
    return {line: other for line, other in enumerate(numbers) if other}


@given(LINES, LINES)
def test_the_line_map_pairs_equal_lines_one_to_one(old, new):
    lines = LineMap(Text("\n".join(old)), Text("\n".join(new)))
    forward, backward = paired(lines.forward), paired(lines.backward)
    assert all(old[a - 1] == new[b - 1] for a, b in forward.items())
    assert {b: a for a, b in forward.items()} == backward
    assert len(forward) == len(backward)


@given(LINES)
def test_lines_added_on_top_lose_nothing(old):
    lines = LineMap(Text("\n".join(old)), Text("\n".join(["header", "", *old])))
    assert paired(lines.forward) == {number: number + 2 for number, line in enumerate(old, 1) if line}


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.text(max_size=12), st.text("ab_1 .…`+-(),:\n", max_size=20)), max_size=8),
    LINES,
    LINES,
)
def test_any_path_or_quote_gets_a_sound_placement(tmp_path_factory, cited, old, new):
    repo = Repo.create(tmp_path_factory.mktemp("any"))
    commit = repo.commit({APP: "\n".join(old)})
    repo.write(APP, "\n".join(new))
    members = [finding(2, quote, commit, path=path) for odd, quote in cited for path in (odd, APP)]
    members += [
        finding(n, quote, commit, end=n + n % 3) for n, line in enumerate(old, 1) for quote in (line, None)
    ]
    for against in (None, "worktree"):
        found = places(repo.root, members, against)
        assert places(repo.root, members[::-1], against) == found[::-1]
        size = len(new if against else old)
        assert all(
            1 <= p.line_start <= p.line_end <= size for p in found if p.status == "verified" and p.line_start
        )


def test_copies_folded_into_one_both_live(repo):
    old = repo.commit({APP: f"if a:\n    {BUG}\n    one()\nelse:\n    {BUG}\n    two()\n"})
    repo.commit({APP: f"prepare()\n{BUG}\nfinish()\n"})
    assert [where(repo, finding(line, BUG, old)) for line in (2, 5)] == [2, 2]
