"""Decides which token, if any, belongs to a host."""

import os
import subprocess
from dataclasses import replace

from flowplan.forges.addresses import Address, web_address
from flowplan.forges.api import Login

GITHUB_COM = Address("https", "github.com")
AZURE_HOST = "dev.azure.com"

_CLOUD_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITHUB_ALIASES = ("github.com", "www.github.com", "ssh.github.com")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _configured(name: str) -> Address | None:
    return web_address(variable(name), name) if variable(name) else None


def _is_cloud(site: Address) -> bool:
    return site.host == GITHUB_COM.host or site.host.endswith(".ghe.com")


def actions_site() -> Address | None:
    """The GitHub that this job runs on, or that the same variables were set to point at."""
    if server := _configured("GITHUB_SERVER_URL"):
        return server
    if not (api := _configured("GITHUB_API_URL")):
        return None
    cloud = Address("https", api.host.removeprefix("api."))
    return cloud if _is_cloud(cloud) else replace(api, path=())


def default_github() -> Address:
    return _configured("GH_HOST") or actions_site() or GITHUB_COM


def github_login(address: Address, *, pasted: bool) -> Login | None:
    """None if nothing says that the host is a GitHub.

    The user chose a remote's host, but anyone may have written a `pasted` address.
    """
    job, named = actions_site(), _configured("GH_HOST")
    if address.host in _GITHUB_ALIASES:
        address = GITHUB_COM
    declared = next((site for site in (job, named) if site and address.is_on(site)), None)
    site = declared or Address("https", address.host, address.port if address.is_web else None)
    cloud = _is_cloud(site)

    names: tuple[str, ...] = ()
    if not cloud and site.is_on(named or job):
        names += _SERVER_TOKENS
    home = job or (named if named and _is_cloud(named) else None)
    if site.is_on(home or GITHUB_COM) or (cloud and not home and not pasted):
        names += _CLOUD_TOKENS
    token = next(filter(None, map(variable, names)), "") or _ask_gh(site.netloc)
    if not (token or cloud or declared):
        return None

    api = Address("https", f"api.{site.host}") if cloud else replace(site, path=("api", "v3"))
    if site.is_on(job):
        api = _configured("GITHUB_API_URL") or api
    sign_in = f"Run `gh auth login --hostname {site.netloc}`"
    if names:
        sign_in += f", or put a valid token in {next(filter(variable, names), names[0])}"
    elif not job:
        token_name = (_CLOUD_TOKENS if cloud else _SERVER_TOKENS)[0]
        sign_in += f", or set GH_HOST={site.netloc} and {token_name}"
    permission = (
        'Give the token write access (the "repo" scope, or `pull-requests: write` and '
        "`issues: write` in Actions), and authorise it for single sign-on if that is in use."
    )
    return Login(api, f"{sign_in}.", permission, secret=token, site=replace(site, path=()))


def _ask_gh(host: str) -> str:
    """The token that gh has stored for this very host."""
    # Left in, these would be gh's answer for whatever host it was asked about.
    env = {k: v for k, v in os.environ.items() if k not in _CLOUD_TOKENS + _SERVER_TOKENS}
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def modern_azure(address: Address) -> Address:
    """An organisation's ssh and visualstudio.com addresses, as its dev.azure.com address."""
    host, path = address.host, address.path
    if host in ("ssh.dev.azure.com", "vs-ssh.visualstudio.com") and path[:1] == ("v3",):
        path = (*path[1:-1], "_git", path[-1])
    elif host.endswith(".visualstudio.com"):
        rest = path[1:] if path and path[0].lower() == "defaultcollection" else path
        path = (host.partition(".")[0], *rest)
    elif host != AZURE_HOST:
        return address
    return Address("https", AZURE_HOST, None, path)


def pipeline_collection() -> Address | None:
    collection = _configured("SYSTEM_COLLECTIONURI")
    return collection and modern_azure(collection)


def azure_login(address: Address) -> Login | None:
    """For the organisation or collection that the address lies in; None if it lies in none."""
    job = pipeline_collection()
    if job and address.is_on(job) and _lower(address.path[: len(job.path)]) == _lower(job.path):
        collection = job
    elif address.host == AZURE_HOST:
        collection = replace(address, path=address.path[:1])
    else:
        return None
    login = Login(
        collection,
        'Put a personal access token with the "Code (Read & write)" scope in '
        "AZURE_DEVOPS_EXT_PAT, or in a pipeline pass SYSTEM_ACCESSTOKEN to the step.",
        'Give the token the "Code (Read & write)" scope, and its account the '
        '"Contribute to pull requests" permission.',
    )
    if job and not collection.is_on(job):
        advice = "The tokens here are for the server in SYSTEM_COLLECTIONURI; unset that first."
        return replace(login, sign_in=advice)
    if personal := variable("AZURE_DEVOPS_EXT_PAT"):
        return replace(login, secret=personal, basic=True)
    return replace(
        login, secret=variable("SYSTEM_ACCESSTOKEN") if job in (None, collection) else ""
    )


def _lower(path: tuple[str, ...]) -> list[str]:
    return [part.lower() for part in path]
