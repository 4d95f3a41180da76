"""Build the web addresses of a finding's lines and of its rule's documentation."""

from functools import lru_cache
from urllib.parse import quote

from reviewgate.model.placement import Placement
from reviewgate.model.report import Finding
from reviewgate.sarif.sanitise import web_address

_LONGEST = 500


def to_lines(code_url: str | None, place: Placement) -> str | None:
    """Return the address of a file of the judged commit, with the lines if they are known."""
    if not (code_url and place.exists and place.path):
        return None
    address = f"{code_url}/{quote(place.path, errors='replace')}"
    if not (place.located and place.line_start):
        return address
    last = f"-L{place.line_end}" if place.line_end and place.line_end != place.line_start else ""
    return f"{address}#L{place.line_start}{last}"


def to_rule(finding: Finding) -> str | None:
    """Return the address that the tool gives for the rule, with nothing in it that could end a link."""
    for member in (entry.member for entry in finding.entries):
        if (name := member.rule_id) and name == finding.rule_id:
            rule = member.source.rules.get(name) or member.source.rules.get(name.rpartition("/")[0]) or {}
            if isinstance(given := rule.get("helpUri"), str) and (address := _address(given)):
                return address
    return None


@lru_cache(maxsize=1024)
def _address(text: str) -> str | None:
    address = web_address(text) if len(text) <= _LONGEST else None
    return address and quote(address, safe="%/:?#=&+,;@", errors="replace")
