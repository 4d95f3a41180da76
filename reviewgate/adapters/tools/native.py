"""Refuse the JSON of tools that have a better format.

Read as a plain list, it would lose severities, suppressions and errors, and copy secrets into reports.
"""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import objects
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json

# The tool, keys that its report or each of its entries has, and what to use.
_TOOLS = (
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


def _match(doc: Document) -> tuple[str, str] | None:
    candidates = objects(doc.data)[:3]
    for top in candidates[:1]:
        candidates += [
            entry for key in ("results", "Issues", "comments") for entry in objects(top.get(key))[:1]
        ]
    for tool, keys, better in _TOOLS:
        if any(entry.keys() >= set(keys.split()) for entry in candidates):
            return tool, better
    return None


def recognises(doc: Document) -> bool:
    return _match(doc) is not None


def read(doc: Document) -> list[Json]:
    tool, better = _match(doc) or ("a tool", "SARIF output")
    raise ReviewgateError(
        f"this is {tool}'s own JSON, which is not read", remedy=f"Use its {better}.", where=doc.name
    )
