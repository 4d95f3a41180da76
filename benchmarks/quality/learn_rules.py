"""Write the rule tables that come from what tools publish. No linter's findings are read.

    python -m benchmarks.quality.learn_rules BIOME_CHECKOUT TY_CHECKOUT NODE_MODULES

NODE_MODULES holds typescript-eslint, and cppcheck is taken from the PATH.
"""

import argparse
import json
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from defusedxml.ElementTree import fromstring

from reviewgate.matching.rules import rule

Pairs = Iterable[tuple[str, str]]
"""A rule of the table's own tool, and a check of another tool that reports the same."""

TABLES = Path(rule.__file__).parent / "data"


def biome(checkout: Path) -> Pairs:
    """Each rule's `sources`. A rule that is only inspired by another still reports its problem."""
    source = (checkout / "crates/biome_analyze/src/rule.rs").read_text(encoding="utf-8")
    namespaces = source.partition("fn namespace")[2].partition("pub fn")[0]
    prefixes = {
        plugin: f"eslint:{name}/" for plugin, name in re.findall(r'(Eslint\w+)\(_\) => "(.+)"', namespaces)
    }
    prefixes |= {"Eslint": "eslint:", "Stylelint": "stylelint:"}
    for path in checkout.glob("crates/biome_*_analyze/src/lint/*/*.rs"):
        text = path.read_text(encoding="utf-8")
        if name := re.search(r'(?m)^ +name: "(\w+)",', text):
            for plugin, theirs in re.findall(r'RuleSource::(\w+)\(\s*"([^"]+)"', text):
                if plugin in prefixes:
                    family, _, rule_id = (prefixes[plugin] + theirs).partition(":")
                    yield name[1], rule.check_of(family, rule_id)


def tsc(plugin: Path) -> Pairs:
    """The compiler errors for which typescript-eslint turns an ESLint rule off."""
    text = (plugin / "dist/configs/eslint-recommended-raw.js").read_text(encoding="utf-8")
    for name, comment in re.findall(r"'([\w-]+)': 'off', // (.+)", text):
        yield from ((f"TS{code}", f"eslint:{name}") for code in re.findall(r"ts\((\d+)\)", comment))


def _ty_rows(checkout: Path) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """The rules of ruff, mypy and pyright in each row of ty's migration table."""
    for line in (checkout / "docs/coming-from-mypy-or-pyright.md").read_text(encoding="utf-8").splitlines():
        if len(cells := line.split("|")) == 5:
            ruff = [] if "partial" in cells[1] else re.findall(r"`([A-Z]+\d+)`", cells[1])
            mypy, pyright = (re.findall(r"\[`(\w[\w-]+)`\]", cell) for cell in cells[2:4])
            yield [rule.check_of("ruff", code) for code in ruff], mypy, pyright


def pyright(checkout: Path) -> Pairs:
    for ruff, codes, names in _ty_rows(checkout):
        yield from ((name, check) for name in names for check in (*ruff, *(f"mypy:{one}" for one in codes)))


def cppcheck() -> Pairs:
    """The weakness of each error, unless it is too broad to tell a problem by."""
    for error in fromstring(_output("cppcheck", "--errorlist")).iter("error"):
        yield from ((error.attrib["id"], key) for key in rule.cwe_keys((int(error.get("cwe", 0)),)))


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def _version(package: Path) -> str:
    return str(json.loads((package / "package.json").read_bytes())["version"])


def write(family: str, origin: str, pairs: Pairs) -> None:
    rows = defaultdict(set)
    for ours, theirs in pairs:
        rows[ours].add(theirs)
    if not rows:
        raise SystemExit(f"Found no rule of {family}. The layout of its source may have changed.")
    header = f"Written by benchmarks/quality/learn_rules.py from {origin}. Do not edit."
    lines = [*(f"# {line}" for line in textwrap.wrap(header, 108)), "[reports]"]
    lines += (" ".join((ours, *sorted(theirs))) for ours, theirs in sorted(rows.items()))
    (TABLES / f"{family}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"{family}: {len(rows)} rules")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("biome", "ty", "node_modules"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    plugin = given.node_modules / "@typescript-eslint/eslint-plugin"
    release = _version(given.biome / "packages/@biomejs/biome")
    commit = _output("git", "-C", str(given.ty), "rev-parse", "--short", "HEAD")
    write("biome", f"the `sources` of the rules of Biome {release} (MIT)", biome(given.biome))
    write("tsc", f"`eslint-recommended` of typescript-eslint {_version(plugin)} (MIT)", tsc(plugin))
    write("pyright", f"the migration guide of astral-sh/ty at {commit} (MIT)", pyright(given.ty))
    write("cppcheck", f"the CWE ids in `--errorlist` of {_output('cppcheck', '--version')}", cppcheck())


if __name__ == "__main__":
    main()
