"""Measures textbook conflicts end to end: `python -m benchmarks.quality.textbook [--errors] [--held-out]`.

Each line of a set is `kind ## file ending ## code ## one finding ## another`. A finding with `=>` is a drop's
claim and fix, and any other is a pull request comment. A sixth field may give their stances.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import reviewgate

DATA = Path(__file__).parent / "data"
TUNING = DATA / "textbook-tuning.txt"
CONFLICTS = ("inline", "fallible", "lock", "validate", "replace")


def conflicting(rows: list[list[str]]) -> dict[int, str]:
    """The nature of each row that is reported as a conflict. Every row has a file of its own."""
    reviews: dict[str, list[dict]] = {"one": [], "two": [], "comments": []}
    with TemporaryDirectory() as folder:
        root = Path(folder)
        for number, (_, ending, code, *sides) in enumerate(rows):
            path, last = f"{number}.{ending}", code.count("\\n") + 1
            (root / path).write_text(code.replace("\\n", "\n") + "\n", encoding="utf-8")
            for reviewer, text in zip(("one", "two"), sides[:2], strict=True):
                claim, _, fix = text.partition(" => ")
                own = {"id": 2 * number + 1 + (reviewer == "two")}
                if fix:
                    place = {"file": path, "line_start": 1, "line_end": last}
                    said = {"severity": "medium", "claim": claim, "suggested_fix": fix}
                    reviews[reviewer].append(own | place | said)
                else:
                    author = {"user": {"login": f"{reviewer}[bot]"}, "pull_request_review_id": 1}
                    place = {"path": path, "start_line": 1, "line": last}
                    reviews["comments"].append(own | author | place | {"body": text})
        for name, found in reviews.items():
            review = found if name == "comments" else {"source_slug": name, "findings": found}
            (root / f"{name}.json").write_text(json.dumps(review))
        report = reviewgate.check([f"{name}.json" for name, found in reviews.items() if found], path=root)
        pairs = json.loads(reviewgate.write(report, "json"))["conflicts"]
    return {int(pair["region"].partition(".")[0]): pair["nature"] for pair in pairs}


def read_rows(path: Path) -> list[list[str]]:
    return [line.split(" ## ") for line in path.read_text(encoding="utf-8").splitlines()]


def score(path: Path, errors: bool = False) -> None:
    """Print how many pairs of each kind are reported."""
    rows = read_rows(path)
    found = conflicting(rows)
    sizes, flagged = Counter(row[0] for row in rows), Counter(rows[number][0] for number in found)
    for title, wanted in (("conflicts found", True), ("false conflicts", False)):
        kinds = [kind for kind in sizes if (kind in CONFLICTS) == wanted]
        if not kinds:
            continue
        total = f"{sum(flagged[kind] for kind in kinds)} of {sum(sizes[kind] for kind in kinds)}"
        print(f"{path.stem}: {title} {total}:", *(f"{kind} {flagged[kind]}/{sizes[kind]}" for kind in kinds))
    for number, row in enumerate(rows if errors else ()):
        if (number in found) != (row[0] in CONFLICTS):
            print(number, found.get(number, "missed"), " ## ".join(row))


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the mistakes, except on held-out pairs")
    parser.add_argument("--held-out", action="store_true", help="also score the held-out set, totals only")
    options = parser.parse_args()
    score(TUNING, options.errors)
    score(DATA / "textbook-development.txt", options.errors)
    if options.held_out:
        for path in sorted(DATA.glob("textbook-held-out-*.txt")):
            score(path)


if __name__ == "__main__":
    main()
