"""Read Pylint's `json` and `json2` reports, and refuse the JSON of tools that have a better format.

Read as a plain list, such JSON would lose severities, suppressions and errors, and copy secrets into reports.
"""

from typing import NoReturn

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, failed, listed, objects, read_each
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.model.scales import Severity
from reviewgate.sarif.build import make_region, make_result, make_run

_PYLINT_SEVERITIES: dict[str, Severity] = {"convention": "low", "refactor": "low"}
# Each row names a tool, the keys that its report or each of its entries has, and what to use instead.
_REFUSED = (
    ("Ruff", "code filename location end_location", "SARIF output: `ruff check --output-format sarif`"),
    ("ESLint", "filePath messages", "SARIF output: `eslint -f @microsoft/eslint-formatter-sarif`"),
    ("Bandit", "results metrics errors", "SARIF output: `bandit -f sarif`"),
    ("Bandit", "issue_text test_id", "SARIF output: `bandit -f sarif`"),
    ("Semgrep", "results errors paths", "SARIF output: `semgrep scan --sarif`"),
    ("Semgrep", "check_id extra start", "SARIF output: `semgrep scan --sarif`"),
    ("golangci-lint", "Issues Report", "SARIF output: `golangci-lint run --output.sarif.path FILE`"),
    ("golangci-lint", "FromLinter Pos", "SARIF output: `golangci-lint run --output.sarif.path FILE`"),
    ("gosec", "Issues Stats", "SARIF output: `gosec -fmt sarif`"),
    ("Trivy", "SchemaVersion ArtifactName", "SARIF output: `trivy --format sarif`"),
    ("Grype", "matches descriptor", "SARIF output: `grype -o sarif`"),
    ("Snyk", "vulnerabilities packageManager", "SARIF output: `snyk test --sarif`"),
    ("Gitleaks", "RuleID Secret", "SARIF output: `gitleaks --report-format sarif`"),
    ("Checkov", "check_type results", "SARIF output: `checkov -o sarif`"),
    ("Brakeman", "scan_info warnings", "SARIF output: `brakeman -f sarif`"),
    ("zizmor", "ident determinations", "SARIF output: `zizmor --format sarif`"),
    ("Clippy", "reason package_id", "SARIF output: pipe it through `clippy-sarif`"),
    ("Biome", "diagnostics summary command", "Code Quality output: `biome ci --reporter gitlab`"),
    ("Oxlint", "diagnostics number_of_files", "Checkstyle output: `oxlint --format checkstyle`"),
    ("ShellCheck", "file level code endColumn fix", "Checkstyle output: `shellcheck -f checkstyle`"),
    ("PHPStan", "totals files errors", "Checkstyle output: `phpstan --error-format checkstyle`"),
    ("RuboCop", "metadata files summary", "JUnit output: `rubocop --format junit`"),
    ("Stylelint", "source warnings errored", "SARIF output, from a custom formatter"),
    ("Pyright", "generalDiagnostics", "findings converted to SARIF or rdjson"),
    ("npm audit", "auditReportVersion", "findings converted to SARIF or rdjson"),
    ("TruffleHog", "DetectorName SourceMetadata", "findings converted to SARIF or rdjson"),
    ("detect-secrets", "plugins_used results", "findings converted to SARIF or rdjson"),
)


def _pylint_messages(doc: Document) -> list[object]:
    return listed(doc.data.get("messages", doc.data) if isinstance(doc.data, dict) else doc.data)


def recognises_pylint(doc: Document) -> bool:
    if isinstance(doc.data, dict) and Fields(doc.data.get("statistics")).has("messageTypeCount"):
        return "messages" in doc.data
    return any(
        "symbol" in entry and Fields(entry).has("message-id") for entry in objects(_pylint_messages(doc))[:5]
    )


def read_pylint(doc: Document) -> list[Json]:
    messages = _pylint_messages(doc)
    failures = [failed("Pylint", entry) for entry in objects(messages) if entry.get("type") == "fatal"]
    if not messages and Fields(Fields(doc.data).get("statistics")).integer("modulesLinted") == 0:
        failures.append("Pylint read no file. Check the paths that it is given, and run it again.")
    results = read_each(messages, "messages", _pylint_finding, "`message`")
    return [make_run("pylint", "Pylint", results, slug="pylint", failures=failures)]


def _pylint_finding(entry: Fields) -> Json | None:
    claim, word = entry.text("message"), entry.text("type") or ""
    if not claim:
        return None
    # Pylint counts columns from 0.
    left, right = (
        None if n is None else n + 1 for n in (entry.integer("column"), entry.integer("endColumn"))
    )
    return make_result(
        claim,
        path=entry.text("path"),
        region=make_region(entry.integer("line"), entry.integer("endLine"), left, right),
        rule_id=entry.text("message-id"),
        severity=word,
        means=_PYLINT_SEVERITIES.get(word.lower()),
        category_hint={"convention": "style", "refactor": "style", "error": "correctness"}.get(word),
        extra=entry.rest(),
    )


def _refused_tool(doc: Document) -> tuple[str, str] | None:
    candidates = objects(doc.data)[:3]
    for top in candidates[:1]:
        candidates += [
            entry for key in ("results", "Issues", "comments") for entry in objects(top.get(key))[:1]
        ]
    for tool, keys, better in _REFUSED:
        if any(entry.keys() >= set(keys.split()) for entry in candidates):
            return tool, better
    return None


def recognises_refused(doc: Document) -> bool:
    return _refused_tool(doc) is not None


def refuse(doc: Document) -> NoReturn:
    tool, better = _refused_tool(doc) or ("a tool", "SARIF output")
    raise ReviewgateError(
        f"this is {tool}'s own JSON, which is not read", remedy=f"Use its {better}.", where=doc.name
    )
