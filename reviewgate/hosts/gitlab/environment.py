"""Read from variables and remotes which GitLab, project, token and merge request are meant, offline."""

import os
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from reviewgate.hosts import OTHER_FORGES, HostError, checked_token
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Change, Remote

REQUESTS = "/-/merge_requests"
"""This ends the address of a project's merge requests."""
_FULL_HISTORY = 'Set the job\'s variable `GIT_DEPTH: "0"`.'
_OTHER_FORGES = rf"github|\.ghe\.com|{OTHER_FORGES}"


class Target(Struct, frozen=True, kw_only=True):
    """A project on one GitLab. The token goes to `api` and nowhere else."""

    api: str
    host: str
    project: str
    """Its number, or its path with any subgroups."""
    remote: Remote | None
    """The remote that has its commits."""


def is_known(remote: Remote, env: Mapping[str, str]) -> bool:
    """Tell whether the remote's server is named like a GitLab, or is the one that GITLAB_HOST names."""
    return "gitlab" in _name(remote) or bool(_name(remote) and _name(remote) == _name(_stated(env)))


def find_target(remotes: Sequence[Remote], env: Mapping[str, str], url: str | None = None) -> Target:
    """Find the project. `url` may name it but never chooses the server, which would get the token."""
    linked = Remote("", url.removesuffix(REQUESTS)) if url else None
    api = env.get("CI_API_V4_URL", "").rstrip("/")
    usable = [each for each in remotes if api or (each.host and not re.search(_OTHER_FORGES, each.host))]
    for wanted in () if api else (linked, _stated(env)):
        usable = [each for each in usable if not (wanted and wanted.host) or _name(each) == _name(wanted)]
    path = linked.path if linked else env.get("CI_MERGE_REQUEST_PROJECT_PATH") or env.get("CI_PROJECT_PATH")
    usable.sort(key=lambda each: (each.path != path, not is_known(each, env)))
    remote = usable[0] if usable else None
    if not api and not remote:
        raise HostError(
            f"no remote of this repository is on {(linked or _stated(env)).host or 'GitLab'}",
            remedy="Run it in a clone of the merge request's project, or set CI_API_V4_URL.",
        )
    if not api and remote:
        server = _stated(env) if _stated(env).host else remote
        api = f"{'http' if server.url.startswith('http://') else 'https'}://{server.host}"
        api += f"/{server.path}/api/v4" if server is not remote and server.path else "/api/v4"
    if not (address := re.fullmatch(r"https?://([^/@\s]+)/?(\S*?)/?(?:api/v4)?", api)):
        raise HostError("CI_API_V4_URL is no web address", remedy="Start it with https://.")
    named = linked or (remote if remote and remote.host else None)
    # GitLab may be installed in a folder of its server, which is no part of a project's path.
    project = (not linked and _pipeline_project(env)) or (named and named.path.removeprefix(f"{address[2]}/"))
    if not project or not project.strip("."):
        raise HostError(
            "the project is unknown", remedy="Pass the merge request's URL, or set CI_PROJECT_ID."
        )
    return Target(api=api, host=address[1], project=project, remote=remote)


def remote_of(target: Target, path: str, remotes: Sequence[Remote]) -> Remote | None:
    """Return the remote that leads to another project on the same server."""
    wanted = (path.lower(), _name(target.remote) if target.remote else None)
    return next((each for each in remotes if (each.path.lower(), _name(each)) == wanted), None)


def find_token() -> str:
    remedy = "Set GITLAB_TOKEN to an access token with the scope `api`. CI_JOB_TOKEN cannot do this."
    return checked_token(os.environ.get("GITLAB_TOKEN", "").strip(), "GitLab", remedy)


def parse_reference(text: str) -> tuple[int, str] | None:
    """Return the number in a merge request's URL, and the address of its project's merge requests."""
    match = re.fullmatch(rf"(https?://[^/\s]+/\S+?{REQUESTS})/([1-9]\d{{0,8}})(?:[/?#]\S*)?", text)
    return (int(match[2]), match[1]) if match else None


def pipeline_request() -> int | None:
    """Return the number of the merge request that this pipeline runs for."""
    number = os.environ.get("CI_MERGE_REQUEST_IID", "")
    return int(number) if re.fullmatch(r"[1-9]\d{0,8}", number) else None


def pipeline_change() -> Change | None:
    """Return the change of the merge request that this pipeline runs for."""

    def request(name: str) -> str:
        return os.environ.get(f"CI_MERGE_REQUEST_{name}", "")

    # Only merged-results pipelines and merge trains know the two branches' own commits.
    base = request("TARGET_BRANCH_SHA") or request("DIFF_BASE_SHA")
    if base:
        head = request("SOURCE_BRANCH_SHA") or os.environ.get("CI_COMMIT_SHA", "")
        fork = request("SOURCE_PROJECT_ID") != request("PROJECT_ID")
        target = None if request("TARGET_BRANCH_SHA") else request("TARGET_BRANCH_NAME")
        return Change(base=base, head=head, fork=fork, target=target, remedy=_FULL_HISTORY)
    if request("IID"):
        raise ReviewgateError(
            "GitLab names no base commit for this merge request",
            remedy="Set CI_MERGE_REQUEST_DIFF_BASE_SHA to it.",
        )
    return None


def _pipeline_project(env: Mapping[str, str]) -> str | None:
    """A fork runs the pipeline of a merge request that belongs to its parent."""
    own = env.get("CI_PROJECT_ID")
    is_source = own == env.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID")
    return (is_source and env.get("CI_MERGE_REQUEST_PROJECT_ID")) or own


def _stated(env: Mapping[str, str]) -> Remote:
    address = env.get("GITLAB_HOST", "").strip()
    return Remote("", address if "://" in address or not address else f"https://{address}")


def _name(remote: Remote) -> str:
    """Leave out the port, which differs between SSH and the web."""
    return (remote.host or "").partition(":")[0]
