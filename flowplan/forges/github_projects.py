"""The items of a GitHub Project (v2), which only the GraphQL API knows."""

import re
from typing import Any, NamedTuple

from flowplan.forges.addresses import page_address
from flowplan.forges.api import strange_replies
from flowplan.forges.github import GitHub, nodes
from flowplan.forges.github_issues import Issue, require_on
from flowplan.project.errors import BadInput, NotFound, Refused

MOST_ITEMS = 5000

_ITEM = """
fragment item on ProjectV2Item {
  id type
  status: fieldValueByName(name: "Status") { ... on ProjectV2ItemFieldSingleSelectValue { name } }
  priority: fieldValueByName(name: "Priority") {
    ... on ProjectV2ItemFieldSingleSelectValue { name }
  }
  content {
    ... on DraftIssue { id title body }
    ... on PullRequest { id title body url closed }
    ... on Issue {
      id title body url closed milestone { title } labels(first: 50) { nodes { name } }
    }
  }
}"""
_ONE = "query($id: ID!) { node(id: $id) { ...item } }" + _ITEM
_PAGE = (
    """query($id: ID!, $after: String) { node(id: $id) { ... on ProjectV2 {
  items(first: 100, after: $after) { nodes { ...item } pageInfo { hasNextPage endCursor } }
} } }"""
    + _ITEM
)
_PROJECT = """query($owner: String!, $number: Int!) {
  repositoryOwner(login: $owner) { ... on ProjectV2Owner { projectV2(number: $number) { id } } }
}"""
_NUMBERED = re.compile(r"(?:(?:(?:orgs|users)/)?([\w-]+)/(?:projects/)?)?([1-9]\d{0,8})(?:/.*)?")


class Item(NamedTuple):
    id: str
    kind: str  # issue, draft_issue or pull_request
    status: str
    priority: str
    content: Issue


@strange_replies()
def item(home: GitHub, node_id: str) -> Item:
    node = _ask(home, _ONE, id=node_id.strip())["node"]
    if not (node and node.get("content")):
        raise NotFound(
            f"{node_id[:80]!r} is no project item that the token can read. "
            "`flowplan board gh-import PROJECT` lists them."
        )
    return _item(node)


@strange_replies()
def items(home: GitHub, project: str) -> list[Item]:
    """In the project's own order, less those that the token may not read."""
    project_id, after, found = _project_id(home, project.strip()), None, []
    for _ in range(MOST_ITEMS // 100):
        if not (node := _ask(home, _PAGE, id=project_id, after=after)["node"]):
            raise _no_project(project)
        found += [_item(one) for one in nodes(node["items"]) if one["content"]]
        if not node["items"]["pageInfo"]["hasNextPage"]:
            return found
        after = node["items"]["pageInfo"]["endCursor"]
    raise BadInput(f"The project has over {MOST_ITEMS:,} items. Archive those that are done.")


def _project_id(home: GitHub, text: str) -> str:
    if "://" in text:
        require_on(home, address := page_address(text, "The project"))
        text = "/".join(address.path)
    if not (numbered := _NUMBERED.fullmatch(text)):
        return text
    owner = _ask(home, _PROJECT, owner=numbered[1] or home.owner, number=int(numbered[2]))
    if not (project := (owner["repositoryOwner"] or {}).get("projectV2")):
        raise _no_project(text)
    return str(project["id"])


def _no_project(text: str) -> NotFound:
    return NotFound(f"There is no project {text[:80]!r}. Give its address, OWNER/NUMBER or its id.")


def _ask(home: GitHub, query: str, **variables: object) -> Any:
    try:
        return home.graphql(query, **variables)
    except Refused:
        raise Refused(
            f"The token may not read Projects on {home.api.host}. Give it the read:project scope "
            "(`gh auth refresh -s read:project`); a job's own GITHUB_TOKEN cannot have that."
        ) from None


def _item(node: Any) -> Item:
    content = node["content"]
    issue = Issue(
        content.get("url", ""),
        content["id"],
        content["title"],
        content["body"],
        not content.get("closed"),
        tuple(label["name"] for label in nodes(content.get("labels"))),
        (content.get("milestone") or {}).get("title", ""),
    )
    status, priority = ((node[name] or {}).get("name") or "" for name in ("status", "priority"))
    return Item(node["id"], node["type"].lower(), status, priority, issue)
