import html
import re

import psutil
import pytest

from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.ladder import asks, glance, proofs
from flowplan.shell.history import History
from tests.support.browser import serious_faults
from tests.support.sandbox import PATIENCE, phase, wait_until

MARKUP = "<img src=x onerror=alert(1)>"
HOLD = 'echo $$ > "$OUTSIDE/agent"; until [ -e "$OUTSIDE/go" ]; do sleep 0.02; done'


def seen_on(client, address):
    return re.search(r'name="seen" value="(\w+)"', client.get(address).text)[1]


def act(client, project, address, **fields):
    """Returns the exit code of the command that it launched."""
    response = client.post(address, data=fields)
    assert response.status_code == 200, response.text
    (record,) = History(project).find(1, source="web")
    wait_until(lambda: History(project).get(record.id).status != "running")
    return History(project).get(record.id).code


def answer(client, project, verdict, **fields):
    seen = seen_on(client, "/features/demo")
    return act(client, project, "/features/demo/answer", seen=seen, verdict=verdict, **fields)


def test_a_plan_is_approved_and_watched_to_its_end(box, page):
    from playwright.sync_api import expect

    first = phase(1, "Add a", "test -f a && echo a is there")
    box.plan(first, phase(2, "Add b", "true"))
    box.agent(f"{HOLD}; touch a b")
    page.goto("/inbox")
    expect(page.locator("#waiting")).to_have_text("1")
    page.get_by_role("link", name="Open the feature").click()
    assert serious_faults(page) == []
    page.evaluate("window.neverReloaded = true")

    box.plan(first, phase(2, "Add b", "test -f b"))
    expect(page.get_by_text("test -f b")).to_be_visible()
    page.get_by_role("button", name="Approve and run").click()
    expect(page.get_by_text("This changed while the page was open")).to_be_visible()
    assert box.turns() == []

    page.get_by_role("button", name="Approve and run").click()
    expect(page.locator('#graph [data-node="1"]')).to_contain_text("running")
    expect(page.locator('#graph [data-node="2"]')).to_contain_text("pending")
    (box.outside / "go").touch()
    expect(page.get_by_role("button", name="Review the code")).to_be_visible()
    expect(page.locator('#graph [data-status="done"]')).to_have_count(3)
    expect(page.locator("#waiting")).to_have_text("")
    assert page.evaluate("window.neverReloaded") and box.exists("b")

    page.locator('#graph [data-node="1"] a').click()
    expect(page.get_by_label("Output of check 1.1")).to_have_text("a is there")
    assert serious_faults(page) == []


@pytest.mark.usefixtures("inline")
def test_what_changed_after_it_was_shown_is_not_approved(box, client):
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("touch a")
    seen = seen_on(client, "/features/demo")
    box.plan(phase(1, "Add a", 'touch "$OUTSIDE/ran"'))
    refused = client.post("/features/demo/answer", data={"seen": seen, "verdict": "approve"})
    assert refused.status_code == 409
    # The command itself refuses too, whatever it is told besides.
    assert "changed since" in box.run("approve", "demo", "--seen", seen, "--yes", code=6)
    assert client.post("/features/demo/resume").status_code == 409
    assert box.turns() == [] and not (box.outside / "ran").exists()


@pytest.mark.usefixtures("inline")
def test_an_approval_says_what_goes_to_workers(box, client):
    box.plan(phase(1, "Add a"))
    box.settings(temporal_address="127.0.0.1:7233")
    box.write("draft.txt", "Mine.\n")
    for address in ("/features/demo", "/inbox"):
        assert "pushed too</dt><dd>draft.txt</dd>" in client.get(address).text


def test_each_phase_is_answered_for_the_question_that_it_showed(box, project, client):
    box.plan(phase(1, "(manual) Sign the form"), phase(2, "Add b", "test -f b", needs="None"))
    box.agent('grep -q teal <<< "$PROMPT" && touch b || echo "BLOCKED: Which colour?"')
    assert answer(client, project, "approve") == 9
    inbox = client.get("/inbox").text
    assert "Sign the form" in inbox and "Which colour?" in inbox
    manual, question = asks.asks(proofs.standing(project, "demo"))
    box.run("approve", "demo", "--phase", "2", "--seen", manual.seen, code=6)
    address = "/features/demo/answer"
    assert client.post(address, data={"seen": question.seen, "verdict": "answer"}).is_error
    act(client, project, address, seen=question.seen, verdict="answer", message="--teal")
    assert box.statuses() == {"1": "waiting", "2": "done"}
    assert answer(client, project, "approve") == 0

    assert "1 file changed" in client.get("/features/demo/changes").text


@pytest.mark.usefixtures("inline")
def test_a_feature_is_started_sent_back_and_says_why_a_step_failed(box, project, client):
    box.agent("echo The model is asleep >&2; exit 1")
    start = {"request": "--yes $(touch x) now", "feature": "demo", "mode": "plan"}
    assert act(client, project, "/features", **start) == 1
    assert "The model is asleep" in client.get("/features/demo").text
    assert "The model is asleep" in client.get("/inbox").text
    assert act(client, project, "/features", **start | {"feature": "other"}) == 1
    assert act(client, project, "/features/other/confirm/abandon") == 0
    assert client.get("/inbox/count").text == "1"

    box.agent('printf "### Phase 1: One\\n- [ ] Do it\\n" > "$FLOWPLAN_OUTPUT"')
    assert act(client, project, "/features/demo/resume") == 0
    assert start["request"] in box.prompt("discovery") and not box.exists("x")
    assert client.post("/features", data=start | {"mode": "auto"}).status_code == 409
    assert answer(client, project, "send-back", message="Smaller, please") == 0
    assert "Smaller, please" in box.prompt("create-plan")
    shown = client.get("/features/demo").text
    assert "plan_demo_v2.md" in shown and "asleep" not in shown


def test_cancel_stops_a_terminals_run_and_keeps_its_work(box, project, client):
    box.plan(phase(1, "Add a", "test -f a"), phase(2, "Add b", "test -f b -a -f half"))
    box.agent(
        f'[ $FLOWPLAN_PHASE = 1 ] && touch a && exit; [ -e "$OUTSIDE/go" ] || touch half; {HOLD}\n'
        "touch b"
    )
    with box.start("execute-plan", "--yes") as driver:
        told = box.outside / "agent"
        agent = psutil.Process(int(wait_until(lambda: told.exists() and told.read_text())))
        assert client.post("/features/demo/cancel").status_code == 200
        assert driver.wait(PATIENCE) != 0
    assert not agent.is_running() or agent.status() == psutil.STATUS_ZOMBIE
    assert "Cancelled" in client.get("/features").text
    assert client.get("/inbox/count").text == ""
    assert "nothing to cancel" in box.run("cancel", code=4)
    (box.outside / "go").touch()
    assert act(client, project, "/features/demo/resume") == 0
    assert box.exists("half") and box.turns(1) == ["work"]


def test_cancel_signals_no_program_but_flowplan(box, project, client):
    box.plan(phase(1, "Add a"))
    with psutil.Popen(["sleep", "600"]) as host:
        try:
            ownership.claim(Run(project, "demo"), host.pid)  # As Claude Code's hooks do.
            refused = client.post("/features/demo/cancel")
            assert refused.status_code == 403 and "Esc" in refused.text
            assert host.poll() is None
        finally:
            host.kill()


@pytest.mark.usefixtures("inline")
def test_findings_are_fixed_and_work_published_only_as_shown(box, project, client):
    box.git("init", "-q", "--bare", str(remote := box.outside / "remote.git"))
    box.git("remote", "add", "origin", str(remote))
    box.git("push", "-q", "origin", "main")
    box.plan(phase(1, "Add a", "test -f a"))
    box.settings(push=True)
    box.agent("echo line >> a")
    assert answer(client, project, "approve") == 9
    before = seen_on(client, "/inbox")

    review = "### F1 (critical) a:1: Too short\n\n### F2 (minor) a:1: Too plain\n"
    box.write("flow/reviewed-code/review_demo.md", review)
    assert act(client, project, "/features/demo/answer", seen=before, verdict="approve") == 6
    assert "flowplan/demo" not in box.git("ls-remote", "origin")
    assert seen_on(client, "/inbox") != before

    fix = "/features/demo/confirm/fix"
    seen = seen_on(client, f"{fix}?finding=F1")
    assert act(client, project, fix, seen=seen, findings="F2") == 6
    assert act(client, project, fix, seen=seen, findings="F1") == 9
    assert box.read("a") == "line\nline\n"
    seen = seen_on(client, "/features/demo/findings")
    assert client.post("/features/demo/dismiss", data={"seen": seen}).json()["message"]
    assert re.search(r"Findings <[^>]+>1<", client.get("/features/demo").text)

    publish = "/features/demo/confirm/publish"
    assert act(client, project, publish, seen=seen_on(client, publish), branch="mine") == 0
    assert "refs/heads/mine" in box.git("ls-remote", "origin")
    assert act(client, project, "/features/demo/confirm/undo") == 0
    assert not box.exists("a")
    assert act(client, project, "/features/demo/confirm/abandon") == 0
    assert "Abandoned" in client.get("/features?show=ended").text


def test_markup_stays_text_and_secrets_are_masked(box, client):
    secret = "s3cr3t-Value-81x&7"
    box.write(".env", f"API_TOKEN={secret}\n")
    words = f"{MARKUP} {secret}"
    plan = box.plan(phase(1, words, f"echo `x` '{words}'", title=words), phase(2, "More"))
    plan.write_text(plan.read_text().replace("Demo", words).replace("Show it.", words))
    box.write("flow/reviewed-code/review_demo.md", f"### F1 (major) a:1: {words}\n{words}\n")
    for tab in ("", "/demo", "/demo/documents", "/demo/findings", "/../inbox"):
        shown = client.get(f"/features{tab}").text
        assert "<img src=x" not in shown and "&lt;img src=x" in shown, tab
        assert secret not in html.unescape(shown), tab
    document = client.get("/features/demo/documents").text
    assert '<span class="verify"><code>echo `x` ' in document


@pytest.mark.parametrize("how", ["link", "ignored"])
def test_a_document_that_may_not_be_served_is_quoted_nowhere(box, client, how):
    plan = box.plan(phase(1, "Private task"))
    plan.write_text(plan.read_text().replace("Demo", "Private title"))
    if how == "link":
        plan.symlink_to(plan.rename(box.outside / "plan.md"))
    else:
        box.write(".gitignore", "flow/plans/\n")
    for address in ("/features", "/features/demo", "/features/demo/documents", "/inbox"):
        assert "Private" not in client.get(address).text
    for address in ("/api/features", "/api/features/demo"):
        assert "Private" not in client.get(address).text
    assert "feature-demo" not in client.get("/features?q=private").text


def test_bad_addresses_and_unreadable_plans_get_a_reason(box, client):
    box.plan(phase(1, "Add a", needs="Phase 7"))
    assert "Mend the plan first" in client.get("/features/demo").text
    box.write("flow/plans/plan_demo_v2.md", b"\xff\xfe#\x00")
    for address in ("/features", "/features/demo", "/inbox"):
        assert client.get(address).status_code == 200
    assert "UTF-" in client.get("/features/demo").text
    for tail in ("nobody", "%2e%2e", "x" * 500, "demo/documents/.env", "demo/confirm/push"):
        assert client.get(f"/features/{tail}").status_code == 404, tail


def test_the_list_is_paged_and_follows_an_edit(box, project, client):
    for number in range(35):
        plan = box.plan(phase(1, "Add a"), feature=f"thing_{number}")
    assert client.get("/features?page=2").text.count('<li id="feature-') == 5
    assert client.get("/features?q=THING_34").text.count('<li id="feature-') == 1
    plan.write_text("# No phases yet\n")
    states = {line.feature: line.state for line in glance.everything(project)}
    assert (states["thing_33"], states["thing_34"]) == ("approval", "failed")
