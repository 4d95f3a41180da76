"""Reviews and decisions know their code again after a formatter has been over it."""

import pytest

from reviewgate.api import check
from tests.support.loop import DROPS, LEAK, with_remote
from tests.support.reviews import drop, finding

BAD = "  if (sign(value, secret) == input) return value"
WRITTEN = f"""\
function unsign (input, secret) {{
  const value = input.slice(0, input.lastIndexOf('.'))
{BAD}
  return false
}}
"""
FORMATTED = """\
function unsign(
    input,
    secret,
) {
    const value = input.slice(
        0,
        input.lastIndexOf("."),
    );
    if (sign(value, secret) == input)
        return value;
    return false;
}
"""
UNRELATED = "function sign(value, secret) {\n    return value + '.' + hmac(secret, value, 'hex');\n}\n"


def review(repo, *findings):
    repo.write(".git/info/exclude", ".claude\n")
    repo.write(f"{DROPS}/topic/bot.yaml", drop("bot", *findings, head_sha=repo.git("rev-parse", "HEAD")))


@pytest.mark.parametrize(("code", "follows"), [(FORMATTED, True), (UNRELATED, False)])
def test_a_review_follows_work_that_is_recommitted_in_another_layout(app, code, follows):
    with_remote(app).git("fetch", "-q", "origin")
    app.commit({"sign.js": WRITTEN})
    review(app, finding("leak", None, LEAK, "critical", file="sign.js"))
    app.git("checkout", "-qb", "next", "main")
    app.commit({"sign.js": code})
    app.git("branch", "-qD", "topic")
    assert app.run("hook", "staged").returncode == follows


def test_a_dismissal_follows_a_file_that_is_renamed_and_reformatted_at_once(app):
    with_remote(app).commit({"sign.js": WRITTEN})
    review(app, finding("leak", None, LEAK, "critical", file="sign.js", line_start=5, code_quote=f"{BAD};"))
    assert app.run("dismiss", "leak", "--reason", "Internal").returncode == 0
    app.git("rm", "-q", "sign.js")
    app.commit({"other.js": UNRELATED, "new.js": FORMATTED})
    (row,) = check(path=app.root).ledger
    assert (row.disposition, row.entry.place.renamed_from) == ("dismissed", "sign.js")
