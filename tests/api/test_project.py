"""A project does not change, so its answers do not depend on what it was asked before."""

import json

import pytest
from msgspec.structs import replace

import reviewgate
from tests.support.reviews import drop, finding, save


def test_judging_twice_gives_the_same_report(app):
    app.write(".reviewgate/config.yaml", "baseline: absent.json\n")
    app.git("add", "-A")
    app.git("commit", "-qm", "Name a baseline")
    registry = app.write("registry.json", json.dumps({"perspectives": [], "quality_gates": {}}))
    inputs = save(app, drop("x", finding("a", 3, severity="critical")))
    with reviewgate.Project(app.root, reviewgate.Options(config_from="HEAD")) as project:
        plain, wider = reviewgate.load(project, inputs), reviewgate.load(project, [*inputs, registry])
        first, between, second = (reviewgate.judge(project, each) for each in (plain, wider, plain))
        assert project.warnings == []
    assert (len(first.warnings), len(between.warnings)) == (1, 2)
    assert second.warnings == first.warnings
    assert reviewgate.write(second, "json") == reviewgate.write(first, "json")


def test_deriving_leaves_the_original_as_it_was(app):
    with reviewgate.Project(app.root) as project:
        reviews = reviewgate.load(project, save(app, drop("x", finding("a", 3, severity="critical"))))
        with project.derive(
            config=replace(project.config, fail_on=("never",)), warnings=["Mind."]
        ) as lenient:
            derived = reviewgate.judge(lenient, reviews)
        original = reviewgate.judge(project, reviews)
        with pytest.raises(AttributeError):
            project.options = reviewgate.Options()
    assert (derived.exit_status, derived.findings[0].blocks, derived.warnings) == (0, False, ("Mind.",))
    assert (original.exit_status, original.findings[0].blocks, original.warnings) == (1, True, ())
