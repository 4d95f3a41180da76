"""Measures conflict detection: `python -m benchmarks.quality.conflicts [--errors] [--held-out]`."""

import argparse

from benchmarks.quality.conflict_pairs import ADVERSARIAL, HELD_OUT, TUNING, Pair, written
from benchmarks.quality.learn_conflicts import Example, cross_validate, examples, learn
from reviewgate.matching.advice import find_clash
from reviewgate.matching.advice.scorer import shipped_model

ANTONYMS = [
    ("add keep", "remove delete drop"),
    ("inline", "extract"),
    ("hold", "release"),
    ("raise increase", "lower decrease reduce"),
    ("async", "sync synchronous"),
    ("enable", "disable"),
]
QUIET = {
    "strangers": "fixes from different pairs",
    "neighbours": "real comments on one pull request, each read whole as a fix",
    "duplicates": "real comments about one problem",
}

Answers = list[tuple[Pair, bool]]


def _antonyms(pair: Pair) -> bool:
    """The baseline's answer: the fixes hold opposite verbs."""
    a, b = (set(side.key[0].lower().split()) for side in (pair.a, pair.b))
    return any(
        x.intersection(one.split()) and y.intersection(other.split())
        for one, other in ANTONYMS
        for x, y in ((a, b), (b, a))
    )


def answer(pairs: list[Pair]) -> Answers:
    """What the package says, with the weights that it ships."""
    return [(pair, find_clash(pair.a, pair.b, same_problem=pair.same_problem) is not None) for pair in pairs]


def score(answers: Answers) -> tuple[float, float]:
    """Precision and recall."""
    flagged = [pair.conflict for pair, clashes in answers if clashes]
    return sum(flagged) / max(len(flagged), 1), sum(flagged) / sum(pair.conflict for pair, _ in answers)


def _row(name: str, answers: Answers) -> None:
    antonyms = [(pair, _antonyms(pair)) for pair, _ in answers]
    figures = "".join("{:11.3f} /{:6.3f}".format(*score(each)) for each in (answers, antonyms))
    print(f"{name:34}{len(answers):6}{figures}")


def _table(title: str, scored: list[tuple[Example, float]]) -> None:
    """A row for each set, and one for all that are not adversarial."""
    sets: dict[str, Answers] = {}
    for each, chance in scored:
        if each.kind == "written":
            sets.setdefault(each.source, []).append((each.pair, chance >= shipped_model().threshold))
    for name in filter(sets.__contains__, TUNING):
        _row(f"{title}: {name}{' (adversarial)' * (name in ADVERSARIAL)}", sets[name])
    _row(f"{title}: ordinary sets", [each for name in sets if name not in ADVERSARIAL for each in sets[name]])


def _relearned(errors: bool) -> None:
    """Figures for the scorer alone, with each writer left out of the learning in turn."""
    threshold = shipped_model().threshold
    data = examples()
    scored = cross_validate(data)
    _table("scorer alone", scored)
    model = learn([each for each in data if not each.pair.unread])
    _table("unread third", [(each, each.chance(model)) for each in data if each.pair.unread])
    for kind, name in QUIET.items():
        flags = [chance >= threshold for each, chance in scored if each.kind == kind]
        print(f"{name}: {sum(flags):,} of {len(flags):,} flagged ({sum(flags) / len(flags):.2%})")
    for each, chance in scored if errors else ():
        pair = each.pair
        if each.kind == "written" and not pair.unread and (chance >= threshold) != pair.conflict:
            print(f"\n{'missed' if pair.conflict else 'wrongly flagged'} in {each.source}")
            print("\n".join(f"  {side.key[1]} => {side.key[0]}" for side in (pair.a, pair.b)))


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list mistakes, except on unread pairs")
    parser.add_argument("--held-out", action="store_true", help="also score the held-out sets, totals only")
    options = parser.parse_args()
    print(f"{'conflicts':34}{'pairs':>6}{'precision / recall':>19}{'antonyms':>19}")
    if options.held_out:
        sets = {name: answer(written(path)) for name, path in HELD_OUT.items()}
        for name, answers in sets.items():
            _row(f"{name} (held out)", answers)
        _row("held out", [each for answers in sets.values() for each in answers])
    if TUNING["dev"].is_file():
        _relearned(options.errors)
    else:
        print("skipping cross-validation, which needs the third-party sets: set REVIEWGATE_DATA")


if __name__ == "__main__":
    main()
