"""List where each tool's own JSON keeps the parts of a finding.

A path joins keys with dots, and `*` stands for each item of a list or an object. A field's path starts at the
entry, or with `^` at the nearest object around it that has the key. `@` is the key under which the entry's
list stands. `a|b` gives the first that is there, and `{a} in {b}` fills a text.
"""

from typing import NamedTuple


class FieldMap(NamedTuple):
    tool: str
    keys: str
    """The keys that the report has, or each of its entries if it is a list."""
    entries: str
    """The paths of the findings. An empty one stands for the report's own items."""
    fields: str
    """`field=path`, for the fields of `Diagnostic`, with `;` between them."""
    from_zero: str = ""
    """The fields that count from 0."""
    edits: str = ""
    """The path of a fix's replacements, then those of their lines, columns and text."""
    errors: str = ""
    """The paths at which the tool lists its own failures."""
    total: str = ""
    """The paths of the numbers that add up to its findings."""
    files: str = ""
    """The path of the number, or the list, of the files that it read."""


_START_END = "line={0}.{2}; column={0}.{3}; end_line={1}.{2}; end_column={1}.{3}".format
_PLAIN = "line=line; column=column; end_line=endLine; end_column=endColumn"
_PYLINT = f"path=path; {_PLAIN}; rule=message-id|messageId; severity=type; message=message"
_SHELLCHECK = f"path=file; {_PLAIN}; rule=code; severity=level; message=message"
_BANDIT = (
    "path=filename; line=line_number; column=col_offset; rule=test_id; severity=issue_severity; "
    "message=issue_text; url=more_info; cwes=issue_cwe.id"
)
_SEMGREP = (
    f"path=path; {_START_END('start', 'end', 'line', 'col')}; rule=check_id; severity=extra.severity; "
    "message=extra.message; url=extra.metadata.source; cwes=extra.metadata.cwe; suppressed=extra.is_ignored"
)
_SEMGREP_FIX = " start.line start.col end.line end.col extra.fix"
_GOLANGCI = (
    "path=Pos.Filename; line=Pos.Line; column=Pos.Column; rule=FromLinter; severity=Severity; message=Text; "
    "fix=SuggestedFixes.0.Message"
)
_RUST = (
    "path=primary.file_name; line=primary.line_start; column=primary.column_start; "
    "end_line=primary.line_end; "
    "end_column=primary.column_end; rule=code.code; severity=level; message=message; fix=help; url=url"
)
_RUST_FIX = "replacements.* line_start column_start line_end column_end suggested_replacement"

MAPS = (
    FieldMap(
        "ruff",
        "code filename location end_location",
        "",
        f"path=filename; {_START_END('location', 'end_location', 'row', 'column')}; rule=code; "
        "severity=severity; message=message; url=url; fix=fix.message",
        edits="fix.edits.* location.row location.column end_location.row end_location.column content",
    ),
    FieldMap("pylint", "symbol message-id", "", _PYLINT, "column end_column"),
    FieldMap(
        "pylint",
        "messages statistics",
        "messages.*",
        _PYLINT,
        "column end_column",
        total="statistics.messageTypeCount.*",
        files="statistics.modulesLinted",
    ),
    FieldMap(
        "mypy",
        "file line column message hint code severity",
        "",
        "path=file; line=line; column=column; rule=code; severity=severity; message=message; fix=hint",
        "column",
    ),
    FieldMap(
        "pyright",
        "generalDiagnostics",
        "generalDiagnostics.*",
        f"path=file; {_START_END('range.start', 'range.end', 'line', 'character')}; rule=rule; "
        "severity=severity; message=message",
        "line column end_line end_column",
        total="summary.errorCount summary.warningCount summary.informationCount",
        files="summary.filesAnalyzed",
    ),
    FieldMap(
        "bandit",
        "results metrics errors",
        "results.*",
        _BANDIT,
        "column",
        errors="errors.*",
        files="metrics._totals.loc",
    ),
    FieldMap("bandit", "issue_text test_id", "", _BANDIT, "column"),
    FieldMap(
        "semgrep",
        "results errors paths",
        "results.*",
        _SEMGREP,
        edits=_SEMGREP_FIX,
        errors="errors.*",
        files="paths.scanned",
    ),
    FieldMap("semgrep", "check_id extra start", "", _SEMGREP, edits=_SEMGREP_FIX),
    FieldMap(
        "eslint",
        "filePath messages",
        "messages.* suppressedMessages.*",
        f"path=^filePath; {_PLAIN}; rule=ruleId; severity=severity; message=message; fix=suggestions.0.desc; "
        "suppressed=suppressions",
        edits="edit line column end_line end_column text",
        total="errorCount warningCount",
    ),
    FieldMap(
        "oxlint",
        "diagnostics number_of_files",
        "diagnostics.*",
        "path=filename; line=labels.0.span.line; column=labels.0.span.column; rule=code; severity=severity; "
        "message=message; url=url; fix=help",
        files="number_of_files",
    ),
    FieldMap(
        "biome",
        "diagnostics summary command",
        "diagnostics.*",
        "path=location.path.file|location.path; "
        f"{_START_END('location.start', 'location.end', 'line', 'column')}; "
        "rule=category; severity=severity; message=description|message",
        errors="summary.diagnosticsNotPrinted",
        total="summary.errors summary.warnings",
    ),
    FieldMap(
        "stylelint",
        "source warnings",
        "warnings.* parseErrors.*",
        f"path=^source; {_PLAIN}; rule=rule; severity=severity; message=text; url=url",
        errors="invalidOptionWarnings.*",
    ),
    FieldMap("shellcheck", "file level code endColumn", "", f"{_SHELLCHECK}; fix=advice"),
    FieldMap(
        "shellcheck",
        "comments",
        "comments.*",
        _SHELLCHECK,
        edits="fix.replacements.* line column endLine endColumn replacement",
    ),
    FieldMap("hadolint", "file level code line column message", "", _SHELLCHECK),
    FieldMap(
        "codacy",
        "filename message patternId",
        "",
        "path=filename; line=line; rule=patternId; severity=level|severity|error; message=message",
    ),
    FieldMap(
        "markdownlint",
        "fileName lineNumber ruleNames",
        "",
        "path=fileName; line=lineNumber; column=errorRange.0; rule=ruleNames.0; severity=severity; "
        "message=message; url=ruleInformation",
        edits="edit line column end_line end_column text",
    ),
    FieldMap(
        "actionlint",
        "message filepath line kind",
        "",
        "path=filepath; line=line; column=column; rule=kind; message=message",
    ),
    FieldMap(
        "zizmor",
        "ident determinations",
        "",
        "path=primary.symbolic.key.Local.verbatim_path|primary.symbolic.key.Local.given_path"
        "|primary.symbolic.key.Remote.path; "
        + _START_END(
            "primary.concrete.location.start_point", "primary.concrete.location.end_point", "row", "column"
        )
        + "; rule=ident; severity=determinations.severity; message=desc; url=url; fix=fixes.0.title; "
        "suppressed=ignored",
        "line column end_line end_column",
    ),
    FieldMap(
        "gcc",
        "kind locations message",
        "",
        "path=locations.0.caret.file; line=locations.0.caret.line; column=locations.0.caret.column; "
        "rule=option; "
        "severity=kind; message=message; url=option_url; cwes=metadata.cwe",
        edits="fixits.* start.line start.column next.line next.column string",
    ),
    FieldMap("clippy", "reason package_id", "message", _RUST, edits=_RUST_FIX),
    FieldMap("clippy", "reason success", "message", _RUST, edits=_RUST_FIX),
    FieldMap("clippy", "spans level children", "", _RUST, edits=_RUST_FIX),
    FieldMap(
        "go-vet",
        "",
        "*.*.*",
        "path=path; line=line; column=column; rule=@; message=message; fix=suggested_fixes.0.message",
        errors="*.*.error",
    ),
    FieldMap("golangci-lint", "Issues Report", "Issues.*", _GOLANGCI, errors="Report.Error"),
    FieldMap("golangci-lint", "FromLinter Pos", "", _GOLANGCI),
    FieldMap(
        "rubocop",
        "metadata files summary",
        "files.*.offenses.*",
        "path=^path; line=location.start_line|location.line; column=location.start_column|location.column; "
        "end_line=location.last_line; rule=cop_name; severity=severity; message=message; "
        "suppressed=corrected",
        total="summary.offense_count",
        files="summary.inspected_file_count",
    ),
    FieldMap(
        "gosec",
        "Issues Stats",
        "Issues.*",
        "path=file; line=line; column=column; rule=rule_id; severity=severity; message=details; cwes=cwe.id; "
        "suppressed=nosec|suppressions",
        errors="Golang?errors.*.*",
        total="Stats.found",
        files="Stats.files",
    ),
    FieldMap(
        "phpstan",
        "totals files errors",
        "files.*.messages.*",
        "path=@@; line=line; rule=identifier; severity=error; message=message; fix=tip",
        errors="errors.*",
        total="totals.file_errors",
    ),
    FieldMap(
        "brakeman",
        "scan_info warnings",
        "warnings.*",
        "path=file; line=line; rule=check_name; severity=confidence; message={warning_type}: "
        "{message}; url=link; "
        "cwes=cwe_id",
        errors="errors.*",
        total="scan_info.security_warnings",
    ),
    FieldMap(
        "checkov",
        "check_type results",
        "results.failed_checks.*",
        "path=repo_file_path|file_path; line=file_line_range.0; end_line=file_line_range.1; rule=check_id; "
        "severity=severity|error; message=check_name; url=guideline",
        errors="results.parsing_errors.*",
        total="summary.failed",
    ),
    FieldMap(
        "trivy",
        "SchemaVersion ArtifactName",
        "Results.*.Vulnerabilities.* Results.*.Misconfigurations.* Results.*.Secrets.* Results.*.Licenses.*",
        "path=PkgPath|FilePath|^Target; line=StartLine|CauseMetadata.StartLine; "
        "end_line=EndLine|CauseMetadata.EndLine; "
        "rule=VulnerabilityID|ID|RuleID|Name; severity=Severity; message=message|Message|Title|Name; "
        "url=PrimaryURL; "
        "fix=Resolution|Upgrade to {FixedVersion}.; cwes=CweIDs; suppressed=passed",
    ),
    FieldMap(
        "grype",
        "matches descriptor",
        "matches.*",
        "path=artifact.locations.0.path; rule=vulnerability.id; severity=vulnerability.severity; "
        "message={artifact.name} {artifact.version} has {vulnerability.id}; url=vulnerability.dataSource; "
        "fix=Upgrade to {vulnerability.fix.versions.0}.",
    ),
    FieldMap(
        "snyk",
        "vulnerabilities packageManager",
        "vulnerabilities.*",
        "path=^displayTargetFile; rule=id; severity=severity; message={title} in {packageName} "
        "{version}|title; "
        "cwes=identifiers.CWE; fix=Upgrade to {fixedIn.0}.",
        errors="error",
    ),
    FieldMap(
        "npm-audit",
        "auditReportVersion vulnerabilities",
        "vulnerabilities.*",
        "severity=severity; message={name} {range}: {via.0.title}|{name} {range} depends on {via.0}; "
        "url=via.0.url; "
        "cwes=via.0.cwe",
        total="metadata.vulnerabilities.total",
    ),
    FieldMap(
        "gitleaks",
        "RuleID Secret",
        "",
        "path=File; line=StartLine; end_line=EndLine; rule=RuleID; severity=error; "
        "message=Description|RuleID",
    ),
    FieldMap(
        "trufflehog",
        "DetectorName SourceMetadata",
        "",
        "path=SourceMetadata.Data.Filesystem.file|SourceMetadata.Data.Git.file; "
        "line=SourceMetadata.Data.Filesystem.line|SourceMetadata.Data.Git.line; rule=DetectorName; "
        "severity=error; "
        "message=Found a credential for {DetectorName}.",
    ),
    FieldMap(
        "detect-secrets",
        "plugins_used results",
        "results.*.*",
        "path=filename|@; line=line_number; rule=type; severity=error; message=Found a possible "
        "secret: {type}.",
    ),
)
"""`severity=error` reads no key of that name: it is the word for a tool that states none."""
