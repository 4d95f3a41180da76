"""How often the history reviewer speaks on real commits, and how often it notices a real fix being undone.

python -m benchmarks.quality.history [REPO ...] [--commits 1000] [--show]

With no REPO it replays the projects that Debian ships as go-git's test data, which needs apt-get.
"""

import argparse
import base64
import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from reviewgate.api import Project
from reviewgate.workflows.review import regression
from reviewgate.workflows.review.scope import between

BUILD = Path(__file__).resolve().parents[2] / "build" / "history"
PACKAGE = "golang-github-go-git-go-git-fixtures-dev"
PACKS = {
    "spinnaker": "f2e0a8889a746f7600e07d2246a2e29a72f696be",
    "desk": "4ec6344877f494690fc800aceaf2ca0e86786acb",
    "go-git": "3559b3b47e695b33b0913237a4df3357e739831c",
    "rumprun-xen": "7861f2632868833a35fe5e4ab94f99638ec5129b",
    "storable": "0d3d824fb5c930e7e7e1f0f399f2976847d31fd3",
}
COLUMNS = ("commits", "speaks", "counted", "often fixed", "fixes undone", "named")


def call(folder, *command, stdin=None):
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=True).stdout.decode()


def debian_projects():
    """Each pack as a repository, whose branch is the pack's longest line of history."""
    roots = [BUILD / name for name in PACKS]
    if all((root / ".git/refs/heads/main").exists() for root in roots):
        return roots
    with tempfile.TemporaryDirectory() as folder:
        try:
            call(folder, "apt-get", "download", PACKAGE)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(f"apt-get cannot download {PACKAGE}. Run apt-get update, or name a repository.")
        call(folder, "dpkg-deb", "--extract", next(Path(folder).glob("*.deb")), ".")
        source = next(Path(folder).rglob("data.go")).read_text()
    for root in roots:
        packed = re.search(rf'pack-{PACKS[root.name]}\.pack": {{[^`]*`([^`]*)`', source)[1]
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        call(root, "git", "init", "--quiet", "--initial-branch=main")
        call(root, "git", "index-pack", "--stdin", stdin=gzip.decompress(base64.b64decode(packed)))
        listing = call(root, "git", "cat-file", "--batch-all-objects", "--batch-check")
        commits = re.findall(r"(\w+) commit", listing)
        tips = call(root, "git", "merge-base", "--independent", *commits).split()
        tip = max(tips, key=lambda sha: int(call(root, "git", "rev-list", "--count", sha)))
        call(root, "git", "update-ref", "refs/heads/main", tip)
    return roots


def replay(root, most, show):
    """Review each commit against its parent. Then review the exact reversal of each fix to code."""
    tally = Counter()
    with Project(root) as project:
        repo = project.require_repo("The replay")
        for row in repo.run("rev-list", "--no-merges", "--parents", f"-{most}", "HEAD", "--").splitlines():
            commit, _, parent = row.partition(" ")
            if not parent:
                continue
            files, logs = change(repo, parent, commit)
            found = regression.undone_fixes(files, logs)
            tally["commits"] += 1
            tally["speaks"] += bool(found)
            tally["counted"] += any(each.brought_back for each in found)
            tally["often fixed"] += bool(regression.often_fixed(files, logs))
            for each in found if show else ():
                verb = "brings back" if each.brought_back else "removes"
                print(f"  {commit[:7]} {each.path} {verb} {each.lines[0].text.strip()[:70]!r}")
                print(f"          against {each.commit.sha[:7]} {each.commit.subject}")
            subject, _, body = repo.run("log", "-1", "--format=%s%n%b", commit, "--").partition("\n")
            if regression.is_fix(subject, body) and any(regression.is_code(file.path) for file in files):
                undone = regression.undone_fixes(*change(repo, commit, parent))
                tally["fixes undone"] += 1
                tally["named"] += any(each.commit.sha == commit for each in undone)
    return tally


def change(repo, old, new):
    files = between(repo, old, new).changes
    code = [file for file in files if regression.is_code(file.path)]
    return files, {file.path: regression.file_log(repo, old, file) for file in code}


def line(name, tally):
    def cell(column):
        whole = tally["fixes undone" if column == "named" else "commits"]
        share = f" ({tally[column] / whole:.1%})" if whole and column not in COLUMNS[::4] else ""
        return f"{tally[column]}{share}"

    return f"{name:<14}" + "".join(f"{cell(column):>14}" for column in COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="*", type=Path, metavar="REPO")
    parser.add_argument("--commits", type=int, default=1000, help="the newest so many of each")
    parser.add_argument("--show", action="store_true", help="list what it said")
    args = parser.parse_args()
    total = Counter()
    print(" " * 14 + "".join(f"{column:>14}" for column in COLUMNS))
    for root in args.repositories or debian_projects():
        tally = replay(root, args.commits, args.show)
        total += tally
        print(line(root.resolve().name, tally), flush=True)
    print(line("all", total))


if __name__ == "__main__":
    main()
