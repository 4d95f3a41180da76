"""Who made a run, and whether it finished."""

import re
from collections.abc import Iterator, Mapping

from reviewgate.decoding.values import as_bool, as_float
from reviewgate.model.member import Json, Source
from reviewgate.sarif.access import array, facts_of, obj, text_of, word
from reviewgate.sarif.places import physical_location

_AGAIN = "Put that right, and run it again."
_SHOWN = 3
_SHORT_NAMES = {
    "lgtm.com": "codeql",
    "gnu": "gcc",
    "microsoft (r) visual c# compiler": "roslyn",
    "golang security checks by gosec": "gosec",
}
_UNREAD_RULES = ("E902", "io-error")
"""Ruff and Flake8 report a file that they could not read as a finding."""
_CUT_SHORT = ("exitSignalName", "exitSignalNumber", "processStartFailureMessage")
_ONE_WORD_NAMES = ("codeql", "semgrep", "opengrep", "gnu")


def tool_name(run: Json) -> str | None:
    tool = obj(run, "tool")
    return word(obj(tool, "driver").get("name")) or word(tool.get("name"))


def tool_slug(name: str) -> str:
    """`Semgrep OSS` is `semgrep`, and `Snyk Container` is `snyk-container`."""
    name = name.lower()
    if (first := name.partition(" ")[0]) in _ONE_WORD_NAMES:
        name = first
    return "-".join(re.findall(r"[\w+#]+(?:\.\w+)*", _SHORT_NAMES.get(name, name)[:200])) or "unknown"


def source_of(run: Json, rules: Mapping[str, Json]) -> Source:
    facts, name = facts_of(run), tool_name(run) or "unknown"
    slug = word(facts.get("slug")) or tool_slug(name)
    return Source(
        slug=slug,
        input=word(facts.get("input")) or slug,
        format=word(facts.get("format")) or "sarif",
        tool=name,
        run=run,
        rules=rules,
        commit=word(facts.get("commit")) or _revision(run),
        score=as_float(facts.get("score")),
        captured_at=word(facts.get("captured_at")),
        target=word(facts.get("target")),
        seen=word(facts.get("seen")),
        no_agent=bool(facts.get("no_agent")),
        passed=frozenset(map(str, array(facts.get("passed")))),
        examined=frozenset(map(str, array(facts.get("examined")))),
        failures=tuple(filter(None, map(word, array(facts.get("failures"))))) or tuple(_failures(run, name)),
    )


def _revision(run: Json) -> str | None:
    """The commit, where the run names just one."""
    revisions = {word(obj(each).get("revisionId")) for each in array(run.get("versionControlProvenance"))}
    revision = revisions.pop() if len(revisions) == 1 else None
    return revision.lower() if revision and re.fullmatch(r"[0-9a-fA-F]{7,64}", revision) else None


def _errors(run: Json) -> Iterator[str]:
    """Error-level notifications of either kind, each of which SARIF defines as a failed run."""
    for invocation in map(obj, array(run.get("invocations"))):
        keys = ("toolExecutionNotifications", "toolConfigurationNotifications")
        for note in (obj(each) for key in keys for each in array(invocation.get(key))):
            if (word(note.get("level")) or "").lower() == "error":
                text = text_of(note.get("message")) or text_of(obj(note, "exception").get("message"))
                yield _placed(note, text)


def _placed(note: Json, text: str | None) -> str:
    file = word(obj(physical_location(note), "artifactLocation").get("uri"))
    return (f"{file}: " if file else "") + (text or "an unnamed error")


def _summarise(errors: list[str]) -> str:
    shown = "; ".join(" ".join(error[:300].split()).rstrip(".") for error in errors[:_SHOWN])
    return shown + (f"; and {len(errors) - _SHOWN} more" if len(errors) > _SHOWN else "")


def _failures(run: Json, name: str) -> Iterator[str]:
    errors = list(_errors(run))
    invocations = map(obj, array(run.get("invocations")))
    if errors or any(as_bool(each.get("executionSuccessful")) is False for each in invocations):
        yield f"{name} reports that its run failed{': ' if errors else ''}{_summarise(errors)}. {_AGAIN}"
    elif not isinstance(run.get("results"), list):
        yield f"The run of {name} has no list of `results`, so it failed. Run it again."
    elif any(obj(each).get(key) for each in array(run.get("invocations")) for key in _CUT_SHORT):
        yield f"{name} was interrupted, or did not start. Run it again."
    elif unread := [
        each for each in run["results"] if type(each) is dict and each.get("ruleId") in _UNREAD_RULES
    ]:
        errors = [_placed(each, text_of(each.get("message"))) for each in unread]
        yield f"{name} could not read its files: {_summarise(errors)}. {_AGAIN}"
    elif not run["results"] and list(obj(obj(run, "properties"), "metrics")) == ["_totals"]:
        # Bandit keeps metrics for each file that it read.
        yield f"{name} read no file. Check the paths that it is given, and run it again."
    if obj(run, "externalPropertyFileReferences").get("results"):
        yield f"{name} keeps results in other files, which are not read. Have it write them into the log."
    # Qodana leaves its run "successful" when it could not build the project.
    sanity = map(obj, array(obj(run, "properties").get("qodana.sanity.results")))
    if errors := [text_of(each.get("message")) or "" for each in sanity if each.get("level") == "error"]:
        yield f"{name} could not analyse the project: {_summarise(errors)}. {_AGAIN}"
