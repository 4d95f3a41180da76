"""Give each member its category, and correct a severity that is plainly off."""

from fnmatch import fnmatchcase
from functools import lru_cache

from reviewgate.matching.rules import Rule
from reviewgate.model.member import Member
from reviewgate.model.policy import Override
from reviewgate.model.scales import SEVERITY_RANK, Category, Severity

_BANDS: tuple[tuple[float, Severity], ...] = ((9.0, "critical"), (7.0, "high"), (4.0, "medium"), (0.1, "low"))


def calibrate(
    member: Member, rule: Rule, path: str | None, overrides: tuple[Override, ...]
) -> tuple[Severity, Category, str | None]:
    """The severity, the category, and what was changed and why."""
    severity, why = member.severity, None
    category = member.stated_category or rule.category or member.hinted_category
    if member.security_severity:
        severity = next((band for floor, band in _BANDS if member.security_severity >= floor), severity)
        why = f"security-severity {member.security_severity:g}"
        category = category or "security"
    category = category or ("security" if member.cwes else "other")

    configured = None
    for override in overrides:
        if _applies(override, member.source.slug, member.rule_id, path):
            category = override.category or category
            configured = override.severity or configured
    if configured:
        severity, why = configured, "set by the config"
    elif category == "style" and SEVERITY_RANK[severity] < SEVERITY_RANK["medium"]:
        severity, why = "medium", "style is at most medium"
    return severity, category, None if severity == member.severity else _note(member.severity, severity, why)


@lru_cache(maxsize=256)
def _note(before: Severity, after: Severity, why: str | None) -> str:
    return f"{before} to {after}: {why}"


def _applies(override: Override, source: str, rule_id: str | None, path: str | None) -> bool:
    if override.source and not fnmatchcase(source.lower(), override.source.lower()):
        return False
    if override.rule and not (rule_id and fnmatchcase(rule_id.lower(), override.rule.lower())):
        return False
    return not override.path or (path is not None and _path_matches(path, override.path))


@lru_cache(maxsize=4096)
def _path_matches(path: str, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    patterns = (pattern, f"{pattern}/*", pattern.replace("**/", ""))
    return any(fnmatchcase(path, each) for each in patterns)
