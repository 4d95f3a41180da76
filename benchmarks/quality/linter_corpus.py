"""Released code in five languages, and what several linters report on it. Kept in `build/corpus/linters/`.

The tools are taken from the PATH. Each runs twice: once for a machine format, which gives exact ranges, and
once for the text that it prints by default.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import CACHE, commit, git


class Sample(NamedTuple):
    language: str
    package: str
    """An npm package as `name@version`, or a Python source distribution as `name==version`."""
    files: tuple[str, ...]
    held_out: bool = False


SAMPLES = (
    Sample("script", "request@2.88.2", ("request.js", "lib/*.js")),
    Sample("script", "immer@10.1.1", ("src/**/*.ts",)),
    Sample("script", "underscore@1.8.3", ("underscore.js",)),
    Sample("script", "mobx@6.13.5", ("src/core/*.ts", "src/types/*.ts", "src/utils/*.ts"), True),
    Sample("script", "sax@1.4.1", ("lib/*.js",), True),
    Sample("script", "q@1.5.1", ("q.js",), True),
    Sample("css", "bootstrap@3.4.1", ("dist/css/bootstrap.css",)),
    Sample("css", "materialize-css@1.0.0", ("dist/css/materialize.css",), True),
    Sample("python", "bottle==0.13.2", ("bottle.py",)),
    Sample("python", "requests==2.32.5", ("src/requests/*.py",)),
    Sample("python", "httplib2==0.22.0", ("python3/httplib2/*.py",), True),
    Sample("python", "feedparser==6.0.11", ("feedparser/**/*.py",), True),
    Sample("c", "hiredis@0.5.0", ("deps/hiredis/*.[ch]",)),
    Sample("c", "bcrypt@5.1.1", ("src/b[cl][ro]*[th].cc", "src/*.h")),
    Sample("c", "lzo@0.4.11", ("lib/minilzo*/*.[ch]",), True),
    Sample("c", "robotskirt@2.7.1", ("src/*.[ch]",), True),
)

_ESLINT = """
const require = (await import("node:module")).createRequire(%s);
const typescript = require("typescript-eslint");
const rules = { eqeqeq: 2, "no-eval": 2, "no-var": 2, "prefer-const": 2, "prefer-template": 2 };
const base = require("@eslint/js").configs.recommended;
export default [base, ...typescript.configs.recommended, { rules }];
"""
_TSC = (
    "tsc --noEmit --allowJs --checkJs --noUnusedLocals --noUnusedParameters --noFallthroughCasesInSwitch "
    "--allowUnreachableCode false --target es2022 --moduleResolution node --skipLibCheck"
)
_GCC = "gcc -c -o /dev/null -Wall -Wextra -Wshadow -Wformat-signedness -fanalyzer"
_CPPCHECK = "cppcheck --quiet --enable=warning,style,portability --max-configs=1"
_MYPY = "mypy --cache-dir=/dev/null --check-untyped-defs --no-site-packages"

# For each language, each tool's default command and the options that ask for its machine format.
COMMANDS = {
    "script": {
        "eslint": ("eslint", "--format json"),
        "oxlint": ("oxlint", "--format json"),
        "biome": ("biome lint --max-diagnostics=none", "--reporter=rdjson"),
        "tsc": (_TSC, ""),
    },
    "css": {
        "stylelint": ("stylelint", "--formatter json"),
        "biome": ("biome lint --max-diagnostics=none", "--reporter=rdjson"),
    },
    "python": {
        "mypy": (_MYPY, "--show-error-end"),
        "pyright": ("pyright", "--outputjson"),
    },
    "c": {
        "gcc": (_GCC, "-fdiagnostics-format=json"),
        "cppcheck": (_CPPCHECK, "--xml"),
    },
}


def prepared(sample: Sample) -> Path:
    """A git repository with the sample's files. The tools' reports lie beside it."""
    root = CACHE / "linters" / sample.package.replace("==", "@") / "code"
    if not root.exists():
        with tempfile.TemporaryDirectory() as folder:
            source = _download(sample.package, Path(folder))
            for path in (path for pattern in sample.files for path in source.glob(pattern)):
                (root / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, root / path.relative_to(source))
        git(root, "init", "--quiet", "--initial-branch=main")
        commit(root, f"Add {sample.package}")
    for tool, (command, machine) in COMMANDS[sample.language].items():
        for form, options in (("machine", machine), ("text", "")):
            if not (path := report(root, tool, form)).exists():
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(_lint(root, sample, tool, f"{command} {options}".split(), form))
    return root


def report(root: Path, tool: str, form: str) -> Path:
    return root.parent / form / tool


def _download(package: str, folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", package.partition("=")[0]]
    command = pip if "==" in package else ["npm", "pack"]
    subprocess.run([*command, package], cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.iterdir())) as archive:
        archive.extractall(folder / "source", filter="data")
    return next((folder / "source").iterdir())


def _lint(root: Path, sample: Sample, tool: str, command: list[str], form: str) -> bytes:
    program = Path(shutil.which(command[0]) or sys.exit(f"{command[0]} is not on the PATH."))
    paths = {path for pattern in sample.files for path in root.glob(pattern) if path.suffix != ".h"}
    files = sorted(str(path.relative_to(root)) for path in paths)
    if tool == "eslint":
        (root / "eslint.config.mjs").write_text(_ESLINT % json.dumps(str(program.resolve())))
    if tool == "stylelint":
        preset = program.resolve().parents[2] / "stylelint-config-recommended" / "index.js"
        (root / ".stylelintrc.json").write_text(json.dumps({"extends": str(preset)}))
    batches = [[file] for file in files] if tool == "gcc" else [files]
    runs = [subprocess.run([*command, *some], cwd=root, capture_output=True, check=False) for some in batches]
    return b"".join(run.stdout + run.stderr if form == "text" else run.stdout or run.stderr for run in runs)
