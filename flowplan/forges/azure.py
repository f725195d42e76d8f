"""Pull requests on Azure DevOps."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from flowplan.forges.api import Api, Login, TooLarge, create_once, strange_replies
from flowplan.forges.forge import Pull, PullStatus
from flowplan.forges.patches import file_patch, hunks_between, too_many_files
from flowplan.forges.text import as_stored, fit_body, fit_title
from flowplan.project.errors import NotFound, Refused

TITLE_LIMIT = 400
BODY_LIMIT = 4000
COMMENT_LIMIT = 150_000
# There is no diff to ask for: both sides of every file are downloaded and compared here.
MOST_FILES = 500
MOST_FILE_BYTES = 1_000_000

_VERSION = {"api-version": "7.1"}
_HEADERS = {"Accept": "application/json", "X-TFS-FedAuthRedirect": "Suppress"}
_BRANCH = "refs/heads/"


class AzureDevOps:
    def __init__(self, login: Login, project: str, name: str) -> None:
        self.api = Api(login, _HEADERS)
        self.url = login.api.url(project, "_apis", "git", "repositories", name)
        self.page = login.api.url(project, "_git", name)

    @strange_replies()
    def ensure_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {
            "sourceRefName": _BRANCH + head,
            "targetRefName": _BRANCH + base,
            "title": fit_title(title, TITLE_LIMIT),
            "description": fit_body(body, BODY_LIMIT),
            "isDraft": draft,
        }

        def create() -> Pull:
            return self._pull(self._write("POST", "pullrequests", fields))

        return create_once(lambda: self._open_pull(head, base), create, unique=True)

    @strange_replies()
    def pull(self, number: int) -> Pull:
        return self._pull(self._get(f"pullrequests/{number}"))

    @strange_replies()
    def status(self, number: int) -> PullStatus:
        data = self._get(f"pullrequests/{number}")
        pull, votes = self._pull(data), [each.get("vote", 0) for each in data.get("reviewers", [])]
        ended = "merged" if data["status"] == "completed" else "closed"
        review = "changes requested" if min(votes, default=0) < 0 else "approved" * any(votes)
        state = ended if not pull.open else "draft" if pull.draft else "open"
        return PullStatus(pull.url, state, review=review)

    @strange_replies()
    def diff(self, number: int) -> str:
        with ThreadPoolExecutor(4) as pool:
            return "".join(pool.map(self._patch, self._changes(number)))

    @strange_replies()
    def comment(self, number: int, text: str) -> None:
        path, content = f"pullRequests/{number}/threads", fit_body(text, COMMENT_LIMIT)
        comment = {"parentCommentId": 0, "content": content, "commentType": "text"}

        def posted() -> bool:
            return any(
                as_stored(each.get("content")) == content and not each.get("isDeleted")
                for thread in self._get(path)["value"]
                for each in thread.get("comments") or []
            )

        thread = {"comments": [comment], "status": "active"}
        create_once(posted, lambda: self._write("POST", path, thread), unique=False)

    @strange_replies()
    def mark_ready(self, number: int) -> None:
        if not self.pull(number).draft:
            return
        # The service may answer 200 to an update that it ignored.
        if self._write("PATCH", f"pullrequests/{number}", {"isDraft": False}).get("isDraft"):
            raise Refused(f"Pull request {number} stayed a draft. Publish it on its web page.")

    def _get(self, path: str, query: dict[str, object] | None = None) -> Any:
        return self.api.request("GET", f"{self.url}/{path}", {**(query or {}), **_VERSION}).json()

    def _write(self, method: str, path: str, data: object) -> Any:
        url = f"{self.url}/{path}"
        return self.api.request(method, url, _VERSION, data, repeatable=method == "PATCH").json()

    def _pull(self, data: Any) -> Pull:
        number, author = data["pullRequestId"], data["createdBy"]
        fork = data.get("forkSource") or {}
        return Pull(
            number=number,
            url=f"{self.page}/pullrequest/{number}",
            title=data["title"],
            body=data.get("description") or "",
            author=author.get("uniqueName") or author["displayName"],
            draft=bool(data.get("isDraft")),
            head=fork.get("name", data["sourceRefName"]).removeprefix(_BRANCH),
            base=data["targetRefName"].removeprefix(_BRANCH),
            head_sha=(data.get("lastMergeSourceCommit") or {}).get("commitId", ""),
            open=data["status"] == "active",
            from_fork=bool(fork),
        )

    def _open_pull(self, head: str, base: str) -> Pull | None:
        wanted = {"searchCriteria.status": "active", "searchCriteria.sourceRefName": _BRANCH + head}
        pulls: dict[int, Pull] = {}
        while True:  # No reply says that it is the last, so go on until one brings nothing new.
            known = len(pulls)
            page = self._get("pullrequests", {**wanted, "$top": 100, "$skip": known})["value"]
            pulls |= {pull.number: pull for pull in map(self._pull, page)}
            if len(pulls) == known:
                break
        ours = [pull for pull in pulls.values() if pull.head == head and not pull.from_fork]
        found = min(ours, key=lambda pull: pull.base != base, default=None)
        return found and self.pull(found.number)  # The list cuts descriptions short.

    def _changes(self, number: int) -> list[Any]:
        """The files of the latest push, compared with the merge base."""
        path = f"pullRequests/{number}/iterations"
        latest = max(iteration["id"] for iteration in self._get(path)["value"])
        changes, skip = [], 0
        while True:
            page = self._get(f"{path}/{latest}/changes", {"$top": 2000, "$skip": skip})
            changes += [change for change in page["changeEntries"] if _is_file(change)]
            if len(changes) > MOST_FILES:
                raise too_many_files(number, MOST_FILES)
            if (page.get("nextSkip") or 0) <= skip:
                return sorted(changes, key=_path)
            skip = page["nextSkip"]

    def _patch(self, change: Any) -> str:
        item, kinds, path = change["item"], _kinds(change), _path(change)
        old_id, new_id = item.get("originalObjectId"), item.get("objectId")
        if "add" in kinds:
            return file_patch(None, path, self._hunks(None, new_id))
        if "delete" in kinds:
            return file_patch(path, None, self._hunks(old_id or new_id, None))
        old = change.get("originalPath") or change.get("sourceServerItem") or path
        return file_patch(old.removeprefix("/"), path, self._hunks(old_id or new_id, new_id))

    def _hunks(self, old_id: str | None, new_id: str | None) -> str | None:
        if old_id == new_id:
            return ""
        try:
            return hunks_between(self._blob(old_id), self._blob(new_id))
        except (TooLarge, NotFound):  # A submodule's id names no blob.
            return None

    def _blob(self, object_id: str | None) -> bytes:
        if not object_id:
            return b""
        return self.api.request(
            "GET",
            f"{self.url}/blobs/{object_id}",
            {"$format": "octetstream", **_VERSION},
            accept="application/octet-stream",
            most_bytes=MOST_FILE_BYTES,
        ).body


def _kinds(change: Any) -> list[str]:
    """A change can be of several kinds at once: "edit, rename"."""
    return str(change["changeType"]).lower().replace(",", " ").split()


def _path(change: Any) -> str:
    return str(change["item"].get("path") or change["originalPath"]).removeprefix("/")


def _is_file(change: Any) -> bool:
    item = change["item"]
    folder = item.get("isFolder") or item.get("gitObjectType") == "tree"
    return not folder and "sourcerename" not in _kinds(change)  # The other half says it all.
