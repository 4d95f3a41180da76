"""Find the linters that a project has configured, and say how to run each without changing a file."""

import posixpath
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reviewgate.git.export import is_installed
from reviewgate.git.trees import DiskTree
from reviewgate.model.config import FILES, Reviewer
from reviewgate.project.project import Project
from reviewgate.project.run.reviewer import in_folder, own_files, search_path
from reviewgate.project.run.typescript import references, writes_beside_sources
from reviewgate.store.files import read_text


class Linter(NamedTuple):
    name: str
    command: str
    """`{config}` stands for the file that configures it."""
    files: str
    """Its globs, with spaces between them."""
    configs: Mapping[str, str]
    """The globs of the files that configure it, each with a pattern that the content has to match."""
    package: str
    """The installer and the package, such as `pip ruff`."""
    nested: bool = False
    """It finds the configs of subfolders itself."""
    defaults: bool = False
    """It needs no config, so a project chooses it by listing it as a dependency."""
    program: str = ""
    shebang: bytes = b""
    """A pattern for the first line of those of its files that have no suffix."""
    more_settings: str = ""
    """The globs of other files that change what it reports."""


def _named(globs: str) -> dict[str, str]:
    return dict.fromkeys(globs.split(), "")


def _section(name: str, holding: str = "") -> dict[str, str]:
    pattern = rf"(?m)^\[(?:tool\.)?{name}[\].](?:.*\n(?!\[))*?{holding}"
    return dict.fromkeys(("pyproject.toml", "setup.cfg", "tox.ini", f"{name}.ini", f".{name}.ini"), pattern)


_PYTHON = "*.py *.pyi"
_PYTHON_PROJECT = f"{_PYTHON} pyproject.toml"
_SCRIPT = "*.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.cts"
_WORKFLOWS = ".github/workflows/*.yml .github/workflows/*.yaml !.github/workflows/*/*"
_TYPED = f"{_SCRIPT} *.json pnpm-lock.yaml yarn.lock bun.lock"
_RUST = "*.rs Cargo.toml Cargo.lock clippy.toml .clippy.toml rust-toolchain* **/.cargo/config.toml"
_CLIPPY = "--workspace --all-targets --keep-going --message-format json"
_ALL_FEATURES = r"cargo (?:clippy|check|build|test|nextest)\b.*--all-features"
_TASKS = re.compile(r"(?i)\.github/workflows/.*|\.gitlab-ci\.yml|(?:.*/)?(?:makefile|justfile)")
_NO_FILES = r'(?s)\A(?!.*"include"\s*:\s*\[\s*").*"files"\s*:\s*\[\s*\]'

LINTERS = (
    Linter(
        "ruff",
        "ruff check --no-fix --no-fix-only --no-cache --force-exclude --output-format sarif {files}",
        _PYTHON,
        _named("ruff.toml .ruff.toml") | _section("ruff"),
        "pip ruff",
        nested=True,
        defaults=True,
    ),
    Linter(
        "flake8",
        "flake8 {files}",
        "*.py",
        _named(".flake8") | _section("flake8"),
        "pip flake8",
        defaults=True,
    ),
    Linter(
        "pylint",
        "pylint --output-format json {files}",
        "*.py",
        _named("pylintrc .pylintrc") | _section("pylint"),
        "pip pylint",
        defaults=True,
    ),
    Linter(
        "mypy",
        "mypy --no-pretty",
        _PYTHON_PROJECT,
        _section("mypy", r"(?:files|packages|modules) *="),
        "pip mypy",
    ),
    Linter("mypy", "mypy --no-pretty {files}", "*.py", _section("mypy"), "pip mypy", defaults=True),
    Linter(
        "pyright",
        "pyright --outputjson",
        _PYTHON_PROJECT,
        _named("pyrightconfig.json") | _section("pyright"),
        "pip pyright",
        defaults=True,
    ),
    Linter(
        "bandit",
        "bandit -q -f json -c {config} {files}",
        "*.py",
        _named("bandit.y*ml .bandit.y*ml") | {"pyproject.toml": r"(?m)^\[tool\.bandit"},
        "pip bandit",
    ),
    Linter("bandit", "bandit -q -f json --ini {config} {files}", "*.py", _named(".bandit"), "pip bandit"),
    Linter("bandit", "bandit -q -f json {files}", "*.py", {}, "pip bandit", defaults=True),
    Linter(
        "semgrep",
        "semgrep scan --quiet --metrics off --disable-version-check --sarif --config {config} {files}",
        "*",
        _named(".semgrep.y*ml semgrep.y*ml"),
        "pip semgrep",
    ),
    # No flag undoes `write-changes`.
    Linter(
        "codespell",
        "codespell {files}",
        "*",
        dict.fromkeys(
            (".codespellrc", "pyproject.toml", "setup.cfg"),
            r"\A(?![\s\S]*write-changes)[\s\S]*\[(?:tool\.)?codespell\]",
        ),
        "pip codespell",
    ),
    Linter(
        "eslint",
        "eslint --no-warn-ignored --format json {files}",
        f"{_SCRIPT} *.vue *.svelte",
        _named("eslint.config.*"),
        "npm eslint",
    ),
    Linter(
        "eslint",
        "eslint --format json {files}",
        _SCRIPT,
        _named(".eslintrc .eslintrc.*") | {"package.json": '"eslintConfig"'},
        "npm eslint",
        nested=True,
    ),
    Linter(
        "tsc",
        "tsc -p {config} --noEmit --pretty false --incremental --tsBuildInfoFile /dev/null",
        _TYPED,
        _named("tsconfig.json"),
        "npm typescript",
        more_settings="tsconfig.*.json",
    ),
    Linter(
        "svelte-check",
        "svelte-check --output machine",
        f"{_TYPED} *.svelte",
        {"package.json": r'"svelte-check"\s*:'},
        "npm svelte-check",
        more_settings="svelte.config.*",
    ),
    Linter(
        "oxlint",
        "oxlint --format json",
        f"{_SCRIPT} *.vue *.svelte .oxlintrc.json*",
        _named(".oxlintrc.json* oxlint.config.*"),
        "npm oxlint",
        nested=True,
        defaults=True,
    ),
    Linter(
        "biome",
        "biome lint --reporter github --max-diagnostics none",
        f"{_SCRIPT} *.vue *.svelte *.css *.json *.jsonc",
        _named("biome.json biome.jsonc"),
        "npm @biomejs/biome",
        nested=True,
    ),
    Linter(
        "stylelint",
        "stylelint --allow-empty-input --formatter json {files}",
        "*.css *.scss",
        _named(".stylelintrc .stylelintrc.* stylelint.config.*") | {"package.json": r'"stylelint"\s*:\s*\{'},
        "npm stylelint",
        nested=True,
    ),
    Linter(
        "markdownlint",
        "markdownlint {files}",
        "*.md",
        _named(".markdownlint.* .markdownlintrc"),
        "npm markdownlint-cli",
        defaults=True,
    ),
    Linter(
        "shellcheck",
        "shellcheck --format json1 {files}",
        "*.sh *.bash",
        _named(".shellcheckrc shellcheckrc"),
        "apt shellcheck",
        nested=True,
        defaults=True,
        shebang=rb"#!.*\b(?:ba|da|k)?sh\b",
    ),
    Linter(
        "hadolint",
        "hadolint --format json {files}",
        "Dockerfile Dockerfile[._-]* *.[Dd]ockerfile Containerfile Containerfile.* !*.dockerignore"
        " !*.template !*.t*pl !*.j2 !*.in !*.md",
        _named(".hadolint.y*ml"),
        "",
        defaults=True,
    ),
    Linter(
        "yamllint",
        "yamllint --format parsable {files}",
        "*.yml *.yaml",
        _named(".yamllint .yamllint.y*ml"),
        "pip yamllint",
        defaults=True,
    ),
    Linter(
        "actionlint",
        "actionlint -oneline {files}",
        _WORKFLOWS,
        _named(".github/actionlint.y*ml"),
        "go github.com/rhysd/actionlint/cmd/actionlint@latest",
        defaults=True,
    ),
    Linter(
        "zizmor",
        "zizmor --quiet --offline --strict-collection --format sarif {files}",
        _WORKFLOWS,
        _named("zizmor.y*ml .github/zizmor.y*ml"),
        "pip zizmor",
        defaults=True,
    ),
    Linter(
        "cppcheck",
        "cppcheck --quiet --inline-suppr --enable=warning --xml {files}",
        "*.c *.cc *.cpp *.cxx",
        _named(".cppcheck* *.cppcheck"),
        "apt cppcheck",
        defaults=True,
    ),
    Linter(
        "clippy",
        f"cargo clippy --quiet --locked {_CLIPPY}",
        _RUST,
        _named("Cargo.lock"),
        "rustup clippy",
        program="cargo-clippy",
        more_settings="clippy.toml .clippy.toml Cargo.toml",
    ),
    # Many libraries commit no lock file, and `--locked` fails without one.
    Linter(
        "clippy",
        f"cargo clippy --quiet {_CLIPPY}",
        _RUST,
        _named("Cargo.toml"),
        "rustup clippy",
        nested=True,
        program="cargo-clippy",
        more_settings="clippy.toml .clippy.toml Cargo.toml",
    ),
    Linter("go-vet", "go vet -json ./...", "*.go go.mod", _named("go.mod"), "go"),
    Linter(
        "golangci-lint",
        "golangci-lint run --fix=false --max-issues-per-linter 0 --max-same-issues 0 --uniq-by-line=false"
        " --allow-parallel-runners",
        "*.go go.mod .golangci.*",
        _named(".golangci.*"),
        "go github.com/golangci/golangci-lint/v2/cmd/golangci-lint@latest",
    ),
    Linter(
        "rubocop",
        "rubocop --force-exclusion --format json {files}",
        "*.rb *.rake *.gemspec *.ru *.jbuilder *.thor Gemfile Rakefile",
        _named(".rubocop.yml"),
        "gem rubocop",
        shebang=rb"#!.*\bruby\b",
        more_settings=".rubocop_todo.yml",
        nested=True,
    ),
)
"""Where two rows have one name, the first that a folder configures is used."""

_MANIFESTS = ("pyproject.toml", "package.json", "*requirements*.txt", ".pre-commit-config.yaml")
_MYPY_READS_LATER = {".mypy.ini": 1, "pyproject.toml": 2, "setup.cfg": 3, "tox.ini": 4}
"""mypy reads only the first config that it finds, starting with mypy.ini."""
_NOT_OURS = re.compile(r"(?:^|/)_*(?:vendor|third.party|fixtures?|testdata|examples?|templates?)_*/")


class Found(NamedTuple):
    linter: Linter
    reviewer: Reviewer
    config: str
    """The file that shows that the project uses it."""
    program: str | None
    """Where it is installed."""


def find_linters(project: Project) -> list[Found]:
    """List each linter once for every folder that configures it and has files for it."""
    root = project.root
    paths = sorted(
        p for p in DiskTree(root, project.repo).paths() if not (is_installed(p) or _NOT_OURS.search(p))
    )
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(re.sub(r"^(?!\.github/[^/]*$).*/", "", path), []).append(path)

    @cache
    def named(glob: str) -> list[str]:
        return [path for name in by_name if fnmatchcase(name, glob) for path in by_name[name]]

    def homes(linter: Linter, configs: Mapping[str, str]) -> Iterator[tuple[str, tuple[Linter, str]]]:
        for glob, pattern in configs.items():
            for path in named(glob):
                # A workflow may have the name of the tool that it runs.
                if ".github/workflows/" not in path and re.search(pattern, read_text(root / path)):
                    yield re.sub(r"(?:\.github/)?[^/]*$", "", path), (linter, path)

    found: list[Found] = []
    for name in dict.fromkeys(each.name for each in LINTERS):
        rows = [each for each in LINTERS if each.name == name]
        listed = dict.fromkeys(
            _MANIFESTS, rf"""(?m)(?:^|["']|id: ){name}(?:-cli|-py)?(?:\s*$|["'\[]| *[<>=~]=?)"""
        )
        chosen = [home for each in rows for home in homes(each, each.configs)]
        chosen = chosen or [home for each in rows if each.defaults for home in homes(each, listed)]
        if name == "mypy":
            chosen.sort(key=lambda home: _MYPY_READS_LATER.get(posixpath.basename(home[1][1]), 0))
        folders = dict(reversed(chosen))
        for folder, (linter, config) in sorted(folders.items()):
            is_inner = linter.nested and any(folder != up and folder.startswith(up) for up in folders)
            if not is_inner or (name == "clippy" and "[workspace]" in read_text(root / config)):
                inner = [each for each in folders if each != folder and each.startswith(folder)]
                found += _reviewers(project, linter, config, folder, [] if linter.nested else inner)
    found = [_for_crates(each, root, paths) if each.linter.name == "clippy" else each for each in found]
    found = _with_one_build(
        [_for_vue(e, project, paths) if e.linter.name == "tsc" else e for e in found], root
    )
    found = [_with_scripts(each, root, paths) if each.linter.shebang else each for each in found]
    found = [each for each in found if own_files(each.reviewer, paths)]
    components = named("*.svelte")
    found = [e for e in found if e.linter.name != "svelte-check" or in_folder(e.reviewer, components)]
    counts = Counter(each.linter.name for each in found)
    return [each if counts[each.linter.name] == 1 else _with_own_name(each) for each in found]


def usable_linters(project: Project) -> list[Found]:
    """List the installed linters that need no config, and for which the project has files."""
    paths = [path for path in DiskTree(project.root, project.repo).paths() if not is_installed(path)]
    found = (each for row in LINTERS if row.defaults for each in _reviewers(project, row, "", "", []))
    return [each for each in found if each.program and own_files(each.reviewer, paths)]


def _reviewers(
    project: Project, linter: Linter, config: str, folder: str, inner: Sequence[str]
) -> Iterator[Found]:
    program = shutil.which(
        linter.program or linter.command.split()[0], path=search_path(project.root, folder, project.repo)
    )
    configs = [config]
    # Such a config only refers to others, and checks nothing.
    if linter.name == "tsc" and re.search(_NO_FILES, read_text(project.root / config)):
        configs = [each for each in references(project.root, config) if not each.endswith("/tsconfig.json")]
    globs = (*linter.files.split(), *(f"!{each}" for each in sorted(inner) if FILES in linter.command))
    for each in configs:
        command = linter.command.replace(
            "{config}", shlex.quote(posixpath.relpath(each or ".", folder or "."))
        )
        reviewer = Reviewer(name=linter.name, command=command, files=globs, folder=folder.rstrip("/") or ".")
        yield Found(linter, reviewer, each, program)


def _for_crates(found: Found, root: Path, paths: Sequence[str]) -> Found:
    """Features may exclude each other, so all are turned on only where the project's own tasks do that."""
    command = found.reviewer.command
    if any(re.search(_ALL_FEATURES, read_text(root / path)) for path in filter(_TASKS.fullmatch, paths)):
        command = command.replace("--all-targets", "--all-targets --all-features")
    benches = (path for path in in_folder(found.reviewer, paths) if re.search(r"\bbenches/.*\.rs$", path))
    if any("#![feature(" in read_text(root / path) for path in benches):  # Only nightly Rust builds those.
        command = command.replace("--all-targets", "--bins --tests --examples")
    return found._replace(reviewer=replace(found.reviewer, command=command))


def _for_vue(found: Found, project: Project, paths: Sequence[str]) -> Found:
    """tsc cannot read Vue's components, and takes each import of one for an error."""
    reviewer = found.reviewer
    program = shutil.which("vue-tsc", path=search_path(project.root, reviewer.prefix, project.repo))
    if not (program and any(path.endswith(".vue") for path in in_folder(reviewer, paths))):
        return found
    reviewer = replace(reviewer, command=f"vue-{reviewer.command}", files=(*reviewer.files, "*.vue"))
    return found._replace(reviewer=reviewer, program=program)


def _with_one_build(found: list[Found], root: Path) -> list[Found]:
    """A project sees those that it refers to only as they were last built, so one run builds them all."""
    projects = {each.config: each for each in found if each.linter.name == "tsc"}
    linked = {
        name
        for config in projects
        for other in references(root, config)
        if other in projects and posixpath.dirname(other) != posixpath.dirname(config)
        for name in (config, other)
    }
    if not linked or any(writes_beside_sources(root, each) for each in linked):
        return found
    first = max((projects[each] for each in sorted(linked)), key=lambda each: len(each.reviewer.files))
    # The program may be installed for one package alone.
    folder = posixpath.commonpath([posixpath.dirname(each) for each in linked]) or "."
    home = Path(first.program or root).parent
    if home.name == ".bin" and not (root / folder).is_relative_to(home.parent.parent):
        folder = first.reviewer.folder
    configs = shlex.join(posixpath.relpath(each, folder) for each in sorted(linked))
    command = f"{first.reviewer.command.split()[0]} --build --pretty false {configs}"
    build = first._replace(reviewer=replace(first.reviewer, command=command, folder=folder))
    return [build if e is first else e for e in found if e is first or e.config not in linked]


def _with_scripts(found: Found, root: Path, paths: Sequence[str]) -> Found:
    """Add the files that only their first line shows to be the linter's."""
    scripts = []
    for path in in_folder(found.reviewer, paths):
        if re.fullmatch(r"(?:[\w./-]+/)?[\w-]+", path) and (root / path).is_file():
            with (root / path).open("rb") as file:
                if re.match(found.linter.shebang, file.readline(200)):
                    scripts.append(path)
    # A bare name would match in every folder, and so would a script of another language with that name.
    names = Counter(posixpath.basename(path) for path in paths)
    globs = (path for path in scripts if "/" in path or names[path] == 1)
    return found._replace(reviewer=replace(found.reviewer, files=(*found.reviewer.files, *globs)))


def _with_own_name(found: Found) -> Found:
    variant = re.findall(r"tsconfig\.(.+)\.json$", found.config)
    words = re.findall(r"\w+", " ".join([found.linter.name, found.reviewer.prefix, *variant]))
    return found._replace(reviewer=replace(found.reviewer, name="-".join(words)))
