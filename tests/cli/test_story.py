"""One branch from its first review to its push."""

from tests.support.loop import LEAK, SIDES, merge, on_terminal, plans, push, pushed, with_remote
from tests.support.reviews import APP, dispositions, drop, finding, save


def test_capture_merge_fix_amend_rebase_review_again_push(app):
    def capture(*reviews):
        for name, review in zip(save(app, *reviews), reviews, strict=True):
            assert app.run("capture", name, "--source", review["source_slug"]).returncode == 0

    with_remote(app).run("hook", "install")
    wrong = finding("zero", 90, "Division by zero when the list is empty", "critical")
    capture(*SIDES, drop("bot", finding("leak", 50, LEAK, "critical"), wrong))
    assert (merge(app)["verdict"], push(app, "topic").returncode) == ("FAIL", 1)

    status, screen = on_terminal(app, "1\nThis is the hot path\n", "resolve")
    assert (status, "Inline this function" in screen, "0 left open" in screen) == (0, True, True)
    app.run("dismiss", "zero", "--reason", "The list is never empty")
    app.write("app.py", APP.replace("value_50 = compute(50)", "with open(name) as handle:\n    pass"))
    assert push(app, "topic").returncode == 1
    app.git("add", "app.py", ".reviewgate")
    app.git("commit", "-q", "--amend", "--no-edit")

    app.git("checkout", "-q", "main")
    app.commit({"app.py": "# header\n" * 30 + APP})
    app.git("rebase", "-q", "main", "topic")
    assert dispositions(app.check()) == {"a": "kept", "b": "dismissed", "leak": "stale", "zero": "dismissed"}

    reworded = wrong | {"id": "zero-2", "line_start": 121, "claim": "An empty list causes a division by zero"}
    again = [drop(each["source_slug"], each["findings"][0] | {"line_start": 40}) for each in SIDES]
    capture(*again, drop("bot", reworded))
    report = merge(app)
    assert (report["verdict"], [each["line_start"] for each in report["findings"]]) == ("PASS", [40])
    assert sorted(dispositions(report).values()) == ["dismissed"] * 2 + ["kept"] + ["superseded"] * 4
    done = push(app, "topic")
    assert ("topic: PASS" in done.stdout, "0 commits old" in done.stdout) == (True, True)
    assert (pushed(app), len(plans(app, "topic"))) == (["main", "topic"], 2)
