import pytest

from tests.support.rendering import APP
from tests.support.repo import Repo


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A repository that the tests only read."""
    repo = Repo.create(tmp_path_factory.mktemp("writers"))
    names = ("app.py", "src/app.py", "src/my file.py", "src/café.py", "src/other.py")
    repo.commit(dict.fromkeys(names, APP) | {"README.md": "Hello\n", "conf.py": 'key = "hunter2-Zq81x7"\n'})
    return repo.root
