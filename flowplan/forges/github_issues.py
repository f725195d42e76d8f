"""GitHub's issues and their labels."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from flowplan.forges.addresses import Address, page_address
from flowplan.forges.api import create_once, create_or_find, strange_replies
from flowplan.forges.github import BODY_LIMIT, TITLE_LIMIT, GitHub
from flowplan.forges.text import as_stored, fit_body, fit_title
from flowplan.project.errors import BadInput, NotFound, Refused

_ALWAYS_SEARCHED = 300  # The newest issues and pull requests, when looking for a mark.
_CLOCK_DOUBT = 24 * 3600
_REFERENCE = re.compile(
    r"(?:(?P<owner>\w[\w-]*)/(?P<name>(?!\.+(?:[\s#/]|$))[\w.-]+)/?(?=$|[\s#]|(?<=/)issues/))?"
    r"(?:\s*(?:#|(?<=/)issues/|^)(?P<number>[1-9]\d{0,8}))?",
    re.ASCII,
)


class Issue(NamedTuple):
    url: str  # Empty for a project's draft.
    node_id: str
    title: str
    body: str
    open: bool = True
    labels: tuple[str, ...] = ()
    milestone: str = ""


class Reference(NamedTuple):
    """A repository, and one of its issues unless `number` is 0."""

    repository: GitHub
    number: int

    @property
    def full_name(self) -> str:
        return f"{self.repository.owner}/{self.repository.name}"

    @property
    def url(self) -> str:
        return f"{_site(self.repository).origin}/{self.full_name}/issues/{self.number}"

    def __str__(self) -> str:
        return self.full_name + f"#{self.number}" * bool(self.number)


def reference(home: GitHub, text: str) -> Reference:
    """From `42`, `owner/repo`, `owner/repo#42` or an address. It is always on `home`'s host."""
    text = text.strip()
    if "://" in text or "." in text.partition("/")[0]:
        require_on(home, address := page_address(text, "The issue"))
        number = re.search(r"#\d+$", text) if len(address.path) == 2 else None
        text = "/".join(address.path) + (number[0] if number else "")
    if not (found := _REFERENCE.fullmatch(text)):
        raise BadInput(f"{text[:80]!r} names no issue. Write 42, OWNER/REPO#42 or its address.")
    owner, name = found["owner"] or home.owner, (found["name"] or home.name).removesuffix(".git")
    if not owner:
        raise BadInput(
            "This repository has no remote on GitHub. Name one as OWNER/REPO, or set GH_REPO."
        )
    return Reference(GitHub(home.api.login, owner, name), int(found["number"] or 0))


def require_on(home: GitHub, address: Address) -> None:
    site = _site(home)
    if address.netloc.removeprefix("www.") != site.netloc.removeprefix("www."):
        raise Refused(
            f"{address.netloc} is not this repository's GitHub, which is {site.netloc}, so "
            "nothing was sent there. Name a repository on the same host."
        )


@strange_replies()
def get(which: Reference) -> Issue:
    repository = which.repository
    data = repository.api.request("GET", f"{repository.url}/issues/{which.number}").json()
    if "pull_request" in data:
        raise BadInput(f"{which} is a pull request. Link it with `flowplan board pr ID URL`.")
    return _issue(data)


def _find(repository: GitHub, mark: str, since: float) -> Issue | None:
    """The one that starts with the mark, among the newest and all made since that time.

    GitHub's search would reach further, but its index lags behind a write.
    """
    listed = repository.each("issues", state="all", sort="created", direction="desc")
    for count, data in enumerate(listed, 1):
        if "pull_request" not in data and as_stored(data["body"]).startswith(mark):
            return _issue(data)
        made = datetime.fromisoformat(data["created_at"]).timestamp()
        if count >= _ALWAYS_SEARCHED and made < since - _CLOCK_DOUBT:
            break
    return None


@strange_replies()
def create(
    repository: GitHub, mark: str, since: float, title: str, body: str
) -> tuple[Issue, bool]:
    """Unless one has this mark already; and whether it is new. `since` is the first attempt."""
    if found := _find(repository, mark, since):
        return found, False
    fields = {
        "title": fit_title(title, TITLE_LIMIT),
        "body": fit_body(f"{mark}\n{body}", BODY_LIMIT),
    }
    issue = create_or_find(
        lambda: _issue(repository.post("issues", fields)),
        lambda: _find(repository, mark, since),
        unique=False,
    )
    return issue, True


@strange_replies()
def relabel(which: Reference, add: dict[str, str], remove: Iterable[str]) -> None:
    """`add` gives each label's colour, for those that the repository lacks."""
    repository, path = which.repository, f"issues/{which.number}/labels"
    for name, colour in add.items():
        _ensure_label(repository, name, colour)
    if add:
        url = f"{repository.url}/{path}"
        repository.api.request("POST", url, data={"labels": list(add)}, repeatable=True)
    for name in remove:
        url = f"{repository.url}/{path}/{quote(name, safe='')}"
        with suppress(NotFound):  # Gone already.
            repository.api.request("DELETE", url, repeatable=True)


def close(which: Reference) -> None:
    url = f"{which.repository.url}/issues/{which.number}"
    closed = {"state": "closed", "state_reason": "completed"}
    which.repository.api.request("PATCH", url, data=closed, repeatable=True)


def _site(github: GitHub) -> Address:
    assert github.api.login.site
    return github.api.login.site


def _ensure_label(repository: GitHub, name: str, colour: str) -> None:
    def known() -> object:
        with suppress(NotFound):
            return repository.api.request("GET", f"{repository.url}/labels/{quote(name, safe='')}")
        return None

    label = {"name": name, "color": colour}
    create_once(known, lambda: repository.post("labels", label), unique=True)


def _issue(data: Any) -> Issue:
    return Issue(
        data["html_url"],
        data["node_id"],
        data["title"],
        data["body"] or "",
        data["state"] == "open",
        tuple(label["name"] for label in data["labels"]),
        (data["milestone"] or {}).get("title", ""),
    )
