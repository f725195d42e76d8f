"""Which API and which token an address leads to. No request is made."""

import pytest

from flowplan.forges.locate import forge_for_pull, forge_for_remote
from flowplan.project.errors import BadInput

GITHUB = "https://api.github.com/repos/o/r"
SERVER = "https://git.corp.example/api/v3/repos/o/r"
AZURE = "https://dev.azure.com/org/My%20App/_apis/git/repositories/r"
JOB = {"GITHUB_SERVER_URL": "https://git.corp.example", "GITHUB_REPOSITORY": "o/r"}
NAMED = {"GH_HOST": "git.corp.example"}
COLLECTION = {"SYSTEM_COLLECTIONURI": "https://tfs.example/tfs/Main/"}


@pytest.mark.parametrize(
    ("remote", "env", "url"),
    [
        ("https://github.com/o/r.git", {}, GITHUB),
        ("http://me:hunter2@GitHub.com/o/r/", {}, GITHUB),
        ("git@github.com:o/r.git", {}, GITHUB),
        ("ssh://git@ssh.github.com:443/o/r.git", {}, GITHUB),
        ("git@github.com:o/r", JOB | {"GITHUB_REPOSITORY": "not/this"}, GITHUB),
        ("corp@corp.ghe.com:o/r.git", {}, "https://api.corp.ghe.com/repos/o/r"),
        ("ssh://git@git.corp.example:2222/o/r.git", NAMED, SERVER),
        ("https://git.corp.example/o/r", {"STORED_HOST": "git.corp.example"}, SERVER),
        ("git@work-alias:o/r", {"GH_REPO": "o/r"}, GITHUB),
        ("/srv/r.git", NAMED | {"GH_REPO": "o/r"}, SERVER),
        ("../r.git", NAMED | {"GH_REPO": "github.com/o/r"}, GITHUB),
        ("file:///srv/r.git", JOB, SERVER),
        ("/srv/r", {"GH_HOST": "[::1]:81", "GH_REPO": "o/r"}, "http://[::1]:81/api/v3/repos/o/r"),
        ("https://org@dev.azure.com/org/My%20App/_git/r", {"GH_REPO": "o/r"}, AZURE),
        ("git@ssh.dev.azure.com:v3/org/My%20App/r", {}, AZURE),
        ("org@vs-ssh.visualstudio.com:v3/org/My App/r", {}, AZURE),
        ("https://org.visualstudio.com/DefaultCollection/My%20App/_git/r", {}, AZURE),
        ("https://dev.azure.com/org/_git/r", {}, AZURE.replace("My%20App", "r")),
        (
            "ssh://tfs.example:22/tfs/main/P/_git/r",
            COLLECTION,
            "https://tfs.example/tfs/Main/P/_apis/git/repositories/r",
        ),
    ],
)
def test_remotes(setenv, remote, env, url):
    setenv(env)
    assert forge_for_remote(remote).url == url


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("https://github.com/o/r/pull/12/files?w=1#diff-a@b", GITHUB),
        (" github.com/o/r/pull/12.diff\n", GITHUB),
        ("https://org.visualstudio.com/My%20App/_git/r/pullrequest/12?_a=files", AZURE),
    ],
)
def test_pull_addresses(setenv, address, url):
    setenv({"GH_REPO": "not/this"})
    forge, number = forge_for_pull(address)
    assert (forge.url, number) == (url, 12)


@pytest.mark.parametrize(
    ("find", "address", "fix"),
    [
        (forge_for_remote, "/srv/r.git", "GH_REPO"),
        (forge_for_remote, "https://me:hunter2@gitlab.example/o/r", "GH_HOST=gitlab.example"),
        (forge_for_remote, "https://hunter2:1/x@github.com/o/r", "remote=NAME"),
        (forge_for_remote, "https://me:hunter2#@github.com/o/r", "remote=NAME"),
        (forge_for_remote, "git@alias:o/r", "ssh alias"),
        (forge_for_remote, "https://github.com/o", "OWNER/REPO"),
        (forge_for_remote, "https://dev.azure.com/org/p", "_git/REPO"),
        (forge_for_pull, "https://github.com.other.example/o/r/pull/1", "GH_HOST"),
        (forge_for_pull, "https://github.com@other.example/o/r/pull/1", "GH_HOST=other.example"),
        (forge_for_pull, "https://git.corp.example:8443/o/r/pull/1", "GH_HOST"),
        (forge_for_pull, "https://tfs.example/c/p/_git/r/pullrequest/1", "SYSTEM_COLLECTIONURI"),
        (forge_for_pull, "https://me:hunter2@github.com/o/r/issues/1", "pull/N"),
        (forge_for_pull, "https://github.com/%2e%2e/r/pull/1", "https://"),
        (forge_for_pull, "12", "pull/N"),
        (forge_for_pull, "", "https://"),
    ],
)
def test_what_cannot_be_placed_names_the_fix(setenv, find, address, fix):
    setenv(NAMED | {"GH_TOKEN": "cloud", "GH_ENTERPRISE_TOKEN": "server"})
    with pytest.raises(BadInput, match=fix) as caught:
        find(address)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("host", "env", "token"),
    [
        ("github.com", {}, "cloud"),
        ("github.com", {"GH_TOKEN": ""}, "job"),
        ("github.com", NAMED, "cloud"),
        ("github.com", {"GITHUB_API_URL": "https://api.github.com"}, "cloud"),
        ("github.com", JOB, ""),
        ("github.com", JOB | {"STORED_HOST": "github.com"}, "stored"),
        ("git.corp.example", NAMED, "server"),
        ("git.corp.example", NAMED | {"GH_ENTERPRISE_TOKEN": ""}, ""),
        ("git.corp.example", JOB | {"GH_ENTERPRISE_TOKEN": "", "GH_TOKEN": ""}, "job"),
        ("other.example", NAMED | {"STORED_HOST": "other.example"}, "stored"),
        ("corp.ghe.com", {}, ""),
        ("corp.ghe.com", {"GH_HOST": "corp.ghe.com"}, "cloud"),
        ("github.com", {"GH_HOST": "corp.ghe.com"}, ""),
    ],
)
def test_a_pasted_address_gets_only_its_own_hosts_token(setenv, host, env, token):
    setenv({"GH_TOKEN": "cloud", "GITHUB_TOKEN": "job", "GH_ENTERPRISE_TOKEN": "server"} | env)
    assert forge_for_pull(f"https://{host}/o/r/pull/1")[0].api.login.secret == token


def test_a_remote_on_ghe_com_uses_gh_token(setenv):
    setenv({"GH_TOKEN": "cloud"})
    assert forge_for_remote("https://corp.ghe.com/o/r").api.login.secret == "cloud"


@pytest.mark.parametrize(
    ("env", "token"),
    [
        ({"SYSTEM_COLLECTIONURI": "https://ORG.visualstudio.com/"}, "job"),
        ({"SYSTEM_COLLECTIONURI": "https://dev.azure.com/other/"}, ""),
        (COLLECTION | {"AZURE_DEVOPS_EXT_PAT": "personal"}, ""),
        ({"AZURE_DEVOPS_EXT_PAT": "personal"}, "personal"),
    ],
)
def test_azure_tokens_stay_with_their_organisation_or_server(setenv, env, token):
    setenv({"SYSTEM_ACCESSTOKEN": "job"} | env)
    assert forge_for_remote("https://dev.azure.com/org/p/_git/r").api.login.secret == token
