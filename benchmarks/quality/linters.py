"""Duplicates across linters of other languages: `python -m benchmarks.quality.linters [--held-out]`.

The truth uses none of the matcher's tables. `data/linter-pairs.txt` labels the rules whose results meet, from
their messages. Two results are one defect if their rules are labelled alike and their exact ranges meet, one
to one and the nearest first. reviewgate reads the tools' default text, or with `--machine` their machine
formats. `--unlabelled` prints the other pairs of rules that meet, and `--errors` what went wrong.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from defusedxml.ElementTree import fromstring

from benchmarks.corpus import check
from benchmarks.quality.linter_corpus import COMMANDS, SAMPLES, Sample, prepared, report

LABELS = Path(__file__).parent / "data" / "linter-pairs.txt"
Position = tuple[int, int]


class Result(NamedTuple):
    tool: str
    rule: str
    path: str
    start: Position
    end: Position
    message: str

    @property
    def name(self) -> str:
        return f"{self.tool}:{self.rule}"

    @property
    def place(self) -> tuple[str, str, int]:
        """What a report in text and one in a machine format have in common."""
        return self.name, self.path, self.start[0]


Pair = tuple[Result, Result]
Row = tuple[str, str, Position, Position, str]


def _at(point: dict[str, Any], line: str = "line", column: str = "column", base: int = 0) -> Position:
    return point.get(line, 0) + base, point.get(column, 0) + base


def _from_json(tool: str, text: str) -> Iterator[Row]:
    documents = [json.loads(line) for line in text.splitlines()] if tool == "gcc" else [json.loads(text)]
    document = documents[0] if documents else []
    if tool in ("eslint", "stylelint"):
        for file in document:
            for one in file.get("messages") or file.get("warnings") or ():
                start = _at(one)
                end = max(start, _at(one, "endLine", "endColumn"))
                rule, message = one.get("ruleId") or one.get("rule"), one.get("message") or one["text"]
                yield rule or "", file.get("filePath") or file["source"], start, end, message
    elif tool == "oxlint":
        for one in document["diagnostics"]:
            spans = [label["span"] for label in one["labels"]]
            last = max(spans, key=_at)
            end = last["line"], last["column"] + last["length"]
            yield one.get("code", ""), one["filename"], min(map(_at, spans)), end, one["message"]
    elif tool == "biome":
        for one in document["diagnostics"]:
            if span := one.get("location", {}).get("range"):
                ends = _at(span["start"]), _at(span["end"])
                yield one["code"]["value"], one["location"]["path"], *ends, one["message"]
    elif tool == "pyright":
        for one in document["generalDiagnostics"]:
            start, end = (_at(one["range"][key], column="character", base=1) for key in ("start", "end"))
            yield one.get("rule", ""), one["file"], start, end, one["message"]
    else:
        for one in (one for each in documents for one in each if one.get("option")):
            span = one["locations"][0]
            start, end = (
                _at(span.get(key, span["caret"]), column="byte-column") for key in ("start", "finish")
            )
            yield one["option"], span["caret"]["file"], start, end, one["message"]


def _rows(tool: str, text: str) -> Iterator[Row]:
    if tool == "tsc":
        for path, line, column, rule, message in re.findall(
            r"(?m)^(\S+)\((\d+),(\d+)\): \w+ (\w+): (.*)", text
        ):
            yield rule, path, (int(line), int(column)), (int(line), int(column)), message
    elif tool == "mypy":
        for path, *numbers, message, rule in re.findall(
            r"(?m)^(\S+?):(\d+):(\d+):(\d+):(\d+): error: (.*)  \[(\S+)\]$", text
        ):
            line, column, end_line, end_column = map(int, numbers)
            yield rule, path, (line, column), (end_line, end_column), message
    elif tool == "cppcheck":
        for error in fromstring(text).iter("error"):
            if (where := error.find("location")) is not None:
                point = int(where.attrib["line"]), int(where.attrib["column"])
                yield error.attrib["id"], where.attrib["file"], point, point, error.attrib["msg"]
    else:
        yield from _from_json(tool, text)


def _plain(rule: str) -> str:
    """A rule's last word, which all of a tool's formats spell alike."""
    return re.split(r"[/(]", rule.rstrip(")="))[-1]


def results(sample: Sample, root: Path) -> list[Result]:
    found = (
        Result(tool, _plain(rule), path.removeprefix(f"{root}/"), *rest)
        for tool in COMMANDS[sample.language]
        for rule, path, *rest in _rows(tool, report(root, tool, "machine").read_text(encoding="utf-8"))
    )
    return list(dict.fromkeys(found))


def meeting(found: list[Result], apart: Container[tuple[str, str]] = ()) -> list[Pair]:
    """Two tools' results that start on one line or overlap: those that overlap first, then the nearest."""
    ranked = []
    found = sorted(found, key=lambda one: (one.path, one.start))
    for index, a in enumerate(found):
        for b in found[index + 1 :]:
            if b.path != a.path or b.start[0] > a.start[0] + 5:
                break
            pair = (a, b) if a.tool < b.tool else (b, a)
            touch = b.start[0] == a.start[0] or b.start <= a.end
            if a.tool != b.tool and (touch or (pair[0].name, pair[1].name) in apart):
                distance = b.start[0] - a.start[0], abs(b.start[1] - a.start[1])
                ranked.append((b.start > a.end, distance, pair))
    return [pair for _, _, pair in sorted(ranked)]


def labels(heading: str = "") -> set[tuple[str, str]]:
    """The pairs of rules that are alike, or those of them from a comment that starts with `heading`."""
    text = LABELS.read_text(encoding="utf-8")
    rows = (line.split() for line in text[text.index(heading) :].splitlines() if line and line[0] != "#")
    return {(first, other) for first, *others in rows for other in others}


def true_pairs(found: list[Result], alike: set[tuple[str, str]]) -> Iterator[Pair]:
    taken = set()
    for a, b in meeting(found, labels("# Two ends")):
        if (a.name, b.name) in alike and (a, b.tool) not in taken and (b, a.tool) not in taken:
            taken |= {(a, b.tool), (b, a.tool)}
            yield a, b


def merged_pairs(sample: Sample, root: Path, form: str) -> Iterator[Pair]:
    inputs = [f"{tool}={report(root, tool, form)}" for tool in COMMANDS[sample.language]]
    judged = check(root, *inputs, "--allow-empty")
    assert not judged["problems"], judged["problems"]
    source_of = {row["id"]: row["source"] for row in judged["ledger"]}
    for finding in judged["findings"]:
        # A finding shows its most specific rule, which need not be its survivor's.
        own = set(finding["related_rule_ids"]) - {one["rule_id"] for one in finding["also_reported"]}
        survivor = {
            **finding,
            "source": source_of[finding["id"]],
            "rule_id": min(own, default=finding["rule_id"]),
        }
        members = {
            one["source"]: Result(
                one["source"],
                _plain(one["rule_id"] or ""),
                one["file"],
                (one["line_start"], 0),
                (0, 0),
                one["claim"],
            )
            for one in (survivor, *finding["also_reported"])
        }
        yield from combinations(sorted(members.values()), 2)


def _score(sample: Sample, form: str, errors: bool) -> dict[tuple[str, str], Counter[str]]:
    """For each two rules, how many pairs are right, wrong and missed."""
    root = prepared(sample)
    sides = list(true_pairs(results(sample, root), labels())), list(merged_pairs(sample, root, form))
    truth, merged = (Counter((a.place, b.place) for a, b in side) for side in sides)
    examples = {(a.place, b.place): f"{a.message[:110]!r} {b.message[:110]!r}" for s in sides for a, b in s}
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for outcome, pairs in (("right", truth & merged), ("wrong", merged - truth), ("missed", truth - merged)):
        for (a, b), count in pairs.items():
            if errors and outcome != "right" and counts[a[0], b[0]][outcome] < 2:
                print(outcome, *a, *b[::2], examples[a, b])
            counts[a[0], b[0]][outcome] += count
    return counts


def _row(name: str, by_rules: list[Counter[str]]) -> tuple[float, float]:
    right, wrong, missed = (sum(one[key] for one in by_rules) for key in ("right", "wrong", "missed"))
    precision, recall = right / max(right + wrong, 1), right / max(right + missed, 1)
    each = [one["right"] / total for one in by_rules if (total := one["right"] + one["missed"])]
    mean = sum(each) / max(len(each), 1)
    print(f"{name:8}{right + missed:7}{precision:11.3f}{recall:8.3f}{len(each):12}{mean:13.3f}")
    return precision, recall


def _print_unlabelled(samples: list[Sample]) -> None:
    known = labels()
    for sample in samples:
        for a, b in meeting(results(sample, prepared(sample))):
            if (a.name, b.name) not in known:
                known.add((a.name, b.name))
                print(
                    a.name,
                    b.name,
                    "|",
                    " ".join(a.message.split())[:90],
                    "|",
                    " ".join(b.message.split())[:90],
                )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--held-out", "--machine", "--errors", "--unlabelled"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    samples = [sample for sample in SAMPLES if sample.held_out == given.held_out]
    if given.unlabelled:
        _print_unlabelled(samples)
        return 0
    scores: dict[str, dict[tuple[str, str], Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for sample in samples:
        for rules, counts in _score(sample, "machine" if given.machine else "text", given.errors).items():
            scores[sample.language][rules] += counts
    print(f"{'':8}{'pairs':>7}{'precision':>11}{'recall':>8}{'rule pairs':>12}{'mean recall':>13}")
    for language, by_rules in scores.items():
        _row(language, list(by_rules.values()))
    precision, recall = _row("all", [one for by_rules in scores.values() for one in by_rules.values()])
    return 0 if precision >= 0.97 and recall >= 0.90 else 1


if __name__ == "__main__":
    raise SystemExit(main())
