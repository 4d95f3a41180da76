"""Read from variables and remotes which GitHub, repository, token and event are meant, offline."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from reviewgate.decoding.values import as_int
from reviewgate.hosts import OTHER_FORGES, HostError, checked_token
from reviewgate.hosts.github.parse import Pull
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Change, Remote
from reviewgate.runners.process import child_environment

_OTHER_FORGES = f"gitlab|{OTHER_FORGES}"
_FULL_HISTORY = "Set `fetch-depth: 0` on actions/checkout."
_SLUG = r"(?!\.\.?/)[\w.-]+/(?!\.\.?$)[\w.-]+"


class Target(Struct, frozen=True, kw_only=True):
    """A repository on one GitHub. The token goes to these two addresses and nowhere else."""

    api: str
    graphql: str
    slug: str
    remote: Remote | None
    """The remote that has its commits."""
    host: str
    certain: bool
    """This is false if the host is only taken for a GitHub Enterprise Server."""


def find_target(remotes: Sequence[Remote], env: Mapping[str, str], url: str | None = None) -> Target:
    """Find the repository. `url` may name it but never chooses the host, which would get the token."""
    linked = Remote("", url) if url else None
    named = slug_of(linked) if linked else env.get("GITHUB_REPOSITORY")
    api, graphql = (env.get(name, "").rstrip("/") for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"))
    stated = bool(api or graphql)
    usable = [r for r in remotes if stated or may_be_github(r)]
    if linked and not stated:
        usable = [remote for remote in usable if _host(remote) == _host(linked)]
    usable.sort(key=lambda r: (slug_of(r).lower() != (named or "").lower(), _host(r) != "github.com"))
    remote = usable[0] if usable else None
    if stated:
        api, graphql = api or _api_beside(graphql), graphql or f"{api.removesuffix('/v3')}/graphql"
    elif remote and (server := _host(remote)):
        api, graphql = _endpoints(server)
    else:
        raise HostError(
            f"no remote of this repository is on {_host(linked) if linked else 'GitHub'}",
            remedy="Run it in a clone of the pull request's repository, or set GITHUB_API_URL.",
        )
    slug = named or (slug_of(remote) if remote else "")
    if not re.fullmatch(_SLUG, slug):
        raise HostError(
            "the repository's owner and name are unknown",
            remedy="Pass the pull request's URL, or set GITHUB_REPOSITORY to OWNER/NAME.",
        )
    hosts = [re.fullmatch(r"https?://([^/@\s]+)\S*", address) for address in (api, graphql)]
    if not (hosts[0] and hosts[1]):
        raise HostError(
            "GITHUB_API_URL or GITHUB_GRAPHQL_URL is no web address", remedy="Start it with https://."
        )
    host = hosts[0][1].removeprefix("api.")
    certain = stated or _is_cloud(host) or host == env.get("GH_HOST")
    return Target(api=api, graphql=graphql, slug=slug, remote=remote, host=host, certain=certain)


def remote_of(target: Target, slug: str, remotes: Sequence[Remote]) -> Remote | None:
    """Return the remote that leads to another repository on the same server."""
    wanted = (slug.lower(), _host(target.remote) if target.remote else None)
    return next((each for each in remotes if (slug_of(each).lower(), _host(each)) == wanted), None)


def find_token(target: Target) -> str:
    """Return `GH_TOKEN`, else `GITHUB_TOKEN`, else what `gh` holds for this host."""
    token = os.environ.get("GH_TOKEN", "").strip() or os.environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        with suppress(OSError, subprocess.SubprocessError):
            command = ["gh", "auth", "token", "--hostname", target.host]
            own = {name: value for name, value in os.environ.items() if name.startswith(("GH_", "GITHUB_"))}
            env = child_environment() | own
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, env=env)
            token = "" if done.returncode else done.stdout.decode("utf-8", "replace").strip()
    return checked_token(token, "GitHub", "Set GH_TOKEN or GITHUB_TOKEN, or run: gh auth login")


def slug_of(remote: Remote) -> str:
    """Return `OWNER/NAME`. GitHub has no subgroups, so anything before that belongs to a proxy."""
    return "/".join(remote.path.split("/")[-2:])


def parse_reference(text: str) -> tuple[int, str] | None:
    """Return the number in a pull request's URL, and the URL of its repository."""
    match = re.fullmatch(r"(https?://[^/\s]+/[^/\s]+/[^/\s]+)/pull/([1-9]\d{0,8})(?:[/?#]\S*)?", text)
    return (int(match[2]), match[1]) if match else None


def workflow_request() -> int | None:
    """Return the number of the pull request that this workflow runs for."""
    match = re.fullmatch(r"refs/pull/(\d{1,9})/\w+", os.environ.get("GITHUB_REF", ""))
    return int(match[1]) if match else None


class Event(Struct, frozen=True):
    """What started the workflow."""

    change: Change | None = None
    number: int | None = None
    without_change: frozenset[str] | None = None
    """For a pull request, the commits that the job may have checked out and that lack its change."""


class _MergeGroup(Struct, frozen=True):
    base_sha: str
    head_sha: str


class _Payload(Struct, frozen=True):
    pull_request: Pull | None = None
    merge_group: _MergeGroup | None = None


def read_event() -> Event:
    path, name = os.environ.get("GITHUB_EVENT_PATH"), os.environ.get("GITHUB_EVENT_NAME", "")
    try:
        payload = msgspec.json.decode(Path(path).read_bytes(), type=_Payload) if path else _Payload()
    except msgspec.DecodeError as error:
        raise ReviewgateError(f"the event cannot be read: {error}", where=path) from None
    if pull := payload.pull_request:
        base, head = pull.base, pull.head
        own = (base.repo and base.repo.full_name) or os.environ.get("GITHUB_REPOSITORY")
        fork = not (own and head.repo and head.repo.full_name == own)  # A deleted fork has no repository.
        default = os.environ.get("GITHUB_SHA", "") if name == "pull_request_target" else ""
        change = Change(base=base.sha, head=head.sha, fork=fork, remedy=_FULL_HISTORY)
        return Event(change, pull.number, frozenset({base.sha, default} - {head.sha}))
    if name.startswith("pull_request"):
        raise ReviewgateError("the event names no pull request", remedy="Check GITHUB_EVENT_PATH.")
    if group := payload.merge_group:  # What is in the queue has been accepted, and so have its decisions.
        return Event(Change(base=group.base_sha, head=group.head_sha, fork=False, remedy=_FULL_HISTORY))
    return Event()


def is_known(remote: Remote, env: Mapping[str, str]) -> bool:
    """Tell whether the remote's server is certain to be a GitHub."""
    stated = (Remote("", env.get("GITHUB_API_URL", "")).host or "").removeprefix("api.")
    return bool((host := _host(remote)) and (_is_cloud(host) or host in (env.get("GH_HOST"), stated)))


def may_be_github(remote: Remote) -> bool:
    """A name without a dot is an alias from an SSH or git config."""
    return bool((host := _host(remote)) and "." in host and not re.search(_OTHER_FORGES, host))


def _host(remote: Remote) -> str | None:
    """`github.com-work` is the usual way to name a second key in an SSH config."""
    is_alias = re.fullmatch(r"(www\.|ssh\.)?github\.com([-_][\w-]+)?", remote.host or "")
    return "github.com" if is_alias else remote.host


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _endpoints(host: str) -> tuple[str, str]:
    if _is_cloud(host):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    return f"https://{host}/api/v3", f"https://{host}/api/graphql"


def _api_beside(graphql: str) -> str:
    root = graphql.removesuffix("/graphql")
    return f"{root}/v3" if urlsplit(root).path.endswith("/api") else root


def trust_workspace() -> None:
    """In a container the checkout belongs to another user, and git reads it only if it is declared safe."""
    workspace, here = os.environ.get("GITHUB_WORKSPACE"), Path.cwd()
    inside = [
        each for each in (here, *here.parents) if workspace and each.is_relative_to(Path(workspace).resolve())
    ]
    for n, folder in enumerate(inside, as_int(os.environ.get("GIT_CONFIG_COUNT")) or 0):
        os.environ[f"GIT_CONFIG_KEY_{n}"] = "safe.directory"
        os.environ[f"GIT_CONFIG_VALUE_{n}"] = folder.as_posix()
        os.environ["GIT_CONFIG_COUNT"] = str(n + 1)
