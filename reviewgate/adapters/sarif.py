"""SARIF logs. Runs pass through as they are, valid or not."""

from reviewgate.adapters.document import Document
from reviewgate.adapters.fields import as_results
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Json
from reviewgate.sarif.access import array, facts_of, obj
from reviewgate.sarif.build import KEY, make_run
from reviewgate.sarif.read import tool_name, tool_slug


def recognises(doc: Document) -> bool:
    log = obj(doc.data)
    if "runs" not in log:
        return "sarif" in str(log.get("$schema")).lower() or _is_run(log)
    runs = array(log["runs"])
    says_so = str(log.get("version")).startswith("2.1") or "sarif" in str(log.get("$schema")).lower()
    return says_so or any("tool" in obj(run) or "results" in obj(run) for run in runs)


def read(doc: Document) -> list[Json]:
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
    if isinstance(results := run.get("results"), list | dict) and results != {}:
        run = {**run, "results": as_results(array(results))}
    return {**run, "properties": {**obj(run, "properties"), KEY: facts | facts_of(run)}}
