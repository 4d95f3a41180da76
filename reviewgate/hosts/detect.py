"""Which repository on which GitHub is meant, and with which token. Nothing here connects."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from reviewgate.git.repository import Repository
from reviewgate.hosts.base import GitHubError

_PREFERRED = ("upstream", "origin", "github")
_OTHER_FORGES = r"gitlab|bitbucket|codeberg|gitea|forgejo|gitee|sr\.ht|azure\.com|visualstudio|googlesource"
_SLUG = r"(?!\.\.?/)[\w.-]+/(?!\.\.?$)[\w.-]+"


class Remote(Struct, frozen=True):
    name: str
    url: str

    @property
    def host(self) -> str | None:
        """With its port, where that is the web server's. None for a path on this computer."""
        web = re.match(r"(?i)https?://(?:[^/]*@)?([^/]+)", self.url)
        ssh = re.match(r"(?i)(?:(?:git\+)?ssh|git)://(?:[^/]*@)?([^/:]+)", self.url)
        match = web or ssh or re.match(r"(?:[^/@]*@)?([^/:]{2,}):(?!//)", self.url)
        if not match:
            return None
        host = match[1].lower()
        # `github.com-work` is the usual way to name a second key in an SSH config.
        return "github.com" if re.fullmatch(r"(www\.|ssh\.)?github\.com([-_][\w-]+)?", host) else host

    @property
    def slug(self) -> str:
        """`OWNER/NAME`, from the end of its address."""
        return "/".join(re.split(r"[/:\\]", self.url.rstrip("/").removesuffix(".git"))[-2:])


class Target(Struct, frozen=True, kw_only=True):
    """A repository on one GitHub. The token goes to these two addresses and nowhere else."""

    api: str
    graphql: str
    slug: str
    remote: Remote | None
    """Where its commits are."""
    host: str
    certain: bool
    """False if the host is only taken for a GitHub Enterprise Server."""


def remotes_of(repo: Repository | None) -> list[Remote]:
    """The likeliest home of pull requests first: the one that `gh` has chosen, else a fork's upstream."""
    listing = repo.run("config", "-z", "--get-regexp", r"^remote\.", check=False) if repo else ""
    settings = dict(entry.partition("\n")[::2] for entry in reversed(listing.split("\0")))
    remotes = [Remote(key[7:-4], url) for key, url in settings.items() if key.endswith(".url")]

    def rank(remote: Remote) -> tuple[bool, int, str]:
        order = _PREFERRED.index(remote.name) if remote.name in _PREFERRED else len(_PREFERRED)
        return f"remote.{remote.name}.gh-resolved" not in settings, order, remote.name

    return sorted(remotes, key=rank)


def find_target(remotes: Sequence[Remote], env: Mapping[str, str], url: str | None = None) -> Target:
    """`url` names the repository. It never chooses the host, or a link could ask for the token."""
    linked = Remote("", url) if url else None
    named = linked.slug if linked else env.get("GITHUB_REPOSITORY")
    api, graphql = (env.get(name, "").rstrip("/") for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"))
    stated = bool(api or graphql)
    usable = [r for r in remotes if stated or _may_be_github(r.host)]
    if linked and not stated:
        usable = [remote for remote in usable if remote.host == linked.host]
    usable.sort(key=lambda r: (r.slug.lower() != (named or "").lower(), r.host != "github.com"))
    remote = usable[0] if usable else None
    if stated:
        api, graphql = api or _api_beside(graphql), graphql or f"{api.removesuffix('/v3')}/graphql"
    elif remote and remote.host:
        api, graphql = _endpoints(remote.host)
    else:
        raise GitHubError(
            f"no remote of this repository is on {linked.host if linked else 'GitHub'}",
            remedy="Run it in a clone of the pull request's repository, or set GITHUB_API_URL.",
        )
    slug = named or (remote.slug if remote else "")
    if not re.fullmatch(_SLUG, slug):
        raise GitHubError(
            "the repository's owner and name are unknown",
            remedy="Pass the pull request's URL, or set GITHUB_REPOSITORY to OWNER/NAME.",
        )
    hosts = [re.fullmatch(r"https?://([^/@\s]+)\S*", address) for address in (api, graphql)]
    if not (hosts[0] and hosts[1]):
        raise GitHubError(
            "GITHUB_API_URL or GITHUB_GRAPHQL_URL is no web address", remedy="Start it with https://."
        )
    host = hosts[0][1].removeprefix("api.")
    certain = stated or _is_cloud(host) or host == env.get("GH_HOST")
    return Target(api=api, graphql=graphql, slug=slug, remote=remote, host=host, certain=certain)


def find_token(target: Target) -> str:
    """`GH_TOKEN`, `GITHUB_TOKEN`, else what `gh` holds for this host."""
    token = os.environ.get("GH_TOKEN", "").strip() or os.environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        with suppress(OSError, subprocess.SubprocessError):
            command = ["gh", "auth", "token", "--hostname", target.host]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
            token = "" if done.returncode else done.stdout.decode("utf-8", "replace").strip()
    if not token:
        raise GitHubError(
            "there is no GitHub token", remedy="Set GH_TOKEN or GITHUB_TOKEN, or run: gh auth login"
        )
    if not re.fullmatch(r"[!-~]+", token):  # The HTTP library would quote it in its error.
        raise GitHubError("the GitHub token holds a space or a stray character", remedy="Set it again.")
    return token


def _may_be_github(host: str | None) -> bool:
    """A name without a dot is an alias from an SSH or git config."""
    return bool(host and "." in host and not re.search(_OTHER_FORGES, host))


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _endpoints(host: str) -> tuple[str, str]:
    if _is_cloud(host):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    return f"https://{host}/api/v3", f"https://{host}/api/graphql"


def _api_beside(graphql: str) -> str:
    root = graphql.removesuffix("/graphql")
    return f"{root}/v3" if urlsplit(root).path.endswith("/api") else root
