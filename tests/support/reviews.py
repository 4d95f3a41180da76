"""Short ways to write reviews of `app.py`, whose line N is `value_N = compute(N)`."""

import json

import reviewgate


def numbered(count, name="value"):
    return "".join(f"{name}_{n} = compute({n})\n" for n in range(1, count + 1))


APP = numbered(120)


def finding(id, line=None, claim=None, severity="medium", fix=None, **more):
    place = (
        {"file": "app.py", "line_start": line, "code_quote": f"value_{line} = compute({line})"}
        if line
        else {}
    )
    said = {"id": id, "kind": "code_review", "severity": severity, "claim": claim or f"Problem {id}"}
    return said | place | ({"suggested_fix": fix} if fix else {}) | more


def drop(slug, *findings, **more):
    return {"source_slug": slug, **more, "findings": list(findings)}


def location(path, line, **region):
    return {"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": line} | region}}


def result(rule, line, text=None, level="error", path="app.py", region=None, **more):
    """A SARIF result. A rule or a level of None is left out."""
    said = {"ruleId": rule, "level": level, "message": {"text": text or f"Message of {rule}"}}
    given = {key: value for key, value in said.items() if value is not None}
    return given | {"locations": [location(path, line, **(region or {}))]} | more


def bare_result(text="Wrong", region=None, **more):
    """A result that has no rule and no level, unless `more` gives them."""
    return result(None, 3, text, None, "a.py", region) | more


def sarif(tool, /, *results, rules=None, **run):
    """A SARIF log with one run."""
    driver = {"name": tool} | ({} if rules is None else {"rules": list(rules)})
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": list(results), **run}]}


def save(repo, *reviews):
    """Write each review to a file, and return their names."""
    names = [f"review-{number}.json" for number in range(len(reviews))]
    for name, review in zip(names, reviews, strict=True):
        repo.write(name, review)
    return names


def as_json(report):
    return json.loads(reviewgate.write(report, "json")) | {"exit": report.exit_status}


def judge(repo, *reviews, **options):
    """The JSON report for these reviews, through the Python API."""
    return as_json(
        reviewgate.check(save(repo, *reviews), path=repo.root, options=reviewgate.Options(**options))
    )


def dispositions(report):
    return {row["id"]: row["disposition"] for row in report["ledger"]}


def groups(report):
    return sorted(sorted(each["merged_from"]) for each in report["findings"])
