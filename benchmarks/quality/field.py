"""Measures matching on review bots' own comments: `python -m benchmarks.quality.field [--learn] [SET...]`.

Each line of a set is a comment with `pr`, `bot`, `path`, `line`, `start_line`, `body`, perhaps `diff_hunk`,
and the label `issue`. Pairs are of two different bots on one pull request.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import reviewgate
from benchmarks.quality.claim_pairs import DATA, written_pairs
from reviewgate.adapters.markdown import read_body
from reviewgate.engine import dedupe
from reviewgate.engine.dedupe import prose

TUNING = DATA / "matching" / "field-dev.jsonl"
WRITTEN = "model-written"
"""These pairs are learned from too, because real comments seldom find two bugs on one line."""
RIDGE = 0.02
MOST_PAIRS = 60
"""Beyond this many pairs, a repository's weight grows only with the root of their number."""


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


def read_requests(path: Path) -> list[list[dict]]:
    """The comments of each pull request. One that a bot repeats word for word on its line is read once."""
    requests: dict[str, dict[tuple, dict]] = defaultdict(dict)
    for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
        row = json.loads(line)
        said = row["bot"], row["path"], row["line"], read_body(row["body"]).claim
        requests[row["pr"]].setdefault(said, row)
    return [list(rows.values()) for rows in requests.values()]


def count(path: Path, errors: bool = False) -> Counter[str]:
    """Judge a set."""
    return _added(count_request(rows, errors) for rows in read_requests(path))


def _added(counts: Iterable[Counter[str]]) -> Counter[str]:
    total = Counter[str]()
    for each in counts:
        total.update(each)
    return total


def count_request(rows: list[dict], errors: bool = False) -> Counter[str]:
    """An issue is lost when it is merged away, and none of its comments leads a finding."""
    total = Counter[str]()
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


def written_request(part: str) -> list[dict]:
    """Model-written claims as comments, each pair on one line of a file of its own."""
    return [
        {
            "pr": WRITTEN,
            "bot": bot,
            "path": f"{n}.py",
            "line": 1,
            "body": text,
            "issue": (n, pair.same or bot),
        }
        for n, pair in enumerate(written_pairs(part))
        for bot, text in (("one", pair.a), ("two", pair.b))
    ]


def examples(requests: Iterable[list[dict]]) -> list[tuple[str, tuple[float, ...], bool]]:
    """The repository, the evidence and the label of each pair that the engine weighs."""
    found, measure = [], prose.evidence
    for rows in requests:
        seen: dict[frozenset[int], tuple[float, ...] | None] = {}

        def every_pair(a, b, matches, seen=seen):
            seen[frozenset((_index(a.id), _index(b.id)))] = measure(a, b, matches)

        with patch.object(dedupe, "likeness", every_pair):
            judge(rows)
        raised = {(row["bot"], row["path"], row["issue"]) for row in rows}
        for pair, values in seen.items():
            a, b = (rows[index] for index in pair)
            same = a["issue"] == b["issue"]
            # Where a bot has a better match, the rule of one from each reviewer settles the pair.
            settled = not same and any(
                (x["bot"], x["path"], y["issue"]) in raised for x, y in ((a, b), (b, a))
            )
            if values and not settled:
                found.append((_repository(rows), values, same))
    return found


def _repository(rows: list[dict]) -> str:
    return re.split("/pull/|:", rows[0]["pr"])[0]


def learn(pairs: list[tuple[str, tuple[float, ...], bool]]) -> tuple[float, ...]:
    """Fit the weights of `engine.dedupe.prose`: a logistic regression with a slight ridge."""
    import numpy as np

    values, labels = np.array([pair[1] for pair in pairs]), np.array([pair[2] for pair in pairs])
    sizes = Counter(pair[0] for pair in pairs)
    shares = np.array([min(MOST_PAIRS / sizes[pair[0]], 1) ** 0.5 for pair in pairs])
    weights, ridge = np.zeros(values.shape[1]), RIDGE * np.eye(values.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-values @ weights))
        curve = (values.T * shares * chances * (1 - chances)) @ values + ridge
        weights -= np.linalg.solve(curve, values.T @ (shares * (chances - labels)) + ridge @ weights)
    return tuple(round(float(weight), 2) for weight in weights)


def cross_validate(paths: list[Path]) -> Counter[str]:
    """Print the weights, and judge each repository with weights that were learned without it."""
    requests = [rows for path in paths for rows in read_requests(path)]
    pairs = examples([*requests, written_request("tune, longer")])
    print("weights", learn(pairs))
    total = Counter[str]()
    for rows in requests:
        with patch.object(prose, "WEIGHTS", learn([pair for pair in pairs if pair[0] != _repository(rows)])):
            total.update(count_request(rows))
    return total


def _print(name: str, total: Counter[str]) -> None:
    precision, recall = (total["right"] / max(total[key], 1) for key in ("merged", "same"))
    print(f"{name}: precision {precision:.3f}, recall {recall:.3f}", dict(total))


def main() -> None:
    """Print the figures of each set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[TUNING] if TUNING.is_file() else [])
    parser.add_argument("--errors", action="store_true", help="list the wrong pairs and every conflict")
    parser.add_argument("--learn", action="store_true", help="learn the weights for paragraphs again")
    options = parser.parse_args()
    if not options.sets:
        print("field comments skipped: set REVIEWGATE_DATA to the folder of third-party samples")
    totals = {path: count(path, options.errors) for path in options.sets}
    for path in options.sets:
        _print(path.name, totals[path])
    if len(totals) > 1:
        _print("all", _added(totals.values()))
    _print("model-written on one line, held out", count_request(written_request("held-out, longer")))
    if options.learn and options.sets:
        _print("each repository left out", cross_validate(options.sets))


if __name__ == "__main__":
    main()
