"""The issues, labels and one Project of the loopback GitHub: `forge.issues`.

It has the repositories acme/shop and acme/plans. Issues and pull requests share their numbers, and
the list of issues holds both, as on GitHub.
"""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

PROJECT = "PVT_roadmap"  # Also acme's project number 7.


@dataclass
class StoredIssue:
    repository: str
    number: int
    url: str
    title: str
    body: str = ""
    labels: list = field(default_factory=list)
    milestone: str = ""
    open: bool = True
    comments: list = field(default_factory=list)
    created: float = field(default_factory=time.time)
    moved_to: "StoredIssue | None" = None

    @property
    def node_id(self):
        return f"I_{self.repository}_{self.number}"


class Issues:
    def __init__(self, forge):
        self.forge = forge
        self.all, self.items = [], {}
        self.labels = {"acme/shop": {}, "acme/plans": {}}  # Each name's colour.
        self._last = Counter()
        root = "/api/v3/(?:repos/(?P<repository>acme/(?:shop|plans))|repositories/1)"
        one = rf"{root}/issues/(?P<number>\d+)"
        routes = [
            ("GET", f"{root}/issues", self.list),
            ("POST", f"{root}/issues", self.create),
            ("GET", f"{root}/labels/(?P<name>.+)", self.get_label),
            ("POST", f"{root}/labels", self.create_label),
            ("GET", one, lambda _, issue: (200, self.show(issue), {})),
            ("PATCH", one, self.update),
            ("GET", f"{one}/comments", lambda *given: forge.service.comments(*given)),
            ("POST", f"{one}/comments", lambda *given: forge.service.comment(*given)),
            ("POST", f"{one}/labels", self.label),
            ("DELETE", f"{one}/labels/(?P<name>.+)", self.unlabel),
        ]
        self.routes = [(method, path, self._aimed(action)) for method, path, action in routes]

    def next_number(self, repository):
        self._last[repository] += 1
        return self._last[repository]

    def add(self, title, repository="acme/shop", **fields):
        number = self.next_number(repository)
        url = f"{self.forge.url}/{repository}/issues/{number}"
        self.all.append(StoredIssue(repository, number, url, title, **fields))
        return self.all[-1]

    def add_item(self, content, **fields):
        """An issue, a draft's title, or None for what the token may not see. Returns its id."""
        self.items[key := f"PVTI_{len(self.items) + 1}"] = {"content": content} | fields
        return key

    def _aimed(self, action):
        def answer(request, repository, number=None, **more):
            repository = (repository or "acme/shop").lower()
            if not number:
                return action(request, repository, **more)
            if repository == "acme/shop" and (pull := self.forge.pull(number)):
                return 200, self.show_pull(pull), {}
            ours = (i for i in self.all if (i.repository, i.number) == (repository, int(number)))
            if not (issue := next(ours, None)):
                return self.forge.service.fault("not found")
            if moved := issue.moved_to:
                url = f"{self.forge.url}/api/v3/repos/{moved.repository}/issues/{moved.number}"
                return 301, {"message": "Moved Permanently", "url": url}, {"Location": url}
            return action(request, issue, **more)

        return answer

    def show(self, issue):
        return {
            "number": issue.number,
            "node_id": issue.node_id,
            "html_url": issue.url,
            "title": issue.title,
            "body": issue.body or None,
            "state": "open" if issue.open else "closed",
            "labels": [{"name": name} for name in issue.labels],
            "milestone": {"title": issue.milestone} if issue.milestone else None,
            "created_at": f"{datetime.fromtimestamp(issue.created, UTC):%Y-%m-%dT%H:%M:%SZ}",
        }

    def show_pull(self, pull):
        as_issue = StoredIssue("acme/shop", pull.number, pull.url, pull.title, pull.body)
        return self.show(as_issue) | {"pull_request": {"html_url": pull.url}}

    def list(self, request, repository):
        shown = [self.show(issue) for issue in self.all if issue.repository == repository]
        shown += [self.show_pull(pull) for pull in self.forge.pulls if repository == "acme/shop"]
        wanted = [
            one for one in shown if request.query.get("state", "open") in ("all", one["state"])
        ]
        return self.forge.service.page(request, sorted(wanted, key=lambda one: -one["number"]))

    def create(self, request, repository):
        title, body = request.data["title"], request.data["body"]
        if len(title) > 256 or len(body) > 65536:
            return self.forge.service.invalid(resource="Issue", message="It is too long")
        return 201, self.show(self.add(title, repository, body=body)), {}

    def update(self, request, issue):
        issue.open = request.data["state"] == "open"
        return 200, self.show(issue), {}

    def get_label(self, _, repository, name):
        if name.lower() not in map(str.lower, self.labels[repository]):
            return self.forge.service.fault("not found")
        return 200, {"name": name}, {}

    def create_label(self, request, repository):
        if self.get_label(request, repository, request.data["name"])[0] == 200:
            return self.forge.service.invalid(resource="Label", field="name", code="already_exists")
        self.labels[repository][request.data["name"]] = request.data["color"]
        return 201, request.data, {}

    def label(self, request, issue):
        issue.labels += [name for name in request.data["labels"] if name not in issue.labels]
        return 200, self.show(issue)["labels"], {}

    def unlabel(self, _, issue, name):
        if name not in issue.labels:
            return self.forge.service.error(404, "Label does not exist")
        issue.labels.remove(name)
        return 200, self.show(issue)["labels"], {}

    def projects(self, query, variables):
        if "repositoryOwner" in query:
            known = variables == {"owner": "acme", "number": 7}
            return {"data": {"repositoryOwner": {"projectV2": {"id": PROJECT}} if known else None}}
        key, paged = variables["id"], "pageInfo" in query
        if key != PROJECT and key not in self.items:
            message = f"Could not resolve to a node with the global id of '{key}'"
            error = {"type": "NOT_FOUND", "path": ["node"], "message": message}
            return {"data": {"node": None}, "errors": [error]}
        if paged != (key == PROJECT):  # No fragment fits a node of another type.
            return {"data": {"node": {}}}
        if not paged:
            return {"data": {"node": self.show_item(key)}}
        start = int(variables["after"] or 0)
        end = start + self.forge.page_size
        nodes = [self.show_item(key) for key in list(self.items)[start:end]]
        page = {"hasNextPage": end < len(self.items), "endCursor": str(end)}
        return {"data": {"node": {"items": {"nodes": nodes, "pageInfo": page}}}}

    def show_item(self, key):
        item = self.items[key]
        kind, content = "REDACTED", item["content"]
        if isinstance(content, str):
            kind, content = "DRAFT_ISSUE", {"id": f"DI_{key}", "title": content, "body": ""}
        elif issue := content:
            kind, content = "ISSUE", {"id": issue.node_id, "title": issue.title, "url": issue.url}
            content |= {"body": issue.body, "closed": not issue.open}
            content |= {"milestone": self.show(issue)["milestone"]}
            content |= {"labels": {"nodes": self.show(issue)["labels"]}}
        fields = {name: item.get(name) and {"name": item[name]} for name in ("status", "priority")}
        return {"id": key, "type": kind, "content": content} | fields
