"""`check --arbitrate`."""

import pytest

from tests.support.reviewing import configure
from tests.support.reviews import drop, finding, save


@pytest.fixture
def overlap(app):
    first = finding("a1", 10, "The lookup is slow", fix="Consult the ledger service")
    second = finding("b1", 10, "The name misleads", fix="Mention the currency")
    return save(app, drop("a", first), drop("b", second))


def test_the_agent_runs_only_when_asked(app, agent, overlap):
    configure(app, agent=agent.command)
    assert len(app.check(*overlap)["overlaps"]) == 1
    assert not agent.calls()


def test_a_ruling_of_conflict_blocks_and_is_labelled(app, agent, overlap):
    command = agent.script(overlap={"ruling": "conflict", "reason": "One forbids the other."})
    report = app.check(*overlap, "--arbitrate", "--agent", command)
    (conflict,) = report["conflicts"]
    assert (report["overlaps"], report["exit"]) == ([], 1)
    assert "model" in conflict["summary"]
    assert "Mention the currency" in agent.prompts("overlap")[0]


@pytest.mark.parametrize(("ruling", "status"), [("compatible", 0), ("unsure", 1)])
def test_only_a_sure_ruling_settles_an_overlap(app, agent, overlap, ruling, status):
    command = agent.script(overlap={"ruling": ruling, "reason": "So it seems."})
    assert app.check(*overlap, "--arbitrate", "--agent", command, "--fail-on", "overlaps")["exit"] == status


def test_a_failure_makes_the_run_incomplete(app, agent, overlap):
    report = app.check(*overlap, "--arbitrate", "--agent", agent.script(every={"say": "Both are nice."}))
    assert (len(report["overlaps"]), report["complete"], report["exit"]) == (1, False, 2)


def test_it_needs_an_agent(app, overlap):
    done = app.run("check", *overlap, "--arbitrate")
    assert done.returncode == 2
    assert "needs an agent" in done.stderr


def test_a_near_miss_is_merged_on_a_ruling(app, agent):
    first = finding("a1", 10, "The retry has no backoff")
    second = finding("b1", 10, "Retry attempts hammer the server")
    inputs = save(app, drop("a", first), drop("b", second))
    assert len(app.check(*inputs)["findings"]) == 2
    command = agent.script(duplicate={"ruling": "duplicate", "reason": "One missing check."})
    report = app.check(*inputs, "--arbitrate", "--agent", command)
    assert len(report["findings"]) == 1
    assert "model" in next(row["reason"] for row in report["ledger"] if row["disposition"] == "merged")
