"""GitHub or Azure DevOps on loopback, over a real git repository.

    with LoopbackForge("github", remote=bare_repository) as forge:    # or "azure"
        subprocess.run(["flowplan", "publish"], env=os.environ | forge.env)
        [pull] = forge.pulls                # .head .base .title .body .draft .comments .url

        theirs = forge.add_pull("fix", {"app.py": "new text"}, draft=True)
        subprocess.run(["flowplan", "review-pr", theirs.url], env=os.environ | forge.env)

        issue = forge.issues.add("It breaks", labels=["bug"])    # GitHub only; see forge_issues

        forge.fail("forbidden")                     # every request from now on; see FAULTS
        forge.fail("lost reply", times=1, on="POST")
        forge.recover()

`env` points a repository whose remote is a local path at this server, with a dummy token, and
blanks every other forge variable. A pull request needs its branches in `remote`, as on the real
services; without `remote` the forge makes a repository of its own, with a `main` branch.
`requests` lists what arrived. Lists come in pages of `page_size`, and GitHub refuses a diff of
over `diff_file_limit` files. Replies hold the fields of the published API descriptions that
matter to a client, not all of them.
"""

import base64
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.forge_issues import Issues

TOKEN = "dummy-forge-token"
VARIABLES = """GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_HOST GH_REPO
GITHUB_API_URL GITHUB_SERVER_URL GITHUB_REPOSITORY AZURE_DEVOPS_EXT_PAT SYSTEM_ACCESSTOKEN
SYSTEM_COLLECTIONURI SYSTEM_TEAMPROJECT BUILD_REPOSITORY_NAME""".split()  # noqa: SIM905

# Each fault, and the exit code that it should lead to if it lasts.
FAULTS = {
    "unauthorized": 3,
    "sign-in page": 3,  # Azure DevOps's 203; a plain 401 on GitHub.
    "forbidden": 5,
    "not found": 4,
    "invalid": 2,  # 422 on GitHub, 400 on Azure DevOps.
    "conflict": 6,
    "rate limit": 7,  # Lifts in an hour, so nothing waits.
    "secondary rate limit": 7,  # Lifts in a second.
    "server error": 8,
    "lost reply": 8,  # The request is carried out, then the connection is dropped.
}


@dataclass
class StoredPull:
    number: int
    url: str
    head: str
    base: str
    title: str = "A change"
    body: str = ""
    draft: bool = False
    author: str = "dev"
    open: bool = True
    fork: bool = False
    comments: list = field(default_factory=list)
    merged: bool = False
    checks: str | None = None  # GitHub's StatusState.
    reviews: list = field(default_factory=list)  # APPROVED or CHANGES_REQUESTED.
    decision: str | None = None  # Set where a rule asks for reviews.


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    data: object


class LoopbackForge:
    def __init__(self, kind="github", remote=None):
        self.kind, self.remote = kind, remote
        self.pulls, self.requests = [], []
        self.page_size, self.diff_file_limit = 2, 300
        self.issues = Issues(self)
        self._faults = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        if self.remote is None:
            self.remote = self._folder.name
            self.git("init", "--bare", "--template=", "-b", "main")
            self.commit("main", {"README.md": "Shop\n"})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.service = {"github": _GitHub, "azure": _Azure}[self.kind](self)
        self.env = dict.fromkeys(VARIABLES, "") | self.service.env
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def fail(self, fault, times=float("inf"), on=""):
        """Meet the requests whose "METHOD /path" contains `on` with one of FAULTS, a reply of
        your own as (status, body, headers), or a function to run just before the real answer."""
        self._faults.append([fault, times, on])

    def recover(self):
        self._faults.clear()

    def add_pull(self, head, files=None, base="main", **fields):
        """Open a pull request, first committing `files` (None deletes one) on a new branch."""
        if files:
            self.commit(head, files, start=base)
        number = self.issues.next_number("acme/shop")
        self.pulls.append(StoredPull(number, self.service.pull_url(number), head, base, **fields))
        return self.pulls[-1]

    def pull(self, number):
        return next((pull for pull in self.pulls if pull.number == int(number)), None)

    def commit(self, branch, files, start=None):
        script = f"commit refs/heads/{branch}\ncommitter Dev <dev@example.com> 1 +0000\ndata 1\nx\n"
        if parent := self.tip(branch) or (start and self.tip(start)):
            script += f"from {parent}\n"
        stream = script.encode()
        for path, content in files.items():
            name = json.dumps(path, ensure_ascii=False).encode()
            if content is None:
                stream += b"D %s\n" % name
            else:
                data = content.encode() if isinstance(content, str) else content
                stream += b"M 100644 inline %s\ndata %d\n%s\n" % (name, len(data), data)
        self.git("fast-import", "--quiet", stdin=stream)

    def git(self, *args, stdin=b""):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-C", self.remote, *args]
        return subprocess.run(command, input=stdin, env=env, capture_output=True).stdout

    def tip(self, branch):
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}").decode().strip()

    def diff(self, pull, *options, paths=()):
        return self.git("diff", "-M", *options, f"{pull.base}...{pull.head}", "--", *paths)

    def changes(self, pull):
        """(status letter, old path, path, old blob, new blob) for each file."""
        words = iter(self.diff(pull, "--raw", "-z", "--no-abbrev").decode().split("\0")[:-1])
        for word in words:
            *_, old_id, new_id, status = word.split()
            old = next(words)
            yield status[0], old, next(words) if status[0] == "R" else old, old_id, new_id

    def open_pulls(self, head, base=None):
        return [p for p in self.pulls if p.open and p.head == head and base in (None, p.base)]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            fault = self._take_fault(request)
            if isinstance(fault, tuple):
                return fault
            if callable(fault):
                fault()
            elif fault not in (None, "lost reply"):
                return self.service.fault(fault)
            reply = self._route(request)
            return None if fault == "lost reply" else reply

    def _take_fault(self, request):
        for entry in self._faults:
            if entry[1] > 0 and entry[2] in f"{request.method} {request.path}":
                entry[1] -= 1
                return entry[0]
        return None

    def _route(self, request):
        service = self.service
        if refusal := service.refusal(request):
            return refusal
        for method, pattern, action in service.routes:
            match = re.fullmatch(pattern, request.path, re.IGNORECASE)
            if match and method == request.method:
                given = match.groupdict()
                if "pull" in given:
                    given["pull"] = self.pull(given["pull"])
                    if not given["pull"]:
                        continue
                return action(request, **given)
        return service.fault("not found")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, data = dict(parse_qsl(url.query)), sent and json.loads(sent)
        request = Request(self.command, unquote(url.path), query, self.headers, data)
        if not (reply := self.server.forge.answer(request)):
            return
        status, body, headers = reply
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers = {"Content-Type": "application/json; charset=utf-8"} | headers
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        try:
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # A client may stop reading a large file.
            pass

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class _GitHub:
    """Laid out like Enterprise Server: REST under /api/v3, GraphQL at /api/graphql."""

    def __init__(self, forge):
        self.forge = forge
        self.env = {
            "GITHUB_SERVER_URL": forge.url,
            "GITHUB_API_URL": f"{forge.url}/api/v3",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_TOKEN": TOKEN,
        }
        self.repository = {"id": 1, "full_name": "acme/shop", "owner": {"login": "acme"}}
        root = "/api/v3/(?:repos/acme/shop|repositories/1)"
        self.routes = [
            ("GET", root, lambda _: (200, self.repository, {})),
            ("GET", f"{root}/pulls", self.list_pulls),
            ("POST", f"{root}/pulls", self.create),
            ("GET", rf"{root}/pulls/(?P<pull>\d+)", self.get),
            ("GET", rf"{root}/pulls/(?P<pull>\d+)/files", self.files),
            ("GET", rf"{root}/issues/(?P<pull>\d+)/comments", self.comments),
            ("POST", rf"{root}/issues/(?P<pull>\d+)/comments", self.comment),
            ("POST", "/api/graphql", self.graphql),
            *forge.issues.routes,
        ]

    def pull_url(self, number):
        return f"{self.forge.url}/acme/shop/pull/{number}"

    def refusal(self, request):
        return request.headers["Authorization"] != f"Bearer {TOKEN}" and self.fault("unauthorized")

    def error(self, status, message, headers=None, **more):
        docs = "https://docs.github.com/rest"
        body = {"message": message, "documentation_url": docs, "status": str(status), **more}
        return status, body, headers or {}

    def invalid(self, **error):
        error = {"resource": "PullRequest", "code": "custom"} | error
        return self.error(422, "Validation Failed", errors=[error])

    def fault(self, name):
        spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3500}
        return {
            "unauthorized": self.error(401, "Bad credentials"),
            "sign-in page": self.error(401, "Requires authentication"),
            "forbidden": self.error(403, "Resource not accessible by integration"),
            "not found": self.error(404, "Not Found"),
            "invalid": self.invalid(field="base", code="invalid"),
            "conflict": self.error(409, "Git Repository is empty."),
            "rate limit": self.error(403, "API rate limit exceeded for user ID 1.", spent),
            "secondary rate limit": self.error(
                429, "You have exceeded a secondary rate limit.", {"retry-after": 1}
            ),
            "server error": (502, b"<html>Bad gateway</html>", {"Content-Type": "text/html"}),
        }[name]

    def page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), self.forge.page_size)
        number, headers = int(request.query.get("page", 1)), {}
        if number * size < len(items):
            url = self.forge.url + request.path.replace("repos/acme/shop", "repositories/1")
            pages = {"next": number + 1, "last": -(-len(items) // size)}
            headers["Link"] = ", ".join(
                f'<{url}?{urlencode(request.query | {"page": page})}>; rel="{name}"'
                for name, page in pages.items()
            )
        return 200, items[(number - 1) * size : number * size], headers

    def show(self, pull):
        source = {"id": 2, "owner": {"login": pull.author}} if pull.fork else self.repository
        return {
            "number": pull.number,
            "node_id": f"PR_{pull.number}",
            "html_url": pull.url,
            "state": "open" if pull.open else "closed",
            "title": pull.title,
            "body": pull.body or None,
            "user": {"login": pull.author},
            "draft": pull.draft,
            "head": {"ref": pull.head, "sha": self.forge.tip(pull.head), "repo": source},
            "base": {"ref": pull.base, "repo": self.repository},
        }

    def from_label(self, label, base=None):
        owner, _, head = label.rpartition(":")
        pulls = self.forge.open_pulls(head, base)
        return [p for p in pulls if (p.author if p.fork else "acme") == (owner or "acme")]

    def list_pulls(self, request):
        label = request.query.get("head", "")
        pulls = self.from_label(label) if ":" in label else [p for p in self.forge.pulls if p.open]
        return self.page(request, [self.show(pull) for pull in reversed(pulls)])

    def create(self, request):
        forge, data = self.forge, request.data
        owner, _, head = data["head"].rpartition(":")
        for name, branch in (("base", data["base"]), ("head", head)):
            if not forge.tip(branch):
                return self.invalid(field=name, code="invalid")
        if self.from_label(data["head"], data["base"]):
            return self.invalid(message=f"A pull request already exists for {data['head']}.")
        if not forge.git("rev-list", "-1", f"{data['base']}..{head}", "--"):
            return self.invalid(message=f"No commits between {data['base']} and {head}")
        for name, limit in (("title", 256), ("body", 65536)):
            if len(data[name]) > limit:
                return self.invalid(message=f"{name} is too long (maximum is {limit} characters)")
        fields = {name: data[name] for name in ("base", "title", "body", "draft")}
        fields |= {"fork": True, "author": owner} if owner not in ("", "acme") else {}
        return 201, self.show(forge.add_pull(head, **fields)), {}

    def get(self, request, pull):
        count, limit = len(list(self.forge.changes(pull))), self.forge.diff_file_limit
        if not request.headers["Accept"].endswith(".diff"):
            return 200, self.show(pull) | {"changed_files": count}, {}
        if count > limit:
            errors = [{"resource": "PullRequest", "field": "diff", "code": "too_large"}]
            message = f"Sorry, the diff exceeded the maximum number of files ({limit})."
            return self.error(406, message, errors=errors)
        return 200, self.forge.diff(pull), {"Content-Type": "application/vnd.github.diff"}

    def files(self, request, pull):
        status, changes, headers = self.page(request, list(self.forge.changes(pull)))
        entries = []
        for letter, old, path, _, new_id in changes:
            text = self.forge.diff(pull, paths=[old, path]).decode(errors="replace")
            patch = text[text.index("\n@@") + 1 : -1] if "\n@@" in text else ""
            kind = {"A": "added", "D": "removed", "R": "renamed"}.get(letter, "modified")
            changed = len(re.findall(r"\n[+-]", patch))
            entry = {"sha": new_id, "filename": path, "status": kind, "changes": changed}
            entry |= {"patch": patch} if 0 < len(patch) < 500_000 else {}
            entries.append(entry | ({"previous_filename": old} if letter == "R" else {}))
        return status, entries, headers

    def comments(self, request, pull):
        return self.page(request, [{"id": n, "body": c} for n, c in enumerate(pull.comments, 1)])

    def comment(self, request, pull):
        if len(request.data["body"]) > 65536:
            return self.invalid(message="Body is too long (maximum is 65536 characters)")
        pull.comments.append(request.data["body"])
        return 201, {"id": len(pull.comments), "body": pull.comments[-1]}, {}

    def graphql(self, request):
        query, variables = request.data["query"], request.data["variables"]
        if "statusCheckRollup" in query:
            return 200, self.status(**variables), {}
        if "ProjectV2" in query:
            return 200, self.forge.issues.projects(query, variables), {}
        assert "markPullRequestReadyForReview" in query
        self.forge.pull(variables["id"].removeprefix("PR_")).draft = False
        done = {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}
        return 200, {"data": done}, {}

    def status(self, owner, name, number):
        if (owner, name) != ("acme", "shop") or not (pull := self.forge.pull(number)):
            message = f"Could not resolve to a PullRequest with the number of {number}."
            error = {"type": "NOT_FOUND", "path": ["repository", "pullRequest"], "message": message}
            return {"data": {"repository": {"pullRequest": None}}, "errors": [error]}
        rollup = pull.checks and {"state": pull.checks}
        shown = {
            "url": pull.url,
            "state": "MERGED" if pull.merged else "OPEN" if pull.open else "CLOSED",
            "isDraft": pull.draft,
            "reviewDecision": pull.decision,
            "latestOpinionatedReviews": {"nodes": [{"state": state} for state in pull.reviews]},
            "commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
        }
        return {"data": {"repository": {"pullRequest": shown}}}


class _Azure:
    def __init__(self, forge):
        self.forge = forge
        self.env = {
            "SYSTEM_COLLECTIONURI": f"{forge.url}/acme/",
            "SYSTEM_TEAMPROJECT": "Web Shop",
            "BUILD_REPOSITORY_NAME": "shop",
            "AZURE_DEVOPS_EXT_PAT": TOKEN,
        }
        root = "/acme/Web Shop/_apis/git/repositories/shop"
        one = rf"{root}/pullrequests/(?P<pull>\d+)"
        self.routes = [
            ("GET", f"{root}/pullrequests", self.list_pulls),
            ("POST", f"{root}/pullrequests", self.create),
            ("GET", one, lambda _, pull: (200, self.show(pull), {})),
            ("PATCH", one, self.update),
            ("GET", f"{one}/iterations", lambda _, pull: self.listing([{"id": 1}, {"id": 2}])),
            ("GET", f"{one}/iterations/2/changes", self.changes),
            ("GET", rf"{root}/blobs/(?P<blob>\w+)", self.blob),
            ("GET", f"{one}/threads", self.threads),
            ("POST", f"{one}/threads", self.comment),
        ]

    def pull_url(self, number):
        return f"{self.forge.url}/acme/Web%20Shop/_git/shop/pullrequest/{number}"

    def refusal(self, request):
        basic = "Basic " + base64.b64encode(f":{TOKEN}".encode()).decode()
        if request.headers["Authorization"] not in (basic, f"Bearer {TOKEN}"):
            return self.fault("sign-in page")
        return "api-version" not in request.query and self.error(
            400, "No api-version was supplied."
        )

    def error(self, status, message, headers=None):
        body = {"$id": "1", "innerException": None, "message": message, "errorCode": 0}
        return status, body, headers or {}

    def fault(self, name):
        blocked = "TF400733: The request has been canceled: Request was blocked."
        return {
            "unauthorized": (401, b"", {}),
            "sign-in page": (203, b"<html><title>Sign In</title>", {"Content-Type": "text/html"}),
            "forbidden": self.error(
                403, "TF401027: You need the 'PullRequestContribute' permission."
            ),
            "not found": self.error(404, "TF401180: The requested pull request was not found."),
            "invalid": self.error(400, "TF401398: The source or target branch no longer exists."),
            "conflict": self.error(409, "TF401179: An active pull request already exists."),
            "rate limit": self.error(429, blocked, {"Retry-After": 3500}),
            "secondary rate limit": self.error(429, blocked, {"Retry-After": 1}),
            "server error": (503, b"<html>Unavailable</html>", {"Content-Type": "text/html"}),
        }[name]

    def listing(self, items):
        return 200, {"value": items, "count": len(items)}, {}

    def window(self, request):
        skip = int(request.query.get("$skip", 0))
        return slice(skip, skip + min(int(request.query.get("$top", 100)), self.forge.page_size))

    def too_long(self, *texts_and_limits):
        for text, limit in texts_and_limits:
            if len(text.encode("utf-16-le")) > 2 * limit:
                return self.error(400, f"Invalid argument value.\r\nOver {limit} characters.")
        return None

    def show(self, pull, description_limit=None):
        shown = {
            "pullRequestId": pull.number,
            "status": "completed" if pull.merged else "active" if pull.open else "abandoned",
            "reviewers": [{"vote": 10 if said == "APPROVED" else -10} for said in pull.reviews],
            "createdBy": {"displayName": pull.author.title(), "uniqueName": pull.author},
            "title": pull.title,
            "sourceRefName": f"refs/heads/{pull.head}",
            "targetRefName": f"refs/heads/{pull.base}",
            "isDraft": pull.draft,
            "lastMergeSourceCommit": {"commitId": self.forge.tip(pull.head)},
        }
        shown |= {"description": pull.body[:description_limit]} if pull.body else {}
        return shown | ({"forkSource": {"name": f"refs/heads/{pull.head}"}} if pull.fork else {})

    def list_pulls(self, request):
        head = request.query["searchCriteria.sourceRefName"].removeprefix("refs/heads/")
        pulls = self.forge.open_pulls(head)[::-1][self.window(request)]
        return self.listing([self.show(pull, 400) for pull in pulls])

    def create(self, request):
        forge, data = self.forge, request.data
        head, base = (data[f"{end}RefName"][len("refs/heads/") :] for end in ("source", "target"))
        if not (forge.tip(head) and forge.tip(base)):
            return self.fault("invalid")
        if any(not pull.fork for pull in forge.open_pulls(head, base)):
            return self.fault("conflict")
        if refusal := self.too_long((data["title"], 400), (data["description"], 4000)):
            return refusal
        fields = {"title": data["title"], "body": data["description"], "draft": data["isDraft"]}
        return 201, self.show(forge.add_pull(head, base=base, **fields)), {}

    def update(self, request, pull):
        pull.draft = request.data.get("isDraft", pull.draft)
        return 200, self.show(pull), {}

    def changes(self, request, pull):
        entries = []
        for letter, old, path, old_id, new_id in self.forge.changes(pull):
            kind = {"A": "add", "D": "delete", "R": "edit, rename"}.get(letter, "edit")
            ids = {"originalObjectId": old_id, "objectId": new_id}
            item = {name: value.upper() for name, value in ids.items() if value.strip("0")}
            entry = {"changeType": "rename" if old_id == new_id and letter == "R" else kind}
            entry |= {"originalPath": f"/{old}"} if letter in "RD" else {}
            entries.append(entry | {"item": item | {"path": None if letter == "D" else f"/{path}"}})
        window = self.window(request)
        more = {"nextSkip": window.stop, "nextTop": 100} if window.stop < len(entries) else {}
        return 200, {"changeEntries": entries[window], **more}, {}

    def blob(self, request, blob):
        content = self.forge.git("cat-file", "blob", blob.lower())
        return 200, content, {"Content-Type": "application/octet-stream"}

    def threads(self, request, pull):
        comments = [{"commentType": "system"}, *({"content": text} for text in pull.comments)]
        return self.listing([{"id": n, "comments": [c]} for n, c in enumerate(comments, 1)])

    def comment(self, request, pull):
        text = request.data["comments"][0]["content"]
        if refusal := self.too_long((text, 150_000)):
            return refusal
        pull.comments.append(text)
        return 200, request.data | {"id": len(pull.comments) + 1}, {}
