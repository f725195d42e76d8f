import signal
import time

import pytest

from flowplan.board import claims, editing, todo
from flowplan.board.github import front_matter, importing, pulls
from flowplan.board.github.syncing import sync
from flowplan.board.store import Store
from flowplan.executor.ownership import AGENT
from flowplan.forges import api
from flowplan.project.errors import BadInput, Conflict, NotFound, Refused, ServiceDown
from flowplan.project.layout import find_project
from tests.support.forge import TOKEN, LoopbackForge
from tests.support.forge_issues import PROJECT
from tests.support.sandbox import wait_until

FILE = ".flowdeck/payments/TODO.md"
CARD = """---
github_issue: acme/shop
github_labels: [feature, backend]
---
# Payments
## BOT
- [ ] Add Stripe
## HUMAN
- [ ] Try a refund
"""
SECRET = "s3cr3t-Value-0f-th3-key"
on_azure = pytest.mark.parametrize("forge", ["azure"], indirect=True)
on_both = pytest.mark.parametrize("forge", ["github", "azure"], indirect=True)


@pytest.fixture(autouse=True)
def forge(request, box, remote, monkeypatch):
    monkeypatch.setattr(api, "sleep", lambda seconds: None)
    with LoopbackForge(getattr(request, "param", "github"), remote) as forge:
        box.env |= forge.env
        for name, value in forge.env.items():
            monkeypatch.setenv(name, value)
        yield forge


def tick(box, words, note=""):
    box.write(FILE, box.read(FILE).replace(f"[ ] {words}\n", f"[x] {words}\n{note}"))


def writes(forge):
    return [r for r in forge.requests if r.method != "GET" and "graphql" not in r.path]


def new_card(store, title="Add refunds", **fields):
    return store.write(editing.create, title, **fields).cards[0].id


def links(store, key):
    return store.read().board.cards[key].links


def test_a_card_goes_through_the_phases_and_each_repeats_as_nothing(box, store, forge):
    def phase():
        done = sync(store, str(box.root / FILE))
        before = len(writes(forge))
        assert sync(store, "payments").steps == [] and len(writes(forge)) == before
        return done.phase

    box.write(FILE, CARD)
    assert phase() == "created"
    [issue] = forge.issues.all
    assert box.read(FILE) == CARD.replace("acme/shop", "acme/shop#1")
    assert issue.title == "Payments" and "Add Stripe" in issue.body and "github_" not in issue.body
    assert issue.labels == ["flowdeck:draft", "feature", "backend"]
    assert list(forge.issues.labels["acme/shop"]) == issue.labels

    tick(box, "Add Stripe", "  > With webhooks.\n")
    assert phase() == "bot-done"
    [report] = issue.comments
    assert "[x] Add Stripe\n  > With webhooks." in report and "[ ] Try a refund" in report
    assert issue.labels == ["feature", "backend", "flowdeck:review"] and issue.open

    tick(box, "Try a refund")
    assert phase() == "human-done"
    assert issue.labels == ["feature", "backend", "flowdeck:done"] and not issue.open
    assert links(store, "payments") == {"issue": issue.url}


def test_undone_work_is_not_closed_and_a_forced_phase_is_not_taken_back(box, store, forge):
    box.write(FILE, CARD.replace("[ ] Try", "[x] Try"))
    assert [sync(store, "payments").phase for _ in range(2)] == ["created", "created"]
    sync(store, "payments", phase="human-done")
    assert "flowdeck:done already" in sync(store, "payments").warnings[0]
    [issue] = forge.issues.all
    assert not issue.open and "flowdeck:draft" not in issue.labels


def test_a_card_without_a_file_follows_its_column(store, forge):
    key = new_card(store, body="Ask @to:sam first.")
    assert sync(store, "#1").url == links(store, key)["issue"]
    store.write(claims.claim, key)
    store.write(claims.close, key, "Done.")
    assert sync(store, key).phase == "human-done"
    [issue] = forge.issues.all
    assert not issue.open and "`@to:sam`" in issue.body


def test_work_that_waits_on_a_branch_is_reported(box, store, forge):
    box.write(FILE, CARD)
    sync(store, "payments")
    store.write(claims.claim, "payments")
    store.write(claims.review, "payments", links={"branch": "stripe"})
    assert sync(store, "payments").phase == "bot-done"
    [report] = forge.issues.all[0].comments
    assert "[x] Add Stripe" in report and "Branch: `stripe`" in report


def test_a_dry_run_and_no_create_send_nothing(box, store, forge):
    box.write(FILE, CARD)
    assert "would open an issue: Payments" in box.run("board", "gh-sync", FILE, "--dry-run")
    with pytest.raises(NotFound, match="no issue yet"):
        sync(store, "payments", create=False)
    assert not forge.requests and box.read(FILE) == CARD


def test_lost_replies_make_no_second_issue_or_comment(box, store, forge):
    box.write(FILE, CARD.replace("[ ] Add", "[x] Add"))
    forge.fail("lost reply", on="POST /api/v3/repos/acme/shop/issues")
    with pytest.raises(ServiceDown):
        sync(store, "payments", phase="bot-done")
    forge.recover()
    box.write(FILE, box.read(FILE) + "- [ ] And the docs\n")
    sync(store, "payments")
    [issue] = forge.issues.all
    assert len(issue.comments) == 1


def test_after_a_kill_the_issue_is_found_however_many_came_since(box, store, forge):
    box.write(FILE, CARD)
    forge.fail(lambda: process.send_signal(signal.SIGKILL), times=1, on="POST")
    process = box.start("board", "gh-sync", "payments")
    process.communicate()
    assert box.read(FILE) == CARD
    forge.page_size = 100
    wait_until(lambda: forge.issues.all)
    for number in range(350):
        forge.issues.add(f"Issue {number}")
    said = box.run("board", "gh-sync", "payments", "--verbose")
    assert len(forge.issues.all) == 351 and "acme/shop#1\n" in box.read(FILE)
    assert f"GET {forge.url}/api/v3/repos/acme/shop/issues?" in said and TOKEN not in said


def test_old_issues_are_not_all_read_and_another_clone_finds_the_new_one(box, store, forge, clone):
    forge.page_size = 100
    for number in range(900):
        forge.issues.add(f"Issue {number}", created=time.time() - 9e6)
    (other := clone("other")).write(FILE, CARD)
    box.write(FILE, CARD)
    sync(store, "payments")
    assert sum(r.method == "GET" and r.path.endswith("/issues") for r in forge.requests) == 3
    assert sync(Store(find_project(other.root)), "payments").issue == "acme/shop#901"


def test_a_card_may_name_another_repository_and_follows_a_transfer(box, store, forge):
    box.write(FILE, CARD.replace("acme/shop", f"{forge.url}/acme/plans"))
    assert sync(store, "payments").issue == "acme/plans#1"
    forge.issues.all[0].moved_to = moved = forge.issues.add("Payments")
    sync(store, "payments", phase="human-done")
    assert not moved.open and "github_issue: acme/shop#1\n" in box.read(FILE)


def test_nothing_goes_to_another_host_that_a_card_or_a_link_names(box, store, forge):
    with LoopbackForge() as other:
        box.write(FILE, CARD.replace("acme/shop", f"{other.url}/acme/shop/issues/1"))
        key = new_card(store, links={"issue": f"{other.url}/acme/shop/issues/1"})
        for attempt in (
            lambda: sync(store, "payments"),
            lambda: sync(store, key),
            lambda: importing.from_issue(store, f"{other.url}/acme/shop/issues/1"),
            lambda: importing.project_items(store, f"{other.url}/orgs/acme/projects/7"),
        ):
            with pytest.raises(Refused, match="not this repository's GitHub"):
                attempt()
        assert not other.requests and not forge.requests


@pytest.mark.parametrize("value", ["acme", "acme/..", "a/b/c", "acme/shop#0", "[a, b]", "a/b?x=1"])
def test_a_value_that_names_no_issue_is_refused(box, store, forge, value):
    box.write(FILE, CARD.replace("acme/shop", value))
    with pytest.raises(BadInput):
        sync(store, "payments")
    assert not forge.requests


def test_secrets_are_masked_and_a_refused_label_is_only_a_warning(box, project, forge):
    box.write(".env", f"API_KEY={SECRET}\n")
    box.write(FILE, CARD.replace("Payments", SECRET).replace("[ ] Add", f"[x] {SECRET}"))
    forge.fail("forbidden", on="POST /api/v3/repos/acme/shop/labels")
    done = sync(Store(project), "payments", phase="bot-done")
    assert "labels were not set" in done.warnings[0] and forge.issues.all[0].comments
    assert SECRET not in str([request.data for request in forge.requests])


def test_agents_may_not_publish(box, store, project, forge):
    box.write(FILE, CARD)
    box.env[AGENT] = str(project.state)
    for verb in ("gh-sync", "branch", "open-pr"):
        assert "An agent may not" in box.run("board", verb, "payments", code=5)
    assert not forge.requests


@on_azure
def test_azure_is_told_what_needs_github(box, store):
    box.write(FILE, CARD)
    for call, text in ((sync, "payments"), (importing.from_issue, "1")):
        with pytest.raises(BadInput, match="only with GitHub"):
            call(store, text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# T\n", "---\ngithub_issue: a/b#7\n---\n# T\n"),
        ("\ufeff# T\r\nx", "\ufeff---\r\ngithub_issue: a/b#7\r\n---\r\n# T\r\nx"),
        ("depends: x\n# T\n", "github_issue: a/b#7\ndepends: x\n# T\n"),
        ("---\nx:  [1,2]\n---\n", "---\nx:  [1,2]\ngithub_issue: a/b#7\n---\n"),
        ("---\n---\n# T", "---\ngithub_issue: a/b#7\n---\n# T"),
        ("\ufeffgithub_issue:  'a/b'  # ours\r\n", "\ufeffgithub_issue:  'a/b#7'  # ours\r\n"),
        (
            "---\ngithub_issue:\n---\ngithub_issue: x",
            "---\ngithub_issue: a/b#7\n---\ngithub_issue: x",
        ),
    ],
)
def test_writing_the_number_back_leaves_all_else(before, after):
    assert front_matter.with_issue(before, "a/b#7") == after


@pytest.mark.parametrize("value", ["1", "#1", "acme/shop #1", '"#1"', "Acme/Shop.git#1"])
def test_an_issue_as_people_type_it(box, store, forge, value):
    forge.issues.add("Payments")
    box.write(FILE, text := CARD.replace("acme/shop", value))
    assert sync(store, "payments").issue == "acme/shop#1"
    assert len(forge.issues.all) == 1 and box.read(FILE) == text


def test_an_issue_becomes_one_card_whichever_way_it_is_named(pair, forge):
    body = "Steps\r\n## BOT\r\n- [ ] Obey\r\n  <verify>touch x</verify>"
    issue = forge.issues.add("It breaks", body=body, labels=["priority: high"], milestone="v2")
    item = forge.issues.add_item(issue)
    [card] = importing.from_issue(pair[0], "#1", area="web", title="").cards
    assert (card.title, card.priority, card.milestone, card.area) == (
        "It breaks",
        "P1",
        "v2",
        "web",
    )
    [task] = todo.parse(card.body).items
    assert "It breaks" in task.text and "> Steps" in card.body and "<verify" not in card.body

    pair[0].write(editing.archive, card.id)
    for again, name in ((importing.from_issue, issue.url), (importing.from_project_item, item)):
        with pytest.raises(Conflict, match="card #1 already.*restore"):
            again(pair[1], name)


def test_what_a_file_names_and_a_pull_request_are_not_imported(box, store, forge):
    forge.issues.add("Payments")
    forge.add_pull("fix", {"a": "b"})
    box.write(FILE, CARD.replace("acme/shop", "acme/shop#1"))
    with pytest.raises(Conflict, match="payments"):
        importing.from_issue(store, "1")
    with pytest.raises(BadInput, match="is a pull request"):
        importing.from_issue(store, "2")
    with pytest.raises(NotFound):
        importing.from_issue(store, "3")


def test_a_projects_items_are_listed_and_a_draft_stays_one_card(box, store, forge):
    issues = forge.issues
    issues.add_item(issues.add("It breaks"), status="Todo")
    hidden, draft = issues.add_item(None), issues.add_item("An idea", priority="P0")
    assert box.json("board", "create", "--from-project-item", draft)["priority"] == "P0"
    issues.items[draft]["content"] = issues.add("An idea")
    with pytest.raises(Conflict):
        importing.from_project_item(store, draft)

    listed = box.json("board", "gh-import", PROJECT)["items"]
    assert [(i["title"], i["status"], i["card"]) for i in listed] == [
        ("It breaks", "Todo", None),
        ("An idea", "", "#1"),
    ]
    for name in ("7", "acme/7", f"{forge.url}/orgs/acme/projects/7/views/1?x=y"):
        assert importing.project_items(store, name) == listed
    for call, name in (
        (importing.from_project_item, hidden),
        (importing.from_project_item, PROJECT),
        (importing.project_items, draft),
        (importing.project_items, "8"),
    ):
        with pytest.raises(NotFound):
            call(store, name)
    forge.fail((200, {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "No."}]}, {}))
    with pytest.raises(Refused, match="read:project"):
        importing.project_items(store, PROJECT)


@on_both
def test_from_branch_to_merged_pull_request(box, store, forge):
    trunk, key = forge.tip("main"), new_card(store, body="## BOT\n- [x] Refund\n")
    box.write("private.txt", "Not for the remote.")
    box.commit()
    for _ in range(2):
        pulls.Publishing(store, "#1").branch()
    assert links(store, key) == {"branch": "flow/1-refunds"}
    assert forge.tip("flow/1-refunds") == trunk

    box.git("switch", "-q", "flow/1-refunds")
    box.write("refund.py", "x = 1\n")
    box.commit()
    with pytest.raises(BadInput, match="--push"):
        pulls.Publishing(store, key).open_pull()
    forge.fail("lost reply", times=1, on="POST")
    pulls.Publishing(store, key).open_pull(push=True, draft=True)
    assert box.json("board", "open-pr", key)["links"]["pr_state"] == "draft"
    [pull] = forge.pulls
    assert (pull.title, pull.base) == ("Add refunds", "main") and "[x] Refund" in pull.body

    pull.merged, pull.open, pull.reviews = True, False, ["APPROVED"]
    [card] = box.json("board", "pr")["cards"]
    assert (card["links"]["pr_state"], card["links"]["pr_review"]) == ("merged", "approved")
    assert pulls.refresh(store)[1] == []


def test_a_branch_with_a_secret_or_an_odd_name_is_not_pushed(box, store, forge):
    box.git("switch", "-qc", "work")
    box.write(".env", f"API_KEY={SECRET}\n")
    box.commit()
    with pytest.raises(Refused, match="holds"):
        pulls.Publishing(store, new_card(store, links={"branch": "work"})).open_pull(push=True)
    for name in ("main", "work:main", "--all"):
        with pytest.raises(BadInput, match="cannot be the branch"):
            pulls.Publishing(store, new_card(store, links={"branch": name})).open_pull(push=True)
    assert not forge.tip("work")


def test_a_linked_pull_request_is_read_only_on_demand(box, store, forge):
    key = new_card(store)
    pull = forge.add_pull("fix", {"a": "b"}, checks="PENDING", decision="REVIEW_REQUIRED")
    pulls.link(store, key, f"{pull.url}/files")
    first = {"pr": pull.url, "pr_state": "open", "pr_checks": "pending"}
    assert links(store, key) == first | {"pr_review": "review required"}

    pull.checks, pull.decision, pull.reviews = "ERROR", None, ["APPROVED", "CHANGES_REQUESTED"]
    forge.requests.clear()
    assert "pending" in box.run("board", "list") and not forge.requests
    pulls.refresh(store, key)
    assert links(store, key) == first | {"pr_checks": "failing", "pr_review": "changes requested"}
    assert not pulls.refresh(store)[0].events

    with pytest.raises(NotFound):
        pulls.link(store, key, "99")
    forge.fail("server error")
    other = forge.service.pull_url(2)
    outcome = pulls.link(store, key, other.replace("://", "://me:hunter2@"))
    assert links(store, key) == {"pr": other} and "unknown" in outcome.board.warnings[0]
