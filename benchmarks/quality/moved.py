"""How well findings follow their code through a real history, judged by `git blame --reverse`.

python -m benchmarks.quality.moved [PACKAGE ...]
python -m benchmarks.quality.moved --repository PATH [--commits 300]
"""

import argparse
import ast
import contextlib
import functools
import io
import random
import re
import shutil
import subprocess
import sys
import tokenize
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from reviewgate.engine.verify import verify
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.member import Member, Source

BUILD = Path(__file__).resolve().parents[2] / "build" / "moved"
RELEASES = {
    "click": "7.1.2 8.0.0 8.0.1 8.0.2 8.0.3 8.0.4 8.1.0 8.1.3 8.1.4 8.1.7 8.1.8 8.2.0",
    "werkzeug": "1.0.1 2.0.0 2.0.1 2.0.2 2.0.3 2.1.0 2.1.2 2.2.0 2.2.2 2.2.3",
    "rich": "10.0.0 10.4.0 10.8.0 10.12.0 10.16.2 11.2.0 12.0.0 12.4.4 12.6.0 13.0.0 13.3.5 13.7.1",
    "httpx": "0.18.0 0.19.0 0.20.0 0.21.0 0.22.0 0.23.0 0.23.3 0.24.1 0.25.2 0.26.0 0.27.2 0.28.1",
}
SAMPLE = 4000
MISSES = ("wrong place", "gone but counted", "living called stale")
DROP = Source(slug="reviewer", input="benchmark", format="drop", tool="reviewer", run={})
Place = tuple[str, int]


class Case(NamedTuple):
    """A line of the old commit, and where it is now."""

    path: str
    line: int
    text: str
    truth: tuple[Place, ...]
    """Empty if it is gone. Several places if its statement was wrapped over them."""


def git(root, *args):
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    done = subprocess.run(["git", *identity, *args], cwd=root, capture_output=True, check=True)
    return done.stdout.decode("utf-8", "replace")


def commit_all(root, message):
    git(root, "add", "-A", "-f")
    git(root, "commit", "-q", "--allow-empty", "--no-verify", "-m", message)


def build(package):
    """A repository with one commit for each release."""
    root, wheels = BUILD / package, BUILD / "wheels"
    if root.exists():
        return root
    draft = BUILD / f"{package}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    git(draft, "init", "-q")
    for version in RELEASES[package].split():
        folder = wheels / f"{package}-{version}"
        if not any(folder.glob("*.whl")):
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
            subprocess.run([*pip, "-d", folder, f"{package}=={version}"], check=True)
        shutil.rmtree(draft / package, ignore_errors=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(draft, [name for name in wheel.namelist() if name.endswith(".py")])
        commit_all(draft, version)
    return draft.rename(root)


def read(root, rev):
    paths = git(root, "ls-tree", "-r", "-z", "--name-only", rev).split("\0")
    sources = (path for path in paths if path.endswith((".py", ".js", ".ts", ".go", ".rs", ".java", ".c")))
    return {path: git(root, "show", f"{rev}:{path}").split("\n") for path in sources}


def squash(text):
    return "".join(text.split())


def blame(root, old, files):
    """Every line that is not blank, with the place that git follows it to."""
    head, cases = git(root, "rev-parse", "HEAD").strip(), []
    for path in files:
        rows = git(root, "blame", "--reverse", "-w", "--line-porcelain", f"{old}..HEAD", "--", path)
        header, name = None, path
        for row in rows.split("\n")[:-1]:
            if header is None:
                header = row.split()
            elif row.startswith("filename "):
                name = row.removeprefix("filename ")
            elif row.startswith("\t"):
                truth = ((name, int(header[1])),) if header[0] == head else ()
                if row.strip():
                    cases.append(Case(path, int(header[2]), row[1:], truth))
                header = None
    return cases


def shorten(text):
    """As reviewers do: the first two thirds of a long line, and an ellipsis."""
    parts = text.split()
    return " ".join(parts[: len(parts) * 2 // 3]) + " ..." if len(parts) > 4 else text


def nearest_match(case, quote, now):
    """The baseline: the nearest line of the same file that holds the quote."""
    needle = squash(quote.removesuffix(" ..."))
    lines = [number for number, key in enumerate(now.get(case.path, ()), 1) if needle in key]
    return (case.path, min(lines, key=lambda number: abs(number - case.line))) if lines else None


def judge(case, place, quote, then, now):
    if place is None:
        return "living called stale" if case.truth else "right"
    if case.truth:
        return "right" if place in case.truth else "wrong place"
    views = zip(then, now, strict=True)
    lives = any(survives(case, place, quote if not n else None, *view) for n, view in enumerate(views))
    return "text survives" if lives else "gone but counted"


def survives(case, place, quote, then, now):
    """Whether a line that blame gives up was only moved, extended, re-wrapped or given type hints.

    Its text has to be at that place, and either beside one of its old neighbours or nowhere else in
    either file. So a common line that latches on to other code does not pass.
    """
    old, new, line = then[case.path], now.get(place[0], []), place[1] or 0
    needle = squash(quote.removesuffix(" ...")) if quote else old[case.line - 1]
    if not needle:  # The line holds nothing but a type hint and brackets.
        return 0 < line <= len(new) and not new[line - 1]
    if not 0 < line <= len(new) or not 0 <= "".join(new[line - 1 : line + 12]).find(needle) < len(
        new[line - 1]
    ):
        return False
    if len(needle) >= 12 and "".join(old).count(needle) == "".join(new).count(needle) == 1:
        return True
    return any(a == b for a, b in zip(neighbours(old, case.line), neighbours(new, line), strict=True))


def neighbours(lines, number):
    return next(filter(None, reversed(lines[: number - 1])), ""), next(filter(None, lines[number:]), "")


@functools.cache
def squashed(root, rev):
    """Each file's lines without white space, and then without anything that makes no difference."""
    files = read(root, rev)
    return [
        {path: [squash(line) for line in lines] for path, lines in files.items()},
        {path: bare(lines) for path, lines in files.items()},
    ]


def bare(lines):
    """Python's own parser says where the type hints and comments are. They go, as do brackets and quotes."""
    source, rows = "\n".join(lines), [bytearray(line.encode()) for line in lines]
    with contextlib.suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT and token.line[: token.start[1]].strip():
                del rows[token.start[0] - 1][len(token.line[: token.start[1]].encode()) :]
        for node in ast.walk(ast.parse(source)):
            if hint := getattr(node, "annotation", None) or getattr(node, "returns", None):
                for number in range(hint.lineno, hint.end_lineno + 1):
                    row = rows[number - 1]
                    start = hint.col_offset if number == hint.lineno else 0
                    end = hint.end_col_offset if number == hint.end_lineno else len(row)
                    row[start:end] = b" " * len(row[start:end])
    return [re.sub(r"->|[\s()\[\]{},;:'\"]", "", row.decode(errors="replace")) for row in rows]


def measure(title, root, old, cases, quote_of, show):
    commit = git(root, "rev-parse", old).strip()
    quotes = [quote_of(case.text) for case in cases]
    members = [
        Member(source=DROP, raw={}, claim="", severity="high", path=case.path, commit=commit, quote=quote,
               line_start=case.line, line_end=case.line, quote_is_own=quote is not None)
        for case, quote in zip(cases, quotes, strict=True)
    ]  # fmt: skip
    with Repository.find(root) as repo:
        places = verify(members, open_snapshot(repo, root, "HEAD"))
    then, now = squashed(root, old), squashed(root, "HEAD")
    ours, baseline = Counter(), Counter()
    for case, quote, place in zip(cases, quotes, places, strict=True):
        found = None if place.status == "stale" else (place.path, place.line_start)
        ours[result := judge(case, found, quote, then, now)] += 1
        guess = nearest_match(case, quote, now[0]) if quote else (case.path, case.line)
        baseline[judge(case, guess, quote, then, now)] += 1
        if show and result not in ("right", "text survives"):
            print(f"  {result}: {case.path}:{case.line} {case.text.strip()!r} {case.truth} -> {found}")
    misses = (ours[kind] for kind in MISSES)
    print("|", " | ".join(map(str, (title, len(cases), *shares(ours), *misses, *shares(baseline)))), "|")


def shares(counts):
    right = counts["right"]
    return f"{right / counts.total():.1%}", f"{(right + counts['text survives']) / counts.total():.1%}"


def scratch_copy(root, name):
    copy = BUILD / f"{root.name}.{name}"
    shutil.rmtree(copy, ignore_errors=True)
    BUILD.mkdir(parents=True, exist_ok=True)
    git(BUILD, "clone", "-q", str(root), str(copy))
    return copy


def statements(source):
    """First and last line of every Python statement that holds no other, in order."""
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt))
    return [(node.lineno, node.end_lineno) for node in nodes if not hasattr(node, "body")]


def rewrapped(root):
    """Format the newest code to 60 columns. The syntax tree says where each statement went."""
    copy = scratch_copy(root, "rewrapped")
    before = read(copy, "HEAD")
    ruff = [sys.executable, "-m", "ruff", "format", "-q", "--isolated", "--no-cache", "--line-length=60"]
    subprocess.run([*ruff, "."], cwd=copy, check=True)
    commit_all(copy, "Re-wrap")
    after, cases = read(copy, "HEAD"), []
    for path, lines in before.items():
        if path.endswith(".py"):
            spans = zip(statements("\n".join(lines)), statements("\n".join(after[path])), strict=True)
            for (first, last), (start, end) in spans:
                if last - first != end - start:
                    truth = tuple((path, line) for line in range(start, end + 1))
                    cases.append(Case(path, first, lines[first - 1], truth))
    return copy, cases


def moved_out(root):
    """Move every third top-level definition into one of two new files, whose lines are known exactly."""
    copy = scratch_copy(root, "moved")
    homes, cases = {"moved_0.py": [], "moved_1.py": []}, []
    for path, lines in read(copy, "HEAD").items():
        if not path.endswith(".py"):
            continue
        nodes = [node for node in ast.parse("\n".join(lines)).body if hasattr(node, "decorator_list")]
        taken = set()
        for index, node in enumerate(nodes[::3]):
            home = f"moved_{index % 2}.py"
            for line in range(min(n.lineno for n in (node, *node.decorator_list)), node.end_lineno + 1):
                homes[home].append(lines[line - 1])
                taken.add(line)
                if lines[line - 1].strip():
                    cases.append(Case(path, line, lines[line - 1], ((home, len(homes[home])),)))
            homes[home] += ["", ""]
        kept = (text for line, text in enumerate(lines, 1) if line not in taken)
        (copy / path).write_text("\n".join(kept), encoding="utf-8")
    for home, lines in homes.items():
        (copy / home).write_text("\n".join(lines), encoding="utf-8")
    commit_all(copy, "Move")
    return copy, cases


def sample(cases):
    return sorted(random.Random(0).sample(cases, min(SAMPLE, len(cases))))


def run(root, commits, show):
    old = git(root, "rev-list", "--first-parent", f"--max-count={commits + 1}", "HEAD").split()[-1]
    if old == git(root, "rev-parse", "HEAD").strip():
        sys.exit(f"{root} has no earlier commit to make findings in.")
    cases = blame(root, old, read(root, old))
    code = sample([case for case in cases if len(squash(case.text)) >= 20])
    measure(f"{root.name}: quoted lines", root, old, code, str, show)
    measure(f"{root.name}: shortened quotes", root, old, code, shorten, show)
    measure(f"{root.name}: no quotes", root, old, code, lambda text: None, show)
    short = sample([case for case in cases if len(squash(case.text)) < 20])
    measure(f"{root.name}: short lines", root, old, short, str, show)
    for title, scenario in (("re-wrapped", rewrapped), ("moved to other files", moved_out)):
        copy, cases = scenario(root)
        if cases:
            measure(f"{root.name}: {title}", copy, "HEAD~1", sample(cases), str, show)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "packages", nargs="*", metavar="PACKAGE", help=f"of {', '.join(RELEASES)}; default all"
    )
    parser.add_argument("--repository", type=Path, help="use this checkout's history instead")
    parser.add_argument("--commits", type=int, default=300, help="how old the findings are")
    parser.add_argument("--show", action="store_true", help="list every miss")
    options = parser.parse_args()
    if unknown := set(options.packages) - RELEASES.keys():
        parser.error(f"no releases are listed for {', '.join(sorted(unknown))}")
    roots = [options.repository.resolve()] if options.repository else map(build, options.packages or RELEASES)
    shared = ("as blame", "or text survives")
    columns = ("findings", "n", *shared, *MISSES, *(f"baseline: {name}" for name in shared))
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for root in roots:
        run(root, options.commits, options.show)


if __name__ == "__main__":
    main()
