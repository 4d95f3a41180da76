"""The adapters that are tried after SARIF, drops, screener arrays and perspective reviews."""

MORE: tuple[str, ...] = (
    "reviewgate.adapters.tools.checkstyle",
    "reviewgate.adapters.tools.junit",
    "reviewgate.adapters.reviewers.codex",
    "reviewgate.adapters.reviewers.coderabbit",
    "reviewgate.adapters.reviewers.claude_security",
    "reviewgate.adapters.reviewers.compound",
    "reviewgate.adapters.reviewers.pr_agent",
    "reviewgate.adapters.github.dump",
    "reviewgate.adapters.tools.rdjson",
    "reviewgate.adapters.tools.codequality",
    "reviewgate.adapters.tools.pylint",
    "reviewgate.adapters.tools.native",
    "reviewgate.adapters.reviewers.staged",
    "reviewgate.adapters.reviewers.age",
    "reviewgate.adapters.reviewers.codex_report",
    "reviewgate.adapters.reviewers.codex_text",
    "reviewgate.adapters.reviewers.plain",
)
"""Module names, in the order of detection. The plain list accepts the most, so it comes last."""
