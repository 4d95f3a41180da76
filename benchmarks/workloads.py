"""Inputs of a given size for the speed benchmark: real code and real results, repeated under new folders."""

import json
import random
import shutil
import subprocess
import sysconfig
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path

import yaml

from benchmarks import corpus

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "speed"
PAIRS = sorted((ROOT / "benchmarks" / "quality" / "data").glob("conflicts-[abc].jsonl"))


@cache
def originals():
    """Each project's runs, and its results as (path, line, tool, result with `@/` for its root)."""
    runs, results = {}, []
    for name in corpus.PROJECTS:
        project = corpus.real_project(name)
        for tool in corpus.LINTERS:
            text = (
                getattr(project, tool).read_text().replace(f"{project.root.as_uri()}/", f"@ROOT@/@/{name}/")
            )
            run = json.loads(text)["runs"][0]
            known = runs.setdefault(tool, run | {"results": []})["tool"]["driver"]["rules"]
            ids = [rule["id"] for rule in known]
            known += [rule for rule in run["tool"]["driver"]["rules"] if rule["id"] not in ids]
            ids = [rule["id"] for rule in known]
            for result in run["results"]:
                place = result["locations"][0]["physicalLocation"]
                if tool == "bandit":
                    place["artifactLocation"]["uri"] = f"@/{name}/{place['artifactLocation']['uri']}"
                    result["ruleIndex"] = ids.index(result["ruleId"])
                path = place["artifactLocation"]["uri"].partition("@/")[2].removeprefix("@/")
                results.append((path, place["region"]["startLine"], tool, json.dumps(result)))
    return runs, sorted(results)


def chosen(size):
    """`size` results with their folders. A small size takes a stretch where both tools speak."""
    results = originals()[1]
    start = next(index for index, each in enumerate(results) if each[0] == "flask/tests/test_basic.py")
    turned = results[start:] + results[:start]
    return list(islice(((f"copy{copy}", *each) for copy in count() for each in turned), size))


def repository(size):
    root = BUILD / f"repository-{size}"
    if not (root / ".git").exists():
        for folder, path in {each[:2] for each in chosen(size)}:
            name, _, inner = path.partition("/")
            (root / folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(corpus.real_project(name).root / inner, root / folder / path)
        corpus.git(root, "init", "--quiet", "--initial-branch=main")
        corpus.commit(root, "Add the copies")
    return root


def linter_files(size):
    root, files = repository(size).as_uri(), []
    for tool in corpus.LINTERS:
        files.append(path := BUILD / f"{tool}-{size}.sarif")
        if not path.exists():
            texts = (
                text.replace("@ROOT@/@/", f"{root}/{folder}/").replace('"@/', f'"{folder}/')
                for folder, _, _, own, text in chosen(size)
                if own == tool
            )
            run = originals()[0][tool] | {"results": [json.loads(text) for text in texts]}
            path.write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    return files


def drops(size, every=1):
    """Three reviewers' prose, at the linters' places. No two claims are equal, so no cache hides the cost."""
    files = [BUILD / f"{slug}-{size}-{every}.yaml" for slug in ("logic", "design", "speed")]
    if all(path.exists() for path in files):
        return files
    root, rng = repository(size * every), random.Random(0)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
    advice = [
        json.loads(line)[side] for path in PAIRS for line in path.read_text().splitlines() for side in "ab"
    ]
    lines_of = cache(lambda path: (root / path).read_text().splitlines() or [""])
    findings = {path: [] for path in files}
    for number, (file, (folder, path, line, _, _)) in enumerate(
        zip(cycle(files), chosen(size * every)[::every], strict=False)
    ):
        said = rng.choice(advice)
        findings[file].append(
            {
                "id": f"f{number}",
                "kind": "code_review",
                "severity": rng.choice(["high", "medium", "medium", "low"]),
                "file": f"{folder}/{path}",
                "line_start": line,
                "code_quote": lines_of(f"{folder}/{path}")[line - 1].strip(),
                "claim": f"{said['claim']} Seen in case {number}.",
                "suggested_fix": said["fix"],
            }
        )
    for file, own in findings.items():
        drop = {"source_slug": file.name.partition("-")[0], "head_sha": head, "findings": own}
        file.write_text(yaml.dump(drop, Dumper=yaml.CSafeDumper, sort_keys=False))
    return files


def long_file(lines=100_000):
    """200 findings on one long file, which then gains 300 lines and has 20 quoted ones rewritten."""
    root, drop = BUILD / "long-file", BUILD / "long-file.json"
    if drop.exists():
        return root, drop
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in modules).split("\n")[:lines]
    rng = random.Random(1)
    quoted = rng.sample([index for index, line in enumerate(code) if len(line.strip()) > 25], 200)
    findings = [
        {
            "severity": "high",
            "file": "long.py",
            "line_start": n + 1,
            "code_quote": code[n],
            "claim": f"No. {n}",
        }
        for n in quoted
    ]
    root.mkdir(parents=True, exist_ok=True)
    corpus.git(root, "init", "--quiet", "--initial-branch=main")
    (root / "long.py").write_text("\n".join(code), encoding="utf-8")
    corpus.commit(root, "Add the file")
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
    for index in quoted[:20]:
        code[index] = f"changed_{index} = 1"
    for index in sorted(rng.sample(range(len(code)), 300), reverse=True):
        code.insert(index, f"# added at {index}")
    (root / "long.py").write_text("\n".join(code), encoding="utf-8")
    corpus.commit(root, "Change the file")
    drop.write_text(json.dumps({"source_slug": "logic", "head_sha": head, "findings": findings}))
    return root, drop


def pushers(program):
    """Clones with something to push. 200 findings either crowd one file, or take every tenth place."""
    spreads = {"push, no hook": 0, "push, no reviews": 0, "push, 200 findings": 1, "push, 200 spread": 10}
    remote, roots = BUILD / "remote.git", {}
    corpus.git(BUILD, "init", "--quiet", "--bare", remote.name)
    for number, (name, every) in enumerate(spreads.items()):
        root = roots[name] = BUILD / f"pusher-{number}"
        shutil.rmtree(root, ignore_errors=True)
        corpus.git(BUILD, "clone", "--quiet", str(repository(200 * (every or 1))), root.name)
        corpus.git(root, "remote", "set-url", "origin", str(remote))
        if name != "push, no hook":
            subprocess.run([program, "hook", "install"], cwd=root, check=True, capture_output=True)
        if every:
            (folder := root / ".claude/review-drops/main").mkdir(parents=True)
            for path in drops(200, every):
                shutil.copy(path, folder)
    return roots
