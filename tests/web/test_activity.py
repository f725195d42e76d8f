import re

from flowplan.activity.cost import report
from flowplan.shell.history import History
from tests.activity.written import Home


def begin(history, label, source="cli"):
    facts = dict.fromkeys(("folder", "client", "session", "feature", "phase"), "")
    return history.begin(label=label, command=label, source=source, **facts)


def test_runs_are_paged_and_filtered(project, client):
    assert "Nothing has run yet" in client.get("/runs").text
    history = History(project)
    for n in range(52):
        number, file = begin(history, f"<b>{n}", "check" if n == 7 else "cli")
        with file:
            history.end(number, "completed", 0)

    def listed(query):
        page = client.get(f"/runs?{query}").text
        assert "<b>" not in page
        return re.findall(r'id="run-(\d+)', page)

    assert (len(listed("")), listed("page=2"), listed("source=check")) == (50, ["2", "1"], ["8"])
    for address, status in (("?status=odd", 400), ("/99", 404), ("/" + "9" * 30, 404), ("/x", 404)):
        assert client.get(f"/runs{address}").status_code == status


def test_output_is_shown_as_it_grows_and_only_its_end(project, client):
    number, file = begin(History(project), "make")
    with file:
        file.write(b"first <script>\r\n\x1b[31m10%\r99%\x1b[0m\n")
        page = client.get(f"/runs/{number}").text
        assert "first &lt;script&gt;\r\n99%\n" in page and 'data-live="runs"' in page
        file.write(b"a line\n" * 100_000 + b"last")
        page = client.get(f"/runs/{number}").text
        assert "last</pre>" in page and "first &lt;" not in page and len(page) < 50_000
        whole = client.get(f"/runs/{number}/output")
        assert whole.text.startswith("first") and "text/plain" in whole.headers["content-type"]


def test_a_stalled_agent_comes_first_and_spend_is_the_reports(box, project, client):
    assert "No agent is at work" in client.get("/agents").text
    home = Home(box.outside / ".claude", box.root)
    home.running()
    home.conversation().prompt("Add <b>billing")
    home.agent("brisk").prompt("Go").call("Read", file_path="app.py")
    home.agent("stuck").prompt("Go", ago=500).call("Bash", ago=200, command="make <b>")
    page = client.get("/agents").text
    pressing, tree = page.split('id="tree"')
    assert "stalled" in pressing and "make &lt;b&gt;" in pressing and "brisk" not in pressing
    assert "brisk" in tree and "<b>" not in page
    total = report(lambda: project)["total"]
    spend = client.get("/agents?by=feature").text
    assert f">{total['input_tokens']:,}<" in spend and "claude-test" in spend
    assert client.get("/agents?by=colour").status_code == 400
