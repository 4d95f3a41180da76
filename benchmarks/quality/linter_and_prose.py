"""A linter and an AI reviewer: `python -m benchmarks.quality.linter_and_prose [--errors]`.

Each labelled result of a linter is compared with every real finding on its pull request, as if all stood on
its line. A negative is hard if the finding uses a name from that line.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.quality.claim_pairs import REAL_PAIRS
from reviewgate.engine.context import MatchCache
from reviewgate.engine.dedupe.compare import sameness
from reviewgate.model.config import Policy
from reviewgate.model.member import Member, Source
from reviewgate.model.placement import Placement

LABELS = Path(__file__).parent / "data" / "linter-and-prose.txt"
FINDINGS = REAL_PAIRS.with_name("corpus-dev.jsonl")


def _member(tool: str, rule: str | None, claim: str) -> Member:
    source = Source(slug=tool, input="", format="sarif", tool=tool, run={})
    return Member(source=source, raw={}, claim=claim, severity="medium", rule_id=rule, prose=rule is None)


def _names(text: str) -> set[str]:
    return set(re.findall(r"\w{5,}", text))


def outcomes() -> Iterator[tuple[str, str, str]]:
    """The part, the outcome and the two texts of each pair."""
    findings = [json.loads(line) for line in FINDINGS.read_text(encoding="utf-8").splitlines()]
    matches = MatchCache(Policy())
    for entry in LABELS.read_text(encoding="utf-8").strip().split("\n\n")[1:]:
        heading, message, code, rows = entry.splitlines()
        part, tool, rule = heading.split()
        same, doubtful = ({int(row) for row in some.split()} for some in rows.partition("?")[::2])
        place = Placement(status="verified", line_start=1, line_end=1, code=code)
        result = _member(tool, rule, message)
        for row, finding in enumerate(findings):
            if finding["pr"] != findings[min(same)]["pr"] or row in doubtful:
                continue
            found = sameness(result, place, _member("reviewer", None, finding["text"]), place, matches)
            if found and found.sure:
                outcome = "right" if row in same else "wrong"
            elif row in same:
                outcome = "missed"
            else:
                outcome = "hard" if _names(code) & _names(finding["text"]) else "easy"
            yield part, outcome, f"{rule}: {message[:60]} | {row} {finding['text'][:300]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true")
    errors = parser.parse_args().errors
    if not FINDINGS.exists():
        print("A linter and an AI reviewer: skipped, because REVIEWGATE_DATA has no real findings.")
        return 0
    parts: dict[str, Counter[str]] = defaultdict(Counter)
    for part, outcome, texts in outcomes():
        parts[part][outcome] += 1
        if errors and outcome in ("wrong", "missed"):
            print(part, outcome, texts)
    print(f"{'':8}{'same':>6}{'different':>11}{'hard':>6}{'precision':>11}{'recall':>8}")
    for part, counts in parts.items():
        same, hard = counts["right"] + counts["missed"], counts["hard"] + counts["wrong"]
        precision = counts["right"] / max(counts["right"] + counts["wrong"], 1)
        recall = counts["right"] / same
        print(f"{part:8}{same:6}{hard + counts['easy']:11}{hard:6}{precision:11.3f}{recall:8.3f}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
