"""Finds the forge behind a remote or a pull request's address. Nothing here uses the network."""

import re
from dataclasses import replace

from flowplan.forges import logins
from flowplan.forges.addresses import Address, page_address, parse_address, web_address
from flowplan.forges.azure import AzureDevOps
from flowplan.forges.forge import Forge
from flowplan.forges.github import GitHub
from flowplan.forges.logins import variable
from flowplan.project.errors import BadInput

_NUMBER = re.compile(r"([1-9][0-9]{0,9})(\.diff|\.patch)?")
_REPOSITORIES = ("GH_REPO", "GITHUB_REPOSITORY", "SYSTEM_COLLECTIONURI")
_PULL_FORMS = (
    "https://github.com/OWNER/REPO/pull/N or "
    "https://dev.azure.com/ORG/PROJECT/_git/REPO/pullrequest/N"
)


def forge_for_remote(url: str) -> Forge:
    remote = parse_address(url)
    if remote and (azure := _azure(remote)):
        return azure
    if variable("GH_REPO"):
        target = _github_repository("GH_REPO", logins.default_github())
        return _github(target, fork_owner=_fork_owner(remote, target))
    if remote:
        return _github(remote)

    # A local path, such as a mirror: only the job's own variables can say what it stands for.
    if variable("GITHUB_REPOSITORY"):
        site = logins.actions_site() or logins.default_github()
        return _github(_github_repository("GITHUB_REPOSITORY", site))
    project, name = variable("SYSTEM_TEAMPROJECT"), variable("BUILD_REPOSITORY_NAME")
    collection = logins.pipeline_collection()
    if collection and project and name:
        path = (*collection.path, project, "_git", name)
        if azure := _azure(replace(collection, path=path)):
            return azure
    raise BadInput(
        "The remote is not an address on GitHub or Azure DevOps. "
        "Choose another with `flowplan config remote=NAME`, or set GH_REPO=[HOST/]OWNER/REPO."
    )


def github_for_remote(url: str) -> GitHub:
    """For what only GitHub has. Where nothing names a repository, its owner and name are empty."""
    if not (parse_address(url) or any(map(variable, _REPOSITORIES))):
        return _github(replace(logins.default_github(), path=("", "")))
    if not isinstance(forge := forge_for_remote(url), GitHub):
        raise BadInput(
            "The remote is on Azure DevOps, and issues and Projects work only with GitHub. "
            "Make cards with `flowplan board create`; `branch`, `open-pr` and `pr` work on both."
        )
    return forge


def forge_for_pull(url: str) -> tuple[Forge, int]:
    address = page_address(url, "The pull request")
    path = address.path
    for place in range(2, len(path) - 1):
        if number := _NUMBER.fullmatch(path[place + 1]):
            repository = replace(address, path=path[:place])
            if path[place] == "pull" and place == 2:
                return _github(repository, pasted=True), int(number[1])
            if path[place].lower() == "pullrequest" and path[place - 2] == "_git":
                if azure := _azure(repository):
                    return azure, int(number[1])
                raise _unknown_host(address)
    raise BadInput(f"That is not the address of a pull request. Give {_PULL_FORMS}.")


def _github(address: Address, *, pasted: bool = False, fork_owner: str | None = None) -> GitHub:
    if not (login := logins.github_login(address, pasted=pasted)):
        raise _unknown_host(address)
    if len(address.path) != 2:
        raise BadInput(f"The remote should be {address.netloc}/OWNER/REPO. Correct its URL.")
    owner, name = address.path
    return GitHub(login, owner, name.removesuffix(".git"), fork_owner)


def _github_repository(name: str, site: Address) -> Address:
    value = variable(name)
    address = web_address(f"{site.origin}/{value}" if value.count("/") == 1 else value, name)
    if len(address.path) != 2:
        raise BadInput(f"{name} names no repository. Set it to OWNER/REPO or HOST/OWNER/REPO.")
    return address


def _fork_owner(remote: Address | None, target: Address) -> str | None:
    if remote and remote.is_on(target) and len(remote.path) == 2:
        return remote.path[0] if remote.path[0].lower() != target.path[0].lower() else None
    return None


def _azure(address: Address) -> Forge | None:
    address = logins.modern_azure(address)
    if "_git" not in address.path and address.host != logins.AZURE_HOST:
        return None
    if not (login := logins.azure_login(address)):
        return None
    path = address.path[len(login.api.path) :]
    if "_git" not in path[:-1]:
        raise BadInput("The remote should end in /PROJECT/_git/REPO. Correct its URL.")
    # A repository that is named after its project may leave the project out.
    return AzureDevOps(login, path[-1] if path[0] == "_git" else path[0], path[-1])


def _unknown_host(address: Address) -> BadInput:
    host = address.netloc if address.is_web else address.host
    if "_git" in address.path:
        fix = "If it is Azure DevOps Server, set SYSTEM_COLLECTIONURI to the collection's URL."
    else:
        fix = (
            f"If it is GitHub Enterprise Server, run `gh auth login --hostname {host}` or set "
            f"GH_HOST={host} and GH_ENTERPRISE_TOKEN"
        )
        fix += "." if address.is_web else "; if it is an ssh alias, set GH_REPO=OWNER/REPO."
    return BadInput(f"{host} is not a GitHub or Azure DevOps host that flowplan knows.\n{fix}")
