"""Cards from GitHub's issues and project items. None is filed twice."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from flowplan.board import editing, quoting, views
from flowplan.board.card import Card
from flowplan.board.draft import Draft
from flowplan.board.github import front_matter, home
from flowplan.board.store import Outcome, Store
from flowplan.documents.features import fingerprint
from flowplan.forges import github_issues, github_projects
from flowplan.forges.github import GitHub
from flowplan.forges.github_issues import Issue
from flowplan.project.errors import BadInput, Conflict, FlowError
from flowplan.project.templates import render

_PRIORITY = re.compile(r"(?:priority)?\W*(p[0-3]|urgent|high|medium|low)", re.IGNORECASE)


def from_issue(store: Store, text: str, **fields: Any) -> Outcome:
    """`fields` are those of `editing.create`, and count for more than what GitHub says."""
    github = home.github(store.project)
    if not (which := github_issues.reference(github, text)).number:
        raise BadInput(f"Say which issue of {which}, as in {which}#42.")
    issue = github_issues.get(which)
    return _file(store, github, issue, {"issue": issue.url}, "", fields)


def from_project_item(store: Store, node_id: str, **fields: Any) -> Outcome:
    github = home.github(store.project)
    item = github_projects.item(github, node_id)
    return _file(store, github, item.content, _links(item), item.priority, fields)


def project_items(store: Store, project: str) -> list[dict[str, Any]]:
    """Each with the name of its card, if it has one."""
    github = home.github(store.project)
    items = github_projects.items(github, project)
    known = dict(_known(store, store.read().board, github))
    return [
        {
            "id": item.id,
            "type": item.kind,
            "title": item.content.title,
            "status": item.status,
            "url": item.content.url,
            "open": item.content.open,
            "card": (card := _card_for(known, item.content, _links(item))) and card.name,
        }
        for item in items
    ]


def _links(item: github_projects.Item) -> dict[str, str]:
    name, url = "pr" if item.kind == "pull_request" else "issue", item.content.url
    return {"project_item": item.id} | ({name: url} if url else {})


def _key(issue: Issue) -> str:
    """A node's id outlasts a change of the repository's name."""
    return f"gh-{fingerprint(issue.node_id)}"


def _known(store: Store, board: Draft, github: GitHub) -> Iterator[tuple[str, Card]]:
    """Every card, under each name that GitHub may have for it."""
    for card in board.cards.values():
        names = [card.id, *(card.links.get(name, "") for name in ("issue", "pr", "project_item"))]
        with suppress(FlowError):  # `gh-sync` says what is wrong with it.
            if "github_issue" in (text := views.text_of(store, card)):
                names.append(github_issues.reference(github, front_matter.issue(text)).url)
        yield from ((name.lower(), card) for name in names if name)


def _card_for(known: dict[str, Card], issue: Issue, links: dict[str, str]) -> Card | None:
    names = (name.lower() for name in (_key(issue), *links.values()))
    return next((known[name] for name in names if name in known), None)


def _file(
    store: Store,
    github: GitHub,
    issue: Issue,
    links: dict[str, str],
    priority: str,
    fields: dict[str, Any],
) -> Outcome:
    if card := _card_for(dict(_known(store, store.read().board, github)), issue, links):
        raise _filed_already(card)
    title = quoting.one_line(store.masker.mask(issue.title)) or "Untitled"
    quote = quoting.quoted(store.masker.mask(issue.body))
    ranks = filter(None, map(_PRIORITY.fullmatch, (priority, *issue.labels)))
    theirs = {
        "title": title,
        "body": render("imported_card", url=issue.url, title=title, quote=quote),
        "priority": next((rank[1] for rank in ranks), ""),
        "milestone": quoting.one_line(issue.milestone),
    }
    ours = {name: value for name, value in fields.items() if value}
    outcome = store.write(editing.create, key=_key(issue), links=links, **theirs | ours)
    if not outcome.events:  # Another clone came first.
        raise _filed_already(outcome.board.cards[_key(issue)])
    outcome.board.warnings += ["It is closed on GitHub."] * (not issue.open)
    return outcome


def _filed_already(card: Card) -> Conflict:
    verb = "restore" if card.archived else "show"
    error = Conflict(f"That is card {card.name} already: `flowplan board {verb} {card.typed}`.")
    error.facts = {"id": card.id}
    return error
