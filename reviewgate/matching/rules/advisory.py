"""Tell which published vulnerability of which package a dependency scanner reports."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from reviewgate.matching.rules.rule import RuleMatch

# Grype appends the package to the id, so each kind of id has its own exact shape.
_ID = (
    r"(?i)\b(?:GHSA(?:-\w{4}){3}|(?:CVE|PYSEC|RUSTSEC|GO|OSV|MAL|RHSA)-\d{4}[-:]\d{1,8}|DSA-\d{1,5}"
    r"|SNYK(?:-\w{1,60}){1,4}-\d{1,10})\b"
)
# A description may mention other advisories ("an incomplete fix for"), so only a list of aliases counts.
_ALIASES = r"(?i)(?:also known as|\balias(?:es)?:?) ((?:['\"]?[\w:-]{8,80}['\"]?,? ?){1,40})"
_SNYK_ALIASES = r"\(((?:CVE-[\d-]{6,14},? ?){1,40})\) "
_PACKAGE = (
    r"(?m)^Package: (\S+)(?:\nInstalled Version: (\S+))?",
    r"^Package '(\S+)@([^@\s]+)' is vulnerable",
    r"package: (\S+), version (\S+) was found",
    r" reports (\S+) at version (\S+)",
    r"introduces a vulnerable (\S+) package()",
)
_LONGEST = 2000


class Advisory(Struct, frozen=True):
    ids: frozenset[str]
    """These are all the names that the scanner gives it, in upper case."""
    package: str
    version: str


def advisory_of(rule_id: str, claim: str, metadata: Mapping[str, Any]) -> Advisory | None:
    """Read a result and its SARIF rule. A result that names no package gives None."""
    claim = claim[:_LONGEST]
    found = next(filter(None, (re.search(shape, claim) for shape in _PACKAGE)), None)
    if found is None:
        return None
    description = metadata.get("fullDescription")
    listed = re.match(_SNYK_ALIASES, str(description.get("text"))) if isinstance(description, dict) else None
    names = (*re.findall(_ALIASES, claim), str(metadata.get("deprecatedIds")), listed[1] if listed else "")
    own = re.match(_ID, rule_id[:_LONGEST])
    ids = (own[0] if own else rule_id, *re.findall(_ID, " ".join(names)[:_LONGEST]))
    # Python's package names ignore case and the kind of separator, and Go's versions may drop their `v`.
    package, version = re.sub(r"[_.]", "-", found[1].lower()), (found[2] or "").removeprefix("v")
    return Advisory(frozenset(map(str.upper, ids)), package, version)


def advisory_ids(rule_id: str | None, claim: str) -> frozenset[str]:
    """Return the advisory that a finding's rule is, or else those that its words name."""
    named = re.findall(_ID, (rule_id or "")[:_LONGEST]) or re.findall(_ID, claim[:_LONGEST])
    return frozenset(map(str.upper, named))


def same_advisory(a: Advisory, b: Advisory) -> RuleMatch | None:
    """Return a match if two scanners report one vulnerability in one release of one package."""
    shared = a.ids & b.ids
    if not shared or a.package != b.package or (a.version and b.version and a.version != b.version):
        return None
    return RuleMatch(1.0, f"same advisory {min(shared)}")
