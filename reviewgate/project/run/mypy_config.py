"""Apply mypy's `exclude`, which mypy itself ignores for the files that it is given."""

import posixpath
import re

from reviewgate.model.config import FILES, Reviewer
from reviewgate.model.snapshot import Tree

_CONFIGS = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
"""mypy reads the first of these that has its section."""


def less_mypy_excludes(reviewer: Reviewer, files: list[str], tree: Tree) -> list[str]:
    """Leave out what mypy would, if it alone gets the files. An unreadable config excludes nothing."""
    own = re.search(rf"\bmypy\b[^;&|]*{re.escape(FILES)}[^;&|]*", reviewer.command)
    if not (own and files and reviewer.command.count(FILES) == 1):
        return files
    import configparser
    import tomllib

    def section(name: str) -> object:
        text = (tree.read(posixpath.normpath(reviewer.prefix + name)) or b"").decode()
        if name.endswith(".toml"):
            return tomllib.loads(text).get("tool", {}).get("mypy")
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        return dict(parser["mypy"]) if "mypy" in parser else None

    try:
        names = re.findall(r"""--config(?:-file)?[ =]["']?([^\s"']+)""", own[0]) or _CONFIGS
        stated = next((each for each in map(section, names) if isinstance(each, dict)), {}).get("exclude", [])
        texts = (each.strip() for each in ([stated] if isinstance(stated, str) else stated))
        patterns = [re.compile(each) for each in texts if each]
    except (ValueError, TypeError, AttributeError, configparser.Error, re.error):
        return files

    def is_excluded(name: str) -> bool:
        folders = (name[: found.end()] for found in re.finditer("/", name))
        return any(each.search(path) for path in (name, *folders) for each in patterns)

    return [file for file in files if not is_excluded(file.removeprefix(reviewer.prefix))]
