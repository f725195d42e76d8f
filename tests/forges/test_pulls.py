import subprocess

import pytest

from flowplan.forges import azure, github
from flowplan.forges.forge import Pull
from flowplan.forges.locate import forge_for_pull, forge_for_remote
from flowplan.forges.text import fit_body
from flowplan.git.diffs import parse_diff
from flowplan.project.errors import BadInput, FlowError, NotFound, Refused, ServiceDown
from tests.forges.conftest import only

HEAD = "feature/café#1"


@pytest.fixture
def ensure(server, forge):
    server.commit(HEAD, {"a.py": "a = 1\n"}, start="main")
    return lambda title="Title", body="Body": forge.ensure_pull(HEAD, "main", title, body, True)


def test_opens_one_pull_and_finds_it_again(server, ensure):
    body = "x" * 900
    pull = ensure(body=body)
    [stored] = server.pulls
    assert pull == Pull(1, stored.url, "Title", body, "dev", True, HEAD, "main", server.tip(HEAD))
    assert ensure("Another title") == pull
    found, number = forge_for_pull(pull.url)
    assert found.pull(number) == pull


def test_closed_pulls_and_other_peoples_forks_are_not_ours(server, forge, ensure):
    server.add_pull(HEAD, open=False)
    server.add_pull(HEAD, fork=True, author="stranger")
    assert ensure().number == 3
    assert (forge.pull(1).open, forge.pull(2).from_fork) == (False, True)


def test_prefers_the_pull_against_the_same_base_on_any_page(server, ensure):
    for base in ("main", "v1", "v2", "v3"):
        server.add_pull(HEAD, base=base)
    assert ensure().number == 1
    server.pulls[0].open = False
    assert ensure().base != "main"


@pytest.mark.parametrize("mishap", ["lost reply", "server error", "race"])
def test_a_troubled_create_still_ends_in_one_pull(server, ensure, mishap):
    server.fail((lambda: server.add_pull(HEAD)) if mishap == "race" else mishap, 1, on="POST")
    assert ensure().number == len(server.pulls) == 1


def test_a_create_that_keeps_failing_gives_up(server, ensure):
    server.fail("server error", on="POST")
    with pytest.raises(ServiceDown):
        ensure()


def test_an_unpushed_branch_names_the_fix(forge):
    with pytest.raises(BadInput, match="Push the branch"):
        forge.ensure_pull("nowhere", "main", "Title", "", False)


@only("github")
def test_a_transferred_repository_is_followed(server, ensure):
    server.add_pull(HEAD)
    for tail in ("/pulls", ""):
        moved = {
            "Location": f"{server.url}/api/v3/repositories/1{tail}?head=acme:feature/caf%C3%A9%231"
        }
        server.fail((301, {"message": "Moved Permanently"}, moved), on=f"old/shop{tail}")
    forge = forge_for_remote(f"{server.url}/old/shop.git")
    assert forge.ensure_pull(HEAD, "main", "Title", "", False).number == 1
    assert {request.query.get("head") for request in server.requests} == {None, f"acme:{HEAD}"}


@only("github")
def test_gh_repo_opens_from_a_fork(server, ensure, setenv):
    setenv({"GH_REPO": "acme/shop"})
    forge = forge_for_remote(f"{server.url}/me/shop.git")
    pulls = [forge.ensure_pull(HEAD, "main", "Title", "", False) for _ in range(2)]
    assert [(pull.number, pull.from_fork) for pull in pulls] == [(1, True)] * 2


def test_long_texts_are_cut_to_fit(server, forge, ensure):
    pull = ensure("Two\nlines " + "🎉" * 500, "\udcff" + "🎉" * 70_000)
    assert pull.title.startswith("Two lines 🎉") and pull.title.endswith("…")
    assert pull.body.endswith("length limit.*")
    for _ in range(2):
        forge.comment(1, "word " * 40_000)
    assert len(server.pulls[0].comments) == 1


def test_a_cut_closes_its_code_block():
    cut = fit_body("```\na\n```\n````text\n```\n" + "line\n" * 100, 200)
    assert len(cut) <= 200
    assert "\n````\n\n*Cut" in cut


def test_a_comment_is_posted_once(server, forge):
    pull = server.add_pull("main", comments=["a", "b", "c", "d", "two\r\nlines"])
    forge.comment(1, "two\nlines\n")
    server.fail("lost reply", 1, on="POST")
    forge.comment(1, "new")
    forge.comment(1, "new")
    assert pull.comments[5:] == ["new"]


def test_a_comment_whose_fate_is_unknown_is_not_sent_again(server, forge):
    server.add_pull("main")
    server.fail("server error", on="POST")
    with pytest.raises(ServiceDown):
        forge.comment(1, "text")
    assert [request.method for request in server.requests].count("POST") == 1


def test_mark_ready(server, forge):
    pull = server.add_pull("main", draft=True)
    forge.mark_ready(1)
    forge.mark_ready(1)
    assert not pull.draft
    assert sum(request.method != "GET" for request in server.requests) == 1
    with pytest.raises(NotFound):
        forge.mark_ready(2)


@only("github")
@pytest.mark.parametrize(("kind", "code"), [("FORBIDDEN", 5), ("RATE_LIMITED", 7), ("OTHER", 2)])
def test_graphql_fails_with_status_200(server, forge, kind, code):
    server.add_pull("main", draft=True)
    server.fail((200, {"errors": [{"type": kind, "message": "No."}]}, {}), on="graphql")
    with pytest.raises(FlowError) as caught:
        forge.mark_ready(1)
    assert caught.value.code == code


@only("azure")
def test_an_ignored_update_is_noticed(server, forge):
    pull = server.add_pull("main", draft=True)
    server.fail((200, server.service.show(pull), {}), on="PATCH")
    with pytest.raises(Refused, match="stayed a draft"):
        forge.mark_ready(1)


@pytest.mark.parametrize(
    ("server", "limit"), [("github", 300), ("github", 1), ("azure", 0)], indirect=["server"]
)
def test_the_diff_applies_and_gives_the_branch(server, forge, limit, tmp_path):
    long = "".join(f"line {n}\n" for n in range(20))
    before = {"edit": "a\r\nb\fc\nend", "gone": "bye\n", "old": long, "same": "kept\n"}
    server.commit("main", before)
    after = {"edit": "a\r\n++ b\nend\n", "gone": None, "old": None, "dir/né w": long + "more"}
    pull = server.add_pull("work", after | {"same": None, "moved": "kept\n", 'q"\nx': "odd\n"})
    start = server.tip("main")
    server.commit("main", {"later": "not part of the pull request\n"})
    server.diff_file_limit = limit

    diff = forge.diff(1)

    def facts(text):
        return sorted((f.path, f.old_path, f.status, f.added, f.removed) for f in parse_diff(text))

    assert facts(diff) == facts(server.diff(pull).decode())
    server.git("read-tree", start)
    subprocess.run(["git", "apply", "--cached"], cwd=server.remote, input=diff.encode(), check=True)
    assert server.git("write-tree") == server.git("rev-parse", "work^{tree}")


def test_binary_and_huge_files_are_listed_without_content(server, forge):
    server.add_pull("work", {"huge": "x" * 1_100_000, "logo": b"\0\1", "text": "t\n"})
    server.diff_file_limit = 1
    files = [(file.path, file.binary) for file in parse_diff(forge.diff(1))]
    assert files == [("huge", True), ("logo", True), ("text", False)]


def test_too_many_files_are_refused_not_dropped(server, forge, monkeypatch):
    server.add_pull("work", dict.fromkeys("abc", "x\n"))
    server.diff_file_limit = 1
    for module in (azure, github):
        monkeypatch.setattr(module, "MOST_FILES", 2)
    with pytest.raises(BadInput, match="more than 2 files"):
        forge.diff(1)
