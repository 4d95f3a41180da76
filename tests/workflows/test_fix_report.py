"""What `fix` says is left, and where it says it."""

import pytest

from tests.support.fixing import fix, replacing, script, statuses
from tests.support.reviews import APP, drop, finding, sarif, save

LINE = "value_5 = compute(5)\n"


@pytest.mark.parametrize(
    ("edited", "verdict"),
    [
        (APP + "# done\n", "FAIL"),
        (APP.replace(LINE, "value_5  =  compute(5)  # fixed\n"), "FAIL"),
        (APP.replace(LINE, "") + LINE, "FAIL"),
        (APP.replace(LINE, "value_5 = safe(5)\n"), "PASS"),
    ],
    ids=["elsewhere", "cosmetic", "moved", "rewritten"],
)
def test_an_agents_edit_clears_a_finding_only_where_check_agrees(app, edited, verdict):
    (name,) = save(app, drop("bot", finding("a", 5, severity="critical", fix="Use safe")))
    report = fix(app, name, "--agent", script(app, "agent", f"Path('app.py').write_text({edited!r})"))
    assert (statuses(report), report["verdict"]) == (["applied"], verdict)
    assert ("still counts" in (report["fixes"][0]["reason"] or "")) == (verdict == "FAIL")
    assert app.check(name, "--against", "worktree")["verdict"] == verdict


@pytest.mark.parametrize("odd", [{"path": "link.py"}, {"target": "other.py"}])
@pytest.mark.parametrize("tool", ["a", "z"])
def test_one_members_unusable_fix_does_not_stop_anothers(app, odd, tool):
    (app.root / "link.py").symlink_to("app.py")
    usable, refused = (replacing("R", 5, "value_5 = 0", **more) for more in ({}, odd))
    report = fix(app, *save(app, sarif("m", usable), sarif(tool, refused)))
    assert statuses(report) == ["applied"]
    assert (app.root / "app.py").read_text() == APP.replace("compute(5)", "0")


def test_the_list_honours_format_and_out(app):
    report = fix(app, *save(app, sarif("lint", replacing("R", 5, "x"))), "--list", "--out", "out")
    assert (len(report["findings"]), (app.root / "out/reviewgate.sarif").exists()) == (1, True)
