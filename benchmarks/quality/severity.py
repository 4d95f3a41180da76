"""Score the classifier of severities on comments whose bots state their own.

    python -m benchmarks.quality.severity [--misses]

It reads `matching/field-dev.jsonl` and the saved comments in `reviewer-reports/`, under REVIEWGATE_DATA.
Each comment loses its marker and is graded by its words alone. The baseline calls everything medium.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from reviewgate.adapters.markdown import read_body
from reviewgate.matching.severity import grade
from reviewgate.model.scales import SEVERITY_RANK, parse_severity


def stated(bodies: list[str]) -> Iterator[tuple[str, int]]:
    """Yield the claim and rank of each comment whose marker is a severity, and no mere kind of comment."""
    for body in map(read_body, dict.fromkeys(bodies)):
        if severity := parse_severity(body.marker.word or ""):
            yield body.claim, min(SEVERITY_RANK[severity], SEVERITY_RANK["low"])


def score(name: str, pairs: list[tuple[int, int]]) -> None:
    serious = [(said < 2, got < 2) for said, got in pairs]
    both = sum(said and got for said, got in serious)
    print(
        f"{name:24} n {len(pairs):3}  exact {sum(a == b for a, b in pairs) / len(pairs):.2f}"
        f"  within one {sum(abs(a - b) < 2 for a, b in pairs) / len(pairs):.2f}"
        f"  high or worse: recall {both / max(1, sum(said for said, _ in serious)):.2f}"
        f" precision {both / max(1, sum(got for _, got in serious)):.2f}"
    )


def main() -> None:
    if not (folder := os.environ.get("REVIEWGATE_DATA")):
        print("Skipped: set REVIEWGATE_DATA.")
        return
    data = Path(folder)
    field = [json.loads(line) for line in (data / "matching/field-dev.jsonl").read_text("utf-8").splitlines()]
    saved = [
        each
        for path in sorted(data.glob("reviewer-reports/gh-*.json"))
        for each in json.loads(path.read_bytes())
    ]
    for name, comments in (("field", field), ("saved", saved)):
        claims = list(stated([each["body"] for each in comments]))
        pairs = [(said, SEVERITY_RANK[grade(claim).severity]) for claim, said in claims]
        score(name, pairs)
        score(f"{name}, all medium", [(said, SEVERITY_RANK["medium"]) for said, _ in pairs])
        for (claim, _), (said, got) in zip(claims, pairs, strict=True):
            if "--misses" in sys.argv and name == "field" and said != got:
                print(f"  stated {said}, graded {got}: {claim[:230]!r}")


if __name__ == "__main__":
    main()
