"""How many critical findings real formatters clear, and how many real edits pass for formatting.

python -m benchmarks.quality.formatters [NAME ...] [--seed 0] [--count 1000] [--show]

A finding quotes one to four lines, from any line of a file that the formatter changes. It is lost if it no
longer counts once the formatting is committed. Its right place comes from aligning the two files' tokens.
An edit changes one token of a quote that is unique in the repository, and is missed if the finding is still
verified. `known` keeps the reviewed commit, and `squashed` is a repository that never had it.
The exit status is 1 if more than 2 findings in 1,000 are lost.
"""

import argparse
import ast
import bisect
import difflib
import functools
import hashlib
import itertools
import json
import random
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Literal, Name, Operator, Punctuation, String

import reviewgate
from benchmarks.corpus import commit, git

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build" / "formatters"
NPM, GO = ROOT / ".tools" / "node_modules", ROOT / ".tools" / "go"
STDLIB, HEADERS = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("include"))
MOST_LOST = 2
"""In 1,000 findings."""

# For each language: how many files to try, and where real code is. Go's `test` folder is kept unformatted.
SOURCES = {
    "python": (30, [(STDLIB, "*.py"), (STDLIB, "[acehlmux]*/*.py")]),
    "js": (40, [(NPM, "*/*.js"), (NPM, "*/lib/**/*.js"), (NPM, "*/src/*.js")]),
    "ts": (30, [(NPM, "*/*.ts"), (NPM, "*/src/**/*.ts")]),
    "data": (40, [(NPM, "**/*.yml"), (NPM, "*/package.json"), (GO, "**/*.css"), (STDLIB, "pydoc*/*.css")]),
    "go": (600, [(GO, "go/test/**/*.go")]),
    "c": (30, [(HEADERS, "**/*.h"), (GO, "go/src/runtime/cgo/*.c"), (Path("/usr/include"), "*.h")]),
    "c++": (30, [(NPM, "re2/**/*.cc"), (Path("/usr/include/c++"), "*/bits/*.h")]),
}
RUFF = (sys.executable, "-m", "ruff", "format", "-q", "--isolated", "--no-cache")
BLACK = (sys.executable, "-m", "black", "-q", "--workers=1")
PRETTIER = (NPM / ".bin" / "prettier", "--write", "--no-config", "--no-editorconfig")
PRETTIER_OTHER = (*PRETTIER, "--print-width=60", "--single-quote", "--no-semi", "--arrow-parens=avoid")
CLANG = (sys.executable, "-c", "import clang_format; clang_format.clang_format()", "-i")
CLANG_OTHER = (*CLANG, "--style={BasedOnStyle: Mozilla, ColumnLimit: 60, InsertBraces: true}")
STYLES = {
    "ruff": ("python", RUFF),
    "ruff, 60 columns": ("python", (*RUFF, "--line-length=60", "--config=format.quote-style='single'")),
    "black": ("python", BLACK),
    "black, 120 columns": ("python", (*BLACK, "--line-length=120", "--skip-magic-trailing-comma")),
    "prettier JS": ("js", PRETTIER),
    "prettier JS, 60 columns": ("js", PRETTIER_OTHER),
    "prettier TS": ("ts", PRETTIER),
    "prettier TS, 60 columns": ("ts", PRETTIER_OTHER),
    "prettier CSS YAML JSON": ("data", PRETTIER),
    "prettier CSS YAML JSON, 60 columns": ("data", PRETTIER_OTHER),
    "gofmt": ("go", (GO / "bin" / "gofmt", "-w")),
    "gofmt -s": ("go", (GO / "bin" / "gofmt", "-w", "-s")),
    "clang-format C": ("c", (*CLANG, "--style=LLVM")),
    "clang-format C, 60 columns": ("c", CLANG_OTHER),
    "clang-format C++": ("c++", (*CLANG, "--style=LLVM")),
    "clang-format C++, 60 columns": ("c++", CLANG_OTHER),
}

TOKEN = re.compile(r"\w+|[=!]==?|[<>]=|&&|\|\||\S")
OPPOSITES = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "+": "-", "&&": "||"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
KINDS = ("name", "safe_ prefix", "literal", "argument", "operator")
HISTORIES = ("known", "squashed")


class File(NamedTuple):
    before: str
    after: str
    places: list
    """For each line before, its first and last line after; None if none of its words could be aligned."""
    sites: list
    """The possible edits: kind, line, offset before, offset after, and the token there."""


class Finding(NamedTuple):
    path: str
    first: int
    last: int
    quote: str


@functools.cache
def originals(language):
    """Hand-written files of ordinary size, the same for every seed."""
    count, patterns = SOURCES[language]
    paths = sorted({path for root, pattern in patterns for path in root.glob(pattern) if path.is_file()})
    random.Random(0).shuffle(paths)
    files = {}
    for path in paths:
        if 1_000 < path.stat().st_size < 25_000 and len(files) < count:
            text = path.read_text(encoding="utf-8", errors="replace")
            if "\f" not in text and max(map(len, text.split("\n"))) < 300 and text not in files.values():
                files[f"src/{len(files)}_{path.name}"] = text
    return files


def write(root, texts):
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def formatted(style):
    """The files that the formatter changes. Delete build/formatters after upgrading a formatter."""
    language, command = STYLES[style]
    texts = originals(language)
    key = hashlib.sha256(repr((style, command[1:], texts)).encode()).hexdigest()
    cache = CACHE / f"{key[:16]}.json"
    if not cache.exists():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), texts)
            # A file that the formatter cannot parse stays as it is, and is left out below.
            done = subprocess.run([*command, *texts], cwd=folder, capture_output=True, text=True, check=False)
            after = {path: Path(folder, path).read_text(encoding="utf-8") for path in texts}
        files = {path: align(path, text, after[path]) for path, text in texts.items() if text != after[path]}
        if not files:
            sys.exit(f"{style} changed none of {len(texts)} files. Run `make bench-quality`.\n{done.stderr}")
        write(CACHE, {cache.name: json.dumps(files)})
    return {path: File(*fields) for path, fields in json.loads(cache.read_bytes()).items()}


def line_finder(text):
    return functools.partial(bisect.bisect, [0, *(each.end() for each in re.finditer("\n", text))])


def align(path, before, after):
    old, new = list(TOKEN.finditer(before)), list(TOKEN.finditer(after))
    matcher = difflib.SequenceMatcher(None, *([each[0] for each in tokens] for tokens in (old, new)))
    old_line, new_line, kinds = line_finder(before), line_finder(after), edit_kinds(path, before)
    places, sites = [None] * (before.count("\n") + 1), []
    for a, b, size in matcher.get_matching_blocks():
        for was, now in zip(old[a : a + size], new[b : b + size], strict=True):
            line, target = old_line(was.start()), new_line(now.start())
            if re.match(r"\w", was[0]):
                places[line - 1] = ((places[line - 1] or [target])[0], target)
            if was.start() in kinds:
                sites.append((kinds[was.start()], line, was.start(), now.start(), was[0]))
    return File(before, after, places, sites)


@functools.cache
def edit_kinds(path, text):
    """For the offset of each token whose change is a change of code, the kind of edit to make there.

    Comments, docstrings and type hints are no code. That leaves out TypeScript, which is mostly types here.
    """
    suffix = Path(path).suffix[1:]
    if suffix == "ts":
        return {}
    lexer = get_lexer_by_name({"h": "cpp", "cc": "cpp", "yml": "yaml"}.get(suffix, suffix))
    lexed = list(lexer.get_tokens_unprocessed(text))
    starts, line_of, lines = [each[0] for each in lexed], line_finder(text), text.split("\n")
    hinted = hinted_lines(text) if suffix == "py" else set()
    kinds, calls, previous = {}, [], Comment
    for match in TOKEN.finditer(text):
        at, token = match.start(), match[0]
        kind = lexed[bisect.bisect(starts, at) - 1][1]
        defined = kind in Comment.Preproc and lines[line_of(at) - 1].startswith("#define")
        literal = (kind in Literal or defined) and kind not in String.Doc
        if kind in Punctuation and token == "(":
            calls.append(previous in Name)
        previous = kind
        if kind in Punctuation and token == ")" and calls and calls.pop():
            kinds[at] = "argument"
        elif kind in Operator and token in OPPOSITES and text[at - 1] == text[match.end()] == " ":
            kinds[at] = "operator"
        elif (kind in Name or (defined and token != "define")) and token.isidentifier():
            kinds[at] = "safe_ prefix" if text.startswith("(", match.end()) else "name"
        elif literal and text[at - 1] not in "\\#" and re.fullmatch(r"[0-9]+|[A-Za-z]{3,}", token):
            kinds[at] = "literal"
    return {at: kind for at, kind in kinds.items() if line_of(at) not in hinted}


def hinted_lines(source):
    nodes = ast.walk(ast.parse(source))
    hints = (getattr(node, name, None) for node in nodes for name in ("annotation", "returns"))
    return {line for hint in hints if hint for line in range(hint.lineno, hint.end_lineno + 1)}


def edited(text, at, kind, token):
    if kind == "argument":
        new = "extra)" if text[:at].rstrip()[-1] in "(," else ", extra)"
    elif kind == "operator":
        new = OPPOSITES[token]
    elif kind == "safe_ prefix":
        new = f"safe_{token}"
    else:
        new = str(int(token) + 1) if token.isdecimal() else f"{token}x"
    return text[:at] + new + text[at + len(token) :]


def quoting(path, lines, first, size):
    """A finding on these lines, unless a reviewer would not quote them."""
    taken = lines[max(first, 1) - 1 : first + size - 1]
    if len(taken) == size and taken[0].strip() and taken[-1].strip() and re.search(r"\w\w", "\n".join(taken)):
        return Finding(path, first, first + size - 1, "\n".join(taken))
    return None


def seed_findings(files, count, rng):
    lines = {path: file.before.split("\n") for path, file in files.items()}
    spans = [(path, at + 1, size) for path in lines for at in range(len(lines[path])) for size in range(1, 5)]
    rng.shuffle(spans)
    findings = (quoting(path, lines[path], first, size) for path, first, size in spans)
    return list(itertools.islice(filter(None, findings), count))


def words(text):
    return " ".join(re.findall(r"\w+", text))


def seed_edits(files, count, rng):
    """Findings, each with the site of one edit in its quote, and apart from all other edits."""
    everything = words("\n".join(file.before for file in files.values()))
    sites = [(path, site) for path, file in files.items() for site in file.sites]
    rng.shuffle(sites)
    edits, taken, made = [], set(), Counter()
    for path, site in sites:
        kind, line = site[:2]
        if made[kind] >= count / len(KINDS) or (path, line) in taken:
            continue
        size = rng.randint(1, 4)
        finding = quoting(path, files[path].before.split("\n"), line - rng.randrange(size), size)
        if finding and everything.count(words(finding.quote)) == 1:
            edits.append((finding, site))
            made[kind] += 1
            taken.update((path, near) for near in range(line - 7, line + 8))
    return edits


def apply_edits(files, edits, with_formatting):
    texts = {path: file.after if with_formatting else file.before for path, file in files.items()}
    for finding, (kind, _, before, after, token) in sorted(edits, key=lambda edit: -edit[1][2]):
        texts[finding.path] = edited(texts[finding.path], after if with_formatting else before, kind, token)
    return texts


def judge(files, texts, findings):
    """For each history and finding: what the report counts for it or None, and its ledger row's reason."""
    with tempfile.TemporaryDirectory() as folder:
        known, squashed = (Path(folder, history) for history in HISTORIES)
        for root, start in ((known, {path: file.before for path, file in files.items()}), (squashed, texts)):
            write(root, start)
            git(root, "init", "--quiet", "--initial-branch=main")
            commit(root, "Add the code")
        reviewed = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=known, text=True).strip()
        write(known, texts)
        commit(known, "Change the code")
        entries = [
            {"id": f"f{number}", "kind": "code_review", "severity": "critical", "claim": f"Fault {number}",
             "file": each.path, "line_start": each.first, "line_end": each.last, "code_quote": each.quote}
            for number, each in enumerate(findings)
        ]  # fmt: skip
        drop = {"source_slug": "reviewer", "head_sha": reviewed, "findings": entries}
        write(Path(folder), {"drop.yaml": json.dumps(drop, ensure_ascii=False)})
        results = {}
        for root in (known, squashed):
            report = json.loads(
                reviewgate.write(reviewgate.check([f"{folder}/drop.yaml"], path=root), "json")
            )
            if not report["complete"]:
                sys.exit(f"The drop was not read whole: {report['problems'][:3]}")
            counted = {member: each for each in report["findings"] for member in each["merged_from"]}
            reasons = {row["id"]: row["reason"] for row in report["ledger"]}
            results[root.name] = [(counted.get(each["id"]), reasons[each["id"]]) for each in entries]
        return results


def true_place(file, finding):
    places = [place for place in file.places[finding.first - 1 : finding.last] if place]
    return (places[0][0], places[-1][1]) if places else None


def show_case(title, finding, file, text):
    first, last = true_place(file, finding) or (finding.first, finding.last)
    now = text.split("\n")[max(first - 2, 0) : last + 1]
    lines = [*(f"  - {line}" for line in finding.quote.split("\n")), *(f"  + {line}" for line in now)]
    print(f"{title}: {finding.path}:{finding.first}", *lines, sep="\n", file=sys.stderr)


def measure_losses(style, files, findings, show):
    counts = Counter(findings=len(findings))
    counts["reformatted"] = sum(each.quote not in files[each.path].after for each in findings)
    texts = {path: file.after for path, file in files.items()}
    for history, results in judge(files, texts, findings).items():
        for finding, (found, reason) in zip(findings, results, strict=True):
            file = files[finding.path]
            if found is None:
                counts[history, "lost"] += 1
                if show:
                    show_case(f"LOST {style}, {history} ({reason})", finding, file, file.after)
            elif place := true_place(file, finding):
                counts[history, "counted"] += 1
                if found["status"] == "verified" and found["file"] == finding.path:
                    first, last = found["line_start"], found["line_end"] or found["line_start"]
                    counts[history, "placed"] += first <= place[1] and last >= place[0]
    return counts


def measure_edits(style, files, edits, with_formatting, show):
    """For each history and kind of edit, how many there are, are missed, and count without a place."""
    counts = defaultdict(Counter)
    texts = apply_edits(files, edits, with_formatting)
    for history, results in judge(files, texts, [finding for finding, _ in edits]).items():
        for (finding, (kind, *_)), (found, _) in zip(edits, results, strict=True):
            status = found["status"] if found else "stale"
            counts[history, kind].update(("edits", status))
            if show and status == "verified":
                file = files[finding.path] if with_formatting else files[finding.path]._replace(places=[])
                show_case(f"MISSED {kind}, {style}, {history}", finding, file, texts[finding.path])
    return counts


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def loss_row(title, counts):
    lost = (f"{1000 * counts[history, 'lost'] / counts['findings']:.1f}" for history in HISTORIES)
    placed = (f"{counts[history, 'placed'] / (counts[history, 'counted'] or 1):.1%}" for history in HISTORIES)
    row(title, counts["findings"], counts["reformatted"], *lost, *placed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the rows whose name holds this")
    parser.add_argument("--seed", type=int, default=0, help="chooses the quotes and the edits")
    parser.add_argument("--count", type=int, default=1000, help="findings for each row; a tenth are edited")
    parser.add_argument("--show", action="store_true", help="print each loss and missed edit on stderr")
    options = parser.parse_args()
    styles = [style for style in STYLES if any(name in style for name in options.names or [""])]
    if not styles:
        parser.error(f"the rows are: {'; '.join(STYLES)}")

    columns = (f"{what}, {history}" for what in ("lost in 1,000", "right place") for history in HISTORIES)
    header("formatter", "findings", "quote reformatted", *columns)
    total, edit_totals = Counter(), defaultdict(Counter)
    for style in styles:
        files, rng = formatted(style), random.Random(f"{options.seed} {style}")
        counts = measure_losses(style, files, seed_findings(files, options.count, rng), options.show)
        loss_row(style, counts)
        total += counts
        edits = seed_edits(files, options.count // 10, rng)
        for with_formatting in (False, True) if edits else ():
            for key, each in measure_edits(style, files, edits, with_formatting, options.show).items():
                edit_totals[with_formatting, *key] += each
    loss_row("all", total)

    print()
    cases = list(itertools.product((False, True), HISTORIES))
    columns = (
        f"missed, {'formatted' if formatting else 'alone'}, {history}" for formatting, history in cases
    )
    header("edit", "edits", *columns, "unanchored, of all four")
    for kind in KINDS:
        each = [edit_totals[*case, kind] for case in cases]
        unanchored = sum(counts["unanchored"] for counts in each)
        row(kind, each[0]["edits"], *(counts["verified"] for counts in each), unanchored)
    return int(any(1000 * total[history, "lost"] > MOST_LOST * total["findings"] for history in HISTORIES))


if __name__ == "__main__":
    sys.exit(main())
