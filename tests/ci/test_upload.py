import json

import pytest

import reviewgate
from reviewgate.workflows.ci import write_upload
from tests.support.reviews import result, sarif, save


def uploaded(repo, results, **limits):
    report = reviewgate.check(save(repo, sarif("lint", *results)), path=repo.root)
    path = repo.root / "upload.sarif"
    warning = write_upload(report, path, **limits)
    return path.stat().st_size, json.loads(path.read_text())["runs"][0]["results"], warning


def test_a_clean_run_is_uploaded_so_that_alerts_close(app):
    assert uploaded(app, [], gzipped=True)[1:] == ([], None)


@pytest.mark.parametrize("gzipped", [True, False])
def test_the_worst_findings_are_kept_within_the_count_and_the_size(app, gzipped):
    notes = [result(f"N{n}", 1 + n % 100, level="note") for n in range(5100)]
    size, results, warning = uploaded(app, [*notes, result("WORST", 120)], gzipped=gzipped, most_bytes=10**6)
    assert len(results) == 5000 if gzipped else size <= 10**6
    assert results[0]["ruleId"] == "WORST"
    assert f"{len(results):,} of 5,101" in warning
