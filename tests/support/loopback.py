"""What the stand-ins for GitHub and GitLab share: a server, faults, pages and a real bare repository."""

import json
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "made-up-token-for-loopback"
NUMBER = 7
BRANCH = "feature"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    authorization: str | None
    body: dict

    @property
    def label(self):
        """What `fail` matches: `GET /user`, `POST /graphql query`, `POST /graphql mutation`."""
        operation = re.match(r"\s*(\w*)", self.body.get("query", ""))[1]
        return f"{self.method} {self.path} {operation}".strip()

    @property
    def is_write(self):
        return self.method != "GET" and not self.label.endswith("query")


@dataclass
class Fault:
    pattern: str
    status: int
    body: object
    headers: dict
    times: int
    carried_out: bool


class Loopback:
    """Use it in a `with`, and give `env` to the command."""

    def __init__(self, remote):
        self.remote = remote
        self.read_only = False
        self.permissions = {"me": "admin", "maintainer": "write"}
        self.most_files = 3000
        self.requests, self.faults = [], []
        self.on_request = lambda request: None
        self.clock = time.monotonic
        self._written = []
        self._ids = count(5_000_000_001)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern, status, *, times=10**6, body=None, headers=None, carried_out=False):
        """Answer matching requests with a fault. With `carried_out`, a write takes effect all the same."""
        body = {"message": "Injected fault"} if body is None else body
        self.faults.append(Fault(pattern, status, body, headers or {}, times, carried_out))

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.remote, capture_output=True, text=True)

    def tip(self, branch):
        return self.git("rev-parse", f"refs/heads/{branch}").stdout.strip() if self.remote else "0" * 40

    def files(self):
        """The request's diff: the old path, the new path and the hunks of each file."""
        patch = self.git("diff", "-M", "--no-prefix", f"main...{BRANCH}").stdout
        parts = re.findall(r"(?ms)^diff --git (\S+) (\S+)\n.*?(?:^(@@.*?))?(?=^diff --git|\Z)", patch)
        return parts[: self.most_files]

    def shown(self, path):
        """For each line of the head in the diff: its hunk, old number and sign, and the hunk so far."""
        patch, lines = next((hunks for _, new, hunks in self.files() if new == path), ""), {}
        for row in patch.splitlines():
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
                hunk, old, new, seen = row, int(header[1]) or 1, int(header[2]), row
            elif row[0] != "\\":
                seen += f"\n{row}"
                if row[0] != "-":
                    lines[new] = (hunk, old, row[0], seen)
                old, new = old + (row[0] != "+"), new + (row[0] != "-")
        return lines

    def follow(self, commit, path, line):
        """Where a line of a commit is on the branch now, or None if it was changed."""
        patch, shift = self.git("diff", "-U0", commit, BRANCH, "--", path).stdout, 0
        for start, removed, added in re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?", patch):
            start, removed, added = int(start), int(removed or 1), int(added or 1)
            if start <= line < start + removed:
                return None
            shift += (added - removed) * (start < line)
        return line + shift

    def is_too_fast(self, a_minute):
        """Count one write against a limit."""
        self._written = [each for each in self._written if each > self.clock() - 60]
        if len(self._written) >= a_minute:
            return True
        self._written.append(self.clock())
        return False

    def handle(self, request):
        """Status, headers and body."""
        self.requests.append(request)
        self.on_request(request)
        fault = next((f for f in self.faults if f.times and re.search(f.pattern, request.label)), None)
        answer = self._route(request) if not fault or fault.carried_out else None
        if fault:
            fault.times -= 1
            return fault.status, fault.headers, fault.body
        return answer

    def _page(self, request, items, key=None):
        size, page = (
            min(int(request.query.get("per_page", self.page_size)), 100),
            int(request.query.get("page", 1)),
        )
        part, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            query = urlencode(request.query | {"page": page + 1})
            headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return 200, headers, {key: part, "total_count": len(items)} if key else part


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        request = Request(
            self.command,
            url.path,
            dict(parse_qsl(url.query)),
            self.headers["Authorization"] or self.headers["PRIVATE-TOKEN"],
            body,
        )
        status, headers, data = self.server.host.handle(request)
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        try:
            self.send_response(status)
            for name, value in (
                headers | {"Content-Length": len(content), "Content-Type": "application/json"}
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:  # A test killed the client.
            pass

    do_GET = do_POST = do_PATCH = do_PUT = answer

    def log_message(self, *_):
        pass
