"""Which files a change to a Python module can break."""

from types import SimpleNamespace

import pytest

from reviewgate.git.diff import Change
from reviewgate.project.run.python_modules import users_of_lost_names

LIB = "LIMIT = 1\n\ndef load(path):\n    local = 1\n\nclass Store:\n    def __init__(self, size): ...\n"
FILES = {
    "pkg/lib.py": LIB,
    "pkg/__init__.py": "from .lib import load\n",
    "pkg/near.py": "from . import lib\nlib.LIMIT\n",
    "app.py": "from pkg import (\n    load,\n)\n",
    "shop.py": "import pkg.lib\npkg.lib.Store(1)\nlocal = 2\n",
    "stranger.py": "import json\njson.load\n",
}


def tree(files):
    return SimpleNamespace(paths=files.keys, read=lambda path: files[path].encode())


@pytest.mark.parametrize(
    ("path", "content", "users"),
    [
        ("pkg/lib.py", LIB.replace("local", "other") + "NEW = 1\n", ""),
        ("pkg/lib.py", LIB.replace("load", "read"), "app.py pkg/__init__.py"),
        ("pkg/lib.py", LIB.replace("path", "path, mode"), "app.py pkg/__init__.py"),
        ("pkg/lib.py", LIB.replace("size", "size, name"), "shop.py"),
        ("pkg/lib.py", LIB.replace("LIMIT", "MOST"), "pkg/near.py"),
        ("pkg/__init__.py", "", "app.py"),
        ("pkg/lib.py", None, "pkg/__init__.py pkg/near.py shop.py"),
    ],
)
def test_the_users_of_what_a_change_takes_away_are_found(path, content, users):
    after = {name: text for name, text in (FILES | {path: content}).items() if text is not None}
    change = Change(path, None if content is None else path)
    assert users_of_lost_names([change], tree(FILES), tree(after)) == set(users.split())
