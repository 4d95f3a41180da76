import gc
import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repo import Repo
from tests.support.reviews import APP
from tests.support.shared import DATA

sys.dont_write_bytecode = False  # Else every run compiles the package and the tests again.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")

AMBIENT = ("GIT_", "GITHUB_", "GH_", "CI_", "GITLAB_", "PRE_COMMIT", "RESPOND_", "FORCE_COLOR", "NO_COLOR")


def pytest_configure():
    if "REVIEWGATE_DATA" in os.environ and not DATA.is_dir():
        raise pytest.UsageError(f"REVIEWGATE_DATA names {DATA}, which is not a folder. Correct or unset it.")


def pytest_collection_finish():
    gc.freeze()  # Else the collector walks through all of the tests again and again.
    gc.set_threshold(20_000)


def pytest_terminal_summary(terminalreporter):
    if not DATA.is_dir():
        terminalreporter.line(
            "The tests on other people's reports did not run. Set REVIEWGATE_DATA to run them."
        )


@pytest.fixture(scope="session")
def closed_port():
    """The address of a loopback port that is ours, and that accepts nothing."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory, closed_port):
    """Keep the caller's git settings, tokens and CI variables out of every test."""
    for name in [name for name in os.environ if name.startswith(AMBIENT) or name == "CI"]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Else every command compiles the package.
    monkeypatch.setenv("GITHUB_API_URL", closed_port)  # Whatever its remote, no test reaches a real GitHub.
    monkeypatch.setenv("GITHUB_GRAPHQL_URL", f"{closed_port}/graphql")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("REVIEWGATE_DEBUG", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def app(repo):
    """A repository with one commit, which holds `app.py`."""
    repo.commit({"app.py": APP})
    return repo
