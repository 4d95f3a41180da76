"""The config's JSON Schema, and its page in the docs, keep up with `Config`."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml

from reviewgate.model.errors import ReviewgateError
from reviewgate.store.config import parse_config
from tests.support.config_schema import PATH, generate
from tests.support.shared import ROOT

PAGE = (ROOT / "docs" / "config.md").read_text()
SCHEMA = json.loads(PATH.read_text())
GOOD = [
    "",
    "fail_on: never",
    "fail_on: fail, overlaps",
    "inputs: a.sarif\nrequire:",
    "gate: {pass: {max_high: null, categories: {security: {max_high: 0}}}}",
    "confidence: {state-bug: 50}",
    "reviewers: [{name: ruff, command: ruff check}]",
]
BAD = [
    "fail_onn: never",
    "fail_on: [sometimes]",
    "gate: {pass: {max_high: -1}}",
    "gate: {pass: {categories: {typos: {max_high: 0}}}}",
    "overrides: [{rule: S101}]",
    "reviewers: [{name: ruff}]",
    "limits: {depth: 501}",
]


def test_the_schema_is_that_of_the_struct():
    assert PATH.read_text() == generate(), "Run: python -m tests.support.config_schema"


def test_the_reader_and_check_jsonschema_accept_good_configs_and_our_examples(repo):
    own = [ROOT / ".reviewgate/config.yaml", ROOT / "reviewgate/workflows/starters/config.yaml"]
    texts = [*GOOD, *re.findall(r"(?ms)^```yaml\n(.*?)^```", PAGE)]
    files = own + [repo.write(f"{n}.yaml", text) for n, text in enumerate(texts)]
    for file in files:
        parse_config(file.read_bytes(), file.name)
    for arguments in (["--check-metaschema", PATH], ["--schemafile", PATH, *files]):
        done = subprocess.run(["check-jsonschema", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("text", BAD)
def test_the_reader_and_the_schema_refuse_bad_configs(text):
    with pytest.raises(ReviewgateError):
        parse_config(text.encode(), "config.yaml")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), SCHEMA)


def test_the_docs_name_every_key():
    keys = {key for shape in (SCHEMA, *SCHEMA["$defs"].values()) for key in shape["properties"]}
    assert [key for key in sorted(keys) if not re.search(rf"[`.]{key}`|\b{key}:", PAGE)] == []
