"""Measures matching on review bots' own comments: `python -m benchmarks.quality.field [--errors] [SET...]`.

Each line of a set is a comment with `pr`, `bot`, `path`, `line`, `start_line`, `body`, perhaps `diff_hunk`,
and the label `issue`. Pairs are of two different bots on one pull request.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import reviewgate
from benchmarks.quality.claim_pairs import DATA

TUNING = DATA / "matching" / "field-dev.jsonl"


def _code(rows: list[dict]) -> str:
    """A file that has the real lines wherever a comment's hunk shows them."""
    lines = {number: f"unknown_{number}" for number in range(1, max(row["line"] for row in rows) + 2)}
    for row in rows:
        head, *hunk = row.get("diff_hunk", "").split("\n")
        if start := re.match(r"@@ \S+ \+(\d+)", head):
            shown = (line[1:] for line in hunk if not line.startswith(("-", "\\")))
            lines.update(enumerate(shown, int(start[1])))
    return "".join(f"{lines.get(number, '')}\n" for number in range(1, max(lines) + 1))


def judge(rows: list[dict]) -> dict:
    """The JSON report on one pull request's comments. A comment's id is its index plus one."""
    comments = [
        {"id": number, "pull_request_review_id": number, "user": {"login": row["bot"], "type": "Bot"}}
        | {key: row.get(key) for key in ("path", "line", "start_line", "diff_hunk")}
        # CodeRabbit adds this line once the problem is fixed.
        | {"body": re.sub(r"(?m)^.{0,12}Addressed in commit.*", "", row["body"])}
        for number, row in enumerate(rows, 1)
    ]
    with TemporaryDirectory() as folder:
        root = Path(folder)
        for path in {row["path"] for row in rows}:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(_code([row for row in rows if row["path"] == path]), encoding="utf-8")
        (root / "comments.json").write_text(json.dumps(comments))
        return json.loads(reviewgate.write(reviewgate.check(["comments.json"], path=root), "json"))


def _index(member: str) -> int:
    return int(re.findall(r"\d+", member)[-1]) - 1


def count(path: Path, errors: bool = False) -> Counter[str]:
    """Judge a set. An issue is lost when it is merged away, and none of its comments leads a finding."""
    requests = defaultdict(list)
    for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
        row = json.loads(line)
        requests[row["pr"]].append(row)
    total = Counter[str]()
    for rows in requests.values():
        report = judge(rows)
        leader = {_index(row["id"]): _index(row["into"] or row["id"]) for row in report["ledger"]}
        issues = {row["issue"] for row in rows}
        total.update(
            comments=len(rows),
            uncounted=sum(row["disposition"] not in ("kept", "merged") for row in report["ledger"]),
            issues=len(issues),
            lost=len(issues - {rows[index]["issue"] for index in leader.values()}),
            conflicts=len(report["conflicts"]),
            overlaps=len(report["overlaps"]),
        )
        for (i, a), (j, b) in combinations(enumerate(rows), 2):
            same, merged = a["issue"] == b["issue"], leader[i] == leader[j]
            if a["bot"] != b["bot"]:
                total.update(same=same, merged=merged, right=same and merged)
                if errors and same != merged:
                    sides = (f"{row['issue']} ({row['bot']}, line {row['line']})" for row in (a, b))
                    print("missed" if same else "WRONG MERGE", *sides)
        for conflict in report["conflicts"] if errors else ():
            sides = (rows[_index(conflict[side])]["issue"] for side in ("finding_a", "finding_b"))
            print("conflict", *sides, conflict["nature"], conflict["summary"])
    return total


def main() -> None:
    """Print the figures of each set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[TUNING] if TUNING.is_file() else [])
    parser.add_argument("--errors", action="store_true", help="list the wrong pairs and every conflict")
    options = parser.parse_args()
    if not options.sets:
        print("field comments skipped: set REVIEWGATE_DATA to the folder of third-party samples")
    for path in options.sets:
        total = count(path, options.errors)
        precision, recall = (total["right"] / max(total[name], 1) for name in ("merged", "same"))
        print(f"{path.name}: precision {precision:.3f}, recall {recall:.3f}", dict(total))


if __name__ == "__main__":
    main()
