"""Pull requests on github.com, ghe.com and GitHub Enterprise Server."""

from collections.abc import Iterator
from typing import Any

from flowplan.forges.api import Api, Login, create_once, strange_replies
from flowplan.forges.forge import Pull
from flowplan.forges.patches import file_patch, too_many_files
from flowplan.forges.text import as_stored, fit_body, fit_title
from flowplan.project.errors import BadInput, ServiceDown

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
MOST_FILES = 3000  # Where GitHub's list of a pull request's files ends.

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
# The REST API cannot take a pull request out of draft.
_MARK_READY = """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}"""
_GRAPHQL_STATUS = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


class GitHub:
    def __init__(self, login: Login, owner: str, name: str, fork_owner: str | None = None) -> None:
        self.api = Api(login, _HEADERS)
        self.url = login.api.url("repos", owner, name)
        self.fork_owner = fork_owner  # Whose copy the branches are pushed to, if not this one.

    @strange_replies()
    def ensure_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> Pull:
        # Asked for, because a remote keeps working under its old owner after a transfer.
        owner = self.fork_owner or self.api.request("GET", self.url).json()["owner"]["login"]
        label = f"{owner}:{head}"
        fields = {
            "head": label,
            "base": base,
            "title": fit_title(title, TITLE_LIMIT),
            "body": fit_body(body, BODY_LIMIT),
            "draft": draft,
        }

        def find() -> Pull | None:
            pulls = map(_pull, self._each("pulls", state="open", head=label))
            ours = [pull for pull in pulls if pull.head == head]
            return min(ours, key=lambda pull: pull.base != base, default=None)

        return create_once(find, lambda: _pull(self._post("pulls", fields)), unique=True)

    @strange_replies()
    def pull(self, number: int) -> Pull:
        return _pull(self._get(number))

    @strange_replies()
    def diff(self, number: int) -> str:
        url = f"{self.url}/pulls/{number}"
        try:
            reply = self.api.request("GET", url, accept="application/vnd.github.diff")
        except (BadInput, ServiceDown):  # Too large (406, at times 422) or too slow (5xx).
            if self._get(number)["changed_files"] > MOST_FILES:
                raise too_many_files(number, MOST_FILES) from None
            return "".join(map(_patch, self._each(f"pulls/{number}/files")))
        if reply.body and not reply.body.startswith(b"diff --git "):
            raise ValueError("not a diff")
        return reply.body.decode(errors="replace")

    @strange_replies()
    def comment(self, number: int, text: str) -> None:
        path, body = f"issues/{number}/comments", fit_body(text, BODY_LIMIT)
        create_once(
            lambda: any(as_stored(each.get("body")) == body for each in self._each(path)),
            lambda: self._post(path, {"body": body}),
            unique=False,
        )

    @strange_replies()
    def mark_ready(self, number: int) -> None:
        pull = self._get(number)
        if not pull.get("draft"):
            return
        url = self.api.login.api.url().removesuffix("/v3") + "/graphql"
        query = {"query": _MARK_READY, "variables": {"id": pull["node_id"]}}
        reply = self.api.request("POST", url, data=query, repeatable=True)
        if errors := reply.json().get("errors"):  # GraphQL fails with status 200.
            kind = errors[0].get("type", "")
            if kind.startswith("RATE_LIMIT"):
                raise self.api.rate_limited(3600)
            raise self.api.error(_GRAPHQL_STATUS.get(kind, 422), reply.explanation())

    def _get(self, number: int) -> Any:
        return self.api.request("GET", f"{self.url}/pulls/{number}").json()

    def _post(self, path: str, data: object) -> Any:
        return self.api.request("POST", f"{self.url}/{path}", data=data).json()

    def _each(self, path: str, **query: str) -> Iterator[Any]:
        reply = self.api.request("GET", f"{self.url}/{path}", {**query, "per_page": 100})
        yield from reply.json()
        seen = set()
        while url := reply.next_page:
            if url in seen:
                raise ValueError("the pages go round in a circle")
            seen.add(url)
            reply = self.api.request("GET", url)
            yield from reply.json()


def _pull(data: Any) -> Pull:
    head, base = data["head"], data["base"]
    return Pull(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data["body"] or "",
        author=(data["user"] or {}).get("login", "ghost"),
        draft=bool(data.get("draft")),
        head=head["ref"],
        base=base["ref"],
        head_sha=head["sha"],
        open=data["state"] == "open",
        from_fork=(head["repo"] or {}).get("id") != base["repo"]["id"],  # A fork can be deleted.
    )


def _patch(file: Any) -> str:
    path, status = file["filename"], file["status"]
    old = None if status in ("added", "copied") else file.get("previous_filename", path)
    only_moved = status == "renamed" and not file["changes"]
    hunks = file.get("patch", "" if only_moved else None)
    return file_patch(old, None if status == "removed" else path, hunks)
