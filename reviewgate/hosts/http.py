"""Send requests to any host, and deal with retries, rate limits, pages and GraphQL's errors."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import httpx
from msgspec import Struct

from reviewgate.decoding.values import as_float
from reviewgate.hosts import HostError
from reviewgate.model.member import Json
from reviewgate.version import __version__

_BACKOFF = (0.5, 1.0, 2.0)
_PATIENCE = 300.0
"""The longest that one request waits for a rate limit, in seconds."""
_LOG_TAIL = 4 * 2**20
_GRAPHQL_STATUS = {
    **dict.fromkeys(("FORBIDDEN", "INSUFFICIENT_SCOPES"), 403),
    "NOT_FOUND": 404,
    **dict.fromkeys(("RATE_LIMIT", "RATE_LIMITED", "graphql_rate_limit"), 429),
}
_GRAPHQL_FAULT = "Something went wrong while executing your query"
"""GitHub's passing fault has no type and no code, so only these words tell it from a refusal."""
_REASONS = ("message", "errors", "error", "error_description")
_LOOPBACK = ("127.0.0.1", "localhost")


class Service(Struct, frozen=True, kw_only=True):
    """One host's API. The token goes to its two addresses and nowhere else."""

    name: str
    server: str
    api: str
    graphql: str | None = None
    accept: str = "application/json"
    token_header: tuple[str, str] = ("Authorization", "Bearer ")
    """The header's name, and what stands before the token in it."""
    write_gap: float = 1.0
    """The seconds between two writes, which keep a host from taking them for abuse."""
    read_only: str
    """What to do about a write that is refused."""
    api_variable: str
    """The variable with which a user sets `api`."""
    remedies: Mapping[int, str]
    """What to do about a refusal, by its status."""


class Transport:
    """Reads are tried again after a passing fault. Writes are only if the host refused them."""

    def __init__(
        self,
        service: Service,
        token: str,
        sleep: Callable[[float], None],
        tell: Callable[[str], None],
        patient: bool,
    ) -> None:
        self._backoff: tuple[float, ...] = _BACKOFF if patient else ()
        self._patience = _PATIENCE if patient else 0.0
        self._service, self._token, self._sleep, self._tell = service, token, sleep, tell
        self._http = httpx.Client(
            timeout=30 if patient else 5,
            headers={"User-Agent": f"reviewgate/{__version__}"},
            mounts={f"all://{host}": None for host in _LOOPBACK},  # No proxy could reach them.
        )
        self._last_write = -service.write_gap

    def close(self) -> None:
        self._http.close()

    def rest(self, method: str, path: str, body: Json | None = None) -> Any:
        response = self._send(method, self._service.api + path, body, write=method != "GET")
        return self._json(response, write=method != "GET")

    def pages(self, path: str, query: Mapping[str, str] | None = None) -> Iterator[Any]:
        """Yield each page. Only the query of a `Link` is used, so it cannot lead the token elsewhere."""
        url = httpx.URL(self._service.api + path, params={"per_page": "100", **(query or {})})
        seen = set()
        while url not in seen:
            seen.add(url)
            response = self._send("GET", str(url))
            yield self._json(response)
            if link := response.links.get("next", {}).get("url"):
                url = url.copy_merge_params(httpx.URL(link).params)
            elif page := response.headers.get("x-next-page"):
                url = url.copy_set_param("page", page)
            else:
                return
        raise HostError(f"the pages of {path} go round in a circle", remedy="Try again later.")

    def graphql(self, query: str, variables: Json, *, write: bool = False) -> Any:
        body = {"query": query, "variables": variables}
        response = self._send("POST", self._service.graphql or "", body, write=write)
        return self._json(response, write=write).get("data")

    def download(self, path: str) -> bytes:
        """Return the end of a file. A host masks only a job's own secrets, so ours is masked here."""
        content = self._download(path)
        return content.replace(self._token.encode(), b"***") if len(self._token) >= 8 else content

    def write_once(self, write: Callable[[], None], arrived: Callable[[], bool]) -> None:
        """Write, and after an unclear answer write again only if `arrived` shows that it was lost."""
        for last in (False, True):
            try:
                return write()
            except HostError as error:
                if not error.uncertain:
                    raise
                self._sleep(2)
                if arrived():
                    return None
                if last:
                    raise
        return None

    def _download(self, path: str) -> bytes:
        """Follow a redirect to where the file is stored, without the token."""
        response = self._send("GET", self._service.api + path, redirects=True)
        if not response.has_redirect_location:
            return response.content[-_LOG_TAIL:]
        address = response.url.join(response.headers["location"])
        status = None
        for pause in (0, *_BACKOFF):
            self._sleep(pause)
            try:
                with self._http.stream("GET", address, follow_redirects=True) as stream:
                    status, tail = stream.status_code, bytearray()
                    for chunk in stream.iter_bytes():
                        tail += chunk
                        del tail[:-_LOG_TAIL]
            except httpx.HTTPError:
                continue
            if status == 200:
                return bytes(tail)
            if status < 500:
                break
        raise HostError(f"the download of {path} failed", remedy="Try again later.", status=status)

    def _send(
        self, method: str, url: str, body: Json | None = None, *, write: bool = False, redirects: bool = False
    ) -> httpx.Response:
        name, variable = self._service.name, self._service.api_variable
        pauses, waited, limits = iter(() if write else self._backoff), 0.0, 0
        while True:
            try:
                response = self._once(method, url, body, write)
            except httpx.InvalidURL as fault:
                raise HostError(f"{url} is no address: {fault}", remedy=f"Check {variable}.") from None
            except httpx.HTTPError as fault:
                error = HostError(
                    f"{self._service.server} cannot be reached: {fault or type(fault).__name__}",
                    remedy=f"Check the network and {variable}.",
                    uncertain=write,
                )
            else:
                status, message = _fault(response, graphql=url == self._service.graphql)
                if not status or (redirects and response.has_redirect_location):
                    return response
                if (wait := _rate_limit(response, status, message, limits)) is not None:
                    waited, limits = waited + wait, limits + 1
                    if waited > self._patience or limits > 4 or (limits > 2 and wait > 60):
                        remedy = f"Try again in {wait / 60:.0f} minutes." if wait > 90 else "Try again later."
                        raise HostError(f"{name}'s rate limit is used up", remedy=remedy, status=429)
                    self._tell(f"waiting {wait:.0f} s for the rate limit")
                    self._sleep(wait)
                    continue
                error = self._explain(response.request, status, message, write)
                if status < 500:
                    raise error
            if (pause := next(pauses, None)) is None:
                raise error
            self._sleep(pause)

    def _once(self, method: str, url: str, body: Json | None, write: bool) -> httpx.Response:
        header, scheme = self._service.token_header
        headers = {header: scheme + self._token, "Accept": self._service.accept}
        if write:
            self._sleep(max(0.0, self._last_write + self._service.write_gap - time.monotonic()))
        try:
            return self._http.request(method, url, json=body, headers=headers)
        finally:
            if write:
                self._last_write = time.monotonic()

    def _explain(self, request: httpx.Request, status: int, message: str, write: bool) -> HostError:
        remedy = "Try again later." if status >= 429 else self._service.remedies.get(status)
        if read_only := write and status in (403, 404):
            remedy = f"The token is read-only here. {self._service.read_only}"
        what = f"{self._service.name} answered {status} to {request.method} {request.url.path}"
        is_graphql = str(request.url) == self._service.graphql
        if is_graphql and status in (400, *_GRAPHQL_STATUS.values()):
            what = f"{self._service.name} refused a GraphQL {'write' if write else 'query'} ({status})"
        message = " ".join(message.replace(self._token, "***").split())[:300]
        return HostError(
            f"{what}: {message}" if message else what,
            remedy=remedy,
            status=status,
            read_only=read_only,
            uncertain=write and (status >= 500 or (status == 400 and is_graphql)),
        )

    def _json(self, response: httpx.Response, *, write: bool = False) -> Any:
        try:
            return response.json()
        except ValueError:
            raise HostError(
                f"the answer to {response.request.url.path} is not JSON",
                remedy=f"Check {self._service.api_variable}, and any proxy.",
                uncertain=write,
            ) from None


def _fault(response: httpx.Response, *, graphql: bool) -> tuple[int, str]:
    """Return the status and message of a failure, else 0. GraphQL fails under HTTP 200 too."""
    if response.is_success and not graphql:
        return 0, ""
    try:
        data = response.json()
    except ValueError:
        data = None
    if not response.is_success:
        said = [data.get(key) for key in _REASONS] if isinstance(data, dict) else []
        return response.status_code, ": ".join(map(str, filter(None, said)))
    if not isinstance(data, dict):
        return 502, "the answer is no JSON object"
    if not (errors := data.get("errors")):
        return 0, ""
    first = errors[0] if isinstance(errors, list) and isinstance(errors[0], dict) else {"message": errors}
    message = str(first.get("message") or first.get("type"))
    status = _GRAPHQL_STATUS.get(str(first.get("type"))) or _GRAPHQL_STATUS.get(str(first.get("code")))
    return status or (502 if _GRAPHQL_FAULT in message else 400), message


def _rate_limit(response: httpx.Response, status: int, message: str, earlier: int) -> float | None:
    """Return the seconds to wait, or None if this is no rate limit that waiting is known to lift."""
    headers = response.headers
    if status not in (403, 429):
        return None
    if (after := as_float(headers.get("retry-after"))) is not None:
        return max(after, 0.0)
    for prefix in ("x-ratelimit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0" and (reset := as_float(headers.get(f"{prefix}-reset"))):
            return max(reset - time.time(), 0.0) + 1
    if response.status_code == 429 or (response.status_code == 403 and "rate limit" in message.lower()):
        return 60.0 * (earlier + 1)
    return None
