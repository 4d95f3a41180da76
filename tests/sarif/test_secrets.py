import copy
import json
import subprocess

import pytest

from reviewgate.sarif.secrets import conceal
from tests.support.reading import read, said
from tests.support.reviews import bare_result, sarif

SECRET = "correct-horse-battery"


def test_bandit_leaks_neither_through_its_message_nor_through_a_neighbour(tmp_path):
    (tmp_path / "a.py").write_text(f'password = "{SECRET}"\nassert password\n\n\n\nassert far\n')
    command = ["bandit", "-q", "-f", "sarif", "a.py"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert SECRET in log
    reviews = read(log)
    assert SECRET not in json.dumps(reviews.sources[0].run)
    assert [(m.secret, m.line_start, m.quote) for m in reviews.members] == [
        (True, 1, None),
        (False, 2, None),
        (False, 6, "assert far\n"),
    ]


@pytest.mark.parametrize(
    ("tool", "rule", "snippet", "message"),
    [
        ("gitleaks", {"id": "generic-api-key"}, SECRET, f"Found {SECRET} in a.py"),
        ("Trivy", {"id": "pat", "properties": {"tags": ["secret"]}}, "x", f"Secret PAT\nMatch: k={SECRET}"),
        ("Semgrep OSS", {"id": "generic.secrets.key"}, f'key = "{SECRET}"', f"`{SECRET}` is a key"),
        ("Checkov", {"id": "CKV_SECRET_6"}, f"key: {SECRET}", f"High entropy: {SECRET}"),
        ("other", {"id": "R1", "properties": {"tags": ["CWE-798"]}}, f"k = '{SECRET}'", "A credential"),
    ],
)
def test_a_scanner_s_secret_is_nowhere_in_its_run(tool, rule, snippet, message):
    region = {"startLine": 3, "snippet": {"text": snippet}}
    result = bare_result(message, region=region, ruleId=rule["id"], properties={"raw": SECRET})
    reviews = read(sarif(tool, result, rules=[rule], artifacts=[{"contents": {"text": SECRET}}]))
    run = reviews.sources[0].run
    assert reviews.members[0].secret
    assert SECRET not in json.dumps(run)
    assert said(read({"runs": [run]})) == said(reviews)


def test_prose_about_a_secret_keeps_its_quote_for_verifying_until_concealed():
    finding = {"claim": "Key in code", "file": "a.py", "code_quote": SECRET, "category": "hardcoded_secret"}
    (member,) = read({"source_slug": "s", "findings": [finding]}).members
    before = copy.deepcopy(member.raw)
    assert (member.secret, member.quote) == (True, SECRET)
    assert SECRET not in json.dumps(conceal(member.raw))
    assert member.raw == before
