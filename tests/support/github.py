"""A GitHub on loopback: one pull request, whose branches are in a real bare repository.

With `checked`, each GraphQL query is executed on GitHub's published schema, and REST traffic is validated
against its OpenAPI description.
"""

import json
import re
from functools import cache

import graphql

from tests.support.loopback import BRANCH, NUMBER, TOKEN, Loopback
from tests.support.openapi import violations
from tests.support.shared import TOOLS

SLUG = "OWNER/app"
WEB = f"https://github.invalid/{SLUG}"
_ORIGINAL = ("originalLine", "originalStartLine")


@cache
def published_schema():
    data = json.loads((TOOLS / "node_modules/@octokit/graphql-schema/schema.json").read_bytes())
    return graphql.build_client_schema(data.get("data", data), assume_valid=True)


class FakeGitHub(Loopback):
    """Without a `remote` it serves only comments."""

    page_size = 30

    def __init__(self, remote=None, *, checked=False):
        super().__init__(remote)
        self.checked = checked
        self.user = "me"
        """None for the token of a workflow, which cannot read /user."""
        self.author = "me"
        self.pull = {}
        """Overrides for the REST form of the pull request."""
        self.unknown_polls = 0
        self.decision = None
        self.threads, self.reviews, self.comments, self.earlier = [], [], [], []
        self.check_runs, self.statuses, self.annotations, self.logs = [], [], {}, {}
        self.workflow_runs, self.jobs = [], {}
        self.can_resolve = True
        self.violations = []
        self.env = {
            "GITHUB_API_URL": self.url,
            "GITHUB_GRAPHQL_URL": f"{self.url}/graphql",
            "GITHUB_REPOSITORY": SLUG,
            "GH_TOKEN": TOKEN,
        }

    def __exit__(self, *_):
        super().__exit__()
        assert not self.violations, sorted(set(self.violations))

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
            "subjectType": "LINE",
            "comments": [],
        }
        own = {
            key: fields.pop(key)
            for key in ("diffHunk", "fullDatabaseId", "authorAssociation", "isMinimized", "state")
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
            "isMinimized": False,
            "state": "SUBMITTED",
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

    def settle(self, index, by="maintainer", resolved=True):
        resolver = {"login": by} if resolved else None
        self.threads[index].update(isResolved=resolved, resolvedBy=resolver)

    # What tests look at.

    @property
    def inline(self):
        """The path, first line, last line, text and resolution of each thread."""
        return [
            (t["path"], t.get("startLine") or t["line"], t["line"], t["comments"][0]["body"], t["isResolved"])
            for t in self._followed()
        ]

    @property
    def login(self):
        return self.user or "github-actions[bot]"

    def replies(self, thread):
        return [comment["body"] for comment in thread["comments"][1:] if comment["viewerDidAuthor"]]

    # The server.

    def _route(self, request):
        answer = self._answer(request)
        if self.checked and not request.path.startswith(("/graphql", "/storage")):
            self.violations += violations(request, answer[0], answer[2])
        return answer

    def _answer(self, request):
        if match := re.fullmatch(r"/storage/(\d+)", request.path):
            return 200, {}, self.logs[int(match[1])].encode()
        if request.authorization != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        refusal = "Resource not accessible by integration"
        if request.is_write and self.is_too_fast(80):
            return 403, {"Retry-After": 60}, {"message": "You have exceeded a secondary rate limit."}
        if request.path == "/graphql":
            unable = "resolveReviewThread" in request.body["query"] and not self.can_resolve
            if request.is_write and (self.read_only or unable):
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
        if rest == "actions/runs" and self.workflow_runs:
            return self._page(request, self.workflow_runs, "workflow_runs")
        if match := re.fullmatch(r"actions/runs/(\d+)/jobs", rest):
            return self._page(request, self.jobs[int(match[1])], "jobs")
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
            listed = {key: value for key, value in self._pull().items() if not key.startswith("merge")}
            return self._page(request, [listed] * (request.query.get("head") == f"OWNER:{BRANCH}"))
        if rest == f"pulls/{NUMBER}/files":
            files = [
                {"filename": new, "previous_filename": old, "patch": hunks}
                for old, new, hunks in self.files()
            ]
            return self._page(request, files)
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
        for first in (thread["comments"][0] for thread in self.threads):
            if (request.method, rest) == ("PATCH", f"pulls/comments/{first['fullDatabaseId']}"):
                first["body"] = request.body["body"]
                return 200, {}, {"body": first["body"]}
        if request.method == "POST" and rest in (f"pulls/{NUMBER}/reviews", f"pulls/{NUMBER}/comments"):
            return self._review(request.body, whole=rest.endswith("reviews"))
        return None

    def _review(self, review, *, whole):
        entries = review["comments"] if whole else [review]
        shown = {path: self.shown(path) for path in {entry["path"] for entry in entries}}

        def fits(entry):
            lines, last = shown[entry["path"]], entry["line"]
            first = entry.get("start_line", last)
            is_range = "start_line" not in entry or (first < last and entry.get("start_side") == "RIGHT")
            in_hunk = first in lines and last in lines and lines[first][0] == lines[last][0]
            return is_range and in_hunk and entry["side"] == "RIGHT" and len(entry["body"]) <= 65_536

        if any(each["state"] == "PENDING" for each in self.reviews):
            return _unprocessable("User can only have one pending review per pull request")
        if review["commit_id"] != self.tip(BRANCH) or not all(map(fits, entries)):
            return _unprocessable("Line could not be resolved")
        state = "SUBMITTED" if "event" in review or not whole else "PENDING"
        for entry in entries:
            start = dict.fromkeys(("startLine", "originalStartLine"), entry.get("start_line"))
            hunk = shown[entry["path"]][entry["line"]][3]
            self.thread(
                entry["body"], entry["path"], entry["line"], self.login, diffHunk=hunk, state=state, **start
            )
            self.threads[-1]["followed"] = True
        number = self.review(
            review["body"] * whole, self.login, "PENDING" if state == "PENDING" else "COMMENTED"
        )
        return 200 if whole else 201, {}, {"id": number}

    def _followed(self):
        """Move the threads that were posted through the API with their code, as a push does."""
        head = self.tip(BRANCH)
        for thread in self.threads:
            first = thread["comments"][0]
            if thread.get("followed") and first["commit"]["oid"] != head:
                written = first["originalCommit"]["oid"], thread["path"]
                line, start = (thread[key] and self.follow(*written, thread[key]) for key in _ORIGINAL)
                thread.update(line=line, startLine=line and start, isOutdated=not line)
                first["commit"] = {"oid": head} if line else first["commit"]
        return self.threads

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
            state = "PENDING" if any(each["state"] == "PENDING" for each in self.reviews) else "SUBMITTED"
            return {"comment": self.answer(node, input["body"], self.login, state=state)}

        def settle(input, resolved):
            index = [each["id"] for each in self.threads].index(input["threadId"])
            self.settle(index, self.login, resolved)
            return {"thread": thread(self.threads[index])}

        threads = self._followed() if any("followed" in each for each in self.threads) else self.threads
        pull = {"reviewDecision": self.decision, "reviewThreads": _connection([*map(thread, threads)])}
        root = {
            "viewer": {"login": self.login},
            "repository": lambda **_: {"nameWithOwner": SLUG, "pullRequest": lambda number: pull},
            "node": lambda id: next(thread(each) for each in self.threads if each["id"] == id),
            "addPullRequestReviewThreadReply": reply,
            "resolveReviewThread": lambda input: settle(input, True),
            "unresolveReviewThread": lambda input: settle(input, False),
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


def _unprocessable(reason):
    return 422, {}, {"message": "Unprocessable Entity", "errors": [reason]}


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
