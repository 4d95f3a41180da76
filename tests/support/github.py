"""A GitHub on loopback: one pull request, whose branches are in a real bare repository.

With `checked`, each GraphQL query is validated and executed on GitHub's published schema.
"""

import json
import re
import subprocess
import threading
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

import graphql

from tests.support.shared import TOOLS

TOKEN = "made-up-token-for-loopback"
SLUG = "OWNER/app"
NUMBER = 7
BRANCH = "feature"
WEB = f"https://github.invalid/{SLUG}"


@cache
def published_schema():
    data = json.loads((TOOLS / "node_modules/@octokit/graphql-schema/schema.json").read_bytes())
    return graphql.build_client_schema(data.get("data", data), assume_valid=True)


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


class FakeGitHub:
    """Use it in a `with`, and give `env` to the command. Without a `remote` it serves only comments."""

    def __init__(self, remote=None, *, checked=False):
        self.remote, self.checked = remote, checked
        self.user = "me"
        """None for the token of a workflow, which cannot read /user."""
        self.author = "me"
        self.read_only = False
        self.permissions = {"me": "admin", "maintainer": "write"}
        self.pull = {}
        """Overrides for the REST form of the pull request."""
        self.unknown_polls = 0
        self.decision = None
        self.threads, self.reviews, self.comments, self.earlier = [], [], [], []
        self.check_runs, self.statuses, self.annotations, self.logs = [], [], {}, {}
        self.requests, self.faults = [], []
        self.on_request = lambda request: None
        self._ids = count(5_000_000_001)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "GITHUB_API_URL": self.url,
            "GITHUB_GRAPHQL_URL": f"{self.url}/graphql",
            "GITHUB_REPOSITORY": SLUG,
            "GH_TOKEN": TOKEN,
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    # What tests set up.

    def thread(self, body, path="app.py", line=1, author="maintainer", **fields):
        """Open a review thread on the branch as it is now. `fields` are GraphQL's. Returns the thread."""
        head = fields.pop("commit", None) or self.tip(BRANCH)
        thread = {
            "__typename": "PullRequestReviewThread",
            "id": f"PRRT_{len(self.threads)}",
            "isResolved": False,
            "isOutdated": False,
            "path": path,
            "line": line,
            "originalLine": line,
            "diffSide": "RIGHT",
            "comments": [],
        }
        own = {
            key: fields.pop(key)
            for key in ("diffHunk", "fullDatabaseId", "authorAssociation")
            if key in fields
        }
        self.threads.append(thread | fields)
        self.answer(self.threads[-1], body, author, commit={"oid": head}, originalCommit={"oid": head}, **own)
        return self.threads[-1]

    def answer(self, thread, body, author, **fields):
        number = next(self._ids)
        kind = "Bot" if (author or "").endswith("[bot]") else "User"
        comment = {
            "fullDatabaseId": str(number),
            "body": body,
            "url": f"{WEB}/pull/{NUMBER}#discussion_r{fields.get('fullDatabaseId', number)}",
            "diffHunk": "",
            "author": author and {"__typename": kind, "login": author.removesuffix("[bot]")},
            "authorAssociation": "COLLABORATOR" if author in self.permissions else "NONE",
            "viewerDidAuthor": author == self.login,
        }
        thread["comments"].append(comment | fields)
        return thread["comments"][-1]

    def review(self, body, author="maintainer", state="COMMENTED"):
        number = next(self._ids)
        url = f"{WEB}/pull/{NUMBER}#pullrequestreview-{number}"
        review = {"id": number, "body": body, "user": _user(author), "state": state, "html_url": url}
        self.reviews.append(review | {"commit_id": self.tip(BRANCH)})
        return number

    def comment(self, body, author):
        self.comments.append({"id": next(self._ids), "body": body, "user": _user(author)})
        return self.comments[-1]

    def check(self, name, conclusion="failure", log=None, annotations=(), app="github-actions"):
        """A check run. With no `log`, its log has expired."""
        number = next(self._ids)
        url = f"{WEB}/actions/runs/4242/job/{number}" if app == "github-actions" else f"{WEB}/runs/{number}"
        run = {"id": number, "name": name, "conclusion": conclusion, "html_url": url, "app": {"slug": app}}
        self.check_runs.append(run | {"status": "completed" if conclusion else "in_progress"})
        self.annotations[number] = list(annotations)
        if log is not None:
            self.logs[number] = "".join(f"2026-01-02T03:04:05.6789012Z {line}\n" for line in log.split("\n"))

    def fail(self, pattern, status, *, times=10**6, body=None, headers=None, carried_out=False):
        """Answer matching requests with a fault. With `carried_out`, a write takes effect all the same."""
        body = {"message": "Injected fault"} if body is None else body
        self.faults.append(Fault(pattern, status, body, headers or {}, times, carried_out))

    # What tests look at.

    @property
    def login(self):
        return self.user or "github-actions[bot]"

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def replies(self, thread):
        return [comment["body"] for comment in thread["comments"][1:] if comment["viewerDidAuthor"]]

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.remote, capture_output=True, text=True)

    def tip(self, branch):
        return self.git("rev-parse", f"refs/heads/{branch}").stdout.strip() if self.remote else "0" * 40

    # The server.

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

    def _route(self, request):
        if match := re.fullmatch(r"/storage/(\d+)", request.path):
            return 200, {}, self.logs[int(match[1])].encode()
        if request.authorization != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        refusal = "Resource not accessible by integration"
        if request.path == "/graphql":
            if request.is_write and self.read_only:
                return 200, {}, {"data": None, "errors": [{"type": "FORBIDDEN", "message": refusal}]}
            return 200, {}, self._graphql(request.body["query"], request.body.get("variables") or {})
        if (request.is_write and self.read_only) or (request.path == "/user" and not self.user):
            return 403, {}, {"message": refusal}
        if request.path == "/user":
            return 200, {}, _user(self.user)
        rest = request.path.removeprefix(f"/repos/{SLUG}/")
        answer = self._write(request, rest) if request.is_write else self._read(request, rest)
        return answer or (404, {}, {"message": "Not Found"})

    def _read(self, request, rest):
        if rest == f"pulls/{NUMBER}":
            return 200, {}, self._pull()
        if match := re.fullmatch(r"collaborators/([^/]+)/permission", rest):
            return 200, {}, {"permission": self.permissions.get(match[1], "read")}
        if match := re.fullmatch(r"actions/jobs/(\d+)/logs", rest):
            if int(match[1]) in self.logs:
                return 302, {"Location": f"{self.url}/storage/{match[1]}"}, b""
            return 410, {}, {"message": "Gone"}
        if match := re.fullmatch(r"check-runs/(\d+)/annotations", rest):
            return self._page(request, self.annotations[int(match[1])])
        if match := re.fullmatch(r"commits/(\w+)/pulls", rest):
            numbers = {_pull_number(each) for each in self.earlier if each.get("commit_id") == match[1]}
            return self._page(request, [{"number": number} for number in sorted(numbers)])
        if match := re.fullmatch(r"pulls/(\d+)/comments", rest):
            return self._page(request, [each for each in self.earlier if _pull_number(each) == int(match[1])])
        if re.fullmatch(r"commits/\w+/check-runs", rest):
            return self._page(request, self.check_runs, "check_runs")
        if re.fullmatch(r"commits/\w+/status", rest):
            return self._page(request, self.statuses, "statuses")
        if rest == "pulls":
            return self._page(request, [self._pull()] * (request.query.get("head") == f"OWNER:{BRANCH}"))
        lists = {
            f"pulls/{NUMBER}/reviews": self.reviews,
            f"issues/{NUMBER}/comments": self.comments,
            "pulls/comments": self.earlier[::-1],
        }
        return self._page(request, lists[rest]) if rest in lists else None

    def _write(self, request, rest):
        if len(request.body["body"].encode("utf-16-le")) > 2 * 65_536:
            return 422, {}, {"message": "Body is too long (maximum is 65536 characters)"}
        if (request.method, rest) == ("POST", f"issues/{NUMBER}/comments"):
            return 201, {}, self.comment(request.body["body"], self.login)
        for comment in self.comments:
            if (request.method, rest) == ("PATCH", f"issues/comments/{comment['id']}"):
                comment["body"] = request.body["body"]
                return 200, {}, comment
        return None

    def _page(self, request, items, key=None):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        part, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            query = urlencode(request.query | {"page": page + 1})
            headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return 200, headers, {key: part, "total_count": len(items)} if key else part

    def _pull(self):
        head, base, mergeable = self.tip(BRANCH), self.tip("main"), True
        if self.remote:
            self.git("update-ref", f"refs/pull/{NUMBER}/head", head)
            mergeable = self.git("merge-tree", "--write-tree", base, head).returncode == 0
        if self.unknown_polls:
            self.unknown_polls, mergeable = self.unknown_polls - 1, None
        return {
            "number": NUMBER,
            "title": "Add the cart",
            "body": "It sums prices.",
            "html_url": f"{WEB}/pull/{NUMBER}",
            "state": "open",
            "user": _user(self.author),
            "base": {"sha": base, "ref": "main", "repo": {"full_name": SLUG}},
            "head": {"sha": head, "ref": BRANCH, "repo": {"full_name": SLUG}},
            "mergeable": mergeable,
            "mergeable_state": {True: "clean", False: "dirty", None: "unknown"}[mergeable],
        } | self.pull

    def _graphql(self, query, variables):
        def thread(node):
            return node | {"comments": _connection(node["comments"])}

        def reply(input):
            node = next(each for each in self.threads if each["id"] == input["pullRequestReviewThreadId"])
            return {"comment": self.answer(node, input["body"], self.login)}

        pull = {"reviewDecision": self.decision, "reviewThreads": _connection([*map(thread, self.threads)])}
        root = {
            "viewer": {"login": self.login},
            "repository": lambda **_: {"nameWithOwner": SLUG, "pullRequest": lambda number: pull},
            "node": lambda id: next(thread(each) for each in self.threads if each["id"] == id),
            "addPullRequestReviewThreadReply": reply,
        }
        if not self.checked:
            return {"data": _select(root, graphql.parse(query).definitions[0], variables)}
        return graphql.graphql_sync(
            published_schema(),
            query,
            root,
            variable_values=variables,
            field_resolver=lambda source, info, **arguments: _resolve(source, info.field_name, arguments),
        ).formatted


def _user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _pull_number(comment):
    return int(comment["pull_request_url"].rpartition("/")[2])


def _connection(items):
    def page(first, after=None, **_):
        assert 1 <= first <= 100
        start = int(after or 0)
        info = {"hasNextPage": start + first < len(items), "endCursor": str(start + first)}
        return {"nodes": items[start : start + first], "pageInfo": info}

    return page


def _resolve(source, name, arguments):
    value = source.get(name)
    return value(**arguments) if callable(value) else value


def _select(source, node, variables):
    """Execute a query without a schema."""
    if source is None or node.selection_set is None:
        return source
    if isinstance(source, list):
        return [_select(each, node, variables) for each in source]
    data = {}
    for part in node.selection_set.selections:
        if isinstance(part, graphql.InlineFragmentNode):
            data |= _select(source, part, variables)
            continue
        given = {
            a.name.value: graphql.value_from_ast_untyped(a.value, variables) for a in part.arguments or ()
        }
        data[part.name.value] = _select(_resolve(source, part.name.value, given), part, variables)
    return data


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        request = Request(
            self.command, url.path, dict(parse_qsl(url.query)), self.headers["Authorization"], body
        )
        status, headers, data = self.server.github.handle(request)
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        try:
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:  # A test killed the client.
            pass

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass
