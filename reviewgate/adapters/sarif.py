"""Read SARIF logs, and the SARIF results that screeners and moderators write without a log."""

from typing import Any

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import Fields, as_results, reported_failure
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, facts_of, obj
from reviewgate.sarif.build import KEY, make_run
from reviewgate.sarif.read import tool_name, tool_slug

_PROPERTIES = ("severity", "category", "suggestion", "cwe", "mitigation")
_SPELLING = {
    key.lower(): key
    for key in (
        *("ruleId", "level", "message", "text", "locations", "physicalLocation", "artifactLocation", "uri"),
        *("region", "startLine", "endLine", "startColumn", "endColumn", "snippet", "properties"),
        *_PROPERTIES,
    )
}


def recognises(doc: Document) -> bool:
    log = obj(doc.data)
    if "runs" not in log:
        return "sarif" in str(log.get("$schema")).lower() or _is_run(log)
    runs = array(log["runs"])
    says_so = str(log.get("version")).startswith("2.1") or "sarif" in str(log.get("$schema")).lower()
    return says_so or any("tool" in obj(run) or "results" in obj(run) for run in runs)


def read(doc: Document) -> list[Json]:
    """Return the runs of a log as they are, valid or not."""
    log = doc.data
    if str(log.get("version")).startswith(("1.", "0.")):
        raise ReviewgateError(
            f"it is SARIF {log['version']}, and only 2.1.0 is read",
            remedy="Have the tool write 2.1.0 (for the C# compiler: `ErrorLog=FILE,version=2.1`).",
            where=doc.name,
        )
    runs = log.get("runs", [log] if _is_run(log) else None)
    if not isinstance(runs, list | dict):
        raise ReviewgateError(
            "it has no list of `runs`, which in SARIF means that the tool failed",
            remedy="Run the tool again, and read its error output.",
            where=doc.name,
        )
    if any(obj(each).get("results") for each in array(log.get("inlineExternalProperties"))):
        raise ReviewgateError(
            "it keeps results in `inlineExternalProperties`, which are not read",
            remedy="Have the tool write them into its runs.",
            where=doc.name,
        )
    return [_run(run, index) for index, run in enumerate(array(runs))] or [make_run("sarif", "unknown", [])]


def _is_run(data: Json) -> bool:
    return "driver" in obj(data, "tool")


def _run(run: object, index: int) -> Json:
    if not isinstance(run, dict):
        failure = f"runs[{index}] is not an object. Run the tool again."
        return make_run("sarif", "unknown", [], failures=[failure], extra={"entry": run})
    facts: Json = {"format": "sarif"}
    if name := tool_name(run):
        facts["slug"] = tool_slug(name)
    verdict = obj(run, "properties").get("verdict")
    if verdict in ("BLOCK", "REQUEST_CHANGES", "FAIL") and not run.get("results"):
        facts["failures"] = [f"Its verdict is {verdict}, yet it lists no finding. Run the reviewer again."]
    elif verdict in ("BLOCK", "REQUEST_CHANGES"):
        facts["rejection"] = verdict
    if isinstance(results := run.get("results"), list | dict) and results != {}:
        run = {**run, "results": as_results(array(results))}
        if facts.get("slug") == "cppcheck" and KEY not in obj(run, "properties"):
            # It lists the steps that lead to a defect first, and the defect last.
            run["results"] = [
                {**each, "locations": array(each.get("locations"))[::-1]} for each in run["results"]
            ]
    return {**run, "properties": {**obj(run, "properties"), KEY: facts | facts_of(run)}}


def recognises_results(doc: Document) -> bool:
    data = doc.data
    if isinstance(data, list):
        return not data or any(map(_is_result, data))
    return _is_moderator(data) or _is_result(data) or any(map(_is_result, array(_listed(data))))


def read_results(doc: Document) -> list[Json]:
    """Read a screener's bare array of results, or the object in which a moderator sums several up."""
    data = doc.data
    if isinstance(data, list) or _is_result(data):
        return [make_run("screener", "screener", _results(data), prose=True)]
    fields = Fields(data)
    listed = fields.get("findings", "results")
    results = _results(listed)
    summary = Fields(obj(Fields(data).get("summary")))
    failures = reported_failure(fields) or reported_failure(summary)
    total, risk = summary.integer("totalFindings") or 0, (summary.text("riskLevel") or "CLEAN").upper()
    if listed is None:
        failures.append("It has no list of `findings`. Run the moderator again.")
    elif total > len(results) or (risk != "CLEAN" and not results):
        failures.append(
            f"Its summary counts {total} findings at risk level {risk}, but it lists {len(results)}. "
            "Pass the screeners' own files instead."
        )
    elif (verdict := summary.text("verdict")) not in (None, "PASS") and risk not in ("CRITICAL", "HIGH"):
        failures.append(
            f"Its verdict is {verdict} for reasons beyond its findings. Pass the JSON report instead."
        )
    name = "moderator" if _is_moderator(data) else "screener"
    if rest := {key: value for key, value in fields.rest().items() if key != "summary"}:
        from reviewgate.adapters.reviewers.plain import findings_beside

        results += findings_beside(rest, results)
    return [make_run(name, name, results, prose=True, failures=failures, extra=fields.rest())]


def _results(listed: object) -> list[Json]:
    results = as_results(_respell(array(listed)))
    for result in results:
        # Models also write these beside `properties`, where SARIF has no room for them.
        if astray := {key: result.pop(key) for key in _PROPERTIES if key in result}:
            result["properties"] = astray | obj(result, "properties")
    return results


def _listed(data: object) -> object:
    return Fields(data).get("findings", "results")


def _is_moderator(data: object) -> bool:
    return Fields(Fields(data).get("summary")).has("riskLevel")


def _is_result(entry: object) -> bool:
    fields = Fields(entry)
    if any(Fields(each).has("physicalLocation") for each in array(fields.get("locations"))):
        return True
    flat = fields.has("file", "path", "line", "location", "filename", "file_path")
    return not flat and Fields(fields.get("message")).has("text")


def _respell(value: Any) -> Any:
    """Return SARIF's own spelling of the keys that a model wrote as `RuleId` or `start_line`."""
    if isinstance(value, list):
        return [_respell(item) for item in value]
    if not isinstance(value, dict):
        return value
    respelt: Json = {}
    for key, item in value.items():
        proper: str = _SPELLING.get(key.lower().replace("_", "")) or key
        respelt[key if proper in value or proper in respelt else proper] = (
            item if key == "reviewgate" else _respell(item)
        )
    return respelt
