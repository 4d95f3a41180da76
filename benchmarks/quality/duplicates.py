"""Measures duplicate matching in prose: `python -m benchmarks.quality.duplicates [--errors]`."""

import argparse
import re
from collections.abc import Iterable

from benchmarks.quality.claim_pairs import REAL_PAIRS, TUNING_PARTS, Pair, real_pairs, written_pairs
from benchmarks.quality.learn_duplicates import learn
from reviewgate.matching.claims import Model, Similarity, compare_with, learned_model, parse_claim

Judged = list[tuple[Pair, Similarity]]


def judge(model: Model, pairs: list[Pair]) -> Judged:
    """Compare each pair as if both claims stood on one line."""
    return [(pair, compare_with(model, parse_claim(pair.a), parse_claim(pair.b))) for pair in pairs]


def precision_recall(outcomes: Iterable[tuple[bool, bool]]) -> tuple[float, float]:
    """From pairs of (label, prediction)."""
    seen = list(outcomes)
    right = seen.count((True, True))
    return right / max(right + seen.count((False, True)), 1), right / max(
        right + seen.count((True, False)), 1
    )


def _jaccard(pair: Pair) -> float:
    a, b = (set(re.findall(r"\w+", text.lower())) for text in (pair.a, pair.b))
    return len(a & b) / len(a | b)


def _best_cut(pairs: list[Pair]) -> float:
    """The Jaccard threshold with the best F1 on these pairs."""
    scored = [(pair.same, _jaccard(pair)) for pair in pairs]

    def f1(cut: float) -> float:
        precision, recall = precision_recall((same, score >= cut) for same, score in scored)
        return 2 * precision * recall / (precision + recall or 1)

    return max((step / 100 for step in range(2, 60)), key=f1)


def _row(name: str, judged: Judged, baseline: list[bool]) -> None:
    ours = precision_recall((pair.same, similarity.same) for pair, similarity in judged)
    theirs = precision_recall(zip((pair.same for pair, _ in judged), baseline, strict=True))
    print(f"{name:32}{len(judged):6}{ours[0]:11.3f}{ours[1]:8.3f}{theirs[0]:19.3f}{theirs[1]:8.3f}")


def _cross_validate(real: list[Pair], tune: list[Pair]) -> Judged:
    judged: Judged = []
    baseline: list[bool] = []
    for project in sorted({pair.group for pair in real}):
        rest = [pair for pair in real if pair.group != project]
        fold = judge(learn(rest + tune), [pair for pair in real if pair.group == project])
        cut = _best_cut(rest)
        guesses = [_jaccard(pair) >= cut for pair, _ in fold]
        _row(f"real, {project} left out", fold, guesses)
        judged += fold
        baseline += guesses
    _row("real, all folds", judged, baseline)
    return judged


def main() -> None:
    """Print precision and recall beside those of word Jaccard."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the tuning pairs that are judged wrongly")
    show_errors = parser.parse_args().errors
    tune = written_pairs(*TUNING_PARTS)
    print(f"{'duplicates in prose':32}{'pairs':>6}{'precision':>11}{'recall':>8}  Jaccard precision  recall")
    judged: Judged = []
    if REAL_PAIRS.is_file():
        judged = _cross_validate(real_pairs(), tune)
    else:
        print("real pairs skipped: set REVIEWGATE_DATA to the folder of third-party samples")
    cut = _best_cut(written_pairs("tune"))
    for part in (*TUNING_PARTS, "held-out", "held-out, longer"):
        fold = judge(learned_model(), written_pairs(part))
        _row(f"model-written, {part}", fold, [_jaccard(pair) >= cut for pair, _ in fold])
        judged += fold if part in TUNING_PARTS else []
    if show_errors:
        for pair, similarity in sorted(judged, key=lambda item: -item[1].score):
            if pair.same != similarity.same:
                fault = "missed" if pair.same else "WRONG MERGE"
                print(
                    f"{fault} {similarity.score:.2f} [{pair.group}] {similarity.reason}",
                    pair.a,
                    pair.b,
                    sep="\n  ",
                )


if __name__ == "__main__":
    main()
