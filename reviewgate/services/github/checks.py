"""One spelling for GitHub's two CI systems: check runs and commit statuses."""

import re

from reviewgate.model.member import Json
from reviewgate.sarif.access import obj
from reviewgate.services.github.shapes import Check

_PASSING = ("success", "neutral", "skipped")
_UNDECIDED = ("", "pending", "expected", "stale")


def from_run(run: Json) -> Check:
    conclusion = str(run.get("conclusion") or "").lower()
    urls = [url for key in ("html_url", "details_url") if isinstance(url := run.get(key), str)]
    actions = re.search(r"/actions/runs/(\d+)(?:/jobs?/(\d+))?", " ".join(urls))
    app, output = obj(run, "app").get("slug"), obj(run, "output")
    job = (
        (int(actions[2]) if actions and actions[2] else run.get("id"))
        if app in (None, "github-actions")
        else None
    )
    return Check(
        name=str(run.get("name") or "unnamed"),
        state="passing" if conclusion in _PASSING else "pending" if conclusion in _UNDECIDED else "failing",
        conclusion=conclusion or str(run.get("status") or "pending"),
        url=next(iter(urls), None),
        summary="\n".join(str(output[key]) for key in ("title", "summary") if output.get(key)),
        id=run.get("id"),
        job=job,
        has_log=bool(job) and bool(app or actions or not urls),
        run=int(actions[1]) if actions else None,
    )


def from_status(status: Json) -> Check:
    state = str(status.get("state") or "pending").lower()
    return Check(
        name=str(status.get("context") or "default"),
        state="passing" if state in _PASSING else "pending" if state in _UNDECIDED else "failing",
        conclusion=state,
        url=status.get("target_url"),
        summary=str(status.get("description") or ""),
    )
