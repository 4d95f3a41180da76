import pytest

from benchmarks.quality import textbook
from tests.support.reviews import drop, finding, judge, result, sarif


def pair(first, second, line=10, **categories):
    ours = finding("a", 10, "This is slow", fix=first, category=categories.get("a"))
    theirs = finding("b", line, "Hard to maintain", fix=second, category=categories.get("b"))
    return drop("x", ours), drop("y", theirs)


def rewrite(rule, text, start, end):
    region = {"startLine": 10, "startColumn": start, "endColumn": end}
    change = {
        "artifactLocation": {"uri": "app.py"},
        "replacements": [{"deletedRegion": region, "insertedContent": {"text": text}}],
    }
    return result(rule, 10, f"{rule} objects", fixes=[{"artifactChanges": [change]}])


OPPOSITE = ("Inline this function", "Extract this into a helper function")


@pytest.mark.parametrize(
    "fixes",
    [
        OPPOSITE,
        ("Hold the lock for the whole update", "Release the lock early"),
        ("Make this function fallible and return a Result", "Make this function infallible"),
        ("It should never raise; return `None` on bad input", "Raise `ValueError` so that callers fail fast"),
        ("Add a null check", "Remove the null check"),
        ("Strengthen this assertion", "Delete this assertion"),
    ],
)
def test_named_conflicts_keep_both_sides(app, fixes):
    report = judge(app, *pair(*fixes))
    (conflict,) = report["conflicts"]
    assert (conflict["region"], conflict["resolution"]) == ("app.py:10-10", None)
    assert [each["wave"] for each in report["findings"]] == [1, 2]


def test_opposite_verbs_on_different_things_only_overlap(app):
    reviews = pair("Add a docstring", "Remove the unused parameter")
    report = judge(app, *reviews)
    assert (len(report["conflicts"]), len(report["overlaps"]), report["exit"]) == (0, 1, 0)
    assert judge(app, *reviews, fail_on=("overlaps",))["exit"] == 1


def test_ranges_must_overlap(app):
    report = judge(app, *pair(*OPPOSITE, line=11))
    assert report["conflicts"] == report["overlaps"] == []


@pytest.mark.parametrize(
    ("ours", "theirs", "settled"),
    [
        ("performance", "security", True),
        ("style", "style", False),
        ("security", None, False),
        ("other", "style", False),
    ],
)
def test_only_stated_categories_settle(app, ours, theirs, settled):
    report = judge(app, *pair(*OPPOSITE, a=ours, b=theirs))
    assert (report["conflicts"][0]["resolution"] is not None) == settled
    assert (len(report["findings"]), report["exit"]) == (2, 0 if settled else 1)


def test_members_of_one_finding_can_conflict(app):
    claim = "The timeout is wrong for this call"
    report = judge(
        app,
        drop("x", finding("a", 10, claim, fix="Increase the timeout")),
        drop("y", finding("b", 12, claim, fix="Decrease the timeout")),
    )
    assert (len(report["findings"]), len(report["conflicts"])) == (1, 1)


def test_literal_fixes_conflict_only_on_the_same_tokens(app):
    rename = rewrite("naming", "total", 1, 9)
    assert len(judge(app, sarif("x", rename), sarif("y", rewrite("unused", "_", 1, 9)))["conflicts"]) == 1
    whole_line = rewrite("cache", "value_10 = cached(10)", 1, 23)
    report = judge(app, sarif("x", rename), sarif("y", whole_line))
    assert (len(report["conflicts"]), len(report["overlaps"])) == (0, 1)
    report = judge(app, sarif("x", rename, rewrite("unused", "_", 1, 9)))
    assert report["conflicts"] == report["overlaps"] == []


def test_a_crowded_place_is_summarised_and_its_conflict_still_found(app):
    def crowd(slug, fix):
        notes = (
            finding(f"{slug}{n}", 10, f"{slug} {slug}{n}", fix=f"Document {slug}{n}") for n in range(200)
        )
        return drop(slug, *notes, finding(slug, 10, f"{slug} 1", fix=fix))

    report = judge(
        app, crowd("x", "Hold the lock for the whole update"), crowd("y", "Release the lock early")
    )
    assert [(each["finding_a"], each["finding_b"]) for each in report["conflicts"]] == [("x", "y")]
    assert 0 < len(report["overlaps"]) <= 50


def comments(*bodies):
    place = {"path": "app.py", "line": 10}
    return [
        {"id": n, "pull_request_review_id": n, "user": {"login": f"bot{n}[bot]", "type": "Bot"}, "body": body}
        | place
        for n, body in enumerate(bodies, 1)
    ]


def test_advice_is_read_from_the_prose_of_a_comment(app):
    hold = "Another thread can see half an update. Please hold the lock until the write is done."
    release = "This is slow under load. Consider releasing the lock early."
    assert [each["nature"] for each in judge(app, comments(hold, release))["conflicts"]] == ["lock-scope"]
    report = judge(app, comments(hold, "The lock is released early, which is slow under load."))
    assert report["conflicts"] == report["overlaps"] == []
    one_bot = [each | {"user": {"login": "one[bot]", "type": "Bot"}} for each in comments(hold, release)]
    assert judge(app, one_bot)["conflicts"] == []


def test_suggestion_blocks_do_not_hide_a_conflict_in_words(app):
    release = (
        "The lock is held during the network call in `_fetch`, blocking every other thread. Release the lock"
        " before calling `_fetch`.\n```suggestion\nrow = _fetch(key)\nwith lock:\n    cache[key] = row\n```"
    )
    hold = (
        "Two threads can fetch the same key and overwrite each other. Hold the lock across `_fetch` and the"
        " write.\n```suggestion\nwith lock:\n    if key not in cache:\n        cache[key] = _fetch(key)\n```"
    )
    assert len(judge(app, comments(release, hold))["conflicts"]) == 1


def test_long_advice_that_agrees_on_one_problem_is_no_conflict(app):
    one = (
        "The help says that the plugin list is read from `plugins.toml`, but the command never reads it"
        " and only prints hard-coded names. Either implement the read and parse, so that the output stays in"
        " sync with the file, or adjust the help so that it does not claim file-derived behaviour yet."
    )
    other = (
        "Read the file instead of hard-coding the plugin list. The help claims that the list comes from"
        " `plugins.toml`, but the command prints static names and never reads it. The command should derive"
        " this list from the file (or clearly label the output as illustrative only)."
    )
    report = judge(app, comments(one, other))
    assert (len(report["findings"]), report["conflicts"]) == (1, [])


def test_a_classic_conflict_is_found_in_long_advice(app):
    hold = (
        "Another thread can see half an update. Please hold the lock until the write is done and the index"
        " has been refreshed, so that no reader ever gets the new row with the old index."
    )
    release = "This is slow under load. Consider releasing the lock early."
    assert [each["nature"] for each in judge(app, comments(hold, release))["conflicts"]] == ["lock-scope"]


def test_the_fault_before_advice_in_brackets_is_no_advice(app):
    one = "loadLimits() is called with no arguments but now requires an Account parameter"
    one += ", causing a compile error - should pass session.getAccount() as the argument"
    other = "`loadLimits` is called without the required `Account` parameter, causing a compilation error"
    other += " (should pass `session.getAccount()`)."
    report = judge(app, comments(one, other))
    assert len(report["findings"]) == 1
    assert report["conflicts"] == []


@pytest.mark.parametrize(
    ("claim", "code", "conflicts"),
    [
        ("This call is slow", "value_10 = cached(10)", 1),
        (
            "Callers control the offset, so a negative one exposes other rows",
            "value_10 = clamped(10)",
            0,
        ),
        ("Typo", "value_10 = checked_offset(9)", 0),
    ],
)
def test_two_suggestions_conflict_only_for_different_problems(app, claim, code, conflicts):
    first = "A negative offset crashes the slicing\n```suggestion\nvalue_10 = checked_offset(10)\n```"
    report = judge(app, comments(first, f"{claim}\n```suggestion\n{code}\n```"))
    assert (len(report["findings"]), len(report["conflicts"])) == (2, conflicts)


@pytest.mark.parametrize(
    ("fix", "overlaps"), [("Close the handle when done", 0), ("Use a with statement", 1)]
)
def test_members_of_one_finding_overlap_only_if_their_fixes_differ(app, fix, overlaps):
    claim = "The file handle is never closed"
    ours, theirs = finding("a", 10, claim, fix="Close the file handle"), finding("b", 10, claim, fix=fix)
    report = judge(app, drop("x", ours), drop("y", theirs))
    assert (len(report["findings"]), len(report["overlaps"])) == (1, overlaps)


@pytest.mark.parametrize(
    ("claim", "count"), [("Memory leak in the cache", 0), ("The cache is never read", 1)]
)
def test_mending_or_deleting_a_thing_conflict_only_for_different_problems(app, claim, count):
    ours = finding("a", 10, "Unbounded cache growth", fix="Add a max size to the cache")
    theirs = finding("b", 10, claim, fix="Remove the cache")
    assert len(judge(app, drop("x", ours), drop("y", theirs))["conflicts"]) == count


@pytest.mark.parametrize(
    ("ours", "theirs", "count"),
    [
        (
            ("The lock is contended.", "Take a snapshot under the lock, then flush without it."),
            ("A slow disk freezes all callers.", "Release the mutex before the I/O."),
            0,
        ),
        (
            ("Slow writes stall readers.", "Don't hold the lock while flushing."),
            (
                "The critical section is too wide.",
                "Keep the lock for the update and flush after releasing it.",
            ),
            0,
        ),
        (
            ("The early return leaves the lock held.", "Release the lock in a `finally`."),
            ("The early return leaves the lock held.", "Use `with lock:`."),
            0,
        ),
        (
            ("`int(raw)` raises `ValueError` on bad input.", "Fall back to the default TTL."),
            (
                "A non-numeric `raw` crashes with `ValueError`.",
                "Validate `raw` and raise a descriptive error.",
            ),
            0,
        ),
        (
            ("`range(len(rows) - 1)` never visits the final element.", "Iterate over `rows` directly."),
            ("The loop stops one short, so the last row is never appended. Use `range(len(rows))`.", None),
            0,
        ),
        (
            ("`load_ttl` is dead code; nothing calls it. Delete this function.", None),
            (
                "`raw` comes from the environment and is not checked. Add input validation to `load_ttl`.",
                None,
            ),
            1,
        ),
        (
            ("`connect` unwraps an I/O error.", "Make `connect` return a `Result`."),
            ("`pool.size()` cannot fail.", "Make `size` infallible and return a plain number."),
            0,
        ),
        (
            ("Logging must not crash the caller.", "The debug hook should never raise."),
            ("Negative values are accepted.", "Raise `ValueError` when `ttl` is negative."),
            0,
        ),
    ],
)
def test_advice_is_read_for_the_change_that_it_asks_for(app, ours, theirs, count):
    reviews = (
        drop(name, finding(name, 10, claim, fix=fix))
        for name, (claim, fix) in zip("ab", (ours, theirs), strict=True)
    )
    assert len(judge(app, *reviews)["conflicts"]) == count


STANCES = """\
lock ## ts ## await mutex.runExclusive(() => save(doc)); ## Slow. => Take `save` out of `runExclusive`. \
## Lost updates. => Keep `save` inside `runExclusive`.
lock ## rs ## let g = state.lock(); send(&g.msg); ## `g` lives too long. Drop `g` before `send`. \
## Ordering depends on it, so `g` must stay alive until `send` completes.
replace ## py ## data = pickle.loads(blob) ## Slow. => Use `msgpack.unpackb` instead. \
## Operators edit the payload by hand. => Use `json.loads` instead.
validate ## py ## def export(rows, fmt): ## `fmt` is never used. => Remove the parameter. \
## `fmt` accepts anything. => Validate `fmt`.
other ## py ## def export(rows, fmt): ## `fmt` is never used. => Remove the parameter. \
## `rows` may be None. => Validate `rows`.
other ## py ## now = datetime.utcnow() ## Deprecated call. => Replace `utcnow()` with `now(UTC)`. \
## Naive timestamp. => Replace `utcnow()` with `arrow.get()`.
other ## py ## out = json.dumps(os.listdir(d)) ## Slow. => Use `orjson.dumps` instead. \
## The order is random. => Use `os.scandir` instead.
other ## go ## mu.Lock(); if bad { return } ## The early return leaves it locked. => Unlock first. \
## The lock is never released. => Use `defer mu.Unlock()` so it is held until the end.
inline ## java ## private void checkZeroes() { ## A single-use method adds indirection. \
=> Inline this method into `identifier`. ## `Version` needs the rule too. => Extract it into a utility class.
other ## ts ## if (key === "a") skip(); ## The list misses `b`. => Add it to the inline check. \
## These literals deserve a name. => Extract an `isUnsafeKey` function.
other ## go ## defer mu.Unlock(); mu.Lock() ## It reads backwards. => Take the lock, then defer the unlock. \
## The unlock is deferred too soon. => Move the defer after the lock call.
other ## go ## mu.Lock(); id = lookUp(name) ## A slow call under `mu`. => Look it up before taking the lock. \
## Readers wait for the enumeration. => Do the lookup outside the lock and only assign `id` inside the lock.
other ## go ## func Dump(m Env) (string, error) { ## Bad keys corrupt the file. => Return an error for them. \
## This cannot fail today. => Reject malformed keys instead of always returning nil.
fallible ## go ## n = len(table) - 1 ## A fallback hides a bad table. Panic instead. \
## A formatter runs in servers. Never panic.
"""


def test_the_quoted_code_says_which_lock_call_or_parameter_is_meant():
    rows = [line.split(" ## ") for line in STANCES.splitlines()]
    assert sorted(textbook.conflicting(rows)) == [n for n, row in enumerate(rows) if row[0] != "other"]


def test_alarm_if_the_scores_on_the_textbook_tuning_set_fall():
    rows = textbook.read_rows(textbook.TUNING)
    right = [rows[number][0] in textbook.CONFLICTS for number in textbook.conflicting(rows)]
    assert right.count(True) >= 52
    assert right.count(False) <= 1


def test_quality_on_textbook_pairs_that_were_not_learned_from():
    rows = textbook.read_rows(textbook.DATA / "textbook-development.txt")
    right = [rows[number][0] in textbook.CONFLICTS for number in textbook.conflicting(rows)]
    assert right.count(True) >= 0.58 * sum(row[0] in textbook.CONFLICTS for row in rows)
    assert right.count(True) >= 0.95 * len(right)


@pytest.mark.parametrize(
    ("ours", "theirs", "count"),
    [
        ("This allocates on every call.", "That is wasteful when one value is needed.", 0),
        ("`compute` may walk the whole table.", "Prefer the direct accessor to `compute`.", 0),
        ("`compute` is too slow for this hot path.", "`compute` evaluates untrusted input.", 1),
    ],
)
def test_colliding_suggestions_conflict_only_if_the_claims_show_two_problems(app, ours, theirs, count):
    comments = [
        {"id": number, "user": {"login": f"bot{number}[bot]"}, "path": "app.py", "line": 10}
        | {"pull_request_review_id": number, "body": f"{claim}\n```suggestion\nvalue_10 = {call}(10)\n```"}
        for number, claim, call in ((1, ours, "fetch"), (2, theirs, "parse"))
    ]
    report = judge(app, comments)
    assert (len(report["conflicts"]), len(report["overlaps"])) == (count, 1 - count)
