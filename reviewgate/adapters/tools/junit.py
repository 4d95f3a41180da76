"""Read the failed tests of a JUnit XML report."""

import re
from typing import TYPE_CHECKING

from reviewgate.adapters.document import Document
from reviewgate.decoding.values import as_int
from reviewgate.decoding.xml import children, tag
from reviewgate.model.member import Json
from reviewgate.sarif.access import facts_of
from reviewgate.sarif.build import make_region, make_result, make_run

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_FRAME = (
    r'File "([^"\n]{1,300})", line (\d{1,9})'
    r"|(?<![^\s(\[])(?:file://)?((?:[A-Za-z]:)?[^\s:()\[\]'\"<>]{1,300}\.[A-Za-z]{1,6}):(?:line )?(\d{1,9})"
)
_LIBRARY = r"node_modules|site-packages|dist-packages|/rustc/|\.cargo/|/lib/python\d|^internal/|/gems/|^//"
_JVM = (".java", ".kt", ".scala", ".groovy")
_TRACE_LIMIT = 8000


def recognises(doc: Document) -> bool:
    return tag(doc.xml) in ("testsuites", "testsuite")


def read(doc: Document) -> list[Json]:
    from reviewgate.adapters.tools import junit_linters

    linter = junit_linters.linter_of(doc.xml) if doc.xml is not None else None
    if linter and doc.xml is not None and (runs := junit_linters.read(doc.xml, linter)):
        for run in runs:
            facts_of(run)["renamed"] = True
        return runs
    results, passed, skipped = [], list[str](), list[str]()
    declared = 0
    for element in doc.xml.iter() if doc.xml is not None else ():
        if tag(element) in ("testsuites", "testsuite"):
            declared = max(declared, sum(as_int(element.get(name)) or 0 for name in ("failures", "errors")))
        elif tag(element) != "testcase":
            continue
        # A suite has faults of its own when its setup fails. `flakyFailure` marks a test that then passed.
        faults = children(element, "failure", "error")
        if faults or (tag(element) == "testcase" and element.get("status", "").lower() in ("fail", "failed")):
            results.append(_finding(element, faults))
        elif tag(element) == "testcase":
            (passed if _ran(element) else skipped).append(_name(element))
    failures = []
    if declared and not results:
        failures.append(f"the report counts {declared} failed test(s) and names none. Run the tests again.")
    elif doc.xml is not None and (cause := _unfinished(doc.xml, bool(results))):
        failures.append(f"{cause}. Check the test command and its paths, and run the tests again.")
    return [make_run("junit", "JUnit", results, passed=passed, skipped=skipped, failures=failures)]


def _ran(case: "Element") -> bool:
    status = case.get("status", "").lower()
    return not children(case, "skipped") and status not in ("skipped", "notrun", "disabled")


def _name(case: "Element") -> str:
    owner, name = case.get("classname", "").strip(), case.get("name", "").strip()
    whole = not owner or name == owner or name.startswith((f"{owner}.", f"{owner} "))
    return name if whole else f"{owner}.{name}"


def _unfinished(root: "Element", any_failed: bool) -> str | None:
    """Say why the report does not stand for a whole run of the tests."""
    cases = [each for each in root.iter() if tag(each) == "testcase"]
    # pytest leaves a case with no name for the test that it was running.
    if any(set(case.attrib) <= {"time"} and not len(case) for case in cases):
        return "the test run was interrupted"
    # Maven and Gradle write a report for each class, and one class may rightly run nothing.
    of_a_class = tag(root) == "testsuite" and re.fullmatch(
        r"(?:\w+\.)*[A-Z][\w$]*", root.get("name", "")[:300]
    )
    if any_failed or any(map(_was_run, cases)) or (of_a_class and len(root)):
        return None
    return "every test was skipped" if cases else "no test was run"


def _was_run(case: "Element") -> bool:
    skipped = any(each.get("type") != "pytest.xfail" for each in children(case, "skipped"))
    return not skipped and case.get("status", "").lower() not in ("notrun", "skipped", "disabled")


def _finding(case: "Element", faults: "list[Element]") -> Json:
    test = _name(case)
    trace = "\n".join("".join(fault.itertext()).strip() for fault in faults)
    message = next((text for fault in faults if (text := fault.get("message", "").strip())), "")
    message = message or re.split(r"\n\s+at ", trace[:1000], maxsplit=1)[0]
    message = " ".join(message[:1000].split())
    if len(trace) > _TRACE_LIMIT:
        trace = f"{trace[: _TRACE_LIMIT // 2]}\n...\n{trace[-_TRACE_LIMIT // 2 :]}"
    path, line = _place(case, f"{trace}\n{message}")
    return make_result(
        f"Test {test or 'without a name'} failed" + (f": {message}" if message else "."),
        path=path,
        region=make_region(line),
        severity="critical",
        kind="failing_test",
        category_hint="correctness",
        extra={"test": test, "trace": trace},
    )


def _place(case: "Element", trace: str) -> tuple[str | None, int | None]:
    """Return the test's own frame, else the first one outside libraries."""
    frames = [
        ((match[1] or match[3]).replace("\\", "/"), int(match[2] or match[4]))
        for match in re.finditer(_FRAME, trace)
    ]
    frames = [frame for frame in frames if not re.search(_LIBRARY, frame[0])]
    if stated := case.get("file", "").replace("\\", "/"):
        lines = (line for path, line in frames if path.endswith(stated) or stated.endswith(path))
        return stated, next(lines, as_int(case.get("line")))
    owners = re.split(r"[.$:/\\]+", case.get("classname", ""))
    for path, line in frames:
        stem = path.rpartition("/")[2].partition(".")[0]
        if stem in owners:
            # A JVM frame has the file's name alone, and its package gives the folders.
            folders = owners[: owners.index(stem)] if path.endswith(_JVM) and "/" not in path else []
            return "/".join([*folders, path]), line
    # Without a folder or a known extension, `example.com:80` looks like a frame too.
    usable = (frame for frame in frames if "/" in frame[0] or frame[0].endswith((".go", ".py", ".rs", ".js")))
    return next(usable, (None, None))
