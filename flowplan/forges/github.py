"""Pull requests on github.com, ghe.com and GitHub Enterprise Server."""

from collections.abc import Iterator
from typing import Any

from flowplan.forges.api import Api, Login, create_once, create_or_find, strange_replies
from flowplan.forges.forge import Pull, PullStatus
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
_STATUS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    url state isDraft reviewDecision
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
    commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
  } }
}"""
_CHECKS = {"SUCCESS": "passing", "FAILURE": "failing", "ERROR": "failing"}
_GRAPHQL_STATUS = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


class GitHub:
    def __init__(self, login: Login, owner: str, name: str, fork_owner: str | None = None) -> None:
        self.api = Api(login, _HEADERS)
        self.owner, self.name = owner, name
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
            pulls = map(_pull, self.each("pulls", state="open", head=label))
            ours = [pull for pull in pulls if pull.head == head]
            return min(ours, key=lambda pull: pull.base != base, default=None)

        return create_once(find, lambda: _pull(self.post("pulls", fields)), unique=True)

    @strange_replies()
    def pull(self, number: int) -> Pull:
        return _pull(self._get(number))

    @strange_replies()
    def status(self, number: int) -> PullStatus:
        answer = self.graphql(_STATUS, owner=self.owner, name=self.name, number=number)
        pull = answer["repository"]["pullRequest"]
        state = "draft" if pull["isDraft"] and pull["state"] == "OPEN" else pull["state"].lower()
        rollups = [node["commit"]["statusCheckRollup"] for node in nodes(pull["commits"])]
        checks = _CHECKS.get(rollups[0]["state"], "pending") if any(rollups) else ""
        # GitHub decides only where a rule asks for reviews.
        given = {review["state"] for review in nodes(pull["latestOpinionatedReviews"])}
        strictest = next((one for one in ("CHANGES_REQUESTED", "APPROVED") if one in given), "")
        review = (pull["reviewDecision"] or strictest).lower().replace("_", " ")
        return PullStatus(pull["url"], state, checks, review)

    @strange_replies()
    def diff(self, number: int) -> str:
        url = f"{self.url}/pulls/{number}"
        try:
            reply = self.api.request("GET", url, accept="application/vnd.github.diff")
        except (BadInput, ServiceDown):  # Too large (406, at times 422) or too slow (5xx).
            if self._get(number)["changed_files"] > MOST_FILES:
                raise too_many_files(number, MOST_FILES) from None
            return "".join(map(_patch, self.each(f"pulls/{number}/files")))
        if reply.body and not reply.body.startswith(b"diff --git "):
            raise ValueError("not a diff")
        return reply.body.decode(errors="replace")

    @strange_replies()
    def comment(self, number: int, text: str, mark: str = "") -> bool:
        """With a `mark`, any comment that starts with it counts as this one."""
        path, body = f"issues/{number}/comments", fit_body(f"{mark}\n{text}", BODY_LIMIT)

        def posted() -> bool:
            texts = (as_stored(each.get("body")) for each in self.each(path))
            return any(text.startswith(mark) if mark else text == body for text in texts)

        if is_new := not posted():
            create_or_find(lambda: self.post(path, {"body": body}), posted, unique=False)
        return is_new

    @strange_replies()
    def mark_ready(self, number: int) -> None:
        pull = self._get(number)
        if not pull.get("draft"):
            return
        self.graphql(_MARK_READY, id=pull["node_id"])

    def graphql(self, query: str, /, **variables: object) -> Any:
        url = self.api.login.api.url().removesuffix("/v3") + "/graphql"
        asked = {"query": query, "variables": variables}
        reply = self.api.request("POST", url, data=asked, repeatable=True)
        answer = reply.json()
        # It fails with status 200. An error deep in the answer only leaves that one part null.
        if errors := [each for each in answer.get("errors") or [] if len(each.get("path", ())) < 3]:
            kind = errors[0].get("type", "")
            if kind.startswith("RATE_LIMIT"):
                raise self.api.rate_limited(3600)
            raise self.api.error(_GRAPHQL_STATUS.get(kind, 422), reply.explanation())
        return answer["data"]

    def _get(self, number: int) -> Any:
        return self.api.request("GET", f"{self.url}/pulls/{number}").json()

    def post(self, path: str, data: object) -> Any:
        return self.api.request("POST", f"{self.url}/{path}", data=data).json()

    def each(self, path: str, **query: str) -> Iterator[Any]:
        reply = self.api.request("GET", f"{self.url}/{path}", {**query, "per_page": 100})
        yield from reply.json()
        seen = set()
        while url := reply.next_page:
            if url in seen:
                raise ValueError("the pages go round in a circle")
            seen.add(url)
            reply = self.api.request("GET", url)
            yield from reply.json()


def nodes(connection: Any) -> list[Any]:
    """Less those that the token may not see."""
    return [node for node in (connection or {}).get("nodes") or [] if node]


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
