"""Write the files that a project starts with. A file that exists is never replaced."""

import json
import os
import re
from collections.abc import Iterator
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from reviewgate.model.results import SetupFile
from reviewgate.project.project import Project
from reviewgate.store.config import CONFIG_PATHS
from reviewgate.store.decisions import add_decisions, decisions_path
from reviewgate.store.files import write_atomically

Service = Literal["github", "gitlab"]

_SCHEMA = "config.schema.json"
_GITLAB_MAIN = ".gitlab-ci.yml"
_GITLAB_PART = ".gitlab/reviewgate.yml"
_OWN_REVIEWERS = "put your own reviewers in the place of ruff."
_URL = re.compile(r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<path>[\w./-]+?)(?:\.git)?/?")


def initialise(project: Project, *, ci: Service | None = None, schema: bool = False) -> Iterator[SetupFile]:
    root = project.root
    warnings = project.restore_settings()
    name = next((path for path in CONFIG_PATHS if os.path.lexists(root / path)), CONFIG_PATHS[0])
    modeline = f"# yaml-language-server: $schema={_SCHEMA}"
    config = _create(root, name, f"{modeline}\n" * schema + _starter("config.yaml"))
    yield replace(config, warnings=warnings)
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
        yield _github(root, content) if ci == "github" else _gitlab(root, content)


def _github(root: Path, content: str) -> SetupFile:
    names = [f".github/workflows/reviewgate.{suffix}" for suffix in ("yml", "yaml")]
    name = next((each for each in names if os.path.lexists(root / each)), names[0])
    return _create(root, name, content, _edit(name, content, _OWN_REVIEWERS))


def _gitlab(root: Path, content: str) -> SetupFile:
    main = root / _GITLAB_MAIN
    if not os.path.lexists(main) or (main.is_file() and b"reviewgate" in main.read_bytes()):
        return _create(root, _GITLAB_MAIN, content, _edit(_GITLAB_MAIN, content, _OWN_REVIEWERS))
    # Its `workflow` and its jobs would change the pipeline that is there, so only the include is written.
    advice = (
        f"list your reviewers' artifacts under `inputs`. Then, in {_GITLAB_MAIN}, add "
        f"`- local: {_GITLAB_PART}` under `include:`, and turn on merge request pipelines."
    )
    return _create(
        root, _GITLAB_PART, content.partition("\n\n")[0] + "\n", _edit(_GITLAB_PART, content, advice)
    )


def _edit(name: str, content: str, advice: str) -> str:
    return f"In {name}, {'replace OWNER and REF, and ' if 'OWNER/' in content else ''}{advice}"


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
