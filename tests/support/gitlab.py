"""A GitLab on loopback: one merge request, whose branches are in a real bare repository.

Its methods for tests are named as `FakeGitHub`'s are, so that `Pull(repo, gitlab=True)` works alike.
"""

import re
from hashlib import sha1

from tests.support.loopback import BRANCH, NUMBER, TOKEN, Loopback

PATH = "group/sub/app"
PROJECT = 42
WEB = f"https://gitlab.invalid/{PATH}"
_LEVELS = {"admin": 50, "write": 30, "read": 20}
_BAD_LINE = (400, {}, {"message": '400 Bad request - Note {:line_code=>["must be a valid line code"]}'})


class FakeGitLab(Loopback):
    page_size = 20

    def __init__(self, remote=None):
        super().__init__(remote)
        self.user = self.author = "me"
        self.pull = {}
        """Overrides for the merge request."""
        self.discussions, self.jobs, self.logs = [], [], {}
        self.quick_actions = []
        """The commands that notes have run."""
        self._users = ["me", "maintainer"]
        self._versions = []
        self.env = {
            "CI_API_V4_URL": f"{self.url}/api/v4",
            "CI_PROJECT_ID": str(PROJECT),
            "GITLAB_TOKEN": TOKEN,
        }

    # What tests set up.

    def thread(self, body, path="app.py", line=1, author="maintainer", **position):
        """Open a thread on the branch as it is now. Without a `path` it is on no line."""
        place = {"position_type": "text", "old_path": path, "new_path": path, "new_line": line}
        position = self._refs() | place | position if path else None
        self.discussions.append({"id": f"{next(self._ids):040x}", "individual_note": False, "notes": []})
        self.answer(self.discussions[-1], body, author, position=position)
        return self.discussions[-1]

    def answer(self, thread, body, author, **fields):
        first = next(iter(thread["notes"]), {})
        note = {"id": next(self._ids), "body": body, "author": self._user(author), "system": False}
        note["created_at"] = self._pushes()[0]["created_at"]
        note |= {"resolvable": True, "resolved": False, "position": first.get("position")} | fields
        if first:
            thread["individual_note"] = False
        thread["notes"].append(note)
        return note

    def comment(self, body, author, **fields):
        self.discussions.append({"id": f"{next(self._ids):040x}", "individual_note": True, "notes": []})
        return self.answer(self.discussions[-1], body, author, resolvable=False, **fields)

    def check(self, name, conclusion="failure", log=None, **fields):
        """A job of the head's pipeline."""
        number = next(self._ids)
        status = {"failure": "failed", "cancelled": "canceled", None: "running"}.get(conclusion, conclusion)
        job = {"id": number, "name": name, "status": status, "web_url": f"{WEB}/-/jobs/{number}"}
        self.jobs.append(job | {"allow_failure": False} | fields)
        self.logs[number] = (
            "section_start:1767225600:step_script\r\x1b[0K\x1b[36;1mExecuting the script\x1b[0;m\n"
            f"{log}\nsection_end:1767225609:step_script\r\x1b[0K"
            "section_start:1767225609:cleanup_file_variables\r\x1b[0KCleaning up project directory\n"
            "section_end:1767225610:cleanup_file_variables\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 1\n"
        ) * bool(log)

    def settle(self, index, by="maintainer", resolved=True):
        for note in self.threads[index]["notes"]:
            note.update(resolved=resolved, resolved_by=self._user(by) if resolved else None)

    # What tests look at.

    @property
    def threads(self):
        return [each for each in self.discussions if each["notes"][0]["resolvable"]]

    @property
    def comments(self):
        return [each["notes"][0] for each in self.discussions if not each["notes"][0]["resolvable"]]

    @property
    def inline(self):
        """The path, first line, last line, text and resolution of each thread."""
        self._follow_all()
        return [
            (
                at["new_path"],
                (at.get("line_range") or {"start": at})["start"]["new_line"],
                at["new_line"],
                note["body"],
                note["resolved"],
            )
            for note in (each["notes"][0] for each in self.threads)
            if (at := note["position"])
        ]

    def replies(self, thread):
        return [note["body"] for note in thread["notes"][1:] if note["author"]["username"] == self.user]

    # The server.

    def _route(self, request):
        if request.authorization != TOKEN:
            return 401, {}, {"message": "401 Unauthorized"}
        if request.is_write and self.read_only:
            why = "The request requires higher privileges than provided by the access token."
            return 403, {}, {"error": "insufficient_scope", "error_description": why, "scope": "api"}
        if request.is_write and self.is_too_fast(300):
            return (
                429,
                {"Retry-After": 60},
                {"message": {"error": "This endpoint has been requested too many times."}},
            )
        if request.path == "/api/v4/user":
            return 200, {}, self._user(self.user)
        own = re.fullmatch(rf"/api/v4/projects/(?:{PROJECT}|{PATH.replace('/', '%2F')})/?(.*)", request.path)
        answer = own and (self._write(request, own[1]) if request.is_write else self._read(request, own[1]))
        return answer or (404, {}, {"message": "404 Not found"})

    def _read(self, request, rest):
        if not rest:
            return 200, {}, {"id": PROJECT, "path_with_namespace": PATH}
        if match := re.fullmatch(r"members/all/(\d+)", rest):
            level = self.permissions.get(self._users[int(match[1]) - 1])
            return level and (200, {}, {"id": int(match[1]), "access_level": _LEVELS[level]})
        if match := re.fullmatch(r"jobs/(\d+)/trace", rest):
            return 200, {}, self.logs[int(match[1])].encode()
        if rest == f"merge_requests/{NUMBER}":
            return 200, {}, self._request()
        lists = {
            "merge_requests": lambda: [self._request()] * (request.query.get("source_branch") == BRANCH),
            "pipelines": list,
            "pipelines/9/jobs": lambda: self.jobs,
            f"merge_requests/{NUMBER}/discussions": lambda: self._follow_all() or self.discussions,
            f"merge_requests/{NUMBER}/versions": self._pushes,
            f"merge_requests/{NUMBER}/diffs": lambda: [
                {"old_path": old, "new_path": new, "diff": hunks} for old, new, hunks in self.files()
            ],
        }
        return self._page(request, lists[rest]()) if rest in lists else None

    def _write(self, request, rest):
        action, body = (
            f"{request.method} {rest.removeprefix(f'merge_requests/{NUMBER}/')}",
            request.body.get("body"),
        )
        if len(body or "") > 1_000_000:
            return 400, {}, {"message": {"note": ["is too long (maximum is 1000000 characters)"]}}
        self.quick_actions += re.findall(r"(?m)^/\w+", re.sub(r"(?ms)^(```+).*?^\1$", "", body or ""))
        if action == "POST notes":
            return 201, {}, self.comment(body, self.user)
        if action == "POST discussions":
            if not self._fits(position := request.body["position"]):
                return _BAD_LINE
            thread = self.thread(body, position["new_path"], author=self.user, **position)
            return 201, {}, thread
        for thread in self.discussions:
            if action == f"POST discussions/{thread['id']}/notes":
                return 201, {}, self.answer(thread, body, self.user)
            if action == f"PUT discussions/{thread['id']}":
                self.settle(self.threads.index(thread), self.user, request.body["resolved"])
                return 200, {}, thread
            for note in thread["notes"]:
                if re.fullmatch(rf"PUT (discussions/{thread['id']}/)?notes/{note['id']}", action):
                    if note["author"]["username"] != self.user:
                        return 403, {}, {"message": "403 Forbidden"}
                    note["body"] = body
                    return 200, {}, note
        return None

    def _fits(self, position):
        path = position["new_path"]
        lines = self.shown(path)

        def is_line(end):
            _, old, sign, _ = lines.get(end.get("new_line"), (None,) * 4)
            code = f"{sha1(path.encode()).hexdigest()}_{old}_{end.get('new_line')}"
            return (
                sign
                and end.get("old_line") == (None if sign == "+" else old)
                and end.get("line_code", code) == code
            )

        return (
            position.items() >= self._refs().items()
            and (position.get("old_path"), path) in [each[:2] for each in self.files()]
            and all(map(is_line, [position, *position.get("line_range", {}).values()]))
        )

    def _follow_all(self):
        """Move each position with its code, as a push does. One whose line changed stays in its commit."""
        refs = self._refs()
        for note in (note for each in self.threads for note in each["notes"]):
            at = note["position"]
            if at and at["head_sha"] != refs["head_sha"] and at.get("new_line"):
                line = self.follow(at["head_sha"], at["new_path"], at["new_line"])
                for end in (at.get("line_range") or {}).values() if line else ():
                    end["new_line"] += line - at["new_line"]
                at.update(refs | {"new_line": line} if line else {})

    def _pushes(self):
        """The heads that the server has seen, newest first and a year apart."""
        refs, count = (
            {k.replace("_", "_commit_"): sha for k, sha in self._refs().items()},
            len(self._versions),
        )
        if not (count and self._versions[0].items() >= refs.items()):
            self._versions.insert(
                0, refs | {"id": count + 1, "created_at": f"{2000 + count}-01-01T00:00:00Z"}
            )
        return self._versions

    def _user(self, name):
        if name not in self._users:
            self._users.append(name)
        return {"id": self._users.index(name) + 1, "username": name}

    def _refs(self):
        base = self.git("merge-base", "main", BRANCH).stdout.strip() if self.remote else "0" * 40
        return {"base_sha": base, "start_sha": self.tip("main"), "head_sha": self.tip(BRANCH)}

    def _request(self):
        refs, conflicts = self._refs(), False
        if self.remote:
            self.git("update-ref", f"refs/merge-requests/{NUMBER}/head", refs["head_sha"])
            conflicts = self.git("merge-tree", "--write-tree", "main", BRANCH).returncode != 0
        states = {job["status"] for job in self.jobs if not job["allow_failure"]}
        status = next((each for each in ("running", "failed") if each in states), "success")
        return {
            "id": 1007,
            "iid": NUMBER,
            "project_id": PROJECT,
            "title": "Add the cart",
            "description": "It sums prices.",
            "web_url": f"{WEB}/-/merge_requests/{NUMBER}",
            "state": "opened",
            "author": self._user(self.author),
            "sha": refs["head_sha"],
            "source_branch": BRANCH,
            "target_branch": "main",
            "source_project_id": PROJECT,
            "target_project_id": PROJECT,
            "diff_refs": refs,
            "has_conflicts": conflicts,
            "detailed_merge_status": "conflict" if conflicts else "mergeable",
            "head_pipeline": {"id": 9, "project_id": PROJECT, "status": status} if self.jobs else None,
        } | self.pull
