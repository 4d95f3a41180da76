"""Write the files that a project starts with. A file that exists is never replaced."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from reviewgate.decoding.text import decode
from reviewgate.git.repository import Repository
from reviewgate.model.config import Reviewer
from reviewgate.model.results import SetupFile
from reviewgate.project.project import Project
from reviewgate.store.config import CONFIG_PATHS
from reviewgate.store.decisions import add_decisions, decisions_path
from reviewgate.store.files import write_atomically
from reviewgate.workflows.linter_installs import install_commands
from reviewgate.workflows.linters import Found, find_linters, usable_linters

Service = Literal["github", "gitlab"]

_SCHEMA = "config.schema.json"
_GITLAB_MAIN = ".gitlab-ci.yml"
_GITLAB_PART = ".gitlab/reviewgate.yml"
_RUNTIMES = {"npm": "npm", "go": "golang", "gem": "ruby-full", "rustup": "rustup"}
_SKILL_HEAD = """\
---
name: reviewgate
description: Review a change and pass the reviewgate gate. Use before a push, and when reviewgate blocks one.
---

"""
_URL = re.compile(r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<path>[\w./-]+?)(?:\.git)?/?")


class Survey(NamedTuple):
    """What `init` found in the project."""

    linters: list[Found]
    base: str | None
    config: str
    """The config's path, whether it exists or not."""
    runs: bool
    """Whether the config has reviewers, or will have once it is written."""
    usable: list[Found]
    """If it configures no linter, those that are installed and would suit it."""

    @property
    def installed(self) -> list[Found]:
        return [each for each in self.linters if each.program]


def survey(project: Project) -> Survey:
    linters, existing = find_linters(project), next(filter(project.has_file, CONFIG_PATHS), None)
    runs = bool(project.config.reviewers) if existing else any(each.program for each in linters)
    base = _default_branch(project.repo) if project.repo else None
    usable = [] if linters or runs else usable_linters(project)
    return Survey(linters, base, existing or CONFIG_PATHS[0], runs, usable)


def _default_branch(repo: Repository) -> str | None:
    remotes = sorted(repo.run("remote").split(), key=lambda name: name != "origin")[:1]
    heads = [
        repo.run("symbolic-ref", "-q", "--short", f"refs/remotes/{r}/HEAD", check=False) for r in remotes
    ]
    usual = ["main", "master", "trunk", repo.branch() or ""]
    names = [*heads, *(f"{remote}/{name}" for remote in remotes for name in usual), *usual]
    return next(filter(repo.resolve, names), None)


def describe(project: Project, found: Survey) -> Iterator[str]:
    for each in found.linters:
        start = f"Found {each.reviewer.name} in {each.config}"
        if not each.program:
            yield f"{start}, but it is not installed, so it is left out."
        elif Path(each.program).is_relative_to(project.root):
            yield f"{start}, installed in {project.relative(Path(each.program).parent)}."
        else:
            yield f"{start}, installed on PATH."
    if not found.linters:
        yield "Found no linter that this project configures."
    if found.base:
        yield f"The default branch is {found.base}."


def initialise(
    project: Project, found: Survey, *, ci: Service | None = None, schema: bool = False, skill: bool = False
) -> Iterator[SetupFile]:
    root, name = project.root, found.config
    warnings = project.restore_settings()
    modeline = f"# yaml-language-server: $schema={_SCHEMA}"
    config = _create(root, name, f"{modeline}\n" * schema + _config(found))
    yield replace(config, advice=_config_advice(found, written=config.written), warnings=warnings)
    if schema:
        content = files("reviewgate").joinpath("schemas", _SCHEMA).read_text("utf-8")
        advice = None if config.written else f"For your editor, start {name} with: {modeline}"
        yield _create(root, f".reviewgate/{_SCHEMA}", content, advice)

    # With the file on the main branch, two branches that each add a first decision do not both create it.
    decisions = decisions_path(root)
    if missing := not os.path.lexists(decisions):
        add_decisions(root)
    yield SetupFile(decisions, missing)

    if ci:
        content = _ci_file(project, ci)
        yield _github(root, content, found) if ci == "github" else _gitlab(root, content, found)
    if skill:
        yield from _skill(project, found)


def last_steps(found: Survey, *, hook: bool, ci: bool, skill: bool) -> Iterator[str]:
    """Yield what the user has to do after following the advice on each file."""
    if found.runs:
        yield f"{'Push, or try it now' if hook else 'Try it'}: reviewgate check --run"
    else:
        yield "Judge any tool's output: TOOL | reviewgate check -"
        if hook:
            yield "Save a review for the hook to judge: reviewgate capture FILE --source NAME"
    yield f"Commit .reviewgate/{' and the other files' if ci or skill else ''}."
    if ci:
        yield "Get .reviewgate/ into the default branch first. The CI job reads its config from there."


def _config(found: Survey) -> str:
    """Put what was found in the place of the starter's examples."""
    text = _starter("config.yaml")
    if found.base:
        text = text.replace("# base: origin/main", f"base: {_scalar(found.base)}")
    if not found.linters:
        return text
    lines = ["reviewers:" if found.installed else "# reviewers:"]
    for each in found.linters:
        lines += (line if each.program else f"# {line}" for line in _entry(each.reviewer))
    return re.sub(r"# reviewers:(?:\n#  .*)*", lambda _: "\n".join(lines), text)


def _entry(reviewer: Reviewer) -> Iterator[str]:
    yield f"  - name: {_scalar(reviewer.name)}"
    yield f"    command: {_scalar(reviewer.command)}"
    yield f"    files: {json.dumps(reviewer.files, ensure_ascii=False)}"
    if reviewer.prefix:
        yield f"    folder: {_scalar(reviewer.folder)}"


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"(?!null$)[a-z][\w./={}-]*(?: [\w./={}-]+)*", text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def _config_advice(found: Survey, *, written: bool) -> str | None:
    missing = ", ".join(each.reviewer.name for each in found.linters if not each.program)
    then = "" if found.runs else " Then have the hook run them: reviewgate hook install --run"
    if written and missing:
        return (
            f"Install {missing}, and take the `# ` off their lines under `reviewers` in {found.config}.{then}"
        )
    if found.runs:
        return None
    if offered := found.installed or found.usable:
        lines = ["reviewers:", *(line for each in offered for line in _entry(each.reviewer))]
        which = "these reviewers" if found.installed else "any of these installed linters"
        return "\n       ".join([f"Add {which} to {found.config}.{then}", *lines])
    return f"Install a linter, such as ruff or eslint, and list it under `reviewers` in {found.config}.{then}"


def _github(root: Path, content: str, found: Survey) -> SetupFile:
    names = [f".github/workflows/reviewgate.{suffix}" for suffix in ("yml", "yaml")]
    name = next((each for each in names if os.path.lexists(root / each)), names[0])
    content = _with_installs(content, install_commands(root, found.installed))
    return _create(root, name, content, _edit(name, content, found))


def _gitlab(root: Path, content: str, found: Survey) -> SetupFile:
    # The job's image has only Python, and runs as root.
    installers = {each.linter.package.partition(" ")[0] for each in found.installed}
    packages = " ".join(package for installer, package in _RUNTIMES.items() if installer in installers)
    lines = [f"apt-get update && apt-get install --yes {packages}"] * bool(packages)
    lines += ["rustup default stable"] * ("rustup" in installers)
    lines += (line.replace("sudo ", "") for line in install_commands(root, found.installed))
    content = _with_installs(content, [f"{line} || exit 2" for line in lines])
    main = root / _GITLAB_MAIN
    if not os.path.lexists(main) or (main.is_file() and b"reviewgate" in main.read_bytes()):
        return _create(root, _GITLAB_MAIN, content, _edit(_GITLAB_MAIN, content, found))
    # Its `rules` and its `workflow` would change the pipeline that is there.
    advice = (
        f"{_edit(_GITLAB_PART, content, found)} In {_GITLAB_MAIN}, add "
        f"`- local: {_GITLAB_PART}` under `include:`, and turn on merge request pipelines."
    )
    return _create(root, _GITLAB_PART, content.partition("  # On the default")[0], advice)


def _with_installs(content: str, lines: Sequence[str]) -> str:
    return re.sub(r"( *)@INSTALL@\n", lambda m: "".join(f"{m[1]}{x}\n" for x in lines or ["true"]), content)


def _edit(name: str, content: str, found: Survey) -> str:
    unknown = ", ".join(each.reviewer.name for each in found.installed if not each.linter.package)
    tools = (
        f"install {unknown or 'your reviewers'}"
        if unknown or not found.installed
        else "check how the tools are installed"
    )
    return f"In {name}, {'replace OWNER and REF, and ' if 'OWNER/' in content else ''}{tools}."


def _skill(project: Project, found: Survey) -> Iterator[SetupFile]:
    root, repo, name = project.root, project.repo, ".claude/skills/reviewgate/SKILL.md"
    ignored = repo and repo.run("check-ignore", "--", name, check=False)
    advice = f"Git ignores the skill. To share it, run: git add --force {name}" if ignored else None
    section = _starter("agents.md").replace("@CHECK@", "reviewgate check" + " --run" * found.runs)
    yield _create(root, name, _SKILL_HEAD + section.removeprefix("#"), advice)
    path = root / "AGENTS.md"
    if not path.is_file():
        yield _create(root, path.name, section)
        return
    old = path.read_bytes()
    text = decode(old).text
    if section.partition("\n")[0] in text:
        yield SetupFile(path, written=False)
    elif b"\0" in old:
        yield SetupFile(path, False, "AGENTS.md is not UTF-8, so copy the skill's text into it yourself.")
    else:
        gap = "\n" * (bool(text) + (bool(text) and not text.endswith("\n")))
        with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in old else "\n") as file:
            file.write(gap + section)
        yield SetupFile(path)


def _ci_file(project: Project, service: Service) -> str:
    """Return the starter file. It pins reviewgate's commit, if that was installed from the project's host."""
    content = _starter(f"{service}.yml")
    record = next(
        (each.read_text("direct_url.json") for each in distributions(name="reviewgate-sarif")), None
    )
    origin = json.loads(record or "{}")
    source = _URL.fullmatch(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    remote = (
        _URL.fullmatch(project.repo.run("remote", "get-url", "origin", check=False)) if project.repo else None
    )
    if not (source and commit and remote and source["host"] == remote["host"]):
        return content
    content = re.sub(r"(?m)^ *# Replace OWNER.*\n", "", content)
    return re.sub(
        r"OWNER/reviewgate|\bREF\b", lambda word: commit if word[0] == "REF" else source["path"], content
    )


def _starter(name: str) -> str:
    return files("reviewgate.workflows").joinpath("starters", name).read_text("utf-8")


def _create(root: Path, name: str, content: str, advice: str | None = None) -> SetupFile:
    if os.path.lexists(root / name):
        return SetupFile(root / name, written=False)
    write_atomically(root / name, [content.encode()])
    return SetupFile(root / name, True, advice)
