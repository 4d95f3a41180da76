"""Tell which tool wrote a report in a format that many share, and undo what that format changed."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.tools import known
from reviewgate.model.member import Json
from reviewgate.model.scales import Severity
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.build import LEVEL_OF

_CODE_QUALITY: dict[str, Severity] = {
    "blocker": "high",
    "critical": "high",
    "major": "medium",
    "minor": "low",
    "info": "low",
}
"""Linters spread their error, warning and note over Code Quality's five words."""


def attribute(run: Json, doc: Document) -> Json:
    """Name the run's tool by its rule ids, and spell its findings as that tool's other formats do."""
    results, facts = run["results"], facts_of(run)
    rules = {each["ruleId"] for each in results if "ruleId" in each}
    tool = (facts.get("slug") or "").lower() or doc.tool or known.tool_of_all(rules)
    if tool not in known.NAMES:
        return run
    if not facts.get("slug"):
        run["tool"]["driver"]["name"] = tool
        # A config may know the source by its file's name, which therefore stays.
        file = doc.name.replace("\\", "/").rpartition("/")[2]
        if doc.tool or file in ("-", "<stdin>") or file.startswith(f"{tool}."):
            facts["slug"], facts["renamed"] = tool, True
    for result in results:
        own = facts_of(result)
        if rule := result.get("ruleId"):
            if (spelt := known.spelling(tool, rule)) != rule:
                own["alias"] = rule
            result["ruleId"] = rule = spelt
            result["message"]["text"] = known.without_rule(result["message"]["text"], rule)
        if facts["format"] == "gitlab-codequality" and (means := _CODE_QUALITY.get(own.get("severity", ""))):
            own["means"], result["level"] = means, LEVEL_OF[means]
            own.pop("category", None)  # It is the same for all that a linter finds.
    driver = run["tool"]["driver"]
    links = {rule: known.link(tool, rule) for rule in sorted(known.spelling(tool, each) for each in rules)}
    if "rules" not in driver and any(links.values()):
        driver["rules"] = [{"id": rule, "helpUri": link} for rule, link in links.items() if link]
    return run
