import pytest

from tests.support.pulls import Pull, both_servers
from tests.support.scripted_agent import ScriptedAgent


@pytest.fixture
def agent(tmp_path):
    return ScriptedAgent(tmp_path / "agent")


@both_servers
def pull(request, repo):
    with Pull(repo, checked=request.param == "schema") as pull:
        yield pull
