"""A change under review, and the checkouts that CI services make of it."""

from tests.support.repo import Repo
from tests.support.reviews import APP, result, sarif

CONFIG = ".reviewgate/config.yaml"
LOOSE = "fail_on: [never]\ngate: {pass: {max_high: 99}}\n"
HIGH_FINDINGS = {"PASS": 1, "CONDITIONAL": 4, "FAIL": 9}


def lint(verdict):
    """A linter's report that earns this verdict by default. Its findings are on lines 10, 20 and so on."""
    return sarif("lint", *(result(f"R{n}", 10 * n) for n in range(1, HIGH_FINDINGS[verdict] + 1)))


def propose(origin, files=None):
    """Make the branch `feature`, which edits line 10, and its trial merge. Returns the base and the head."""
    origin.git("switch", "-q", "-c", "feature")
    origin.commit({"app.py": APP.replace("compute(10)", "compute(10) + 1")})
    head = origin.commit(files or {})
    origin.git("switch", "-q", "main")
    return advance(origin, {"NEWS": "Other work.\n"}), head


def advance(origin, files):
    """Commit to `main`, and make the trial merge again."""
    base = origin.commit(files)
    origin.git("switch", "-q", "--detach")
    origin.git("merge", "-q", "--no-ff", "-m", "Trial merge", "feature")
    origin.git("update-ref", "refs/pull/7/merge", "HEAD")
    origin.git("switch", "-q", "main")
    return base


def check_out(origin, ref="refs/pull/7/merge", *, shallow=True, verdict="FAIL"):
    """A detached checkout of `ref`, in which the linter has run."""
    checkout = Repo.create(origin.root.with_name("work space"))
    checkout.git("remote", "add", "origin", origin.root.as_uri())
    rest = ["--depth=1"] if shallow else ["+refs/heads/*:refs/remotes/origin/*"]
    checkout.git("fetch", "-q", "origin", f"{ref}:refs/remotes/ci", *rest)
    checkout.git("checkout", "-q", "--detach", "refs/remotes/ci")
    checkout.write("lint.sarif", lint(verdict))
    return checkout


def cut_off(checkout):
    """As in a private repository whose checkout kept no credentials."""
    checkout.git("remote", "set-url", "origin", checkout.root / "nowhere")
