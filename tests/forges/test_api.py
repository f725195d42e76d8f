import logging
import subprocess
import sys
import traceback

import pytest

from flowplan.forges.addresses import parse_address
from flowplan.forges.api import Api, Login, Reply, rate_limit_wait
from flowplan.forges.locate import forge_for_remote
from flowplan.project.errors import (
    BadInput,
    FlowError,
    LimitReached,
    NotSignedIn,
    Refused,
    ServiceDown,
)
from tests.forges.conftest import only
from tests.support.forge import FAULTS, TOKEN, LoopbackForge

FIXES = {2: "branch", 3: "token", 4: "Check", 5: "Give the token", 6: "retry", 7: "min", 8: "again"}


def test_each_failure_has_its_exit_code_and_a_fix(server, forge):
    for fault, code in FAULTS.items():
        server.fail(fault)
        with pytest.raises(FlowError, match=FIXES[code]) as caught:
            forge.pull(1)
        assert (fault, caught.value.code) == (fault, code)
        assert "\n" not in str(caught.value) and "<html" not in str(caught.value)
        server.recover()


def test_short_troubles_are_waited_out(server, forge, pauses):
    server.add_pull("main")
    server.fail("server error", 2)
    server.fail("secondary rate limit", 1, on="POST")
    forge.comment(1, "text")
    assert pauses == [0.5, 1.5, 1]
    assert server.pulls[0].comments == ["text"]


def test_a_long_rate_limit_is_not_waited_for(server, forge, pauses):
    server.fail("rate limit")
    with pytest.raises(LimitReached, match="in 59 min"):
        forge.pull(1)
    assert (pauses, len(server.requests)) == ([], 1)


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait"),
    [
        (403, {"retry-after": "7", "x-ratelimit-remaining": "0"}, b"", 7),
        (429, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1010"}, b"", 11),
        (403, {}, b'{"message": "You have exceeded a secondary rate limit"}', 60),
        (429, {"retry-after": "soon"}, b"", 60),
        (403, {"x-ratelimit-remaining": "9", "x-ratelimit-reset": "1010"}, b"[]", None),
        (200, {"x-ratelimit-remaining": "0"}, b"", None),
    ],
)
def test_how_long_a_rate_limit_lasts(status, headers, body, wait):
    assert rate_limit_wait(Reply(status, headers, body, None), now=1000) == wait


@only("azure")
def test_a_request_to_slow_down_delays_the_next_call(server, forge, pauses):
    server.fail((200, server.service.show(server.add_pull("main")), {"Retry-After": 3}), 1)
    for expected in ([], [3], [3]):
        forge.pull(1)
        assert pauses == expected


def test_replies_from_something_else(server, forge):
    for body in (b"<html>Hotel wifi</html>", {"unexpected": 1}, [1]):
        server.fail((200, body, {}))
        for call in (forge.pull, forge.diff):
            with pytest.raises(ServiceDown, match="proxy"):
                call(1)
        server.recover()


@only("github")
def test_circles_end(server, forge):
    here = f"{server.url}/api/v3/again"
    for reply in ((302, b"", {"Location": here}), (200, [], {"Link": f'<{here}>; rel="next"'})):
        server.fail(reply)
        with pytest.raises(ServiceDown):
            forge.comment(1, "text")
        server.recover()


@only("github")
def test_redirects_and_paging_links_do_not_carry_the_token_away(server, forge):
    with LoopbackForge() as other:
        link = {"Link": f'<{other.url}/x>; rel="next"'}
        for reply in ((307, b"", {"Location": other.url}), (200, [], link)):
            server.fail(reply, 1)
            with pytest.raises(Refused, match="token does not go"):
                forge.comment(1, "text")
        assert other.requests == []


@only("github")
def test_a_proxy_never_sees_loopback_traffic(server, forge, setenv):
    server.add_pull("main")
    with LoopbackForge() as proxy:
        setenv({"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""})
        forge.pull(1)
        assert proxy.requests == []


def test_plain_http_is_for_loopback_only(monkeypatch):
    monkeypatch.setattr(Api, "_client", None)
    api = Api(Login(parse_address("http://forge.invalid"), "", "", secret=TOKEN), {})
    with pytest.raises(BadInput, match="plain http"):
        api.request("GET", "http://forge.invalid/x")


@only("azure")
def test_a_redirect_to_sign_in_means_a_bad_token(server, forge):
    server.fail((302, b"", {"Location": f"{server.url}/_signin?realm=x"}))
    with pytest.raises(NotSignedIn, match="AZURE_DEVOPS_EXT_PAT"):
        forge.pull(1)


@only("azure")
def test_a_pipelines_own_token(server, setenv):
    setenv({"AZURE_DEVOPS_EXT_PAT": "", "SYSTEM_ACCESSTOKEN": TOKEN})
    server.add_pull("main")
    assert forge_for_remote(server.remote).pull(1).number == 1


@only("github")
@pytest.mark.parametrize("token", ["", "two\nlines", "wrong"])
def test_a_missing_or_bad_token(server, setenv, token):
    setenv({"GITHUB_TOKEN": token})
    with pytest.raises(NotSignedIn, match="gh auth login") as caught:
        forge_for_remote(server.remote).pull(1)
    assert "lines" not in str(caught.value)
    assert len(server.requests) == (token == "wrong")


def test_secrets_reach_no_message_or_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    page = server.service.pull_url(1).rsplit("/", 2)[0]
    forge = forge_for_remote(page.replace("://", "://me:hunter2@"))
    sent = forge.api.login.encoded
    server.fail((403, {"message": f"\x1b[2J{sent} and {TOKEN} may not"}, {}))
    with pytest.raises(Refused) as caught:
        forge.pull(1)
    seen = "".join(traceback.format_exception(caught.value)) + caplog.text + repr(forge.api.login)
    assert not [secret for secret in (TOKEN, sent, "hunter2", "\x1b") if secret in seen]


def test_the_http_library_is_loaded_only_when_used():
    code = "import sys, flowplan.forges.locate; sys.exit('httpx2' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
