"""Fuzz the reading of inputs: any bytes must give members or a ReviewgateError, and never hang.

    pip install atheris
    python benchmarks/fuzz.py -max_total_time=600 [FOLDER_OF_MORE_SAMPLES...]

Options go to libFuzzer. An input that fails is saved in the current folder as `crash-*` or `timeout-*`.
"""

import copy
import json
import random
import sys
import tempfile
from pathlib import Path

import atheris
import msgspec

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["reviewgate"]):
    from reviewgate.adapters.registry import read_input
    from reviewgate.decoding.yaml import dump_yaml
    from reviewgate.model.config import Limits
    from reviewgate.model.errors import ReviewgateError
    from reviewgate.sarif.read import read_run

    # Adapters load on demand, and only what loads here is instrumented. No adapter takes this, so all load.
    try:  # noqa: SIM105
        read_input(b"unknown: format", "input", Limits())
    except ReviewgateError:
        pass

LONGEST = 16_384
ODD = [None, True, -1, 0, 10**30, 1.5, "", "x", "3-1", "a.py:0", [], [None], [[]], {}, {"text": 1}]
SEEDS = [
    b"source_slug: a\nscore: 3\nfindings:\n- &f {id: 1, severity: P1, claim: x, file: a.py, line: 3-4}\n- *f",
    b'{"perspective":"a","dimensions":[{"score":3,"findings":[{"title":"x","location":"a.md:Top"}]}]}',
    b'Review:\n```json\n[{"message":{"text":"x"},"properties":{"severity":"LOW","category":"perf"}}]\n```\n',
]


def read(data: bytes) -> None:
    try:
        runs = read_input(data, "input", Limits()).runs
    except ReviewgateError:
        return
    for run in runs:
        # Reports store the run as JSON, and it must give the same members when it is read from there.
        stored = msgspec.json.decode(msgspec.json.encode(run))
        first, second = (
            [(m.claim, m.severity, m.path, m.line_start, m.suppressed) for m in read_run(each).members]
            for each in (run, stored)
        )
        assert first == second
        assert len(first) == (len(run["results"]) if isinstance(run.get("results"), list) else 0)


def slots(value: object) -> list:
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def mutate(data: bytes, longest: int, seed: int) -> bytes:
    """Changed bytes seldom leave JSON valid, so half of the time one value is swapped instead."""
    chance = random.Random(seed)
    try:
        value = json.loads(data) if chance.random() < 0.5 else None
        if places := slots(value):
            (owner, key), (other, name) = chance.choice(places), chance.choice(places)
            owner[key] = copy.deepcopy(chance.choice([*ODD, other[name]]))
            return (dump_yaml if chance.random() < 0.1 else json.dumps)(value).encode()[:longest]
    except (ValueError, RecursionError):
        pass
    return atheris.Mutate(data, longest)


def main() -> None:
    corpus = Path(tempfile.mkdtemp(prefix="reviewgate-fuzz-"))
    for number, seed in enumerate(SEEDS):
        (corpus / str(number)).write_bytes(seed)
    options = [f"-max_len={LONGEST}", "-timeout=10", str(corpus), str(ROOT / "fixtures")]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:]], read, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
