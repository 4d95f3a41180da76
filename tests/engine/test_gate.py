import pytest

from tests.support.reviews import dispositions, drop, finding, judge, result, sarif

CONFIG = ".reviewgate/config.yaml"
INLINE = finding("a", 10, "The call is slow", fix="Inline this helper into its caller")
EXTRACT = finding("b", 10, "Two modules repeat this logic", fix="Extract this into a shared helper")


def several(count, severity, **more):
    return drop("bot", *(finding(f"f{n}", 1 + 7 * n, severity=severity, **more) for n in range(count)))


def scored(**scores):
    return [drop(slug, score=score) for slug, score in scores.items()]


@pytest.mark.parametrize(
    ("review", "verdict", "status"),
    [
        (several(0, "high"), "PASS", 0),
        (several(3, "high"), "PASS", 0),
        (several(4, "high"), "CONDITIONAL", 0),
        (several(8, "high"), "CONDITIONAL", 0),
        (several(9, "high"), "FAIL", 1),
        (several(15, "medium"), "PASS", 0),
        (several(1, "critical"), "FAIL", 1),
        (several(1, "critical", fix="A fix is no mitigation"), "FAIL", 1),
        (several(1, "critical", mitigation="Behind a flag"), "CONDITIONAL", 0),
        (several(2, "critical", mitigation="Behind a flag"), "CONDITIONAL", 0),
        (several(3, "critical", mitigation="Behind a flag"), "FAIL", 1),
    ],
)
def test_counts(app, review, verdict, status):
    report = judge(app, review)
    assert (report["verdict"], report["exit"]) == (verdict, status)


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ({"a": 3.5}, "PASS"),
        ({"a": 3.49}, "CONDITIONAL"),
        ({"a": 3.49, "b": 3.5}, "PASS"),  # 3.495 rounds up.
        ({"a": 2.5}, "CONDITIONAL"),
        ({"a": 2.49}, "FAIL"),
        ({"a": 5, "b": 3.0}, "PASS"),
        ({"a": 5, "b": 2.99}, "CONDITIONAL"),
        ({"a": 5, "b": 1}, "CONDITIONAL"),
    ],
)
def test_scores(app, scores, verdict):
    assert judge(app, *scored(**scores))["verdict"] == verdict


def test_weights_are_normalised_over_the_scores_present(app):
    app.write(CONFIG, {"weights": {"a": 0.3, "b": 0.1, "absent": 0.6}})
    assert judge(app, *scored(a=4, b=2))["aggregate_score"] == 3.5


@pytest.mark.parametrize(("low", "verdict"), [(2.0, "CONDITIONAL"), (1.99, "FAIL")])
def test_a_registry_gives_weights_and_a_floor(app, low, verdict):
    registry = {
        "perspectives": [{"name": "a", "weight": 3}, {"name": "b", "weight": 1}],
        "quality_gates": {"CONDITIONAL_PASS": {"min_perspective_floor": 2.0}, "FAIL": "the rest"},
    }
    app.write("registry.json", registry)
    report = judge(app, *scored(a=4, b=low), registry="registry.json")
    assert (report["verdict"], report["aggregate_score"]) == (verdict, 3.5)
    assert judge(app, *scored(a=4, b=low), registry)["verdict"] == verdict
    assert judge(app, registry)["exit"] == 2


@pytest.mark.parametrize(
    ("gate", "review", "verdict"),
    [
        ({"pass": {"max_high": 12}}, several(12, "high"), "PASS"),
        ({"pass": {"max_high": 12}}, several(13, "high"), "FAIL"),
        ({"conditional": {"max_high": 0}}, several(1, "high"), "FAIL"),
        ({"pass": {"max_medium": 1}}, several(1, "medium"), "PASS"),
        ({"pass": {"max_medium": 1}}, several(2, "medium"), "CONDITIONAL"),
        ({"conditional": {"categories": {"security": {"max_high": 0}}}}, several(1, "high"), "PASS"),
        (
            {"conditional": {"categories": {"security": {"max_high": 0}}}},
            several(1, "high", category="security"),
            "FAIL",
        ),
    ],
)
def test_configured_limits(app, gate, review, verdict):
    app.write(CONFIG, {"gate": gate})
    assert judge(app, review)["verdict"] == verdict


@pytest.mark.parametrize(
    ("fail_on", "status"),
    [(None, 1), (("fail",), 0), (("conditional",), 1), (("overlaps",), 0), (("never",), 0)],
)
def test_a_conflict_blocks_as_asked(app, fail_on, status):
    report = judge(app, drop("x", INLINE), drop("y", EXTRACT), fail_on=fail_on)
    assert (report["verdict"], report["exit"]) == ("CONDITIONAL", status)


def test_an_advisory_source_never_blocks_even_through_a_merge(app):
    app.write(CONFIG, {"advisory": ["Loud"]})
    loud = drop(
        "loud",
        finding("l", 40, "Leaks the socket", "critical"),
        finding("m", 80, None, "critical"),
        INLINE,
        score=1,
    )
    report = judge(app, loud, drop("calm", finding("c", 40, "Leaks the socket", "low"), EXTRACT))
    assert (report["verdict"], report["exit"], len(report["conflicts"])) == ("PASS", 0, 1)
    assert dispositions(report)["m"] == "kept"


def test_a_missing_required_source_is_incomplete(app):
    app.write(CONFIG, {"require": ["bandit"]})
    report = judge(app, sarif("ruff"))
    assert (report["verdict"], report["complete"], report["exit"]) == ("CONDITIONAL", False, 2)
    assert judge(app, sarif("Bandit"))["exit"] == 0
    allowed = judge(app, sarif("ruff"), allow_partial=True)
    assert (allowed["verdict"], allowed["complete"], allowed["exit"]) == ("PASS", False, 0)


def test_priorities_and_risk(app):
    same = [finding(f"m{n}", 60, "The cursor is never closed") for n in range(3)]
    report = judge(
        app,
        drop("one", finding("crit", 1, severity="P0"), finding("lone", 10, severity="major"), same[0]),
        drop("risk", finding("risky", 20, severity="high"), finding("nit", 30, severity="nit"), same[1]),
        drop("three", same[2]),
    )
    ranked = [(each["id"], each["priority"]) for each in report["findings"]]
    assert ranked == [("crit", "P0"), ("risky", "P1"), ("lone", "P2"), ("m0", "P2"), ("nit", "P3")]
    assert report["risk_level"] == "CRITICAL"
    assert judge(app, drop("one"))["risk_level"] == "CLEAN"


def test_calibration(app):
    app.write(CONFIG, {"overrides": [{"source": "ruff", "rule": "S1*", "path": "app.py", "severity": "low"}]})
    banded = result("X1", 30, level="note", properties={"security-severity": "9.1"})
    report = judge(
        app, sarif("ruff", result("E501", 1), result("S101", 10), result("F821", 20)), sarif("scan", banded)
    )
    severities = {each["rule_id"]: each["severity"] for each in report["findings"]}
    assert severities == {"E501": "medium", "S101": "low", "F821": "high", "X1": "critical"}


@pytest.mark.parametrize(("kind", "floor"), [("state-bug", 65), ("compliance", 80), ("regression", 70)])
def test_confidence_thresholds(app, kind, floor):
    review = drop(
        "bot",
        finding("at", 1, type=kind, confidence=floor),
        finding("under", 20, type=kind, confidence=floor - 1),
    )
    assert dispositions(judge(app, review)) == {"at": "kept", "under": "below_threshold"}
