"""Time `check` beside tools that only concatenate SARIF, as whole processes, interleaved.

python -m benchmarks.speed [--sizes 200 10000 100000] [--runs 5]

The exit status is 1 if a target is missed. Run it on an otherwise idle machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads

BIN = Path(sys.executable).parent
MULTITOOL = next(
    workloads.ROOT.glob(".tools/node_modules/@microsoft/sarif-multitool-*/Sarif.Multitool"), None
)
FLOOR = (
    "import gc, json, sys; gc.disable(); print(json.dumps([json.load(open(name)) for name in sys.argv[1:]]))"
)
PEERS = ("sarif-tools", "Multitool")


class Job(NamedTuple):
    command: list
    folder: Path
    statuses: tuple = (0,)
    stdin: bytes = b""


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:,.0f} MiB"


def once(job):
    """GNU time reports the peak: a child of this process would start out with our own."""
    log = workloads.BUILD / "peak.txt"
    with (workloads.BUILD / "stdout").open("wb") as output:
        start = time.perf_counter()
        command = ["/usr/bin/time", "-q", "-f", "%M", "-o", log, *job.command]
        done = subprocess.run(command, cwd=job.folder, input=job.stdin, stdout=output, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
    if done.returncode not in job.statuses:
        sys.exit(f"{job.command} exited {done.returncode}:\n{done.stderr.decode()}")
    return Cost(seconds, int(log.read_text()) / 1024)


def measure(jobs, runs):
    """The median of each job, after one round that warms the caches."""
    rounds = [{name: once(job) for name, job in jobs.items()} for _ in range(runs + 1)][1:]
    return {
        name: Cost(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True)))
        for name in jobs
    }


def jobs_for(size):
    root, out = workloads.repository(size), workloads.BUILD / "out"
    files, prose = workloads.linter_files(size), workloads.drops(size)
    check = [BIN / "reviewgate", "check"]
    merge = [
        "merge",
        *files,
        "--output-directory",
        out,
        "--output-file",
        "m.sarif",
        "--log",
        "ForceOverwrite",
    ]
    out.mkdir(exist_ok=True)
    return {
        "floor": Job([sys.executable, "-c", FLOOR, *files], root),
        "sarif-tools": Job([BIN / "sarif", "copy", "--output", out / "copy.sarif", *files], root),
        "Multitool": Job([MULTITOOL, *merge], root),
        "reviewgate": Job([*check, *files, "--format", "sarif"], root, (0, 1)),
        "with --out": Job([*check, *files, "--out", out], root, (0, 1)),
        "prose": Job([*check, *prose, "--format", "sarif"], root, (0, 1)),
    }


def hook_jobs():
    """Whole pushes, as dry runs, which call the hook all the same."""
    jobs = {}
    for name, root in workloads.pushers(BIN / "reviewgate").items():
        jobs[name] = Job(["git", "push", "--dry-run", "--quiet", "origin", "main"], root, (0, 1))
    return jobs


def targets(results):
    for size, costs in results.items():
        for index, what in enumerate(("time", "memory")):
            best = min(costs[peer][index] for peer in PEERS)
            yield f"{size:,}: {what} over the better peer's", costs["reviewgate"][index] / best, 1
        if size >= 10_000:
            ratio = costs["reviewgate"].seconds / costs["floor"].seconds
            yield f"{size:,}: time over that of only parsing and writing the JSON", ratio, 4
    if 200 in results:
        costs = results[200]
        for name, limit in (("push, 200 findings", 0.75), ("push, 200 spread", 0.6)):
            hook = costs[name].seconds - costs["push, no hook"].seconds
            yield f"{name}: the hook's time over Multitool's", hook / costs["Multitool"].seconds, limit
    if {10_000, 100_000} <= results.keys():
        for name in ("reviewgate", "with --out", "prose"):
            for index, what in enumerate(("time", "memory")):
                yield (
                    f"{name}: growth of {what}",
                    results[100_000][name][index] / results[10_000][name][index],
                    12,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 10_000, 100_000])
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if not (MULTITOOL and Path("/usr/bin/time").exists()):
        sys.exit("This needs SARIF Multitool, which `make tools` installs, and GNU time.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Installed packages have their bytecode.
    results = {}
    for size in options.sizes:
        results[size] = measure(jobs_for(size) | (hook_jobs() if size == 200 else {}), options.runs)
        print(
            f"\n{size:,} results",
            *(f"  {name:20}{cost}" for name, cost in results[size].items()),
            sep="\n",
            flush=True,
        )
    root, drop = workloads.long_file()
    job = Job([BIN / "reviewgate", "check", drop, "--format", "sarif"], root, (0, 1))
    long = measure({"": job}, options.runs)[""]
    print(f"\nA changed file of 100,000 lines: {long}\n")
    ratios = [*targets(results), ("the long file: MiB", long.mib, 130)]
    for name, ratio, limit in ratios:
        print(f"{'met   ' if ratio <= limit else 'MISSED'} {name}: {ratio:.2f} (at most {limit})")
    sys.exit(any(ratio > limit for _, ratio, limit in ratios))


if __name__ == "__main__":
    main()
