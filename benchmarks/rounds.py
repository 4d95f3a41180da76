"""Measure how the hook's CPU time and the plan's size grow with the rounds of review.

python -m benchmarks.rounds [--rounds 30 300] [--runs 5]

One reviewer reports the same 20 findings after each commit. The exit status is 1 if the CPU time grows more
than 1.2 times as fast as the rounds, or if the plan that is handed on grows by more than a tenth.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

REVIEWGATE = (sys.executable, "-m", "reviewgate")
GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
CODE = "".join(f"value_{n} = compute_{n}(arg{n})\n" for n in range(1, 501))
FINDINGS = [
    {
        "id": f"ai-{n}",
        "severity": "low",
        "claim": f"compute_{n} mishandles arg{n} when empty",
        "file": "a.py",
        "line_start": n,
        "code_quote": f"value_{n} = compute_{n}(arg{n})",
    }
    for n in range(1, 400, 20)
]


def run(root, *command):
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout.strip()


def push_seconds(root):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(root, *GIT, "push", "--dry-run", "origin", "topic")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder, rounds, runs):
    """The median CPU seconds of a push with the drops, and the bytes of the plan that they end up as."""
    root = folder / "work"
    drops = root / ".claude/review-drops/topic"
    drops.mkdir(parents=True)
    run(folder, *GIT, "init", "--bare", "origin.git")
    run(root, *GIT, "init", "-b", "topic")
    run(root, *GIT, "remote", "add", "origin", "../origin.git")
    run(root, *REVIEWGATE, "hook", "install")
    (drops.parent / ".gitignore").write_text("*\n")
    for number in range(rounds):
        (root / "a.py").write_text(CODE + "".join(f"# {n}\n" for n in range(number)))
        run(root, *GIT, "add", "a.py")
        run(root, *GIT, "commit", "-m", "Change")
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        stamp = {"head_sha": run(root, *GIT, "rev-parse", "HEAD"), "captured_at": moment.isoformat()}
        (drops / f"{number}.json").write_text(
            json.dumps({"source_slug": "ai", **stamp, "findings": FINDINGS})
        )
    seconds = statistics.median(push_seconds(root) for _ in range(runs))
    run(root, *REVIEWGATE, "merge")  # This plan is also the archive of the drops.
    (first,) = drops.iterdir()
    run(root, *REVIEWGATE, "merge")
    (second,) = set(drops.iterdir()) - {first}
    return seconds, second.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", nargs=2, type=int, default=[30, 300])
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    results = []
    for rounds in options.rounds:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), rounds, options.runs))
        print(
            f"{rounds} rounds: {results[-1][0]:.2f} s of CPU, a plan of {results[-1][1]:,} bytes", flush=True
        )
    cpu, size = (many / few for few, many in zip(*results, strict=True))
    limit = 1.2 * options.rounds[1] / options.rounds[0]
    print(f"CPU time grows {cpu:.1f} times (at most {limit:g}), and the plan {size:.2f} times (at most 1.1).")
    sys.exit(cpu > limit or size > 1.1)


if __name__ == "__main__":
    main()
